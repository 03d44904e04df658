//! The supervisor as the owner of the clipboard, in place of another program.

use std::rc::Rc;

use x11rb::connection::Connection as _;
use x11rb::protocol::xproto::{
    AtomEnum, ConnectionExt as _, EventMask, PropMode, SELECTION_NOTIFY_EVENT,
    SelectionNotifyEvent, SelectionRequestEvent,
};
use x11rb::wrapper::ConnectionExt as _;

use super::atoms::Atoms;
use super::connection::Connection;
use crate::case::is_picture;
use crate::display::server::Result;

/// What we offer, until the application copies something itself.
#[derive(Clone, Default)]
pub struct Clipboard(Option<Rc<[u8]>>);

impl Clipboard {
    pub fn of(contents: &[u8]) -> Self {
        Self(Some(contents.into()))
    }

    /// Makes a connection the owner, if there is anything to offer.
    pub fn offer(&self, connection: &Connection, atoms: &Atoms) -> Result<()> {
        if self.0.is_some() {
            let root = connection.setup().roots[0].root;
            connection.set_selection_owner(root, atoms.CLIPBOARD, x11rb::CURRENT_TIME)?;
        }
        Ok(())
    }

    /// Hands over the contents or the list of their types, and refuses all else.
    pub fn answer(
        &self,
        connection: &Connection,
        atoms: &Atoms,
        request: &SelectionRequestEvent,
    ) -> Result<()> {
        let contents = self.0.as_deref().unwrap_or_default();
        let types: &[_] = if is_picture(contents) {
            &[atoms.TARGETS, atoms.PNG]
        } else {
            &[atoms.TARGETS, atoms.UTF8_STRING, atoms.TEXT]
        };
        let (window, target, mut property) = (request.requestor, request.target, request.property);
        if target == atoms.TARGETS {
            connection.change_property32(
                PropMode::REPLACE,
                window,
                property,
                AtomEnum::ATOM,
                types,
            )?;
        } else if types.contains(&target) {
            connection.change_property8(PropMode::REPLACE, window, property, target, contents)?;
        } else {
            property = x11rb::NONE;
        }
        let notice = SelectionNotifyEvent {
            response_type: SELECTION_NOTIFY_EVENT,
            sequence: 0,
            time: request.time,
            requestor: window,
            selection: request.selection,
            target,
            property,
        };
        connection.send_event(false, window, EventMask::NO_EVENT, notice)?;
        Ok(())
    }
}
