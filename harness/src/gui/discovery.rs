//! The first start, which shows what the application is and how it can be covered.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Instant;

use pixelfuzz_instrumentation::coverage::ListedSources;
use pixelfuzz_instrumentation::process::{self, Pid};
use pixelfuzz_instrumentation::widgets::Toolkit;
use pixelfuzz_instrumentation::{Runtime, SourceFile};

use super::context::Context;
use super::resets::Resets;
use super::startup::Startup;
use crate::coverage::{scripts, wants_afl};
use crate::inspectors::{AtSpi, DevTools};
use crate::program::Emulator;
use crate::sandbox::paths::file_name;
use crate::target::qml::{self, Qml};
use crate::target::{Modules, desktop_entry, java, python};
use crate::{Capabilities, CoverageMode, Description, DisplayKind, Error, Mode, Result, Service};

/// The files that the application has run in any language that is not compiled to machine code.
struct Loaded {
    listed: ListedSources,
    scripts: BTreeSet<PathBuf>,
}

impl Loaded {
    fn take(context: &Context, process: Pid, executable: &Path) -> Self {
        let mut listed = context.runtime().take_listed_sources();
        // Another program's helpers may be written in these languages too.
        if !file_name(executable).starts_with("python") {
            listed.loaded.clear();
        }
        if !process::has_loaded(process, ["libjvm.so"]) {
            listed.classes.clear();
        }
        let scripts = context.instruments.script_reports().take_files();
        Self { listed, scripts }
    }

    fn has_package(&self, name: &OsString) -> bool {
        python::has_package(&self.listed, name)
            || java::has_package(&self.listed, name)
            || scripts::has_package(&self.scripts, name)
    }

    /// They are all in one language.
    fn own_sources(&self, cover: &[OsString]) -> Vec<(PathBuf, SourceFile)> {
        let all = [
            python::own_sources(&self.listed, cover),
            java::own_sources(&self.listed, cover),
            scripts::own_sources(&self.scripts, cover),
        ];
        all.into_iter()
            .find(|files| !files.is_empty())
            .unwrap_or_default()
    }
}

/// Starts the application, and once more if it turns out to have pages. Also tells whether it has.
fn first_start(context: &mut Context, startup: &mut Startup) -> Result<(Pid, bool)> {
    let (coverage, cover) = (context.settings.coverage, &context.settings.cover);
    // A campaign's `--cover` may name a package, and is still given to a replay without coverage.
    let has_names = coverage == Some(CoverageMode::None) && !cover.is_empty();
    let wants_sources = has_names || matches!(coverage, None | Some(CoverageMode::Lines));
    if wants_sources {
        context.runtime().list_sources();
    }
    let mut began = Instant::now();
    let mut process = startup.first_start(context)?;
    let has_pages = context.clock.inspector.is_none()
        && DevTools::is_offered_by(&context.target.executable_of(process)?);
    if has_pages {
        let reports = context.instruments.script_reports().clone();
        reports.set_wanted(wants_sources);
        context.clock.inspector = Some(Box::new(DevTools::new(&mut context.target, reports)?));
        began = Instant::now();
        process = startup.first_start(context)?;
    }
    startup.waiter.usual_time = Some(began.elapsed());
    Ok((process, has_pages))
}

/// Finds out how the widgets can be read. Returns the name of that way, and why some cannot be.
fn find_widgets(
    context: &mut Context,
    process: Pid,
    offers_atspi: impl Fn(&Context) -> bool,
) -> (Option<String>, Option<&'static str>) {
    let toolkit = context.instruments.find_toolkit(process).map(Toolkit::name);
    let inspector = context.clock.inspector.take();
    let (is_connected, is_slow) = inspector
        .as_ref()
        .map_or((false, true), |one| (one.is_connected(), one.is_slow()));
    let obstacle = match &inspector {
        Some(_) if is_connected => None,
        Some(_) if is_slow => Some("it does not use the accessibility bus"),
        Some(_) => Some("its command does not pass --remote-debugging-pipe on to Chromium"),
        None => {
            offers_atspi(context).then_some("they need dbus-daemon and --provide accessibility")
        }
    };
    context.clock.inspector = inspector.filter(|_| is_connected);
    let name = match (
        context.clock.inspector.as_ref().map(|one| one.name()),
        toolkit,
    ) {
        (Some(inspector), Some(toolkit)) if is_slow => Some(format!("{toolkit} and {inspector}")),
        (inspector, toolkit) => inspector.or(toolkit).map(String::from),
    };
    (name, obstacle)
}

