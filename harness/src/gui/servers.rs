//! Starting the display server and the session bus. They are frozen before any client connects,
//! and every run gets a copy.

use std::ffi::OsString;
use std::time::{Duration, Instant};

use pixelfuzz_instrumentation::process::{self, Life, Pid};
use pixelfuzz_instrumentation::{Runtime, Snapshot};
use serde::{Deserialize, Serialize};

use super::clock_driver::{BusyLimit, ClockDriver, NotIdle};
use crate::display::{self, Connector, LOG_DESCRIPTOR};
use crate::environment::{find_bus, runtime_path};
use crate::inspectors::{AtSpi, Inspector};
use crate::instruments::Instruments;
use crate::sandbox::paths::{HOME, own_path};
use crate::sandbox::{Environment, Launch, Sandbox, Streams};
use crate::target::Target;
use crate::{Error, Result, Service, Settings};

const START_LIMIT: Duration = Duration::from_secs(20);

/// The paths of the servers' programs.
#[derive(Serialize, Deserialize)]
pub struct ServerPrograms {
    display: OsString,
    bus: Option<OsString>,
}

impl ServerPrograms {
    /// Looks for them outside the sandbox.
    pub fn find(settings: &Settings) -> Result<Self> {
        let display = display::server(settings).find()?.into();
        let bus = settings.provides(Service::Bus).then(find_bus).transpose()?;
        Ok(Self {
            display,
            bus: bus.map(Into::into),
        })
    }

    /// Starts the servers and freezes them.
    pub(super) fn start(
        self,
        settings: &Settings,
        sandbox: &Sandbox,
        target: &mut Target,
        instruments: &Instruments,
        clock: &mut ClockDriver,
    ) -> Result<(Snapshot, Connector)> {
        let start = || {
            let (display, connector) =
                start_display(self.display, settings, sandbox, instruments, clock)?;
            let bus = self
                .bus
                .map(|path| start_bus(path, settings, sandbox, target, clock));
            let members: Vec<_> = [display].into_iter().chain(bus.transpose()?).collect();
            clock.await_idle(None)?;
            Ok((instruments.freeze(&members)?, connector))
        };
        start().map_err(|failure| {
            let cause = match failure {
                NotIdle::Failed(error) => error.cause,
                _ => format!("it is not ready after {} s", START_LIMIT.as_secs()),
            };
            let error = display::server(settings).explain_failed_start(&cause);
            error.with_output(&clock.output().take())
        })
    }
}

fn start_display(
    program: OsString,
    settings: &Settings,
    sandbox: &Sandbox,
    instruments: &Instruments,
    clock: &mut ClockDriver,
) -> std::result::Result<(Pid, Connector), NotIdle> {
    let (name, id) = instruments.runtime().variable();
    let mut environment = Environment::from([
        (name.into(), id.into()),
        (Runtime::pacing_variable().into(), "0".into()),
        ("LD_BIND_NOW".into(), "1".into()),
        ("LD_PRELOAD".into(), runtime_path().into()),
    ]);
    environment.extend(std::env::var_os("PATH").map(|path| ("PATH".into(), path)));
    let command = display::server(settings).command(program, settings)?;
    let log = clock.output().writer();
    let server = sandbox.launch(&Launch {
        descriptors: &[(log, LOG_DESCRIPTOR)],
        is_trusted: true,
        ..Launch::new(&command, "/".as_ref(), &environment, Streams::to(log))
    })?;
    clock.set_busy_limit(BusyLimit::Until(Instant::now() + START_LIMIT));
    loop {
        clock.await_idle(None)?;
        if process::life(server) != Life::Running {
            return Err(Error::new("it has exited").into());
        }
        match display::server(settings).initialize()? {
            Some(connector) => return Ok((server, connector)),
            None => clock.advance(Duration::from_millis(10), None)?,
        }
    }
}

/// The services that the bus starts get the target's environment, since one may be the application.
fn start_bus(
    program: OsString,
    settings: &Settings,
    sandbox: &Sandbox,
    target: &mut Target,
    clock: &mut ClockDriver,
) -> std::result::Result<Pid, NotIdle> {
    // A socket with a path could not be reached through the layers. The network may be shared.
    let nonce = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
    let socket = format!("pixelfuzz-bus-{:x}", nonce.as_nanos());
    let address = format!("unix:abstract={socket}");
    target.set("DBUS_SESSION_BUS_ADDRESS", &address);
    // The daemon goes by the account's home, and not by `HOME`.
    let home = own_path(HOME);
    target.set("XDG_DATA_HOME", home.join(".local/share"));
    let address = format!("--address={address}");
    let options = ["--session", "--nofork", "--nosyslog", &address].map(OsString::from);
    let command: Vec<_> = [program].into_iter().chain(options).collect();
    let streams = Streams::to(clock.output().writer());
    let bus = sandbox.launch(&Launch::new(
        &command,
        home.as_os_str(),
        target.environment(),
        streams,
    ))?;
    clock.await_idle(None)?;
    if process::life(bus) != Life::Running {
        return Err(Error::new("dbus-daemon has exited").into());
    }
    if settings.provides(Service::Accessibility) {
        let mut inspector = AtSpi::connect(&socket)?;
        clock.await_idle(None)?;
        inspector.reset(None);
        clock.inspector = Some(Box::new(inspector));
    }
    Ok(bus)
}
