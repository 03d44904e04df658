//! What can be told of a window whose toolkit says nothing: its child windows, and its pixels.

use std::hash::{Hash, Hasher};

use x11rb::protocol::xproto::{ConnectionExt as _, ImageFormat, MapState, Window};

use super::desktop::{Desktop, if_still_there};
use super::tree::showing;
use super::windows::Open;
use crate::Result;
use crate::screen::{Area, Look, Role, Widget};

/// Changes are told by squares of this many pixels a side.
const TILE: u16 = 16;
/// The coarse look has this many patches a side.
const PATCHES: usize = 6;
const MOST_CHANGES: usize = 8;
const MOST_LEAVES: usize = 512;

/// The windows in `top` that have no children. In Xt, Motif and Tk each widget is a window.
pub fn leaves(desktop: &Desktop, top: Open) -> Result<Vec<Widget>> {
    let connection = &desktop.connection;
    let mut found = Vec::new();
    // Each with its whole area and the part of it that shows. One level is asked for at a time.
    let mut level: Vec<(Window, Area, Area)> = showing(top)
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
        found.extend(showing(top).map(|area| Widget::new(Role::Canvas, area)));
    }
    found.sort_by_key(|widget| (widget.area.y, widget.area.x));
    Ok(found)
}

/// A digest of each tile of a window, row by row.
#[derive(Clone)]
pub struct Picture {
    area: Area,
    tiles: Vec<u64>,
    coarse: u64,
}

impl Picture {
    pub fn of(desktop: &Desktop, window: Open) -> Result<Option<Self>> {
        let Some(
            area @ Area {
                x,
                y,
                width,
                height,
            },
        ) = showing(window)
        else {
            return Ok(None);
        };
        let asked = desktop.connection.get_image(
            ImageFormat::Z_PIXMAP,
            desktop.root,
            x,
            y,
            width,
            height,
            u32::MAX,
        )?;
        Ok(if_still_there(asked)?.map(|image| Self::of_pixels(area, image.data.as_chunks().0)))
    }

    fn of_pixels(area: Area, pixels: &[[u8; 4]]) -> Self {
        let (width, tile) = (usize::from(area.width), usize::from(TILE));
        let columns = width.div_ceil(tile);
        let mut tiles = vec![0_u64; columns * usize::from(area.height).div_ceil(tile)];
        // For each patch, how many tiles begin with each of 64 colours.
        let mut votes = [[0_u16; 64]; PATCHES * PATCHES];
        for (y, row) in pixels
            .chunks_exact(width)
            .take(area.height.into())
            .enumerate()
        {
            for (column, part) in row.chunks(tile).enumerate() {
                let digest = &mut tiles[y / tile * columns + column];
                for pixel in part {
                    *digest = digest
                        .rotate_left(7)
                        .wrapping_add(u32::from_ne_bytes(*pixel).into());
                }
                *digest = digest.wrapping_mul(0x9e37_79b9_7f4a_7c15);
                if y % 4 == 0 {
                    let colour = part[0][..3]
                        .iter()
                        .fold(0, |all, shade| all * 4 + shade / 64);
                    let patch = y * PATCHES / usize::from(area.height) * PATCHES
                        + column * PATCHES / columns;
                    votes[patch][usize::from(colour)] += 1;
                }
            }
        }
        let commonest = votes.map(|votes| (0..64).max_by_key(|colour| votes[*colour]));
        Self {
            area,
            tiles,
            coarse: digest(commonest),
        }
    }

    pub fn look(&self) -> Look {
        Look {
            exact: digest(&self.tiles),
            coarse: self.coarse,
        }
    }

    /// A box around each of the largest groups of changed tiles. What has just appeared in a canvas
    /// is often a menu or a button.
    pub fn changes_since(&self, before: &Self) -> Vec<Widget> {
        let columns = self.area.width.div_ceil(TILE);
        let mut boxes: Vec<[u16; 4]> = Vec::new();
        let pairs = self.tiles.iter().zip(&before.tiles).zip(0_u16..);
        for (_, index) in pairs.filter(|((now, then), _)| self.area == before.area && now != then) {
            let (column, row) = (index % columns, index / columns);
            let mut grown = [column, row, column + 1, row + 1];
            boxes.retain(|&[left, top, right, bottom]| {
                let touches = (left..=right + 1).contains(&(column + 1)) && row <= bottom;
                if touches {
                    grown = [
                        grown[0].min(left),
                        grown[1].min(top),
                        grown[2].max(right),
                        grown[3],
                    ];
                }
                !touches
            });
            boxes.push(grown);
        }
        let areas = boxes.into_iter().filter_map(|[left, top, right, bottom]| {
            self.area.overlap(Area {
                x: self.area.x.saturating_add_unsigned(left * TILE),
                y: self.area.y.saturating_add_unsigned(top * TILE),
                width: (right - left) * TILE,
                height: (bottom - top) * TILE,
            })
        });
        let mut areas: Vec<_> = areas.collect();
        areas.sort_by_key(|area| std::cmp::Reverse(u32::from(area.width) * u32::from(area.height)));
        areas
            .into_iter()
            .take(MOST_CHANGES)
            .map(|area| Widget::new(Role::Change, area))
            .collect()
    }
}

fn digest(value: impl Hash) -> u64 {
    let mut hasher = fnv::FnvHasher::default();
    value.hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn area(x: i16, y: i16, width: u16, height: u16) -> Area {
        Area {
            x,
            y,
            width,
            height,
        }
    }

    /// A white window with black boxes in it.
    fn picture(boxes: &[Area]) -> Picture {
        let is_black = |index: i16| {
            boxes
                .iter()
                .any(|one| one.contains((index % 192, index / 192)))
        };
        let pixels: Vec<_> = (0..192 * 96)
            .map(|index| [if is_black(index) { 0 } else { 255 }; 4])
            .collect();
        Picture::of_pixels(area(0, 0, 192, 96), &pixels)
    }

    #[test]
    fn each_change_gets_a_box() {
        let changes =
            picture(&[area(100, 20, 40, 40), area(1, 1, 1, 1)]).changes_since(&picture(&[]));
        let areas: Vec<_> = changes.iter().map(|change| change.area).collect();
        assert_eq!(areas, [area(96, 16, 48, 48), area(0, 0, 16, 16)]);
    }

    #[test]
    fn only_a_large_change_alters_the_coarse_look() {
        let [blank, dot, panel] = [&[][..], &[area(16, 16, 2, 2)], &[area(0, 0, 96, 48)]]
            .map(|boxes| picture(boxes).look());
        assert!(dot.exact != blank.exact && dot.coarse == blank.coarse);
        assert_ne!(panel.coarse, blank.coarse);
    }
}
