//! Trying on a device all that this module assumes about Android, for `doctor --android`.
//!
//! The subject is the Settings application, which every device has. It is started, read, turned and ended,
//! but never touched.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use serde_json::json;

use super::adb::Adb;
use super::attached::{attached, choose};
use super::link::Link;
use super::manifest::{self, Manifest};
use super::package::find_app;
use super::server::{Process, Server};
use super::session::PING;
use super::windows::Windows;
use super::{controls, dump, undo};
use crate::android_app::{AndroidApp, quoted};
use crate::case::Action;
use crate::screen::Screen;
use crate::{Error, Result};

const SUBJECT: &str = "com.android.settings";
/// A window takes no longer to come, or to turn.
const CHANGE: Duration = Duration::from_secs(3);
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// The name of an assumption, and what was found or why it does not hold.
pub type Check = (&'static str, Result<String>);
type Trial = fn(&mut Checker) -> Result<String>;

/// The shell's own dump comes before the server, which would keep it from working.
const TRIALS: [(&str, Trial); 13] = [
    ("tools", Checker::tools),
    ("display", Checker::display),
    ("start", Checker::start),
    ("log", Checker::log),
    ("windows", Checker::windows),
    ("input", Checker::input),
    ("views", Checker::views),
    ("screenshot", Checker::screenshot),
    ("rotation", Checker::rotation),
    ("manifest", Checker::manifest),
    ("keyboard", Checker::keyboard),
    ("drop box", Checker::drop_box),
    ("process death", Checker::process_death),
];
const SERVER_TRIALS: [(&str, Trial); 3] = [
    ("server input", Checker::input),
    ("server views", Checker::views),
    ("server screenshot", Checker::screenshot),
];

/// An assumption that has failed, with the command that shows it.
fn failure(cause: &str, command: &str, said: &str) -> Error {
    Error::new(cause).with_output(said).cure(format!(
        "Add to your report what this prints: adb shell {}",
        quoted(command)
    ))
}

fn milliseconds_since(began: Instant) -> u128 {
    began.elapsed().as_millis()
}

struct Checker {
    link: Link,
    app: AndroidApp,
}

/// Passes each result to `report` as it comes. Fails if the device cannot be reached at all.
pub fn check_device(
    serials: &[String],
    jar: Option<&Path>,
    stop: &Arc<AtomicBool>,
    report: &mut dyn FnMut(Check) -> Result<()>,
) -> Result<()> {
    let serial = choose(&attached()?, serials, 1)?.remove(0);
    let adb = Adb::find(Some(&serial))?;
    let mut link = Link::open(&adb, SUBJECT, stop)?;
    let build = link.ask("getprop ro.build.fingerprint")?;
    report(("device", Ok(build.trim().into())))?;
    let app = match find_app(SUBJECT, &serial, &mut |command| link.ask(command)) {
        Ok((app, _)) => app,
        Err(error) => return report(("package", Err(error))),
    };
    report((
        "package",
        Ok(format!(
            "{} is found, at API level {}",
            app.activity, app.api
        )),
    ))?;
    let mut checker = Checker { link, app };
    checker.try_all(&TRIALS, report)?;
    if let Some(jar) = jar {
        let safety = checker.server_safety(&adb, jar, stop);
        let is_safe = safety.is_ok();
        report(("server", safety))?;
        if is_safe {
            checker.link.use_server(Server::shared(&adb, jar, stop)?);
            checker.try_all(&SERVER_TRIALS, report)?;
        }
    }
    checker.link.ask("input keyevent KEYCODE_HOME").map(drop)
}

impl Checker {
    fn try_all(
        &mut self,
        trials: &[(&'static str, Trial)],
        report: &mut dyn FnMut(Check) -> Result<()>,
    ) -> Result<()> {
        for (name, trial) in trials {
            match trial(self) {
                Err(error) if self.link.is_lost => return Err(error),
                result => report((name, result))?,
            }
        }
        Ok(())
    }

    /// Runs a command, and fails with `cause` unless its output is as wanted.
    fn require(
        &mut self,
        command: &str,
        is_wanted: impl Fn(&str) -> bool,
        cause: &str,
    ) -> Result<String> {
        let said = self.link.ask(command)?;
        if is_wanted(&said) {
            return Ok(said.trim().into());
        }
        Err(failure(cause, command, &said))
    }

    /// The subject's screen, once it is in front and as wanted.
    fn await_screen(&mut self, is_wanted: impl Fn(&Screen) -> bool) -> Result<Option<Screen>> {
        let began = Instant::now();
        loop {
            let windows = Windows::parse(&self.link.ask(self.app.windows())?);
            let screen = windows.screen_of(SUBJECT).filter(&is_wanted);
            if screen.is_some() || began.elapsed() > CHANGE {
                return Ok(screen);
            }
            self.link.wait(POLL_INTERVAL, |_| false)?;
        }
    }

    fn screen(&mut self) -> Result<Screen> {
        let cause =
            "Settings is not seen in front. If the device is locked, unlock it and try again";
        (self.await_screen(|_| true)?).ok_or_else(|| failure(cause, self.app.windows(), ""))
    }

    fn tools(&mut self) -> Result<String> {
        let command = "for t in grep log pidof sha1sum sleep stat timeout; do command -v $t >/dev/null || echo $t; done; sleep 0.01";
        self.require(command, str::is_empty, "the shell lacks a command")?;
        Ok("the shell has all that is used".into())
    }

    fn display(&mut self) -> Result<String> {
        let has_both = |said: &str| said.contains("size: ") && said.contains("density: ");
        let said = self.require("wm size; wm density", has_both, "its size is not told")?;
        Ok(said.replace('\n', ", "))
    }

    fn start(&mut self) -> Result<String> {
        self.link
            .ask("input keyevent KEYCODE_WAKEUP; wm dismiss-keyguard")?;
        self.require(
            &self.app.stop(false),
            str::is_empty,
            "an application cannot be stopped",
        )?;
        let (began, is_started) = (Instant::now(), |said: &str| said.contains("Status: ok"));
        self.require(
            &self.app.launch(true),
            is_started,
            "an application cannot be started",
        )?;
        Ok(format!(
            "Settings starts in {} ms",
            milliseconds_since(began)
        ))
    }

    fn log(&mut self) -> Result<String> {
        self.link.catch_up()?;
        let command =
            format!("logcat -b events -v threadtime -d -s am_proc_start | grep {SUBJECT}");
        let has_event = |said: &str| said.contains("am_proc_start: [");
        self.require(
            &command,
            has_event,
            "the activity manager's events are not logged",
        )?;
        Ok("new lines and the activity manager's events arrive".into())
    }

    fn windows(&mut self) -> Result<String> {
        let area = self.screen()?.bounds();
        let (began, command) = (Instant::now(), self.app.windows());
        let bars = Windows::parse(&self.link.ask(command)?).bars().len();
        if bars == 0 {
            return Err(failure(
                "no system bar is found, so taps might reach one",
                command,
                "",
            ));
        }
        Ok(format!(
            "Settings has {}x{} pixels beside {bars} system bars, read in {} ms",
            area.width,
            area.height,
            milliseconds_since(began)
        ))
    }

    fn input(&mut self) -> Result<String> {
        let began = Instant::now();
        match controls::perform(&mut self.link, &PING)? {
            None => Ok(format!(
                "a key without meaning is taken in {} ms",
                milliseconds_since(began)
            )),
            Some(said) => Err(failure(
                "the device takes no input",
                &PING.commands().concat(),
                &said,
            )),
        }
    }

    fn views(&mut self) -> Result<String> {
        let (mut screen, mut said) = (self.screen()?, String::new());
        // A dump may fail while the screen still moves.
        for _ in 0..2 {
            let began = Instant::now();
            said = controls::dump(&mut self.link)?;
            let time = milliseconds_since(began);
            self.link.ask(dump::CLEAN_UP)?;
            if let Some(all) = dump::parse(&said).filter(|all| all.0[0].get("package") == SUBJECT) {
                dump::add_widgets(&mut screen, all);
                match screen
                    .top_layer()
                    .filter(|one| one.is_live() && one.has_name())
                    .count()
                {
                    0 => {}
                    count => return Ok(format!("{count} widgets have names, read in {time} ms")),
                }
            }
        }
        // The views may show the name of the user's account.
        let complaint = said.split('<').next().unwrap_or_default();
        Err(failure(
            "the widgets of Settings cannot be read",
            "uiautomator dump /dev/stdout",
            complaint,
        ))
    }

    fn screenshot(&mut self) -> Result<String> {
        let (area, began) = (self.screen()?.bounds(), Instant::now());
        let picture = controls::screenshot(&mut self.link)?;
        let picture = picture.filter(|one| one.width >= area.width && one.height >= area.height);
        let picture = picture
            .ok_or_else(|| failure("there is no whole picture", "screencap -p | wc -c", ""))?;
        Ok(format!(
            "{}x{} pixels in {} ms",
            picture.width,
            picture.height,
            milliseconds_since(began)
        ))
    }

    fn rotation(&mut self) -> Result<String> {
        const SETTINGS: &str =
            "settings get system user_rotation; settings get system accelerometer_rotation";
        let (before, first) = (self.link.ask(SETTINGS)?, self.screen()?);
        undo::keep_rotation(&mut self.link)?;
        let mut has_turned = false;
        for quarters in [1, 0] {
            let commands = self.app.commands(&Action::Rotate(quarters), &first, None);
            self.link.ask(&commands.unwrap_or_default().concat())?;
            has_turned = has_turned || self.await_screen(|now| now.size != first.size)?.is_some();
        }
        self.link.run_exit_trap()?;
        self.require(
            SETTINGS,
            |now| now == before,
            "the user's rotation is not restored",
        )?;
        if !has_turned {
            return Err(failure("the display does not turn", self.app.windows(), ""));
        }
        self.await_screen(|now| now.size == first.size)?;
        Ok("the display turns, and is restored".into())
    }

    fn manifest(&mut self) -> Result<String> {
        let parts = [
            "Activity Resolver Table:",
            "Action: \"",
            "Packages:",
            "User 0:",
        ];
        let has_parts = |said: &str| parts.iter().all(|part| said.contains(part));
        let cause = "links and permissions cannot be read";
        let Manifest { links, permissions } =
            Manifest::parse(&self.require(&manifest::command(SUBJECT), has_parts, cause)?);
        Ok(format!(
            "Settings has {} links and {} runtime permissions",
            links.len(),
            permissions.len()
        ))
    }

    fn keyboard(&mut self) -> Result<String> {
        let command = "dumpsys input_method | grep mInputShown=";
        self.require(
            command,
            |said| said.contains("mInputShown="),
            "its state is not told",
        )?;
        Ok("its state is told".into())
    }

    fn drop_box(&mut self) -> Result<String> {
        let command = "dumpsys dropbox --print data_app_anr | grep -m 1 -e 'Drop box' -e Denial";
        self.require(
            command,
            |said| said.starts_with("Drop box"),
            "the stacks of ANRs cannot be read",
        )?;
        Ok("the reports of ANRs can be read".into())
    }

    fn process_death(&mut self) -> Result<String> {
        let commands = self.app.commands(&Action::Kill, &Screen::default(), None);
        let cause = "an application in the background cannot be ended";
        self.require(&commands.unwrap_or_default().concat(), str::is_empty, cause)?;
        self.screen()?;
        Ok("Settings is ended in the background, and comes back".into())
    }

    fn server_safety(&mut self, adb: &Adb, jar: &Path, stop: &AtomicBool) -> Result<String> {
        let began = Instant::now();
        let process = Process::start(adb, jar, stop)?;
        let (time, folder) = (milliseconds_since(began), process.folder.clone());
        // The state 0A is LISTEN. 127.0.0.1 ends an address of IPv6 too.
        let listeners = format!(
            "cat /proc/net/tcp /proc/net/tcp6 2>/dev/null | grep ':{:04X} 0*:0000 0A'",
            process.port
        );
        let is_local =
            |said: &str| !said.is_empty() && said.lines().all(|line| line.contains("0100007F:"));
        self.require(
            &listeners,
            is_local,
            "it is not seen to listen on the loopback address alone",
        )?;
        if process
            .connect_with(&"0".repeat(32))?
            .call("ping", &json!([]))
            .is_ok()
        {
            return Err(
                Error::new("it answers without its key").cure("Give --android-server none.")
            );
        }
        drop(process);
        let leftovers = format!("{listeners}; ls -d {folder} 2>/dev/null");
        self.require(
            &leftovers,
            str::is_empty,
            "it or its files stay after their use",
        )?;
        Ok(format!(
            "it starts in {time} ms, is closed to the network and to other applications, and leaves nothing"
        ))
    }
}
