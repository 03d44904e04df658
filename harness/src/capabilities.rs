//! What a device can do. Callers ask for a capability, and never for the kind of device.

use serde::{Deserialize, Serialize};

/// What a device can do with its target.
///
/// [`Settings::capabilities`](crate::Settings::capabilities) gives the most that is possible before
/// a device is open. [`Description::capabilities`](crate::Description::capabilities) leaves out
/// what the target turned out not to support.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[expect(clippy::struct_excessive_bools, reason = "each is an independent fact")]
pub struct Capabilities {
    /// Runs have a screen. Runs without one are much faster.
    pub has_screen: bool,
    /// Input comes from touch and a phone's buttons instead of a mouse and a keyboard.
    pub has_touch_screen: bool,
    /// Any character can be typed. Otherwise only those that `android::can_type` accepts can.
    pub types_any_text: bool,
    /// Reading the widgets takes no longer than an action.
    pub reads_widgets_quickly: bool,
    /// The title of each window is the name of an activity.
    pub has_activities: bool,
    /// The target is a process on this machine, so it uses a core, can be confined to a sandbox,
    /// and can be reached by a debugger.
    pub is_local: bool,
    /// The application's stored data survives a restart.
    pub restart_keeps_data: bool,
    /// The target can run on [`Clock::Virtual`](crate::Clock::Virtual).
    pub has_virtual_clock: bool,
    /// [`Frames::Merged`](crate::Frames::Merged) makes a difference.
    pub merges_frames: bool,
    /// [`InputMode::Direct`](crate::InputMode::Direct) can be used.
    pub takes_direct_input: bool,
    /// The output can be scaled and unplugged.
    pub has_compositor: bool,
    /// [`Run::watch`](crate::Run::watch) can log the target's comparisons.
    pub can_watch: bool,
    /// Reading the widgets runs code inside the target, which may change its behaviour.
    pub reads_widgets_in_process: bool,
}

impl Capabilities {
    /// Those of a graphical application on this machine.
    pub const DESKTOP: Self = Self {
        has_screen: true,
        has_touch_screen: false,
        types_any_text: true,
        reads_widgets_quickly: true,
        has_activities: false,
        is_local: true,
        restart_keeps_data: false,
        has_virtual_clock: true,
        merges_frames: true,
        takes_direct_input: true,
        has_compositor: false,
        can_watch: true,
        reads_widgets_in_process: true,
    };

    /// Those of a program in file mode.
    pub const FILE: Self = Self {
        has_screen: false,
        merges_frames: false,
        takes_direct_input: false,
        reads_widgets_in_process: false,
        ..Self::DESKTOP
    };

    /// Those of an application on an Android device, through plain adb.
    pub const ANDROID: Self = Self {
        has_screen: true,
        has_touch_screen: true,
        types_any_text: false,
        reads_widgets_quickly: false,
        has_activities: true,
        is_local: false,
        restart_keeps_data: true,
        has_virtual_clock: false,
        merges_frames: false,
        takes_direct_input: false,
        has_compositor: false,
        can_watch: false,
        reads_widgets_in_process: false,
    };

    /// Those of an application on an Android device, with or without a server there.
    pub const fn android(has_server: bool) -> Self {
        Self {
            types_any_text: has_server,
            reads_widgets_quickly: has_server,
            ..Self::ANDROID
        }
    }
}
