//! The probes that `JaCoCo` has built into an Android application, as coverage.

use std::collections::BTreeSet;
use std::io::Read;

use base64::Engine;

use super::source::{CoverageSource, Remote, Shell};
use crate::limits::FILE_BYTES;

/// The number of probes is not known, so each is hashed to one of this many entries.
const PROBES: u32 = 1 << 19;

/// The start of `JaCoCo`'s format since 0.7.5, after its block's type.
const HEADER: [u8; 4] = [0xc0, 0xc0, 0x10, 0x07];

pub struct Jacoco {
    /// Asks the application's hook for the probes that were hit since it was last asked.
    command: String,
    hits: BTreeSet<u32>,
}

impl Jacoco {
    /// Tries the hook of a running application. The inner error completes the words "its hook".
    pub fn connect(package: &str, shell: Shell) -> crate::Result<Result<Self, &'static str>> {
        let command =
            format!("am broadcast --receiver-foreground -a pixelfuzz.COVERAGE -p {package}");
        let hits = BTreeSet::new();
        Ok(of_answer(&shell(&command)?).map(|_| Self { command, hits }))
    }
}

impl CoverageSource for Jacoco {
    fn size(&self) -> usize {
        PROBES as usize
    }

    fn take(&mut self, hits: &mut Vec<(u32, u8)>) {
        hits.extend(
            std::mem::take(&mut self.hits)
                .iter()
                .map(|index| (*index, 1)),
        );
    }

    fn poll(&mut self, remote: &mut Remote) -> crate::Result<()> {
        if let Some(shell) = &mut remote.shell {
            self.hits = of_answer(&shell(&self.command)?).unwrap_or_default();
        }
        Ok(())
    }
}

fn of_answer(answer: &str) -> Result<BTreeSet<u32>, &'static str> {
    let data = answer
        .split_once(", data=\"")
        .and_then(|(_, rest)| rest.split('"').next());
    let packed = base64::prelude::BASE64_STANDARD.decode(data.ok_or("does not answer")?);
    let (packed, mut bytes) = (packed.map_err(|_| "does not answer in Base64")?, Vec::new());
    let unpacked = flate2::read::ZlibDecoder::new(&packed[..])
        .take(FILE_BYTES)
        .read_to_end(&mut bytes);
    unpacked.map_err(|_| "does not answer with deflated data")?;
    of_execution_data(&mut &bytes[..])
        .ok_or("does not answer with the data of JaCoCo 0.7.5 or later")
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}

fn skip_text(bytes: &mut &[u8]) -> Option<()> {
    let length = u16::from_be_bytes(take(bytes)?);
    bytes.split_off(..usize::from(length)).map(drop)
}

/// Seven bits in each byte, the lowest first.
fn take_number(bytes: &mut &[u8]) -> Option<usize> {
    let mut number = 0;
    for shift in (0..32).step_by(7) {
        let [byte] = take(bytes)?;
        number |= usize::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

/// Reads an `.ec` or `.exec` file.
fn of_execution_data(bytes: &mut &[u8]) -> Option<BTreeSet<u32>> {
    bytes.starts_with(&[0x01]).then_some(())?;
    let mut hits = BTreeSet::new();
    while let Some([block]) = take(bytes) {
        match block {
            0x01 if take(bytes)? == HEADER => {}
            // A session's name, start and end.
            0x10 => _ = skip_text(bytes).and_then(|()| take::<16>(bytes))?,
            // A class's id and name, and a bit for each probe.
            0x11 => {
                let id = u64::from_be_bytes(take(bytes)?);
                skip_text(bytes)?;
                let count = take_number(bytes)?;
                let bits = bytes.split_off(..count.div_ceil(8))?;
                for probe in (0..count).filter(|probe| bits[probe / 8] >> (probe % 8) & 1 == 1) {
                    let place = id.wrapping_add(probe as u64) % u64::from(PROBES);
                    hits.insert(u32::try_from(place).ok()?);
                }
            }
            _ => return None,
        }
    }
    Some(hits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn data_that_are_cut_off_anywhere_in_a_block_are_refused() {
        let data = b"\x01\xc0\xc0\x10\x07\x11\0\0\0\0\0\0\0\x05\0\x01A\x09\x02\x01";
        assert_eq!(of_execution_data(&mut &data[..]), Some([6, 13].into()));
        for length in (0..data.len()).filter(|length| *length != 5) {
            assert_eq!(of_execution_data(&mut &data[..length]), None, "{length}");
        }
    }
}
