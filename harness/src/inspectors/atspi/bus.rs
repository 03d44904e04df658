//! A connection to the session bus, on which the supervisor is both the accessibility bus and its registry.

use std::io;
use std::num::NonZeroU32;
use std::os::fd::OwnedFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixStream};

use serde::Serialize;
use zbus::message::{PrimaryHeader, Type};
use zbus::names::MemberName;
use zbus::{DynamicType, Message, ObjectPath, Variant};

use crate::inspectors::channel::Channel;

pub const DAEMON: [&str; 2] = ["org.freedesktop.DBus", "/org/freedesktop/DBus"];
pub const ROOT: &str = "/org/a11y/atspi/accessible/root";
/// The supervisor is the daemon's first client. `AccessKit` refuses any other kind of name for the desktop.
pub const OWN_NAME: &str = ":1.0";
/// The daemon knows who we are from the socket, so the answers to this need not be awaited.
const AUTHENTICATION: &[u8] = b"\0AUTH EXTERNAL\r\nDATA\r\nBEGIN\r\n";

pub struct Bus {
    channel: Channel,
    address: String,
    /// Whether an application has asked about accessibility.
    pub is_used: bool,
}

impl Bus {
    /// Joins the bus that listens on an abstract socket. Call [`Self::reset`] once it is idle.
    pub fn connect(name: &str) -> io::Result<Self> {
        let socket = OwnedFd::from(UnixStream::connect_addr(&SocketAddr::from_abstract_name(
            name,
        )?)?);
        let mut bus = Self {
            channel: Channel::new(socket.try_clone()?, socket)?,
            address: format!("unix:abstract={name}"),
            is_used: false,
        };
        bus.channel.outgoing.extend(AUTHENTICATION);
        bus.call(DAEMON, "org.freedesktop.DBus.Hello", &());
        for name in ["org.a11y.Bus", "org.a11y.atspi.Registry"] {
            bus.call(DAEMON, "org.freedesktop.DBus.RequestName", &(name, 0_u32));
        }
        bus.send();
        Ok(bus)
    }

    pub fn reset(&mut self) {
        self.channel.discard_incoming();
    }

    /// Calls a method, named with its interface, of an object on a connection. Returns the serial of the call.
    pub fn call(
        &mut self,
        [name, path]: [&str; 2],
        method: &str,
        body: &(impl Serialize + DynamicType),
    ) -> Option<NonZeroU32> {
        let (interface, method) = method.rsplit_once('.')?;
        let call = Message::method_call(path, method)
            .destination(name)
            .interface(interface);
        let call = call.build(body).ok()?;
        self.channel.outgoing.extend(call.data().bytes());
        Some(call.primary_header().serial_num())
    }

    /// Returns whether anything has gone out.
    pub fn send(&mut self) -> bool {
        self.channel.send()
    }

    /// Answers the calls that have come in. Returns the other messages, unless nothing has come.
    pub fn receive(&mut self) -> Option<Vec<Message>> {
        self.channel.receive().then_some(())?;
        let (incoming, mut others) = (std::mem::take(&mut self.channel.incoming), Vec::new());
        let mut rest = &incoming[..];
        while let Ok((_, length)) = PrimaryHeader::parse_with_len(rest)
            && let Some(bytes) = rest.split_off(..length)
        {
            match Message::from_parts(bytes.into(), &mut Vec::new()) {
                Ok(call) if call.message_type() == Type::MethodCall => {
                    let reply = self.reply_to(&call);
                    self.channel
                        .outgoing
                        .extend(reply.iter().flat_map(|reply| reply.data().bytes()));
                }
                other => others.extend(other),
            }
        }
        self.channel.incoming = rest.into();
        Some(others)
    }

    /// Says that accessibility is on, and that nobody listens for events.
    fn reply_to(&mut self, call: &Message) -> zbus::Result<Message> {
        let header = call.header();
        let (reply, method) = (
            Message::method_return(&header),
            header.member().map(MemberName::as_str),
        );
        self.is_used |= method == Some("GetAddress");
        match method.unwrap_or_default() {
            "GetAddress" => reply.build(&self.address),
            "Get" => reply.build(&Variant::from(true)),
            "GetAll" => {
                let status =
                    ["IsEnabled", "ScreenReaderEnabled"].map(|name| (name, Variant::from(true)));
                reply.build(&std::collections::HashMap::from(status))
            }
            "Embed" => reply.build(&((OWN_NAME, ObjectPath::try_from(ROOT)?),)),
            "GetRegisteredEvents" => reply.build(&Vec::<(&str, &str)>::new()),
            _ => Message::error(&header, "org.freedesktop.DBus.Error.UnknownMethod").build(&()),
        }
    }
}
