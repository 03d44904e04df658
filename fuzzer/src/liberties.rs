//! What a campaign was allowed, and a later command is only if the user says so again.

use pixelfuzz_harness::Settings;

#[derive(Clone, Copy, Default)]
pub struct Liberties {
    pub network: bool,
    pub clears_data: bool,
    pub allows_permissions: bool,
}

impl Liberties {
    pub fn of(settings: &Settings) -> Self {
        let android = settings.android.clone().unwrap_or_default();
        Self {
            network: settings.network,
            clears_data: android.clears_data,
            allows_permissions: android.allows_permissions,
        }
    }

    /// Those that grant them.
    pub fn flags(self) -> Vec<&'static str> {
        let all = [
            (self.network, "--allow-network"),
            (self.clears_data, "--reset clear"),
            (self.allows_permissions, "--allow-permissions"),
        ];
        all.into_iter()
            .filter_map(|(is_given, flag)| is_given.then_some(flag))
            .collect()
    }
}
