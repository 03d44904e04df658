//! The means by which both engines observe a target: coverage, stacks, widgets and logged comparisons.

use std::collections::BTreeSet;
use std::ffi::CStr;
use std::path::PathBuf;
use std::rc::Rc;

use pixelfuzz_instrumentation::coverage::EdgeMap;
use pixelfuzz_instrumentation::process::{self, Pid};
use pixelfuzz_instrumentation::watch::Watcher;
use pixelfuzz_instrumentation::widgets::{Toolkit, WEBKITS};
use pixelfuzz_instrumentation::{Runtime, Snapshot, strings_in};

use crate::coverage::{self, CoverageMap, LocalTarget, ScriptReports};
use crate::program::Emulator;
use crate::sandbox::paths::outside_path;
use crate::target::{Modules, Stacks, Target};
use crate::{Description, Focus, Message, Outcome, Result, Settings, Stack};

/// They record nothing until [`Self::attach`] has told them about the target.
pub struct Instruments {
    runtime: Rc<Runtime>,
    edges: Rc<EdgeMap>,
    coverage: CoverageMap,
    script_reports: Rc<ScriptReports>,
    stacks: Stacks,
    watcher: Watcher,
    /// The executable, and the libraries that are covered.
    files: Vec<PathBuf>,
    can_watch: bool,
    toolkit: Option<Toolkit>,
    has_web_views: bool,
    /// Whether the application's process only shows the pages that are covered.
    is_only_a_browser: bool,
}

impl Instruments {
    pub fn new(has_virtual_clock: bool) -> Result<Self> {
        Ok(Self {
            runtime: Rc::new(Runtime::new(has_virtual_clock)?),
            edges: Rc::new(EdgeMap::new()?),
            coverage: CoverageMap::empty(),
            script_reports: Rc::default(),
            stacks: Stacks::default(),
            watcher: Watcher::new(outside_path),
            files: Vec::new(),
            can_watch: false,
            toolkit: None,
            has_web_views: false,
            is_only_a_browser: false,
        })
    }

    /// Sets everything up for a target's modules, and describes it as far as they tell. `afl_size`
    /// is the size of an AFL++ build's map.
    pub fn attach(
        &mut self,
        settings: &Settings,
        target: &mut Target,
        modules: &Modules,
        has_runtime: bool,
        afl_size: Option<usize>,
    ) -> Result<Description> {
        self.files.clone_from(&modules.files);
        self.stacks = Stacks::new(&self.files, has_runtime, settings);
        target.cover_in_emulator(&self.files, &self.edges);
        let emulator = target.emulator();
        // QEMU does not run code that has changed, nor single steps. A page's scripts are in another process.
        self.is_only_a_browser = modules.has_pages && !modules.sources.is_empty();
        self.can_watch = has_runtime && emulator.is_none() && !self.is_only_a_browser;

        let text = |path: &PathBuf| path.to_string_lossy().into_owned();
        let read = |path: &PathBuf| std::fs::read(outside_path(path)).ok();
        let binaries = self
            .files
            .iter()
            .skip(usize::from(!modules.sources.is_empty()));
        let mut strings: Vec<_> = (binaries.filter_map(read))
            .flat_map(|file| strings_in(&file))
            .collect();
        let of_qml = modules.qml.iter().flat_map(|qml| &qml.sources);
        let literals = modules
            .sources
            .iter()
            .chain(of_qml)
            .flat_map(|(_, file)| &file.strings);
        strings.extend(literals.collect::<BTreeSet<_>>().into_iter().cloned());
        let foreign = emulator.filter(|emulator| emulator.is_foreign());
        let mut description = Description {
            libraries: modules.own_libraries().iter().map(text).collect(),
            build_id: modules.executable.build_id.clone(),
            emulator: foreign.map(Emulator::prefix).unwrap_or_default(),
            strings,
            capabilities: settings.capabilities(),
            ..Description::of(text(&self.files[0]), settings.clock)
        };
        description.capabilities.can_watch = self.can_watch;
        let local = LocalTarget {
            files: &self.files,
            sources: &modules.sources,
            has_pages: modules.has_pages,
            reports: &self.script_reports,
            qml: modules.qml.as_ref(),
            emulator,
            afl_size,
            runtime: has_runtime.then_some(&self.runtime),
            edges: &self.edges,
        };
        self.coverage = coverage::for_local_target(settings, &local, &mut description)?;
        Ok(description)
    }

    pub fn is_attached(&self) -> bool {
        !self.files.is_empty()
    }

    /// Looks for a toolkit whose widgets the runtime in a process can read.
    pub fn find_toolkit(&mut self, process: Pid) -> Option<Toolkit> {
        self.has_web_views = process::has_loaded(process, WEBKITS.map(CStr::to_bytes));
        let find = || self.runtime.find_toolkit(process);
        self.toolkit = Runtime::is_in(process).then(find).flatten();
        self.toolkit
    }

    pub fn toolkit(&self) -> Option<Toolkit> {
        self.toolkit
    }

    /// Whether it has loaded `WebKitGTK`.
    pub fn has_web_views(&self) -> bool {
        self.has_web_views
    }

    pub fn runtime(&self) -> &Rc<Runtime> {
        &self.runtime
    }

    pub fn edges(&self) -> &EdgeMap {
        &self.edges
    }

    pub fn coverage(&mut self) -> &mut CoverageMap {
        &mut self.coverage
    }

    pub fn script_reports(&self) -> &Rc<ScriptReports> {
        &self.script_reports
    }

    pub fn watcher(&self) -> &Watcher {
        &self.watcher
    }

    pub fn can_watch(&self) -> bool {
        self.can_watch
    }

    /// Freezes idle processes. Their copies write to the same coverage map.
    pub fn freeze(&self, processes: &[Pid]) -> Result<Snapshot> {
        let segments = self.coverage.segment_ids().chain([self.edges.segment_id()]);
        Ok(Snapshot::take(
            &self.runtime,
            &segments.collect::<Vec<_>>(),
            processes,
        )?)
    }

    /// Has a process note the texts that its own code compares.
    pub fn note_comparisons(&self, process: Pid) {
        if !self.is_only_a_browser {
            self.runtime.note_comparisons(process, &self.files);
        }
    }

    /// Makes the watcher log the checks in a process's own code, once it is armed.
    pub fn watch_checks(&mut self, process: Pid, focus: &Focus) -> Result<()> {
        Ok(self
            .watcher
            .choose_checks(&self.runtime, process, &self.files, focus)?)
    }

    /// Makes the watcher log the sinks that a typed probe reaches, once it is armed.
    pub fn watch_sinks(&mut self, process: Pid) -> Result<()> {
        Ok(self.watcher.choose_sinks(&self.runtime, process)?)
    }

    /// Gives each message the stack on which it was printed.
    pub fn attach_stacks(&mut self, messages: &mut [Message]) {
        self.stacks.attach(messages, &self.runtime);
    }

    /// The signal and the stack, if one of the application's helper processes has crashed.
    pub fn helper_crash(&mut self) -> Option<(i32, Stack)> {
        self.stacks.of_helper(&self.runtime)
    }

    /// The stack with a number that a tracked block has.
    pub fn allocating_stack(&mut self, number: u16) -> Stack {
        self.stacks.of_allocation(&self.runtime, number)
    }

    /// The stack that explains an outcome. Call it before the run's processes are ended.
    pub fn stack_of(&mut self, outcome: Outcome, process: Pid) -> Stack {
        let last_block = || self.coverage.last_block();
        self.stacks.of(outcome, process, &self.runtime, last_block)
    }
}
