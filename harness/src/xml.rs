//! The one way in which XML is parsed.

pub use roxmltree::{Document, Node};

/// Why a text cannot be parsed.
#[derive(Debug)]
pub enum XmlError {
    /// Its elements are nested more deeply than the caller allows.
    TooDeep,
    /// It is not well-formed, or has a DTD.
    Malformed(roxmltree::Error),
}

/// Parses a document whose elements are nested at most `deepest` levels. The parser recurses for
/// each level, so a deeper one could overflow the stack.
pub fn parse(text: &str, deepest: usize) -> Result<Document<'_>, XmlError> {
    if depth(text) > deepest {
        return Err(XmlError::TooDeep);
    }
    Document::parse(text).map_err(XmlError::Malformed)
}

/// How deeply the elements are nested, or somewhat more.
fn depth(xml: &str) -> usize {
    let (mut depth, mut deepest, mut rest) = (0_usize, 0, xml);
    while let Some((_, tag)) = rest.split_once('<') {
        let special = [("!--", "-->"), ("![CDATA[", "]]>"), ("?", "?>")];
        if let Some((inner, end)) = special
            .into_iter()
            .find_map(|(start, end)| Some((tag.strip_prefix(start)?, end)))
        {
            rest = inner.split_once(end).map_or("", |(_, after)| after);
            continue;
        }
        let mut quote = None;
        let end = tag.find(|one| {
            quote = match quote {
                None => ['"', '\''].into_iter().find(|mark| *mark == one),
                Some(mark) => Some(mark).filter(|_| mark != one),
            };
            quote.is_none() && one == '>'
        });
        let (inner, after) = tag.split_at(end.unwrap_or(tag.len()));
        if inner.starts_with('/') {
            depth = depth.saturating_sub(1);
        } else if !inner.ends_with('/') {
            depth += 1;
        }
        (deepest, rest) = (deepest.max(depth), after);
    }
    deepest
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_real_tags_count() {
        assert_eq!(
            super::depth(r#"<?x?><a><b c="/>"><!-- </b></a> --><d e='"'><f/></d></b><g></g></a>"#),
            3
        );
    }
}
