//! `reproduce.sh`, which shows a bug without pixelfuzz. There is one generator for each kind of
//! target, and `shell` has the lines that they share. The fixed parts are the `.sh` files here.

mod adb;
mod desktop;
mod file_mode;
mod shell;

use pixelfuzz_harness::{Mode, Result};
use pixelfuzz_triage::Reproduction;

pub fn script(reproduction: &Reproduction) -> Result<String> {
    let (bug, settings) = (reproduction.bug, reproduction.settings);
    let script = match (&reproduction.description.android_app, &settings.mode) {
        (Some(app), _) => adb::script(reproduction, app),
        (_, Mode::File) => file_mode::script(bug, settings)?,
        _ => desktop::script(reproduction)?,
    };
    // Only these lines quote the target. The others have the command and its paths, which must stay intact.
    let lines = script.split_inclusive('\n').map(|line| {
        let quotes_target = line.starts_with("# ") || line.contains("judge() {");
        if quotes_target {
            reproduction.redactor.scrub(line)
        } else {
            line.into()
        }
    });
    Ok(lines.collect())
}
