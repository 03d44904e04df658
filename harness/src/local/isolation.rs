//! Choosing the best sandbox that this machine allows.

use std::sync::OnceLock;

use crate::sandbox::{CANNOT_SET_UP, IsolationLevel, landlock_gaps};
use crate::{Error, Result, Settings};

/// Why there are no namespaces, if there are none. The first sandbox decides, so that no later
/// failure makes a campaign go on in a weaker sandbox than it has told of.
static REFUSAL: OnceLock<Option<Error>> = OnceLock::new();

pub fn with_best_isolation<T>(
    settings: &Settings,
    build: impl Fn(IsolationLevel) -> Result<T>,
) -> Result<T> {
    match REFUSAL.get() {
        _ if settings.is_unconfined => return build(IsolationLevel::None),
        Some(None) => return build(IsolationLevel::Namespaces),
        Some(Some(_)) => return build(IsolationLevel::Landlock),
        None => {}
    }
    let is_refusal = |error: &Error| error.cause.starts_with(CANNOT_SET_UP);
    let refusal = match build(IsolationLevel::Namespaces) {
        Err(error) if is_refusal(&error) => error,
        result => return result.inspect(|_| drop(REFUSAL.set(None))),
    };
    match build(IsolationLevel::Landlock) {
        Err(error) if is_refusal(&error) => Err(Error::new(format!(
            "{}, and there is no Landlock",
            refusal.cause
        ))
        .cure(format!(
            "{}\nOn a machine that you can throw away, --no-sandbox runs the target without one.",
            refusal.cure.unwrap_or_default()
        ))),
        result => result.inspect(|_| drop(REFUSAL.set(Some(refusal)))),
    }
}

/// What the user must know of the sandbox that has been set up, unless it is the full one.
pub fn sandbox_warning(settings: &Settings) -> Option<Error> {
    if settings.is_unconfined {
        return Some(Error::new(
            "there is no sandbox: the target can change your files, use your network and end your processes",
        ));
    }
    let refusal = REFUSAL.get()?.as_ref()?;
    let gaps: Vec<_> = landlock_gaps()
        .iter()
        .map(|gap| format!("- {gap}\n"))
        .collect();
    let why = refusal.cause.trim_start_matches(CANNOT_SET_UP);
    Some(
        Error::new(format!("the sandbox is only Landlock and seccomp{why}")).cure(format!(
            "The target can write only in a scratch home, but it can still\n{}{}",
            gaps.concat(),
            refusal.cure.as_deref().unwrap_or_default()
        )),
    )
}
