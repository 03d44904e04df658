//! Which of the attached devices to use.

use super::adb::Adb;
use crate::{Error, Result};

const READY: &str = "device";

/// The serial and the state of each device that adb knows.
pub fn attached() -> Result<Vec<(String, String)>> {
    Ok(parse(&Adb::find(None)?.run(&["devices"])?))
}

fn parse(listing: &str) -> Vec<(String, String)> {
    let pairs = listing.lines().filter_map(|line| line.split_once('\t'));
    pairs
        .map(|(serial, state)| (serial.into(), state.trim().into()))
        .collect()
}

pub fn is_ready(serial: &str) -> Result<bool> {
    Ok(attached()?.contains(&(serial.into(), READY.into())))
}

/// One serial for each worker. Nothing is guessed, since one of the devices may be somebody's phone.
pub fn choose(all: &[(String, String)], wanted: &[String], workers: usize) -> Result<Vec<String>> {
    let serials: Vec<_> = all.iter().map(|(serial, _)| serial.clone()).collect();
    let chosen = if wanted.is_empty() { &serials } else { wanted };
    for (index, serial) in wanted.iter().enumerate() {
        if wanted[..index].contains(serial) {
            return Err(Error::new(format!("--serial {serial} is given twice"))
                .cure("Give each worker a device of its own."));
        }
        if !serials.contains(serial) {
            let others = match &serials[..] {
                [] => "None is attached. Connect it, and turn on USB debugging.".into(),
                all => format!("Give --serial or ANDROID_SERIAL one of: {}", all.join(", ")),
            };
            return Err(Error::new(format!("there is no Android device {serial}")).cure(others));
        }
    }
    let (count, list) = (chosen.len(), chosen.join(", "));
    if count == 0 {
        return Err(Error::new("no Android device is attached")
            .cure("Start an emulator, or connect a phone with USB debugging on. `adb devices` must list it."));
    }
    if count > workers {
        return Err(Error::new(format!(
            "there are {count} Android devices to choose from: {list}"
        ))
        .cure(format!(
            "Name one with --serial or ANDROID_SERIAL. A campaign takes all with -j {count}."
        )));
    }
    if count < workers {
        return Err(Error::new(format!(
            "-j {workers} needs a device for each worker, and there is only {list}"
        ))
        .cure(format!(
            "Attach more devices and give --serial for each, or give -j {count}."
        )));
    }
    match all
        .iter()
        .find(|(serial, state)| chosen.contains(serial) && state != READY)
    {
        Some((serial, state)) => Err(unready(serial, state)),
        None => Ok(chosen.to_vec()),
    }
}

fn unready(serial: &str, state: &str) -> Error {
    let (cause, cure) = match state {
        "unauthorized" | "authorizing" => (
            "has not authorised this computer",
            "Unlock it, and accept its question \"Allow USB debugging?\".",
        ),
        "offline" | "connecting" => (
            "is offline",
            "Wait until it has started, or plug it in again, or run: adb reconnect offline",
        ),
        _ if state.starts_with("no permissions") => (
            "may not be opened by this user",
            "Install udev rules for it (on Debian: android-sdk-platform-tools-common), and join the group plugdev.",
        ),
        _ => {
            return Error::new(format!(
                "the Android device {serial} is in the state `{state}`"
            ))
            .cure("Let it start Android.");
        }
    };
    Error::new(format!("the Android device {serial} {cause}")).cure(cure)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn choice(lines: &str, wanted: &[&str], workers: usize) -> String {
        let all = parse(&format!(
            "* daemon started successfully\nList of devices attached\n{lines}\n"
        ));
        let wanted: Vec<_> = wanted.iter().map(|serial| (*serial).to_owned()).collect();
        choose(&all, &wanted, workers).map_or_else(|error| error.cause, |serials| serials.join(" "))
    }

    #[test]
    fn a_device_is_taken_only_if_there_is_no_doubt() {
        let two = "A\tdevice\r\nB\tdevice";
        assert_eq!(choice("A\tdevice", &[], 1), "A");
        assert_eq!(choice(two, &["B"], 1), "B");
        assert_eq!(choice(two, &[], 2), "A B");
        assert_eq!(choice("A\tdevice\nB\toffline", &["A"], 1), "A");
        for (lines, wanted, workers, cause) in [
            ("", &[][..], 1, "no Android device is attached"),
            (two, &[], 1, "2 Android devices to choose from: A, B"),
            ("A\tdevice\nB\tunauthorized", &[], 1, "to choose from"),
            (two, &["C"], 1, "no Android device C"),
            (two, &["A", "A"], 2, "twice"),
            (two, &["A"], 2, "only A"),
            ("A\tunauthorized", &[], 1, "not authorised"),
            ("A\toffline", &[], 1, "is offline"),
            (
                "A\tno permissions (user in plugdev group)",
                &[],
                1,
                "may not be opened",
            ),
            ("A\trecovery", &[], 1, "`recovery`"),
        ] {
            let said = choice(lines, wanted, workers);
            assert!(said.contains(cause), "{said}");
        }
    }
}
