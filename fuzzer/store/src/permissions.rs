//! What the user has allowed a campaign. A later command needs the same flags again.

use std::ffi::OsString;
use std::path::Path;

use pixelfuzz_console::shell_words;
use pixelfuzz_harness::Settings;

/// The flags that loosen the sandbox or let a run destroy data.
#[derive(Default)]
pub struct Permissions {
    /// `--allow-network`.
    pub network: bool,
    /// `--reset clear`.
    pub clears_data: bool,
    /// `--allow-permissions`.
    pub allows_permissions: bool,
    /// The paths of `--expose`.
    pub exposed: Vec<OsString>,
}

impl Permissions {
    /// The permissions that these settings grant.
    pub fn of(settings: &Settings) -> Self {
        let android = settings.android.clone().unwrap_or_default();
        Self {
            network: settings.network,
            clears_data: android.clears_data,
            allows_permissions: android.allows_permissions,
            exposed: settings.exposed.clone(),
        }
    }

    /// The flags that grant these permissions.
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

/// A pixelfuzz command for a path, quoted so that the user can paste it.
pub fn own_command(verb: &str, permissions: &Permissions, path: &Path) -> String {
    let program = std::env::args_os()
        .next()
        .unwrap_or_else(|| "pixelfuzz".into());
    let words = [vec![verb.into()], permissions.flags()].concat().join(" ");
    let looks_like_a_flag = path.as_os_str().as_encoded_bytes().starts_with(b"-");
    let path = Path::new(if looks_like_a_flag { "." } else { "" }).join(path);
    format!("{} {words} {}", shell_words([program]), shell_words([path]))
}
