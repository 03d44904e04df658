//! Pixels and rectangles on the screen.

use serde::{Deserialize, Serialize};

/// A place on the screen, from its top left.
pub type Pixel = (i16, i16);

/// A part of the screen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs)]
pub struct Area {
    pub x: i16,
    pub y: i16,
    pub width: u16,
    pub height: u16,
}

impl Area {
    /// How many pixels it has.
    pub fn size(self) -> u32 {
        u32::from(self.width) * u32::from(self.height)
    }

    /// The area with this top left corner and this size.
    pub const fn new(x: i16, y: i16, width: u16, height: u16) -> Self {
        Self {
            x,
            y,
            width,
            height,
        }
    }

    /// Whether a pixel is in it.
    pub fn contains(self, (x, y): Pixel) -> bool {
        let within = |at: i16, start: i16, size: u16| {
            (0..size.into()).contains(&(i32::from(at) - i32::from(start)))
        };
        within(x, self.x, self.width) && within(y, self.y, self.height)
    }

    /// The pixel in its middle.
    pub fn middle(self) -> Pixel {
        (
            self.x.saturating_add_unsigned(self.width / 2),
            self.y.saturating_add_unsigned(self.height / 2),
        )
    }

    /// What it has in common with another, if anything.
    pub fn overlap(self, other: Self) -> Option<Self> {
        let common = |one: i16, size: u16, other: i16, other_size: u16| {
            let start = one.max(other);
            let end =
                (i32::from(one) + i32::from(size)).min(i32::from(other) + i32::from(other_size));
            let size = u16::try_from(end - i32::from(start)).ok();
            Some((start, size.filter(|size| *size > 0)?))
        };
        let (x, width) = common(self.x, self.width, other.x, other.width)?;
        let (y, height) = common(self.y, self.height, other.y, other.height)?;
        Some(Self::new(x, y, width, height))
    }
}
