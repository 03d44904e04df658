//! Finding the application on a device, or installing it there.

use std::io::Read;
use std::path::Path;

use super::adb::Adb;
use super::attached::{attached, choose};
use crate::android_app::{AS_FROM_LAUNCHER, AndroidApp, quoted};
use crate::{Error, Result, Settings};

/// Android 8.
const OLDEST_API: u32 = 26;

fn is_package_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"._".contains(&byte))
}

/// Chooses a device for each worker. If the target is an APK, it is installed on each, and its package
/// takes its place. Settings for any other target stay as they are.
pub fn prepare(settings: &mut Settings, workers: usize) -> Result<()> {
    let Some(android) = &mut settings.android else {
        return Ok(());
    };
    let cure =
        "Give the name of an installed package, as in org.example.app, or the path of an APK.";
    let [target] = &mut settings.command[..] else {
        return Err(Error::new("an Android application takes no arguments").cure(cure));
    };
    let path = Path::new(&*target).to_owned();
    // A package's name may end like that too.
    let is_apk = path
        .extension()
        .is_some_and(|end| end.eq_ignore_ascii_case("apk"))
        && (path.exists()
            || !target
                .to_str()
                .is_some_and(|name| is_package_name(name) && name.matches('.').count() > 1));
    let size = match is_apk.then(|| size_of_apk(&path)) {
        Some(Err(cause)) => {
            return Err(
                Error::new(format!("cannot install {}: {cause}", path.display())).cure(cure),
            );
        }
        Some(Ok(size)) => Some(size),
        None if target.to_str().is_some_and(is_package_name) => None,
        None => {
            return Err(Error::new(format!(
                "{} is not the name of an Android package",
                path.display()
            ))
            .cure(cure));
        }
    };
    android.serials = choose(&attached()?, &android.serials, workers)?;
    for serial in &android.serials {
        if let Some(size) = size {
            *target = install(&Adb::find(Some(serial))?, &path, size)?.into();
        }
    }
    Ok(())
}

fn size_of_apk(path: &Path) -> std::io::Result<u64> {
    let (size, mut start) = (path.metadata()?.len(), [0; 2]);
    if !path.is_file() || std::fs::File::open(path)?.read(&mut start)? < 2 || &start != b"PK" {
        return Err(std::io::Error::other("it is no APK"));
    }
    Ok(size)
}

/// Returns the name of its package. An older version's data stay.
fn install(adb: &Adb, apk: &Path, size: u64) -> Result<String> {
    let copy = format!("/data/local/tmp/pixelfuzz-{}.apk", std::process::id());
    adb.run(&[
        "push".as_ref(),
        std::path::absolute(apk)?.as_os_str(),
        copy.as_ref(),
    ])?;
    let said = adb.run(&[
        "shell",
        &format!("pm install -r -t {0} 2>&1; rm -f {0}", quoted(&copy)),
    ])?;
    let failure = |cause: &str| {
        Error::new(format!("cannot install {}: {cause}", apk.display())).with_output(&said)
    };
    if !said.lines().any(|line| line.trim() == "Success") {
        return Err(failure("the device refuses it")
            .cure("Give a signed APK for this device. If one with another signature is installed, uninstall that first."));
    }
    // Nothing prints the name, but the installed file is the newest of its size.
    let script = r#"pm list packages -f -3 | while read -r line; do line=${line#package:}; echo "$(stat -c '%s %Y' "${line%=*}") ${line##*=}"; done"#;
    let listing = adb.run(&["shell", script])?;
    let candidates = listing.lines().filter_map(|line| {
        let (time, name) = line.strip_prefix(&format!("{size} "))?.split_once(' ')?;
        Some((time.parse::<u64>().ok()?, name.trim())).filter(|(_, name)| is_package_name(name))
    });
    candidates
        .max()
        .map(|(_, name)| name.to_owned())
        .ok_or_else(|| {
            failure("its package cannot be told from the others")
                .cure("It is installed now, so give its package's name in place of the file.")
        })
}

/// Returns the application, and a digest of its APK. `ask` runs a command on the device.
pub fn find_app(
    package: &str,
    serial: &str,
    ask: &mut dyn FnMut(&str) -> Result<String>,
) -> Result<(AndroidApp, String)> {
    if !is_package_name(package) {
        return Err(Error::new(format!(
            "{package} is not the name of an Android package"
        )));
    }
    let api = ask("getprop ro.build.version.sdk")?
        .trim()
        .parse()
        .unwrap_or(0);
    if api < OLDEST_API {
        return Err(
            Error::new(format!("{serial} does not run Android 8 or later"))
                .cure("Use a newer device, or an emulator."),
        );
    }
    let paths = ask(&format!("pm path {package}"))?;
    let Some(apk) = paths.lines().find_map(|line| line.strip_prefix("package:")) else {
        let all = ask("pm list packages -3")?;
        let mut names: Vec<_> = all
            .lines()
            .filter_map(|line| line.strip_prefix("package:"))
            .collect();
        let shared = |name: &str| {
            name.bytes()
                .zip(package.bytes())
                .take_while(|(one, other)| one == other)
                .count()
        };
        names.sort_by_key(|name| std::cmp::Reverse(shared(name)));
        let nearest = names.first().map(|name| format!(" The nearest is {name}."));
        return Err(Error::new(format!(
            "the package {package} is not installed on {serial}"
        ))
        .cure(format!(
            "Give the path of its APK, or a name from `adb shell pm list packages`.{}",
            nearest.unwrap_or_default()
        )));
    };
    let digest = ask(&format!("sha1sum {} 2>/dev/null", quoted(apk.trim())))?;
    let activities = ask(&format!(
        "cmd package query-activities --components {AS_FROM_LAUNCHER} {package}"
    ))?;
    let activity = activities
        .lines()
        .map(str::trim)
        .find(|line| line.starts_with(&format!("{package}/")));
    let activity = activity.ok_or_else(|| {
        Error::new(format!(
            "{package} has no activity that a launcher can start"
        ))
        .cure("Give an application that has an icon in the launcher, and see that it is enabled.")
    })?;
    let app = AndroidApp {
        package: package.into(),
        activity: activity.into(),
        api,
    };
    Ok((app, digest.split(' ').next().unwrap_or_default().into()))
}
