//! What each surface shows, and where the surfaces of a window lie.

use std::cell::RefCell;

use smithay::utils::{Logical, Point, Rectangle, Size};
use smithay::wayland::compositor::{
    BufferAssignment, SubsurfaceCachedState, SurfaceAttributes, SurfaceData, TraversalAction,
    with_states, with_surface_tree_upward,
};
use smithay::wayland::seat::CURSOR_IMAGE_ROLE;
use smithay::wayland::shell::xdg::SurfaceCachedState;
use smithay::wayland::shm::with_buffer_contents;
use smithay::wayland::viewporter::{ViewportCachedState, ensure_viewport_valid};
use wayland_server::Resource;
use wayland_server::protocol::wl_buffer::WlBuffer;
use wayland_server::protocol::wl_surface::{self, WlSurface};

/// A buffer, and how it covers its surface.
#[derive(Clone)]
pub struct Picture {
    pub buffer: WlBuffer,
    /// The part of the buffer that shows: a left, top, width and height in its pixels.
    pub source: [f64; 4],
    pub size: Size<i32, Logical>,
}

/// A surface that shows, in its place.
pub struct Layer {
    pub surface: WlSurface,
    pub picture: Picture,
    pub area: Rectangle<i32, Logical>,
    /// The part of it that the pointer can reach. A window's shadow is left out.
    pub reach: Rectangle<i32, Logical>,
}

fn picture_cell(data: &SurfaceData) -> &RefCell<Option<Picture>> {
    data.data_map.get_or_insert(RefCell::default)
}

pub fn has_picture(surface: &WlSurface) -> bool {
    with_states(surface, |data| picture_cell(data).borrow().is_some())
}

/// A surface that loses its role is unmapped, and may be given another.
pub fn forget_picture(surface: &WlSurface) {
    with_states(surface, |data| picture_cell(data).take());
}

/// Takes in what has been committed to a surface.
///
/// A buffer is released at once, although it is read later. Its client then paints into the same one
/// again, which spares it a copy and keeps snapshots small, and it is idle whenever pixels are read.
pub fn update_picture(surface: &WlSurface, data: &SurfaceData) {
    let (attached, scale) = {
        let mut attributes = data.cached_state.get::<SurfaceAttributes>();
        let current = attributes.current();
        current.damage.clear();
        (current.buffer.take(), current.buffer_scale)
    };
    let cell = picture_cell(data);
    let buffer = match attached {
        Some(BufferAssignment::NewBuffer(buffer)) => Some(buffer).inspect(WlBuffer::release),
        Some(BufferAssignment::Removed) => None,
        None => cell.take().map(|picture| picture.buffer),
    };
    cell.replace(buffer.and_then(|buffer| picture(surface, data, buffer, scale)));
}

fn picture(
    surface: &WlSurface,
    data: &SurfaceData,
    buffer: WlBuffer,
    scale: i32,
) -> Option<Picture> {
    let (width, height) = with_buffer_contents(&buffer, |_, _, it| (it.width, it.height)).ok()?;
    let whole = Size::from((width / scale, height / scale));
    ensure_viewport_valid(data, whole);
    let viewport = *data.cached_state.get::<ViewportCachedState>().current();
    // Compositors forgive this in a cursor, since themes lack some sizes.
    let is_exempt = viewport.size().is_some() || data.role == Some(CURSOR_IMAGE_ROLE);
    if (width % scale, height % scale) != (0, 0) && !is_exempt {
        let message = "the buffer's size is not a multiple of its scale";
        surface.post_error(wl_surface::Error::InvalidSize, message);
    }
    let Rectangle { loc, size } = viewport.src.unwrap_or(Rectangle::from_size(whole.to_f64()));
    Some(Picture {
        buffer,
        source: [loc.x, loc.y, size.w, size.h].map(|number| number * f64::from(scale)),
        size: viewport.size().unwrap_or(whole),
    })
}

/// A surface whose corner is at `origin`, and its subsurfaces. The lowest comes first.
pub fn layers(root: &WlSurface, origin: Point<i32, Logical>) -> Vec<Layer> {
    let corner = |surface: &WlSurface, data: &SurfaceData, parent: &Point<i32, Logical>| {
        if surface == root {
            return *parent;
        }
        let mut state = data.cached_state.get::<SubsurfaceCachedState>();
        *parent + state.current().location
    };
    let mut all = Vec::new();
    with_surface_tree_upward(
        root,
        origin,
        |surface, data, parent| match *picture_cell(data).borrow() {
            Some(_) => TraversalAction::DoChildren(corner(surface, data, parent)),
            None => TraversalAction::SkipChildren,
        },
        |surface, data, parent| {
            all.extend(picture_cell(data).borrow().clone().map(|picture| {
                let area = Rectangle::new(corner(surface, data, parent), picture.size);
                Layer {
                    surface: surface.clone(),
                    picture,
                    area,
                    reach: area,
                }
            }));
        },
        |_, _, _| true,
    );
    all
}

/// The part of a window's surface that is the window, or nothing while it is not mapped.
pub fn geometry(root: &WlSurface) -> Option<Rectangle<i32, Logical>> {
    let areas = layers(root, Point::default())
        .into_iter()
        .map(|one| one.area);
    let bounds = areas.reduce(Rectangle::merge)?;
    let stated = with_states(root, |data| {
        let mut state = data.cached_state.get::<SurfaceCachedState>();
        state.current().geometry
    });
    Some((stated.and_then(|stated| stated.intersection(bounds))).unwrap_or(bounds))
}

impl Layer {
    pub fn takes_pointer_at(&self, place: Point<i32, Logical>) -> bool {
        self.reach.contains(place)
            && with_states(&self.surface, |data| {
                let mut attributes = data.cached_state.get::<SurfaceAttributes>();
                let region = attributes.current().input_region.as_ref();
                region.is_none_or(|region| region.contains(place - self.area.loc))
            })
    }
}
