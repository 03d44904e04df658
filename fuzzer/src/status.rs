//! The exit status of a command.

#[derive(Clone, Copy)]
pub enum Status {
    Success = 0,
    /// The command has found a bug, a difference or a broken property.
    Finding = 1,
    /// The command could not do its work.
    Trouble = 2,
    Interrupted = 130,
}

impl Status {
    pub fn finding_if(condition: bool) -> Self {
        if condition {
            Self::Finding
        } else {
            Self::Success
        }
    }
}
