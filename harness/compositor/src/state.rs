//! All that the compositor knows, and the protocols that it offers.

use std::collections::BTreeMap;
use std::error::Error;

use smithay::input::keyboard::{KeyboardHandle, XkbConfig};
use smithay::input::pointer::PointerHandle;
use smithay::input::{Seat, SeatState};
use smithay::reexports::wayland_protocols_misc::server_decoration::server::org_kde_kwin_server_decoration_manager::Mode;
use wayland_server::DisplayHandle;
use wayland_server::backend::{ClientData, ClientId, DisconnectReason};
use wayland_server::protocol::wl_surface::WlSurface;
use smithay::utils::{Logical, Point};
use smithay::wayland::compositor::{CompositorClientState, CompositorState};
use smithay::wayland::fractional_scale::FractionalScaleManagerState;
use smithay::wayland::output::OutputManagerState;
use smithay::wayland::selection::data_device::DataDeviceState;
use smithay::wayland::selection::primary_selection::PrimarySelectionState;
use smithay::wayland::shell::kde::decoration::KdeDecorationState;
use smithay::wayland::shell::xdg::XdgShellState;
use smithay::wayland::shell::xdg::decoration::XdgDecorationState;
use smithay::wayland::shell::xdg::dialog::XdgDialogState;
use smithay::wayland::shm::ShmState;
use smithay::wayland::viewporter::ViewporterState;
use smithay::wayland::xdg_foreign::XdgForeignState;
use smithay::reexports::wayland_protocols::xdg::foreign::zv1::server::zxdg_exporter_v1::ZxdgExporterV1;

use crate::control::Event;
use crate::frames::Frames;
use crate::output::Screen;
use crate::shell::Shell;

pub struct Compositor {
    pub display: DisplayHandle,
    pub shell: Shell,
    pub screen: Screen,
    pub frames: Frames,
    /// What the supervisor has yet to be told.
    pub events: Vec<Event>,

    pub seat: Seat<Self>,
    pub keyboard: KeyboardHandle<Self>,
    pub pointer: PointerHandle<Self>,
    /// The surface that was last found under the pointer, and where that was.
    pub pointed_at: Option<(WlSurface, Point<i32, Logical>)>,
    /// The symbols that spare keys have been given.
    pub bound_keys: BTreeMap<u8, u32>,

    pub surfaces: CompositorState,
    pub shm: ShmState,
    pub xdg_shell: XdgShellState,
    pub decorations: KdeDecorationState,
    pub exports: XdgForeignState,
    pub seats: SeatState<Self>,
    pub data_devices: DataDeviceState,
    pub primary_selection: PrimarySelectionState,
}

impl Compositor {
    pub fn new(display: &DisplayHandle, size: (i32, i32)) -> Result<Self, Box<dyn Error>> {
        let surfaces = CompositorState::new_v6::<Self>(display);
        let shm = ShmState::new::<Self>(display, []);
        OutputManagerState::new_with_xdg_output::<Self>(display);
        FractionalScaleManagerState::new::<Self>(display);
        ViewporterState::new::<Self>(display);
        XdgDecorationState::new::<Self>(display);
        display.create_global::<Self, ZxdgExporterV1, _>(1, ());
        XdgDialogState::new::<Self>(display);
        let mut seats = SeatState::new();
        let mut seat = seats.new_wl_seat(display, "seat0");
        let mut compositor = Self {
            display: display.clone(),
            shell: Shell::new(size.into()),
            screen: Screen::new(size.into()),
            frames: Frames::default(),
            events: Vec::new(),
            // With a rate of 0, keys do not repeat.
            keyboard: seat.add_keyboard(XkbConfig::default(), 600, 0)?,
            pointer: seat.add_pointer(),
            pointed_at: None,
            bound_keys: BTreeMap::new(),
            seat,
            seats,
            surfaces,
            shm,
            xdg_shell: XdgShellState::new::<Self>(display),
            decorations: KdeDecorationState::new::<Self>(display, Mode::Server),
            exports: XdgForeignState::new::<Self>(display),
            data_devices: DataDeviceState::new::<Self>(display),
            primary_selection: PrimarySelectionState::new::<Self>(display),
        };
        compositor.screen.connect::<Self>(display);
        compositor.bind_keys(Vec::new())?;
        Ok(compositor)
    }

    /// Lets clients paint, and has the supervisor do the same for those that the runtime holds back.
    pub fn need_paint(&mut self) {
        self.frames.hold(false);
        self.events.push(Event::PaintNeeded);
    }
}

#[derive(Default)]
pub struct ClientState {
    pub surfaces: CompositorClientState,
}

impl ClientData for ClientState {
    fn disconnected(&self, _: ClientId, reason: DisconnectReason) {
        if let DisconnectReason::ProtocolError(error) = reason {
            let (interface, message) = (error.object_interface, error.message);
            let line = format!("\n{}{interface}: {message}\n", crate::PROTOCOL_ERROR);
            eprint!("{line}");
        }
    }
}
