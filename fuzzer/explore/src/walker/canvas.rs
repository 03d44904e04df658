//! Gestures on the area in which an application draws its document.
//!
//! A gesture should often meet what an earlier one has drawn. So its points come from a coarse grid, from
//! earlier gestures, and from the items of a scene.

use pixelfuzz_harness::case::{Action, Button, Direction, Modifier, Place};
use pixelfuzz_harness::screen::{Area, Kind, Pixel, Role, Screen};

use super::moves::key;
use crate::rng::Rng;

/// A smaller canvas is a ruler, a preview or a colour.
const LEAST_SIDE: u16 = 100;
/// Only so many of the last gestures are returned to.
const RECENT_GESTURES: usize = 12;

/// Where gestures go.
pub struct Canvas {
    area: Area,
    grid: Vec<Pixel>,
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

/// Whether an action may have left something on a canvas.
pub fn may_draw(action: &Action) -> bool {
    matches!(
        action,
        Action::Drag(..) | Action::Click(Button::Left, Place::Point(..))
    )
}

impl Canvas {
    /// The largest one of the topmost window.
    pub fn of(screen: &Screen) -> Option<Self> {
        let top = screen.windows.first().filter(|_| screen.look.is_none())?;
        let canvases = screen.top_layer().filter(|one| one.role.is_canvas());
        let large =
            (canvases.map(|one| one.area)).filter(|one| one.width.min(one.height) >= LEAST_SIDE);
        if let Some(area) = large.max_by_key(|one| one.size()) {
            let grid = grid(area, 4, 3).collect();
            return Some(Self { area, grid });
        }
        // Not every canvas can be told from a container, so the main window has one if much of it has no widget.
        let area = top.area.overlap(screen.size)?;
        let is_free = |pixel: &Pixel| !top.widgets.iter().any(|one| one.area.contains(*pixel));
        let grid: Vec<_> = grid(area, 6, 4).filter(is_free).collect();
        let is_canvas = top.kind == Kind::Window && screen.windows.len() == 1 && grid.len() >= 8;
        is_canvas.then_some(Self { area, grid })
    }

    /// The places where something may be: the shapes, or else the points of `earlier` gestures, and the
    /// middles of the lines and of the boxes' sides between them.
    fn marks(&self, screen: &Screen, earlier: &[Action]) -> Vec<Pixel> {
        let shapes = screen.top_layer().filter(|one| one.role == Role::Shape);
        let mut marks: Vec<_> = shapes.map(|shape| shape.area.middle()).collect();
        if marks.is_empty() {
            let recent = &earlier[earlier.len().saturating_sub(RECENT_GESTURES)..];
            marks.extend(recent.iter().flat_map(|action| screen.path(action, None)));
            marks.retain(|pixel| self.grid.contains(pixel));
            let between = marks.windows(2).flat_map(|ends| {
                let (x, y) = (ends[0].0.midpoint(ends[1].0), ends[0].1.midpoint(ends[1].1));
                [(x, y), (x, ends[0].1)]
            });
            marks.extend(between.collect::<Vec<_>>());
        }
        marks
    }

    pub fn click(&self, screen: &Screen, rng: &mut Rng) -> Action {
        let (point, anchor) = screen.point_at(rng.pick(&self.grid));
        Action::click(Place::Point(point, anchor))
    }

    /// Often begins where something may be.
    pub fn drag(&self, screen: &Screen, earlier: &[Action], rng: &mut Rng) -> Action {
        let mark = rng
            .any(&self.marks(screen, earlier))
            .copied()
            .filter(|_| rng.one_in(2));
        let (from, anchor) = screen.point_at(mark.unwrap_or_else(|| rng.pick(&self.grid)));
        Action::Drag(from, screen.point_at(rng.pick(&self.grid)).0, anchor)
    }

    /// Returns one gesture, or the few that belong together.
    pub fn gestures(&self, screen: &Screen, earlier: &[Action], rng: &mut Rng) -> Vec<Action> {
        let marks = self.marks(screen, earlier);
        let [(one, anchor), (two, _), (three, _), (mark, _)] = [3, 3, 3, 1].map(|odds| {
            let mark = rng.any(&marks).copied().filter(|_| rng.one_in(odds));
            screen.point_at(mark.unwrap_or_else(|| rng.pick(&self.grid)))
        });
        let [first, second, third, marked] =
            [one, two, three, mark].map(|at| Place::Point(at, anchor));
        let click = Action::click;
        let mut actions = match rng.below(32) {
            0..=4 => vec![click(first)],
            5..=6 => vec![click(marked)],
            7..=9 => vec![click(first), click(second)],
            10 => vec![click(first), click(second), click(third)],
            // A line of many points ends in one of these ways.
            11 => vec![click(first), click(second), Action::DoubleClick(third)],
            12 => vec![
                click(first),
                click(second),
                Action::Click(Button::Right, third),
            ],
            13..=19 => vec![Action::Drag(one, two, anchor)],
            20 => vec![Action::Drag(mark, two, anchor)],
            21 => {
                let corners: Vec<_> = grid(self.area, 15, 15).collect();
                let [(from, _), (to, _)] =
                    [0, corners.len() - 1].map(|at| screen.point_at(corners[at]));
                vec![Action::Drag(from, to, anchor)]
            }
            22..=24 => vec![Action::Click(Button::Right, marked)],
            25..=26 => vec![Action::DoubleClick(marked)],
            27 => vec![
                click(marked),
                key(rng.pick(&["Delete", "Return", "Right", "F2"])),
            ],
            28 => vec![
                click(first),
                Action::Type(rng.pick(&["abc", "1", "a b\nc"]).into()),
            ],
            29 => {
                let key = key(rng.pick(&["Escape", "Delete", "ctrl+z", "Return"]));
                vec![
                    Action::Press(first),
                    Action::Move(second),
                    key,
                    Action::Release(third),
                ]
            }
            30 => vec![Action::Move(marked)],
            _ => vec![Action::Scroll(rng.pick(&Direction::ALL).0, 1, first)],
        };
        if rng.one_in(8) {
            let held = rng.pick(&[Modifier::Shift, Modifier::Ctrl]);
            actions.insert(0, Action::Hold(vec![held]));
        }
        actions
    }
}
