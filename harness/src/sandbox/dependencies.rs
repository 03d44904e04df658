//! Finding the files that a command names, and those that its programs need to run.

mod libraries;
mod python;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::paths::{entries, file_name};
use super::visibility::{Rule, Visibility};
use crate::program::{Emulator, Program};
use crate::{CoverageMode, Mode, Settings};

/// Inherited variables that tell where a program's parts are. Others, such as `OLDPWD`, show nothing.
const SEARCH_PATHS: [&str; 31] = [
    "ASAN_OPTIONS",
    "ASAN_SYMBOLIZER_PATH",
    "CLASSPATH",
    "GDK_PIXBUF_MODULE_FILE",
    "GEM_HOME",
    "GEM_PATH",
    "GIO_EXTRA_MODULES",
    "GIO_MODULE_DIR",
    "GI_TYPELIB_PATH",
    "GSETTINGS_SCHEMA_DIR",
    "GST_PLUGIN_PATH",
    "GTK_PATH",
    "JAVA_HOME",
    "LD_LIBRARY_PATH",
    "LD_PRELOAD",
    "LIBGL_DRIVERS_PATH",
    "LOCPATH",
    "NODE_PATH",
    "PERL5LIB",
    "PYTHONHOME",
    "PYTHONPATH",
    "QML2_IMPORT_PATH",
    "QML_IMPORT_PATH",
    "QT_PLUGIN_PATH",
    "RUBYLIB",
    "TCLLIBPATH",
    "TCL_LIBRARY",
    "TK_LIBRARY",
    "TSAN_OPTIONS",
    "UBSAN_OPTIONS",
    "XDG_DATA_DIRS",
];
/// What a program in `PREFIX/bin` may need of a prefix that is its own.
const PREFIX_PARTS: [&str; 12] = [
    "bin",
    "conf",
    "etc",
    "lib",
    "lib32",
    "lib64",
    "libexec",
    "plugins",
    "pyvenv.cfg",
    "qml",
    "share",
    "translations",
];
/// The same for a prefix such as `~/.local`, whose `share` has every application's private data.
/// The folders that are named like the program come on top.
const SHARED_PREFIX_PARTS: [&str; 7] = [
    "lib",
    "lib64",
    "libexec",
    "share/glib-2.0",
    "share/icons",
    "share/locale",
    "share/pixmaps",
];
/// The names of interpreters, without a version.
const INTERPRETERS: [&str; 14] = [
    "bash", "dash", "gjs", "java", "lua", "node", "perl", "pypy", "python", "qml", "ruby", "sh",
    "tclsh", "wish",
];
const MODULE_ENDINGS: [&str; 11] = [
    "cjs", "jar", "js", "lua", "mjs", "pm", "py", "qml", "rb", "so", "tcl",
];
/// The programs that run beside a graphical target.
const SERVERS: [&str; 2] = ["Xvfb", "dbus-daemon"];
/// This much of a script is searched for the programs that it starts.
const SCRIPT_BYTES: u64 = 64 << 10;

/// Decides which files targets see, from this machine's files and this process's environment.
pub fn visibility_for(settings: &Settings) -> Visibility {
    Visibility::new(settings, |visibility| {
        Dependencies::show(settings, visibility);
    })
}

pub struct Dependencies<'a> {
    visibility: &'a mut Visibility,
    directory: &'a Path,
    /// The target's environment.
    environment: BTreeMap<OsString, OsString>,
    /// Programs and libraries that have been looked at.
    seen: BTreeSet<PathBuf>,
    has_python: bool,
}

/// The beginning of a file, as text.
pub fn read_head(path: &Path, most: u64) -> String {
    let mut bytes = Vec::new();
    if path.is_file() {
        let _ = File::open(path).and_then(|file| file.take(most).read_to_end(&mut bytes));
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The stretches of a text that could each be a path.
pub fn path_words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|one: char| !one.is_alphanumeric() && !"/._-+@~".contains(one))
        .filter(|word| !word.is_empty())
}

