//! Telling whether a target has failed for lack of a file that the sandbox hides.

use std::path::{Path, PathBuf};

use super::dependencies::{beginning, path_words};
use super::visibility::{Visibility, is_replaced};
use crate::{Error, Settings};

/// As much of the program is searched for paths.
const PROGRAM_BYTES: u64 = 16 << 20;
const MOST_NAMED: usize = 3;

impl Settings {
    /// Whether a sandbox can show what is at a path without links.
    pub fn can_expose(path: &Path) -> bool {
        !is_replaced(path) && (path.is_file() || path.is_dir())
    }

    /// The hidden files and folders that a text mentions, by paths without links.
    fn hidden_in(&self, text: &str, bases: &[PathBuf]) -> Vec<PathBuf> {
        let quoted = text.split(['\'', '"', '‘', '’', '“', '”', '\n', '\0']);
        let clauses = text.lines().flat_map(|line| line.split(": "));
        let words = path_words(text).map(|word| word.trim_end_matches('.'));
        let mut existing: Vec<_> = quoted
            .chain(clauses)
            .chain(words)
            .filter(|word| word.len() > 2 && (word.starts_with('/') || !bases.is_empty()))
            .flat_map(|word| {
                let relative = bases.iter().map(move |base| base.join(word));
                relative.chain(word.starts_with('/').then(|| word.into()))
            })
            .filter_map(|path| path.canonicalize().ok())
            .filter(|path| Self::can_expose(path))
            .collect();
        if existing.is_empty() {
            return existing;
        }
        let visibility = Visibility::of(self);
        // Nobody should be told to expose a whole home.
        existing.retain(|path| {
            !visibility.rule_for(path).shows()
                && !visibility.is_mixed(path)
                && visibility.rules_below(path).next().is_none()
        });
        existing.sort();
        existing.dedup();
        existing.truncate(MOST_NAMED);
        existing
    }

    fn program_file(&self) -> Option<PathBuf> {
        let name = self.command.first()?;
        which::which_in(name, std::env::var_os("PATH"), &self.directory).ok()
    }

    /// The cure, if the target's output mentions a file that exists and is hidden from it.
    pub fn cure_for_hidden_file(&self, output: &str) -> Option<String> {
        if self.is_unconfined || !self.capabilities().is_local {
            return None;
        }
        let folder = self
            .program_file()
            .and_then(|file| Some(file.parent()?.into()));
        let bases: Vec<_> = folder
            .into_iter()
            .chain([(&self.directory).into()])
            .collect();
        let paths = self.hidden_in(output, &bases);
        (!paths.is_empty()).then(|| {
            format!(
                "The sandbox hides a file of yours that it mentions. To show it, add {}",
                flags(&paths)
            )
        })
    }

    /// Adds `--expose` to the cure of a target that has not started.
    #[must_use]
    pub fn explain_failed_start(&self, error: Error) -> Error {
        if self.is_unconfined || !self.capabilities().is_local {
            return error;
        }
        let mentioned = self.cure_for_hidden_file(&format!("{}\n{}", error.cause, error.output));
        let advice = mentioned.unwrap_or_else(|| {
            let program = self.program_file().unwrap_or_default();
            match &self.hidden_in(&beginning(&program, PROGRAM_BYTES), &[])[..] {
                [] => "The sandbox hides your files. If it needs one of them, add --expose PATH"
                    .into(),
                paths => format!(
                    "The sandbox hides your files. If it needs one that its program names, add {}",
                    flags(paths)
                ),
            }
        });
        let cure = error.cure.iter().cloned().chain([advice]);
        let cure = cure.collect::<Vec<_>>().join("\n");
        error.cure(cure)
    }
}

fn flags(paths: &[PathBuf]) -> String {
    let flag = |path: &Path| {
        let text = path.to_string_lossy();
        if path_words(&text).next() == Some(&text) {
            format!("--expose {text}")
        } else {
            format!("--expose '{}'", text.replace('\'', r"'\''"))
        }
    };
    let all: Vec<_> = paths.iter().map(|path| flag(path)).collect();
    all.join(" ")
}
