//! The interface that each inspector has, and what they share.

use pixelfuzz_instrumentation::direct::Verb;
use pixelfuzz_instrumentation::widgets::Question;

use crate::display::{OpenWindow, Windows};
use crate::screen::{Area, Pixel};
use crate::target::Output;

/// The handle of an inspector's widget has this bit, which no address in a toolkit has.
pub const INSPECTED: usize = 1 << 63;

pub fn is_inspected(handle: usize) -> bool {
    handle & INSPECTED != 0
}

pub trait Inspector {
    /// As in `Chromium`.
    fn name(&self) -> &'static str;

    /// Sends and receives what it can. Returns whether that may have woken anyone.
    fn exchange(&mut self, output: &mut Output) -> bool;

    /// What it knows of the application, to be kept with a snapshot.
    fn state(&self) -> Vec<u8> {
        Vec::new()
    }

    /// Forgets the last application. The next is a copy with that state, or else a new process.
    fn reset(&mut self, state: Option<&[u8]>);

    /// Whether the application has ever answered.
    fn is_connected(&self) -> bool;

    /// Whether an answer costs so much that it is worth keeping for as long as the pixels are the same.
    fn is_slow(&self) -> bool {
        false
    }

    /// Asks as the runtime would be asked. Call [`Self::answer`] when all is idle again.
    fn ask(&mut self, question: Question, handles: &[usize]);

    /// Whether a part of the answer has not come, although all is idle.
    fn is_answering(&self) -> bool {
        false
    }

    /// The records that have come in.
    fn answer(&mut self, windows: &Windows) -> Vec<u8>;

    /// Asks for direct input. Call [`Self::has_operated`] when all is idle again.
    fn operate(&mut self, _verb: Verb, _handle: usize, _argument: &[u8]) {}

    fn has_operated(&mut self) -> bool {
        false
    }

    /// Asks for what has run since the last time. Returns whether there is an answer to wait for.
    fn request_coverage(&mut self) -> bool {
        false
    }
}

/// The area for a left, a top, a width and a height, unless it is far beyond any screen.
pub fn to_area([x, y, width, height]: [i32; 4]) -> Option<Area> {
    let size = |size: i32| u16::try_from(size.min(i16::MAX.into())).ok();
    Some(Area::new(
        x.try_into().ok()?,
        y.try_into().ok()?,
        size(width)?,
        size(height)?,
    ))
}

/// The window that is most like an area, at the place where its program takes it to be. Among equals it
/// is the topmost. On Wayland a program knows no place, and counts from `corner` or from its surface.
pub fn window_of(area: Area, corner: Option<Pixel>, windows: &Windows) -> Option<OpenWindow> {
    let size = |area: Area| u64::from(area.width) * u64::from(area.height);
    let likeness = |window: &OpenWindow| {
        let common = size(window.area.overlap(area)?);
        Some(1000 * common / (size(window.area) + size(area) - common))
    };
    let as_known = |window: &OpenWindow| {
        let (x, y) = match (window.shadow, corner) {
            (None, _) => (window.area.x, window.area.y),
            (Some((left, top)), Some((x, y))) => (x.saturating_sub(left), y.saturating_sub(top)),
            (Some(_), None) => (0, 0),
        };
        let area = Area {
            x,
            y,
            ..window.area
        };
        OpenWindow { area, ..*window }
    };
    let all = windows.managed.iter().map(as_known);
    all.filter(|window| likeness(window).is_some())
        .max_by_key(likeness)
}

/// An area on the screen as a record has it.
pub fn within(window: OpenWindow, area: Area) -> [i16; 4] {
    let (x, y) = (
        area.x.saturating_sub(window.area.x),
        area.y.saturating_sub(window.area.y),
    );
    [x, y, area.width.cast_signed(), area.height.cast_signed()]
}
