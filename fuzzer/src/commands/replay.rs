//! `pixelfuzz replay`: runs test cases and tells how each ends.

use std::iter::repeat_n;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use clap::{Args, value_parser};
use pixelfuzz_console as console;
use pixelfuzz_harness::case::{Action, TestCase};
use pixelfuzz_harness::mirror::Mirror;
use pixelfuzz_harness::{
    CoverageMode, Device, Error, Outcome, Result, RunResult, Settings, printable,
};
use pixelfuzz_launch::cases::{LoadedCase, TargetOptions};
use pixelfuzz_launch::{interactive, target};
use pixelfuzz_report::junit::Junit;
use pixelfuzz_report::sarif::{Alert, Sarif};
use pixelfuzz_store::redactor::Redactor;
use pixelfuzz_store::source_tree::SourceTree;
use pixelfuzz_store::user_file;
use pixelfuzz_triage::{Bug, BugClass, Classifier, masked_texts};

use crate::Status;

/// File systems allow names of 255 bytes, and `.png` takes four.
const LONGEST_NAME: usize = 251;

#[derive(Args)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct Arguments {
    /// Scripts, raw files, folders of them, or a campaign's output folder for its findings
    #[arg(required_unless_present_any = ["widgets", "gui", "config"], value_name = "FILE|DIR")]
    paths: Vec<PathBuf>,
    /// Print one JSON object for each run
    #[arg(long)]
    json: bool,
    #[arg(
        long,
        value_name = "FILE",
        help = "Also write the results to this file, as JUnit XML"
    )]
    junit: Option<PathBuf>,
    /// Also write the failures to this file, as SARIF
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
    /// Run each test case this often
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..))]
    repeat: u32,
    /// Count a critical message of GLib or Qt as a failure
    #[arg(long)]
    #[expect(clippy::doc_markdown, reason = "this is the help text")]
    criticals: bool,
    /// Show each step in a window on your display
    #[arg(long)]
    watch: bool,
    /// Run one test case under gdb, which stops at the fault
    #[arg(long, conflicts_with_all = ["json", "junit", "sarif", "repeat", "watch", "screenshots", "widgets"])]
    gdb: bool,
    /// Save each test case's last screen in this folder, as NAME.png
    #[arg(long, value_name = "DIR")]
    screenshots: Option<PathBuf>,
    /// Print the widgets that show at the end, or without a file at the start
    #[arg(long, conflicts_with_all = ["json", "watch"])]
    widgets: bool,
    #[command(flatten)]
    options: TargetOptions,
}

pub fn run(arguments: &Arguments, stop: &Arc<AtomicBool>) -> Result<Status> {
    let cases = arguments.cases()?;
    if arguments.gdb {
        return arguments.debug(&cases).map(|()| Status::Success);
    }
    let cure =
        "Run this on a desktop with X11 or Xwayland, or use --screenshots in place of --watch.";
    let mirror = arguments
        .watch
        .then(|| Mirror::open("--watch", cure))
        .transpose()?;
    if let Some(folder) = &arguments.screenshots {
        std::fs::create_dir_all(folder).map_err(|error| user_file::cannot_write(folder, error))?;
    }
    let mut junit = arguments.junit.as_deref().map(Junit::new).transpose()?;
    let (sarif, mut alerts) = (
        arguments.sarif.as_deref().map(Sarif::new).transpose()?,
        Vec::new(),
    );

    let (mut status, mut has_reader, mut inconclusive) = (Status::Success, true, None);
    'all: for group in cases.chunk_by(|one, other| one.manifest == other.manifest) {
        let (mut device, reset_options) = arguments.options.open(&group[0], None, stop)?;
        let manifest = group[0].manifest.as_ref();
        let (settings, _) = arguments.options.settings(&group[0])?;
        let missing_variable = manifest.and_then(|one| one.missing_variables(&settings).pop());
        if arguments.widgets && device.description().toolkit.is_none() {
            console::notice(
                "the target has no toolkit that can be read, so only its X windows are listed",
            );
        }
        let repeat = arguments.repeat as usize;
        target::choose_reset_for(group.len() * repeat, &mut *device, reset_options, stop)?;
        let mut classifier = Classifier::new(device.description());
        let progress = console::ProgressBar::new("replaying", group.len() * repeat);
        for one in group.iter().flat_map(|one| repeat_n(one, repeat)) {
            let LoadedCase { case, file, .. } = one;
            let began = Instant::now();
            let mut result = arguments.replay(&mut *device, one, mirror.as_ref())?;
            if result.may_have_quit {
                result = device.run(case)?;
            }
            note_unchecked(&mut result, case);
            let (time, bugs) = (began.elapsed(), classifier.classify(&result));
            let counts_criticals = arguments.criticals || one.is_about_critical;
            let bug = bugs
                .iter()
                .find(|bug| counts_criticals || !bug.is_critical_message());
            match (bug, &missing_variable) {
                (Some(_), _) => status = Status::Finding,
                (None, Some(name)) => inconclusive = Some(cannot_tell(file, name)),
                (None, None) => {}
            }
            has_reader = has_reader && arguments.print(one, &result, bug, &bugs)?;
            progress.advance();
            if junit.is_none() && sarif.is_none() {
                if has_reader {
                    continue;
                }
                break 'all;
            }
            let redactor = bug
                .map(|_| redactor(&mut *device, case, &settings))
                .transpose()?;
            if let Some((bug, redactor)) = bug.zip(redactor.as_ref()) {
                let tree = SourceTree::new(settings.directory.as_ref(), device.description());
                alerts.push(Alert::of_replay(bug, file, &tree, redactor));
            }
            if let Some(junit) = &mut junit {
                junit.add(file, time, &result, bug.zip(redactor));
            }
        }
    }
    junit.map_or(Ok(()), Junit::save)?;
    alerts.dedup_by(|one, other| one.signature == other.signature && one.lines == other.lines);
    sarif.map_or(Ok(()), |sarif| sarif.save(&alerts))?;
    inconclusive
        .filter(|_| matches!(status, Status::Success))
        .map_or(Ok(status), Err)
}

