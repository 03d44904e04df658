//! The sizes beyond which pixelfuzz refuses. Each is far above what applications and people bring.

/// Of any file that the user gives. It is little enough to refuse `/dev/zero` quickly.
pub const FILE_BYTES: u64 = 64 << 20;
/// In one test case.
pub const ACTIONS: usize = 100_000;
/// In the text of one `type`.
pub const CHARACTERS: usize = 100_000;
/// That show at one time.
pub const WIDGETS: usize = 20_000;
/// That are open at one time, menus included.
pub const WINDOWS: usize = 1000;
