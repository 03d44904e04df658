//! The flags for a target on Android.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use pixelfuzz_harness::android::{check_jar, find_jar};
use pixelfuzz_harness::{
    Android, AndroidServer, Clock, CoverageMode, DisplayKind, Error, Mode, Reset, Result, Settings,
};

use crate::modes::{PACE, first_given};

/// The default pace with a server, whose taps return only when the application has handled them. It is three
/// frames.
const SERVER_PACE: Duration = Duration::from_millis(50);

#[derive(Args, Default)]
#[command(next_help_heading = "Android")]
pub struct AndroidOptions {
    /// The target is a package on an Android device, or an APK to install there
    #[arg(long)]
    pub android: bool,
    #[command(flatten)]
    device: DeviceOptions,
    /// Grant each permission that the application asks for [default: deny it]
    #[arg(long)]
    allow_permissions: bool,
}

/// The flags that say which device is used, and how.
#[derive(Args, Default)]
pub struct DeviceOptions {
    /// The device, as `adb devices` lists it; once for each worker [default: the only one]
    #[arg(long)]
    serial: Vec<String>,
    /// The u2.jar of uiautomator2, or none for plain adb [default: that of the installed package]
    #[arg(long, value_name = "JAR|auto|none")]
    android_server: Option<PathBuf>,
}

impl DeviceOptions {
    /// Fails if any is given, for a command without `--android`.
    pub fn refuse(&self) -> Result<()> {
        let flags = [
            (!self.serial.is_empty(), "--serial"),
            (self.android_server.is_some(), "--android-server"),
        ];
        first_given(&flags).map_or(Ok(()), |flag| Err(only_for_android(flag)))
    }

    /// Those of the flag, or else of `ANDROID_SERIAL`.
    pub fn serials(&self) -> Vec<String> {
        let mut serials = self.serial.clone();
        if serials.is_empty() {
            let from_environment = std::env::var("ANDROID_SERIAL").ok();
            serials.extend(from_environment.filter(|serial| !serial.is_empty()));
        }
        serials
    }

    /// The jar that the flag names, or else the installed one.
    pub fn server(&self) -> Result<AndroidServer> {
        Ok(
            match self
                .android_server
                .as_ref()
                .filter(|path| path.as_os_str() != "auto")
            {
                None => find_jar().map_or(AndroidServer::Missing, |jar| {
                    AndroidServer::Installed(jar.into())
                }),
                Some(word) if word.as_os_str() == "none" => AndroidServer::Off,
                Some(jar) => check_jar(jar).map(|()| AndroidServer::Given(jar.into()))?,
            },
        )
    }
}

fn only_for_android(flag: &str) -> Error {
    Error::new(format!("{flag} is for a target on Android")).cure("Add --android, or leave it out.")
}

impl AndroidOptions {
    /// Applies these flags to `base`. Only a flag can have data cleared, permissions granted or a jar run, and
    /// a campaign's manifest cannot.
    pub fn apply_to(&self, base: Settings, reset: Option<Reset>) -> Result<Settings> {
        if !self.android && base.android.is_none() {
            self.device.refuse()?;
            let flags = [
                (self.allow_permissions, "--allow-permissions"),
                (reset == Some(Reset::Back), "--reset back"),
                (reset == Some(Reset::Clear), "--reset clear"),
            ];
            return first_given(&flags).map_or(Ok(base), |flag| Err(only_for_android(flag)));
        }
        let android = Android {
            serials: self.device.serials(),
            server: self.device.server()?,
            clears_data: reset == Some(Reset::Clear),
            allows_permissions: self.allow_permissions,
        };
        let is_new = base.android.is_none() && base.pace == PACE;
        let mut settings = Settings {
            android: Some(android),
            clock: Clock::Real,
            ..base
        };
        if is_new && settings.capabilities().reads_widgets_quickly {
            settings.pace = SERVER_PACE;
        }
        Ok(settings)
    }
}

/// Fails if the settings combine a kind of device with a flag that it does not support.
pub fn check(settings: &Settings) -> Result<()> {
    let coverage = settings.coverage.filter(|mode| *mode != CoverageMode::None);
    let coverage_flag = coverage.map_or(String::new(), |mode| format!("--coverage {mode}"));
    let needs_android =
        coverage.map(|mode| matches!(mode, CoverageMode::Jacoco | CoverageMode::Activities));
    if settings.android.is_none() {
        return match needs_android {
            Some(true) => Err(only_for_android(&coverage_flag)),
            _ => Ok(()),
        };
    }
    let has_services = settings.services.iter().any(|all| !all.is_empty());
    let flags = [
        (settings.mode == Mode::File, "file mode"),
        (settings.mode != Mode::Gui, "a driver"),
        (settings.clock == Clock::Virtual, "--clock virtual"),
        (needs_android == Some(false), &coverage_flag),
        (!settings.cover.is_empty(), "--cover"),
        (settings.timeout.is_some(), "-t"),
        (settings.memory.is_some(), "-m"),
        (settings.network, "--allow-network"),
        (settings.is_unconfined, "--no-sandbox"),
        (
            settings.display == Some(DisplayKind::Wayland),
            "--display wayland",
        ),
        (has_services, "--provide"),
        (settings.home.is_some(), "--home"),
        (!settings.exposed.is_empty(), "--expose"),
    ];
    first_given(&flags).map_or(Ok(()), |flag| {
        Err(Error::new(format!("{flag} does not work on Android")).cure("Leave it out."))
    })
}
