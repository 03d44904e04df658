//! What each configuration is run on: files, folders of files, or scripts.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use pixelfuzz_harness::case::{TestCase, read_bytes};
use pixelfuzz_harness::{Error, Result, limits};
use serde::Serialize;

use pixelfuzz_store::digest;
use pixelfuzz_store::input_kind::InputKind;
use pixelfuzz_store::text_file;

/// Each with its path, which begins with the input's name.
pub type Files = Vec<(PathBuf, Vec<u8>)>;

#[derive(Clone, Hash)]
pub enum Content {
    Files(Files),
    Script(TestCase),
}

#[derive(Clone)]
pub struct Input {
    pub name: OsString,
    pub content: Content,
    pub digest: u64,
    /// Its true results, if they are known.
    pub truth: Option<BTreeSet<String>>,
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
        use pixelfuzz_console::count;
        out.write_str(&match *self {
            Self::Files {
                lines, files: 1, ..
            } => count(lines, "line", "lines"),
            Self::Files { lines, files, .. } => {
                format!("{} in {files} files", count(lines, "line", "lines"))
            }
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

    pub fn with(&self, content: Content) -> Self {
        Self {
            truth: self.truth.clone(),
            ..Self::new(self.name.clone(), content)
        }
    }

    pub fn is_folder(&self) -> bool {
        matches!(&self.content, Content::Files(files) if files.iter().any(|(path, _)| *path != self.name))
    }

    /// Blank lines do not count.
    pub fn size(&self) -> Size {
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

    /// Writes it into a folder, and returns what stands for `@@` there.
    pub fn save(&self, folder: &Path) -> std::io::Result<PathBuf> {
        let own = folder.join(format!("{:016x}", self.digest));
        let (files, path) = match &self.content {
            Content::Files(files) => (
                files
                    .iter()
                    .map(|(path, bytes)| (own.join(path), bytes.clone()))
                    .collect(),
                own.join(&self.name),
            ),
            Content::Script(case) => (
                vec![(own.with_extension("pf"), case.to_string().into_bytes())],
                own.with_extension("pf"),
            ),
        };
        for (path, bytes) in files {
            path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
            std::fs::write(path, bytes)?;
        }
        Ok(path)
    }
}

fn of_files(path: &Path) -> Result<Input> {
    let (mut files, mut total) = (Vec::new(), 0);
    for file in if path.is_dir() {
        pixelfuzz_store::files_in(path)?
    } else {
        vec![path.into()]
    } {
        let bytes = read_bytes(&file)?;
        total += bytes.len() as u64;
        if total > limits::FILE_BYTES {
            return Err(Error::new(format!(
                "{} is larger than {} MiB",
                path.display(),
                limits::FILE_BYTES >> 20
            ))
            .cure("Each run gets a copy of its input, so give smaller ones."));
        }
        files.push((
            file.strip_prefix(path.parent().unwrap_or(path))
                .unwrap_or(&file)
                .into(),
            bytes,
        ));
    }
    Ok(Input::new(
        path.file_name().unwrap_or_default().into(),
        Content::Files(files),
    ))
}

/// With a form, they are scripts. The smallest come first.
pub fn load(path: &Path, form: Option<InputKind>) -> Result<Vec<Input>> {
    let refusal = |cause: &dyn std::fmt::Display| {
        Error::new(format!("-i {}: {cause}", path.display())).cure(
            "Give a folder of inputs, or for an application \
             one of scripts or a campaign's output folder.",
        )
    };
    let queues: Vec<_> = pixelfuzz_store::layout::campaigns_in(path)
        .iter()
        .map(|folder| folder.join("queue"))
        .collect();
    let mut paths = Vec::new();
    if path.is_file() {
        paths.push(path.to_owned());
    } else if form.is_some() || !queues.is_empty() {
        for folder in if queues.is_empty() {
            vec![path.into()]
        } else {
            queues
        } {
            paths.extend(pixelfuzz_store::files_in(&folder)?);
        }
    } else {
        let entries = path.read_dir().map_err(|error| refusal(&error))?.flatten();
        paths.extend(
            entries
                .filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
                .map(|entry| entry.path())
                .filter(|path| path.is_file() || path.is_dir()),
        );
    }
    let read = |path: &PathBuf| {
        form.map_or_else(
            || of_files(path),
            |form| {
                Ok(Input::new(
                    path.file_name().unwrap_or_default().into(),
                    Content::Script(form.read(path)?),
                ))
            },
        )
    };
    let mut all = paths.iter().map(read).collect::<Result<Vec<_>>>()?;
    all.retain(|input| !matches!(&input.content, Content::Files(files) if files.is_empty()));
    all.sort_by_cached_key(|input| (input.size(), input.name.clone()));
    if all.is_empty() {
        Err(refusal(&"there is no input in it"))
    } else {
        Ok(all)
    }
}

/// A file has the true results of all inputs. A folder has a file for each, by its name.
pub fn load_truths(path: &Path, inputs: &mut [Input]) -> Result<()> {
    let read = |file: &Path| {
        text_file::read(file).map(|text| {
            text.lines()
                .map(str::trim)
                .filter(|line| !line.is_empty())
                .map(String::from)
                .collect::<BTreeSet<_>>()
        })
    };
    let common = (!path.is_dir()).then(|| read(path)).transpose()?;
    for input in inputs {
        let names = [
            input.name.clone(),
            [&input.name, OsStr::new(".txt")].into_iter().collect(),
            Path::new(&input.name).with_extension("txt").into(),
        ];
        input.truth =
            Some(
                match (
                    &common,
                    names
                        .iter()
                        .map(|name| path.join(name))
                        .find(|file| file.is_file()),
                ) {
                    (Some(common), _) => common.clone(),
                    (None, Some(file)) => read(&file)?,
                    (None, None) => return Err(Error::new(format!(
                        "--truth {}: it has no file for {}",
                        path.display(),
                        input.name.display()
                    ))
                    .cure(format!(
                        "Write its true results into {}, one on each line. The file may be empty.",
                        path.join(&names[1]).display()
                    ))),
                },
            );
    }
    Ok(())
}
