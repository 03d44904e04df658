//! The toplevels and popups: their places, their order and their sizes.

use std::iter::successors;

use smithay::reexports::wayland_protocols::xdg::shell::server::{xdg_toplevel, xdg_wm_base};
use smithay::utils::{Logical, Point, Rectangle, SERIAL_COUNTER, Size};
use smithay::wayland::compositor::with_states;
use smithay::wayland::shell::xdg::{
    PopupSurface, SurfaceCachedState, ToplevelSurface, XdgToplevelSurfaceData,
};
use wayland_server::protocol::wl_surface::WlSurface;
use wayland_server::{DisplayHandle, Resource};

use crate::control::{Window, WindowId};
use crate::surfaces::{self, Layer, geometry, has_picture};

/// Clients number their objects from 1, so a multiple of this tells two clients' windows apart.
const OTHER_CLIENT: WindowId = 1 << 24;

/// Where a window is until the supervisor has placed it. That is clear of the pointer at rest.
const FIRST_PLACE: (i32, i32) = (20, 20);

struct Toplevel {
    id: WindowId,
    role: ToplevelSurface,
    place: Point<i32, Logical>,
    is_mapped: bool,
}

struct Popup {
    id: WindowId,
    role: PopupSurface,
    /// From its parent's corner to its own.
    offset: Point<i32, Logical>,
    /// A menu has a grab, and a tooltip has none.
    has_grab: bool,
    is_dismissed: bool,
}

pub struct Shell {
    screen: Size<i32, Logical>,
    /// The topmost comes last in both.
    toplevels: Vec<Toplevel>,
    popups: Vec<Popup>,
    active: Option<WindowId>,
    /// What the supervisor was last told.
    reported: Vec<Window>,
}

impl Shell {
    pub fn new(screen: Size<i32, Logical>) -> Self {
        Self {
            screen,
            toplevels: Vec::new(),
            popups: Vec::new(),
            active: None,
            reported: Vec::new(),
        }
    }

    fn new_id(&self, surface: &WlSurface) -> WindowId {
        let taken = || {
            (self.toplevels.iter().map(|one| one.id)).chain(self.popups.iter().map(|one| one.id))
        };
        let mut id = surface.id().protocol_id();
        while taken().any(|other| other == id) {
            id = id.wrapping_add(OTHER_CLIENT + 1);
        }
        id
    }

    pub fn add_toplevel(&mut self, role: ToplevelSurface) {
        self.toplevels.push(Toplevel {
            id: self.new_id(role.wl_surface()),
            role,
            place: FIRST_PLACE.into(),
            is_mapped: false,
        });
    }

    pub fn remove_toplevel(&mut self, role: &ToplevelSurface) {
        self.toplevels.retain(|one| one.role != *role);
    }

    pub fn add_popup(&mut self, role: PopupSurface) {
        self.popups.push(Popup {
            id: self.new_id(role.wl_surface()),
            role,
            offset: Point::default(),
            has_grab: false,
            is_dismissed: false,
        });
    }

    pub fn remove_popup(&mut self, role: &PopupSurface) {
        let is_child =
            |one: &&Popup| one.role.get_parent_surface().as_ref() == Some(role.wl_surface());
        if let Some(child) = self.menus().find(is_child) {
            let message = "a popup was destroyed while it was not the topmost one";
            (child.role.xdg_popup()).post_error(xdg_wm_base::Error::NotTheTopmostPopup, message);
        }
        self.popups.retain(|one| one.role != *role);
    }

    pub fn grab(&mut self, role: &PopupSurface) {
        for popup in self.popups.iter_mut().filter(|one| one.role == *role) {
            popup.has_grab = true;
        }
    }

    fn toplevel(&self, id: WindowId) -> Option<&ToplevelSurface> {
        let toplevel = self.toplevels.iter().find(|one| one.id == id);
        toplevel.map(|one| &one.role)
    }

    /// The popups that have a grab.
    fn menus(&self) -> impl DoubleEndedIterator<Item = &Popup> {
        (self.popups.iter()).filter(|one| one.has_grab && !one.is_dismissed)
    }

