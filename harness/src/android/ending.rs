//! Finding out whether a run has ended in a crash or an ANR.

use std::time::{Duration, Instant};

use super::link::Link;
use super::log::{self, Log};
use crate::{Outcome, Result};

const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// What Android may take to write down a crash, and the stacks of an ANR.
const CRASH_REPORT: Duration = Duration::from_secs(2);
const ANR_REPORT: Duration = Duration::from_secs(20);

/// The application's failure and Android's report on it, if it has failed by now.
pub fn failure(link: &mut Link) -> Result<Option<(Outcome, String)>> {
    link.catch_up()?;
    if link.log.has_failure() {
        let timeout = if link.log.is_frozen() {
            ANR_REPORT
        } else {
            CRASH_REPORT
        };
        link.wait(timeout, Log::is_concluded)?;
        link.catch_up()?;
    }
    let Some((outcome, output)) = link.log.ending() else {
        return Ok(None);
    };
    Ok(Some((
        outcome,
        output + &frozen_thread(link)?.unwrap_or_default(),
    )))
}

/// A shell may not read `/data/anr`, but a copy goes to the drop box just after the ANR is logged.
fn frozen_thread(link: &mut Link) -> Result<Option<String>> {
    let began = Instant::now();
    while let Some(process) = (link.log.frozen_process()).filter(|_| began.elapsed() < CRASH_REPORT)
    {
        let command = format!(
            "for kind in data system; do dumpsys dropbox --print ${{kind}}_app_anr; done | grep -A 400 -e '----- pid {process} at'"
        );
        if let Some(thread) = log::main_thread(&link.ask(&command)?, process) {
            // Newer releases would keep only six reports in ten minutes.
            link.ask("am reset-dropbox-rate-limiter")?;
            return Ok(Some(thread));
        }
        link.wait(POLL_INTERVAL, |_| false)?;
    }
    Ok(None)
}
