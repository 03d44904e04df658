//! The number of the private X display, and how to connect to it.

use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::path::PathBuf;
use std::sync::LazyLock;

use crate::sandbox::claim;
use crate::sandbox::paths::{OWN_FILES, SOCKETS, has_namespaces, own_path};

/// X clients try an abstract socket first, and with the network allowed that would be the host's.
/// No desktop has this number.
const FIRST_NUMBER: u16 = 7391;
const PROTOCOL: &str = "MIT-MAGIC-COOKIE-1";

pub struct Address {
    pub number: u16,
    /// On the host the number must be claimed, and anyone could connect who has the cookie.
    on_host: Option<(OwnedFd, [u8; 16])>,
}

/// The address in this process's sandbox, which must have been entered.
pub static ADDRESS: LazyLock<Address> = LazyLock::new(|| {
    let on_host = || {
        let mut cookie = [0; 16];
        std::fs::File::open("/dev/urandom")
            .ok()?
            .read_exact(&mut cookie)
            .ok()?;
        (FIRST_NUMBER..2 * FIRST_NUMBER).find_map(|number| {
            let claim =
                claim(&format!("display-{number}")).filter(|_| connect_on_host(number).is_err())?;
            Some(Address {
                number,
                on_host: Some((claim, cookie)),
            })
        })
    };
    let display = (!has_namespaces()).then(on_host).flatten();
    display.unwrap_or(Address {
        number: FIRST_NUMBER,
        on_host: None,
    })
});

fn connect_on_host(number: u16) -> io::Result<UnixStream> {
    UnixStream::connect_addr(&SocketAddr::from_abstract_name(format!(
        "/tmp/.X11-unix/X{number}"
    ))?)
}

impl Address {
    /// The file for `XAUTHORITY`, if one is needed.
    pub fn authority(&self) -> Option<PathBuf> {
        self.on_host
            .as_ref()
            .map(|_| own_path(OWN_FILES).join("Xauthority"))
    }

    /// Prepares for the server, and returns its arguments. It gets one socket and no port.
    pub fn server_arguments(&self) -> io::Result<Vec<std::ffi::OsString>> {
        let mut words = vec![
            format!(":{}", self.number).into(),
            "-nolisten".into(),
            "tcp".into(),
            "-nolisten".into(),
        ];
        let (Some((_, cookie)), Some(path)) = (&self.on_host, self.authority()) else {
            words.push("local".into());
            return Ok(words);
        };
        // The family of local connections, and then four fields with their lengths.
        let (mut entry, system, number) =
            (vec![1, 0], rustix::system::uname(), self.number.to_string());
        for field in [
            system.nodename().to_bytes(),
            number.as_bytes(),
            PROTOCOL.as_bytes(),
            cookie,
        ] {
            entry.extend(u16::try_from(field.len()).unwrap_or(0).to_be_bytes());
            entry.extend(field);
        }
        std::fs::write(&path, entry)?;
        words.extend(["unix".into(), "-auth".into(), path.into()]);
        Ok(words)
    }

    /// Returns a socket, and the name and data of the authorisation.
    pub fn connect(&self) -> io::Result<(UnixStream, Vec<u8>, Vec<u8>)> {
        Ok(match &self.on_host {
            Some((_, cookie)) => (
                connect_on_host(self.number)?,
                PROTOCOL.into(),
                cookie.into(),
            ),
            None => (
                UnixStream::connect(format!("{SOCKETS}/X{}", self.number))?,
                Vec::new(),
                Vec::new(),
            ),
        })
    }
}
