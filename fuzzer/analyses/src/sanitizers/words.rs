//! Texts that may have a subject's keywords in them, from its own code and from a built-in dictionary.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use pixelfuzz_explore::words::{dictionary, words_among};
use pixelfuzz_harness::case::decode_text;
use pixelfuzz_models::symbolic::{literals_in, strings_in};

const BUILT_IN: &[u8] = include_bytes!("../../../../corpora/dictionaries/keywords.dict");
/// Their own strings are many, and say nothing about the code that they run.
const INTERPRETERS: [&str; 17] = [
    "awk", "bash", "bun", "dash", "deno", "env", "gawk", "java", "lua", "node", "nodejs", "perl",
    "php", "python", "ruby", "sed", "sh",
];
/// The endings of the modules beside a script that are read if the script names them.
const MODULES: [&str; 8] = ["py", "js", "mjs", "cjs", "php", "rb", "pm", "lua"];
const MOST_BYTES: u64 = 16 << 20;
/// Each module, and each file on the command line, gives at most so many literals.
const MOST_LITERALS: usize = 5000;
const MOST_MODULES: usize = 16;
/// The literals beyond these come after the built-in words, so that a long script does not crowd those out.
const EARLY_LITERALS: usize = 100;

fn built_in() -> Vec<String> {
    let words = words_among(&dictionary::parse(BUILT_IN, 0).unwrap_or_default());
    let capitals: Vec<_> = words.iter().map(|word| word.to_uppercase()).collect();
    [words, capitals].concat()
}

/// The start of a regular file. Anything else on a command line is no source of words.
fn contents(path: &Path) -> Option<Vec<u8>> {
    let (file, mut bytes) = (path.is_file().then(|| File::open(path))?.ok()?, Vec::new());
    file.take(MOST_BYTES).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

fn is_interpreter(word: &OsStr) -> bool {
    let name = Path::new(word).file_name().and_then(OsStr::to_str);
    let without_version =
        name.map(|name| name.trim_end_matches(|one: char| one.is_ascii_digit() || one == '.'));
    without_version.is_some_and(|name| INTERPRETERS.contains(&name))
}

fn in_path(program: &OsStr) -> Option<PathBuf> {
    let folders =
        std::env::var_os("PATH").filter(|_| !program.as_encoded_bytes().contains(&b'/'))?;
    let mut paths = std::env::split_paths(&folders).map(|folder| folder.join(program));
    paths.find(|path| path.is_file())
}

/// The source files in a folder whose names, without their endings, occur in some code. Links are not
/// followed, since they may lead to what the sandbox hides from the subject.
fn modules_named(code: &str, folder: &Path) -> Vec<PathBuf> {
    let names: HashSet<_> = code
        .split(|one: char| !one.is_alphanumeric() && !"_-".contains(one))
        .collect();
    let is_named = |path: &PathBuf| {
        let [name, ending] =
            [path.file_stem(), path.extension()].map(|part| part.and_then(OsStr::to_str));
        name.is_some_and(|name| names.contains(name))
            && ending.is_some_and(|ending| MODULES.contains(&ending))
            && !path.is_symlink()
    };
    // The sandbox shows the subject nothing of a home that is the working directory.
    if folder.as_os_str().is_empty() && std::env::current_dir().ok() == std::env::home_dir() {
        return Vec::new();
    }
    let entries = Path::new(".")
        .join(folder)
        .read_dir()
        .into_iter()
        .flatten()
        .flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).filter(is_named).collect();
    paths.sort();
    paths.truncate(MOST_MODULES);
    paths
}

/// The literals of a command's arguments, scripts and their modules, and the strings of its other files.
fn own_words(command: &[OsString]) -> (Vec<String>, Vec<String>) {
    let (mut sources, mut strings) = (Vec::new(), Vec::new());
    for (index, word) in command
        .iter()
        .enumerate()
        .filter(|(_, word)| !is_interpreter(word))
    {
        let path = (index == 0)
            .then(|| in_path(word))
            .flatten()
            .unwrap_or(word.into());
        let Some(bytes) = contents(&path) else {
            sources.push((word.to_string_lossy().into_owned(), PathBuf::new()));
            continue;
        };
        match decode_text(&bytes) {
            Ok(code) => sources.push((code, path.with_file_name(""))),
            Err(_) => strings.extend(strings_in(&bytes)),
        }
    }
    let modules = sources
        .iter()
        .flat_map(|(code, folder)| modules_named(code, folder));
    let modules: Vec<_> = modules
        .filter_map(|path| decode_text(&contents(&path)?).ok())
        .collect();
    let mut literals = Vec::new();
    for code in sources.iter().map(|(code, _)| code).chain(&modules) {
        literals.extend(literals_in(code).take(MOST_LITERALS));
        // Minified code has lines that are too long to count as literals.
        strings.extend(strings_in(code.as_bytes()));
    }
    (literals, strings)
}

/// The texts for a command, the likeliest first. An empty command has only the built-in ones.
pub fn of(command: &[OsString]) -> Vec<String> {
    let (mut literals, strings) = own_words(command);
    let later = literals.split_off(EARLY_LITERALS.min(literals.len()));
    let (mut all, mut seen) = (
        [literals, built_in(), later, strings].concat(),
        HashSet::new(),
    );
    all.retain(|word| seen.insert(word.clone()));
    all
}
