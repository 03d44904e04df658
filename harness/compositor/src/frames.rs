//! The clock, and the callbacks that tell clients when to paint their next frame.

use smithay::wayland::compositor::{SurfaceAttributes, SurfaceData};
use wayland_server::protocol::wl_callback::WlCallback;

/// The milliseconds from one frame to the next.
const FRAME: u32 = 16;

/// The time for events, in milliseconds that wrap around. Smithay's clock would bypass the C library.
#[expect(unsafe_code, clippy::cast_possible_truncation, clippy::cast_sign_loss)]
pub fn now() -> u32 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: there is room for the result.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &raw mut time) };
    (time.tv_sec * 1000 + time.tv_nsec / 1_000_000) as u32
}

#[derive(Default)]
pub struct Frames {
    callbacks: Vec<WlCallback>,
    /// When they are to be sent.
    due: u32,
    is_held: bool,
}

impl Frames {
    /// Takes over the callbacks that have been committed to a surface.
    pub fn collect(&mut self, data: &SurfaceData) {
        if self.callbacks.is_empty() {
            self.due = now().wrapping_add(FRAME);
        }
        let mut attributes = data.cached_state.get::<SurfaceAttributes>();
        (self.callbacks).append(&mut attributes.current().frame_callbacks);
    }

    /// While frames are held, a client that has painted one adds up what is stale.
    pub fn hold(&mut self, holds: bool) {
        if std::mem::replace(&mut self.is_held, holds) && !holds {
            self.due = now();
        }
    }

    /// The milliseconds until the next frame, if anyone waits for one.
    pub fn time_left(&self) -> Option<i32> {
        let is_awaited = !self.is_held && !self.callbacks.is_empty();
        is_awaited.then(|| self.due.wrapping_sub(now()).cast_signed().max(0))
    }

    pub fn send_if_due(&mut self) {
        if self.time_left() == Some(0) {
            let time = now();
            self.callbacks.drain(..).for_each(|one| one.done(time));
        }
    }
}
