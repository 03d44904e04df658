//! Carrying our errors, with their cures, through `LibAFL`'s traits.

use std::io;

use pixelfuzz_harness::Error;

/// An error of ours or of `LibAFL`'s. It converts to and from both without loss.
#[derive(Debug)]
pub struct FuzzError(Error);

pub type Result<T> = std::result::Result<T, FuzzError>;

impl From<Error> for FuzzError {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl From<FuzzError> for Error {
    fn from(error: FuzzError) -> Self {
        error.0
    }
}

/// The variant for I/O errors is the only one that can hold another error.
impl From<FuzzError> for libafl::Error {
    fn from(error: FuzzError) -> Self {
        Self::os_error(io::Error::other(error.0), "")
    }
}

impl From<libafl::Error> for FuzzError {
    fn from(error: libafl::Error) -> Self {
        if let libafl::Error::OsError(inner, ..) = &error
            && let Some(ours) = inner.get_ref().and_then(|any| any.downcast_ref::<Error>())
        {
            return Self(ours.clone());
        }
        Error::new(format!("LibAFL has failed: {error}"))
            .cure("This is a bug in pixelfuzz. What has been saved is intact.")
            .into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_keeps_its_cure_on_the_way_through_libafl() {
        let error = Error::new("the disk is full").cure("Make room.");
        let carried = libafl::Error::from(FuzzError::from(error.clone()));
        assert_eq!(Error::from(FuzzError::from(carried)), error);
    }
}
