//! Reading a campaign's folder, which a kill or a user may have damaged. Whatever is intact is
//! read, and the rest is listed.

use std::collections::HashMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use pixelfuzz_harness::case::{TestCase, read_limited};

use crate::command_map::CommandMap;
use crate::coverage::SavedCoverage;
use crate::finding::Finding;
use crate::layout::{
    COMMANDS, COVERAGE, FINDING_FILE, FINDINGS, JOURNAL, MANIFEST, OUTPUT, SCREENS, SCRIPT,
};
use crate::manifest::Manifest;

const PNG_START: &[u8] = b"\x89PNG\r\n\x1a\n";
const PNG_END: &[u8] = b"IEND\xae\x42\x60\x82";

/// A finding, with the files of its folder that are intact.
pub struct FindingFiles {
    /// `finding.json`.
    pub finding: Finding,
    /// The folder of its campaign.
    pub campaign: PathBuf,
    /// Its test case.
    pub case: Option<TestCase>,
    /// What the target printed.
    pub output: Option<String>,
    /// The PNG file of each step.
    pub pictures: Vec<Option<Vec<u8>>>,
}

/// A screen that the campaign has reached.
pub struct SavedScreen {
    /// Its window's title.
    pub name: String,
    /// The script that leads there.
    pub script: String,
    /// A PNG file.
    pub picture: Vec<u8>,
}

/// The columns of `plot_data` that the charts show.
pub struct PlotRow {
    /// The time since the start.
    pub seconds: f64,
    /// The size of the corpus.
    pub entries: f64,
    /// The runs so far.
    pub runs: f64,
    /// The blocks or edges reached.
    pub covered: f64,
}

/// All that can be read in a campaign's folder.
#[derive(Default)]
pub struct Contents {
    folder: PathBuf,
    /// `campaign.json`.
    pub manifest: Option<Manifest>,
    /// `fuzzer_stats`.
    pub stats: HashMap<String, String>,
    /// `plot_data`.
    pub rows: Vec<PlotRow>,
    /// The findings, in the order of their rank.
    pub findings: Vec<FindingFiles>,
    /// The pictures of screens.
    pub screens: Vec<SavedScreen>,
    /// `commands.json`.
    pub commands: CommandMap,
    /// `coverage.json`.
    pub coverage: Option<SavedCoverage>,
    /// How many further campaigns have been merged into it.
    pub others: usize,
    /// A sentence for each file that is missing or cannot be used.
    pub damage: Vec<String>,
}

impl Contents {
    /// Reads a folder. This cannot fail, since every problem goes into `damage`.
    pub fn read(folder: &Path) -> Self {
        let mut all = Self {
            folder: folder.into(),
            ..Self::default()
        };
        all.manifest = all.or_damage(MANIFEST, Manifest::load(folder));
        // The folder that `learn` writes has findings, but no statistics or screens.
        let is_campaign = !folder.join(JOURNAL).is_file();
        if is_campaign {
            all.read_stats();
            all.read_plot();
            all.commands = (all.or_damage(COMMANDS, CommandMap::load(folder))).unwrap_or_default();
            all.coverage = all
                .or_damage(COVERAGE, SavedCoverage::load(folder))
                .flatten();
        }
        for name in all.list(FINDINGS) {
            let files = all.finding(&name);
            all.findings.extend(files);
        }
        all.findings.sort_by_key(|one| one.finding.rank());
        for name in is_campaign.then(|| all.list(SCREENS)).into_iter().flatten() {
            let screen = name.strip_suffix(".png").and_then(|stem| all.screen(stem));
            all.screens.extend(screen);
        }
        all
    }

    /// Takes in the findings, commands and changed lines of another campaign. A bug that both have
    /// found is listed once, from the campaign that has come further with it.
    pub fn merge(&mut self, other: Self) {
        for mut files in other.findings {
            let new = &files.finding;
            // Two bugs of one build may share a signature, but IDs mean nothing across builds.
            let is_same = |old: &Finding| {
                old.id == new.id || (old.build_id != new.build_id && old.signature == new.signature)
            };
            let Some(old) = self.findings.iter_mut().find(|old| is_same(&old.finding)) else {
                self.findings.push(files);
                continue;
            };
            let order = |one: &Finding| (!one.fails(), one.status, one.actions);
            if order(new) < order(&old.finding) {
                std::mem::swap(old, &mut files);
            }
            old.finding.sightings = old
                .finding
                .sightings
                .saturating_add(files.finding.sightings);
        }
        self.findings.sort_by_key(|one| one.finding.rank());
        self.commands.merge(other.commands);
        if let Some(theirs) = other.coverage {
            let ours = self.coverage.get_or_insert_with(|| theirs.clone());
            for file in ours.changed.iter_mut().flatten() {
                let same = theirs
                    .changed
                    .iter()
                    .flatten()
                    .filter(|one| one.path == file.path);
                let ran: Vec<_> = same.flat_map(|one| &one.ran).collect();
                file.ran
                    .extend(file.missed.extract_if(.., |line| ran.contains(&&*line)));
                file.ran.sort_unstable();
            }
        }
        let name = other.folder.display();
        (self.damage).extend(
            other
                .damage
                .iter()
                .map(|damage| format!("{name}: {damage}")),
        );
        self.others += 1;
    }