/// A script has not passed if the application has quit before its checks.
fn note_unchecked(result: &mut RunResult, case: &TestCase) {
    let mut checks = case
        .actions
        .iter()
        .filter(|action| matches!(action, Action::Expect(_)));
    if let (Outcome::Exit(code), Some(line)) = (result.outcome, checks.nth(result.checks)) {
        let remark =
            format!("`{line}`: the application has exited with status {code} before this line");
        result.remarks.push(remark);
        result.outcome = Outcome::Unmet;
    }
}

fn cannot_tell(file: &Path, variable: &str) -> Error {
    let file = file.display();
    let cause = format!("{file} has not shown its bug, but it may need the variable {variable}");
    let cure =
        format!("Set {variable} as it was in the campaign, or to any value if it does not matter.");
    Error::new(cause).cure(cure)
}

/// Collects the secrets to keep out of the XML report, which others read on a build server.
fn redactor(device: &mut dyn Device, case: &TestCase, settings: &Settings) -> Result<Redactor> {
    let mut redactor = Redactor::of(settings);
    redactor.add_variables(&case.actions);
    let setup = settings.setup.iter().flat_map(Action::parts);
    let of_setup = setup.filter_map(Action::typed).map(String::from);
    for text in of_setup.chain(masked_texts(device, case)?) {
        redactor.add_typed("SECRET", &text);
    }
    Ok(redactor)
}

impl Arguments {
    fn cases(&self) -> Result<Vec<LoadedCase>> {
        let first = self.options.case_after_gui_flag();
        let paths: Vec<_> = first.into_iter().chain(&self.paths).collect();
        match (&paths[..], &self.options.target[..]) {
            ([_, .., last], []) if !last.exists() => {
                let word = console::shell_words([last]);
                return Err(Error::new(format!("there is no test case {word}"))
                    .cure(format!("If that is the target, write: -- {word}")));
            }
            ([], _) if !self.widgets && self.options.config().is_some() => {
                console::notice(
                    "the project has no regression scripts yet; `pixelfuzz add-test` makes one of a finding",
                );
                return Ok(Vec::new());
            }
            ([], _) if !self.widgets => {
                return Err(Error::new("no test case was given").cure("Name one before `--`."));
            }
            ([], []) => {
                return Err(Error::new("no target was given")
                    .cure("Name the application: pixelfuzz replay --widgets -- TARGET"));
            }
            ([], _) => {
                return Ok(vec![LoadedCase {
                    file: "start".into(),
                    case: TestCase::default(),
                    manifest: None,
                    is_about_critical: false,
                }]);
            }
            _ => {}
        }
        let all = self
            .options
            .load(&self.paths, &[pixelfuzz_store::FINDINGS])?;
        if all.is_empty() {
            console::notice(
                "the campaign has saved nothing of this kind to replay; its other test cases are in its folder `queue`",
            );
        }
        Ok(all)
    }

