//! What only some applications need from a desktop. Each would slow the others down.

use serde::{Deserialize, Serialize};

/// Something that a target can be provided with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Service {
    /// A session bus of its own, which starts the services that are installed.
    Bus,
    /// GLX or EGL, drawn in software.
    OpenGl,
    /// A pause of one frame for a loop that draws and never waits.
    Pacing,
    /// AT-SPI on the session bus, by which its widgets are read.
    Accessibility,
}

/// A set of services.
pub type Services = std::collections::BTreeSet<Service>;

impl Service {
    /// Parts of what programs print when they lack it, in lower case.
    fn complaints(self) -> &'static [&'static str] {
        match self {
            Self::Bus => &["dbus", "d-bus", "session bus", "transport “disabled”"],
            Self::OpenGl => &[
                "glx",
                "opengl",
                "gl context",
                "egl display",
                "double-buffered visual",
            ],
            Self::Pacing => &[STILL_STARTING],
            Self::Accessibility => &[],
        }
    }

    /// The services that a text complains of lacking.
    pub(crate) fn missed_in(text: &str) -> Services {
        let text = text.to_lowercase();
        let is_missed = |one: &Self| one.complaints().iter().any(|words| text.contains(words));
        [Self::Bus, Self::OpenGl, Self::Pacing]
            .into_iter()
            .filter(is_missed)
            .collect()
    }

    /// Its name in a notice for the user.
    pub fn words(self) -> &'static str {
        match self {
            Self::Bus => "a session bus",
            Self::OpenGl => "software OpenGL",
            Self::Pacing => "pacing for its drawing loop",
            Self::Accessibility => "accessibility",
        }
    }
}

/// Part of the cause when a target never becomes idle.
pub(crate) const STILL_STARTING: &str = "is still starting after";
/// Part of the cause when a target ends before it has a window.
pub(crate) const ENDED_EARLY: &str = "before it had";
/// Part of the cause when a target sleeps without a window.
pub(crate) const STUCK: &str = "is running but has not";
