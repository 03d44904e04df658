//! Minimising on a phone, whose pace differs from one replay to the next.

use pixelfuzz_harness::screen::Screen;
use pixelfuzz_harness::{
    Capabilities, Clock, Coverage, Description, Outcome, Reset, Run, RunResult, Screenshot, Step,
};

use super::*;

/// It shows nothing, since the test decides by the actions alone.
struct Phone(Description);
struct EmptyRun;

impl Device for Phone {
    fn description(&self) -> &Description {
        &self.0
    }

    fn set_reset(&mut self, _: Reset) -> Result<()> {
        Ok(())
    }

    fn startup_coverage(&mut self) -> Result<Coverage> {
        Ok(Coverage::default())
    }

    fn start(&mut self) -> Result<Box<dyn Run + '_>> {
        Ok(Box::new(EmptyRun))
    }
}

impl Run for EmptyRun {
    fn opening(&mut self) -> Result<Step> {
        Ok(Step::default())
    }

    fn step(&mut self, _: &Action) -> Result<Step> {
        Ok(Step::default())
    }

    fn settle(&mut self) -> Result<Step> {
        Ok(Step::default())
    }

    fn screen(&mut self) -> Result<Screen> {
        Ok(Screen::default())
    }

    fn screenshot(&mut self) -> Result<Screenshot> {
        Err(Error::new("it has no picture"))
    }

    fn process(&mut self) -> Result<i32> {
        Err(Error::new("it has no process"))
    }

    fn finish(self: Box<Self>) -> Result<RunResult> {
        Ok(RunResult::of(Outcome::Ok))
    }
}

/// The bug needs `b` within some milliseconds after `a`. Lines follow each other after 100 ms.
fn minimized(script: &str, gaps: RangeInclusive<u32>) -> String {
    let mut phone = Phone(Description::of("org.app".into(), Clock::Real));
    phone.0.capabilities = Capabilities::android(true);
    let actions = script.split("; ").map(|line| line.parse().unwrap());
    let mut case = TestCase::of_actions(actions.collect());
    let mut test = |_: &mut dyn Device, case: &TestCase| {
        let (mut since_a, mut shows) = (None, false);
        for action in &case.actions {
            for part in action.parts() {
                match (part, &part.to_string()[..]) {
                    (Action::Wait(time), _) => since_a = since_a.map(|since| since + time),
                    (_, "click \"a\"") => since_a = Some(0),
                    (_, "click \"b\"") => shows |= since_a.is_some_and(|gap| gaps.contains(&gap)),
                    _ => {}
                }
            }
            since_a = since_a.map(|since| since + 100);
        }
        Ok(shows)
    };
    let goes_on = &mut |_: &TestCase, _| true;
    minimize(
        &mut phone,
        &mut case,
        &mut HashSet::new(),
        &mut test,
        goes_on,
    )
    .unwrap();
    let lines: Vec<_> = case.actions.iter().map(Action::to_string).collect();
    lines.join("; ")
}

#[test]
fn quick_taps_become_a_burst_and_only_those() {
    let (lines, burst) = (
        r#"click "a"; click "b""#,
        r#"burst click "a" then click "b""#,
    );
    for script in [lines, burst] {
        assert_eq!(minimized(script, 0..=500), burst);
        assert_eq!(minimized(script, 0..=9000), lines);
    }
    let with_gap = r#"burst click "a" then wait 100 then click "b""#;
    assert_eq!(minimized(lines, 50..=500), with_gap);
}
