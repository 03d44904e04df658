//! The widgets of `WebKitGTK`'s pages, and of any program that describes itself to screen readers.
//!
//! AT-SPI takes several calls for each object. Each reply leads to the next calls, so a whole tree is read
//! within one wait for idleness.

mod bus;
mod node;

use std::collections::HashMap;
use std::io;
use std::num::NonZeroU32;
use std::path::Path;

use pixelfuzz_instrumentation::widgets::{Question, Record, Role};
use zbus::{Message, OwnedObjectPath, Variant};

use super::interface::{Inspector, to_area, window_of, within};
use crate::display::{OpenWindow, Windows};
use crate::sandbox::paths::outside_path;
use crate::target::Output;
use bus::{Bus, DAEMON, OWN_NAME, ROOT};
use node::Node;

/// `WebKit` has the plug of each page below this path. Only GTK's own bridge would be told of them.
const PLUGS: &str = "/org/a11y/webkit/accessible";
/// Each takes about a millisecond.
const MOST_NODES: usize = 2000;
const DEEPEST: usize = 100;
/// It stands in a text for an object within that.
const EMBEDDED: char = '\u{fffc}';

#[derive(Clone, Copy)]
enum Query {
    Connections,
    Plugs,
    Children,
    State,
    Role,
    Extents,
    Name,
    Attributes,
    Text,
}

pub struct AtSpi {
    bus: Bus,
    /// The first stands for the bus, and the next are its connections.
    nodes: Vec<Node>,
    awaited: HashMap<NonZeroU32, (usize, Query)>,
}

impl AtSpi {
    /// Whether a program has its own code for AT-SPI, as those with `AccessKit` have.
    pub fn is_offered_by(executable: &Path) -> bool {
        let names_bus = |bytes: Vec<u8>| memchr::memmem::find(&bytes, b"org.a11y.Bus").is_some();
        std::fs::read(outside_path(executable)).is_ok_and(names_bus)
    }

    /// Joins the bus that listens on an abstract socket.
    pub fn connect(name: &str) -> io::Result<Self> {
        Ok(Self {
            bus: Bus::connect(name)?,
            nodes: Vec::new(),
            awaited: HashMap::new(),
        })
    }

    fn query(&mut self, index: usize, query: Query) {
        const ACCESSIBLE: &str = "org.a11y.atspi.Accessible";
        let (object, bus) = (
            self.nodes[index].address.each_ref().map(String::as_str),
            &mut self.bus,
        );
        let serial = match query {
            Query::Connections => bus.call(DAEMON, "org.freedesktop.DBus.ListNames", &()),
            Query::Plugs => bus.call(
                [object[0], PLUGS],
                "org.freedesktop.DBus.Introspectable.Introspect",
                &(),
            ),
            Query::Children => bus.call(object, "org.a11y.atspi.Accessible.GetChildren", &()),
            Query::State => bus.call(object, "org.a11y.atspi.Accessible.GetState", &()),
            Query::Role => bus.call(object, "org.a11y.atspi.Accessible.GetRole", &()),
            Query::Extents => bus.call(object, "org.a11y.atspi.Component.GetExtents", &0_u32),
            Query::Name => bus.call(
                object,
                "org.freedesktop.DBus.Properties.Get",
                &(ACCESSIBLE, "Name"),
            ),
            Query::Attributes => bus.call(object, "org.a11y.atspi.Accessible.GetAttributes", &()),
            Query::Text => bus.call(object, "org.a11y.atspi.Text.GetText", &(0, -1)),
        };
        self.awaited
            .extend(serial.map(|serial| (serial, (index, query))));
    }

    fn add(&mut self, parent: usize, address: [String; 2], queries: &[Query]) {
        let (index, level) = (
            self.nodes.len(),
            self.nodes[parent].level + usize::from(parent > 0),
        );
        if index < MOST_NODES && level < DEEPEST {
            self.nodes[parent].children.push(index);
            self.nodes.push(Node {
                address,
                level,
                is_in_list: self.nodes[parent].role() == Some(Role::List),
                ..Node::default()
            });
            for query in queries {
                self.query(index, *query);
            }
        }
    }

