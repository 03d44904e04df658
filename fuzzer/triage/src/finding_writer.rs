//! The last step of triage: turning a bucket into a finding's folder.
//!
//! Findings are meant for sharing, so every text is redacted on its way there. The steps in words
//! and `reproduce.sh` come from a [`Renderer`], which the report crate provides.

use std::cell::RefCell;
use std::collections::HashMap;

use pixelfuzz_harness::case::{Action, TestCase};
use pixelfuzz_harness::{Description, Device, Result, Settings};
use pixelfuzz_store::Folder;
use pixelfuzz_store::finding::{Finding, Status, Step, Symptom, attachment, input_file};
use pixelfuzz_store::known::KnownList;
use pixelfuzz_store::layout::{OUTPUT, SCRIPT};
use pixelfuzz_store::manifest::Manifest;
use pixelfuzz_store::redactor::Redactor;
use pixelfuzz_store::source_tree::SourceTree;
use pixelfuzz_store::stack_frame::StackFrame;

use crate::buckets::Bucket;
use crate::bug::Bug;
use crate::known::KnownMatcher;
use crate::launcher::Opener;
use crate::masking::Masker;
use crate::step_view::{StepView, view_steps_in_full};

/// A script that is still long has pictures of its last steps only.
const MOST_PICTURES: usize = 20;

/// The campaign, or other command, whose bugs are triaged.
pub struct Config<'a> {
    /// Where findings go.
    pub folder: &'a Folder,
    /// How the target runs, as findings record it.
    pub manifest: &'a Manifest,
    /// The same as settings, with the user's permissions.
    pub settings: Settings,
    /// What the device has found out about the target.
    pub description: Description,
    /// The findings that `--known` lists.
    pub known: &'a KnownList,
    /// Starts further copies of the target.
    pub open: Opener<'a>,
    /// Writes the instructions in a finding's folder.
    pub render: Renderer,
}

/// Writes the instructions by which a person reproduces a bug.
pub type Renderer = fn(&Reproduction) -> Result<Instructions>;

/// What a [`Renderer`] is told of a bug.
pub struct Reproduction<'a> {
    /// The finding, which has no steps yet.
    pub finding: &'a Finding,
    /// Its bug, whose texts have not been redacted.
    pub bug: &'a Bug,
    /// Its masked script.
    pub case: &'a TestCase,
    /// How to start the target without pixelfuzz. The set-up is masked.
    pub settings: &'a Settings,
    /// What the device has found out about the target.
    pub description: &'a Description,
    /// What each action of the set-up has found on the screen.
    pub setup: &'a [StepView],
    /// What each action of the script has found there.
    pub steps: &'a [StepView],
    /// Must be applied to every text that comes from the target.
    pub redactor: &'a Redactor,
}

/// What a [`Renderer`] returns.
pub struct Instructions {
    /// The steps for `finding.json`.
    pub steps: Vec<Step>,
    /// Further files for the finding's folder, by name.
    pub files: Vec<(String, Vec<u8>)>,
}

pub struct FindingWriter<'a> {
    pub config: Config<'a>,
    pub masker: Masker<'a>,
    known: KnownMatcher<'a>,
    tree: SourceTree,
    sources: RefCell<Sources>,
}

/// The path in the project and the text, for each file and line of a stack.
type Sources = HashMap<(Option<String>, Option<u32>), (Option<String>, Option<String>)>;

impl<'a> FindingWriter<'a> {
    pub fn new(config: Config<'a>, masker: Masker<'a>) -> Self {
        Self {
            known: KnownMatcher::new(config.known),
            tree: SourceTree::new(config.settings.directory.as_ref(), &config.description),
            sources: RefCell::default(),
            config,
            masker,
        }
    }

    /// The contents of a bucket's `finding.json`.
    pub fn describe(&self, bucket: &Bucket) -> Finding {
        let bug = &bucket.bug;
        let mut run = self.config.manifest.for_finding(self.masker.setup());
        if bug.needs_leak_detection() {
            run.detect_leaks();
        }
        let redactor = self.masker.redactor(&bucket.case.actions);
        let scrub = |text: &String| redactor.scrub(text);
        let frame = |frame: StackFrame| StackFrame {
            file: frame.file.as_ref().map(scrub),
            code: frame.code.as_ref().map(scrub),
            module: scrub(&frame.module),
            ..frame
        };
        let step = |step: &Step| Step {
            words: scrub(&step.words),
            ..step.clone()
        };
        let consequences = bug.consequences.iter().map(Bug::to_symptom);
        let symptoms = consequences.chain(bucket.merged.clone());
        let symptom = |one: Symptom| Symptom {
            title: scrub(&one.title),
            signature: scrub(&one.signature),
            ..one
        };
        Finding {
            version: Finding::VERSION,
            id: bug.id(),
            title: scrub(&bug.to_string()),
            signature: scrub(&bug.signature()),
            outcome: bug.class.name().into(),
            kind: bug.kind.clone(),
            signal: bug.signal(),
            severity: bug.class.severity(),
            message: bug.message.as_ref().map(scrub),
            status: bucket.status,
            confirmed: bucket.status == Status::Confirmed,
            replays: bucket.replays,
            flakiness: bucket.flakiness,
            other_display: bucket.other_display,
            known: bucket.is_known,
            new: bucket.is_new(),
            toolkit: bucket.is_toolkits,
            actions: bucket.case.actions.len(),
            minimal: bucket.is_minimal,
            steps: bucket.steps.iter().map(step).collect(),
            stack: self.frames(bug).into_iter().map(frame).collect(),
            merged: symptoms.map(symptom).collect(),
            merged_into: bucket.merged_into.clone(),
            blamed: bug.skipped_frames,
            sightings: bucket.sightings,
            first_seen_seconds: bucket.first_seen_seconds,
            files: bucket.files.clone(),
            build_id: std::mem::take(&mut run.build_id),
            display: std::mem::take(&mut run.display_settings),
            run,
        }
    }

