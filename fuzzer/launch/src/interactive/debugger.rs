//! Running a test case with gdb attached, so that it stops at the fault.

use std::io::ErrorKind;
use std::path::Path;
use std::process::{Child, Command};
use std::time::Duration;

use pixelfuzz_console as console;
use pixelfuzz_harness::case::{Action, TestCase};
use pixelfuzz_harness::{CONTROL_SIGNAL, Device, Error, Result, Run};
use rustix::process::{Pid, Signal, kill_process};

const POLL_EVERY: Duration = Duration::from_millis(20);

/// Runs a test case under gdb, and returns once the user has left the debugger.
pub fn debug(device: &mut dyn Device, case: &TestCase) -> Result<()> {
    let mut run = device.start_for(case)?;
    let process = run.process()?;
    let folder = tempfile::tempdir()?;
    let marker = folder.path().join("attached");
    let mut gdb = start_gdb(process, &marker)?;
    while !marker.exists() && gdb.try_wait()?.is_none() {
        std::thread::sleep(POLL_EVERY);
    }
    let performed = if is_traced(process) {
        perform(&mut *run, process, &case.actions)
    } else {
        let _ = gdb.kill();
        Err(Error::new("gdb could not attach to the target")
            .cure("Allow it with: sudo sysctl kernel.yama.ptrace_scope=1"))
    };
    gdb.wait()?;
    performed
}

fn start_gdb(process: i32, marker: &Path) -> Result<Child> {
    // The virtual clock wakes threads with this signal.
    let pass_signal = format!("handle SIG{CONTROL_SIGNAL} nostop noprint pass");
    let mut gdb = Command::new("gdb");
    gdb.args(["-q", "-iex", "set confirm off"])
        .args(["-iex", "set print thread-events off"])
        .args(["-iex", &format!("set sysroot /proc/{process}/root")])
        .args(["-p", &process.to_string(), "-ex", &pass_signal])
        .args(["-ex", "shell true >\"$PIXELFUZZ_MARK\"", "-ex", "continue"])
        .env("PIXELFUZZ_MARK", marker);
    gdb.spawn().map_err(|error| {
        let cure = match error.kind() {
            ErrorKind::NotFound => "Install it: sudo apt install gdb",
            _ => "Check that `gdb --version` works.",
        };
        Error::new(format!("cannot start gdb: {error}")).cure(cure)
    })
}

fn is_traced(process: i32) -> bool {
    status_of(process, "TracerPid:").is_some_and(|tracer| tracer != "0")
}

fn status_of(process: i32, key: &str) -> Option<String> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let value = status.lines().find_map(|line| line.strip_prefix(key))?;
    value.split_whitespace().next().map(String::from)
}

/// A target that gdb has stopped never goes idle, so the actions end as they would at a hang.
fn perform(run: &mut dyn Run, process: i32, actions: &[Action]) -> Result<()> {
    for action in actions {
        if !run.step(action)?.goes_on {
            break;
        }
    }
    run.settle()?;
    let is_running = status_of(process, "State:").is_some_and(|state| "RSD".contains(&state));
    if let (true, Some(id)) = (is_running && is_traced(process), Pid::from_raw(process)) {
        console::notice("there was no fault, so the target is stopped where it is now");
        // gdb intercepts this signal, so the target never receives it.
        let _ = kill_process(id, Signal::INT);
    }
    Ok(())
}