    fn take_in(&mut self, index: usize, query: Query, reply: &Message) -> zbus::Result<()> {
        let (body, node) = (reply.body(), &mut self.nodes[index]);
        match query {
            Query::Connections => {
                for name in body
                    .deserialize::<Vec<String>>()?
                    .into_iter()
                    .filter(|name| name.starts_with(':') && name != OWN_NAME)
                {
                    self.add(0, [name, ROOT.into()], &[Query::Children, Query::Plugs]);
                }
            }
            Query::Plugs => {
                let (name, description) = (node.address[0].clone(), body.deserialize::<String>()?);
                for plug in description
                    .split("<node name=\"")
                    .skip(1)
                    .filter_map(|rest| rest.split('"').next())
                {
                    self.add(
                        index,
                        [name.clone(), format!("{PLUGS}/{plug}")],
                        &[Query::Children],
                    );
                }
            }
            Query::Children => {
                for (name, path) in body.deserialize::<Vec<(String, OwnedObjectPath)>>()? {
                    self.add(
                        index,
                        [name, path.to_string()],
                        &[Query::State, Query::Role],
                    );
                }
            }
            Query::State => {
                let words = body.deserialize::<Vec<u32>>()?.into_iter().take(2).rev();
                node.states = words.fold(0, |all, word| all << 32 | u64::from(word));
            }
            Query::Role => {
                node.kind = body.deserialize()?;
                if !node.is_showing() {
                    return Ok(());
                }
                let is_widget = node.role().is_some();
                let next = [
                    (Query::Children, node.is_container()),
                    (Query::Extents, is_widget || node.level < 4),
                    (Query::Name, is_widget),
                    (Query::Attributes, is_widget),
                    (Query::Text, node.has_text()),
                ];
                for (query, _) in next.into_iter().filter(|(_, is_needed)| *is_needed) {
                    self.query(index, query);
                }
            }
            Query::Extents => {
                node.area = to_area(body.deserialize::<(i32, i32, i32, i32)>()?.into());
            }
            Query::Name => node.name = body.deserialize::<Variant>()?.try_into()?,
            Query::Attributes => {
                let mut all = body.deserialize::<HashMap<String, String>>()?;
                [node.id, node.hint] =
                    ["id", "placeholder-text"].map(|key| all.remove(key).unwrap_or_default());
            }
            Query::Text => node.text = body.deserialize::<String>()?.replace(EMBEDDED, ""),
        }
        Ok(())
    }

    /// Writes the records of a node and of those within it. The outermost that has an area tells the window.
    fn write(
        &self,
        node: &Node,
        (window, mut depth): (Option<OpenWindow>, u8),
        windows: &Windows,
        answer: &mut Vec<u8>,
    ) {
        let window = window.or_else(|| outermost(node, windows));
        if let (Some(window), Some(area), Some(role)) = (window, node.area, node.role()) {
            let record = node.record(role);
            if role != Role::Label || !record.text.trim_ascii().is_empty() {
                let (window, area) = (window.id, within(window, area));
                Record {
                    window,
                    depth,
                    area,
                    ..record
                }
                .write(|bytes| answer.extend(bytes));
            }
            depth += u8::from(matches!(role, Role::List | Role::Row));
        }
        for child in &node.children {
            self.write(&self.nodes[*child], (window, depth), windows, answer);
        }
    }
}

/// The window that a node fills or lies in, at the place where its program takes it to be. `AccessKit` knows
/// that place only once the window has been moved.
fn outermost(node: &Node, windows: &Windows) -> Option<OpenWindow> {
    let area = node.area?;
    let has_size =
        |one: &&OpenWindow| (one.area.width, one.area.height) == (area.width, area.height);
    let filled = windows
        .managed
        .iter()
        .rev()
        .filter(has_size)
        .min_by_key(|one| one.area != area);
    let filled = filled.filter(|_| node.role() == Some(Role::Window));
    filled
        .map(|window| OpenWindow { area, ..*window })
        .or_else(|| window_of(area, None, windows))
}

impl Inspector for AtSpi {
    fn name(&self) -> &'static str {
        "AT-SPI"
    }

    fn exchange(&mut self, _: &mut Output) -> bool {
        let received = self.bus.receive();
        for reply in received.iter().flatten() {
            if let Some((index, query)) = reply
                .header()
                .reply_serial()
                .and_then(|serial| self.awaited.remove(&serial))
                && reply.message_type() == zbus::message::Type::MethodReturn
            {
                // An object that answers in another form has nothing to tell.
                let _ = self.take_in(index, query, reply);
            }
        }
        self.bus.send() || received.is_some()
    }

    fn reset(&mut self, _: Option<&[u8]>) {
        self.bus.reset();
        self.awaited.clear();
    }

    fn is_connected(&self) -> bool {
        self.bus.is_used
    }

    fn is_slow(&self) -> bool {
        true
    }

    fn ask(&mut self, question: Question, _: &[usize]) {
        self.nodes = vec![Node::default()];
        if matches!(question, Question::Widgets | Question::Rows) {
            self.query(0, Query::Connections);
        }
    }

    fn answer(&mut self, windows: &Windows) -> Vec<u8> {
        let mut answer = Vec::new();
        self.awaited.clear();
        self.nodes
            .first()
            .inspect(|bus| self.write(bus, (None, 1), windows, &mut answer));
        answer
    }
}
