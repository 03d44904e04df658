//! The inputs that each configuration is run on: files, folders of files, or scripts.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use pixelfuzz_console::count;
use pixelfuzz_harness::case::{TestCase, read_bytes};
use pixelfuzz_harness::{Error, Mode, Result, Settings, limits};
use pixelfuzz_launch::cases;
use pixelfuzz_store::input_kind::InputKind;
use pixelfuzz_store::layout::campaigns_in;
use pixelfuzz_store::{digest, user_file};
use serde::Serialize;

/// The paths and contents of files. Each path begins with the input's name.
pub type Files = Vec<(PathBuf, Vec<u8>)>;

#[derive(Clone, Hash)]
pub enum Content {
    Files(Files),
    Script(TestCase),
}

/// One input, held in memory so that reduction can change it.
#[derive(Clone)]
pub struct Input {
    pub(super) name: OsString,
    pub(super) content: Content,
    pub(super) digest: u64,
    /// Its true results, if they are known.
    pub(super) truth: Option<BTreeSet<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(untagged)]
pub enum Size {
    Files {
        lines: usize,
        bytes: usize,
        files: usize,
    },
    Script {
        actions: usize,
    },
}

impl std::fmt::Display for Size {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&match *self {
            Self::Files { lines, files, .. } if files != 1 => {
                format!("{} in {files} files", count(lines, "line", "lines"))
            }
            Self::Files { lines, .. } => count(lines, "line", "lines"),
            Self::Script { actions } => count(actions, "action", "actions"),
        })
    }
}

pub fn lines_of(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split_inclusive(|byte| *byte == b'\n')
}

impl Input {
    fn new(name: OsString, content: Content) -> Self {
        Self {
            digest: digest((&name, &content)),
            name,
            content,
            truth: None,
        }
    }

    pub(super) fn with(&self, content: Content) -> Self {
        Self {
            truth: self.truth.clone(),
            ..Self::new(self.name.clone(), content)
        }
    }

    fn is_folder(&self) -> bool {
        matches!(&self.content, Content::Files(files) if files.iter().any(|(path, _)| *path != self.name))
    }

    /// Blank lines do not count.
    pub(super) fn size(&self) -> Size {
        match &self.content {
            Content::Script(case) => Size::Script {
                actions: case.actions.len(),
            },
            Content::Files(files) => Size::Files {
                lines: files
                    .iter()
                    .flat_map(|(_, bytes)| lines_of(bytes))
                    .filter(|line| !line.trim_ascii().is_empty())
                    .count(),
                bytes: files.iter().map(|(_, bytes)| bytes.len()).sum(),
                files: files.len(),
            },
        }
    }

    /// Writes it into a folder, and returns the path that stands for `@@` there.
    pub(super) fn save(&self, folder: &Path) -> std::io::Result<PathBuf> {
        let write = |path: &Path, bytes: &[u8]| {
            std::fs::create_dir_all(path.parent().unwrap_or(folder))?;
            pixelfuzz_store::atomic::replace(path, bytes)
        };
        let own = folder.join(format!("{:016x}", self.digest));
        match &self.content {
            Content::Files(files) => {
                for (path, bytes) in files {
                    write(&own.join(path), bytes)?;
                }
                Ok(own.join(&self.name))
            }
            Content::Script(case) => {
                let path = own.with_extension("pf");
                write(&path, case.to_string().as_bytes()).map(|()| path)
            }
        }
    }
}

fn read_files(path: &Path) -> Result<Files> {
    let all = if path.is_dir() {
        pixelfuzz_store::files_in(path)?
    } else {
        vec![path.into()]
    };
    let (mut files, mut total) = (Vec::new(), 0);
    for file in all {
        let bytes = read_bytes(&file)?;
        total += bytes.len() as u64;
        if total > limits::FILE_BYTES {
            let (path, most) = (path.display(), limits::FILE_BYTES >> 20);
            let cure = "Each run gets a copy of its input, so give smaller ones.";
            return Err(Error::new(format!("{path} is larger than {most} MiB")).cure(cure));
        }
        let relative = file.strip_prefix(path.parent().unwrap_or(path));
        files.push((relative.unwrap_or(&file).into(), bytes));
    }
    Ok(files)
}

/// Loads the inputs at `-i`, smallest first. In GUI mode they are scripts.
pub fn load_inputs(path: &Path, settings: &Settings) -> Result<Vec<Input>> {
    let refusal = |cause: &dyn std::fmt::Display| {
        Error::new(format!("-i {}: {cause}", path.display())).cure(
            "Give a folder of inputs, or for an application \
             one of scripts or a campaign's output folder.",
        )
    };
    let are_scripts = settings.mode == Mode::Gui;
    let paths = if are_scripts || path.is_file() || !campaigns_in(path).is_empty() {
        cases::list(path, &["queue"])?
    } else {
        let entries = path.read_dir().map_err(|error| refusal(&error))?.flatten();
        let visible = entries.filter(|one| !one.file_name().as_encoded_bytes().starts_with(b"."));
        let paths = visible.map(|entry| entry.path());
        paths.filter(|one| one.is_file() || one.is_dir()).collect()
    };
    let mut all = Vec::new();
    for path in paths {
        let content = if are_scripts {
            Content::Script(InputKind::of(settings).read(&path)?)
        } else {
            Content::Files(read_files(&path)?)
        };
        let name = path.file_name().unwrap_or_default();
        let input = Input::new(name.into(), content);
        if input.is_folder() && !settings.names_file() {
            let cause = format!(
                "{} is a folder, which cannot be standard input",
                name.display()
            );
            return Err(Error::new(cause).cure("Write @@ where the tool takes its input's path."));
        }
        all.push(input);
    }
    all.retain(|input| !matches!(&input.content, Content::Files(files) if files.is_empty()));
    all.sort_by_cached_key(|input| (input.size(), input.name.clone()));
    if all.is_empty() {
        return Err(refusal(&"there is no input in it"));
    }
    Ok(all)
}

/// Loads the true results from `--truth`: one file for all inputs, or a folder with a file for each.
pub fn load_truths(path: &Path, inputs: &mut [Input]) -> Result<()> {
    let read = |file: &Path| -> Result<BTreeSet<_>> {
        let text = user_file::read(file)?;
        let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
        Ok(lines.map(String::from).collect())
    };
    let common = (!path.is_dir()).then(|| read(path)).transpose()?;
    for input in inputs {
        let own = path.join(&input.name);
        let files = [
            own.clone(),
            own.with_added_extension("txt"),
            own.with_extension("txt"),
        ];
        input.truth = match (&common, files.iter().find(|file| file.is_file())) {
            (Some(common), _) => Some(common.clone()),
            (None, Some(file)) => Some(read(file)?),
            (None, None) => {
                let (folder, name) = (path.display(), input.name.display());
                let cause = format!("--truth {folder}: it has no file for {name}");
                return Err(Error::new(cause).cure(format!(
                    "Write its true results into {}, one on each line. The file may be empty.",
                    files[1].display()
                )));
            }
        };
    }
    Ok(())
}
