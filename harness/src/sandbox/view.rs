//! Building the root folder that targets see.

use std::fs;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use pixelfuzz_instrumentation::Context;
use rustix::mount::{self, MountPropagationFlags, UnmountFlags};
use rustix::thread::{LinkNameSpaceType, UnshareFlags, move_into_link_name_space};

use super::host_files::HostFiles;
use super::layers::Layers;
use super::paths::{HOME, HOST, LAYERS, RUNTIME_FOLDER, SOCKETS, USER, USER_ID, VIEW, under};
use super::visibility::Visibility;
use super::{home, inputs, mounts, namespaces};
use crate::case::raw::Generator;
use crate::{Mode, Settings};

/// Gives the supervisor its own root and builds the view in it. Returns the view's layers and a mount
/// namespace whose root it is.
pub fn build(
    disk: Option<&Path>,
    settings: &Settings,
    visibility: &Visibility,
    files: &[(PathBuf, Vec<u8>)],
) -> io::Result<(Layers, OwnedFd)> {
    let mut mount_points = mounts::points()?;
    // An overlay may not contain its own layers either.
    mount_points.extend(disk.map(Path::to_path_buf));
    let resolver =
        fs::canonicalize("/etc/resolv.conf").and_then(|path| Ok((fs::read(&path)?, path)));
    make_own_root(disk)?;

    let mut layers = Layers::default();
    let seed = layers.add_empty("/run".as_ref(), 0o755)?;
    for (folder, mode) in [
        (HOME, 0o755),
        (RUNTIME_FOLDER, 0o700),
        ("/run/shm", 0o1777),
        ("/run/lock", 0o1777),
    ] {
        let folder = under(&seed, &folder["/run".len()..]);
        fs::create_dir_all(&folder)?;
        fs::set_permissions(folder, fs::Permissions::from_mode(mode))?;
    }
    HostFiles::show(visibility, &mut layers, &mount_points, disk)?;
    for folder in ["/tmp", "/var/tmp"].map(Path::new) {
        layers.require_writable(folder)?;
    }
    for folder in visibility.required_folders() {
        // This fails where the way leads through a link or a file.
        let _ = layers.make_writable_path_to(folder);
    }
    home::make_folders(&under(&seed, &HOME["/run".len()..]))?;
    // With systemd, the name server's address is kept under /run.
    let resolver = resolver.ok().filter(|(_, path)| path.starts_with("/run"));
    for (path, contents) in files
        .iter()
        .chain(&resolver.map(|(contents, path)| (path, contents)))
    {
        let place = path
            .strip_prefix("/run")
            .map_or_else(|_| under(VIEW, path), |rest| seed.join(rest));
        fs::create_dir_all(place.parent().unwrap_or(&seed))?;
        fs::write(place, contents)?;
    }
    layers.date_seeds()?;
    if let Some(home) = &settings.home {
        let (from, to) = (under(HOST, home), under(&seed, &HOME["/run".len()..]));
        home::fill(home.as_ref(), &from, &to).map_err(io::Error::other)?;
    }
    if settings.mode == Mode::File {
        inputs::make_streams(settings)?;
    }
    make_accounts()?;
    make_devices()?;
    make_proc()?;
    layers.mount_all()?;
    mounts::make_read_only(VIEW, false)?;
    Ok((
        layers,
        namespace_of_view().cannot("enter the sandbox's root")?,
    ))
}

fn make_own_root(disk: Option<&Path>) -> io::Result<()> {
    // Any folder would do: pivoting uncovers it again.
    mounts::new("tmpfs", "/tmp", "mode=755")?;
    fs::create_dir(under("/tmp", HOST))?;
    rustix::process::pivot_root("/tmp", under("/tmp", HOST)).cannot("change the root")?;
    std::env::set_current_dir("/")?;
    mounts::new("proc", "/proc", "")?;
    namespaces::limit_processes();
    mounts::new("tmpfs", SOCKETS, "mode=1777,size=1m")?;
    match disk {
        Some(folder) => mounts::bind(under(HOST, folder), LAYERS)?,
        None => mounts::new("tmpfs", LAYERS, "mode=700,size=3g,nr_inodes=256k")?,
    }
    mounts::new("tmpfs", VIEW, "mode=755")?;
    // What is mounted here later must show in the targets' namespace too.
    mount::mount_change(VIEW, MountPropagationFlags::SHARED)?;
    symlink(under(VIEW, "/dev"), "/dev")
}

/// Programs that look their user up must find the throwaway home too.
fn make_accounts() -> io::Result<()> {
    let users = format!(
        "root:x:0:0::/root:/bin/sh\n{USER}:x:{USER_ID}:{USER_ID}::{HOME}:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n"
    );
    let groups = format!("root:x:0:\n{USER}:x:{USER_ID}:\nnogroup:x:65534:\n");
    for (name, contents) in [("/passwd", users), ("/group", groups)] {
        let place = under(under(VIEW, "/etc"), name);
        if place
            .symlink_metadata()
            .is_ok_and(|metadata| metadata.is_file())
        {
            fs::write(name, contents)?;
            mounts::bind_read_only(name, place)?;
        }
    }
    Ok(())
}

fn make_devices() -> io::Result<()> {
    let devices = under(VIEW, "/dev");
    mounts::new("devpts", devices.join("pts"), "newinstance,ptmxmode=666")?;
    for name in ["null", "zero", "full", "tty"] {
        mounts::bind_read_only(under(HOST, "/dev").join(name), devices.join(name))?;
    }
    // Toolkits seed their generators from here, and every run must get the same seeds.
    // Stored findings replay only with this very sequence.
    let mut generator = Generator::new(1);
    let noise: Vec<_> = (0..1 << 20)
        .flat_map(|_| generator.draw().to_le_bytes())
        .collect();
    fs::write(devices.join("urandom"), noise)?;
    for (name, target) in [
        ("random", "urandom"),
        ("ptmx", "pts/ptmx"),
        ("shm", "/run/shm"),
        ("fd", "/proc/self/fd"),
        ("stdin", "/proc/self/fd/0"),
        ("stdout", "/proc/self/fd/1"),
        ("stderr", "/proc/self/fd/2"),
    ] {
        symlink(target, devices.join(name))?;
    }
    Ok(())
}

/// When root runs pixelfuzz, its targets own the kernel's settings even without capabilities.
fn make_proc() -> io::Result<()> {
    let folder = under(VIEW, "/proc");
    mounts::new("proc", &folder, "")?;
    for entry in fs::read_dir(folder)?.flatten() {
        if entry.file_name() != "1" && !entry.file_type()?.is_symlink() {
            mounts::bind_read_only(entry.path(), entry.path())?;
        }
    }
    Ok(())
}

fn namespace_of_view() -> io::Result<OwnedFd> {
    let own = fs::File::open("/proc/self/ns/mnt")?;
    namespaces::unshare(UnshareFlags::NEWNS)?;
    mount::mount_change(
        "/",
        MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC,
    )?;
    std::env::set_current_dir(VIEW)?;
    // This stacks the old root on the new one, from where it can be taken off.
    rustix::process::pivot_root(".", ".")?;
    mount::unmount(".", UnmountFlags::DETACH)?;
    let theirs = fs::File::open("/proc/self/ns/mnt")?;
    move_into_link_name_space(own.as_fd(), Some(LinkNameSpaceType::Mount))?;
    Ok(theirs.into())
}
