//! A shell script that reproduces a finding on Android with adb, and without pixelfuzz.

use pixelfuzz_harness::android::AndroidApp;
use pixelfuzz_harness::{Outcome, Settings};

use super::{shell, words};
use crate::{Bug, StepView};
use pixelfuzz_console::shell_words;
use pixelfuzz_store::permissions::Permissions;

const FUNCTIONS: &str = include_str!("adb.sh");

pub fn script(
    bug: &Bug,
    android_app: &AndroidApp,
    settings: &Settings,
    setup: &[StepView],
    stops: &[StepView],
) -> String {
    let event = match bug.outcome {
        Outcome::NotResponding => "am_anr",
        outcome if outcome.is_crash() => "am_crash|AndroidRuntime: Process",
        _ => "",
    };
    let mut lines = vec![shell::title(bug), FUNCTIONS.into()];
    for (name, value) in [
        ("package", &*android_app.package),
        ("event", event),
        ("windows", android_app.windows()),
        ("come_back", &android_app.launch(false)),
    ] {
        lines.push(format!("{name}={}", shell_words([value])));
    }
    if Permissions::of(settings).clears_data {
        lines.push(r#"[[ ${1-} == --clear ]] || echo "It was found without the application's data, which --clear deletes." >&2"#.into());
    }
    lines.push(format!(
        "start {} \"${{1-}}\"",
        shell_words([android_app.launch(true)])
    ));
    for (stop, pause) in shell::paced(settings, setup, stops) {
        let wait = if stop.is_hurried { "sleep" } else { "after" };
        lines.push(format!(
            "\n# {}\n{wait} {}",
            words::step(stop),
            pause.as_secs_f64()
        ));
        let commands = android_app
            .commands(&stop.action, &stop.screen, stop.first)
            .unwrap_or_default();
        lines.extend(
            commands
                .iter()
                .map(|command| format!("adb shell {}", shell_words([command]))),
        );
    }
    lines.push(format!(
        "\nsleep {}\njudge\n",
        settings.settle.as_secs_f64()
    ));
    lines.join("\n")
}
