//! Builds the tree of an action set from its XML files, and checks it against the size limits.

use std::path::{Path, PathBuf};

use pixelfuzz_harness::case::{
    Action, Anchor, Chord, Coordinate, Name, Place, Point, read_limited,
};
use pixelfuzz_harness::xml::Node as Element;
use pixelfuzz_harness::{Error, Result, limits};

use super::source::{Source, attribute, elements, name, text};
use super::tree::{Content, Node, Order, Step, Values};

const MAX_INCLUDE_DEPTH: usize = 16;
const MAX_FILES: usize = 10_000;
const MAX_TIMES: usize = 1000;
/// Decimal chances that add up to 1 may not quite do so in binary.
const ROUNDING: f64 = 1e-6;

const OPERATIONS: &str = "click, clickText, clickParent, tryClickElseBack, clickSpecific, insert, insertEnter, enter, back, getClassName";

#[derive(Default)]
struct Reader {
    /// The canonical paths of the current file and of the files that include it.
    open: Vec<PathBuf>,
    files: usize,
    bytes: u64,
}

pub fn read(path: &Path) -> Result<Node> {
    let bytes = read_limited(path).map_err(|cause| {
        Error::new(format!("cannot read {}: {cause}", path.display()))
            .cure("Give the XML file of an action set.")
    })?;
    let node = Reader::default().file_of_set(&Source::decode(path, &bytes)?)?;
    let error = |cause: &str| Error::new(format!("{}: {cause}", path.display()));
    let (actions, characters) = node.max_size();
    if actions > limits::ACTIONS || characters as u64 > limits::FILE_BYTES / 2 {
        let cause = format!(
            "a test case from this set could have more than {} actions or {} MiB of text",
            limits::ACTIONS,
            limits::FILE_BYTES >> 21
        );
        return Err(error(&cause).cure("Lower its `times`, which multiply where sets are nested."));
    }
    if !node.can_act() {
        return Err(error("this set never does anything")
            .cure("Give an <action> a chance, such as chance=\"1\". The default is 0."));
    }
    Ok(node)
}

fn times(source: &Source, element: Element) -> Result<usize> {
    let word = attribute(element, "times").unwrap_or("1");
    if let Ok(times @ ..=MAX_TIMES) = word.parse() {
        return Ok(times);
    }
    let cure = format!("Give a whole number from 0 to {MAX_TIMES}.");
    Err(source.error(element, format!("invalid `times` value `{word}`"), cure))
}

fn chance(source: &Source, element: Element) -> Result<Option<f64>> {
    let Some(word) = attribute(element, "chance") else {
        return Ok(None);
    };
    if let Ok(chance @ 0.0..=1.0) = word.parse() {
        return Ok(Some(chance));
    }
    let cure = "Give a number from 0 to 1, such as 0.25.";
    Err(source.error(element, format!("invalid chance `{word}`"), cure))
}

fn value(source: &Source, element: Element) -> Result<String> {
    let text = text(element);
    if text.chars().count() > limits::CHARACTERS {
        let cause = format!("the text has more than {} characters", limits::CHARACTERS);
        return Err(source.error(element, cause, "Shorten it."));
    }
    Ok(text)
}

fn misplaced(source: &Source, element: Element, allowed: &str) -> Error {
    let cause = format!("<{}> is not allowed here", name(element));
    source.error(element, cause, format!("Use only {allowed}."))
}

/// Reads an `<inputs>` file. Inputs without a chance share the probability that the others leave.
fn values(source: &Source) -> Result<Values> {
    let document = source.parse("inputs")?;
    let (root, mut texts, mut chances) = (document.root_element(), Vec::new(), Vec::new());
    for element in elements(root) {
        let stray = Some(element).filter(|one| name(*one) != "input");
        if let Some(stray) = stray.or_else(|| elements(element).next()) {
            let allowed = "<input> with a text, in which < is written as &lt;";
            return Err(misplaced(source, stray, allowed));
        }
        source.check_attributes(element, &["chance"])?;
        texts.push(value(source, element)?);
        chances.push(chance(source, element)?);
    }
    let sum: f64 = chances.iter().flatten().sum();
    if sum > 1.0 + ROUNDING {
        let cause = format!("the chances add up to {}", (sum * 1e6).round() / 1e6);
        return Err(source.error(root, cause, "Lower them to a sum of at most 1."));
    }
    let unset: f64 = chances.iter().map(|one| f64::from(one.is_none())).sum();
    if sum == 0.0 && unset == 0.0 {
        let cure = "Add one, such as <input>42</input>.";
        return Err(source.error(root, "no <input> has a chance above 0", cure));
    }
    let share = (1.0 - sum).max(0.0) / unset;
    let chances = chances.iter().map(|one| one.unwrap_or(share)).collect();
    Ok(Values { texts, chances })
}

/// Parses pixel coordinates such as `540,960`.
fn point(text: &str) -> Option<Point> {
    let pixels = |word: &str| word.trim().parse().ok().map(Coordinate::pixels);
    let (x, y) = text.split_once(',')?;
    pixels(x).zip(pixels(y)).map(|(x, y)| Point { x, y })
}

