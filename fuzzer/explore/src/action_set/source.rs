//! The XML files of an action set, and errors that point into them.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8};
use pixelfuzz_harness::case::read_limited;
use pixelfuzz_harness::{Error, Result, xml};
use roxmltree::{Document, Node};

/// Of elements in one file.
const DEEPEST: usize = 64;

pub struct Source {
    /// As the user or the including file has written it.
    pub path: PathBuf,
    pub text: String,
}

/// By its byte order mark, or else by its declaration.
fn decode(bytes: &[u8]) -> Option<String> {
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(200)]);
    let declaration = head
        .trim_start()
        .strip_prefix("<?xml")
        .and_then(|rest| rest.split("?>").next());
    let label =
        declaration.and_then(|words| words.split_once("encoding")?.1.split(['"', '\'']).nth(1));
    // A declaration that could be read like this is not in UTF-16, whatever it says.
    let encoding = label
        .and_then(|label| Encoding::for_label(label.as_bytes()))
        .map_or(UTF_8, Encoding::output_encoding);
    let (text, _, is_malformed) = encoding.decode(bytes);
    (!is_malformed).then(|| text.into_owned())
}

impl Source {
    /// An error is a cause, without the file's name.
    pub fn load(path: &Path) -> std::result::Result<Self, String> {
        let bytes = read_limited(path).map_err(|error| error.to_string())?;
        let mut text =
            decode(&bytes).ok_or("it is neither UTF-8 nor in the encoding that it declares")?;
        // XML allows nothing before its declaration, but the lines must keep their numbers.
        if let Some((space, rest)) = text
            .split_once("<?xml ")
            .filter(|(space, _)| space.trim().is_empty())
            && let Some((declaration, rest)) = rest.split_once("?>")
        {
            text = format!("<?xml {declaration}?>{space}{rest}");
        }
        Ok(Self {
            path: path.into(),
            text,
        })
    }

    /// Its outermost element must have this name.
    pub fn parse(&self, root: &str) -> Result<Document<'_>> {
        let fault = |cause: &dyn Display| Error::new(format!("{}: {cause}", self.path.display()));
        if xml::depth(&self.text) > DEEPEST {
            return Err(fault(&format_args!(
                "its elements are nested more than {DEEPEST} deep"
            ))
            .cure("Flatten it."));
        }
        let document = Document::parse(&self.text).map_err(|error| {
            fault(&error).cure(
                "Give well-formed XML without a DTD. In a text, write &amp; for & and &lt; for <.",
            )
        })?;
        let found = document.root_element();
        if name(found) != root {
            return Err(self.fault(found, format_args!("it begins with <{}>, and not with <{root}>", name(found)))
                .cure("A set and what it includes is an <actionset>. The <file> of an <action> is an <inputs>."));
        }
        Ok(document)
    }

    pub fn fault(&self, node: Node, cause: impl Display) -> Error {
        let line = node.document().text_pos_at(node.range().start).row;
        Error::new(format!("{}:{line}: {cause}", self.path.display()))
    }

    /// Refuses an attribute that is not among these, since a misspelt one would silently change the chances.
    pub fn allow(&self, node: Node, names: &[&str]) -> Result<()> {
        let mut own = node.attributes().filter(|one| one.namespace().is_none());
        match own.find(|one| {
            !names
                .iter()
                .any(|name| one.name().eq_ignore_ascii_case(name))
        }) {
            Some(one) => Err(self
                .fault(
                    node,
                    format_args!("<{}> has no attribute `{}`", name(node), one.name()),
                )
                .cure(format!(
                    "Leave it out. It can have: {}",
                    if names.is_empty() {
                        "none".into()
                    } else {
                        names.join(", ")
                    }
                ))),
            None => Ok(()),
        }
    }
}

/// That of an element, in lower case.
pub fn name(node: Node) -> String {
    node.tag_name().name().to_lowercase()
}

pub fn attribute<'a>(node: Node<'a, '_>, name: &str) -> Option<&'a str> {
    node.attributes()
        .find(|one| one.name().eq_ignore_ascii_case(name))
        .map(|one| one.value().trim())
}

pub fn elements<'a, 'b>(node: Node<'a, 'b>) -> impl Iterator<Item = Node<'a, 'b>> {
    node.children().filter(Node::is_element)
}

/// With all its spaces, which may be what is to be tested.
pub fn text(node: Node) -> String {
    node.children()
        .filter(Node::is_text)
        .filter_map(|part| part.text())
        .collect()
}
