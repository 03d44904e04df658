//! A project in a Git repository, whose source the tests change.

use crate::support::TestDir;

pub const PRINT: &str = r#"menu "File" "Print""#;
pub const EXPORT: &str = r#"menu "File" "Export""#;
/// With this change, Export divides by zero after Count has been pressed twice.
pub const NEW_BUG: &str = "s/tally + 1/tally - 2/";
pub const SHOWS_NEW_BUG: &str = r#"click "Count"; click "Count"; menu "File" "Export""#;

/// Commits `src/tally.c`, and builds it as `./tally`.
pub fn check_out(dir: &TestDir) {
    dir.write("src/tally.c", include_str!("../../../fixtures/tally_gtk.c"));
    // The folder may be another user's.
    let git = "git -c safe.directory=\\* -c user.name=tests -c user.email=tests@example.com";
    dir.shell(&format!(
        "{git} init -q; {git} add src; {git} commit -qm First"
    ));
    change(dir, "");
}

/// Edits the source with sed, and builds it again.
pub fn change(dir: &TestDir, script: &str) {
    let flags = "$(pkg-config --cflags --libs gtk+-3.0)";
    dir.shell(&format!(
        "sed -i '{script}' src/tally.c; gcc -g src/tally.c -o tally {flags}"
    ));
}
