//! The state of one run, and its limits.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::rc::Rc;
use std::time::Instant;

use fnv::FnvHashSet;
use pixelfuzz_models::ir::{Inputs, Term};

use crate::meter::{self, Allocation};
use crate::regex::Regex;
use crate::report::{Category, Gap, Limits, Reason};
use crate::syntax::tree::{Script, Site};
use crate::text::Text;
use crate::value::{Class, Key, Map, Object, Scope, Value};

/// Objects are not collected before the end of a run.
const MOST_BYTES: usize = 512 << 20;
const STEPS_BETWEEN_CHECKS: u64 = 256;
const MOST_GAPS: usize = 100;

/// Why evaluation does not go on in order.
pub enum Flow {
    Throw(Value),
    Return(Value),
    Break(Option<Text>),
    Continue(Option<Text>),
    /// A `?.` has met nothing.
    ShortCircuit,
    /// The run is over, and no `finally` runs.
    End,
}

pub type Result<T = Value> = std::result::Result<T, Flow>;

/// What all runs of an analysis have in common.
pub struct Shared {
    pub limits: Limits,
    pub deadline: Instant,
    pub gaps: BTreeSet<Gap>,
    /// How many paths have taken each side of each condition.
    pub visits: HashMap<(Site, bool), usize>,
    pub library: Rc<Script>,
    /// Short pieces of generated code, by their text and line. Some scripts make the same one thousands of times.
    pub snippets: HashMap<(String, u32), Rc<Script>>,
    pub regexes: HashMap<(Text, Text), Rc<Regex>>,
}

/// A side that a run has not taken: the index of the choice, and where that was.
pub struct Fork {
    pub index: usize,
    pub site: Site,
}

/// What is known about a path so far.
#[derive(Clone, Default)]
pub struct Path {
    pub constraints: Vec<Term>,
    /// What is true of inputs on any path, such as that a hash begins with `#`.
    pub givens: Vec<Term>,
    /// What makes an input look familiar, where the path allows it.
    pub preferences: Vec<Term>,
    /// Each input, with a value to start the search from.
    pub seeds: Inputs,
    /// The inputs that someone who attacks the script could choose.
    pub controlled: BTreeSet<String>,
    /// The inputs that only stand in for results that no term can express, each with the real ones behind it.
    pub derived: BTreeMap<String, BTreeSet<String>>,
    /// The answer to each question about unknowns, such as whether one is truthy.
    pub answers: Map<String, bool>,
    /// The name of each unknown call with symbolic arguments, by its site and its number there.
    pub labels: HashMap<(Site, usize), String>,
    /// The function that is run although nothing calls it.
    pub entry: Option<String>,
    pub has_thrown: bool,
}

/// A text that has come to a sink.
pub struct Arrival {
    pub sink: String,
    pub category: Category,
    pub site: Site,
    /// How many have come to this site before it.
    pub number: usize,
    pub text: Value,
    pub path: Path,
}

/// Makes a run concrete: it has these inputs, and ends at this arrival.
pub struct Replay<'a> {
    pub inputs: &'a Inputs,
    pub arrival: &'a Arrival,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// A free variable, or what comes from one.
    Free,
    ActiveX,
    /// A module of Node.js, or what comes from one.
    Module,
    /// The result of `typeof` on another unknown.
    TypeOf(usize),
}

/// Something from outside the script.
pub struct Unknown {
    /// The expression that has led to it, which is also the name of its input.
    pub label: String,
    /// The last name in that, and the one before.
    pub name: String,
    pub owner: String,
    pub origin: Origin,
    pub is_controlled: bool,
    /// A bit for each type that it may still have.
    pub types: u8,
    pub is_truthy: Option<bool>,
    /// What it has been seen not to equal.
    pub unequal: Vec<Value>,
    /// What it is, once it has been used as a primitive.
    pub primitive: Option<Value>,
    pub properties: Map<Key, Value>,
}

/// A function to call after the script.
pub struct Task {
    pub function: Value,
    /// Without them, it gets unknowns.
    pub arguments: Option<Vec<Value>>,
    /// Its number, if it is a timer's, and whether that repeats.
    pub timer: Option<(usize, bool)>,
    /// In milliseconds: how long it waits, and when it is due. What a promise runs comes before all else.
    pub delay: usize,
    pub due: usize,
}

#[derive(Default)]
pub struct Prototypes {
    pub object: Value,
    pub function: Value,
    pub array: Value,
    pub string: Value,
    pub number: Value,
    pub boolean: Value,
    pub regexp: Value,
}

/// What a run has counted.
#[derive(Default)]
pub struct Counts {
    pub next_check: u64,
    pub call_depth: usize,
    /// How many `try` blocks with a `catch` are open.
    pub guards: usize,
    pub branches: usize,
    /// The objects with lower indices were there before the script began.
    pub library_objects: usize,
    pub timers: usize,
    /// When the running task was due.
    pub clock: usize,
    pub calls: HashMap<Site, usize>,
    pub arrivals: HashMap<Site, usize>,
    pub labels: HashMap<String, usize>,
    /// By the site of the function's code.
    pub tasks: HashMap<Site, usize>,
    /// The free variables that have been read, by their unknowns.
    pub read: HashSet<usize>,
    pub tried_throwing: HashSet<(Site, String)>,
}

