//! The shared memory that LLMP's messages are in.

use std::sync::{Arc, OnceLock};

use libafl::Error;
use libafl_bolts::ClientId;
use libafl_bolts::llmp::LlmpSharedMap;
use libafl_bolts::shmem::{
    ShMem, ShMemDescription, ShMemId, ShMemProvider, StdShMem, StdShMemProvider,
};
use pixelfuzz_harness::release_when_unused;

/// LLMP gives up on a sender that is three pages ahead of the broker, as a peer that sends its whole
/// queue could be with small ones. Only the part that is written takes memory.
const LEAST_SIZE: usize = 16 << 20;

pub type Page = StdShMem;

/// Gives out pages that no kill can leave behind.
#[derive(Clone, Debug, Default)]
pub struct Pages {
    provider: StdShMemProvider,
    first: Arc<OnceLock<ShMemDescription>>,
}

impl Pages {
    /// The first that this or a clone has made. A broker's messages begin there.
    pub fn first(&self) -> Result<ShMemDescription, Error> {
        self.first
            .get()
            .copied()
            .ok_or_else(|| Error::illegal_state("no page has been made"))
    }
}

impl ShMemProvider for Pages {
    type ShMem = Page;

    fn new() -> Result<Self, Error> {
        Ok(Self::default())
    }

    fn new_shmem(&mut self, size: usize) -> Result<Page, Error> {
        let page = self.provider.new_shmem(size.max(LEAST_SIZE))?;
        release_when_unused(page.id().into());
        self.first.get_or_init(|| page.description());
        Ok(page)
    }

    /// A page whose owner has left has vanished, and an empty one stands for it.
    fn shmem_from_id_and_size(&mut self, id: ShMemId, size: usize) -> Result<Page, Error> {
        let page = self.provider.shmem_from_id_and_size(id, size);
        page.or_else(|_| {
            let page = self.new_shmem(size)?;
            // LLMP writes a page's header only through a mapping that it keeps.
            LlmpSharedMap::new(ClientId(0), self.provider.clone_ref(&page)?);
            Ok(page)
        })
    }
}
