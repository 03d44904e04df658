//! One coordinate of a point: a share of the window's size, plus pixels.
//!
//! Both parts are counted in units of 2⁻³², in which a raw file's clicks are exact. Reading rounds
//! up, so that `42.5%` of 400 is 170 and not just below it.

use std::fmt::{self, Display};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

const ONE: i64 = 1 << 32;
/// X11's coordinates end here.
const MOST_PIXELS: i64 = 32767;
/// Ten tell any two values apart.
const MOST_DECIMALS: usize = 20;

/// A distance from the left or top of a window, as in `176`, `42.5%` or `100%-10`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Coordinate {
    share: i64,
    pixels: i64,
}

impl Coordinate {
    /// A number of pixels.
    pub fn pixels(pixels: i16) -> Self {
        Self::exact(0, i64::from(pixels) * ONE)
    }

    /// A share of the size, in tenths of a percent.
    pub fn per_mille(share: u16) -> Self {
        Self::exact((i64::from(share) * ONE + 999) / 1000, 0)
    }

    /// Both parts in units of 2⁻³².
    pub(super) fn exact(share: i64, pixels: i64) -> Self {
        let limit = MOST_PIXELS * ONE;
        Self {
            share: share.clamp(0, ONE),
            pixels: pixels.clamp(-limit, limit),
        }
    }

    /// The same place moved by some pixels.
    #[must_use]
    pub fn moved(self, pixels: i16) -> Self {
        Self::exact(self.share, self.pixels + i64::from(pixels) * ONE)
    }

    /// The pixel in a window of this width or height.
    pub fn within(self, size: u16) -> i32 {
        ((self.share * i64::from(size) + self.pixels) >> 32) as i32
    }
}

/// The smallest count of units that is at least `digits / 10^decimals / scale`.
fn to_units(digits: i128, decimals: u32, scale: i128) -> i128 {
    -(-digits * i128::from(ONE)).div_euclid(10_i128.pow(decimals) * scale)
}

/// The shortest decimal that reads back as `units`.
fn to_decimal(units: i64, scale: i128) -> String {
    let mut decimals = 0;
    let digits = loop {
        let digits = (i128::from(units) * scale * 10_i128.pow(decimals)).div_euclid(ONE.into());
        if to_units(digits, decimals, scale) == i128::from(units) {
            break digits;
        }
        decimals += 1;
    };
    let (sign, power) = (if digits < 0 { "-" } else { "" }, 10_i128.pow(decimals));
    let (whole, fraction) = (digits.abs() / power, digits.abs() % power);
    match decimals as usize {
        0 => format!("{sign}{whole}"),
        width => format!("{sign}{whole}.{fraction:0width$}"),
    }
}

fn from_decimal(text: &str, scale: i128) -> Option<i64> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    if whole.len() > 7 || !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let fraction = &fraction[..fraction.len().min(MOST_DECIMALS)];
    let digits = format!("{whole}{fraction}").parse().ok()?;
    to_units(digits, fraction.len().try_into().ok()?, scale)
        .try_into()
        .ok()
}

impl Display for Coordinate {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (share, pixels) = (to_decimal(self.share, 100), to_decimal(self.pixels, 1));
        match (self.share, self.pixels) {
            (0, _) => write!(out, "{pixels}"),
            (_, 0) => write!(out, "{share}%"),
            (_, ..0) => write!(out, "{share}%{pixels}"),
            _ => write!(out, "{share}%+{pixels}"),
        }
    }
}

impl FromStr for Coordinate {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (share, pixels) = match text.split_once('%') {
            None => (Some(0), from_decimal(text, 1)),
            Some((share, "")) => (from_decimal(share, 100), Some(0)),
            Some((share, pixels)) => (
                from_decimal(share, 100),
                from_decimal(pixels, 1).filter(|_| pixels.starts_with(['+', '-'])),
            ),
        };
        match (share, pixels) {
            (Some(share), _) if !(0..=ONE).contains(&share) => {
                Err(format!("`{text}` is not between 0% and 100%"))
            }
            (_, Some(pixels)) if pixels.abs() > MOST_PIXELS * ONE => {
                Err(format!("`{text}` is more than {MOST_PIXELS} pixels"))
            }
            (Some(share), Some(pixels)) => Ok(Self { share, pixels }),
            _ => Err(format!(
                "`{text}` is not a coordinate such as 176, 42.5% or 100%-10"
            )),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn round_shares_land_on_their_pixel() {
        for (text, pixel) in [
            ("42.5%", 170),
            ("10%", 40),
            ("100%-10", 390),
            ("-0.5", -1),
            ("176", 176),
        ] {
            let coordinate: Coordinate = text.parse().unwrap();
            assert_eq!(
                (coordinate.within(400), coordinate.to_string().as_str()),
                (pixel, text)
            );
        }
    }

    #[test]
    fn nonsense_is_refused() {
        for text in [
            "",
            "%",
            "1e3",
            "5%5",
            "101%",
            "-1%",
            "40000",
            "1.2.3",
            "NaN",
            "1,5",
            &"9".repeat(60),
        ] {
            assert!(text.parse::<Coordinate>().is_err(), "{text}");
        }
    }
}
