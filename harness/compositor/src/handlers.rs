//! What the compositor does when a client makes, commits or destroys a surface or a window.

use smithay::reexports::wayland_protocols::xdg::decoration::zv1::server::zxdg_toplevel_decoration_v1::Mode;
use wayland_server::Client;
use wayland_server::protocol::wl_buffer::WlBuffer;
use wayland_server::protocol::wl_seat::WlSeat;
use wayland_server::protocol::wl_surface::WlSurface;
use smithay::utils::Serial;
use smithay::wayland::buffer::BufferHandler;
use smithay::wayland::compositor::{
    CompositorClientState, CompositorHandler, CompositorState, with_states,
};
use smithay::wayland::fractional_scale::FractionalScaleHandler;
use smithay::wayland::output::OutputHandler;
use smithay::wayland::shell::kde::decoration::{KdeDecorationHandler, KdeDecorationState};
use smithay::wayland::shell::xdg::decoration::XdgDecorationHandler;
use smithay::wayland::shell::xdg::dialog::XdgDialogHandler;
use smithay::wayland::shell::xdg::{
    PopupSurface, PositionerState, ShellClient, ToplevelSurface, XdgShellHandler, XdgShellState,
};
use smithay::wayland::shm::{ShmHandler, ShmState};

use crate::control::Event;
use crate::frames::now;
use crate::state::{ClientState, Compositor};
use crate::surfaces;

impl CompositorHandler for Compositor {
    fn compositor_state(&mut self) -> &mut CompositorState {
        &mut self.surfaces
    }

    fn client_compositor_state<'a>(&self, client: &'a Client) -> &'a CompositorClientState {
        let state = client.get_data::<ClientState>();
        &state.expect("each client is inserted with one").surfaces
    }

    fn new_subsurface(&mut self, _: &WlSurface, _: &WlSurface) {
        self.need_paint();
    }

    fn commit(&mut self, surface: &WlSurface) {
        with_states(surface, |data| {
            surfaces::update_picture(surface, data);
            self.frames.collect(data);
        });
        self.screen
            .set_shown(surface, surfaces::has_picture(surface));
        if self.shell.committed(surface) {
            self.need_paint();
        }
    }
}

impl XdgShellHandler for Compositor {
    fn xdg_shell_state(&mut self) -> &mut XdgShellState {
        &mut self.xdg_shell
    }

    fn new_toplevel(&mut self, role: ToplevelSurface) {
        self.shell.add_toplevel(role);
    }

    fn toplevel_destroyed(&mut self, role: ToplevelSurface) {
        surfaces::forget_picture(role.wl_surface());
        self.shell.remove_toplevel(&role);
    }

    fn new_popup(&mut self, role: PopupSurface, _: PositionerState) {
        self.shell.add_popup(role);
    }

    fn popup_destroyed(&mut self, role: PopupSurface) {
        surfaces::forget_picture(role.wl_surface());
        self.shell.remove_popup(&role);
    }

    /// Any serial will do, since direct input opens menus without an event.
    fn grab(&mut self, role: PopupSurface, _: WlSeat, serial: Serial) {
        self.shell.grab(&role);
        // The button that has opened a menu may be released over it.
        self.pointer.clone().unset_grab(self, serial, now());
    }

    fn reposition_request(&mut self, role: PopupSurface, positioner: PositionerState, token: u32) {
        role.with_pending_state(|state| state.positioner = positioner);
        self.shell.position(&role);
        role.send_repositioned(token);
        self.need_paint();
    }

    fn client_pong(&mut self, _: ShellClient) {
        self.events.push(Event::Pong);
    }
}

/// Clients are told that we draw their frames, and we draw none. A window then has the same contents
/// as on X11.
impl XdgDecorationHandler for Compositor {
    fn new_decoration(&mut self, role: ToplevelSurface) {
        role.with_pending_state(|state| state.decoration_mode = Some(Mode::ServerSide));
    }

    fn request_mode(&mut self, role: ToplevelSurface, _: Mode) {
        self.unset_mode(role);
    }

    fn unset_mode(&mut self, role: ToplevelSurface) {
        if role.is_initial_configure_sent() {
            role.send_configure();
        }
    }
}

/// GTK knows only this older protocol for the same.
impl KdeDecorationHandler for Compositor {
    fn kde_decoration_state(&self) -> &KdeDecorationState {
        &self.decorations
    }
}

impl FractionalScaleHandler for Compositor {
    fn new_fractional_scale(&mut self, surface: WlSurface) {
        self.screen.announce_scale(&surface);
    }
}

impl ShmHandler for Compositor {
    fn shm_state(&self) -> &ShmState {
        &self.shm
    }
}

impl BufferHandler for Compositor {
    fn buffer_destroyed(&mut self, _: &WlBuffer) {}
}

impl OutputHandler for Compositor {}
impl XdgDialogHandler for Compositor {}

smithay::delegate_compositor!(Compositor);
smithay::delegate_fractional_scale!(Compositor);
smithay::delegate_kde_decoration!(Compositor);
smithay::delegate_output!(Compositor);
smithay::delegate_shm!(Compositor);
smithay::delegate_viewporter!(Compositor);
smithay::delegate_xdg_decoration!(Compositor);
smithay::delegate_xdg_dialog!(Compositor);
smithay::delegate_xdg_shell!(Compositor);
