//! The first start, which shows what the application is and how it can be covered.

use std::time::Instant;

use pixelfuzz_instrumentation::Runtime;
use pixelfuzz_instrumentation::widgets::Toolkit;

use super::context::Context;
use super::resets::Resets;
use super::startup::Startup;
use crate::coverage::wants_afl;
use crate::program::Emulator;
use crate::sandbox::paths::file_name;
use crate::target::{Modules, desktop_entry, python};
use crate::{CoverageMode, Description, Error, Result, Service, display};

/// Returns nothing for a target that cannot be on the virtual clock.
pub fn discover(
    context: &mut Context,
    startup: &mut Startup,
    resets: &mut Resets,
) -> Result<Option<Description>> {
    let is_virtual = context.clock.is_virtual();
    if is_virtual && context.target.emulator().is_some_and(Emulator::is_foreign) {
        return Ok(None);
    }
    let (coverage, cover) = (context.settings.coverage, &context.settings.cover);
    // A campaign's `--cover` may name a package, and is still given to a replay without coverage.
    let has_names = coverage == Some(CoverageMode::None) && !cover.is_empty();
    if has_names || matches!(coverage, None | Some(CoverageMode::Lines)) {
        context.runtime().list_sources();
    }
    let began = Instant::now();
    let process = startup.first_start(context)?;
    let listed = context.runtime().take_listed_sources();
    let missing_services = Service::missed_in(&context.clock.output().peek());
    let Context {
        settings,
        target,
        instruments,
        ..
    } = context;
    let path = target.executable_of(process)?;
    // Another program's helpers may be written in Python too.
    let listed = Some(listed).filter(|_| file_name(&path).starts_with("python"));
    let listed = listed.unwrap_or_default();
    let (packages, libraries): (Vec<_>, Vec<_>) =
        (settings.cover.iter().cloned()).partition(|name| python::has_package(&listed, name));
    let mut modules = Modules::find(path.clone(), &libraries, Some(process))?;
    let (has_runtime, name) = (Runtime::is_in(process), target.name());
    if !has_runtime && modules.executable.takes_preload {
        let path = path.display();
        let cause = format!(
            "{name} cannot be followed: it starts {path} without the library in LD_PRELOAD"
        );
        let cure = format!("Give {path} itself as the target, after `--`.");
        return Err(Error::new(cause).cure(cure));
    }
    if !has_runtime && is_virtual {
        return Ok(None);
    }
    let uses_afl = wants_afl(settings, &modules.executable);
    modules.find_own_libraries(process);
    if !uses_afl {
        modules.sources = python::own_sources(&listed, &packages);
    }
    let is_native = modules.sources.is_empty() && !uses_afl && target.emulator().is_none();
    if settings.cover.is_empty() && is_native {
        modules.cover_own_libraries();
    }
    instruments.runtime().set_executable(&path);
    startup.waiter.usual_time = Some(began.elapsed());
    let toolkit = instruments.find_toolkit(process);
    if toolkit.is_none() && !settings.avoid.is_empty() {
        let cause = format!(
            "--avoid cannot work, since the widgets of {name} have no names that can be read"
        );
        return Err(Error::new(cause).cure("Leave it out. It needs the widgets of GTK, Qt or Tk."));
    }

    let server = uses_afl
        .then(|| startup.start_fork_server(context))
        .transpose();
    let server = server.map_err(|error| modules.explain_lack_of_afl(&error))?;
    let afl_size = server.map(|(_, size)| size);
    let Context {
        settings,
        target,
        instruments,
        snapshots,
        ..
    } = context;
    let mut description = instruments.attach(settings, target, &modules, has_runtime, afl_size)?;
    snapshots.end_run()?;
    description.capabilities.merges_frames = is_virtual && toolkit == Some(Toolkit::Gtk3);
    description.capabilities.takes_direct_input = is_virtual && toolkit.is_some();
    description.capabilities.reads_widgets_in_process = toolkit.is_some();
    Ok(Some(Description {
        resets: resets.learn(settings, has_runtime, uses_afl),
        missing_services,
        file_types: desktop_entry::file_types(&[settings.command[0].as_ref(), &path]),
        services: settings.services.clone().unwrap_or_default(),
        display_server: display::server().name().into(),
        toolkit: toolkit.map(|toolkit| toolkit.name().to_owned()),
        ..description
    }))
}
