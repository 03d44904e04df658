//! Telling whether a target has failed for lack of a file that the sandbox hides.

use std::path::{Path, PathBuf};

use super::dependencies::{path_words, read_head, visibility_for};
use super::paths::can_expose;
use crate::{Error, Settings};

/// This much of the program is searched for paths.
const PROGRAM_BYTES: u64 = 16 << 20;
const MOST_NAMED: usize = 3;

/// The hidden files and folders that a text mentions, by paths without links.
fn hidden_in(settings: &Settings, text: &str, bases: &[PathBuf]) -> Vec<PathBuf> {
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
        .filter(|path| can_expose(path))
        .collect();
    if existing.is_empty() {
        return existing;
    }
    let visibility = visibility_for(settings);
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

fn program_file(settings: &Settings) -> Option<PathBuf> {
    let name = settings.command.first()?;
    which::which_in(name, std::env::var_os("PATH"), &settings.directory).ok()
}

/// The cure, if the target's output mentions a file that exists and is hidden from it.
pub fn cure_for_hidden_file(settings: &Settings, output: &str) -> Option<String> {
    if settings.is_unconfined || !settings.capabilities().is_local {
        return None;
    }
    let folder = program_file(settings).and_then(|file| Some(file.parent()?.into()));
    let bases: Vec<_> = folder
        .into_iter()
        .chain([(&settings.directory).into()])
        .collect();
    let paths = hidden_in(settings, output, &bases);
    (!paths.is_empty()).then(|| {
        format!(
            "The sandbox hides a file of yours that it mentions. To show it, add {}",
            flags(&paths)
        )
    })
}

/// Adds `--expose` to the cure of a target that has not started.
pub fn explain_failed_start(settings: &Settings, error: Error) -> Error {
    if settings.is_unconfined || !settings.capabilities().is_local {
        return error;
    }
    let mentioned = cure_for_hidden_file(settings, &format!("{}\n{}", error.cause, error.output));
    let advice = mentioned.unwrap_or_else(|| {
        let program = program_file(settings).unwrap_or_default();
        match &hidden_in(settings, &read_head(&program, PROGRAM_BYTES), &[])[..] {
            [] => "The sandbox hides your files. If it needs one of them, add --expose PATH".into(),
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