pub fn is_program(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
        && ["#!", "\x7fELF"]
            .iter()
            .any(|mark| read_head(path, 4).starts_with(mark))
}

fn interpreter(path: &Path) -> Option<&'static str> {
    let name = file_name(path);
    let name = name.trim_end_matches(|one: char| one.is_ascii_digit() || one == '.');
    INTERPRETERS.into_iter().find(|known| *known == name)
}

/// The paths that an argument may stand for, as in `--in=a`, `-Ia`, `a:b` and `file:///a`.
fn possible_paths(word: &OsStr) -> Vec<&Path> {
    let bytes = word.as_bytes();
    let value = bytes.splitn(2, |byte| *byte == b'=').nth(1);
    let attached = bytes.strip_prefix(b"-").and_then(|rest| rest.get(1..));
    let items = bytes.split(|byte| b"=:,".contains(byte)).map(|item| {
        // A URL may go on after its path, and Java takes `lib/*` for the jars in a folder.
        let path = item
            .split(|byte| b"?#".contains(byte))
            .next()
            .unwrap_or(item);
        path.strip_suffix(b"/*").unwrap_or(path)
    });
    let all = [bytes]
        .into_iter()
        .chain(value)
        .chain(attached)
        .chain(items);
    all.filter(|bytes| !bytes.is_empty())
        .map(|bytes| Path::new(OsStr::from_bytes(bytes)))
        .collect()
}

/// The words that start QEMU. Without a command, the sandbox may be for a check of that.
fn emulator_command(settings: &Settings) -> Vec<OsString> {
    let emulator = match settings.coverage {
        _ if settings.command.is_empty() => Emulator::find("x86_64", settings).ok(),
        Some(CoverageMode::Qemu) => Program::find(settings).ok().and_then(|one| one.emulator),
        _ => None,
    };
    emulator.map(|one| one.prefix()).unwrap_or_default()
}

impl<'a> Dependencies<'a> {
    /// Adds all that the commands of these settings name or need. Returns their programs and libraries.
    pub fn show(settings: &'a Settings, visibility: &'a mut Visibility) -> BTreeSet<PathBuf> {
        let mut all = Self {
            visibility,
            directory: settings.directory.as_ref(),
            environment: std::env::vars_os()
                .chain(settings.environment.iter().cloned())
                .collect(),
            seen: BTreeSet::new(),
            has_python: false,
        };
        let inherited = SEARCH_PATHS.into_iter().filter_map(std::env::var_os);
        let asked = settings.environment.iter().map(|(_, value)| value.clone());
        for value in inherited.chain(asked).chain(settings.cover.iter().cloned()) {
            all.argument(&value, false);
        }
        let driver = match &settings.mode {
            Mode::Driver(driver) => driver.command(),
            Mode::Gui | Mode::File => Vec::new(),
        };
        let commands = [&settings.command, &driver, &emulator_command(settings)];
        for command in commands.into_iter().chain(&settings.other_commands) {
            all.command(command);
        }
        if settings.mode != Mode::File {
            for name in SERVERS {
                all.command(&[name.into()]);
            }
        }
        for file in entries("/etc/ld.so.conf.d".as_ref()) {
            for line in read_head(&file, SCRIPT_BYTES).lines() {
                if line.starts_with('/') {
                    all.visibility.show(line.trim_end().as_ref());
                }
            }
        }
        if all.has_python {
            all.user_packages();
        }
        all.seen
    }

    fn search_path(&self, variable: &str) -> Vec<PathBuf> {
        let value = self.environment.get(OsStr::new(variable));
        let folders = value.into_iter().flat_map(std::env::split_paths);
        folders.map(|folder| self.directory.join(folder)).collect()
    }

    /// The program that a shell would run for this word.
    fn locate(&self, word: &OsStr) -> Option<PathBuf> {
        let folders = if word.as_bytes().contains(&b'/') {
            vec![self.directory.to_owned()]
        } else {
            self.search_path("PATH")
        };
        let mut places = folders.into_iter().map(|folder| folder.join(word));
        places.find(|path| is_program(path))
    }

