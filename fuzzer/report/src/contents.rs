//! Reading whatever is whole in a campaign's folder, and naming what is not.

use std::collections::HashMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use pixelfuzz_harness::case::TestCase;

use super::SCREENS;
use pixelfuzz_store::manifest::Manifest;
use pixelfuzz_triage::findings;
use pixelfuzz_triage::findings::Finding;

const PNG_START: &[u8] = b"\x89PNG\r\n\x1a\n";
const PNG_END: &[u8] = b"IEND\xae\x42\x60\x82";

/// A finding, with what else is whole in its folder.
pub struct Filed {
    pub finding: Finding,
    pub script: Option<String>,
    pub output: Option<String>,
    /// One for each step.
    pub pictures: Vec<Option<Vec<u8>>>,
}

pub struct Screen {
    pub name: String,
    pub script: String,
    pub picture: Vec<u8>,
}

/// What the charts need of a row of `plot_data`.
pub struct Row {
    pub seconds: f64,
    pub entries: f64,
    pub runs: f64,
    pub covered: f64,
}

#[derive(Default)]
pub struct Contents {
    folder: PathBuf,
    pub record: Option<Manifest>,
    pub stats: HashMap<String, String>,
    pub rows: Vec<Row>,
    pub findings: Vec<Filed>,
    pub screens: Vec<Screen>,
    /// A sentence for each file that is missing or cannot be used.
    pub damage: Vec<String>,
}

/// A test case for the page, with no more than the start of a long document.
fn shown(case: &TestCase) -> String {
    const MOST_BYTES: usize = 2048;
    let (mut case, length) = (case.clone(), case.size().1);
    case.document
        .iter_mut()
        .for_each(|document| document.bytes.truncate(MOST_BYTES));
    let text = case.input().map_or_else(
        || case.to_string(),
        |bytes| format!("{}\n", bytes.escape_ascii()),
    );
    match length.saturating_sub(MOST_BYTES) {
        0 => text,
        rest => format!("{text}# {rest} further bytes are not shown.\n"),
    }
}

impl Contents {
    pub fn read(folder: &Path) -> Self {
        let mut all = Self {
            folder: folder.into(),
            ..Self::default()
        };
        all.record = all.note(pixelfuzz_store::MANIFEST, Manifest::load(folder));
        // The folder of a model has nothing of a campaign's but findings.
        let is_campaign = !folder.join(pixelfuzz_store::JOURNAL).is_file();
        if is_campaign {
            all.read_stats();
            all.read_plot();
        }
        for name in all.list(findings::FOLDER) {
            let filed = all.finding(&name);
            all.findings.extend(filed);
        }
        all.findings.sort_by_key(|one| one.finding.rank());
        for name in is_campaign.then(|| all.list(SCREENS)).into_iter().flatten() {
            let screen = name.strip_suffix(".png").and_then(|stem| all.screen(stem));
            all.screens.extend(screen);
        }
        all
    }

    fn note<T>(&mut self, name: &str, result: Result<T, impl Display>) -> Option<T> {
        result
            .map_err(|cause| self.damage.push(format!("{name} is left out: {cause}")))
            .ok()
    }

    fn bytes(&mut self, name: &str) -> Option<Vec<u8>> {
        let path = self.folder.join(name);
        // A link could put any of the reader's files into a page that they pass on.
        let read = path.symlink_metadata().and_then(|file| {
            if file.is_file() {
                pixelfuzz_harness::case::read_limited(&path)
            } else {
                Err(std::io::Error::other("it is no plain file"))
            }
        });
        self.note(name, read)
    }

    fn text(&mut self, name: &str) -> Option<String> {
        Some(String::from_utf8_lossy(&self.bytes(name)?).into_owned())
    }

    fn picture(&mut self, name: &str) -> Option<Vec<u8>> {
        let whole = Some(self.bytes(name)?)
            .filter(|bytes| bytes.starts_with(PNG_START) && bytes.ends_with(PNG_END));
        self.note(name, whole.ok_or("it is not a whole picture"))
    }

    /// The names in a folder, in order, but for hidden ones.
    fn list(&mut self, name: &str) -> Vec<String> {
        let entries = self.note(name, self.folder.join(name).read_dir());
        let names = entries
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.file_name().to_string_lossy().into_owned());
        let mut names: Vec<_> = names.filter(|name| !name.starts_with('.')).collect();
        names.sort();
        names
    }

    fn read_stats(&mut self) {
        const NAME: &str = "fuzzer_stats";
        let Some(text) = self.text(NAME) else { return };
        let lines = text
            .split_inclusive('\n')
            .filter(|line| line.ends_with('\n'));
        let pairs = lines.filter_map(|line| line.split_once(':'));
        self.stats = pairs
            .map(|(key, value)| (key.trim().into(), value.trim().into()))
            .collect();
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
                cells
                    .get(index)?
                    .trim()
                    .parse()
                    .ok()
                    .filter(|number| (0.0..1e18).contains(number))
            };
            Some(Row {
                seconds: number(0)?,
                entries: number(3)?,
                runs: number(11)?,
                covered: number(12)?,
            })
        };
        let lines: Vec<_> = text
            .split_inclusive('\n')
            .filter(|line| !line.starts_with('#'))
            .collect();
        self.rows = lines.iter().filter_map(|line| row(line)).collect();
        if let lost @ 1.. = lines.len() - self.rows.len() {
            self.damage.push(format!(
                "{NAME}: {lost} of {} rows cannot be read",
                lines.len()
            ));
        }
    }

    fn finding(&mut self, id: &str) -> Option<Filed> {
        let name = |file: &str| format!("{}/{id}/{file}", findings::FOLDER);
        let loaded = Finding::load(&self.folder.join(name("")));
        let mut finding = self.note(&name(findings::FILE_NAME), loaded)?;
        finding.id = id.into();
        let script = self.bytes(&name(findings::SCRIPT)).and_then(|_| {
            let case = finding.case(&self.folder).map_err(|error| error.cause);
            let whole = case.and_then(|case| match case.actions.len() {
                length if length == finding.actions && case.raw.is_none() => Ok(shown(&case)),
                _ => Err(format!(
                    "it does not have the finding's {} actions",
                    finding.actions
                )),
            });
            self.note(&name(findings::SCRIPT), whole)
        });
        let files = finding
            .steps
            .iter()
            .map(|step| step.picture.as_deref().filter(|file| !file.contains('/')));
        Some(Filed {
            script,
            output: self.text(&name(findings::OUTPUT)),
            pictures: files.map(|file| self.picture(&name(file?))).collect(),
            finding,
        })
    }

    fn screen(&mut self, stem: &str) -> Option<Screen> {
        let picture = self.picture(&format!("{SCREENS}/{stem}.png"))?;
        let text = self.text(&format!("{SCREENS}/{stem}.pf"))?;
        let (comment, script) = text.split_once('\n').unwrap_or_default();
        Some(Screen {
            name: comment.strip_prefix("# ").unwrap_or(comment).into(),
            script: TestCase::decode(stem.as_ref(), script.into())
                .map_or_else(|_| script.into(), |case| shown(&case)),
            picture,
        })
    }
}
