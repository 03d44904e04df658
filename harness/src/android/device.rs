//! A phone or an emulator as a [`Device`].

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::adb::Adb;
use super::attached::is_ready;
use super::link::Link;
use super::manifest::{self, Manifest};
use super::package::find_app;
use super::server::{HOW_TO_INSTALL, Server};
use super::session::{PING, Session};
use crate::android_app::AndroidApp;
use crate::case::Action;
use crate::coverage::{self, RemoteMap};
use crate::{
    AndroidServer, Capabilities, Clock, Coverage, Description, Device, Error, Reset, Result, Run,
    Settings, retry_on_disconnect,
};

/// A start waits this long for a device that is gone.
const RECONNECTING: Duration = Duration::from_mins(1);
const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// An application on one Android device.
pub struct AndroidDevice {
    adb: Adb,
    link: Link,
    app: AndroidApp,
    events: Vec<Action>,
    settings: Settings,
    description: Description,
    coverage: RemoteMap,
    reset: Reset,
    stop: Arc<AtomicBool>,
}

/// Returns why plain adb must do the work, unless the user has asked for that.
fn start_server(
    adb: &Adb,
    choice: &AndroidServer,
    link: &mut Link,
    stop: &AtomicBool,
) -> Result<Option<Error>> {
    const COST: &str = "plain adb needs about 2 s to read each screen, cannot read one that animates, and types only ASCII";
    let failure = match choice {
        AndroidServer::Off => return Ok(None),
        AndroidServer::Missing => Error::new("uiautomator2 is not installed").cure(HOW_TO_INSTALL),
        AndroidServer::Installed(jar) | AndroidServer::Given(jar) => {
            match Server::shared(adb, jar.as_ref(), stop) {
                Ok(server) => {
                    link.use_server(server);
                    return Ok(None);
                }
                Err(error) if matches!(choice, AndroidServer::Given(_)) => return Err(error),
                Err(error) => error,
            }
        }
    };
    let cause = format!("{}. Without it, {COST}", failure.cause);
    Ok(Some(Error { cause, ..failure }))
}

impl AndroidDevice {
    /// The settings must have been through [`super::prepare`].
    pub fn open(settings: Settings, stop: Arc<AtomicBool>) -> Result<Self> {
        let serial = settings
            .android
            .iter()
            .flat_map(|android| &android.serials)
            .next();
        let (serial, package) = serial
            .zip(settings.command.first())
            .ok_or_else(|| Error::new("no Android device has been chosen"))?;
        let (adb, package) = (Adb::find(Some(serial))?, package.to_string_lossy());
        let mut link = Link::open(&adb, &package, &stop)?;
        let (app, build_id) = find_app(&package, serial, &mut |command| link.ask(command))?;
        let mut display_settings = Vec::new();
        for (name, command) in [("display size", "wm size"), ("density", "wm density")] {
            // An override comes last.
            let value = link
                .ask(command)?
                .rsplit(':')
                .next()
                .map(|value| value.trim().to_owned());
            display_settings.push((name.into(), value.unwrap_or_default()));
        }
        let android = settings.android.clone().unwrap_or_default();
        let manifest = Manifest::parse(&link.ask(&manifest::command(&app.package))?);
        let fallback = start_server(&adb, &android.server, &mut link, &stop)?;
        let reader = if link.has_server() {
            "uiautomator2"
        } else {
            "uiautomator"
        };
        let description = Description {
            fallback,
            build_id,
            capabilities: Capabilities::android(link.has_server()),
            display_settings,
            toolkit: Some(format!("{reader} on {serial}, API level {}", app.api)),
            android_app: Some(app.clone()),
            ..Description::of(app.package.clone(), Clock::Real)
        };
        let mut device = Self {
            adb,
            link,
            app,
            events: manifest.events(android.allows_permissions),
            settings,
            description,
            coverage: RemoteMap::empty(),
            reset: Reset::Restart,
            stop,
        };
        retry_on_disconnect(&mut device, Self::first_start).map(|()| device)
    }

