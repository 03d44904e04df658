//! What a target finds around it, fixed so that a script does the same on every desk.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use pixelfuzz_instrumentation::{Runtime, qemu};

use super::display::DISPLAY;
use super::{Fonts, bus};
use crate::sandbox::{
    HOME, OWN_FILES, RUNTIME_FOLDER, Rule, Sandbox, USER, USER_FOLDERS, Visibility, home_folders,
};
use crate::target::PLUGIN_FILE;
use crate::{Mode, Result, Service, Settings};

pub const WIDTH: u16 = 1280;
pub const HEIGHT: u16 = 900;
pub const DPI: u16 = 96;

const LOCALE: &str = "C.UTF-8";
const TIME_ZONE: &str = "UTC";

/// The user's variables that lead to their desktop or change how windows look, by how they begin.
const DROPPED: [&str; 23] = [
    "AT_SPI_",
    "CLUTTER_",
    "DBUS_",
    "DESKTOP_",
    "FONTCONFIG_",
    "GDK_",
    "GNOME_",
    "GPG_",
    "GTK_",
    "GTK2_",
    "KDE_",
    "LANGUAGE",
    "LC_",
    "PULSE_",
    "QT_",
    "SESSION_MANAGER",
    "SSH_",
    "SWAYSOCK",
    "WAYLAND_",
    "XAUTHORITY",
    "XCURSOR_",
    "XDG_",
    "XMODIFIERS",
];
/// A program built in a folder of its own needs these to find its parts.
const KEPT: [&str; 4] = [
    "XDG_DATA_DIRS",
    "GTK_PATH",
    "QT_PLUGIN_PATH",
    "GDK_PIXBUF_MODULE_FILE",
];

fn of_the_sandbox() -> impl Iterator<Item = (&'static str, OsString)> {
    let always = [
        ("HOME", Sandbox::own_path(HOME).into()),
        ("USER", USER.into()),
        ("LOGNAME", USER.into()),
        ("TMPDIR", Sandbox::temporary_folder().into()),
        ("XDG_RUNTIME_DIR", Sandbox::own_path(RUNTIME_FOLDER).into()),
        ("DISPLAY", format!(":{}", DISPLAY.number).into()),
        (
            "FONTCONFIG_FILE",
            Sandbox::own_path(OWN_FILES).join("fonts.conf").into(),
        ),
    ];
    always
        .into_iter()
        .chain(DISPLAY.authority().map(|path| ("XAUTHORITY", path.into())))
}

const FIXED: [(&str, &str); 20] = [
    ("LANG", LOCALE),
    ("TZ", TIME_ZONE),
    ("XDG_SESSION_TYPE", "x11"),
    ("GDK_BACKEND", "x11"),
    ("QT_QPA_PLATFORM", "xcb"),
    ("SDL_VIDEODRIVER", "x11"),
    // There are no desktop services to talk to.
    ("DBUS_SESSION_BUS_ADDRESS", "disabled:"),
    ("DBUS_SYSTEM_BUS_ADDRESS", "disabled:"),
    // Java would wait for ever for a frame around its window.
    ("_JAVA_AWT_WM_NONREPARENTING", "1"),
    ("GSETTINGS_BACKEND", "memory"),
    ("GIO_USE_VFS", "local"),
    ("NO_AT_BRIDGE", "1"),
    ("BROWSER", "true"),
    ("GTK_A11Y", "none"),
    ("GSK_RENDERER", "cairo"),
    // Qt would take random numbers straight from the processor.
    ("QT_NO_CPU_FEATURE", "rdrnd"),
    // Qt's critical messages look like any others, and may go to the journal.
    (
        "QT_MESSAGE_PATTERN",
        "%{if-critical}Qt-CRITICAL **: %{endif}%{if-category}%{category}: %{endif}%{message}",
    ),
    ("QT_FORCE_STDERR_LOGGING", "1"),
    // A crash handler that starts the program again would hide the crash.
    ("KDE_DEBUG", "1"),
    // Symbols that are resolved before the snapshot are not resolved again in each run.
    ("LD_BIND_NOW", "1"),
];

