//! A phone or an emulator as a [`Device`].

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::adb::Adb;
use super::attached::is_ready;
use super::link::Link;
use super::package::AndroidApp;
use super::probes;
use super::session::{KNOCK, Session};
use crate::case::Document;
use crate::{
    BatchResult, Capabilities, Checkpoint, Clock, Coverage, CoverageMode, Description, Device,
    Error, Frames, Reset, Result, Run, Settings,
};

/// A start waits this long for a device that is gone.
const RECONNECTING: Duration = Duration::from_mins(1);
const GLANCE: Duration = Duration::from_millis(250);

/// An application on one Android device.
pub struct AndroidDevice {
    adb: Adb,
    link: Link,
    android_app: AndroidApp,
    settings: Settings,
    description: Description,
    reset: Reset,
    stop: Arc<AtomicBool>,
}

fn lacks(what: &str) -> Error {
    Error::new(format!("an Android device has no {what}"))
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
        let (android_app, build_id) =
            AndroidApp::find(&package, serial, &mut |command| link.ask(command))?;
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
        let description = Description {
            build_id,
            capabilities: Capabilities::ANDROID,
            display_settings,
            toolkit: Some(format!(
                "uiautomator on {serial}, API level {}",
                android_app.api
            )),
            android_app: Some(android_app.clone()),
            ..Description::of(android_app.package.clone(), Clock::Real)
        };
        let mut device = Self {
            adb,
            link,
            android_app,
            settings,
            description,
            reset: Reset::Restart,
            stop,
        };
        device.try_out().map(|()| device)
    }

    /// Starts the application once, and chooses the source of coverage.
    fn try_out(&mut self) -> Result<()> {
        self.begin()?;
        let said = self.link.ask(KNOCK)?;
        if said.contains("Exception") {
            return Err(Error::new("the device takes no input from adb")
                .with_output(&said)
                .cure("In its developer options, turn on \"USB debugging (Security settings)\" or what is like it."));
        }
        let asks = matches!(self.settings.coverage, None | Some(CoverageMode::Jacoco));
        let answer = asks
            .then(|| self.link.ask(&probes::command(&self.android_app.package)))
            .transpose()?;
        let answer = answer.map(|answer| probes::of_answer(&answer));
        let (coverage, note, size) = match (self.settings.coverage, answer) {
            (_, Some(Ok(_))) => (
                CoverageMode::Jacoco,
                "probes from the application's hook, and activities".into(),
                probes::ACTIVITIES + probes::PROBES,
            ),
            (None, Some(Err(fault))) => (
                CoverageMode::Activities,
                format!("a hook for JaCoCo {fault}"),
                probes::ACTIVITIES,
            ),
            (_, Some(Err(fault))) => {
                return Err(Error::new(format!("the application's hook for JaCoCo {fault}"))
                    .cure("Build it with JaCoCo and the hook in docs/guides/android.md, or give --coverage activities."));
            }
            (Some(CoverageMode::Activities), _) => (
                CoverageMode::Activities,
                "as asked".into(),
                probes::ACTIVITIES,
            ),
            _ => (CoverageMode::None, "as asked".into(), 0),
        };
        let description = &mut self.description;
        (
            description.coverage,
            description.coverage_note,
            description.map_size,
        ) = (coverage, note, size as usize);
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
        let Self {
            link, android_app, ..
        } = self;
        link.execute_will()?;
        link.ask("input keyevent KEYCODE_WAKEUP; wm dismiss-keyguard")?;
        if self.reset != Reset::Back {
            let said = link.ask(&android_app.stop(clears_data))?;
            if clears_data && !said.contains("Success") {
                return Err(Error::new(format!(
                    "the device does not clear the data of {}",
                    android_app.package
                ))
                .with_output(&said)
                .cure("Leave --reset clear out."));
            }
        }
        link.catch_up()?;
        link.log.clear();
        let said = link.ask(&android_app.launch(true))?;
        let complaints = ["Error", "Exception", "Security exception", "java."];
        if said
            .lines()
            .any(|line| complaints.iter().any(|start| line.starts_with(start)))
        {
            return Err(
                Error::new(format!("{} cannot be started", android_app.package))
                    .with_output(&said)
                    .cure("See that it is installed, and starts from its icon."),
            );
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
            &self.android_app,
            &self.settings,
            self.description.coverage,
        )
    }

    fn reconnect(&mut self, began: Instant, loss: Error) -> Result<()> {
        let serial = self.adb.serial.clone().unwrap_or_default();
        while began.elapsed() < RECONNECTING && !self.stop.load(Ordering::Relaxed) {
            std::thread::sleep(GLANCE);
            if is_ready(&serial) == Ok(true) {
                self.link = Link::open(&self.adb, &self.android_app.package, &self.stop)?;
                return Ok(());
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
            Reset::Snapshot | Reset::Fork => return Err(lacks("way to copy a process")),
            Reset::Clear if !self.clears_data() => {
                return Err(Error::new("the user has not asked for it"));
            }
            _ => self.reset = reset,
        }
        Ok(())
    }

    fn set_frames(&mut self, _: Frames) {}

    /// Android has limits of its own.
    fn set_hang_timeout(&mut self, _: Option<Duration>) {}

    fn set_document(&mut self, _: &Document) {}

    fn startup_coverage(&mut self) -> Result<Coverage> {
        self.begin().map(|(_, coverage)| coverage)
    }

    fn start(&mut self) -> Result<Box<dyn Run + '_>> {
        Ok(Box::new(self.begin()?.0))
    }

    fn resume(&mut self, _: Checkpoint) -> Result<Box<dyn Run + '_>> {
        Err(lacks("checkpoints"))
    }

    fn release(&mut self, _: Checkpoint) -> Result<()> {
        Err(lacks("checkpoints"))
    }

    fn run_batch(&mut self, _: &[Document], _: Duration) -> Result<BatchResult> {
        Err(lacks("file mode"))
    }

    fn is_disconnected(&self) -> bool {
        self.link.is_lost
    }
}
