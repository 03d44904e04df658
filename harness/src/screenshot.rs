//! A picture of the screen.

use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

/// A picture of the whole screen.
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

    /// Writes it as a PNG file.
    pub fn save(&self, path: &Path) -> io::Result<()> {
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, self.width.into(), self.height.into());
        encoder.set_color(png::ColorType::Rgb);
        encoder.set_compression(png::Compression::Fast);
        let pixels: Vec<_> = self.pixels().collect();
        encoder
            .write_header()?
            .write_image_data(pixels.as_flattened())?;
        std::fs::write(path, file)
    }
}
