//! Taking out of an entry the bytes that make no difference, so that mutations hit the others.

use std::time::Instant;

use libafl::corpus::CorpusId;
use pixelfuzz_harness::Result;
use pixelfuzz_harness::case::TestCase;

use super::Search;
use crate::shares::Stage;

const MOST_RUNS: usize = 128;
/// Pieces begin at this part of the whole, as a divisor, and are halved down to this length.
const FIRST_PARTS: usize = 16;
const LEAST_PIECE: usize = 4;

impl Search<'_, '_> {
    /// Also measures stability. An entry that does not run the same twice is left as it is.
    pub(super) fn trim(&mut self, id: CorpusId) -> Result<()> {
        let mut bytes = self.stock.bytes(id)?;
        let (length, whole) = (bytes.len(), TestCase::of_input(bytes.clone()));
        if self
            .campaign
            .plan
            .limits
            .runs_left(&self.campaign.progress())
            < 2
        {
            return Ok(());
        }
        let (Some(first), Some(second)) = (self.run(&whole)?, self.run(&whole)?) else {
            return Ok(());
        };
        self.campaign
            .progress()
            .compare(&first.coverage, &second.coverage);
        // Without coverage, any input would seem to do the same.
        if first.coverage != second.coverage || first.coverage.0.is_empty() {
            return Ok(());
        }
        let origin = super::Origin::Mutant {
            parent: self.stock.file(id).id,
            operation: "trim",
        };
        let mut piece = (length.next_power_of_two() / FIRST_PARTS).max(LEAST_PIECE);
        // The first piece is mostly a header.
        let mut start = piece;
        for _ in 0..MOST_RUNS {
            if start >= bytes.len() {
                piece /= 2;
                start = piece;
            }
            self.wait_for_turn(Stage::Trimming)?;
            if piece < LEAST_PIECE || start >= bytes.len() || self.campaign.is_over() {
                break;
            }
            let shorter = [&bytes[..start], &bytes[bytes.len().min(start + piece)..]].concat();
            let case = TestCase::of_input(shorter.clone());
            let began = Instant::now();
            match self.run(&case)? {
                Some(report)
                    if report.outcome == first.outcome && report.coverage == first.coverage =>
                {
                    bytes = shorter;
                }
                report => {
                    report.map_or(Ok(()), |report| {
                        self.judge(&case, began.elapsed(), &report, &origin)
                    })?;
                    start += piece;
                }
            }
        }
        if bytes.len() < length {
            self.campaign
                .replace_entry(self.stock.file(id), &TestCase::of_input(bytes.clone()))?;
            self.stock.replace(id, bytes)?;
        }
        Ok(())
    }
}