    /// The corner of each window that is not hidden with its parent, the lowest first.
    fn corners(&self) -> Vec<(&WlSurface, Point<i32, Logical>)> {
        let toplevels = self.toplevels.iter().filter(|one| one.is_mapped);
        let mut all: Vec<_> = toplevels
            .map(|one| (one.role.wl_surface(), one.place))
            .collect();
        for popup in self.popups.iter().filter(|one| !one.is_dismissed) {
            let parent = popup.role.get_parent_surface();
            if let Some((_, corner)) = all.iter().find(|(one, _)| Some(*one) == parent.as_ref()) {
                all.push((popup.role.wl_surface(), *corner + popup.offset));
            }
        }
        all
    }

    /// All that shows, the lowest first.
    pub fn layers(&self) -> Vec<Layer> {
        let mut all = Vec::new();
        for (root, corner) in self.corners() {
            let Some(geometry) = geometry(root) else {
                continue;
            };
            for mut layer in surfaces::layers(root, corner - geometry.loc) {
                if layer.surface == *root {
                    layer.reach = Rectangle::new(corner, geometry.size);
                }
                all.push(layer);
            }
        }
        all
    }

    /// Answers a commit to a window. Returns whether the client has been asked for its first picture.
    pub fn committed(&mut self, surface: &WlSurface) -> bool {
        let is_mapped = has_picture(surface);
        if let Some(index) =
            (self.toplevels.iter()).position(|one| one.role.wl_surface() == surface)
        {
            let was_mapped = std::mem::replace(&mut self.toplevels[index].is_mapped, is_mapped);
            let role = self.toplevels[index].role.clone();
            match (was_mapped, is_mapped) {
                (false, true) if role.ensure_configured() => self.toplevels[index..].rotate_left(1),
                (true, false) => role.reset_initial_configure_sent(),
                (false, false) if !role.is_initial_configure_sent() => {
                    // It is about to get the keyboard, and would otherwise paint twice.
                    role.with_pending_state(|state| {
                        state.states.set(xdg_toplevel::State::Activated);
                        state.bounds = Some(self.screen);
                    });
                    role.send_configure();
                    return true;
                }
                _ => {}
            }
        }
        let popup = self
            .popups
            .iter()
            .find(|one| one.role.wl_surface() == surface);
        let Some(Popup { role, has_grab, .. }) = popup.filter(|one| !one.is_dismissed) else {
            return false;
        };
        let (role, has_grab) = (role.clone(), *has_grab);
        if is_mapped {
            role.ensure_configured();
        } else if !role.is_initial_configure_sent() {
            self.position(&role);
            return role.send_configure().is_ok() && has_grab;
        }
        false
    }

    /// Puts a popup where it asks to be, as far as the screen allows.
    pub fn position(&mut self, role: &PopupSurface) {
        let parent = role.get_parent_surface();
        let mut corners = self.corners().into_iter();
        let corner =
            corners.find_map(|(one, corner)| (Some(one) == parent.as_ref()).then_some(corner));
        // The screen's first pixel stays free, since a click there is to close menus.
        let room = Rectangle::new(
            Point::from((1, 1)) - corner.unwrap_or_default(),
            self.screen - Size::from((1, 1)),
        );
        let offset = role.with_pending_state(|state| {
            state.geometry = state.positioner.get_unconstrained_geometry(room);
            state.geometry.loc
        });
        for popup in self.popups.iter_mut().filter(|one| one.role == *role) {
            popup.offset = offset;
        }
    }

    pub fn dismiss_popups(&mut self) {
        for popup in self.popups.iter_mut().rev().filter(|one| !one.is_dismissed) {
            popup.is_dismissed = true;
            popup.role.send_popup_done();
        }
    }

    /// The topmost menu that shows.
    pub fn menu(&self) -> Option<&WlSurface> {
        let mut surfaces = self.menus().map(|one| one.role.wl_surface());
        surfaces.rfind(|surface| has_picture(surface))
    }

    /// The surface that is to have the keyboard.
    pub fn focus(&self) -> Option<&WlSurface> {
        let is_active = |one: &&Toplevel| one.is_mapped && Some(one.id) == self.active;
        let active = self.toplevels.iter().find(is_active);
        self.menu().or(active.map(|one| one.role.wl_surface()))
    }

