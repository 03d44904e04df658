//! Checking that a fast reset behaves like a restart.
//!
//! Repeatable is not the same as right: a copy whose threads are dead gives the same wrong result
//! every time. So a few probes are run under both, and must end with the same outcome, coverage and
//! screen, but for whatever differs between two restarts as well.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use crate::case::{Action, raw};
use crate::{
    Clock, CoverageMode, Device, Frames, InputMode, Outcome, Reset, Result, Run, RunResult,
    Screenshot, direct_check,
};

const PROBES: usize = 3;
/// Blind actions may all miss, so this many are tried to find the probes.
const CANDIDATES: usize = 8;
/// Where a start takes this long, as under QEMU, one probe must do.
const SLOW_START: Duration = Duration::from_secs(3);
const PROBE_ACTIONS: usize = 10;
/// Two restarts may agree on something by chance. Each further round adds one.
const ROUNDS: usize = 3;
/// A smaller difference is in the rounding of a preview or an edge, since no two letters are so alike.
const FEWEST_PIXELS: usize = 4;

struct Sample {
    result: RunResult,
    screen: Screenshot,
}

struct Probe {
    actions: Vec<Action>,
    restarts: Vec<Sample>,
}

/// Checks one device.
pub struct SelfCheck<'a> {
    device: &'a mut dyn Device,
    /// Those that change the screen, and then the empty case.
    probes: Vec<Probe>,
}

impl<'a> SelfCheck<'a> {
    /// Finds probes that change the screen, and runs each from two restarts.
    pub fn prepare(device: &'a mut dyn Device) -> Result<Self> {
        device.set_reset(Reset::Restart)?;
        device.set_input(InputMode::PLAIN);
        let began = Instant::now();
        let untouched = sample(device, &[])?;
        let is_emulated = device.description().coverage == CoverageMode::Qemu;
        let wanted = if is_emulated || began.elapsed() > SLOW_START {
            1
        } else {
            PROBES
        };
        let mut probes = Vec::new();
        for seed in 0..CANDIDATES {
            let actions = raw::blind_actions(format!("probe {seed}").as_bytes(), PROBE_ACTIONS);
            let first = sample(device, &actions)?;
            match first.result.outcome {
                // Each hang costs seconds.
                outcome if outcome.is_hang() => break,
                Outcome::Ok if first.screen.bytes != untouched.screen.bytes => {
                    probes.push(Probe {
                        actions,
                        restarts: vec![first],
                    });
                }
                _ => {}
            }
            if probes.len() == wanted {
                break;
            }
        }
        // Coming last, the empty case also shows whether earlier runs leave traces.
        probes.push(Probe {
            actions: Vec::new(),
            restarts: vec![untouched],
        });
        let mut check = Self { device, probes };
        check.restart_again()?;
        Ok(check)
    }

    /// How many probes changed the screen.
    pub fn effective_probes(&self) -> usize {
        self.probes.len() - 1
    }

    /// Compares a reset with restarts. Returns its mismatch, or leaves the device using it.
    pub fn check(&mut self, reset: Reset) -> Result<Option<String>> {
        let mut doubtful: Vec<_> = (0..self.probes.len()).collect();
        let mut mismatch = None;
        for round in 0..ROUNDS {
            if round > 0 {
                self.restart_again()?;
            }
            if let Err(error) = self.device.set_reset(reset) {
                return Ok(Some(error.cause));
            }
            mismatch = None;
            let noise = self.noise();
            doubtful.retain(|index| {
                let probe = &self.probes[*index];
                let difference = match sample(self.device, &probe.actions) {
                    Ok(sample) => difference(&probe.restarts, &sample, noise),
                    Err(error) => Some(error.cause),
                };
                let differs = difference.is_some();
                mismatch = mismatch.take().or(difference);
                differs
            });
            if doubtful.is_empty() {
                break;
            }
        }
        if mismatch.is_some() {
            self.device.set_reset(Reset::Restart)?;
        }
        Ok(mismatch)
    }

