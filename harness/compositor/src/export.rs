//! Handles by which a window can be named to another program, such as a portal.
//!
//! Smithay has the second version of this protocol. GTK 3, and GTK 4 before 4.10, know only the first,
//! and log failed checks where it is missing. Nothing in the sandbox imports a handle of that version.

use smithay::reexports::wayland_protocols::xdg::foreign::zv1::server::zxdg_exported_v1::{
    self, ZxdgExportedV1,
};
use smithay::reexports::wayland_protocols::xdg::foreign::zv1::server::zxdg_exporter_v1::{
    Request, ZxdgExporterV1,
};
use smithay::wayland::xdg_foreign::{XdgForeignHandler, XdgForeignState};
use wayland_server::{Client, DataInit, Dispatch, DisplayHandle, GlobalDispatch, New, Resource};

use crate::state::Compositor;

impl XdgForeignHandler for Compositor {
    fn xdg_foreign_state(&mut self) -> &mut XdgForeignState {
        &mut self.exports
    }
}

smithay::delegate_xdg_foreign!(Compositor);

impl GlobalDispatch<ZxdgExporterV1, ()> for Compositor {
    fn bind(
        _: &mut Self,
        _: &DisplayHandle,
        _: &Client,
        exporter: New<ZxdgExporterV1>,
        (): &(),
        objects: &mut DataInit<Self>,
    ) {
        objects.init(exporter, ());
    }
}

impl Dispatch<ZxdgExporterV1, ()> for Compositor {
    fn request(
        _: &mut Self,
        _: &Client,
        _: &ZxdgExporterV1,
        request: Request,
        (): &(),
        _: &DisplayHandle,
        objects: &mut DataInit<Self>,
    ) {
        if let Request::Export { id, surface } = request {
            let handle = format!("surface-{}", surface.id().protocol_id());
            objects.init(id, ()).handle(handle);
        }
    }
}

/// Its only request destroys it.
impl Dispatch<ZxdgExportedV1, ()> for Compositor {
    fn request(
        _: &mut Self,
        _: &Client,
        _: &ZxdgExportedV1,
        _: zxdg_exported_v1::Request,
        (): &(),
        _: &DisplayHandle,
        _: &mut DataInit<Self>,
    ) {
    }
}
