//! From the places of a script to the pixels of a screen, and back.

use super::{Area, Kind, Screen, Widget, Window};
use crate::case::{Action, Anchor, Coordinate, Place, Point};

/// From the top left of the screen.
pub type Pixel = (i16, i16);

impl Screen {
    /// The window that has the keyboard.
    pub fn active(&self) -> Option<&Window> {
        self.windows
            .iter()
            .find(|window| window.kind != Kind::Popup)
    }

    /// How a script says a pixel: from the corner of the topmost window.
    pub fn point_at(&self, (x, y): Pixel) -> (Point, Anchor) {
        let top = self.windows.first();
        let corner = top.map(|window| window.area).unwrap_or_default();
        let point = Point {
            x: Coordinate::pixels(x.saturating_sub(corner.x)),
            y: Coordinate::pixels(y.saturating_sub(corner.y)),
        };
        match top {
            Some(window) if window.kind == Kind::Popup => (point, Anchor::Popup),
            _ => (point, Anchor::Active),
        }
    }

    fn locate(&self, point: Point, anchor: Anchor, first: Option<Area>) -> Option<Pixel> {
        let area = match anchor {
            Anchor::First => first?,
            Anchor::Active => self.active()?.area,
            Anchor::Popup => self.windows.first()?.area,
            Anchor::Screen => self.size,
        };
        Some((
            i16::try_from(i32::from(area.x) + point.x.within(area.width)).ok()?,
            i16::try_from(i32::from(area.y) + point.y.within(area.height)).ok()?,
        ))
    }

    /// The pixels that an action is about: none for a key, and two for a drag. `first` is the window
    /// that was active when the run began.
    pub fn path(&self, action: &Action, first: Option<Area>) -> Vec<Pixel> {
        let spot = |name| self.find(name).map(Widget::spot);
        let ends = |part| match (part, Action::place(part)) {
            (Action::Drag(from, to, anchor), _) => {
                [from, to].map(|point| self.locate(*point, *anchor, first))
            }
            (Action::Expect(expectation), _) => [spot(&expectation.widget), None],
            (_, Some(Place::Point(point, anchor))) => [self.locate(*point, *anchor, first), None],
            (Action::TryClick(name), _) | (_, Some(Place::Widget(name))) => [spot(name), None],
            (_, None) => [None; 2],
        };
        action.parts().iter().flat_map(ends).flatten().collect()
    }
}