    /// Compares merged frames with the restarts, which painted all. Coverage is left out, since less
    /// of the drawing code is meant to run. Returns the mismatch, or leaves the device merging frames.
    pub fn check_merged_frames(&mut self) -> Result<Option<String>> {
        self.device.set_input(InputMode::Real(Frames::Merged));
        for probe in &self.probes[..self.effective_probes()] {
            if let Some(mismatch) =
                visible_difference(&probe.restarts, &sample(self.device, &probe.actions)?)
            {
                self.device.set_input(InputMode::PLAIN);
                return Ok(Some(mismatch));
            }
        }
        Ok(None)
    }

    /// Compares direct input with real input, on probes of its own. Returns the mismatch.
    pub fn check_direct_input(&mut self) -> Result<Option<String>> {
        direct_check::check(self.device)
    }

    /// Compares runs that are frozen in the middle and resumed. Returns the mismatch.
    pub fn check_checkpoints(&mut self) -> Result<Option<String>> {
        for probe in &self.probes {
            let (before, after) = probe.actions.split_at(probe.actions.len() / 2);
            let clock = self.device.description().clock;
            let mut run = self.device.start()?;
            for action in before {
                run.step(action)?;
            }
            let Some(checkpoint) = run.checkpoint()? else {
                continue;
            };
            let sample = finish(self.device.resume(checkpoint)?, after, clock)?;
            self.device.release(checkpoint)?;
            if let Some(mismatch) = difference(&probe.restarts, &sample, self.noise())
                && difference(&plain(self.device, probe)?, &sample, self.noise()).is_some()
            {
                return Ok(Some(mismatch));
            }
        }
        Ok(None)
    }

    /// Compares runs whose widgets are read before each action. Coverage is left out, since a
    /// getter may use up a breakpoint. Returns the mismatch.
    pub fn check_widget_reading(&mut self) -> Result<Option<String>> {
        for probe in &self.probes {
            let clock = self.device.description().clock;
            let mut run = self.device.start()?;
            run.shortcuts()?;
            for action in &probe.actions {
                run.screen()?;
                run.step(action)?;
            }
            run.screen()?;
            let sample = finish(run, &[], clock)?;
            if let Some(mismatch) = visible_difference(&probe.restarts, &sample)
                && visible_difference(&plain(self.device, probe)?, &sample).is_some()
            {
                return Ok(Some(mismatch));
            }
        }
        Ok(None)
    }

    fn noise(&self) -> usize {
        self.probes
            .iter()
            .map(|probe| noise(&probe.restarts))
            .max()
            .unwrap_or(0)
    }

    fn restart_again(&mut self) -> Result<()> {
        self.device.set_reset(Reset::Restart)?;
        for probe in &mut self.probes {
            probe.restarts.push(sample(self.device, &probe.actions)?);
        }
        Ok(())
    }
}

/// A run without the feature that is being checked. The snapshot may be of a start that the restarts have
/// not shown, and the feature is not to blame for that.
fn plain(device: &mut dyn Device, probe: &Probe) -> Result<[Sample; 1]> {
    Ok([sample(device, &probe.actions)?])
}

fn sample(device: &mut dyn Device, actions: &[Action]) -> Result<Sample> {
    let clock = device.description().clock;
    finish(device.start()?, actions, clock)
}

fn finish(mut run: Box<dyn Run + '_>, actions: &[Action], clock: Clock) -> Result<Sample> {
    for action in actions {
        run.step(action)?;
    }
    match clock {
        Clock::Virtual => run.settle()?,
        // The whole settling time would make the check take a minute.
        Clock::Real => run.step(&Action::Wait(200))?,
    };
    let screen = run.screenshot()?;
    Ok(Sample {
        screen,
        result: run.finish()?,
    })
}

/// In what a sample differs from the restarts, where these agree among themselves.
fn difference(restarts: &[Sample], sample: &Sample, noise: usize) -> Option<String> {
    visible_difference(restarts, sample).or_else(|| coverage_difference(restarts, sample, noise))
}

