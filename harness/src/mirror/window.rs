//! Drawing screenshots in an X11 window on the user's display.

use x11rb::connection::{Connection, RequestConnection};

use x11rb::protocol::xproto::{
    Arc, AtomEnum, ConnectionExt as _, CreateGCAux, CreateWindowAux, EventMask, Gcontext,
    ImageFormat, Pixmap, PropMode, Window, WindowClass,
};
use x11rb::rust_connection::RustConnection;
use x11rb::wrapper::ConnectionExt as _;

use super::user_input::{UserInput, input_of};
use crate::display::{HEIGHT, Result, WIDTH};
use crate::{Error, Screenshot};

const DEPTH: u8 = 24;
const POINTER_COLOUR: u32 = 0x00e0_1b24;

x11rb::atom_manager! {
    Atoms: AtomsCookie { UTF8_STRING, WM_DELETE_WINDOW, WM_PROTOCOLS, _NET_WM_NAME, }
}

/// A window that shows screenshots.
pub struct Mirror {
    connection: RustConnection,
    window: Window,
    /// The window's background, so that the server repaints it by itself.
    picture: Pixmap,
    pen: Gcontext,
    atoms: Atoms,
}

impl Mirror {
    /// Opens the window on the display that `DISPLAY` names. Errors begin with who asked for it.
    pub fn open(asker: &str, cure: &str) -> Result<Self> {
        let (connection, screen) = x11rb::connect(None).map_err(|error| {
            Error::new(format!("{asker} cannot open your display: {error}")).cure(cure)
        })?;
        let screen = &connection.setup().roots[screen];
        if screen.root_depth != DEPTH {
            return Err(
                Error::new(format!("{asker} needs a display with 24-bit colour"))
                    .cure(cure)
                    .into(),
            );
        }
        let root = screen.root;
        let (window, picture, pen) = (
            connection.generate_id()?,
            connection.generate_id()?,
            connection.generate_id()?,
        );
        connection.create_pixmap(DEPTH, picture, root, WIDTH, HEIGHT)?;
        connection.create_gc(
            pen,
            picture,
            &CreateGCAux::new().foreground(POINTER_COLOUR).line_width(3),
        )?;
        let attributes = CreateWindowAux::new()
            .background_pixel(screen.black_pixel)
            .event_mask(EventMask::KEY_PRESS | EventMask::BUTTON_PRESS | EventMask::BUTTON_RELEASE);
        connection.create_window(
            DEPTH,
            window,
            root,
            0,
            0,
            WIDTH,
            HEIGHT,
            0,
            WindowClass::INPUT_OUTPUT,
            0,
            &attributes,
        )?;

        let atoms = Atoms::new(&connection)?.reply()?;
        let (protocols, close) = (atoms.WM_PROTOCOLS, [atoms.WM_DELETE_WINDOW]);
        let (replace, name) = (PropMode::REPLACE, AtomEnum::WM_NAME);
        connection.change_property32(replace, window, protocols, AtomEnum::ATOM, &close)?;
        connection.change_property8(replace, window, name, AtomEnum::STRING, b"pixelfuzz")?;
        connection.map_window(window)?;
        connection.flush()?;
        Ok(Self {
            connection,
            window,
            picture,
            pen,
            atoms,
        })
    }

    /// Shows a screen, with a ring around its pointer.
    pub fn show(&self, screen: &Screenshot, caption: &str) -> Result<()> {
        let Self {
            connection,
            window,
            picture,
            pen,
            atoms,
        } = self;
        let fitted = ((screen.width, screen.height) != (WIDTH, HEIGHT))
            .then(|| screen.fitted(WIDTH, HEIGHT));
        let screen = fitted.as_ref().unwrap_or(screen);
        let row = usize::from(screen.width) * 4;
        let rows = ((connection.maximum_request_bytes() - 64) / row).clamp(1, screen.height.into());
        for (top, band) in (0..=i16::MAX)
            .step_by(rows)
            .zip(screen.bytes.chunks(row * rows))
        {
            let height = u16::try_from(band.len() / row).unwrap_or(0);
            connection.put_image(
                ImageFormat::Z_PIXMAP,
                *picture,
                *pen,
                screen.width,
                height,
                0,
                top,
                0,
                DEPTH,
                band,
            )?;
        }
        let (x, y) = screen.pointer;
        connection.poly_arc(
            *picture,
            *pen,
            &[Arc {
                x: x - 9,
                y: y - 9,
                width: 18,
                height: 18,
                angle1: 0,
                angle2: 360 * 64,
            }],
        )?;
        let background =
            x11rb::protocol::xproto::ChangeWindowAttributesAux::new().background_pixmap(*picture);
        connection.change_window_attributes(*window, &background)?;
        connection.clear_area(false, *window, 0, 0, 0, 0)?;
        let text = format!("pixelfuzz: {caption}");
        let (name, kind) = (atoms._NET_WM_NAME, atoms.UTF8_STRING);
        connection.change_property8(PropMode::REPLACE, *window, name, kind, text.as_bytes())?;
        Ok(connection.sync()?)
    }

    /// What the user has done to the window since the last call.
    pub fn inputs(&self) -> Result<Vec<UserInput>> {
        let mut inputs = Vec::new();
        while let Some(event) = self.connection.poll_for_event()? {
            inputs.extend(input_of(&self.connection, &event)?);
        }
        Ok(inputs)
    }
}
