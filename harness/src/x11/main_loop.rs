//! Whether the main loop still answers, which tells a deadlock from rest and a freeze from slow work.

use std::time::{Duration, Instant};

use pixelfuzz_instrumentation::process;

use super::engine::Engine;
use super::session::Session;
use super::world::{Unrest, World};
use crate::{HANG_TIMEOUT, Outcome, Result};

const KNOCKS: u32 = 20;
/// On the virtual clock a main loop also gets this much real time for each knock, in case it waits
/// for something that the clock does not govern.
const REAL_GRACE: Duration = Duration::from_millis(10);
/// A main loop that shares its core with busy threads gets this much real time to answer.
const BUSY_GRACE: Duration = Duration::from_millis(400);

impl Session {
    /// Corrects the outcome of a run that is at rest or busy.
    pub fn question_main_loop(&mut self, engine: &mut Engine) -> Result<()> {
        let limit = engine.patience.or(engine.settings.timeout);
        let patience = HANG_TIMEOUT.max(limit.unwrap_or_default());
        let mut answers = true;
        self.attempt(engine, |session, world| {
            answers = session.answers_at_rest(world, patience)?;
            Ok(())
        })?;
        if self.outcome == Some(Outcome::Busy)
            && self.answers_while_busy(engine.settings.slowdown())?
        {
            self.outcome = Some(Outcome::Slow);
        }
        self.outcome = self.outcome.or((!answers).then_some(Outcome::Deadlock));
        Ok(())
    }

    fn answers_while_busy(&mut self, slowdown: u32) -> Result<bool> {
        let Some(window) = self.desktop.windows.active() else {
            return Ok(false);
        };
        // Of a window that sends no answer, all we can see is that a sleeping main thread wakes up.
        let sleeps = process::sleeps(self.application);
        let is_asleep = process::running_thread(self.application) != Some(self.application);
        let will_answer = self.desktop.knock(window.id)?;
        self.desktop.flush()?;
        let give_up = Instant::now() + BUSY_GRACE * slowdown;
        while Instant::now() < give_up {
            std::thread::sleep(REAL_GRACE);
            self.desktop.manage()?;
            let has_woken = || is_asleep && process::sleeps(self.application) != sleeps;
            if self.desktop.has_answered || (!will_answer && has_woken()) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn answers_at_rest(
        &mut self,
        world: &mut World,
        patience: Duration,
    ) -> std::result::Result<bool, Unrest> {
        let give_up = world.now() + patience;
        while let Some(window) = self.desktop.windows.active() {
            let before = world.census.activity(self.application);
            let will_answer = self.desktop.knock(window.id)?;
            world.rest(Some(&mut self.desktop))?;
            if self.desktop.has_answered
                || (!will_answer && world.census.activity(self.application) != before)
            {
                break;
            }
            if world.now() >= give_up {
                // The window of another program, such as a browser that it started, proves nothing.
                let first = self.desktop.windows.first.unwrap_or(window);
                return Ok(self.desktop.owner(window.id)? != self.desktop.owner(first.id)?);
            }
            std::thread::sleep(REAL_GRACE);
            world.pass(patience / KNOCKS, Some(&mut self.desktop))?;
            if self.desktop.has_answered {
                break;
            }
        }
        Ok(true)
    }
}
