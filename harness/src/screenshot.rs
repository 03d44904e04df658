//! A picture of the screen.

use std::io;

use serde::{Deserialize, Serialize};

use crate::screen::Area;

const NO_POINTER: (i16, i16) = (-100, -100);

/// A picture of the screen, or of a part of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Screenshot {
    /// In pixels.
    pub width: u16,
    /// In pixels.
    pub height: u16,
    /// Blue, green, red and an unused byte for each pixel, row by row.
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
    /// Where the pointer is, which the picture does not show.
    pub pointer: (i16, i16),
}

impl Screenshot {
    /// Red, green and blue for each pixel, row by row.
    pub fn pixels(&self) -> impl Iterator<Item = [u8; 3]> {
        let pixels = self.bytes.as_chunks().0.iter();
        pixels.map(|&[blue, green, red, _]| [red, green, blue])
    }

    /// The part of it in an area, or all of it if none is.
    #[must_use]
    pub fn cropped(&self, area: Area) -> Self {
        let whole = Area::new(0, 0, self.width, self.height);
        let part = area.overlap(whole).unwrap_or(whole);
        let (left, top) = (
            usize::from(part.x.unsigned_abs()),
            usize::from(part.y.unsigned_abs()),
        );
        let rows = self.bytes.chunks(4 * usize::from(self.width)).skip(top);
        let parts = rows
            .take(part.height.into())
            .flat_map(|row| &row[4 * left..][..4 * usize::from(part.width)]);
        Self {
            width: part.width,
            height: part.height,
            bytes: parts.copied().collect(),
            pointer: (self.pointer.0 - part.x, self.pointer.1 - part.y),
        }
    }

    /// This picture on the left, and another on its right.
    #[must_use]
    pub fn beside(&self, right: &Self) -> Self {
        const GAP: u16 = 16;
        let (start, height) = (self.width + GAP, self.height.max(right.height));
        let mut both = Self::black(Area::new(0, 0, start + right.width, height));
        let stride = 4 * usize::from(both.width);
        for (part, left) in [(self, 0), (right, start)] {
            let rows = part.bytes.chunks(4 * usize::from(part.width));
            for (row, place) in rows.zip(both.bytes.chunks_mut(stride)) {
                place[4 * usize::from(left)..][..row.len()].copy_from_slice(row);
            }
        }
        both
    }

    /// Draws a red ring with white edges around a pixel.
    pub fn mark(&mut self, (x, y): (i16, i16)) {
        const RADIUS: i32 = 17;
        let (width, height) = (i32::from(self.width), i32::from(self.height));
        for row in (i32::from(y) - RADIUS).max(0)..(i32::from(y) + RADIUS).min(height) {
            for column in (i32::from(x) - RADIUS).max(0)..(i32::from(x) + RADIUS).min(width) {
                let square = (column - i32::from(x)).pow(2) + (row - i32::from(y)).pow(2);
                let colour = match square.isqrt() {
                    12..15 => [32, 32, 224],
                    11 | 15 => [255; 3],
                    _ => continue,
                };
                let start = 4 * (row * width + column).unsigned_abs() as usize;
                self.bytes[start..start + 3].copy_from_slice(&colour);
            }
        }
    }

    /// Paints an area grey.
    pub fn cover(&mut self, area: Area) {
        let width = usize::from(self.width);
        for (index, pixel) in self.bytes.chunks_mut(4).enumerate() {
            let place = (i16::try_from(index % width), i16::try_from(index / width));
            if matches!(place, (Ok(x), Ok(y)) if area.contains((x, y))) {
                pixel[..3].fill(96);
            }
        }
    }

    /// This picture in another size, shrunk if need be, with black to its right and below.
    pub(crate) fn fitted(&self, width: u16, height: u16) -> Self {
        let stride = self.width.div_ceil(width).max(self.height.div_ceil(height));
        let mut fitted = Self::black(Area::new(0, 0, width, height));
        let rows = self
            .bytes
            .chunks(4 * usize::from(self.width))
            .step_by(stride.into());
        for (row, place) in rows.zip(fitted.bytes.chunks_mut(4 * usize::from(width))) {
            for (pixel, place) in row
                .chunks(4)
                .step_by(stride.into())
                .zip(place.chunks_mut(4))
            {
                place.copy_from_slice(pixel);
            }
        }
        fitted
    }

    /// A picture that shows nothing.
    pub(crate) fn black(size: Area) -> Self {
        let (width, height) = (size.width.max(1), size.height.max(1));
        Self {
            width,
            height,
            bytes: vec![0; 4 * usize::from(width) * usize::from(height)],
            pointer: NO_POINTER,
        }
    }

    /// Reads a PNG file with eight bits for each of red, green and blue.
    pub fn of_png(file: &[u8]) -> Option<Self> {
        let mut reader = png::Decoder::new(io::Cursor::new(file)).read_info().ok()?;
        let size = (
            reader.info().width.try_into().ok()?,
            reader.info().height.try_into().ok()?,
        );
        let mut samples = vec![0; reader.output_buffer_size().filter(|size| *size < 1 << 28)?];
        let frame = reader.next_frame(&mut samples).ok()?;
        let channels = frame.color_type.samples();
        let pixels = samples.chunks_exact(channels);
        (channels >= 3 && frame.bit_depth == png::BitDepth::Eight).then(|| Self {
            width: size.0,
            height: size.1,
            bytes: pixels
                .flat_map(|pixel| [pixel[2], pixel[1], pixel[0], 0])
                .collect(),
            pointer: NO_POINTER,
        })
    }

    /// The contents of a PNG file.
    pub fn to_png(&self) -> io::Result<Vec<u8>> {
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, self.width.into(), self.height.into());
        encoder.set_color(png::ColorType::Rgb);
        let pixels: Vec<_> = self.pixels().collect();
        encoder
            .write_header()?
            .write_image_data(pixels.as_flattened())?;
        Ok(file)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tall_screen_is_shrunk_to_fit() {
        let tall = Screenshot {
            width: 3,
            height: 4,
            bytes: (0..12).flat_map(|pixel| [pixel; 4]).collect(),
            pointer: (0, 0),
        };
        let blues: Vec<_> = tall.fitted(3, 2).pixels().map(|[.., blue]| blue).collect();
        assert_eq!(blues, [0, 2, 0, 6, 8, 0]);
    }

    #[test]
    fn a_mark_and_a_crop_may_reach_over_the_edge() {
        let mut screen = Screenshot {
            width: 40,
            height: 30,
            bytes: vec![0; 4 * 40 * 30],
            pointer: (0, 0),
        };
        screen.mark((39, 0));
        let part = screen.cropped(Area::new(26, -5, 100, 6));
        assert_eq!((part.width, part.height), (14, 1));
        assert_eq!(part.pixels().next(), Some([224, 32, 32]));
    }
}
