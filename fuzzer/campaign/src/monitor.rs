//! Keeping the screen, the statistics and the report up to date, even while a run takes long.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pixelfuzz_harness::Result;

use super::progress::Progress;
use super::{lock, status};
use pixelfuzz_console as console;
use pixelfuzz_launch::afl_compat;
use pixelfuzz_report as report;
use pixelfuzz_store::folder::Folder;

const TICK: Duration = Duration::from_millis(500);
const TICKS_PER_STATS: u32 = 2;
const TICKS_PER_ROW: u32 = 10;
const TICKS_PER_REPORT: u32 = 30;

/// Reports on `progress` until `work` is done, and once more then.
pub fn during(
    folder: &Folder,
    progress: &Mutex<Progress>,
    work: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let is_live = console::can_redraw() && !afl_compat::is_set("AFL_NO_UI");
    let (done, until_done) = channel::<()>();
    let worked = std::thread::scope(|scope| {
        scope.spawn(move || {
            let mut reported = Arc::default();
            for tick in 0_u32.. {
                let progress = lock(progress).clone();
                let is_row_due = tick % TICKS_PER_ROW == 0;
                // The folder remembers a failure, which ends the campaign.
                let _ = (tick % TICKS_PER_STATS == 0).then(|| {
                    folder.replace(
                        "fuzzer_stats",
                        super::afl_files::stats(&progress).as_bytes(),
                    )
                });
                let _ = (is_row_due && progress.ended.is_none())
                    .then(|| folder.add_to_plot(&super::afl_files::plot_row(&progress)));
                let has_news = !Arc::ptr_eq(&reported, &progress.findings);
                if tick % TICKS_PER_REPORT == 0 || (has_news && tick % TICKS_PER_STATS == 0) {
                    let _ = report::refresh(folder);
                    reported = progress.findings.clone();
                }
                if is_live {
                    console::draw(&status::screen(&progress));
                } else if is_row_due {
                    console::write_stderr(status::line(&progress) + "\n");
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
    let progress = lock(progress);
    worked
        .and(folder.replace(
            "fuzzer_stats",
            super::afl_files::stats(&progress).as_bytes(),
        ))
        .and(folder.add_to_plot(&super::afl_files::plot_row(&progress)))
        .and(report::refresh(folder))
}
