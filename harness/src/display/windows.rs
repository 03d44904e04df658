//! What the window manager knows: which windows are open, where, and which is active.

use crate::case::{Anchor, Point};
use crate::screen::{Area, Pixel};

/// The size and resolution of the private screen.
pub const WIDTH: u16 = 1280;
pub const HEIGHT: u16 = 900;
pub const DPI: u16 = 96;
pub const WHOLE_SCREEN: Area = Area::new(0, 0, WIDTH, HEIGHT);

/// The number by which the display server and the toolkits know a window.
pub type WindowId = u32;

/// Raw files click up to 10 pixels left of a window, which must still be on the screen.
const MARGIN: i16 = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OpenWindow {
    pub id: WindowId,
    pub area: Area,
    /// The window that it is a dialog of.
    pub parent: Option<WindowId>,
    /// Whether it keeps input from the application's other windows.
    pub is_modal: bool,
    /// On Wayland, how far its surface reaches beyond it to the left and upwards.
    pub shadow: Option<Pixel>,
}

impl OpenWindow {
    /// The part of the window that is on the screen.
    pub fn visible_area(self) -> Option<Area> {
        self.area.overlap(WHOLE_SCREEN)
    }

    /// What shows of a widget, given its left, top, width and height as its toolkit counts them.
    ///
    /// On Wayland a widget may lie outside the window: in a subsurface, or in a part that the window
    /// will have once it has been painted.
    pub fn locate_widget(self, [x, y, width, height]: [i16; 4]) -> Option<Area> {
        let (left, top) = self.shadow.unwrap_or_default();
        let area = Area::new(
            self.area.x.checked_add(x)?.checked_sub(left)?,
            self.area.y.checked_add(y)?.checked_sub(top)?,
            width.try_into().ok()?,
            height.try_into().ok()?,
        );
        area.overlap(
            self.shadow
                .map_or(self.visible_area(), |_| Some(WHOLE_SCREEN))?,
        )
    }
}

/// The nearest place in which as much of a window as possible is on the screen. The screen's first
/// pixel stays free, since the pointer rests there.
pub fn on_screen(area: Area) -> (i16, i16) {
    let fit = |start: i16, size: u16, screen: u16| {
        let last = screen.saturating_sub(size).cast_signed();
        start.min(last.max(1))
    };
    (
        fit(area.x, area.width, WIDTH),
        fit(area.y, area.height, HEIGHT),
    )
}

/// The open windows. A snapshot keeps them beside the display server that they describe.
#[derive(Clone, Debug, Default)]
pub struct Windows {
    /// The active one comes last.
    pub managed: Vec<OpenWindow>,
    /// Menus, the newest last.
    pub popups: Vec<OpenWindow>,
    /// The window that was active when the run began, as it was last seen.
    pub first: Option<OpenWindow>,
    /// How often a managed window has opened or closed.
    pub changes: usize,
}

impl Windows {
    pub fn active(&self) -> Option<OpenWindow> {
        self.managed.last().copied()
    }

    pub fn are_too_many(&self) -> bool {
        self.managed.len() + self.popups.len() > crate::limits::WINDOWS
    }

    /// Menus and windows, the topmost first, each with whether it is a menu.
    pub fn stack(&self) -> impl Iterator<Item = (OpenWindow, bool)> {
        let popups = self.popups.iter().rev().map(|open| (*open, true));
        popups.chain(self.managed.iter().rev().map(|open| (*open, false)))
    }

    /// Where a new window goes: a dialog over the middle of its parent, any other in the corner.
    pub fn place_for(&self, window: OpenWindow) -> (i16, i16) {
        let parent = (self.managed.iter()).find(|open| Some(open.id) == window.parent);
        let centred = |start: i16, outer: u16, inner: u16| {
            let place = i32::from(start) + (i32::from(outer) - i32::from(inner)) / 2;
            i16::try_from(place).unwrap_or(MARGIN).max(MARGIN)
        };
        let (x, y) = parent.map_or((MARGIN, MARGIN), |OpenWindow { area, .. }| {
            (
                centred(area.x, area.width, window.area.width),
                centred(area.y, area.height, window.area.height),
            )
        });
        on_screen(Area {
            x,
            y,
            ..window.area
        })
    }

    pub fn moved(&mut self, id: WindowId, area: Area) {
        let all = self
            .managed
            .iter_mut()
            .chain(&mut self.popups)
            .chain(&mut self.first);
        all.filter(|open| open.id == id)
            .for_each(|open| open.area = area);
    }

    /// Returns whether it was the active window.
    pub fn closed(&mut self, id: WindowId) -> bool {
        let was_active = self.active().is_some_and(|active| active.id == id);
        self.changes += usize::from(self.managed.iter().any(|open| open.id == id));
        self.managed.retain(|open| open.id != id);
        self.popups.retain(|open| open.id != id);
        was_active
    }

    /// The place on the screen that a point means.
    pub fn locate(&self, point: Point, anchor: Anchor) -> (i16, i16) {
        let chosen = match anchor {
            Anchor::Active | Anchor::Screen => None,
            Anchor::First => self.first,
            Anchor::Popup => self.popups.last().copied(),
        };
        let area = chosen
            .or(self.active())
            .or(self.first)
            .map(|open| open.area)
            .unwrap_or_default();
        let area = match anchor {
            Anchor::Screen => WHOLE_SCREEN,
            _ => area,
        };
        let on_screen =
            |place: i32, size: u16| i16::try_from(place.clamp(0, i32::from(size) - 1)).unwrap_or(0);
        (
            on_screen(i32::from(area.x) + point.x.within(area.width), WIDTH),
            on_screen(i32::from(area.y) + point.y.within(area.height), HEIGHT),
        )
    }

    /// Makes the window under a click the active one, and returns it if that is a change. An open
    /// menu takes the click for itself, and a dialog stays above its parent.
    pub fn clicked(&mut self, place: (i16, i16)) -> Option<WindowId> {
        let index = self
            .managed
            .iter()
            .rposition(|open| open.area.contains(place))?;
        let id = self.managed[index].id;
        let has_dialog = self.managed.iter().any(|open| open.parent == Some(id));
        if index + 1 == self.managed.len() || has_dialog || !self.popups.is_empty() {
            return None;
        }
        self.managed[index..].rotate_left(1);
        Some(id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn open(id: WindowId, x: i16, size: u16, parent: Option<WindowId>) -> OpenWindow {
        OpenWindow {
            id,
            area: Area::new(x, 20, size, size),
            parent,
            is_modal: false,
            shadow: None,
        }
    }

    #[test]
    fn a_dialog_is_centred_but_keeps_off_the_edge() {
        let windows = Windows {
            managed: vec![open(1, 20, 400, None)],
            ..Windows::default()
        };
        assert_eq!(windows.place_for(open(2, 0, 100, Some(1))), (170, 170));
        assert_eq!(windows.place_for(open(2, 0, 800, Some(1))), (20, 20));
    }

    #[test]
    fn a_large_window_gives_up_the_margin() {
        let place = |size| Windows::default().place_for(open(1, 0, size, None));
        assert_eq!([880, 890, 1280].map(place), [(20, 20), (20, 10), (1, 1)]);
    }

    #[test]
    fn a_click_activates_a_window_unless_it_has_a_dialog() {
        let with_second = |parent| Windows {
            managed: vec![open(1, 20, 400, None), open(2, 200, 100, parent)],
            ..Windows::default()
        };
        assert_eq!(with_second(None).clicked((30, 30)), Some(1));
        assert_eq!(with_second(Some(1)).clicked((30, 30)), None);
    }
}
