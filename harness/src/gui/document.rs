//! The content of a saved document, as a text that is the same whenever it was saved.

use std::hash::Hasher;
use std::io::{self, Read};
use std::sync::LazyLock;

use regex_lite::Regex;

const GZIP: &[u8] = b"\x1f\x8b";
const PNG: &[u8] = b"\x89PNG";

/// Fails for more than `most` bytes, and for a binary format whose times could not be left out.
pub fn content(bytes: &[u8], most: usize) -> io::Result<String> {
    if bytes.starts_with(PNG) {
        return pixels(bytes, most);
    }
    let mut unpacked = Vec::new();
    let is_packed = bytes.starts_with(GZIP);
    if is_packed
        && flate2::read::GzDecoder::new(bytes)
            .take(most as u64 + 1)
            .read_to_end(&mut unpacked)?
            > most
    {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let text = str::from_utf8(if is_packed { &unpacked } else { bytes }).ok();
    let text = text.filter(|text| !text.contains('\0'));
    let text = text.ok_or_else(|| {
        io::Error::other("it is not UTF-8, such a text packed with gzip, or a PNG picture")
    })?;
    Ok(without_times(text.trim_end()))
}

fn without_times(text: &str) -> String {
    static TIME: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"(\d{4}-\d\d-\d\d[T ])?\d\d?:\d\d:\d\d([.,]\d+)?").ok());
    let mask = |line: &str| match TIME.as_ref().filter(|_| line.matches(':').nth(1).is_some()) {
        Some(time) => time.replace_all(line, "TIME").into_owned(),
        None => line.into(),
    };
    text.split_inclusive('\n').map(mask).collect()
}

/// Describes a picture by its size and a checksum.
fn pixels(bytes: &[u8], most: usize) -> io::Result<String> {
    let mut decoder = png::Decoder::new(io::Cursor::new(bytes));
    // An opaque picture may be saved with or without alpha.
    decoder.set_transformations(png::Transformations::ALPHA | png::Transformations::STRIP_16);
    let mut reader = decoder.read_info()?;
    let size = reader.output_buffer_size().filter(|size| *size <= most);
    let mut samples = vec![0; size.ok_or(io::ErrorKind::FileTooLarge)?];
    let frame = reader.next_frame(&mut samples)?;
    let mut checksum = fnv::FnvHasher::default();
    for pixel in samples.chunks(frame.color_type.samples()) {
        checksum.write(&match *pixel {
            [.., 0] => [0; 4],
            [red, green, blue, alpha] => [red, green, blue, alpha],
            _ => [pixel[0], pixel[0], pixel[0], pixel[pixel.len() - 1]],
        });
    }
    Ok(format!(
        "a picture of {}x{} pixels with the checksum {:016x}",
        frame.width,
        frame.height,
        checksum.finish()
    ))
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    const MOST: usize = 1000;

    fn packed(text: &str) -> Vec<u8> {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(text.as_bytes()).unwrap();
        encoder.finish().unwrap()
    }

    fn picture(colour: png::ColorType, samples: &[u8]) -> String {
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, 1, 1);
        encoder.set_color(colour);
        encoder
            .write_header()
            .unwrap()
            .write_image_data(samples)
            .unwrap();
        content(&file, MOST).unwrap()
    }

    #[test]
    fn a_text_is_unpacked_and_loses_its_times() {
        let text = "<a saved='2024-02-29T23:59:59.5Z'>1:2 é</a>\n";
        for bytes in [text.into(), packed(text)] {
            assert_eq!(content(&bytes, MOST).unwrap(), "<a saved='TIMEZ'>1:2 é</a>");
        }
    }

    #[test]
    fn a_picture_goes_by_its_pixels() {
        let grey = picture(png::ColorType::Grayscale, &[7]);
        assert_eq!(grey, picture(png::ColorType::Rgb, &[7; 3]));
        assert_eq!(grey, picture(png::ColorType::Rgba, &[7, 7, 7, 255]));
        assert_ne!(grey, picture(png::ColorType::Rgba, &[7, 7, 7, 254]));
        assert_ne!(grey, picture(png::ColorType::Rgb, &[7, 8, 7]));
    }

    #[test]
    fn other_files_are_refused() {
        let (large, whole) = (packed(&"a".repeat(MOST + 1)), packed("abc"));
        for bytes in [
            &large[..],
            &whole[..12],
            b"PK\x03\x04\0\0",
            b"\x89PNG\r\n",
            b"\xff",
        ] {
            assert!(content(bytes, MOST).is_err(), "{bytes:?}");
        }
    }
}
