//! The secret that the machines of a campaign share.

use std::ffi::{CStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::sync::OnceLock;

use argon2::{Algorithm, Argon2, Params, Version};
use pixelfuzz_harness::{Error, Result};

use pixelfuzz_console as console;

pub const VARIABLE: &str = "PIXELFUZZ_LINK_KEY";
const C_VARIABLE: &CStr = c"PIXELFUZZ_LINK_KEY";
const ADVICE: &str = "Give all machines the same secret, such as one from: openssl rand -hex 32";
/// Whoever has recorded a handshake can try guesses against it at leisure.
const SAFE_LENGTH: usize = 16;

static SECRET: OnceLock<OsString> = OnceLock::new();

/// Moves the secret out of the environment, so that no target or tool inherits it, whatever the
/// command. It must be called before any thread is started.
#[expect(unsafe_code)]
pub fn take_link_key() {
    let Some(secret) = std::env::var_os(VARIABLE) else {
        return;
    };
    // SAFETY: this is the only thread, so nothing else uses the environment. The variable is set, so
    // `getenv` points to its value of that length, on the writable stack where the kernel has put it.
    unsafe {
        // /proc/PID/environ goes on showing those bytes after the variable has been removed.
        libc::getenv(C_VARIABLE.as_ptr()).write_bytes(0, secret.len());
        std::env::remove_var(VARIABLE);
    }
    let _ = SECRET.set(secret);
}

/// The pre-shared key of the handshake. It cannot be printed.
#[derive(Clone)]
pub struct Key(pub [u8; 32]);

impl Key {
    /// The key that the user has given, without which `flag` is refused.
    pub fn required_by(flag: &str) -> Result<Self> {
        // Files and stores of secrets tend to add a line break.
        let secret = SECRET.get().map(|secret| secret.as_bytes().trim_ascii());
        let secret = secret
            .filter(|secret| !secret.is_empty())
            .ok_or_else(|| Error::new(format!("{flag} needs a key in {VARIABLE}")).cure(ADVICE))?;
        if secret.len() < SAFE_LENGTH {
            console::warning_with_cure(
                &Error::new(format!("{VARIABLE} is short enough to be guessed")).cure(ADVICE),
            );
        }
        Self::derive(secret)
    }

    /// Argon2 makes each guess costly. All machines must get one result, so salt and costs are fixed.
    pub fn derive(secret: &[u8]) -> Result<Self> {
        const KIBIBYTES: u32 = 19 << 10;
        const PASSES: u32 = 2;
        let mut key = [0; 32];
        Params::new(KIBIBYTES, PASSES, 1, None)
            .map(|costs| Argon2::new(Algorithm::Argon2id, Version::V0x13, costs))
            .and_then(|argon| argon.hash_password_into(secret, b"pixelfuzz link key", &mut key))
            .map_err(|error| Error::new(format!("{VARIABLE} cannot be used: {error}")))?;
        Ok(Self(key))
    }
}
