//! A finding in plain words, to paste into a bug tracker.

use std::time::Duration;

use pixelfuzz_harness::case::{Action, Button, Direction, Name, Place, Relation, TestCase, quote};
use pixelfuzz_harness::screen::{Kind, Pixel, Role, Screen, Widget};
use pixelfuzz_harness::{Driver, Mode, Outcome, Settings, printable, probe, with_file};

use super::{Finding, Replays, Step, shell};
use crate::{Bug, Group, StepView};
use pixelfuzz_console::{count, shell_words};

/// Nobody counts a longer row of one character.
const LONGEST_ROW: usize = 8;

fn widget(widget: Option<&Widget>, name: &Name) -> String {
    let role = widget.map(|widget| widget.role);
    let noun = match role {
        Some(Role::Check) => "check box",
        Some(Role::Radio) => "choice",
        Some(Role::Item) => "menu item",
        Some(Role::Combo) => "drop-down list",
        Some(Role::Field) => "text field",
        Some(role) => role.word(),
        None => "widget",
    };
    let named = if role.is_some_and(|role| role.word() == name.text) {
        noun.to_owned()
    } else {
        format!("{} {noun}", quote(&name.text))
    };
    match name.number {
        1 => format!("the {named}"),
        number => format!("{named} number {number}"),
    }
}

fn window(screen: &Screen) -> String {
    match screen
        .active()
        .map(|window| (window.kind, window.title.as_str()))
    {
        Some((Kind::Dialog, "")) => "the dialog".into(),
        Some((Kind::Dialog, title)) => format!("the {} dialog", quote(title)),
        Some((_, title)) if !title.is_empty() && screen.active() != screen.windows.last() => {
            format!("the {} window", quote(title))
        }
        _ => "the window".into(),
    }
}

fn point(screen: &Screen, (x, y): Pixel) -> String {
    let corner = screen
        .active()
        .map(|window| window.area)
        .unwrap_or_default();
    let (x, y) = (x.saturating_sub(corner.x), y.saturating_sub(corner.y));
    format!(
        "{x} pixels from the left and {y} from the top of {}",
        window(screen)
    )
}

fn place(stop: &StepView, place: &Place) -> String {
    let screen = &stop.screen;
    match (place, stop.path.first()) {
        (Place::Widget(name), _) => {
            let is_in_second_window = screen.windows.first().is_some_and(|top| {
                top.kind != Kind::Popup
                    && screen.windows.len() > 1
                    && stop.path.iter().all(|pixel| top.area.contains(*pixel))
            });
            let within = is_in_second_window.then(|| format!(" in {}", window(screen)));
            widget(screen.find(name), name) + &within.unwrap_or_default()
        }
        (_, Some(&pixel)) => match screen.named_at(pixel) {
            Some((one, name)) => format!("{}, {}", widget(Some(one), &name), point(screen, pixel)),
            None => format!("the point {}", point(screen, pixel)),
        },
        (_, None) => format!("the point {place}"),
    }
}

fn text(text: &str) -> String {
    let length = text.chars().count();
    match text.chars().next() {
        Some(first) if length > LONGEST_ROW && text.chars().all(|one| one == first) => {
            format!("{} {length} times", quote(&first.to_string()))
        }
        _ => quote(text),
    }
}

/// For an action that has no parts.
fn clause(stop: &StepView) -> String {
    let screen = &stop.screen;
    match (&stop.action, &stop.path[..]) {
        (Action::Click(Button::Left, at), _) if screen.hierarchy.is_some() => {
            format!("Tap {}", place(stop, at))
        }
        (Action::Click(Button::Left, at), _) => format!("Click {}", place(stop, at)),
        (Action::Click(Button::Middle, at), _) => format!("Middle-click {}", place(stop, at)),
        (Action::Click(Button::Right, at), _) => format!("Right-click {}", place(stop, at)),
        (Action::DoubleClick(at), _) => format!("Double-click {}", place(stop, at)),
        (Action::Move(to), _) => format!("Point at {}", place(stop, to)),
        (Action::Drag(..), &[from, to]) => {
            let (right, down) = (to.0.saturating_sub(from.0), to.1.saturating_sub(from.1));
            let across = if right < 0 { "left" } else { "right" };
            let along = if down < 0 { "up" } else { "down" };
            let (right, down) = (right.unsigned_abs(), down.unsigned_abs());
            format!(
                "From {}, drag {right} pixels {across} and {down} {along}",
                point(screen, from)
            )
        }
        (Action::Drag(from, to, _), _) => format!("Drag from the point {from} to {to}"),
        (Action::Scroll(direction, notches, at), _) => {
            let (_, direction) = Direction::ALL[*direction as usize];
            format!(
                "Scroll {direction} by {} over {}",
                count(notches, "notch", "notches"),
                place(stop, at)
            )
        }
        (Action::Key(chord), _) => format!("Press {chord}"),
        (Action::Type(typed), _) => format!("Type {}", text(typed)),
        (Action::TypeSecret(secret), _) => {
            format!("Type the secret text that ${} stands for", secret.variable)
        }
        (Action::Wait(milliseconds), _) => {
            format!(
                "Wait {} s",
                Duration::from_millis((*milliseconds).into()).as_secs_f64()
            )
        }
        (Action::Resize(width, height), _) => {
            format!("Resize {} to {width} by {height} pixels", window(screen))
        }
        (Action::Close, _) => format!("Close {}", window(screen)),
        (Action::LongPress(at), _) => format!("Press and hold {}", place(stop, at)),
        (Action::Erase, _) => "Empty the text field".into(),
        (Action::Back, _) => "Go back".into(),
        (Action::Home, _) => "Go to the home screen, and return".into(),
        (Action::Rotate(quarters), _) => {
            format!("Turn the display to {} degrees", 90 * u16::from(*quarters))
        }
        (Action::TryClick(_) | Action::Burst(_), _) => stop.action.to_string(),
        (Action::Expect(expected), _) => {
            let verb = match expected.relation {
                Relation::Is => "show",
                Relation::Contains => "contain",
            };
            let subject = widget(screen.find(&expected.widget), &expected.widget);
            format!(
                "Look at {subject}, which should {verb} {}",
                quote(&expected.text)
            )
        }
    }
}

