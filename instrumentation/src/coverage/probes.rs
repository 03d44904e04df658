//! The table from which Java takes the program's classes with probes in them, and in which those record.

use std::io;
use std::sync::atomic::Ordering::SeqCst;

use pixelfuzz_protocol::arch::PAGE;
use pixelfuzz_protocol::classes::{ClassEntry, ClassHeader};
use pixelfuzz_protocol::digest;

use super::Lines;
use crate::segment::Segment;
use crate::{Package, Runtime};

impl Lines {
    /// Like [`Self::new`], for the blocks of Java's packages.
    pub fn of_classes(runtime: &Runtime, packages: &[Package]) -> io::Result<Self> {
        let mut count = 0;
        let copies = packages.iter().flat_map(|one| one.with_probes(&mut count));
        let mut copies: Vec<_> = copies.map(|(plain, copy)| (digest(plain), copy)).collect();
        copies.sort_by_key(|(digest, _)| *digest);
        let mut offset = size_of::<ClassHeader>() + copies.len() * size_of::<ClassEntry>();
        let code_bytes: usize = copies.iter().map(|(_, copy)| copy.len()).sum();
        let fixed_bytes = (offset + code_bytes).next_multiple_of(PAGE);

        let segment = Segment::new(fixed_bytes + count)?;
        let mut words = Vec::from([copies.len(), fixed_bytes, count].map(usize::to_ne_bytes));
        for (digest, copy) in &copies {
            words.extend([
                digest.to_ne_bytes(),
                offset.to_ne_bytes(),
                copy.len().to_ne_bytes(),
            ]);
            segment.write(offset, copy);
            offset += copy.len();
        }
        segment.write(0, words.as_flattened());
        let sources = &runtime.shared().sources;
        sources.classes.store(segment.id(), SeqCst);
        sources.has_classes.store(true, SeqCst);
        Ok(Self { segment, count })
    }
}
