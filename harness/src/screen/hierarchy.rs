//! Finding the views of an Android window by `XPath`.
//!
//! `sxd` only evaluates the paths, on a tree that is built from the views. It parses no XML.

use serde::{Deserialize, Serialize};
use sxd_document::Package;
use sxd_xpath::{Context, Factory, Value};

use super::widget::Widget;

/// The parser of expressions recurses.
const LONGEST_PATH: usize = 2000;
const MOST_BRACKETS: usize = 100;

/// The views of a window, parents before their children.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Hierarchy(pub(crate) Vec<View>);

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct View {
    pub parent: Option<usize>,
    /// As `uiautomator` gives them.
    pub attributes: Vec<(String, String)>,
    pub widget: Widget,
}

impl View {
    /// It is empty if there is none.
    pub fn get(&self, name: &str) -> &str {
        let found = self.attributes.iter().find(|(key, _)| key == name);
        found.map_or("", |(_, value)| value)
    }

    pub fn is(&self, name: &str) -> bool {
        self.get(name) == "true"
    }
}

impl Hierarchy {
    /// Whether a name in a script is meant as one.
    pub(super) fn is_path(name: &str) -> bool {
        let rest = name.trim_start_matches('(');
        rest.starts_with("/hierarchy")
            || rest.strip_prefix("//").is_some_and(|rest| !rest.is_empty())
    }

    /// The views that a path selects. Its elements may be named `node`, as in a dump, or by their class, as in Appium.
    pub(super) fn select(&self, path: &str) -> Result<Vec<&Widget>, String> {
        if path.len() > LONGEST_PATH || path.matches(['(', '[']).count() > MOST_BRACKETS {
            return Err("it is too long".into());
        }
        // The evaluator panics at a prefix, of which a dump has none.
        let mut outside_texts = path.split(['\'', '"']).step_by(2);
        if outside_texts.any(|part| part.replace("::", "").contains(':')) {
            return Err("it has a namespace".into());
        }
        let built = Factory::new()
            .build(path)
            .map_err(|error| error.to_string())?;
        let path = built.ok_or("it is empty")?;
        for by_class in [false, true] {
            let package = Package::new();
            let document = package.as_document();
            let root = document.create_element("hierarchy");
            document.root().append_child(root);
            let mut elements = Vec::new();
            for view in &self.0 {
                let element =
                    document.create_element(if by_class { view.get("class") } else { "node" });
                for (name, value) in &view.attributes {
                    element.set_attribute_value(name.as_str(), value);
                }
                let parent = view.parent.and_then(|index| elements.get(index));
                parent.unwrap_or(&root).append_child(element);
                elements.push(element);
            }
            let Value::Nodeset(nodes) = path
                .evaluate(&Context::new(), document.root())
                .map_err(|error| error.to_string())?
            else {
                return Err("it selects no views".into());
            };
            let views = self.0.iter().zip(elements);
            let found = views.filter(|(_, element)| nodes.contains(*element));
            let found: Vec<_> = found.map(|(view, _)| &view.widget).collect();
            if !found.is_empty() {
                return Ok(found);
            }
        }
        Ok(Vec::new())
    }
}