/// One sentence.
pub fn step(stop: &StepView) -> String {
    let mut clauses: Vec<_> = stop.parts().map(|part| clause(&part)).collect();
    for later in clauses.iter_mut().skip(1) {
        later[..1].make_ascii_lowercase();
    }
    let words = clauses.join(", and at once ");
    let hurry = if stop.is_hurried {
        ", at once after the step before"
    } else {
        ""
    };
    printable(&format!("{words}{hurry}."))
}

/// The step that hands the target its file, if it has one.
pub fn opening(case: &TestCase, settings: &Settings) -> Option<String> {
    let size = count(case.document.as_ref()?.bytes.len(), "byte", "bytes");
    let file = printable(&shell::file_of(case));
    Some(match &settings.mode {
        Mode::Gui => format!("Have it open {file} ({size})."),
        Mode::File => format!("Give it the {size} in {file}."),
        Mode::Driver(driver) => format!(
            "Run `{}`, with the {size} of {file} in {}.",
            shell_words(driver.command()),
            Driver::INPUT_NAME
        ),
    })
}

fn result(bug: &Bug, mode: &Mode) -> String {
    let message = printable(bug.message.as_deref().unwrap_or_default());
    let sentence = match bug.outcome {
        Outcome::Busy if *mode == Mode::File => "It does not end".into(),
        _ if bug.kind == "panic" => "It panics".into(),
        _ if bug.kind == "leak" => "It leaks memory".into(),
        Outcome::ErrorExit(code) => format!("It exits with status {code}"),
        Outcome::Busy | Outcome::Slow => "It freezes, with its main loop busy".into(),
        Outcome::NotResponding => "Android finds that it does not respond".into(),
        Outcome::Deadlock => "It freezes, with its main loop asleep".into(),
        Outcome::OutOf(resource) => format!("It {}", resource.excess()),
        Outcome::Critical if bug.is_uncaught => "It prints an exception, and goes on".into(),
        Outcome::Critical => "It logs a critical message".into(),
        Outcome::Injection(sink) => format!(
            "The typed text arrives unescaped in {}",
            probe::describe(sink)
        ),
        Outcome::Unmet | Outcome::NoWidget => "It shows something else".into(),
        _ => format!("It crashes with {}", bug.kind),
    };
    if message.is_empty() {
        format!("{sentence}.")
    } else {
        format!("{sentence}:\n\n    {message}")
    }
}

/// Plain text that also reads well as Markdown.
pub fn bug_report(
    finding: &Finding,
    group: &Group,
    settings: &Settings,
    setup: &[StepView],
) -> String {
    let Group { bug, case, .. } = group;
    let home = match &settings.home {
        Some(home) => format!("a copy of {} as its home folder", shell_words([home])),
        None => "an empty home folder".into(),
    };
    let file = shell::file_of(case);
    let mut command = shell_words(with_file(&settings.command, file.as_ref()));
    if settings.mode == Mode::File && !settings.names_file() {
        command = format!("{command} <{file}");
    }
    let start = match &settings.android {
        Some(android) if android.clears_data => {
            format!("Clear the data of {command}, and start it.")
        }
        Some(_) => format!("Force-stop {command}, and start it."),
        None => format!("Run `{command}`, with {home}."),
    };
    // The command has said which file it is.
    let is_needed =
        |step: &&Step| !step.action.is_empty() || matches!(settings.mode, Mode::Driver(_));
    let own = finding
        .steps
        .iter()
        .filter(is_needed)
        .map(|step| step.words.clone());
    let steps = [start].into_iter().chain(setup.iter().map(step)).chain(own);
    let mut lines = vec![printable(&finding.title), "\nSteps to reproduce:\n".into()];
    lines.extend(
        steps
            .zip(1..)
            .map(|(words, number)| format!("{number}. {words}")),
    );
    lines.push(format!("\n{}", result(bug, &settings.mode)));
    if !bug.stack.is_empty() {
        lines.push("\nStack:\n".into());
        lines.extend(
            bug.top_of_stack()
                .map(|call| format!("    {}", printable(&call))),
        );
    }
    if !finding.merged.is_empty() {
        lines.push("\nThe same bug also shows as:\n".into());
        lines.extend(
            finding
                .merged
                .iter()
                .map(|one| format!("    {}", printable(&one.title))),
        );
    }
    lines.extend(
        finding
            .rests_on
            .map(|chance| format!("\n{}", chance.sentence())),
    );
    let Replays { reproduced, total } = finding.replays;
    lines.push(format!(
        "\nIt happened in {reproduced} of {total} tries, with build ID {}. Found by pixelfuzz {}.\n",
        finding.build_id,
        env!("CARGO_PKG_VERSION")
    ));
    lines.join("\n")
}