    pub fn place(&mut self, id: WindowId, place: Point<i32, Logical>) {
        for toplevel in self.toplevels.iter_mut().filter(|one| one.id == id) {
            toplevel.place = place;
        }
    }

    pub fn activate(&mut self, id: WindowId) {
        let Some(index) = self.toplevels.iter().position(|one| one.id == id) else {
            return;
        };
        self.toplevels[index..].rotate_left(1);
        self.active = Some(id);
        // A window stays active under its dialog. GTK would otherwise style and paint all of it anew, twice.
        let role_of = |surface: WlSurface| {
            let mut all = self.toplevels.iter().map(|one| &one.role);
            all.find(|role| *role.wl_surface() == surface)
        };
        let family: Vec<_> = successors(self.toplevel(id), |role| role_of(role.parent()?))
            .take(self.toplevels.len())
            .collect();
        for toplevel in self.toplevels.iter().filter(|one| one.is_mapped) {
            let has_changed = toplevel.role.with_pending_state(|state| {
                if family.contains(&&toplevel.role) {
                    state.states.set(xdg_toplevel::State::Activated)
                } else {
                    state.states.unset(xdg_toplevel::State::Activated)
                }
            });
            if has_changed {
                toplevel.role.send_configure();
            }
        }
    }

    pub fn close(&self, id: WindowId) {
        self.toplevel(id).inspect(|role| role.send_close());
    }

    pub fn resize(&self, id: WindowId, wanted: Size<i32, Logical>) {
        let Some(role) = self.toplevel(id) else {
            return;
        };
        let (least, most) = with_states(role.wl_surface(), |data| {
            let mut state = data.cached_state.get::<SurfaceCachedState>();
            (state.current().min_size, state.current().max_size)
        });
        // A limit of 0 is none.
        let fit = |wanted: i32, least: i32, most: i32| {
            wanted
                .min(if most > 0 { most } else { wanted })
                .max(least)
                .max(1)
        };
        let size = (
            fit(wanted.w, least.w, most.w),
            fit(wanted.h, least.h, most.h),
        );
        role.with_pending_state(|state| state.size = Some(size.into()));
        role.send_configure();
        // From then on the window may choose its size again.
        role.with_pending_state(|state| state.size = None);
    }

    pub fn ping(&self, id: WindowId) {
        // This fails while an earlier ping is unanswered, whose answer will do as well.
        let _ =
            (self.toplevel(id)).map(|role| role.client().send_ping(SERIAL_COUNTER.next_serial()));
    }

    /// The windows and menus that show, unless they are as they were at the last call.
    pub fn changed_windows(&mut self, display: &DisplayHandle) -> Option<Vec<Window>> {
        let corners = self.corners().into_iter();
        let windows: Vec<_> = corners
            .filter_map(|(surface, corner)| self.describe(display, surface, corner))
            .collect();
        (windows != self.reported).then(|| {
            self.reported.clone_from(&windows);
            windows
        })
    }

    fn describe(
        &self,
        display: &DisplayHandle,
        surface: &WlSurface,
        corner: Point<i32, Logical>,
    ) -> Option<Window> {
        let toplevel_of = |surface: &WlSurface| {
            (self.toplevels.iter()).find(|one| one.role.wl_surface() == surface)
        };
        let toplevel = toplevel_of(surface);
        let menu = self.menus().find(|one| one.role.wl_surface() == surface);
        let id = toplevel.map(|one| one.id).or(menu.map(|one| one.id))?;
        let parent = toplevel.and_then(|one| toplevel_of(&one.role.parent()?));
        let geometry = geometry(surface)?;
        Some(Window {
            id,
            bounds: [corner.x, corner.y, geometry.size.w, geometry.size.h],
            shadow: geometry.loc.into(),
            parent: parent.map(|one| one.id),
            is_popup: menu.is_some(),
            is_modal: with_states(surface, |data| {
                let role = data.data_map.get::<XdgToplevelSurfaceData>();
                role.is_some_and(|role| role.lock().is_ok_and(|role| role.modal))
            }),
            process: surface.client()?.get_credentials(display).ok()?.pid,
        })
    }
}
