//! Loads one XML file of an action set, and makes errors that name a line of it.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use pixelfuzz_harness::case::decode_text;
use pixelfuzz_harness::xml::{Document, Node, XmlError};
use pixelfuzz_harness::{Error, Result, xml};

/// The limit for the nesting of elements in one file.
const MAX_DEPTH: usize = 64;

pub struct Source {
    /// The path as the user or the including file wrote it.
    pub path: PathBuf,
    pub text: String,
}

impl Source {
    /// Decodes the contents of the file at `path`.
    pub fn decode(path: &Path, bytes: &[u8]) -> Result<Self> {
        let mut text = decode_text(bytes).map_err(|error| {
            Error::new(format!("{}:{error}", path.display()))
                .cure("Save it as UTF-8, whatever encoding its XML declares.")
        })?;
        // XML allows no white space before its declaration. Moving the space behind the declaration
        // keeps the line numbers.
        if let Some((space, rest)) = text.split_once("<?xml ")
            && space.trim().is_empty()
            && let Some((declaration, rest)) = rest.split_once("?>")
        {
            text = format!("<?xml {declaration}?>{space}{rest}");
        }
        let path = path.into();
        Ok(Self { path, text })
    }

    /// Parses the file, whose outermost element must be named `root`.
    pub fn parse(&self, root: &str) -> Result<Document<'_>> {
        let error = |cause: &dyn Display| Error::new(format!("{}: {cause}", self.path.display()));
        let document = xml::parse(&self.text, MAX_DEPTH).map_err(|failure| match failure {
            XmlError::TooDeep => {
                let cause = format!("its elements are nested more than {MAX_DEPTH} deep");
                error(&cause).cure("Nest fewer sets in each other.")
            }
            XmlError::Malformed(cause) => error(&cause).cure(
                "Give well-formed XML without a DTD. In a text, write &amp; for & and &lt; for <.",
            ),
        })?;
        let found = document.root_element();
        if name(found) != root {
            let cause = format!("expected <{root}>, but found <{}>", name(found));
            let cure = "Begin a set with <actionset>, and the file of an <action> with <inputs>.";
            return Err(self.error(found, cause, cure));
        }
        Ok(document)
    }

    pub fn error(&self, node: Node, cause: impl Display, cure: impl Into<String>) -> Error {
        let line = node.document().text_pos_at(node.range().start).row;
        Error::new(format!("{}:{line}: {cause}", self.path.display())).cure(cure.into())
    }

    /// Refuses all other attributes, because a misspelt one would silently change the chances.
    pub fn check_attributes(&self, node: Node, names: &[&str]) -> Result<()> {
        let mut own = node.attributes().filter(|one| one.namespace().is_none());
        let is_allowed = |own: &str| names.iter().any(|name| own.eq_ignore_ascii_case(name));
        let Some(unknown) = own.find(|one| !is_allowed(one.name())) else {
            return Ok(());
        };
        let cause = format!("<{}> has no attribute `{}`", name(node), unknown.name());
        let cure = format!("Remove it, or use one of: {}", names.join(", "));
        Err(self.error(node, cause, cure))
    }
}

/// Returns the name of an element in lower case.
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

/// Returns the text of an element. White space is kept, because it may be the point of the test.
pub fn text(node: Node) -> String {
    node.children()
        .filter(Node::is_text)
        .filter_map(|part| part.text())
        .collect()
}
