//! The script of a check, before it is known which content it will be about.

use pixelfuzz_harness::case::{Action, Assertion, Condition, Law, Predicate, Subject, Value};

/// A line that looks at the application. Those with a name are about the content.
pub enum Line {
    Remember(&'static str),
    AssumeSame(&'static str),
    AssumeOther(&'static str),
    Expect(&'static str),
    /// This one is complete.
    Given(Action),
}

impl Line {
    pub fn about(&self, subject: &Subject) -> Action {
        self.with_names(subject, "")
    }

    fn with_names(&self, subject: &Subject, suffix: &str) -> Action {
        let is = |name: &str, is_negated| Condition {
            subject: subject.clone(),
            is_negated,
            predicate: Predicate::Is(Value::Remembered([name, suffix].concat())),
        };
        Action::Expect(match self {
            Self::Remember(name) => Assertion::Remember(subject.clone(), [name, suffix].concat()),
            Self::AssumeSame(name) => Assertion::Assume(is(name, false)),
            Self::AssumeOther(name) => Assertion::Assume(is(name, true)),
            Self::Expect(name) => Assertion::Expect(is(name, false)),
            Self::Given(line) => return line.clone(),
        })
    }

    /// The lines for content that differs only if the picture on a canvas does too.
    fn about_both(&self, subject: &Subject, canvas: &Subject) -> Vec<Action> {
        let of_file = |line: &Self| line.with_names(subject, "-file");
        match self {
            Self::Remember(_) | Self::AssumeOther(_) => vec![of_file(self), self.about(canvas)],
            // The trial has seen the file differ. Assuming that would fail a build in which the bug is fixed.
            Self::AssumeSame(_) | Self::Expect(_) => vec![self.about(canvas)],
            Self::Given(line) => vec![line.clone()],
        }
    }
}

/// Each line comes after so many of a trial's actions.
#[derive(Default)]
pub struct Draft {
    start: usize,
    lines: Vec<(usize, Line)>,
}

impl Draft {
    pub fn after(start: usize) -> Self {
        let lines = Vec::new();
        Self { start, lines }
    }

    pub fn add(&mut self, position: usize, line: Line) {
        self.lines.push((position, line));
    }

    /// The actions up to the last line, with the `check` line and the others among them.
    pub fn script(
        &self,
        actions: &[Action],
        (law, name): (Law, &str),
        subject: &Subject,
        canvas: Option<&Subject>,
    ) -> Vec<Action> {
        let (mut script, mut done) = (actions[..self.start].to_vec(), self.start);
        script.push(Action::Expect(Assertion::Check(law, name.into())));
        for (position, line) in &self.lines {
            script.extend_from_slice(&actions[done..*position]);
            match canvas {
                Some(canvas) => script.extend(line.about_both(subject, canvas)),
                None => script.push(line.about(subject)),
            }
            done = *position;
        }
        script
    }
}
