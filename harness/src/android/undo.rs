//! Putting back what an action changes on the device. The shell does that when the run ends, or when
//! the cable is pulled.

use super::link::Link;
use super::manifest::{self, Manifest};
use crate::Result;
use crate::android_app::AndroidApp;
use crate::case::Action;

const ROTATION_SETTINGS: [&str; 2] = ["user_rotation", "accelerometer_rotation"];

/// Call this before an action. Returns why it must be left out, if it must.
pub fn prepare(link: &mut Link, app: &AndroidApp, action: &Action) -> Result<Option<&'static str>> {
    for part in action.parts() {
        match part {
            Action::Rotate(_) => keep_rotation(link)?,
            Action::Revoke(permission) => {
                let manifest = Manifest::parse(&link.ask(&manifest::command(&app.package))?);
                if !manifest.is_granted(permission) {
                    return Ok(Some(
                        "the application does not have that runtime permission",
                    ));
                }
                link.on_exit(permission, &app.grant(permission))?;
            }
            _ => {}
        }
    }
    Ok(None)
}

pub fn keep_rotation(link: &mut Link) -> Result<()> {
    for name in ROTATION_SETTINGS {
        if !link.restores(name) {
            let value = link.ask(&format!("settings get system {name}"))?;
            // A setting that was never made reads as `null`.
            let restore = match value.trim().parse::<u8>() {
                Ok(value) => format!("settings put system {name} {value}"),
                Err(_) => format!("settings delete system {name}"),
            };
            link.on_exit(name, &restore)?;
        }
    }
    Ok(())
}
