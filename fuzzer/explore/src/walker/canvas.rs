//! Gestures on the area in which an application draws its document.
//!
//! Their points come from a coarse grid, so that a gesture often meets what an earlier one has drawn.

use pixelfuzz_harness::case::{Action, Button, Direction, Place};
use pixelfuzz_harness::screen::{Area, Kind, Pixel, Role, Screen};

use super::moves::key;
use crate::rng::Rng;

/// Returns the grid on the topmost window's canvas, or nothing if it has none.
pub fn points(screen: &Screen) -> Vec<Pixel> {
    /// A canvas fills at least this part of its window, as a divisor.
    const LEAST_SHARE: u32 = 5;
    let size = |area: Area| u32::from(area.width) * u32::from(area.height);
    let Some(top) = screen.windows.first() else {
        return Vec::new();
    };
    let Some(window) = top
        .area
        .overlap(screen.size)
        .filter(|_| screen.look.is_none())
    else {
        return Vec::new();
    };
    let canvases = screen.top_layer().filter(|one| one.role == Role::Canvas);
    let largest = canvases.map(|one| one.area).max_by_key(|area| size(*area));
    if let Some(canvas) = largest.filter(|area| size(*area) * LEAST_SHARE > size(window)) {
        return grid(canvas, 4, 3).collect();
    }
    // Toolkits do not tell a canvas of the application's own class from a container, so the main
    // window has one if much of it has no widget.
    let is_free = |pixel: &Pixel| !top.widgets.iter().any(|one| one.area.contains(*pixel));
    let free: Vec<_> = grid(window, 6, 4).filter(is_free).collect();
    let is_canvas = top.kind == Kind::Window && screen.windows.len() == 1 && free.len() >= 8;
    if is_canvas { free } else { Vec::new() }
}

fn grid(area: Area, columns: u16, rows: u16) -> impl Iterator<Item = Pixel> {
    (0..columns * rows).map(move |index| {
        let x = area.width / (columns + 1) * (index % columns + 1);
        let y = area.height / (rows + 1) * (index / columns + 1);
        (
            area.x.saturating_add_unsigned(x),
            area.y.saturating_add_unsigned(y),
        )
    })
}

/// Returns one gesture, or the few that a tool may need for a shape.
pub fn gestures(screen: &Screen, rng: &mut Rng) -> Vec<Action> {
    let points = points(screen);
    let [(one, anchor), (two, _), (three, _)] =
        [(); 3].map(|()| screen.point_at(rng.pick(&points)));
    let [first, second, third] = [one, two, three].map(|point| Place::Point(point, anchor));
    match rng.below(20) {
        0..=5 => vec![Action::click(first)],
        6..=7 => vec![Action::click(first), Action::click(second)],
        8 => [first, second, third].map(Action::click).into(),
        9..=14 => vec![Action::Drag(one, two, anchor)],
        15..=16 => vec![Action::Click(Button::Right, first)],
        17 => vec![Action::DoubleClick(first)],
        18 => {
            let key = key(rng.pick(&["Escape", "Delete", "ctrl+z", "Return"]));
            vec![
                Action::Press(first),
                Action::Move(second),
                key,
                Action::Release(third),
            ]
        }
        _ => vec![Action::Scroll(rng.pick(&Direction::ALL).0, 1, first)],
    }
}