    /// The findings alone, in the order of their rank.
    pub fn findings(&self) -> Vec<Finding> {
        self.findings
            .iter()
            .map(|one| one.finding.clone())
            .collect()
    }

    fn or_damage<T>(&mut self, name: &str, result: Result<T, impl Display>) -> Option<T> {
        result
            .map_err(|cause| self.damage.push(format!("{name} is left out: {cause}")))
            .ok()
    }

    fn bytes(&mut self, name: &str) -> Option<Vec<u8>> {
        let path = self.folder.join(name);
        // A link could put any of the user's files into a report that they then share.
        let read = match path.symlink_metadata() {
            Ok(file) if !file.is_file() => Err(std::io::Error::other("it is not a regular file")),
            _ => read_limited(&path),
        };
        self.or_damage(name, read)
    }

    fn text(&mut self, name: &str) -> Option<String> {
        Some(String::from_utf8_lossy(&self.bytes(name)?).into_owned())
    }

    fn picture(&mut self, name: &str) -> Option<Vec<u8>> {
        let whole = Some(self.bytes(name)?)
            .filter(|bytes| bytes.starts_with(PNG_START) && bytes.ends_with(PNG_END));
        self.or_damage(name, whole.ok_or("it is not a whole picture"))
    }

    /// The names in a folder, sorted, without hidden ones.
    fn list(&mut self, name: &str) -> Vec<String> {
        let entries = self.or_damage(name, self.folder.join(name).read_dir());
        let entries = entries.into_iter().flatten().flatten();
        let names = entries.map(|entry| entry.file_name().to_string_lossy().into_owned());
        let mut names: Vec<_> = names.filter(|name| !name.starts_with('.')).collect();
        names.sort();
        names
    }

    fn read_stats(&mut self) {
        const NAME: &str = "fuzzer_stats";
        let Some(text) = self.text(NAME) else { return };
        for line in text.split_inclusive('\n') {
            if let Some((key, value)) = line.split_once(':').filter(|_| line.ends_with('\n')) {
                self.stats.insert(key.trim().into(), value.trim().into());
            }
        }
        if !self.stats.contains_key("command_line") {
            self.damage.push(format!("{NAME} is cut short"));
        }
    }

    fn read_plot(&mut self) {
        const NAME: &str = "plot_data";
        let Some(text) = self.text(NAME) else { return };
        let row = |line: &str| {
            let cells: Vec<_> = line.strip_suffix('\n')?.split(',').collect();
            let number = |index: usize| {
                let number: f64 = cells.get(index)?.trim().parse().ok()?;
                (0.0..1e18).contains(&number).then_some(number)
            };
            Some(PlotRow {
                seconds: number(0)?,
                entries: number(3)?,
                runs: number(11)?,
                covered: number(12)?,
            })
        };
        let lines = text.split_inclusive('\n');
        let rows: Vec<_> = lines.filter(|one| !one.starts_with('#')).map(row).collect();
        let all = rows.len();
        self.rows = rows.into_iter().flatten().collect();
        if let lost @ 1.. = all - self.rows.len() {
            self.damage
                .push(format!("{NAME}: {lost} of {all} rows cannot be read"));
        }
    }

    fn finding(&mut self, id: &str) -> Option<FindingFiles> {
        let name = |file: &str| format!("{FINDINGS}/{id}/{file}");
        let loaded = Finding::load(&self.folder.join(name("")));
        let mut finding = self.or_damage(&name(FINDING_FILE), loaded)?;
        finding.id = id.into();
        let case = self.bytes(&name(SCRIPT)).and_then(|_| {
            let actions = finding.actions;
            let whole = match finding.case(&self.folder) {
                Ok(case) if case.actions.len() == actions && case.raw.is_none() => Ok(case),
                Ok(_) => Err(format!("it does not have the finding's {actions} actions")),
                Err(error) => Err(error.cause),
            };
            self.or_damage(&name(SCRIPT), whole)
        });
        let files = finding
            .steps
            .iter()
            .map(|step| step.picture.as_deref().filter(|file| !file.contains('/')));
        Some(FindingFiles {
            campaign: self.folder.clone(),
            case,
            output: self.text(&name(OUTPUT)),
            pictures: files.map(|file| self.picture(&name(file?))).collect(),
            finding,
        })
    }

    fn screen(&mut self, stem: &str) -> Option<SavedScreen> {
        let picture = self.picture(&format!("{SCREENS}/{stem}.png"))?;
        let text = self.text(&format!("{SCREENS}/{stem}.pf"))?;
        let (comment, script) = text.split_once('\n').unwrap_or_default();
        Some(SavedScreen {
            name: comment.strip_prefix("# ").unwrap_or(comment).into(),
            script: script.into(),
            picture,
        })
    }
}