pub struct Machine<'a> {
    pub shared: &'a mut Shared,
    pub replay: Option<Replay<'a>>,
    /// The sides to take, and then those that it has taken itself. `position` is the next one's index.
    pub choices: Vec<bool>,
    pub position: usize,
    pub forks: Vec<Fork>,
    pub path: Path,
    pub truths: HashMap<Term, bool>,
    pub arrivals: Vec<Arrival>,
    pub reported: HashSet<(Site, Term, usize)>,
    pub objects: Vec<Object>,
    pub unknowns: Vec<Unknown>,
    /// The unknowns that are the same each time that they are asked for.
    pub named: HashMap<String, Value>,
    pub prototypes: Prototypes,
    pub global: Value,
    pub scope: Rc<Scope>,
    pub tasks: VecDeque<Task>,
    pub cleared_timers: HashSet<usize>,
    /// The functions that unknown code has got hold of, and the code of those that have run.
    pub escaped: HashSet<usize>,
    pub called: FnvHashSet<Site>,
    /// What the script has set as a property of the global object, for other scripts to use.
    pub published: Map<String, Value>,
    pub site: Site,
    /// Where the latest exception was thrown.
    pub thrown_at: Site,
    /// What `eval` would return now.
    pub completion: Value,
    pub counts: Counts,
    pub memory: Allocation,
}

impl<'a> Machine<'a> {
    pub fn new(shared: &'a mut Shared, choices: Vec<bool>, replay: Option<Replay<'a>>) -> Self {
        meter::start();
        let earlier = replay.as_ref().map(|replay| &replay.arrival.path);
        let path = earlier.map(|path| Path {
            answers: path.answers.clone(),
            labels: path.labels.clone(),
            ..Path::default()
        });
        Self {
            shared,
            replay,
            choices,
            position: 0,
            forks: Vec::new(),
            path: path.unwrap_or_default(),
            truths: HashMap::new(),
            arrivals: Vec::new(),
            reported: HashSet::new(),
            objects: vec![Object::default()],
            unknowns: Vec::new(),
            named: HashMap::new(),
            prototypes: Prototypes::default(),
            global: Value::Object(0),
            scope: Scope::new(None, 0, true, None),
            tasks: VecDeque::new(),
            cleared_timers: HashSet::new(),
            escaped: HashSet::new(),
            published: Map::default(),
            called: FnvHashSet::default(),
            site: Site::default(),
            thrown_at: Site::default(),
            completion: Value::Undefined,
            counts: Counts::default(),
            memory: Allocation::new(0),
        }
    }

    /// Notes where the run is. Our own library counts as the place that has called it.
    pub fn visit(&mut self, site: Site) {
        if site.line != 0 {
            self.site = site;
        }
    }

    pub fn gap(&mut self, reason: Reason, message: impl Into<String>) {
        if self.replay.is_none() && self.shared.gaps.len() < MOST_GAPS {
            self.shared.gaps.insert(Gap {
                line: self.site.line,
                reason,
                message: message.into(),
            });
        }
    }

    /// Ends the path at a limit.
    pub fn give_up(&mut self, limit: &str) -> Flow {
        self.gap(Reason::Bound, format!("a path was given up at {limit}"));
        Flow::End
    }

    pub fn out_of_steps(&mut self) -> Flow {
        self.give_up(&format!(
            "{} steps; raise --steps if its loop ends",
            self.shared.limits.steps
        ))
    }

    /// Counts a step.
    #[inline]
    pub fn tick(&mut self) -> Result<()> {
        if meter::work(1) < self.counts.next_check {
            Ok(())
        } else {
            self.reserve(0)
        }
    }

    /// Checks all limits, with so many bytes more in use.
    pub fn reserve(&mut self, bytes: usize) -> Result<()> {
        let steps = meter::work(0);
        self.counts.next_check = steps + STEPS_BETWEEN_CHECKS;
        if steps > self.shared.limits.steps {
            Err(self.out_of_steps())
        } else if meter::bytes().saturating_add(bytes) > MOST_BYTES {
            Err(self.give_up(&format!("{} MiB of memory", MOST_BYTES >> 20)))
        } else if Instant::now() > self.shared.deadline {
            Err(self.give_up("the time limit; raise -V"))
        } else {
            Ok(())
        }
    }

    /// Counts the memory of so many new elements, before they are made.
    pub fn grow(&mut self, elements: usize) -> Result<()> {
        let bytes = elements.saturating_mul(2 * size_of::<Value>());
        if elements > 64 {
            self.reserve(bytes)?;
        }
        meter::scan(elements);
        self.memory.grow(bytes);
        Ok(())
    }

    pub fn create(&mut self, class: Class, prototype: Value) -> Value {
        self.memory.grow(2 * size_of::<Object>());
        self.objects.push(Object {
            class,
            prototype,
            ..Object::default()
        });
        Value::Object(self.objects.len() - 1)
    }

    pub fn new_object(&mut self) -> Value {
        self.create(Class::Plain, self.prototypes.object.clone())
    }

    pub fn new_array(
        &mut self,
        elements: impl IntoIterator<Item = impl Into<Option<Value>>>,
    ) -> Result {
        let elements: VecDeque<_> = elements.into_iter().map(Into::into).collect();
        self.grow(elements.len())?;
        Ok(self.create(Class::Array(elements), self.prototypes.array.clone()))
    }

    pub fn class(&self, value: &Value) -> Option<&Class> {
        match value {
            Value::Object(index) => Some(&self.objects[*index].class),
            _ => None,
        }
    }

    pub fn is_function(&self, value: &Value) -> bool {
        matches!(
            self.class(value),
            Some(Class::Closure(..) | Class::Native(..))
        )
    }

    pub fn is_array(&self, value: &Value) -> bool {
        matches!(self.class(value), Some(Class::Array(_) | Class::Fields(..)))
    }
}
