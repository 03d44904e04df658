//! Writing the folders of a campaign's findings. They are for sharing, so no secret goes into them.

use std::fs;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use pixelfuzz_harness::{Description, Error, Mode, Result, Settings};
use rustix::fs::{CWD, RenameFlags, renameat_with};

use super::{
    FILE_NAME, FOLDER, Finding, KnownList, MERGED, OUTPUT, SCRIPT, Severity, Status, Step, Symptom,
    VERSION, adb, input, shell, words, xdotool,
};
use crate::{Call, Group, StepView};
use pixelfuzz_store::Folder;
use pixelfuzz_store::manifest::Manifest;
use pixelfuzz_store::secrets::Secrets;

const REPRODUCER: &str = "reproduce.sh";

pub struct FindingWriter<'a> {
    pub folder: &'a Folder,
    pub record: &'a Manifest,
    pub settings: Settings,
    pub description: Description,
    pub known: &'a KnownList,
    pub secrets: Secrets,
}

impl<'a> FindingWriter<'a> {
    pub fn open(
        folder: &'a Folder,
        record: &'a Manifest,
        settings: Settings,
        description: &Description,
        known: &'a KnownList,
    ) -> Result<Self> {
        Ok(Self {
            secrets: Secrets::open(folder.path(), &settings)?,
            description: description.clone(),
            folder,
            record,
            settings,
            known,
        })
    }

    pub fn describe(&self, group: &Group) -> Finding {
        let (bug, mut run) = (&group.bug, self.record.for_finding(&self.settings.setup));
        if bug.kind == "leak" {
            run.detect_leaks();
        }
        let redactor = self.secrets.redactor(&group.case.actions);
        let scrub = |text: &String| redactor.scrub(text);
        let call = |call: &Call| Call {
            file: call.file.as_ref().map(scrub),
            module: scrub(&call.module),
            ..call.clone()
        };
        let step = |step: &Step| Step {
            words: scrub(&step.words),
            ..step.clone()
        };
        let symptoms = bug
            .followers
            .iter()
            .map(Symptom::of)
            .chain(group.merged.clone());
        let symptom = |one: Symptom| Symptom {
            title: scrub(&one.title),
            signature: scrub(&one.signature),
            ..one
        };
        Finding {
            version: VERSION,
            id: bug.id(),
            title: scrub(&bug.to_string()),
            signature: scrub(&bug.signature()),
            outcome: bug.outcome.name().into(),
            kind: bug.kind.clone(),
            signal: bug.outcome.signal(),
            severity: Severity::of(bug.outcome),
            message: bug.message.as_ref().map(scrub),
            status: group.status,
            confirmed: group.status == Status::Confirmed,
            replays: group.replays,
            rests_on: group.rests_on,
            known: group.is_known,
            actions: group.case.actions.len(),
            minimal: group.is_minimal,
            steps: group.steps.iter().map(step).collect(),
            stack: bug.stack.iter().map(call).collect(),
            merged: symptoms.map(symptom).collect(),
            merged_into: group.merged_into.clone(),
            blamed: bug.innocent,
            sightings: group.sightings,
            first_seen_seconds: group.first_seen,
            files: group.files.clone(),
            build_id: std::mem::take(&mut run.build_id),
            display: std::mem::take(&mut run.display_settings),
            run,
        }
    }

    fn path(&self, id: &str) -> PathBuf {
        self.folder.path().join(FOLDER).join(id)
    }