    /// A bug's stack with its source lines, each of which is read only once.
    fn frames(&self, bug: &Bug) -> Vec<StackFrame> {
        let (mut frames, sources) = (bug.frames(), &mut *self.sources.borrow_mut());
        for frame in &mut frames {
            let place = (frame.file.clone(), frame.line);
            let source = sources.entry(place).or_insert_with(|| {
                self.tree.annotate(frame);
                (frame.path.take(), frame.code.take())
            });
            (frame.path, frame.code) = source.clone();
        }
        frames
    }

    /// Replays a bucket's script with pictures. `immediate` tells which actions must follow the one before at once.
    pub fn view_steps(
        &mut self,
        device: &mut dyn Device,
        case: &TestCase,
        immediate: &[bool],
    ) -> Result<Vec<StepView>> {
        self.masker.view_setup(case)?;
        let redactor = self.masker.redactor(&case.actions);
        let mut views = view_steps_in_full(device, case, MOST_PICTURES, &redactor)?;
        for (view, is_immediate) in views.iter_mut().zip(immediate) {
            view.is_immediate = *is_immediate;
        }
        Ok(views)
    }

    /// Writes a bucket's whole folder. It gets instructions only if there are `views` of its steps.
    pub fn write(&self, bucket: &mut Bucket, views: Option<&[StepView]>) -> Result<()> {
        let is_in_chooser =
            |view: &StepView| view.screen.windows.iter().any(|one| one.chooser.is_some());
        let last = views.and_then(<[_]>::last);
        bucket.is_toolkits = bucket.bug.is_from_toolkit && last.is_some_and(is_in_chooser);
        let (bug, case, config) = (&bucket.bug, &bucket.case, &self.config);
        let redactor = self.masker.redactor(&case.actions);
        let script = case.to_bytes_with(bug.is_critical_message());
        let output = redactor.scrub(&bucket.output).into();
        let mut files = vec![(SCRIPT.to_owned(), script), (OUTPUT.into(), output)];
        let document = case.document.as_ref().filter(|_| case.input().is_none());
        files.extend(document.map(|document| (input_file(case), document.bytes.clone())));
        let attached = |action: &Action| Some((attachment(action)?, action.contents()?.to_vec()));
        files.extend(case.actions.iter().filter_map(attached));
        let mut steps = Vec::new();
        if let Some(views) = views {
            let settings = Settings {
                command: [&config.description.emulator[..], &config.settings.command].concat(),
                setup: self.masker.setup().into(),
                ..config.settings.clone()
            };
            let instructions = (config.render)(&Reproduction {
                finding: &self.describe(bucket),
                bug,
                case,
                settings: &settings,
                description: &config.description,
                setup: self.masker.setup_views(),
                steps: views,
                redactor: &redactor,
            })?;
            steps = instructions.steps;
            files.extend(instructions.files);
        }
        bucket.steps = steps;
        self.describe(bucket).save(config.folder, files)
    }

    /// Rewrites only `finding.json`.
    pub fn update(&self, bucket: &Bucket) -> Result<()> {
        self.describe(bucket).update(self.config.folder)
    }

    /// Rewrites a finding that has no bucket, since it is from before the campaign was resumed.
    pub fn update_earlier(&self, finding: &mut Finding) -> Result<()> {
        (finding.known, finding.new) = (self.known.has_finding(finding), None);
        finding.update(self.config.folder)
    }

    /// Whether a line from an earlier version names a bug depends on all the other bugs, so every
    /// bucket is matched again after each change.
    pub fn update_known(&mut self, buckets: &mut [Bucket]) -> Result<()> {
        for index in 0..buckets.len() {
            let (known, bucket) = (&mut self.known, &buckets[index]);
            let is_known = known.has_bucket(bucket, buckets, &self.masker);
            if std::mem::replace(&mut buckets[index].is_known, is_known) != is_known {
                self.update(&buckets[index])?;
            }
        }
        Ok(())
    }

    /// Removes the folder `id` if no finding has that ID any more, as when its bug has a new ID or
    /// has been dismissed.
    pub fn remove_if_unused(&self, id: &str, buckets: &[Bucket]) -> Result<()> {
        let has_id = |one: &Bucket| one.bug.id() == id && !one.status.is_dismissed();
        if buckets.iter().any(has_id) {
            return Ok(());
        }
        Finding::remove(self.config.folder, id)
    }
}
