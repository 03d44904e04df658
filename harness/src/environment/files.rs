//! The files that a sandbox starts with: the home's settings, the fonts' and our libraries.

use std::ffi::OsString;

use pixelfuzz_instrumentation::{Runtime, qemu};

use super::bus;
use super::fonts::Fonts;
use crate::sandbox::USER_FOLDERS;
use crate::sandbox::paths::{HOME, OWN_FILES, own_path};
use crate::{Service, Settings};

const PLUGIN_FILE: &str = "libpixelfuzz-qemu.so";

/// Where targets find the library that is preloaded into them.
pub fn runtime_path() -> String {
    format!("{}/{}", own_path(OWN_FILES).display(), Runtime::FILE_NAME)
}

/// Where QEMU finds our plugin.
pub fn plugin_path() -> OsString {
    own_path(OWN_FILES).join(PLUGIN_FILE).into()
}

/// The files in the home. Animations and a blinking caret cost frames, and make the screen depend on
/// the moment. A browser that a link has opened would be fuzzed in place of the target.
pub(super) fn home_files(settings: &Settings) -> Vec<(String, String)> {
    let no_animations = "gtk-enable-animations=0\ngtk-cursor-blink=0\n";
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
        (".gtkrc-2.0", no_animations.to_owned()),
        (
            ".config/gtk-3.0/settings.ini",
            format!("[Settings]\n{no_animations}"),
        ),
        (
            ".config/gtk-4.0/settings.ini",
            format!("[Settings]\n{no_animations}"),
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
pub fn initial_files(settings: &Settings, fonts: Option<&Fonts>) -> Vec<(OsString, Vec<u8>)> {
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
