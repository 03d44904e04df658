//! A run that looks at the screen before each action.

use pixelfuzz_harness::case::{Action, Anchor, Place};
use pixelfuzz_harness::screen::{Area, Kind, Screen};
use pixelfuzz_harness::{Device, Result};

/// What an action found.
#[derive(Default)]
pub struct Stop {
    /// How many windows were open. What happens in a menu or a dialog is deeper than what opened it.
    pub depth: usize,
    /// Other ways to say where it happened, the most readable first.
    pub places: Vec<Place>,
}

/// Returns a stop for each action.
pub fn tour(device: &mut dyn Device, actions: &[Action]) -> Result<Vec<Stop>> {
    let mut run = device.start()?;
    let (mut stops, mut first) = (Vec::new(), None);
    for (index, action) in actions.iter().enumerate() {
        let screen = run.screen()?;
        let first = *first.get_or_insert(area_of(&screen, Anchor::Active));
        stops.push(Stop {
            depth: screen.windows.len(),
            places: places(&screen, first, action).unwrap_or_default(),
        });
        // The last may be the one that hangs.
        if index + 1 < actions.len() {
            run.step(action)?;
        }
    }
    run.finish().map(|_| stops)
}

fn area_of(screen: &Screen, anchor: Anchor) -> Option<Area> {
    let mut windows = screen.windows.iter();
    let window = windows.find(|window| anchor == Anchor::Popup || window.kind != Kind::Popup);
    window.map(|window| window.area)
}

fn places(screen: &Screen, first: Option<Area>, action: &Action) -> Option<Vec<Place>> {
    let Place::Point(point, anchor) = action.place()? else {
        return None;
    };
    let area = match anchor {
        Anchor::First => first,
        _ => area_of(screen, *anchor),
    }?;
    let pixel = (
        i16::try_from(i32::from(area.x) + point.x.within(area.width)).ok()?,
        i16::try_from(i32::from(area.y) + point.y.within(area.height)).ok()?,
    );
    let (point, anchor) = screen.point_at(pixel);
    let named = screen.named_at(pixel).map(|(_, name)| Place::Widget(name));
    Some(
        named
            .into_iter()
            .chain([Place::Point(point, anchor)])
            .collect(),
    )
}