    /// Writes a group's folder anew. The `story` is what the set-up and its own actions found on the screen.
    pub fn file(&self, group: &mut Group, story: Option<(&[StepView], &[StepView])>) -> Result<()> {
        let redactor = self.secrets.redactor(&group.case.actions);
        let script = group.case.to_bytes_with(group.bug.is_critical_message());
        let mut files = vec![
            (SCRIPT.to_owned(), script),
            (OUTPUT.into(), redactor.scrub(&group.output).into()),
        ];
        if let Some(document) = group
            .case
            .document
            .as_ref()
            .filter(|_| group.case.input().is_none())
        {
            files.push((shell::file_of(&group.case), document.bytes.clone()));
        }
        group.steps.clear();
        if let Some((setup, stops)) = story {
            let opening = words::opening(&group.case, &self.settings);
            group.steps.extend(opening.map(|words| Step {
                action: String::new(),
                words,
                picture: None,
            }));
            for (stop, number) in stops.iter().zip(1..) {
                let picture = stop
                    .picture
                    .clone()
                    .map(|bytes| (format!("step-{number:02}.png"), bytes));
                group.steps.push(Step {
                    action: stop.action.to_string(),
                    words: words::step(stop),
                    picture: picture.as_ref().map(|(name, _)| name.clone()),
                });
                files.extend(picture);
            }
            let mut settings = self.settings.clone();
            settings
                .command
                .splice(..0, self.description.emulator.clone());
            let text = words::bug_report(&self.describe(group), group, &settings, setup);
            let script = match (&self.description.android_app, &settings.mode) {
                (Some(android_app), _) => {
                    adb::script(&group.bug, android_app, &settings, setup, stops)
                }
                (_, Mode::File) => input::script(&group.bug, &settings)?,
                _ => xdotool::script(group, &settings, setup, stops)?,
            };
            // Its other lines have the command and its paths, which must stay as they are.
            let lines = script.split_inclusive('\n').map(|line| match line {
                _ if line.starts_with("# ") || line.contains("judge() {") => redactor.scrub(line),
                _ => line.into(),
            });
            let script: String = lines.collect();
            files.extend([
                ("steps.txt".into(), redactor.scrub(&text).into()),
                (REPRODUCER.into(), script.into()),
            ]);
        }
        files.push((FILE_NAME.into(), json(&self.describe(group))?));
        let (path, draft) = (
            self.path(&group.bug.id()),
            self.folder.path().join(".finding.new"),
        );
        replace(&path, &draft, &files)
            .and_then(|()| remove(&self.merged_path(&group.bug.id())))
            .map_err(|error| self.folder.cannot_write(&path, &error))
    }

    /// Writes only `finding.json` anew.
    pub fn update(&self, group: &Group) -> Result<()> {
        self.rewrite(&self.describe(group))
    }

    /// The same for any finding that has a folder.
    pub fn rewrite(&self, finding: &Finding) -> Result<()> {
        if !self.path(&finding.id).is_dir() {
            return Ok(());
        }
        let name = format!("{FOLDER}/{}/{FILE_NAME}", finding.id);
        self.folder.replace(&name, &json(finding)?)
    }

    fn merged_path(&self, id: &str) -> PathBuf {
        self.folder.path().join(MERGED).join(id)
    }

    /// Moves the folder of a finding that has been merged out of the list.
    pub fn set_aside(&self, finding: &Finding) -> Result<()> {
        let (from, to) = (self.path(&finding.id), self.merged_path(&finding.id));
        if !from.is_dir() {
            return Ok(());
        }
        self.rewrite(finding)?;
        let moved = remove(&to)
            .and_then(|()| fs::create_dir_all(self.folder.path().join(MERGED)))
            .and_then(|()| fs::rename(from, &to));
        moved.map_err(|error| self.folder.cannot_write(&to, &error))
    }

    pub fn remove(&self, id: &str) -> Result<()> {
        let path = self.path(id);
        remove(&path).map_err(|error| self.folder.cannot_write(&path, &error))
    }
}

fn json(finding: &Finding) -> Result<Vec<u8>> {
    let text = serde_json::to_string_pretty(finding).map_err(Error::new)?;
    Ok((text + "\n").into_bytes())
}

fn remove(folder: &Path) -> io::Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result,
    }
}

/// A reader, or a kill, never meets half a folder.
fn replace(path: &Path, draft: &Path, files: &[(String, Vec<u8>)]) -> io::Result<()> {
    remove(draft)?;
    fs::create_dir(draft)?;
    for (name, bytes) in files {
        let file = draft.join(name);
        file.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(file, bytes)?;
    }
    // There may be no such file, or no modes on this file system.
    let _ = fs::set_permissions(draft.join(REPRODUCER), fs::Permissions::from_mode(0o755));
    if renameat_with(CWD, draft, CWD, path, RenameFlags::EXCHANGE).is_ok() {
        return remove(draft);
    }
    remove(path).and_then(|()| fs::rename(draft, path))
}
