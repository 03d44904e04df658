//! A shell script that reproduces a finding on Android with adb, and without pixelfuzz.

use pixelfuzz_console::shell_words;
use pixelfuzz_harness::Outcome;
use pixelfuzz_harness::android::AndroidApp;
use pixelfuzz_store::permissions::Permissions;
use pixelfuzz_triage::BugClass::Ending;
use pixelfuzz_triage::Reproduction;

use super::shell;
use crate::steps;

const FUNCTIONS: &str = include_str!("adb.sh");

pub fn script(reproduction: &Reproduction, android_app: &AndroidApp) -> String {
    let Reproduction { bug, settings, .. } = reproduction;
    let event = match bug.class {
        Ending(Outcome::NotResponding) => "am_anr",
        Ending(outcome) if outcome.is_crash() => "am_crash|AndroidRuntime: Process",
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
    for (view, pause) in shell::paced(reproduction) {
        let wait = if view.is_immediate { "sleep" } else { "after" };
        lines.push(format!(
            "\n# {}\n{wait} {}",
            steps::sentence(view),
            pause.as_secs_f64()
        ));
        let commands = android_app
            .commands(&view.action, &view.screen, view.first)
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
