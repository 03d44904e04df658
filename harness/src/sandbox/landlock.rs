//! Confining a target with Landlock and seccomp, where there are no namespaces.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, TargetArch,
};

use super::inputs;
use super::isolation::CANNOT_SET_UP;
use super::paths::{CHANGEABLE, SOCKETS, entries, is_replaced, own_path};
use super::visibility::{Rule, Visibility};
use crate::{Error, Mode, Result, Settings};

/// The newest version whose rights are known here. A kernel enforces those that it has.
const RIGHTS: ABI = ABI::V9;

const DEVICES: [&str; 5] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
];

/// Landlock does not govern a file's mode, owner, dates and attributes, so these calls succeed and
/// do nothing. The numbers are `fchmodat2`, `setxattrat`, `removexattrat` and `file_setattr`.
#[rustfmt::skip]
const IGNORED_CALLS: [i64; 21] = [
    libc::SYS_chmod, libc::SYS_fchmod, libc::SYS_fchmodat,
    libc::SYS_chown, libc::SYS_fchown, libc::SYS_lchown, libc::SYS_fchownat,
    libc::SYS_utime, libc::SYS_utimes, libc::SYS_futimesat, libc::SYS_utimensat,
    libc::SYS_setxattr, libc::SYS_lsetxattr, libc::SYS_fsetxattr,
    libc::SYS_removexattr, libc::SYS_lremovexattr, libc::SYS_fremovexattr,
    452, 463, 466, 469,
];

/// The rules and filters that each target applies to itself before it starts.
pub struct Restrictions {
    rules: RulesetCreated,
    filters: [BpfProgram; 2],
}

fn enforces(right: AccessFs) -> bool {
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(right)
        .is_ok()
}

fn has_scopes() -> bool {
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .scope(Scope::Signal)
        .is_ok()
}

/// Confines this process and all that it starts, as one group. Before Linux 6.12 it does nothing.
fn confine_group(scopes: landlock::BitFlags<Scope>) -> io::Result<()> {
    let rules = Ruleset::default().scope(scopes).and_then(Ruleset::create);
    rules
        .and_then(RulesetCreated::restrict_self)
        .map(drop)
        .map_err(io::Error::other)
}

pub fn hide_abstract_sockets() -> io::Result<()> {
    confine_group(Scope::AbstractUnixSocket.into())
}

/// What a confined target can still do on this kernel, as words that complete "It can".
pub fn landlock_gaps() -> Vec<&'static str> {
    let gaps = [
        (
            true,
            "see your processes and their command lines, and use your System V shared memory",
        ),
        (
            true,
            "tell whether a file of yours exists, and how large it is",
        ),
        (
            !has_scopes(),
            "signal your processes, and reach abstract sockets such as your X server's",
        ),
        (
            !enforces(AccessFs::ResolveUnix),
            "connect to your desktop's sockets, if it finds them by their paths",
        ),
        (
            !enforces(AccessFs::Truncate),
            "empty a file of yours, by opening it to read with O_TRUNC",
        ),
        (
            true,
            "outlive pixelfuzz, if all of pixelfuzz's processes are killed at once",
        ),
    ];
    gaps.into_iter()
        .filter_map(|(is_open, gap)| is_open.then_some(gap))
        .collect()
}

/// Adds what may be read of a path that is shown. A right holds for all that is below its path, so a
/// folder with something hidden in it is granted entry by entry.
fn grant(
    visibility: &Visibility,
    path: &Path,
    readable: &mut Vec<PathBuf>,
    listable: &mut Vec<PathBuf>,
) {
    // A right on a link would be one on what it leads to.
    if path.is_symlink() || is_replaced(path) || !visibility.rule_for(path).shows() {
        return;
    }
    let below: Vec<_> = visibility.rules_below(path).map(|(_, rule)| rule).collect();
    if below.iter().all(|rule| rule.shows()) {
        readable.push(path.into());
        return;
    }
    listable.extend((!below.contains(&Rule::Hidden)).then(|| path.into()));
    for entry in entries(path) {
        grant(visibility, &entry, readable, listable);
    }
}

