//! Finding and minimising a test case after which two builds show different screens.

use std::collections::HashSet;

use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::screen::Screen;
use pixelfuzz_harness::{Device, Outcome, Reading, Result};
use pixelfuzz_store::redactor::Redactor;

use crate::minimizer::minimize;
use crate::replay::{Event, Finish, replay};
use crate::step_view::redacted_screenshot;

/// So many widgets of each build are listed.
const MOST_LINES: usize = 5;

/// What a run has shown.
struct View {
    /// As it started, after each action, and at its end.
    screens: Vec<Screen>,
    picture: Reading,
    png: Vec<u8>,
    outcome: Outcome,
}

impl View {
    /// It has a PNG file only with a `redactor`.
    fn of(device: &mut dyn Device, case: &TestCase, redactor: Option<&Redactor>) -> Result<Self> {
        let (mut screens, mut picture, mut png) =
            (Vec::new(), Reading::Absent(String::new()), Vec::new());
        let result = replay(device, case, Finish::Settled, |run, event| {
            if !matches!(event, Event::Before(_)) {
                screens.push(run.screen_with_rows()?);
            }
            if let (Event::End(_), Some(screen)) = (event, screens.last()) {
                picture = Reading::Picture(run.screenshot()?.into());
                png = redactor.map_or(Ok(Vec::new()), |redactor| {
                    redacted_screenshot(run, screen, &[], redactor)
                })?;
            }
            Ok(())
        })?;
        Ok(Self {
            screens,
            picture,
            png,
            outcome: result.outcome,
        })
    }

    /// A script that fits neither build ends on no screen of theirs.
    fn ends_like(&self, other: &Self) -> bool {
        let screens = self.screens.last().zip(other.screens.last());
        self.outcome == other.outcome
            && (self.outcome != Outcome::Ok
                || (screens.is_some_and(|(one, other)| !one.differs_from(other))
                    && self.picture.is_like(&other.picture)))
    }

    fn listing(&self) -> Vec<String> {
        let widgets = self
            .screens
            .last()
            .map(ToString::to_string)
            .unwrap_or_default();
        let lines = widgets.lines().map(|line| line.trim().to_owned());
        [format!("the outcome {}", self.outcome)]
            .into_iter()
            .chain(lines)
            .collect()
    }
}

/// A short test case after which the builds differ.
pub struct Difference {
    /// That test case.
    pub case: TestCase,
    /// What only one of them shows.
    pub lines: Vec<String>,
    /// The windows of the base and of the target, as PNG files.
    pub pictures: [Vec<u8>; 2],
}

/// A base and a target.
pub struct Builds<'a> {
    base: &'a mut dyn Device,
    target: &'a mut dyn Device,
    redactor: Redactor,
}

impl<'a> Builds<'a> {
    /// The `redactor` knows the secrets of their settings.
    pub fn new(base: &'a mut dyn Device, target: &'a mut dyn Device, redactor: Redactor) -> Self {
        Self {
            base,
            target,
            redactor,
        }
    }

    /// The start of a test case, up to the first action after which the builds differ, if they do.
    pub fn differing_start(&mut self, case: &TestCase) -> Result<Option<TestCase>> {
        let (base, target) = (
            View::of(self.base, case, None)?,
            View::of(self.target, case, None)?,
        );
        let first = (base.screens.iter().zip(&target.screens))
            .position(|(one, other)| one.differs_from(other));
        let start = first
            .map(|length| case.with_actions(case.actions[..length.min(case.actions.len())].into()));
        // One build may only have been quicker, and the other have caught up by the end.
        if let Some(start) = start
            && !View::of(self.base, &start, None)?.ends_like(&View::of(self.target, &start, None)?)
        {
            return Ok(Some(start));
        }
        Ok((!base.ends_like(&target)).then(|| case.clone()))
    }

    /// Returns nothing if two runs of one build differ too.
    pub fn minimize(&mut self, mut case: TestCase) -> Result<Option<Difference>> {
        let base = &mut *self.base;
        let differs = &mut |target: &mut dyn Device, case: &TestCase| {
            Ok(!View::of(base, case, None)?.ends_like(&View::of(target, case, None)?))
        };
        minimize(
            self.target,
            &mut case,
            &mut HashSet::new(),
            differs,
            &mut |_, _| true,
        )?;
        self.redactor.add_variables(&case.actions);
        let redactor = Some(&self.redactor);
        let (base, target) = (
            View::of(self.base, &case, redactor)?,
            View::of(self.target, &case, redactor)?,
        );
        let is_steady = base.ends_like(&View::of(self.base, &case, None)?)
            && target.ends_like(&View::of(self.target, &case, None)?);
        let only = |name: &str, own: &View, other: &View| {
            let (own, other) = (own.listing().into_iter(), other.listing());
            let lines = own.filter(|line| !other.contains(line)).take(MOST_LINES);
            lines
                .map(|line| self.redactor.scrub(&format!("Only the {name} has {line}")))
                .collect::<Vec<_>>()
        };
        let mut lines = [only("base", &base, &target), only("target", &target, &base)].concat();
        if lines.is_empty() {
            lines.push("Their widgets are the same, and their pixels are not.".into());
        }
        Ok(
            (is_steady && !base.ends_like(&target)).then_some(Difference {
                case,
                lines,
                pictures: [base.png, target.png],
            }),
        )
    }
}
