//! From the XML of an action set to its tree.

use std::path::{Path, PathBuf};

use pixelfuzz_harness::case::{Action, Anchor, Chord, Coordinate, Name, Place, Point};
use pixelfuzz_harness::{Error, Result, limits};
use roxmltree::Node as Element;

use super::source::{Source, attribute, elements, name, text};
use super::{Content, Node, Order, Step, Values};

const DEEPEST_INCLUDE: usize = 16;
const MOST_FILES: usize = 10_000;
const MOST_TIMES: usize = 1000;
/// Decimal chances that add up to 1 may not quite do so in binary.
const ROUNDING: f64 = 1e-6;

const OPERATIONS: &str = "click, clickText, clickParent, tryClickElseBack, clickSpecific, insert, insertEnter, enter, back, getClassName";

#[derive(Default)]
struct Reader {
    /// The sets that include each other down to this one, without their links.
    open: Vec<PathBuf>,
    files: usize,
    bytes: u64,
}

pub fn read(path: &Path) -> Result<Node> {
    let source = Source::load(path).map_err(|cause| {
        Error::new(format!("cannot read {}: {cause}", path.display()))
            .cure("Give the XML file of an action set.")
    })?;
    let node = Reader::default().file_of_set(&source)?;
    let fault = |cause: &str| Error::new(format!("{}: {cause}", path.display()));
    let (actions, characters) = largest(&node);
    if actions > limits::ACTIONS || characters as u64 > limits::FILE_BYTES / 2 {
        let cause = format!(
            "a test case from it could have more than {} actions or {} MiB of text",
            limits::ACTIONS,
            limits::FILE_BYTES >> 21
        );
        return Err(fault(&cause).cure("Lower its `times`, which multiply where sets are nested."));
    }
    if !can_act(&node) {
        return Err(fault("it never does anything")
            .cure("Give an <action> a chance, as in chance=\"1\". One without has the chance 0."));
    }
    Ok(node)
}

/// The most actions and bytes of text of a draw. What draws no action counts as one, since it takes time too.
fn largest(node: &Node) -> (usize, usize) {
    let (actions, bytes) = match &node.content {
        Content::Set(order, nodes) => {
            nodes
                .iter()
                .map(largest)
                .fold((0, 0), |all: (usize, usize), one| match order {
                    Order::One => (all.0.max(one.0), all.1.max(one.1)),
                    _ => (all.0.saturating_add(one.0), all.1.saturating_add(one.1)),
                })
        }
        Content::Step(Step {
            before,
            values,
            after,
            ..
        }) => {
            let longest = values.texts.iter().map(String::len).max();
            (
                before.len() + longest.iter().len() + after.iter().len(),
                longest.unwrap_or(0),
            )
        }
    };
    (
        actions.max(1).saturating_mul(node.times).max(1),
        bytes.saturating_mul(node.times),
    )
}

fn can_act(node: &Node) -> bool {
    node.times > 0
        && match &node.content {
            Content::Set(_, nodes) => nodes.iter().any(can_act),
            Content::Step(step) => step.chance > 0.0 && !step.before.is_empty(),
        }
}

fn times(source: &Source, element: Element) -> Result<usize> {
    let Some(word) = attribute(element, "times") else {
        return Ok(1);
    };
    word.parse()
        .ok()
        .filter(|times| *times <= MOST_TIMES)
        .ok_or_else(|| {
            source
                .fault(element, format_args!("`{word}` is no number of times"))
                .cure(format!("Give a whole number from 0 to {MOST_TIMES}."))
        })
}

fn chance(source: &Source, element: Element) -> Result<Option<f64>> {
    let parse = |word: &str| {
        word.parse()
            .ok()
            .filter(|chance| (0.0..=1.0).contains(chance))
            .ok_or_else(|| {
                source
                    .fault(element, format_args!("`{word}` is no chance"))
                    .cure("Give a number from 0 to 1, as in 0.25.")
            })
    };
    attribute(element, "chance").map(parse).transpose()
}

fn value(source: &Source, element: Element) -> Result<String> {
    Some(text(element))
        .filter(|text| text.chars().count() <= limits::CHARACTERS)
        .ok_or_else(|| {
            source
                .fault(
                    element,
                    format_args!("its text has more than {} characters", limits::CHARACTERS),
                )
                .cure("Shorten it.")
        })
}

fn misplaced(source: &Source, element: Element, allowed: &str) -> Error {
    source
        .fault(
            element,
            format_args!("<{}> does not belong here", name(element)),
        )
        .cure(format!("Here there can be {allowed}."))
}

/// Those without a chance share what the others leave.
fn values(source: &Source) -> Result<Values> {
    let document = source.parse("inputs")?;
    let (root, mut texts, mut chances) = (document.root_element(), Vec::new(), Vec::new());
    for element in elements(root) {
        if let Some(stray) = Some(element)
            .filter(|one| name(*one) != "input")
            .or_else(|| elements(element).next())
        {
            return Err(misplaced(
                source,
                stray,
                "only <input> with a text, in which < is written as &lt;",
            ));
        }
        source.allow(element, &["chance"])?;
        texts.push(value(source, element)?);
        chances.push(chance(source, element)?);
    }
    let sum: f64 = chances.iter().flatten().sum();
    if sum > 1.0 + ROUNDING {
        return Err(source
            .fault(
                root,
                format_args!("the chances add up to {}", (sum * 1e6).round() / 1e6),
            )
            .cure("Lower them, so that they add up to 1 at most."));
    }
    let sharers: f64 = chances
        .iter()
        .filter(|chance| chance.is_none())
        .map(|_| 1.0)
        .sum();
    if sum == 0.0 && sharers == 0.0 {
        return Err(source
            .fault(root, "no <input> has any chance")
            .cure("Add one, as in <input>42</input>."));
    }
    let chances = chances
        .iter()
        .map(|chance| chance.unwrap_or_else(|| (1.0 - sum).max(0.0) / sharers))
        .collect();
    Ok(Values { texts, chances })
}