/// The user's own options come after these, and so win.
const SANITIZERS: [(&str, &str); 2] = [
    // The runtime is loaded before GCC's library, and the leak check would stop the wrong threads.
    (
        "ASAN_OPTIONS",
        "abort_on_error=1:detect_leaks=0:verify_asan_link_order=0:allocator_may_return_null=1",
    ),
    ("UBSAN_OPTIONS", "halt_on_error=1:abort_on_error=1"),
];

/// The environment of a command: the user's, cut off from their desktop, and then what is `asked` for it.
pub fn plain_environment(
    user: impl Iterator<Item = (OsString, OsString)>,
    asked: &[(OsString, OsString)],
) -> BTreeMap<OsString, OsString> {
    let is_dropped =
        |name: &str| DROPPED.iter().any(|start| name.starts_with(start)) && !KEPT.contains(&name);
    let mut all: BTreeMap<_, _> = user
        .filter(|(name, _)| !name.to_str().is_some_and(is_dropped))
        .collect();
    all.extend(FIXED.map(|(name, value)| (name.into(), value.into())));
    all.extend(of_the_sandbox().map(|(name, value)| (name.into(), value)));
    // `pip install --user` has put its packages in the real home, unless `--home` brings some.
    let own_packages = Sandbox::outside_path(&Sandbox::own_path(HOME).join(".local/lib"));
    if let Some(home) = std::env::home_dir().filter(|_| !own_packages.exists()) {
        all.entry("PYTHONUSERBASE".into())
            .or_insert(home.join(".local").into());
    }
    all.extend(asked.iter().cloned());
    all
}

/// The same for a target, which gets the runtime.
pub fn environment(
    user: impl Iterator<Item = (OsString, OsString)>,
    asked: &[(OsString, OsString)],
) -> BTreeMap<OsString, OsString> {
    let mut all = plain_environment(user, asked);
    let runtime = runtime_path();
    for (name, ours) in [("LD_PRELOAD", &runtime[..])].into_iter().chain(SANITIZERS) {
        let mut value = OsString::from(ours);
        if let Some(theirs) = all.get(&OsString::from(name)) {
            value.extend([":".as_ref(), theirs.as_os_str()]);
        }
        all.insert(name.into(), value);
    }
    all
}

/// A value of `LD_PRELOAD` from [`environment`], for a program that cannot load the runtime.
pub fn without_runtime(preload: &OsStr) -> OsString {
    OsStr::from_bytes(
        preload
            .as_bytes()
            .get(runtime_path().len() + 1..)
            .unwrap_or_default(),
    )
    .into()
}

pub fn runtime_path() -> String {
    format!(
        "{}/{}",
        Sandbox::own_path(OWN_FILES).display(),
        Runtime::FILE_NAME
    )
}

/// The files in the home. Animations and a blinking caret cost frames, and make the screen depend on
/// the moment. A browser that a link has opened would be fuzzed in place of the target.
fn home_files(settings: &Settings) -> Vec<(String, String)> {
    let calm = "gtk-enable-animations=0\ngtk-cursor-blink=0\n";
    let schemes =
        ["http", "https", "help", "ghelp", "mailto"].map(|name| format!("x-scheme-handler/{name}"));
    let kinds = || schemes.iter().map(String::as_str).chain(["text/html"]);
    let defaults = kinds()
        .map(|kind| format!("{kind}=nothing.desktop\n"))
        .collect::<Vec<_>>()
        .concat();
    let kinds = kinds().collect::<Vec<_>>().join(";");
    let user_folders = USER_FOLDERS.map(|(key, name)| format!("XDG_{key}_DIR=\"$HOME/{name}\"\n"));
    let files = [
        (".config/user-dirs.dirs", user_folders.concat()),
        (
            ".config/mimeapps.list",
            format!("[Default Applications]\n{defaults}"),
        ),
        (
            ".local/share/applications/nothing.desktop",
            format!(
                "[Desktop Entry]\nType=Application\nName=Nothing\nExec=true %u\nMimeType={kinds};\n"
            ),
        ),
        (".gtkrc-2.0", calm.to_owned()),
        (
            ".config/gtk-3.0/settings.ini",
            format!("[Settings]\n{calm}"),
        ),
        (
            ".config/gtk-4.0/settings.ini",
            format!("[Settings]\n{calm}"),
        ),
    ];
    let blockers = bus::blockers().filter(|_| settings.provides(Service::Bus));
    files
        .into_iter()
        .map(|(name, text)| (name.into(), text))
        .chain(blockers)
        .collect()
}

