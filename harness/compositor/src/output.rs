//! The one output, whose scale can change and which can go away.

use smithay::output::{Mode, Output, PhysicalProperties, Scale, Subpixel};
use smithay::utils::{Logical, Size, Transform};
use smithay::wayland::compositor::{send_surface_state, with_states};
use smithay::wayland::fractional_scale::with_fractional_scale;
use smithay::wayland::output::{OutputUserData, WlOutputData};
use wayland_server::backend::GlobalId;
use wayland_server::protocol::wl_output::WlOutput;
use wayland_server::protocol::wl_surface::WlSurface;
use wayland_server::{Dispatch, DisplayHandle, GlobalDispatch, Resource};

const MILLIMETRES_PER_PIXEL: f64 = 25.4 / 96.0;
const MILLIHERTZ: i32 = 60_000;

pub struct Screen {
    size: Size<i32, Logical>,
    scale: Scale,
    output: Option<(Output, GlobalId)>,
    /// The surfaces that have a picture.
    shown: Vec<WlSurface>,
}

impl Screen {
    pub fn new(size: Size<i32, Logical>) -> Self {
        Self {
            size,
            scale: Scale::Integer(1),
            output: None,
            shown: Vec::new(),
        }
    }

    pub fn connect<D>(&mut self, display: &DisplayHandle)
    where
        D: GlobalDispatch<WlOutput, WlOutputData> + Dispatch<WlOutput, OutputUserData> + 'static,
    {
        let millimetres = self
            .size
            .to_f64()
            .upscale(MILLIMETRES_PER_PIXEL)
            .to_i32_round();
        let properties = PhysicalProperties {
            size: (millimetres.w, millimetres.h).into(),
            subpixel: Subpixel::None,
            make: "pixelfuzz".into(),
            model: "Headless".into(),
        };
        let output = Output::new("HEADLESS-1".into(), properties);
        let global = output.create_global::<D>(display);
        self.shown.iter().for_each(|surface| output.enter(surface));
        self.output = Some((output, global));
        self.update_mode();
    }

    pub fn disconnect<D: 'static>(&mut self, display: &DisplayHandle) {
        if let Some((output, global)) = self.output.take() {
            self.shown.iter().for_each(|surface| output.leave(surface));
            display.disable_global::<D>(global);
        }
    }

    pub fn set_scale(&mut self, percent: u16) {
        self.scale = Scale::Fractional(f64::from(percent) / 100.0);
        self.update_mode();
        (self.shown.iter()).for_each(|surface| self.announce_scale(surface));
    }

    /// The output gets more pixels with its scale, so that no window has to move.
    fn update_mode(&self) {
        let Some((output, _)) = &self.output else {
            return;
        };
        let mode = Mode {
            size: self
                .size
                .to_physical_precise_round(self.scale.fractional_scale()),
            refresh: MILLIHERTZ,
        };
        output.set_preferred(mode);
        output.change_current_state(Some(mode), None, Some(self.scale), None);
    }

    pub fn announce_scale(&self, surface: &WlSurface) {
        with_states(surface, |data| {
            send_surface_state(surface, data, self.scale.integer_scale(), Transform::Normal);
            with_fractional_scale(data, |it| {
                it.set_preferred_scale(self.scale.fractional_scale());
            });
        });
    }

    /// Has a surface enter or leave the output.
    pub fn set_shown(&mut self, surface: &WlSurface, is_shown: bool) {
        if self.shown.contains(surface) == is_shown {
            return;
        }
        self.shown.retain(|one| one != surface && one.is_alive());
        let output = self.output.as_ref().map(|(output, _)| output);
        if is_shown {
            self.shown.push(surface.clone());
            output.inspect(|output| output.enter(surface));
            self.announce_scale(surface);
        } else {
            output.inspect(|output| output.leave(surface));
        }
    }
}