    /// Any word may be a program, as after `env` or `nice`.
    fn command(&mut self, words: &[OsString]) {
        let mut awaits_script = false;
        for (index, word) in words.iter().enumerate() {
            if awaits_script && words[index - 1] == "-c" {
                self.programs_in(&word.to_string_lossy(), self.directory);
            }
            let is_script = awaits_script && self.directory.join(word).is_file();
            self.argument(word, is_script);
            awaits_script &= !is_script;
            if let Some(program) = self.locate(word) {
                awaits_script |= interpreter(&program).is_some();
                self.program(&program);
            }
        }
    }

    fn argument(&mut self, word: &OsStr, is_script: bool) {
        for path in possible_paths(word) {
            let Some(real) = self.visibility.show(&self.directory.join(path)) else {
                continue;
            };
            if is_script {
                self.script(&real);
            } else if real
                .extension()
                .is_some_and(|ending| ending == "html" || ending == "htm")
            {
                self.page(&real);
            } else if file_name(&real).contains(".so") {
                self.libraries(&real);
            }
        }
    }

    fn program(&mut self, path: &Path) {
        if !self.seen.insert(path.into()) {
            return;
        }
        let Some(real) = self.visibility.show(path) else {
            return;
        };
        self.has_python |= matches!(interpreter(path), Some("python" | "pypy"));
        // A virtual environment's interpreter is a link, and has a prefix at both ends.
        self.prefix(path);
        self.prefix(&real);
        if read_head(&real, 2) == "#!" {
            self.script(&real);
        } else {
            self.libraries(&real);
            self.siblings(&real, false);
        }
        // Chromium and Electron keep their parts and the application beside the program.
        let folder = real
            .parent()
            .filter(|folder| !self.visibility.is_mixed(folder));
        if let Some(folder) = folder.filter(|folder| folder.join("resources.pak").is_file()) {
            self.visibility.show(folder);
        }
    }

    /// Shows the files below a page's folder that the page names, with their modules.
    fn page(&mut self, real: &Path) {
        let (text, folder) = (read_head(real, SCRIPT_BYTES), real.with_file_name(""));
        let is_plain = |word: &&str| {
            word.trim_start_matches("./")
                .split('/')
                .all(|name| !name.is_empty() && !name.starts_with('.'))
        };
        let values = ["src=", "href="]
            .iter()
            .flat_map(|key| text.split(key).skip(1));
        for word in values
            .filter_map(|rest| path_words(rest).next())
            .filter(is_plain)
        {
            let path = folder.join(word).canonicalize().ok();
            if let Some(path) = path.filter(|path| path.starts_with(&folder) && path.is_file()) {
                self.visibility.show(&path);
                self.siblings(&path, true);
            }
        }
    }

    fn is_of_the_system(&self, real: &Path) -> bool {
        self.visibility.rule_for(real) == Rule::System
            || real
                .parent()
                .is_some_and(|folder| self.visibility.rule_for(folder) == Rule::System)
    }

