//! What oracles and parsers know about the program under test.

use pixelfuzz_harness::Description;

use crate::dedup::key::OwnCode;
use crate::dedup::stack::Symbolizer;

pub struct Target {
    pub own: OwnCode,
    pub symbolizer: Symbolizer,
    /// The application's package on Android, where stacks are in the log.
    pub package: Option<String>,
    /// Whether `expect` lines are a campaign's invariants, which any wrong text breaks alike.
    pub has_invariants: bool,
}

impl Target {
    pub fn new(description: &Description, has_invariants: bool) -> Self {
        let executable = std::slice::from_ref(&description.executable);
        Self {
            own: OwnCode([executable, &description.libraries].concat()),
            symbolizer: Symbolizer::default(),
            package: (description.android_app.as_ref()).map(|app| app.package.clone()),
            has_invariants,
        }
    }
}
