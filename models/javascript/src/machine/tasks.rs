//! Running a file to its end, and then the functions that it has left to others: timers, handlers and exports.

use std::collections::{HashSet, VecDeque};

use super::state::{Flow, Machine, Origin, Result, Task};
use super::unknown::{ANY, OBJECT};
use crate::meter;
use crate::report::Reason;
use crate::syntax::tree::{Script, Site};
use crate::value::{Class, Value};

/// How often the code of one function is run for a timer or as a handler.
const MOST_ROUNDS: usize = 100;
/// An event comes so many milliseconds after its handler is set.
const EVENT_DELAY: usize = 10;
/// A round that takes longer than this counts as several.
const STEPS_PER_ROUND: u64 = 20_000;

impl Machine<'_> {
    pub fn run(&mut self, script: &Script) {
        let _ = self.install_builtins().and_then(|()| self.run_file(script));
    }

    /// An exception ends only the script or the handler that has thrown it.
    fn survive<T>(&mut self, result: Result<T>) -> Result<()> {
        match result {
            Err(Flow::End) => return Err(Flow::End),
            Err(Flow::Throw(error)) => self.note_uncaught(&error),
            _ => {}
        }
        Ok(())
    }

    fn run_file(&mut self, script: &Script) -> Result<()> {
        self.site = Site::default();
        self.counts.library_objects = self.objects.len();
        let result = self.run_script(script, &self.scope.clone());
        self.survive(result)?;
        while self.run_next_task()? {}
        // A page's own markup, or another script, may call these.
        let mut entries = std::mem::take(&mut self.published);
        for name in &script.unmentioned {
            entries.insert(name.to_string(), self.variable(name, &self.scope.clone())?);
        }
        for (name, value) in entries {
            for function in self.functions_in(&value).into_iter().map(Value::Object) {
                if matches!(self.class(&function), Some(Class::Closure(code, _)) if !self.called.contains(&code.site))
                {
                    let called = if function == value {
                        format!("{name}()")
                    } else {
                        format!("a method of {name}")
                    };
                    self.path.entry = Some(format!("{called} is called from outside the script"));
                    self.escape(&function)?;
                    while self.run_next_task()? {}
                }
            }
        }
        Ok(())
    }

    /// The functions that can be got at through a value: itself, its properties and its methods, and theirs.
    fn functions_in(&self, value: &Value) -> Vec<usize> {
        let (mut pending, mut seen) = (VecDeque::from([value]), HashSet::new());
        let mut functions = Vec::new();
        while let Some(next) = pending.pop_front() {
            let Value::Object(index) = *next else {
                continue;
            };
            // The library's objects lead only to the library.
            let is_own = index >= self.counts.library_objects;
            let object = &self.objects[index];
            match &object.class {
                _ if !seen.insert(index) => continue,
                Class::Native(_, "eval") => functions.push(index),
                Class::Closure(code, _) if code.site.line != 0 || next == value => {
                    functions.push(index);
                }
                Class::Array(elements) if is_own => pending.extend(elements.iter().flatten()),
                _ => {}
            }
            if is_own {
                let properties = object
                    .properties
                    .iter()
                    .filter(|(key, _)| !key.is("constructor"));
                pending.extend(
                    properties
                        .map(|(_, property)| &property.value)
                        .chain([&object.prototype]),
                );
                meter::work(1 + object.properties.len());
            }
        }
        functions
    }

    /// Queues the functions in a value that unknown code has got hold of.
    pub fn escape(&mut self, value: &Value) -> Result<()> {
        for index in self.functions_in(value) {
            if self.escaped.insert(index) {
                self.schedule(Task {
                    function: Value::Object(index),
                    arguments: None,
                    timer: None,
                    delay: EVENT_DELAY,
                    due: 0,
                });
            }
        }
        self.tick()
    }

    /// Returns the timer's number.
    pub fn set_timer(
        &mut self,
        function: Value,
        arguments: Vec<Value>,
        delay: usize,
        repeats: bool,
    ) -> Value {
        self.counts.timers += 1;
        self.memory
            .grow(size_of::<Task>() + size_of_val(&arguments[..]));
        let timer = Some((self.counts.timers, repeats));
        self.schedule(Task {
            function,
            arguments: Some(arguments),
            timer,
            delay: delay.max(1),
            due: 0,
        });
        self.counts.timers.into()
    }

    /// Queues a function that runs before all timers, as those of a promise do.
    pub fn defer(&mut self, function: Value) {
        self.schedule(Task {
            function,
            arguments: Some(Vec::new()),
            timer: None,
            delay: 0,
            due: 0,
        });
    }

    fn schedule(&mut self, mut task: Task) {
        task.due = if task.delay == 0 {
            0
        } else {
            self.counts.clock.saturating_add(task.delay)
        };
        meter::scan(self.tasks.len() / 4);
        self.tasks.insert(
            self.tasks.partition_point(|other| other.due <= task.due),
            task,
        );
    }

    /// Queues the code between the `script` tags in what the script writes to its page.
    pub fn queue_inline_scripts(&mut self, page: &str) -> Result<()> {
        let lower = page.to_ascii_lowercase();
        let mut rest = 0;
        while let Some(tag) = lower[rest..].find("<script").map(|at| rest + at)
            && let Some(start) = lower[tag..].find('>').map(|at| tag + at + 1)
            && let Some(end) = lower[start..].find("</script").map(|at| start + at)
        {
            let function = self.call_library("%later", &[page[start..end].into()])?;
            self.set_timer(function, Vec::new(), 0, false);
            rest = end;
        }
        Ok(())
    }

    /// An unknown for each parameter of a function.
    fn unknown_arguments(&mut self, function: &Value) -> Vec<Value> {
        let names: Vec<_> = match self.class(function) {
            Some(Class::Closure(code, _)) if code.site.line != 0 => {
                let all = code.parameters.iter().chain(&code.rest);
                all.map(|pattern| {
                    pattern
                        .name()
                        .map_or("argument".into(), ToString::to_string)
                })
                .collect()
            }
            _ => vec!["argument".into(); 2],
        };
        names
            .iter()
            .map(|name| Value::Unknown(self.new_unknown(name, "", Origin::Free, ANY)))
            .collect()
    }

    /// Returns false if there is none.
    pub fn run_next_task(&mut self) -> Result<bool> {
        let Some(task) = self.tasks.pop_front() else {
            return Ok(false);
        };
        if task
            .timer
            .is_some_and(|(number, _)| self.cleared_timers.contains(&number))
        {
            return Ok(true);
        }
        let site = match self.class(&task.function) {
            Some(Class::Closure(code, _)) if code.site.line != 0 => Some(code.site),
            _ => None,
        };
        self.visit(site.unwrap_or_default());
        self.counts.clock = self.counts.clock.max(task.due);
        let is_counted = site.is_some() || task.timer.is_some_and(|(_, repeats)| repeats);
        let rounds = self
            .counts
            .tasks
            .entry(site.unwrap_or_default())
            .or_default();
        *rounds += usize::from(is_counted);
        if is_counted && *rounds > MOST_ROUNDS {
            self.gap(
                Reason::Bound,
                "a timer or a handler that keeps coming back was stopped",
            );
            return Ok(true);
        }
        let (this, arguments) = match &task.arguments {
            Some(arguments) => (Value::Undefined, arguments.clone()),
            None => (
                Value::Unknown(self.new_unknown("this", "", Origin::Free, OBJECT)),
                self.unknown_arguments(&task.function),
            ),
        };
        let (branches, steps, guards) = (
            self.counts.branches,
            meter::work(0),
            std::mem::take(&mut self.counts.guards),
        );
        let result = self.call(&task.function, &this, &arguments);
        self.counts.guards = guards;
        self.survive(result)?;
        if task.timer.is_some() && is_counted {
            // Further rounds of one that forks, or that takes long, would use up what the other paths need.
            let for_forks = if self.counts.branches > branches {
                MOST_ROUNDS / 3
            } else {
                0
            };
            let for_steps =
                usize::try_from((meter::work(0) - steps) / STEPS_PER_ROUND).unwrap_or(MOST_ROUNDS);
            *self
                .counts
                .tasks
                .entry(site.unwrap_or_default())
                .or_default() += for_forks + for_steps;
        }
        if let Some((_, true)) = task.timer {
            self.schedule(task);
        }
        Ok(true)
    }
}
