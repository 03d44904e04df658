//! The clipboard, the primary selection, and dragging between a client's own surfaces.

use std::fs::File;
use std::io::Write;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use smithay::input::Seat;
use smithay::wayland::selection::data_device::{
    ClientDndGrabHandler, DataDeviceHandler, DataDeviceState, ServerDndGrabHandler,
    set_data_device_selection,
};
use smithay::wayland::selection::primary_selection::{
    PrimarySelectionHandler, PrimarySelectionState,
};
use smithay::wayland::selection::{SelectionHandler, SelectionTarget};

use crate::state::Compositor;

impl Compositor {
    /// Does what copying in another program does.
    pub fn copy(&mut self, types: Vec<String>, bytes: Vec<u8>) {
        set_data_device_selection(&self.display, &self.seat, types, bytes.into());
    }
}

impl SelectionHandler for Compositor {
    type SelectionUserData = Arc<[u8]>;

    fn send_selection(
        &mut self,
        _: SelectionTarget,
        _: String,
        pipe: OwnedFd,
        _: Seat<Self>,
        bytes: &Arc<[u8]>,
    ) {
        let bytes = bytes.clone();
        // A client may read slowly or never, and may wait for other events meanwhile.
        std::thread::spawn(move || File::from(pipe).write_all(&bytes));
    }
}

impl DataDeviceHandler for Compositor {
    fn data_device_state(&self) -> &DataDeviceState {
        &self.data_devices
    }
}

impl PrimarySelectionHandler for Compositor {
    fn primary_selection_state(&self) -> &PrimarySelectionState {
        &self.primary_selection
    }
}

impl ClientDndGrabHandler for Compositor {}
impl ServerDndGrabHandler for Compositor {}

smithay::delegate_data_device!(Compositor);
smithay::delegate_primary_selection!(Compositor);
