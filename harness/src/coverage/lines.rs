//! The lines of an interpreted program, as coverage.

use pixelfuzz_instrumentation::coverage::Lines;

use super::source::CoverageSource;

impl CoverageSource for Lines {
    fn size(&self) -> usize {
        self.count()
    }

    fn take(&mut self, hits: &mut Vec<(u32, u8)>) {
        Lines::take(self, hits);
    }

    fn segment_id(&self) -> Option<i32> {
        Some(Lines::segment_id(self))
    }
}
