//! The environment variables of targets and commands.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use super::files::runtime_path;
use super::fonts::Fonts;
use crate::Settings;
use crate::display::{self, DPI, HEIGHT, WIDTH};
use crate::sandbox::Environment;
use crate::sandbox::paths::{
    HOME, OWN_FILES, RUNTIME_FOLDER, USER, outside_path, own_path, temporary_folder,
};

const LOCALE: &str = "C.UTF-8";
const TIME_ZONE: &str = "UTC";

/// The user's variables that lead to their desktop or change how windows look, by how they begin.
const DROPPED: [&str; 24] = [
    "AT_SPI_",
    "CLUTTER_",
    "DBUS_",
    "DESKTOP_",
    "DISPLAY",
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

fn of_the_sandbox(settings: &Settings) -> impl Iterator<Item = (&'static str, OsString)> {
    let always = [
        ("HOME", own_path(HOME).into()),
        ("USER", USER.into()),
        ("LOGNAME", USER.into()),
        ("TMPDIR", temporary_folder().into()),
        ("XDG_RUNTIME_DIR", own_path(RUNTIME_FOLDER).into()),
        (
            "FONTCONFIG_FILE",
            own_path(OWN_FILES).join("fonts.conf").into(),
        ),
    ];
    always
        .into_iter()
        .chain(display::server(settings).address_variables())
}

/// The variables that have the same values in every sandbox.
pub(super) fn fixed(settings: &Settings) -> impl Iterator<Item = (&'static str, &'static str)> {
    let backends = display::server(settings).backend_variables(settings);
    [("LANG", LOCALE), ("TZ", TIME_ZONE)]
        .into_iter()
        .chain(backends)
        .chain(FIXED)
}

const FIXED: [(&str, &str); 17] = [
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
    // Qt 6 would seed its hashes from the kernel, and Qt Quick then draws its letters a little differently.
    ("QT_HASH_SEED", "0"),
    // Qt's critical messages look like any others, and may go to the journal.
    (
        "QT_MESSAGE_PATTERN",
        "%{if-critical}Qt-CRITICAL **: %{endif}%{if-category}%{category}: %{endif}%{message}",
    ),
    ("QT_FORCE_STDERR_LOGGING", "1"),
    // Once QML has compiled a function, its errors lose their lines and its loops their stacks.
    ("QV4_FORCE_INTERPRETER", "1"),
    // A debugger, as which its lines are recorded, would make QML need sources that a program may lack.
    ("QML_FORCE_DISK_CACHE", "1"),
    // A crash handler that starts the program again would hide the crash.
    ("KDE_DEBUG", "1"),
    // Symbols that are resolved before the snapshot are not resolved again in each run.
    ("LD_BIND_NOW", "1"),
];

/// The user's own options come after these, and so win.
pub(super) const SANITIZERS: [(&str, &str); 2] = [
    // The runtime is loaded before GCC's library, and the leak check would stop the wrong threads.
    (
        "ASAN_OPTIONS",
        "abort_on_error=1:detect_leaks=0:verify_asan_link_order=0:allocator_may_return_null=1",
    ),
    ("UBSAN_OPTIONS", "halt_on_error=1:abort_on_error=1"),
];

/// The environment of a command: the user's, cut off from their desktop, and then what the settings ask for.
pub fn plain_environment(
    user: impl Iterator<Item = (OsString, OsString)>,
    settings: &Settings,
) -> Environment {
    let is_dropped =
        |name: &str| DROPPED.iter().any(|start| name.starts_with(start)) && !KEPT.contains(&name);
    let mut all: Environment = user
        .filter(|(name, _)| !name.to_str().is_some_and(is_dropped))
        .collect();
    all.extend(fixed(settings).map(|(name, value)| (name.into(), value.into())));
    all.extend(of_the_sandbox(settings).map(|(name, value)| (name.into(), value)));
    // `pip install --user` has put its packages in the real home, unless `--home` brings some.
    let own_packages = outside_path(&own_path(HOME).join(".local/lib"));
    if let Some(home) = std::env::home_dir().filter(|_| !own_packages.exists()) {
        all.entry("PYTHONUSERBASE".into())
            .or_insert(home.join(".local").into());
    }
    all.extend(settings.environment.iter().cloned());
    all
}

/// The environment of a target, which also gets the runtime.
pub fn target_environment(
    user: impl Iterator<Item = (OsString, OsString)>,
    settings: &Settings,
) -> Environment {
    let mut all = plain_environment(user, settings);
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

/// A value of `LD_PRELOAD` from [`target_environment`], for a program that cannot load the runtime.
pub fn without_runtime(preload: &OsStr) -> OsString {
    OsStr::from_bytes(
        preload
            .as_bytes()
            .get(runtime_path().len() + 1..)
            .unwrap_or_default(),
    )
    .into()
}

/// What a campaign records, so that a replay can tell when it has changed.
pub fn display_settings(fonts: &Fonts) -> Vec<(String, String)> {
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
        let all = target_environment(
            user.into_iter()
                .map(|(name, value)| (name.into(), value.into())),
            &Settings {
                environment: vec![("LD_PRELOAD".into(), "/opt/shim.so".into())],
                ..Settings::default()
            },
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
