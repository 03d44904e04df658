//! Recording a person's use of an application as a script.
//!
//! The person works in a mirror of the sandbox's screen. The target receives only the recorded
//! actions, so what the person sees is exactly what the script does.

use std::time::{Duration, Instant};

use pixelfuzz_harness::case::Action;
use pixelfuzz_harness::mirror::{Mirror, UserInput};
use pixelfuzz_harness::{Result, Run, RunResult};

use super::transcript::Transcript;

/// The target's clock stands still for this long after an input, so that a double click stays one.
const DOUBLE_CLICK: Duration = Duration::from_millis(400);
/// While the person is idle, the clock advances in steps of this length plus the pace.
const TICK_MS: u32 = 100;
const POLL_EVERY: Duration = Duration::from_millis(10);

/// Records until the person closes the mirror or the run ends, and returns the actions even if the
/// run has failed. `save` gets the actions so far before each new one is performed.
pub fn record(
    mut run: Box<dyn Run + '_>,
    mirror: &Mirror,
    pace: Duration,
    save: impl Fn(&[Action]) -> Result<()>,
) -> (Vec<Action>, Result<RunResult>) {
    let mut transcript = Transcript::default();
    let result = follow(&mut *run, mirror, &mut transcript, pace, save).and_then(|()| run.finish());
    transcript.end_pause();
    (transcript.actions().to_vec(), result)
}

fn follow(
    run: &mut dyn Run,
    mirror: &Mirror,
    transcript: &mut Transcript,
    pace: Duration,
    save: impl Fn(&[Action]) -> Result<()>,
) -> Result<()> {
    let tick = Duration::from_millis(TICK_MS.into()) + pace;
    let (mut shown, mut next_tick) = (None, Instant::now());
    loop {
        let inputs = mirror.inputs()?;
        if inputs.is_empty() && Instant::now() < next_tick {
            std::thread::sleep(POLL_EVERY);
            continue;
        }
        if inputs.is_empty() {
            next_tick = Instant::now() + tick;
            let before = run.screen()?;
            let goes_on = run.step(&Action::Wait(TICK_MS))?.goes_on;
            transcript.pause(
                tick.as_millis().try_into().unwrap_or(TICK_MS),
                !goes_on || run.screen()? != before,
            );
            if !goes_on {
                return Ok(());
            }
        }
        for input in inputs {
            if input == UserInput::Close {
                return Ok(());
            }
            for action in transcript.take(input, &run.screen_with_rows()?) {
                save(transcript.actions())?;
                if !run.step(&action)?.goes_on {
                    return Ok(());
                }
            }
            next_tick = Instant::now() + DOUBLE_CLICK;
        }
        let screen = run.screenshot()?;
        if shown.as_ref() != Some(&screen) {
            let last = transcript.actions().last();
            let caption = last.map_or_else(|| "recording".into(), Action::to_string);
            mirror.show(shown.insert(screen), &caption)?;
        }
    }
}