impl Reader {
    /// Loads what a `<file>` names: from the working directory, or else from a folder around the file that names it.
    fn follow(&mut self, source: &Source, element: Element) -> Result<Source> {
        source.allow(element, &["name"])?;
        let written = attribute(element, "name").filter(|name| !name.is_empty());
        let written = written.ok_or_else(|| {
            source
                .fault(element, "<file> has no name")
                .cure("Write it as <file name=\"values.xml\"/>.")
        })?;
        let (path, own) = (
            PathBuf::from(written.replace('\\', "/")),
            std::path::absolute(&source.path)?,
        );
        let nearby = own.ancestors().skip(1).map(|folder| folder.join(&path));
        let found = [path.clone()]
            .into_iter()
            .chain(nearby)
            .find(|path| path.is_file());
        let loaded = found.map_or_else(
            || Err("there is no such file".into()),
            |path| Source::load(&path),
        );
        let loaded = loaded.map_err(|cause| {
            source
                .fault(element, format_args!("cannot read {written}: {cause}"))
                .cure("Give a path from the working directory, or from this file's folder.")
        })?;
        (self.files, self.bytes) = (self.files + 1, self.bytes + loaded.text.len() as u64);
        if self.files > MOST_FILES || self.bytes > limits::FILE_BYTES {
            let cause = format_args!(
                "the set includes more than {MOST_FILES} files or {} MiB",
                limits::FILE_BYTES >> 20
            );
            return Err(source
                .fault(element, cause)
                .cure("Use `times` where a file is included again and again."));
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
        let inner = self.follow(source, element)?;
        if self.open.contains(&inner.path.canonicalize()?) {
            return Err(source
                .fault(
                    element,
                    format_args!("{} includes itself", inner.path.display()),
                )
                .cure("Take this <file> out, and use `times` to repeat a set."));
        }
        if self.open.len() > DEEPEST_INCLUDE {
            return Err(source
                .fault(
                    element,
                    format_args!("files include each other more than {DEEPEST_INCLUDE} deep"),
                )
                .cure("Join some of them."));
        }
        self.file_of_set(&inner)
    }

    fn set(&mut self, source: &Source, element: Element) -> Result<Node> {
        source.allow(element, &["order", "times"])?;
        let order = match attribute(element, "order")
            .map(str::to_uppercase)
            .as_deref()
        {
            None | Some("INORDER") => Order::AsWritten,
            Some("RANDOM") => Order::Shuffled,
            Some("ONE") => Order::One,
            Some(word) => {
                return Err(source
                    .fault(element, format_args!("`{word}` is no order"))
                    .cure("Give INORDER, RANDOM or ONE."));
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
        source.allow(element, &["chance", "operation", "id", "times"])?;
        let values = match elements(element).collect::<Vec<_>>()[..] {
            [] => Values {
                texts: vec![value(source, element)?],
                chances: vec![1.0],
            },
            [file] if name(file) == "file" => values(&self.follow(source, file)?)?,
            [.., last] => return Err(misplaced(source, last, "a text or one <file>")),
        };
        let (id, operation) = (
            attribute(element, "id").unwrap_or_default(),
            attribute(element, "operation").unwrap_or_default(),
        );
        let widget = || {
            let missing = || {
                source
                    .fault(element, format_args!("`{operation}` has no id"))
                    .cure("Give it the resource id, the text or the name of a widget.")
            };
            (!id.is_empty())
                .then(|| Name {
                    text: id.into(),
                    number: 1,
                })
                .ok_or_else(missing)
        };
        let (click, enter) = (
            || widget().map(Place::Widget).map(Action::click),
            Action::Key(Chord::of_character('\n')),
        );
        let chance = chance(source, element)?.unwrap_or(0.0);
        let before = match operation.to_lowercase().as_str() {
            lower @ ("insert" | "insertenter") => {
                return Ok(Step {
                    chance,
                    before: vec![click()?, Action::Erase],
                    values,
                    after: (lower != "insert").then_some(enter),
                });
            }
            // A tap on a view that takes none goes to its parent.
            "click" | "clicktext" | "clickparent" => vec![click()?],
            "tryclickelseback" => vec![Action::TryClick(widget()?)],
            "clickspecific" => {
                let pixels = |word: &str| word.trim().parse().ok().map(Coordinate::pixels);
                let point = id.split_once(',').and_then(|(x, y)| {
                    Some(Point {
                        x: pixels(x)?,
                        y: pixels(y)?,
                    })
                });
                let point = point.ok_or_else(|| {
                    source
                        .fault(element, format_args!("`{id}` is no point"))
                        .cure("Give pixels, as in id=\"540,960\".")
                })?;
                vec![Action::click(Place::Point(point, Anchor::Screen))]
            }
            "enter" => vec![enter],
            "back" => vec![Action::Back],
            "getclassname" => Vec::new(),
            _ => {
                return Err(source
                    .fault(element, format_args!("`{operation}` is no operation"))
                    .cure(format!("Give one of: {OPERATIONS}")));
            }
        };
        Ok(Step {
            chance,
            before,
            values: Values::default(),
            after: None,
        })
    }
}
