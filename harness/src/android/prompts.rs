//! The answers to the system's own questions. No other view of another package is ever touched.

use crate::android_app::Gesture;
use crate::screen::View;

/// The ends of the names of packages that ask for permissions.
const PROMPTERS: [&str; 2] = [".permissioncontroller", ".packageinstaller"];
const ALLOWING: [&str; 4] = [
    "permission_allow_button",
    "permission_allow_foreground_only_button",
    "permission_allow_all_button",
    "permission_allow_one_time_button",
];
const DENYING: [&str; 3] = [
    "permission_deny_button",
    "permission_deny_and_dont_ask_again_button",
    "permission_no_upgrade_button",
];
/// In the dialogs for a crash and an ANR. Waiting leaves another application alive.
const DISMISSING: [&str; 2] = ["aerr_wait", "aerr_close"];
/// An application for Android 5 or older first gets this activity, with a switch for each permission.
const REVIEW: &str = "ReviewPermissionsActivity";
const SWIPE_MILLISECONDS: u32 = 600;

/// Whether a package's windows may be questions.
pub fn may_ask(package: &str) -> bool {
    package == "android" || PROMPTERS.iter().any(|end| package.ends_with(end))
}

fn tap_on(views: &[View], ids: &[&str]) -> Option<Gesture> {
    let with_id = |id: &&str| {
        let mut all = views.iter();
        all.find(|view| view.get("resource-id").rsplit('/').next() == Some(id))
    };
    (ids.iter().find_map(with_id)).map(|view| Gesture::Tap(view.widget.spot()))
}

pub struct Prompts {
    allows: bool,
    /// The review as it was when it was last scrolled.
    scrolled: Vec<View>,
    /// Whether the last answer has turned a switch of the review off.
    has_switched: bool,
}

impl Prompts {
    pub fn new(allows: bool) -> Self {
        Self {
            allows,
            scrolled: Vec::new(),
            has_switched: false,
        }
    }

    /// The answer to a window of a package that [`may_ask`].
    pub fn answer(&mut self, package: &str, activity: &str, views: &[View]) -> Option<Gesture> {
        match package {
            "android" => tap_on(views, &DISMISSING),
            _ if activity.ends_with(REVIEW) => self.review(views),
            _ if self.allows => tap_on(views, &ALLOWING),
            _ => tap_on(views, &DENYING),
        }
    }

    /// Continue grants each permission whose switch is on, as all are at first.
    fn review(&mut self, views: &[View]) -> Option<Gesture> {
        let has_switched = std::mem::take(&mut self.has_switched);
        let Some(go_on) = tap_on(views, &["continue_button"]) else {
            // The first switch brings a warning, whose positive button denies anyway.
            return tap_on(views, &["button1"]).filter(|_| has_switched);
        };
        if self.allows {
            return Some(go_on);
        }
        if let Some(switch) = views
            .iter()
            .find(|view| view.is("checked") && view.is("enabled"))
        {
            self.has_switched = true;
            return Some(Gesture::Tap(switch.widget.spot()));
        }
        let Some(list) = views
            .iter()
            .find(|view| view.is("scrollable") && self.scrolled != views)
        else {
            return Some(go_on);
        };
        self.scrolled = views.to_vec();
        let (area, (x, y)) = (list.widget.area, list.widget.area.middle());
        Some(Gesture::Swipe((x, y), (x, area.y), SWIPE_MILLISECONDS))
    }
}