fn file_rules(
    settings: &Settings,
    visibility: &Visibility,
) -> std::result::Result<RulesetCreated, RulesetError> {
    // With systemd, the name server's address is kept under /run. Landlock itself closes the
    // memory, environment and files of other processes in /proc.
    let mut readable = vec!["/etc/resolv.conf".into(), "/proc".into(), own_path("/")];
    let mut listable: Vec<_> = visibility.listed().map(PathBuf::from).collect();
    for (path, _) in visibility.rules() {
        grant(visibility, path, &mut readable, &mut listable);
    }
    let mut writable: Vec<PathBuf> = DEVICES.map(PathBuf::from).into();
    writable.push(own_path(CHANGEABLE));
    writable.extend((settings.mode == Mode::File).then(|| inputs::input_path(settings)));
    Ruleset::default()
        .handle_access(AccessFs::from_all(RIGHTS))?
        .scope(Scope::Signal)?
        .create()?
        .add_rules(path_beneath_rules(readable, AccessFs::from_read(RIGHTS)))?
        .add_rules(path_beneath_rules(listable, AccessFs::ReadDir))?
        .add_rules(path_beneath_rules(
            [own_path(SOCKETS)],
            AccessFs::ResolveUnix,
        ))?
        .add_rules(path_beneath_rules(writable, AccessFs::from_all(RIGHTS)))
}

fn filters(network: bool) -> std::result::Result<[BpfProgram; 2], seccompiler::BackendError> {
    let first_argument = |relation, value: i32| {
        SeccompCondition::new(
            0,
            SeccompCmpArgLen::Dword,
            relation,
            value.cast_unsigned().into(),
        )
    };
    let mut refused = BTreeMap::from([
        // It would get round these filters.
        (libc::SYS_io_uring_setup, Vec::new()),
        (
            libc::SYS_kill,
            vec![SeccompRule::new(vec![first_argument(
                SeccompCmpOp::Eq,
                -1,
            )?])?],
        ),
    ]);
    if !network {
        let local = [libc::AF_UNIX, libc::AF_NETLINK]
            .map(|family| first_argument(SeccompCmpOp::Ne, family));
        let is_another =
            SeccompRule::new(local.into_iter().collect::<std::result::Result<_, _>>()?)?;
        refused.insert(libc::SYS_socket, vec![is_another]);
    }
    if !enforces(AccessFs::Truncate) {
        refused.insert(libc::SYS_truncate, Vec::new());
    }
    let filter = |calls, errno: i32| {
        let answer = SeccompAction::Errno(errno.cast_unsigned());
        SeccompFilter::new(calls, SeccompAction::Allow, answer, TargetArch::x86_64)?.try_into()
    };
    Ok([
        filter(refused, libc::EACCES)?,
        filter(IGNORED_CALLS.map(|call| (call, Vec::new())).into(), 0)?,
    ])
}

impl Restrictions {
    /// Also keeps the supervisor, and all that it starts, from signalling or reaching anyone else.
    pub fn new(settings: &Settings, visibility: &Visibility) -> Result<Self> {
        if !enforces(AccessFs::WriteFile) {
            return Err(Error::new(format!("{CANNOT_SET_UP}: there is no Landlock")));
        }
        confine_group(Scope::from_all(RIGHTS))?;
        Ok(Self {
            rules: file_rules(settings, visibility).map_err(Error::new)?,
            filters: filters(settings.network).map_err(Error::new)?,
        })
    }

    pub fn try_clone(&self) -> io::Result<Self> {
        Ok(Self {
            rules: self.rules.try_clone()?,
            filters: self.filters.clone(),
        })
    }

    /// Confines the calling process for good.
    pub fn apply(self) -> io::Result<()> {
        let none = CapabilitySet::empty();
        set_capabilities(
            None,
            CapabilitySets {
                effective: none,
                permitted: none,
                inheritable: none,
            },
        )?;
        self.rules.restrict_self().map_err(io::Error::other)?;
        self.filters
            .iter()
            .try_for_each(|filter| seccompiler::apply_filter(filter).map_err(io::Error::other))
    }
}
