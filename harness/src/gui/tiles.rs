//! Digests of the pixels of a window whose widgets cannot be read, and the changes between two.

use std::hash::{Hash, Hasher};

use crate::screen::{Area, PixelDigest, Role, Widget};

/// Changes are told by squares of this many pixels a side.
const TILE: u16 = 16;
/// The coarse digest has this many patches a side.
const PATCHES: usize = 6;
const MOST_CHANGES: usize = 8;

/// A digest of each tile of a window, row by row.
#[derive(Clone)]
pub struct Tiles {
    area: Area,
    digests: Vec<u64>,
    coarse: u64,
}

impl Tiles {
    pub fn of_pixels(area: Area, pixels: &[[u8; 4]]) -> Self {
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
            digests: tiles,
            coarse: digest(commonest),
        }
    }

    pub fn digest(&self) -> PixelDigest {
        PixelDigest {
            exact: digest(&self.digests),
            coarse: self.coarse,
        }
    }

    /// A box around each of the largest groups of changed tiles. What has just appeared in a canvas
    /// is often a menu or a button.
    pub fn changes_since(&self, before: &Self) -> Vec<Widget> {
        let columns = self.area.width.div_ceil(TILE);
        let mut boxes: Vec<[u16; 4]> = Vec::new();
        let pairs = self.digests.iter().zip(&before.digests).zip(0_u16..);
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
            self.area.overlap(Area::new(
                self.area.x.saturating_add_unsigned(left * TILE),
                self.area.y.saturating_add_unsigned(top * TILE),
                (right - left) * TILE,
                (bottom - top) * TILE,
            ))
        });
        let mut areas: Vec<_> = areas.collect();
        areas.sort_by_key(|area| std::cmp::Reverse(area.size()));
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

    /// A white window with black boxes in it.
    fn tiles(boxes: &[Area]) -> Tiles {
        let is_black = |index: i16| {
            boxes
                .iter()
                .any(|one| one.contains((index % 192, index / 192)))
        };
        let pixels: Vec<_> = (0..192 * 96)
            .map(|index| [if is_black(index) { 0 } else { 255 }; 4])
            .collect();
        Tiles::of_pixels(Area::new(0, 0, 192, 96), &pixels)
    }

    #[test]
    fn each_change_gets_a_box() {
        let changes =
            tiles(&[Area::new(100, 20, 40, 40), Area::new(1, 1, 1, 1)]).changes_since(&tiles(&[]));
        let areas: Vec<_> = changes.iter().map(|change| change.area).collect();
        assert_eq!(areas, [Area::new(96, 16, 48, 48), Area::new(0, 0, 16, 16)]);
    }

    #[test]
    fn only_a_large_change_alters_the_coarse_digest() {
        let [blank, dot, panel] = [
            &[][..],
            &[Area::new(16, 16, 2, 2)],
            &[Area::new(0, 0, 96, 48)],
        ]
        .map(|boxes| tiles(boxes).digest());
        assert!(dot.exact != blank.exact && dot.coarse == blank.coarse);
        assert_ne!(panel.coarse, blank.coarse);
    }
}