/// Qt and SDL load Wayland's library only when they are to use it.
fn may_use_wayland(process: Pid) -> bool {
    let libraries = ["libwayland-client", "libQt5Gui", "libQt6Gui", "libSDL"];
    process::has_loaded(process, libraries)
}

/// Fills in what depends on the toolkit and the display.
fn set_capabilities(capabilities: &mut Capabilities, context: &Context, toolkit: Option<&str>) {
    // A slow inspector goes by the pixels, so no frame may be put off.
    let is_quick = (context.clock.inspector.as_ref()).is_none_or(|one| !one.is_slow());
    let may_hold_frames = context.clock.is_virtual() && is_quick;
    capabilities.has_compositor = context.settings.display == Some(DisplayKind::Wayland);
    capabilities.merges_frames =
        may_hold_frames && (capabilities.has_compositor || toolkit == Some(Toolkit::Gtk3.name()));
    capabilities.takes_direct_input = may_hold_frames && toolkit.is_some();
    capabilities.reads_widgets_in_process = toolkit.is_some();
}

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
    let (process, has_pages) = first_start(context, startup)?;
    let mut missing_services = Service::missed_in(&context.clock.output().peek());
    let path = context.target.executable_of(process)?;
    let loaded = Loaded::take(context, process, &path);
    let (packages, libraries): (Vec<_>, Vec<_>) =
        (context.settings.cover.iter().cloned()).partition(|name| loaded.has_package(name));
    let mut modules = Modules::find(path.clone(), &libraries, Some(process))?;
    let (has_runtime, name) = (Runtime::is_in(process), context.target.name());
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
    let uses_afl = wants_afl(&context.settings, &modules.executable);
    modules.has_pages = has_pages;
    if !matches!(
        context.settings.coverage,
        Some(CoverageMode::None | CoverageMode::Qemu)
    ) {
        modules.qml = context
            .runtime()
            .record_qml(process)
            .map(|hashed_size| Qml {
                hashed_size,
                sources: Vec::new(),
            });
    }
    modules.find_own_libraries(process);
    if !uses_afl {
        modules.sources = loaded.own_sources(&packages);
    }
    let is_native = modules.sources.is_empty() && !uses_afl && context.target.emulator().is_none();
    if context.settings.cover.is_empty() && is_native {
        modules.cover_own_libraries();
    }
    if let Some(qml) = &mut modules.qml {
        qml.sources = qml::own_sources(process, &modules.files, &loaded.listed.qml);
    }
    context.runtime().set_executable(&path);
    let offers_atspi = |Context { instruments, .. }: &Context| {
        instruments.has_web_views()
            || (instruments.toolkit().is_none() && AtSpi::is_offered_by(&path))
    };
    let (toolkit, obstacle) = find_widgets(context, process, offers_atspi);
    if obstacle.is_some() && !has_pages {
        missing_services.extend([Service::Bus, Service::Accessibility]);
    }
    if toolkit.is_none() && !context.settings.avoid.is_empty() && (obstacle.is_none() || has_pages)
    {
        let cause = format!(
            "--avoid cannot work, since the widgets of {name} have no names that can be read"
        );
        return Err(Error::new(cause)
            .cure("Leave it out. docs/reference/widgets.md lists the toolkits that have names."));
    }

    let display = context.settings.display.unwrap_or_default();
    let may_use_other_display = context.settings.mode == Mode::Gui
        && (display == DisplayKind::Wayland || may_use_wayland(process));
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
    set_capabilities(&mut description.capabilities, context, toolkit.as_deref());
    Ok(Some(Description {
        resets: resets.learn(&context.settings, has_runtime, uses_afl),
        missing_services,
        had_no_window: startup.waiter.usual_settling.is_none(),
        file_types: desktop_entry::file_types(&[context.settings.command[0].as_ref(), &path]),
        services: context.settings.services.clone().unwrap_or_default(),
        display: Some(display),
        may_use_other_display,
        toolkit,
        widget_obstacle: obstacle.map(String::from),
        has_pages,
        ..description
    }))
}