/// The files that a sandbox starts with.
pub fn files(settings: &Settings, fonts: Option<&Fonts>) -> Vec<(OsString, Vec<u8>)> {
    let fonts = fonts.map(Fonts::configuration).unwrap_or_default();
    let texts = home_files(settings)
        .into_iter()
        .map(|(name, text)| (format!("{HOME}/{name}"), text));
    let texts = texts.chain([(format!("{OWN_FILES}/fonts.conf"), fonts)]);
    texts
        .map(|(path, text)| (path.into(), text.into_bytes()))
        .chain([
            (runtime_path().into(), Runtime::LIBRARY.to_vec()),
            (
                format!("{OWN_FILES}/{PLUGIN_FILE}").into(),
                qemu::PLUGIN.to_vec(),
            ),
        ])
        .collect()
}

/// What makes an application look and behave as in the sandbox, outside it.
pub struct Portable {
    /// Names and values for the environment.
    pub variables: Vec<(&'static str, &'static str)>,
    /// Paths in the home, and their contents. `FONTCONFIG_FILE` must name `fonts.conf` there.
    pub files: Vec<(String, String)>,
    /// The folders in the home.
    pub folders: Vec<&'static str>,
    /// The files, folders and links beyond `/usr` and the like, and whether each is shown or seems
    /// empty. A folder comes before what is in it.
    pub view: Vec<(PathBuf, bool)>,
    /// Folders that must exist, if only as empty ones.
    pub ways: Vec<PathBuf>,
}

impl Portable {
    /// Nothing in it comes from the values of the target's variables,
    /// which may be secret.
    pub fn new(settings: &Settings) -> Result<Self> {
        let visibility = Visibility::of(&Settings {
            environment: Vec::new(),
            ..settings.clone()
        });
        let rules = visibility.rules().filter(|(_, rule)| *rule != Rule::System);
        let fonts = (settings.mode != Mode::File)
            .then(Fonts::find)
            .transpose()?;
        let fonts = fonts.map(|fonts| ("fonts.conf".into(), fonts.portable_configuration()));
        Ok(Self {
            variables: FIXED.into_iter().chain(SANITIZERS).collect(),
            files: home_files(settings).into_iter().chain(fonts).collect(),
            folders: home_folders().collect(),
            view: rules
                .map(|(path, rule)| (path.into(), rule.shows()))
                .collect(),
            ways: visibility.ways().map(PathBuf::from).collect(),
        })
    }
}

/// What a campaign records, so that a replay can tell when it has changed.
pub fn describe(fonts: &Fonts) -> Vec<(String, String)> {
    let facts = [
        ("screen", format!("{WIDTH}x{HEIGHT}x24")),
        ("dpi", DPI.to_string()),
        ("fonts", format!("DejaVu {:016x}", fonts.digest)),
        ("locale", LOCALE.to_owned()),
        ("time_zone", TIME_ZONE.to_owned()),
    ];
    facts.map(|(name, value)| (name.to_owned(), value)).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_desktop_is_cut_off_and_the_rest_is_kept() {
        let user = [
            ("WAYLAND_DISPLAY", "wayland-0"),
            ("DISPLAY", ":0"),
            ("LC_ALL", "de_DE"),
            ("LD_LIBRARY_PATH", "/opt/lib"),
        ];
        let all = environment(
            user.into_iter()
                .map(|(name, value)| (name.into(), value.into())),
            &[("LD_PRELOAD".into(), "/opt/shim.so".into())],
        );
        let get = |name: &str| {
            all.get(&OsString::from(name))
                .and_then(|value| value.to_str())
        };
        assert_eq!(
            (get("WAYLAND_DISPLAY"), get("LC_ALL"), get("DISPLAY")),
            (None, None, Some(":7391"))
        );
        assert_eq!(get("LD_LIBRARY_PATH"), Some("/opt/lib"));
        assert_eq!(
            get("LD_PRELOAD"),
            Some("/.pixelfuzz/libpixelfuzz.so:/opt/shim.so")
        );
    }
}
