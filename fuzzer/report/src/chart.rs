//! A line over time, as SVG.

use std::time::Duration;

use maud::{Markup, html};
use pixelfuzz_console::format_duration;

/// The area of the line, and the room for labels to its left.
const WIDTH: f64 = 400.0;
const HEIGHT: f64 = 130.0;
const LEFT: f64 = 50.0;
const TOP: f64 = 10.0;

/// The next round number whose half is round too.
fn round_up(number: f64) -> f64 {
    let power = 10_f64.powf(number.max(1.0).log10().floor());
    let steps = [1.0, 2.0, 3.0, 4.0, 6.0, 8.0].map(|step| step * power);
    steps
        .into_iter()
        .find(|step| *step >= number)
        .unwrap_or(10.0 * power)
}

/// Each point is a second and a value.
pub fn chart(title: &str, points: &[(f64, f64)]) -> Markup {
    let end = points.iter().map(|point| point.0).fold(1.0, f64::max);
    let top = round_up(points.iter().map(|point| point.1).fold(0.0, f64::max));
    let height_of = |value: f64| TOP + HEIGHT * (1.0 - value / top);
    let line = points
        .iter()
        .map(|(time, value)| format!("{:.1},{:.1}", LEFT + WIDTH * time / end, height_of(*value)));
    let line = line.collect::<Vec<_>>().join(" ");
    html! {
        figure.chart {
            figcaption { (title) }
            svg viewBox="0 0 460 165" role="img" aria-label=(title) {
                @for value in [0.0, top / 2.0, top] {
                    line x1=(LEFT) x2=(LEFT + WIDTH) y1=(height_of(value)) y2=(height_of(value)) {}
                    text x=(LEFT - 6.0) y=(height_of(value) + 4.0) text-anchor="end" { (value) }
                }
                text x=(LEFT) y="158" { "0" }
                text x=(LEFT + WIDTH) y="158" text-anchor="end" { (format_duration(Duration::from_secs_f64(end))) }
                polyline points=(line) {}
            }
        }
    }
}