    fn debug(&self, cases: &[LoadedCase]) -> Result<()> {
        let [one] = cases else {
            let cause = format!("--gdb takes one test case, and not {}", cases.len());
            return Err(Error::new(cause).cure("Give the path of one file."));
        };
        // Ctrl-C is for the debugger, and our breakpoints would stop it.
        let never = Arc::default();
        let (mut device, _) = self.options.open(one, Some(CoverageMode::None), &never)?;
        interactive::debug(&mut *device, &one.case)
    }

    fn replay(
        &self,
        device: &mut dyn Device,
        one: &LoadedCase,
        mirror: Option<&Mirror>,
    ) -> Result<RunResult> {
        let LoadedCase { case, file, .. } = one;
        let (result, screen) = match mirror {
            Some(mirror) => interactive::run_in_window(device, case, mirror)?,
            None if self.screenshots.is_none() && !self.widgets => return device.run(case),
            None => {
                let (result, (pixels, widgets)) = interactive::run_with_last_view(device, case)?;
                if self.widgets {
                    console::result(widgets.to_string().trim_end())?;
                }
                (result, pixels)
            }
        };
        if let Some(folder) = &self.screenshots {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            let name = &name[..name.floor_char_boundary(LONGEST_NAME)];
            user_file::write(&folder.join(format!("{name}.png")), screen.to_png()?)?;
        }
        Ok(result)
    }

    /// Returns false if the reader of standard output has gone.
    fn print(
        &self,
        LoadedCase { case, file, .. }: &LoadedCase,
        result: &RunResult,
        bug: Option<&Bug>,
        all: &[Bug],
    ) -> Result<bool> {
        let outcome = &result.outcome;
        let class = bug.map_or(BugClass::Ending(*outcome), |bug| bug.class);
        let ending = bug.map_or(Some(*outcome), Bug::outcome);
        let symptoms = all.iter().flat_map(Bug::symptoms);
        let criticals = symptoms.filter(|bug| bug.class == BugClass::Logged);
        let criticals: Vec<_> = criticals.filter_map(|bug| bug.message.as_ref()).collect();
        if self.json {
            return console::result(serde_json::json!({
                "file": file.to_string_lossy(),
                "outcome": class.name(),
                "kind": bug.map(|bug| &bug.kind),
                "signal": ending.and_then(Outcome::signal),
                "exit_code": ending.and_then(Outcome::exit_code),
                "actions": result.actions,
                "coverage_hash": format!("{:016x}", result.coverage.hash()),
                "coverage_count": result.coverage.0.len(),
                "output": result.output,
                "remarks": result.remarks,
                "criticals": criticals,
                "bug": bug.map(Bug::id),
                "signature": bug.map(Bug::signature),
                "message": bug.and_then(|bug| bug.message.as_ref()),
                "stack": bug.map(Bug::frames).unwrap_or_default(),
            }));
        }
        let file = printable(&file.to_string_lossy());
        let actions = console::count(result.actions, "action", "actions");
        let verdict = bug.map_or_else(|| outcome.to_string(), Bug::ending);
        let when = case
            .input()
            .map_or_else(|| format!(" after {actions}"), |_| String::new());
        let has_reader = console::result(format_args!("{file}: {verdict}{when}"))?;
        let injections = all
            .iter()
            .filter(|bug| matches!(bug.class, BugClass::Injection(_)));
        let mut details = result.remarks.clone();
        details.extend(injections.filter_map(|bug| bug.message.clone()));
        details.extend(criticals.into_iter().cloned());
        if *outcome == Outcome::NoWidget && !self.widgets {
            details.push("Add --widgets to see the widgets that are there.".into());
        }
        if outcome.is_crash_or_hang() {
            details.extend(result.output.lines().map(|line| format!("| {line}")));
        }
        details.extend(bug.iter().flat_map(|bug| bug.top_of_stack()));
        for line in details {
            console::write_stderr(format_args!("    {}\n", printable(&line)));
        }
        Ok(has_reader)
    }
}