impl Reader {
    /// Loads the file that a `<file>` element names. It is looked for in the working directory, and
    /// then in each folder above the including file.
    fn load(&mut self, source: &Source, element: Element) -> Result<Source> {
        source.check_attributes(element, &["name"])?;
        let Some(written) = attribute(element, "name").filter(|name| !name.is_empty()) else {
            let cure = "Write it as <file name=\"values.xml\"/>.";
            return Err(source.error(element, "<file> has no name", cure));
        };
        let unreadable = |cause: &str| {
            let cure = "Give a path from the working directory, or from this file's folder.";
            source.error(element, format!("cannot read {written}: {cause}"), cure)
        };
        let path = PathBuf::from(written.replace('\\', "/"));
        let own = std::path::absolute(&source.path)?;
        let nearby = own.ancestors().skip(1).map(|folder| folder.join(&path));
        let mut candidates = [path.clone()].into_iter().chain(nearby);
        let found = candidates.find(|path| path.is_file());
        let found = found.ok_or_else(|| unreadable("there is no such file"))?;
        let bytes = read_limited(&found).map_err(|error| unreadable(&error.to_string()))?;
        let loaded = Source::decode(&found, &bytes)?;
        self.files += 1;
        self.bytes += loaded.text.len() as u64;
        if self.files > MAX_FILES || self.bytes > limits::FILE_BYTES {
            let size = limits::FILE_BYTES >> 20;
            let cause = format!("the set includes more than {MAX_FILES} files or {size} MiB");
            let cure = "Use `times` instead of including a file repeatedly.";
            return Err(source.error(element, cause, cure));
        }
        Ok(loaded)
    }

    fn file_of_set(&mut self, source: &Source) -> Result<Node> {
        self.open
            .push(source.path.canonicalize().unwrap_or_default());
        let node = self.set(source, source.parse("actionset")?.root_element())?;
        self.open.pop();
        Ok(node)
    }

    fn include(&mut self, source: &Source, element: Element) -> Result<Node> {
        let inner = self.load(source, element)?;
        if self.open.contains(&inner.path.canonicalize()?) {
            let cause = format!("{} includes itself", inner.path.display());
            let cure = "Remove this <file>, and use `times` to repeat a set.";
            return Err(source.error(element, cause, cure));
        }
        if self.open.len() > MAX_INCLUDE_DEPTH {
            let cause = format!("files include each other more than {MAX_INCLUDE_DEPTH} deep");
            return Err(source.error(element, cause, "Merge some of the files."));
        }
        self.file_of_set(&inner)
    }

    fn set(&mut self, source: &Source, element: Element) -> Result<Node> {
        source.check_attributes(element, &["order", "times"])?;
        let word = attribute(element, "order").unwrap_or("INORDER");
        let order = match word.to_uppercase().as_str() {
            "INORDER" => Order::AsWritten,
            "RANDOM" => Order::Shuffled,
            "ONE" => Order::One,
            _ => {
                let cause = format!("unknown order `{word}`");
                return Err(source.error(element, cause, "Give INORDER, RANDOM or ONE."));
            }
        };
        let nodes = elements(element).map(|child| match name(child).as_str() {
            "actionset" => self.set(source, child),
            "action" => Ok(Node {
                times: times(source, child)?,
                content: Content::Step(self.step(source, child)?),
            }),
            "file" => self.include(source, child),
            _ => Err(misplaced(source, child, "<actionset>, <action> and <file>")),
        });
        Ok(Node {
            content: Content::Set(order, nodes.collect::<Result<_>>()?),
            times: times(source, element)?,
        })
    }

    fn step(&mut self, source: &Source, element: Element) -> Result<Step> {
        source.check_attributes(element, &["chance", "operation", "id", "times"])?;
        let values = match elements(element).collect::<Vec<_>>()[..] {
            [] => Values {
                texts: vec![value(source, element)?],
                chances: vec![1.0],
            },
            [file] if name(file) == "file" => values(&self.load(source, file)?)?,
            [.., last] => return Err(misplaced(source, last, "a text or one <file>")),
        };
        let id = attribute(element, "id").unwrap_or_default();
        let operation = attribute(element, "operation").unwrap_or_default();
        let widget = || {
            if id.is_empty() {
                let cure = "Give it the resource id, the text or the name of a widget.";
                return Err(source.error(element, format!("`{operation}` has no id"), cure));
            }
            let text = id.into();
            Ok(Name { text, number: 1 })
        };
        let click = || widget().map(Place::Widget).map(Action::click);
        let enter = Action::Key(Chord::of_character('\n'));
        let mut step = Step {
            chance: chance(source, element)?.unwrap_or(0.0),
            ..Step::default()
        };
        step.before = match operation.to_lowercase().as_str() {
            lower @ ("insert" | "insertenter") => {
                step.values = values;
                step.after = (lower != "insert").then_some(enter);
                vec![click()?, Action::Erase]
            }
            // Android passes a tap on to the parent of a view that is not clickable.
            "click" | "clicktext" | "clickparent" => vec![click()?],
            "tryclickelseback" => vec![Action::TryClick(widget()?)],
            "clickspecific" => {
                let point = point(id).ok_or_else(|| {
                    let cure = "Give pixels, such as id=\"540,960\".";
                    source.error(element, format!("invalid point `{id}`"), cure)
                })?;
                vec![Action::click(Place::Point(point, Anchor::Screen))]
            }
            "enter" => vec![enter],
            "back" => vec![Action::Back],
            "getclassname" => Vec::new(),
            _ => {
                let cause = format!("unknown operation `{operation}`");
                return Err(source.error(element, cause, format!("Give one of: {OPERATIONS}")));
            }
        };
        Ok(step)
    }
}
