//! Keeping the screen, the statistics and the report up to date, even while a run takes long.

use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use pixelfuzz_harness::Result;

use crate::campaign::Campaign;
use crate::{afl_files, status};
use pixelfuzz_console as console;
use pixelfuzz_launch::afl_compat;
use pixelfuzz_report as report;

const TICK: Duration = Duration::from_millis(500);
const TICKS_PER_STATS: u32 = 2;
const TICKS_PER_ROW: u32 = 10;
const TICKS_PER_REPORT: u32 = 30;

/// Reports on the campaign until `work` is done, and once more then.
pub fn during(campaign: &Campaign, work: impl FnOnce() -> Result<()>) -> Result<()> {
    let folder = campaign.folder;
    let is_live = console::can_redraw() && !afl_compat::is_set("AFL_NO_UI");
    let (done, until_done) = channel::<()>();
    let worked = std::thread::scope(|scope| {
        scope.spawn(move || {
            let mut reported = Arc::default();
            for tick in 0_u32.. {
                let stats = campaign.stats().clone();
                let is_row_due = tick % TICKS_PER_ROW == 0;
                // The folder remembers a failure, which ends the campaign.
                let _ =
                    (tick % TICKS_PER_STATS == 0).then(|| afl_files::write_stats(campaign, &stats));
                let _ = (is_row_due && stats.ended.is_none())
                    .then(|| afl_files::add_to_plot(folder, &stats));
                let has_news = !Arc::ptr_eq(&reported, &stats.findings);
                if tick % TICKS_PER_REPORT == 0 || (has_news && tick % TICKS_PER_STATS == 0) {
                    let _ = report::refresh(folder);
                    reported = stats.findings.clone();
                }
                if is_live {
                    console::draw(&status::screen(campaign, &stats));
                } else if is_row_due {
                    console::write_stderr(status::line(campaign, &stats) + "\n");
                }
                if until_done.recv_timeout(TICK) != Err(RecvTimeoutError::Timeout) {
                    break;
                }
            }
        });
        let _done = done;
        work()
    });
    console::draw(&[]);
    let stats = campaign.stats();
    worked
        .and(afl_files::write_stats(campaign, &stats))
        .and(afl_files::add_to_plot(folder, &stats))
        .and(report::refresh(folder))
}
