//! Becoming the first process of new namespaces, without privileges.

use std::fs;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use pixelfuzz_instrumentation::Context;

use rustix::fs::XattrFlags;
use rustix::mount::{self, MountFlags, MountPropagationFlags, UnmountFlags};
use rustix::net::{AddressFamily, SocketType};
use rustix::process;
use rustix::thread::UnshareFlags;

use super::isolation::CANNOT_SET_UP;
use super::paths::{LAYERS_VARIABLE, USER_ID};
use super::{landlock, watchdog};
use crate::{Error, Result};

/// Returns in the first process of the new namespaces, with the folder for the layers if they must
/// be on disk. The calling process stays outside to watch `lifeline`, and never returns.
pub fn enter(lifeline: BorrowedFd, network: bool) -> Result<Option<PathBuf>> {
    unshare_all(network).map_err(explain)?;
    let disk = match std::env::var_os(LAYERS_VARIABLE) {
        Some(folder) => Some(disk_folder(folder.as_ref())?),
        None if memory_keeps_attributes().map_err(explain)? => None,
        None => Some(disk_folder("/var/tmp".as_ref())?),
    };
    watchdog::fork(lifeline, disk.as_deref()).map_err(explain)?;
    unshare(UnshareFlags::NEWNS).map_err(explain)?;
    Ok(disk)
}

/// No resource limit holds back the processes of root, but a lack of ids does. Before Linux 6.14,
/// this setting is the whole machine's.
pub fn limit_processes() {
    let system = rustix::system::uname();
    let release = system.release().to_string_lossy();
    let version: Vec<u32> = release
        .split(['.', '-'])
        .map_while(|part| part.parse().ok())
        .collect();
    if version[..] >= [6, 14][..] && process::getpid().is_init() {
        let _ = fs::write("/proc/sys/kernel/pid_max", "8192");
    }
}

/// Adds the cure that fits this machine to a failure to set the sandbox up.
#[expect(clippy::needless_pass_by_value, reason = "it is passed to map_err")]
pub fn explain(error: io::Error) -> Error {
    let switches = [
        ("kernel.apparmor_restrict_unprivileged_userns", "1", "0"),
        ("kernel.unprivileged_userns_clone", "0", "1"),
        ("user.max_user_namespaces", "0", "10000"),
    ];
    let blocking = switches.into_iter().find(|(name, bad, _)| {
        let value = fs::read_to_string(Path::new("/proc/sys").join(name.replace('.', "/")));
        value.is_ok_and(|value| value.trim() == *bad)
    });
    let cure = match blocking {
        Some((name, _, good)) => format!("Allow user namespaces: sudo sysctl -w {name}={good}"),
        None => "The sandbox needs Linux 5.12 or later, with user namespaces and overlayfs. In Docker, add\n\
                 --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined"
            .to_owned(),
    };
    Error::new(format!("{CANNOT_SET_UP}: {error}")).cure(cure)
}

pub fn unshare(flags: UnshareFlags) -> io::Result<()> {
    // SAFETY: only unsharing the descriptor table is unsafe, and no caller asks for that.
    unsafe { rustix::thread::unshare_unsafe(flags) }.cannot("create namespaces")
}

fn unshare_all(network: bool) -> io::Result<()> {
    let (user, group) = (process::geteuid().as_raw(), process::getegid().as_raw());
    let mut flags = UnshareFlags::NEWUSER | UnshareFlags::NEWNS | UnshareFlags::NEWPID;
    flags |= UnshareFlags::NEWIPC | UnshareFlags::NEWUTS;
    flags.set(UnshareFlags::NEWNET, !network);
    unshare(flags)?;
    // Everyone, root included, is the same ordinary user inside, so `exec` drops all capabilities.
    fs::write("/proc/self/setgroups", "deny")
        .and_then(|()| fs::write("/proc/self/uid_map", format!("{USER_ID} {user} 1")))
        .and_then(|()| fs::write("/proc/self/gid_map", format!("{USER_ID} {group} 1")))
        .cannot("map the user")?;
    mount::mount_change(
        "/",
        MountPropagationFlags::PRIVATE | MountPropagationFlags::REC,
    )
    .cannot("mount")?;
    // A name that resolves without a network.
    rustix::system::sethostname(b"localhost").cannot("set the host name")?;
    if network {
        // Sharing the network shares abstract sockets too, the user's X server among them.
        return landlock::hide_abstract_sockets();
    }
    start_loopback().cannot("start the loopback interface")
}

fn start_loopback() -> io::Result<()> {
    let socket = rustix::net::socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    // SAFETY: zeroes are a valid request, and the kernel only reads it.
    let result = unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&b"lo".map(u8::cast_signed));
        request.ifr_ifru.ifru_flags = i16::try_from(libc::IFF_UP).unwrap_or(0);
        libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS, &raw const request)
    };
    if result == 0 {
        Ok(())
    } else {
        Err(io::Error::last_os_error())
    }
}

/// An overlay notes replaced folders in extended attributes, which tmpfs has only from Linux 6.6.
fn memory_keeps_attributes() -> io::Result<bool> {
    mount::mount("tmpfs", "/tmp", "tmpfs", MountFlags::empty(), None).cannot("mount a tmpfs")?;
    let kept = rustix::fs::setxattr("/tmp", "user.probe", b"1", XattrFlags::empty()).is_ok();
    mount::unmount("/tmp", UnmountFlags::DETACH)?;
    Ok(kept)
}

pub fn disk_folder(parent: &Path) -> Result<PathBuf> {
    let mut builder = tempfile::Builder::new();
    let folder = parent.canonicalize().and_then(|parent| {
        builder
            .prefix("pixelfuzz-")
            .permissions(fs::Permissions::from_mode(0o700))
            .tempdir_in(parent)
    });
    folder.map(tempfile::TempDir::keep).map_err(|error| {
        Error::new(format!(
            "cannot keep the sandbox's files in {}: {error}",
            parent.display()
        ))
        .cure(format!(
            "Set {LAYERS_VARIABLE} to a folder on a local disk that you can write."
        ))
    })
}
