//! Finding out what a target in file mode is, and who can provide its fork server.

use pixelfuzz_instrumentation::Executable;

use super::launcher::{Forking, Launcher};
use crate::coverage::wants_afl;
use crate::instruments::Instruments;
use crate::sandbox::paths::outside_path;
use crate::target::Modules;
use crate::{CoverageMode, Description, Reset, Result, Settings};

/// The variables that AFL++'s fork server reads, and what the description says of each.
const SWITCHES: [(&str, &str); 2] = [
    ("__AFL_PERSISTENT", ", persistent"),
    ("__AFL_DEFER_FORKSRV", ", deferred"),
];

pub fn discover(
    settings: &Settings,
    launcher: &mut Launcher,
    instruments: &mut Instruments,
) -> Result<Description> {
    let mut path = launcher.target().program().to_owned();
    let is_script = Executable::inspect(&outside_path(&path))?
        .architecture
        .is_none();
    if is_script && matches!(settings.coverage, None | Some(CoverageMode::Afl)) {
        // It may be a wrapper around an AFL++ build.
        launcher.set_forking(Forking::Afl, &[]);
        if let Ok((_, _, process)) = launcher.start_server(instruments) {
            path = launcher.target().executable_of(process)?;
        }
    }
    instruments.runtime().set_executable(&path);
    let program = Modules::find(path.clone(), &[], None)?;
    let executable = &program.executable;
    let (has_runtime, uses_afl) = (executable.takes_preload, wants_afl(settings, executable));
    let forking = match launcher.target().emulator() {
        Some(emulator) if emulator.is_afl() => Forking::Afl,
        None if uses_afl => Forking::Afl,
        _ if has_runtime => Forking::Runtime,
        _ => Forking::Nobody,
    };
    launcher.set_forking(forking, &executable.afl_switches);
    let server = (forking != Forking::Nobody).then(|| launcher.start_server(instruments));
    let server = match server.transpose() {
        Err(error) if uses_afl => return Err(program.explain_lack_of_afl(&error)),
        server => server?,
    };
    let process = server.as_ref().map(|(_, _, process)| *process);
    let modules = Modules::find(path, &settings.cover, process)?;
    let greeting = server.map(|(_, greeting, _)| greeting);

    let afl_size = greeting
        .as_ref()
        .filter(|_| uses_afl)
        .map(|one| one.map_size);
    let mut description =
        instruments.attach(settings, launcher.target(), &modules, has_runtime, afl_size)?;
    if let Some(greeting) = greeting {
        description.tokens = greeting.tokens;
        description.resets.insert(0, Reset::Fork);
    }
    for (name, words) in SWITCHES {
        if uses_afl && executable.afl_switches.contains(&name) {
            description.coverage_note.push_str(words);
        }
    }
    launcher.set_reset(Reset::Restart, instruments)?;
    Ok(description)
}
