//! The sizes beyond which pixelfuzz refuses. Each is far above what applications and people bring.

/// The size of any file that the user gives. It is small enough to refuse `/dev/zero` quickly.
pub const FILE_BYTES: u64 = 64 << 20;
/// The actions in one test case.
pub const ACTIONS: usize = 100_000;
/// The characters in the text of one `type`.
pub const CHARACTERS: usize = 100_000;
/// The bytes that one `pick-file` or `clipboard` brings along.
pub const CONTENTS: usize = 1 << 20;
/// The widgets that show at one time.
pub const WIDGETS: usize = 20_000;
/// The windows that are open at one time, menus included.
pub const WINDOWS: usize = 1000;
