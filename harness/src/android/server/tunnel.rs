//! A connection to a port on the device, forwarded by the adb server.
//!
//! `adb forward` would open a port on this machine too, and leave it open if we were killed. So we ask the
//! adb server for the one connection, as the `adb` program does for a shell.

use std::fs::File;
use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::os::fd::OwnedFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::time::Duration;

use rustix::net::sockopt::{Timeout, set_socket_timeout};

const LONGEST_WAIT: Duration = Duration::from_secs(30);

/// Where `adb` looks for its server, by the same variables.
fn address(variable: impl Fn(&str) -> Option<String>) -> String {
    variable("ADB_SERVER_SOCKET").unwrap_or_else(|| {
        let port = variable("ANDROID_ADB_SERVER_PORT").unwrap_or_else(|| "5037".into());
        let host = variable("ANDROID_ADB_SERVER_ADDRESS");
        host.map_or(format!("tcp:{port}"), |host| format!("tcp:{host}:{port}"))
    })
}

fn reach_server() -> io::Result<OwnedFd> {
    let address = address(|name| std::env::var(name).ok().filter(|value| !value.is_empty()));
    Ok(match address.split_once(':') {
        Some(("tcp", place)) => {
            let host = if place.contains(':') {
                ""
            } else {
                "127.0.0.1:"
            };
            let socket = TcpStream::connect(format!("{host}{place}"))?;
            socket.set_nodelay(true)?;
            socket.into()
        }
        Some(("localfilesystem" | "local", path)) => UnixStream::connect(path)?.into(),
        Some(("localabstract", name)) => {
            UnixStream::connect_addr(&SocketAddr::from_abstract_name(name)?)?.into()
        }
        _ => return Err(io::Error::other(format!("unknown address {address}"))),
    })
}

/// Connects to a port on the device's loopback address.
pub fn open(serial: &str, port: u16) -> io::Result<File> {
    let socket = reach_server()?;
    for direction in [Timeout::Recv, Timeout::Send] {
        set_socket_timeout(&socket, direction, Some(LONGEST_WAIT))?;
    }
    let mut socket = File::from(socket);
    for request in [format!("host:transport:{serial}"), format!("tcp:{port}")] {
        socket.write_all(format!("{:04x}{request}", request.len()).as_bytes())?;
        let mut status = [0; 4];
        socket.read_exact(&mut status)?;
        if &status != b"OKAY" {
            return Err(io::Error::other(format!("adb refuses `{request}`")));
        }
    }
    Ok(socket)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_address_is_that_of_adb() {
        let (socket, port) = ("ADB_SERVER_SOCKET", "ANDROID_ADB_SERVER_PORT");
        for (variables, expected) in [
            (&[][..], "tcp:5037"),
            (&[(port, "7")], "tcp:7"),
            (&[("ANDROID_ADB_SERVER_ADDRESS", "lab")], "tcp:lab:5037"),
            (&[(port, "7"), (socket, "local:/a")], "local:/a"),
        ] {
            let value = |name: &str| {
                let found = variables.iter().find(|(known, _)| *known == name);
                found.map(|(_, value)| (*value).to_owned())
            };
            assert_eq!(super::address(value), expected);
        }
    }
}