    /// Shows the installation that a program is part of.
    fn prefix(&mut self, program: &Path) {
        let Some(folder) = program.parent().and_then(|one| one.canonicalize().ok()) else {
            return;
        };
        let Some(prefix) = folder.parent().filter(|_| !self.is_of_the_system(&folder)) else {
            return;
        };
        match &*file_name(&folder) {
            // pyenv, rbenv and asdf choose a version by files in and above the working directory.
            "shims" => {
                self.visibility.show(prefix);
                for above in self.directory.ancestors() {
                    for name in [".python-version", ".ruby-version", ".tool-versions"] {
                        self.visibility.show(&above.join(name));
                    }
                }
                for version in entries(&prefix.join("versions")) {
                    self.editable_packages(&version);
                }
            }
            "bin" | "sbin" | "libexec" if self.visibility.is_mixed(prefix) => {
                let name = file_name(program).to_lowercase();
                let own = entries(&prefix.join("share")).into_iter().filter(|part| {
                    let part = file_name(part).to_lowercase();
                    part == name || part.ends_with(&format!(".{name}"))
                });
                for part in own.chain(SHARED_PREFIX_PARTS.map(|part| prefix.join(part))) {
                    self.visibility.show(&part);
                }
            }
            "bin" | "sbin" | "libexec" => {
                for part in PREFIX_PARTS {
                    self.visibility.show(&prefix.join(part));
                }
                self.editable_packages(prefix);
                // An environment that was made with copies names its base only here.
                let settings = read_head(&prefix.join("pyvenv.cfg"), SCRIPT_BYTES);
                for base in settings
                    .lines()
                    .filter_map(|one| one.strip_prefix("home = "))
                {
                    self.program(&Path::new(base).join("python3"));
                }
            }
            _ => {}
        }
    }

    /// Shows what lies beside a program and is named like it, such as `app.ui` or `app.debug`, and
    /// the code that it could load from there. The rest of its folder may be anything of the user's.
    fn siblings(&mut self, real: &Path, is_script: bool) {
        let Some(folder) = real.parent().filter(|_| !self.is_of_the_system(real)) else {
            return;
        };
        let name = file_name(real);
        if self.visibility.is_mixed(folder) {
            self.visibility.show(&folder.join(name + ".debug"));
            return;
        }
        let stem = real.file_stem().unwrap_or_default();
        for path in entries(folder) {
            let (other, ending) = (file_name(&path), path.extension().unwrap_or_default());
            let is_module = MODULE_ENDINGS.iter().any(|known| ending == *known)
                || ["lib", "node_modules", "package.json"].contains(&&*other)
                || path.join("__init__.py").is_file();
            if (is_script && is_module)
                || path.file_stem() == Some(stem)
                || ending == "so"
                || other.contains(".so.")
            {
                self.visibility.show(&path);
            }
        }
        if is_script {
            self.visibility.allow_listing(folder);
        }
    }

    /// Shows a script's interpreter and modules, and the programs that a shell script starts.
    fn script(&mut self, real: &Path) {
        self.siblings(real, true);
        let text = read_head(real, SCRIPT_BYTES);
        let first = text.lines().next().and_then(|line| line.strip_prefix("#!"));
        let first: Vec<_> = first.unwrap_or_default().split_whitespace().collect();
        let is_shell = first.iter().any(|word| word.ends_with("sh"))
            || real.extension().is_some_and(|ending| ending == "sh");
        self.command(&first.iter().map(Into::into).collect::<Vec<_>>());
        if is_shell {
            self.programs_in(&text, real.parent().unwrap_or(real));
        }
    }

    /// Shows the programs that commands for a shell name, but no other files: a script may mention any.
    fn programs_in(&mut self, text: &str, folder: &Path) {
        let code = text
            .lines()
            .filter(|line| !line.trim_start().starts_with('#'));
        let words: BTreeSet<_> = code.flat_map(path_words).collect();
        let bases = [Some(folder.to_owned()), std::env::home_dir()];
        for word in words {
            // What stands before the first slash may be a variable, as in "$HERE/app".
            let rest = word.split_once('/').map(|(_, rest)| rest);
            let guesses = bases
                .iter()
                .flatten()
                .filter_map(|base| Some(base.join(rest?)));
            let guesses: Vec<_> = guesses.filter(|path| is_program(path)).collect();
            for program in self.locate(word.as_ref()).into_iter().chain(guesses) {
                self.program(&program);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_argument_may_hold_a_path_in_several_ways() {
        for word in ["/a/b", "--in=/a/b", "-I/a/b", "/c:/a/b", "file:///a/b"] {
            assert!(
                possible_paths(word.as_ref()).contains(&"/a/b".as_ref()),
                "{word}"
            );
        }
        assert!(!possible_paths("cat /a/b".as_ref()).contains(&"/a/b".as_ref()));
    }
}
