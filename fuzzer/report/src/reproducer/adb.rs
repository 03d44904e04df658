//! A shell script that reproduces a finding on Android with adb, and without pixelfuzz.

use pixelfuzz_console::shell_words;
use pixelfuzz_harness::Outcome;
use pixelfuzz_harness::android::{AndroidApp, Unsupported, erase};
use pixelfuzz_harness::case::Action;
use pixelfuzz_store::permissions::Permissions;
use pixelfuzz_triage::BugClass::Ending;
use pixelfuzz_triage::{Reproduction, StepView};

use super::shell;
use crate::steps;

const FUNCTIONS: &str = include_str!("adb.sh");
/// A masked field does not tell its length.
const LONGEST_PASSWORD: usize = 50;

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
    let launch = shell_words([android_app.launch(true)]);
    lines.push(format!("start {launch} \"${{1-}}\""));
    for (view, pause) in shell::paced(reproduction) {
        let wait = if view.is_immediate { "sleep" } else { "after" };
        lines.push(format!("\n# {}\n{wait} {pause}", steps::sentence(view)));
        let gestures = view.gestures();
        for (index, gesture) in gestures.iter().enumerate() {
            lines.extend(perform(android_app, view, &gesture.action));
            lines.extend((index + 1 < gestures.len()).then(|| shell::pause_after(gesture)));
        }
    }
    lines.push(shell::ending(settings));
    lines.join("\n")
}

/// The lines for one gesture of a step.
fn perform(android_app: &AndroidApp, view: &StepView, gesture: &Action) -> Vec<String> {
    let commands = match (gesture, view.screen.subject(&view.action)) {
        // The screen is that from before the field got the focus.
        (Action::Erase, Some(field)) if field.is_masked() => Ok(erase(LONGEST_PASSWORD)),
        (Action::Erase, Some(field)) => Ok(erase(field.text.chars().count())),
        _ => android_app.commands(gesture, &view.screen, view.first),
    };
    if let Err(Unsupported::Untypable(_)) = commands {
        return vec!["verdict 2 'adb alone cannot type this text. Use pixelfuzz replay.'".into()];
    }
    let keep = match gesture {
        Action::Revoke(permission) => {
            Some(format!("keep_permission {}", shell_words([permission])))
        }
        _ => None,
    };
    let commands = commands.into_iter().flatten();
    let lines = commands.map(|command| format!("adb shell {}", shell_words([command])));
    keep.into_iter().chain(lines).collect()
}