fn visible_difference(restarts: &[Sample], sample: &Sample) -> Option<String> {
    let (first, others) = restarts.split_first()?;
    if restarts
        .iter()
        .all(|restart| restart.result.outcome != sample.result.outcome)
    {
        let (got, expected) = (sample.result.outcome, first.result.outcome);
        let why = sample
            .result
            .remarks
            .last()
            .map(|remark| format!(" ({remark})"))
            .unwrap_or_default();
        return Some(format!(
            "a probe ends in {got}{why}, but in {expected} after a restart"
        ));
    }

    if first.screen.bytes != sample.screen.bytes {
        let pixel =
            |one: &Sample, index: usize| one.screen.bytes.as_chunks::<4>().0.get(index).copied();
        let differs = |index: &usize| {
            let expected = pixel(first, *index);
            pixel(sample, *index) != expected
                && others.iter().all(|other| pixel(other, *index) == expected)
        };
        let mut pixels = (0..first.screen.bytes.len() / 4).filter(differs);
        if let Some(index) = pixels.next()
            && let count @ FEWEST_PIXELS.. = 1 + pixels.count()
        {
            let width = usize::from(first.screen.width);
            return Some(format!(
                "a probe's screen differs from a restart's in {count} pixels, from {}, {} on",
                index % width,
                index / width
            ));
        }
    }
    None
}

/// For each entry of the map that any of them has: its count in each.
fn counts<'a>(samples: impl Iterator<Item = &'a Sample> + Clone) -> impl Iterator<Item = Vec<u8>> {
    let (mut rows, columns) = (BTreeMap::new(), samples.clone().count());
    for (column, one) in samples.enumerate() {
        for (index, count) in &one.result.coverage.0 {
            rows.entry(index).or_insert_with(|| vec![0; columns])[column] = *count;
        }
    }
    rows.into_values()
}

/// The number of entries in which restarts differ among themselves.
fn noise(restarts: &[Sample]) -> usize {
    counts(restarts.iter())
        .filter(|row| row.iter().any(|count| *count != row[0]))
        .count()
}

/// A few restarts of a program with races show only some of its ways. So a difference counts only if it is
/// greater than that `noise`.
fn coverage_difference(restarts: &[Sample], sample: &Sample, noise: usize) -> Option<String> {
    let differs = |row: &Vec<u8>| row[0] != row[1] && row[2..].iter().all(|count| *count == row[1]);
    let entries = counts(std::iter::once(sample).chain(restarts))
        .filter(differs)
        .count();
    (entries > noise)
        .then(|| format!("a probe's coverage differs from a restart's in {entries} entries"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Coverage;

    fn made_up(outcome: Outcome, shades: [u8; 2], hits: &[(u32, u8)]) -> Sample {
        let bytes = shades
            .iter()
            .flat_map(|shade| [*shade; 4 * FEWEST_PIXELS])
            .collect();
        Sample {
            result: RunResult {
                actions: 1,
                coverage: Coverage(hits.to_vec()),
                ..RunResult::of(outcome)
            },
            screen: Screenshot {
                width: 8,
                height: 1,
                bytes,
                pointer: (0, 0),
            },
        }
    }

    #[test]
    fn only_what_restarts_agree_on_counts() {
        let restarts = [
            made_up(Outcome::Ok, [0, 1], &[(1, 1), (2, 1)]),
            made_up(Outcome::Ok, [0, 2], &[(1, 1)]),
        ];
        let compare = |outcome, shades, hits| {
            difference(&restarts, &made_up(outcome, shades, hits), noise(&restarts))
        };
        assert_eq!(compare(Outcome::Ok, [0, 9], &[(1, 1), (2, 7)]), None);
        assert_eq!(compare(Outcome::Ok, [0, 1], &[(1, 1), (3, 1)]), None);
        assert!(
            compare(Outcome::Deadlock, [0, 1], &[(1, 1)])
                .unwrap()
                .contains("deadlock")
        );
        assert!(
            compare(Outcome::Ok, [5, 1], &[(1, 1)])
                .unwrap()
                .contains("4 pixels")
        );
        assert!(
            compare(Outcome::Ok, [0, 1], &[(3, 1)])
                .unwrap()
                .contains("2 entries")
        );
    }
}
