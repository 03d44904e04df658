//! The child windows of a top-level window. In Xt, Motif and Tk each widget is one.

use x11rb::protocol::xproto::{ConnectionExt as _, MapState, Window};

use super::connection::{Connection, if_still_there};
use crate::display::server::Result;
use crate::display::windows::OpenWindow;
use crate::screen::{Area, Role, Widget};

const MOST_LEAVES: usize = 512;

/// The windows in `top` that have no children.
pub fn leaves(connection: &Connection, top: OpenWindow) -> Result<Vec<Widget>> {
    let mut found = Vec::new();
    // Each with its whole area and the part of it that shows. One level is asked for at a time.
    let mut level: Vec<(Window, Area, Area)> = top
        .visible_area()
        .map(|part| (top.id, top.area, part))
        .into_iter()
        .collect();
    while !level.is_empty() && found.len() < MOST_LEAVES {
        let trees = level.iter().map(|(id, ..)| connection.query_tree(*id));
        let trees = trees.collect::<std::result::Result<Vec<_>, _>>()?;
        let mut asked = Vec::new();
        for (parent, tree) in level.iter().zip(trees) {
            let children = if_still_there(tree)?
                .map(|tree| tree.children)
                .unwrap_or_default();
            if children.is_empty() {
                let role = if parent.0 == top.id {
                    Role::Canvas
                } else {
                    Role::Area
                };
                found.push(Widget::new(role, parent.2));
            }
            for child in children.into_iter().take(MOST_LEAVES) {
                let cookies = (
                    connection.get_geometry(child)?,
                    connection.get_window_attributes(child)?,
                );
                asked.push((*parent, child, cookies));
            }
        }
        level.clear();
        for ((_, outer, clip), id, (geometry, attributes)) in asked {
            let (Some(geometry), Some(attributes)) =
                (if_still_there(geometry)?, if_still_there(attributes)?)
            else {
                continue;
            };
            let area = Area {
                x: outer
                    .x
                    .saturating_add(geometry.x)
                    .saturating_add_unsigned(geometry.border_width),
                y: outer
                    .y
                    .saturating_add(geometry.y)
                    .saturating_add_unsigned(geometry.border_width),
                width: geometry.width,
                height: geometry.height,
            };
            let part = area
                .overlap(clip)
                .filter(|part| part.width > 1 && attributes.map_state == MapState::VIEWABLE);
            level.extend(part.map(|part| (id, area, part)));
        }
    }
    if found.is_empty() {
        found.extend(
            top.visible_area()
                .map(|area| Widget::new(Role::Canvas, area)),
        );
    }
    found.sort_by_key(|widget| (widget.area.y, widget.area.x));
    Ok(found)
}