    /// Starts the application once, and chooses the source of coverage.
    fn first_start(&mut self) -> Result<()> {
        self.begin()?;
        let said = self.link.ask(&PING.commands().concat())?;
        if said.contains("Exception") {
            return Err(Error::new("the device takes no input from adb")
                .with_output(&said)
                .cure("In its developer options, turn on \"USB debugging (Security settings)\" or what is like it."));
        }
        let shell = &mut |command: &str| self.link.ask(command);
        self.coverage = coverage::for_android(&self.settings, shell, &mut self.description)?;
        Ok(())
    }

    fn clears_data(&self) -> bool {
        self.settings
            .android
            .as_ref()
            .is_some_and(|android| android.clears_data)
    }

    fn launch(&mut self) -> Result<()> {
        let clears_data = self.clears_data();
        let Self { link, app, .. } = self;
        link.run_exit_trap()?;
        link.ask("input keyevent KEYCODE_WAKEUP; wm dismiss-keyguard")?;
        if self.reset != Reset::Back {
            let said = link.ask(&app.stop(clears_data))?;
            if clears_data && !said.contains("Success") {
                return Err(Error::new(format!(
                    "the device does not clear the data of {}",
                    app.package
                ))
                .with_output(&said)
                .cure("Leave --reset clear out."));
            }
        }
        link.reach_server()?;
        link.catch_up()?;
        link.log.clear();
        let said = link.ask(&app.launch(true))?;
        let complaints = ["Error", "Exception", "Security exception", "java."];
        if said
            .lines()
            .any(|line| complaints.iter().any(|start| line.starts_with(start)))
        {
            return Err(Error::new(format!("{} cannot be started", app.package))
                .with_output(&said)
                .cure("See that it is installed, and starts from its icon."));
        }
        Ok(())
    }

    /// Also returns what the application's start has run.
    fn begin(&mut self) -> Result<(Session<'_>, Coverage)> {
        let began = Instant::now();
        while let Err(error) = self.launch() {
            if !self.link.is_lost {
                return Err(error);
            }
            self.reconnect(began, error)?;
        }
        Session::begin(
            &mut self.link,
            &self.app,
            &self.settings,
            &self.events,
            &mut self.coverage,
        )
    }

    fn reconnect(&mut self, began: Instant, loss: Error) -> Result<()> {
        let serial = self.adb.serial.clone().unwrap_or_default();
        while began.elapsed() < RECONNECTING && !self.stop.load(Ordering::Relaxed) {
            std::thread::sleep(POLL_INTERVAL);
            if is_ready(&serial) == Ok(true) {
                return self.link.reopen();
            }
            // The server finds a cable again by itself, but soon gives up on an address.
            if serial.contains(':') {
                let _ = Adb::find(None)?.run(&["connect", &serial]);
            }
        }
        Err(loss)
    }
}

impl Device for AndroidDevice {
    fn description(&self) -> &Description {
        &self.description
    }

    fn set_reset(&mut self, reset: Reset) -> Result<()> {
        self.reset = Reset::Restart;
        match reset {
            Reset::Snapshot | Reset::Fork => {
                return Err(Error::new("an Android device has no way to copy a process"));
            }
            Reset::Clear if !self.clears_data() => {
                return Err(Error::new("the user has not asked for it"));
            }
            _ => self.reset = reset,
        }
        Ok(())
    }

    fn startup_coverage(&mut self) -> Result<Coverage> {
        self.begin().map(|(_, coverage)| coverage)
    }

    fn start(&mut self) -> Result<Box<dyn Run + '_>> {
        Ok(Box::new(self.begin()?.0))
    }

    fn is_disconnected(&self) -> bool {
        self.link.is_lost || self.link.has_lost_server
    }
}
