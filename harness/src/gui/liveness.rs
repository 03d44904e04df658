//! Whether the main loop still answers. That tells a deadlock from idleness, and a freeze from
//! slow work.

use std::rc::Rc;
use std::time::{Duration, Instant};

use pixelfuzz_instrumentation::Runtime;
use pixelfuzz_instrumentation::process::{self, Pid};
use pixelfuzz_instrumentation::widgets::{Question, Toolkit};

use super::clock_driver::{ClockDriver, NotIdle};
use super::execution::Execution;
use crate::display::{DynDesktop, WindowId};
use crate::{HANG_TIMEOUT, Outcome, Result};

const PINGS: u32 = 20;
/// On the virtual clock a main loop also gets this much real time for each ping, in case it waits
/// for something that the clock does not govern.
const REAL_GRACE: Duration = Duration::from_millis(10);
/// A main loop that shares its core with busy threads gets this much real time to answer.
const BUSY_GRACE: Duration = Duration::from_millis(400);

/// Something to send to the main loop.
struct Ping {
    application: Pid,
    /// In Java another thread reads from the display server, so its agent has to ask the event thread.
    agent: Option<Rc<Runtime>>,
}

impl Ping {
    /// Returns whether a living main loop will answer.
    fn send(&self, desktop: &mut DynDesktop, window: WindowId) -> Result<bool> {
        let Some(agent) = &self.agent else {
            return Ok(desktop.ping(window)?);
        };
        agent.ask(self.application, Question::Ping, &[]);
        Ok(true)
    }

    fn is_answered(&self, desktop: &DynDesktop) -> bool {
        self.agent
            .as_ref()
            .map_or(desktop.has_answered(), |agent| agent.has_answered())
    }
}

/// Corrects the outcome of a run that is idle or busy.
pub fn check_main_loop(execution: &mut Execution) -> Result<()> {
    let (settings, application) = (&execution.context.settings, execution.application());
    let asked = execution.context.options.hang_timeout.or(settings.timeout);
    let (timeout, slowdown) = (
        HANG_TIMEOUT.max(asked.unwrap_or_default()),
        settings.slowdown(),
    );
    let instruments = &execution.context.instruments;
    let agent =
        (instruments.toolkit() == Some(Toolkit::Swing)).then(|| instruments.runtime().clone());
    let ping = Ping { application, agent };
    let mut answers = true;
    execution.attempt(|clock, desktop| {
        answers = answers_while_idle(clock, desktop, &ping, timeout)?;
        Ok(())
    })?;
    match execution.outcome() {
        Some(Outcome::Busy) if answers_while_busy(execution.desktop(), &ping, slowdown)? => {
            execution.end(Outcome::Slow);
        }
        None if !answers => execution.end(Outcome::Deadlock),
        _ => {}
    }
    Ok(())
}

fn answers_while_busy(desktop: &mut DynDesktop, ping: &Ping, slowdown: u32) -> Result<bool> {
    let application = ping.application;
    let Some(window) = desktop.windows().active() else {
        return Ok(false);
    };
    // Of a window that sends no answer, all we can see is that a sleeping main thread wakes up.
    let sleeps = process::sleeps(application);
    let is_asleep = process::running_thread(application) != Some(application);
    let will_answer = ping.send(desktop, window.id)?;
    desktop.flush()?;
    let give_up = Instant::now() + BUSY_GRACE * slowdown;
    while Instant::now() < give_up {
        std::thread::sleep(REAL_GRACE);
        desktop.handle_events()?;
        let has_woken = || is_asleep && process::sleeps(application) != sleeps;
        if ping.is_answered(desktop) || (!will_answer && has_woken()) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn answers_while_idle(
    clock: &mut ClockDriver,
    desktop: &mut DynDesktop,
    ping: &Ping,
    timeout: Duration,
) -> std::result::Result<bool, NotIdle> {
    let (give_up, application) = (clock.now() + timeout, ping.application);
    while let Some(window) = desktop.windows().active() {
        let before = clock.activity(application);
        let will_answer = ping.send(desktop, window.id)?;
        clock.await_idle(Some(desktop))?;
        if ping.is_answered(desktop) || (!will_answer && clock.activity(application) != before) {
            break;
        }
        if clock.now() >= give_up {
            // The window of another program, such as a browser that it started, proves nothing.
            let first = desktop.windows().first.unwrap_or(window);
            return Ok(desktop.owner(window.id)? != desktop.owner(first.id)?);
        }
        std::thread::sleep(REAL_GRACE);
        clock.advance(timeout / PINGS, Some(desktop))?;
        if ping.is_answered(desktop) {
            break;
        }
    }
    Ok(true)
}
