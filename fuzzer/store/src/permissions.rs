//! What a campaign was allowed, and a later command is only if the user says so again.

use std::ffi::OsString;
use std::path::Path;

use pixelfuzz_harness::Settings;

use pixelfuzz_console::shell_words;

#[derive(Default)]
pub struct Permissions {
    pub network: bool,
    pub clears_data: bool,
    pub allows_permissions: bool,
    pub exposed: Vec<OsString>,
}

impl Permissions {
    pub fn of(settings: &Settings) -> Self {
        let android = settings.android.clone().unwrap_or_default();
        Self {
            network: settings.network,
            clears_data: android.clears_data,
            allows_permissions: android.allows_permissions,
            exposed: settings.exposed.clone(),
        }
    }

    /// Those that grant them.
    pub fn flags(&self) -> Vec<String> {
        let all = [
            (self.network, "--allow-network"),
            (self.clears_data, "--reset clear"),
            (self.allows_permissions, "--allow-permissions"),
        ];
        let exposed = self.exposed.iter();
        all.into_iter()
            .filter_map(|(is_given, flag)| is_given.then_some(flag))
            .map(String::from)
            .chain(exposed.map(|path| format!("--expose {}", shell_words([path]))))
            .collect()
    }
}

/// A command of ours for a path, as the user can paste it.
pub fn own_command(verb: &str, permissions: &Permissions, path: &Path) -> String {
    let program = std::env::args_os()
        .next()
        .unwrap_or_else(|| "pixelfuzz".into());
    let words = [vec![verb.into()], permissions.flags()].concat().join(" ");
    let looks_like_a_flag = path.as_os_str().as_encoded_bytes().starts_with(b"-");
    let path = Path::new(if looks_like_a_flag { "." } else { "" }).join(path);
    format!("{} {words} {}", shell_words([program]), shell_words([path]))
}
