//! Composing a part of the screen from the clients' buffers.

use smithay::utils::{Logical, Rectangle};
use smithay::wayland::shm::{BufferData, with_buffer_contents};
use wayland_server::protocol::wl_shm::Format;

use crate::control::Bounds;
use crate::surfaces::Layer;

/// Blue, green, red and alpha. The colours have been multiplied by the last.
type Pixel = [u8; 4];

/// Paints the layers on black. A buffer with a higher scale gives the nearest of its pixels.
pub fn take(layers: &[Layer], [x, y, width, height]: Bounds) -> Vec<u8> {
    let area = Rectangle::new((x, y).into(), (width, height).into());
    let mut canvas = vec![Pixel::default(); index(width) * index(height)];
    for layer in layers {
        // Smithay disconnects a client that has cut its buffer short.
        let _ = with_buffer_contents(&layer.picture.buffer, |start, length, buffer| {
            #[expect(unsafe_code, reason = "Smithay lends shared memory as a pointer")]
            // SAFETY: the pool is mapped with this length during the call, and Smithay catches SIGBUS.
            // A client that writes meanwhile changes only which colours are read.
            let pool = unsafe { std::slice::from_raw_parts(start, length) };
            paint(&mut canvas, area, layer, pool, buffer);
        });
    }
    canvas.into_flattened()
}

fn index(number: i32) -> usize {
    number.try_into().unwrap_or(0)
}

fn paint(
    canvas: &mut [Pixel],
    area: Rectangle<i32, Logical>,
    layer: &Layer,
    pool: &[u8],
    buffer: BufferData,
) {
    let Some(part) = layer.area.intersection(area) else {
        return;
    };
    let [left, top, width, height] = layer.picture.source;
    #[expect(
        clippy::cast_possible_truncation,
        reason = "the nearest pixel is wanted"
    )]
    let in_buffer = |offset: i32, size: i32, start: f64, length: f64| {
        index((start + (f64::from(offset) + 0.5) * length / f64::from(size)) as i32)
    };
    let (corner, size) = (part.loc - layer.area.loc, layer.area.size);
    let columns: Vec<_> = (corner.x..corner.x + part.size.w)
        .map(|x| in_buffer(x, size.w, left, width))
        .collect();
    let place = part.loc - area.loc;
    let rows = canvas.chunks_mut(index(area.size.w)).skip(index(place.y));
    for (y, row) in (corner.y..corner.y + part.size.h).zip(rows) {
        let start = index(buffer.offset) + in_buffer(y, size.h, top, height) * index(buffer.stride);
        let source: &[Pixel] = pool.get(start..).unwrap_or_default().as_chunks().0;
        for (below, column) in row[index(place.x)..].iter_mut().zip(&columns) {
            let above = source.get(*column).copied().unwrap_or_default();
            *below = blend(*below, above, buffer.format == Format::Argb8888);
        }
    }
}

fn blend(below: Pixel, [blue, green, red, alpha]: Pixel, has_alpha: bool) -> Pixel {
    if !has_alpha || alpha == u8::MAX {
        return [blue, green, red, 0];
    }
    let over = |above: u8, below: u8| {
        let rest = u16::from(below) * u16::from(u8::MAX - alpha) / u16::from(u8::MAX);
        above.saturating_add(rest.try_into().unwrap_or(u8::MAX))
    };
    [
        over(blue, below[0]),
        over(green, below[1]),
        over(red, below[2]),
        0,
    ]
}

#[cfg(test)]
mod tests {
    use super::blend;

    #[test]
    fn only_a_buffer_with_alpha_lets_anything_through() {
        let (white, half_blue) = ([255, 255, 255, 0], [128, 0, 0, 128]);
        assert_eq!(blend(white, half_blue, true), [255, 127, 127, 0]);
        assert_eq!(blend(white, half_blue, false), [128, 0, 0, 0]);
    }
}
