//! A pseudo-terminal between a terminal emulator and its shell, and how to make one like it.

use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::fs::OFlags;
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, OptionalActions, Termios, Winsize};

use super::descriptor::Descriptor;
use crate::process::{self, Pid};

/// The major number of the devices in `/dev/pts`.
const SLAVE_MAJOR: u32 = 136;

pub struct Terminal {
    modes: Termios,
    size: Winsize,
    /// What has been typed and not read, such as the start of a line.
    typed: Vec<u8>,
}

/// The number of the terminal whose master this is.
pub fn master_number(descriptor: &Descriptor) -> Option<u64> {
    descriptor.field("tty-index:", 10)
}

/// The number of the terminal whose slave this is, in a descriptor of this process.
pub fn slave_number(descriptor: &Descriptor, owner: Pid) -> Option<u64> {
    let device = if descriptor.target == Path::new("/dev/tty") {
        process::controlling_terminal(owner)?
    } else {
        descriptor.stat.st_rdev
    };
    (rustix::fs::major(device) == SLAVE_MAJOR).then(|| rustix::fs::minor(device).into())
}

fn open_slave(master: &OwnedFd) -> io::Result<OwnedFd> {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    Ok(pty::ioctl_tiocgptpeer(master, flags)?)
}

/// Has a terminal pass bytes on as they are, and without an echo.
fn make_raw(slave: &OwnedFd, modes: &Termios) -> io::Result<()> {
    let mut raw = modes.clone();
    raw.make_raw();
    Ok(termios::tcsetattr(slave, OptionalActions::Now, &raw)?)
}

/// Whether there is anything to read. Asking also delivers what the kernel still has in transit.
fn has_input(slave: &OwnedFd) -> io::Result<bool> {
    let mut polled = [PollFd::new(slave, PollFlags::IN)];
    Ok(rustix::event::poll(&mut polled, Some(&Timespec::default()))? > 0)
}

impl Terminal {
    /// Takes the state out of a terminal whose processes are frozen.
    pub fn save(master: &OwnedFd) -> io::Result<Self> {
        let slave = open_slave(master)?;
        let (modes, size) = (termios::tcgetattr(&slave)?, termios::tcgetwinsize(&slave)?);
        make_raw(&slave, &modes)?;
        // The kernel keeps no longer line.
        let mut typed = vec![0; 4096];
        let length = has_input(&slave)?.then(|| rustix::io::read(&slave, &mut typed));
        typed.truncate(length.transpose()?.unwrap_or(0));
        Ok(Self { modes, size, typed })
    }

    /// Returns a master and a slave, in the view of the files that has this root.
    pub fn create(&self, root: &OwnedFd) -> io::Result<Vec<OwnedFd>> {
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let master = rustix::fs::openat(root, "dev/ptmx", flags, rustix::fs::Mode::empty())?;
        pty::unlockpt(&master)?;
        let slave = open_slave(&master)?;
        termios::tcsetwinsize(&slave, self.size)?;
        let mut quiet = self.modes.clone();
        quiet.local_modes.remove(termios::LocalModes::ECHO);
        termios::tcsetattr(&slave, OptionalActions::Now, &quiet)?;
        rustix::io::write(&master, &self.typed)?;
        has_input(&slave)?;
        termios::tcsetattr(&slave, OptionalActions::Now, &self.modes)?;
        Ok(vec![master, slave])
    }
}
