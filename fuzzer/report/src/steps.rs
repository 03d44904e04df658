//! A finding in plain words, to paste into a bug tracker.

use pixelfuzz_console::{count, shell_words};
use pixelfuzz_harness::case::{Action, Button, Direction, Name, Place, TestCase, quote};
use pixelfuzz_harness::screen::{Kind, Pixel, Role, Screen, Widget, Window};
use pixelfuzz_harness::{Driver, Mode, Outcome, Settings, printable, probe, with_file};
use pixelfuzz_store::finding::{Flakiness, Replays, Step, attachment, input_file};
use pixelfuzz_triage::BugClass::Ending;
use pixelfuzz_triage::{Bug, BugClass, Reproduction, StepView};

use crate::assertions;

/// A longer run of one character is given as a count.
const LONGEST_ROW: usize = 8;

fn widget(widget: Option<&Widget>, name: &Name) -> String {
    let role = widget.map(|widget| widget.role);
    let noun = match role {
        Some(Role::Check) => "check box",
        Some(Role::Radio) => "choice",
        Some(Role::Item) => "menu item",
        Some(Role::Combo) => "drop-down list",
        Some(Role::Cell) => "row",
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
    let Some(Window { kind, title, .. }) = screen.active() else {
        return "the window".into();
    };
    match kind {
        Kind::Dialog if title.is_empty() => "the dialog".into(),
        Kind::Dialog => format!("the {} dialog", quote(title)),
        _ if title.is_empty() || screen.active() == screen.windows.last() => "the window".into(),
        _ => format!("the {} window", quote(title)),
    }
}

/// A pixel of the screen, counted from the corner of the active window.
pub fn in_active_window(screen: &Screen, (x, y): Pixel) -> Pixel {
    let corner = screen.active().map(|top| top.area).unwrap_or_default();
    (x.saturating_sub(corner.x), y.saturating_sub(corner.y))
}

fn point(screen: &Screen, pixel: Pixel) -> String {
    let (x, y) = in_active_window(screen, pixel);
    format!(
        "{x} pixels from the left and {y} from the top of {}",
        window(screen)
    )
}

/// The widget that an action names, and its window if there are several.
fn subject(view: &StepView, name: &Name) -> String {
    let (screen, found) = (&view.screen, view.screen.subject(&view.action));
    let is_in_second_window = screen.windows.first().is_some_and(|top| {
        top.kind != Kind::Popup
            && screen.windows.len() > 1
            && found.is_none_or(|widget| top.area.contains(widget.spot()))
    });
    let within = is_in_second_window.then(|| format!(" in {}", window(screen)));
    widget(found, name) + &within.unwrap_or_default()
}

fn place(view: &StepView, place: &Place) -> String {
    let screen = &view.screen;
    match (place, view.path.first()) {
        (Place::Widget(name), _) => subject(view, name),
        (_, Some(&pixel)) => match screen.named_at(pixel) {
            Some((one, name)) => format!("{}, {}", widget(Some(one), &name), point(screen, pixel)),
            None => format!("the point {}", point(screen, pixel)),
        },
        (_, None) => format!("the point {place}"),
    }
}

fn text(typing: &Action) -> String {
    if let Action::TypeSecret(secret) = typing {
        return format!("the secret text that ${} stands for", secret.variable);
    }
    let text = typing.typed().unwrap_or_default();
    let length = text.chars().count();
    match text.chars().next() {
        Some(first) if length > LONGEST_ROW && text.chars().all(|one| one == first) => {
            format!("{} {length} times", quote(&first.to_string()))
        }
        _ => quote(text),
    }
}

/// The words for an action that has no parts.
fn clause(view: &StepView) -> String {
    let screen = &view.screen;
    match (&view.action, &view.path[..]) {
        (Action::Click(Button::Left, at), _) if screen.hierarchy.is_some() => {
            format!("Tap {}", place(view, at))
        }
        (Action::Click(Button::Left, at), _) => format!("Click {}", place(view, at)),
        (Action::Click(Button::Middle, at), _) => format!("Middle-click {}", place(view, at)),
        (Action::Click(Button::Right, at), _) => format!("Right-click {}", place(view, at)),
        (Action::DoubleClick(at), _) => format!("Double-click {}", place(view, at)),
        (Action::Move(to), _) => format!("Point at {}", place(view, to)),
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
                place(view, at)
            )
        }
        (Action::Key(chord), _) => format!("Press {chord}"),
        (Action::Type(_) | Action::TypeSecret(_), _) => format!("Type {}", text(&view.action)),
        (Action::Set(field, typing), _) if typing.typed() == Some("") => {
            format!("Empty {}", subject(view, field))
        }
        (Action::Set(field, typing), _) => {
            format!(
                "Replace the text of {} with {}",
                subject(view, field),
                text(typing)
            )
        }
        (Action::Menu(path), _) => {
            let names: Vec<_> = path.iter().map(Name::to_string).collect();
            format!("In the menu, choose {}", names.join(" > "))
        }
        (Action::Choose(list, entry), _) => format!("Choose {entry} in {}", subject(view, list)),
        (Action::Press(at), _) => format!("Hold the left button down on {}", place(view, at)),
        (Action::Release(at), _) => format!("Move to {}, and let the button go", place(view, at)),
        (Action::PickFile(path, _), _) => {
            let source = attachment(&view.action).map(|file| format!(", a copy of {file},"));
            let source = source.unwrap_or_default();
            format!(
                "Choose the file {}{source} in {}",
                quote(path),
                window(screen)
            )
        }
        (Action::Clipboard(bytes), _) => {
            let copied = || text(&Action::Type(String::from_utf8_lossy(bytes).into()));
            let copied = attachment(&view.action).unwrap_or_else(copied);
            format!("Copy {copied} to the clipboard in another program")
        }
        (Action::Hold(keys), _) => {
            let keys: Vec<_> = keys.iter().map(ToString::to_string).collect();
            format!("Hold {} down during the next step", keys.join(" and "))
        }
        (Action::Wait(milliseconds), _) => format!("Wait {} s", f64::from(*milliseconds) / 1000.0),
        (Action::Resize(width, height), _) => {
            format!("Resize {} to {width} by {height} pixels", window(screen))
        }
        (Action::Scale(percent), _) => format!("Set the monitor's scale to {percent}%"),
        (Action::Unplug, _) => "Unplug the only monitor, and plug it in again".into(),
        (Action::Dismiss, _) => "Have the desktop close the menu, as a click outside does".into(),
        (Action::Close, _) => format!("Close {}", window(screen)),
        (Action::LongPress(at), _) => format!("Press and hold {}", place(view, at)),
        (Action::Restart, _) => {
            "Close the application, or kill it if it stays, and start it again".into()
        }
        (Action::Erase, _) => "Empty the text field".into(),
        (Action::Back, _) => "Go back".into(),
        (Action::Home, _) => "Go to the home screen, and return".into(),
        (Action::Kill, _) => {
            "Leave the application, let Android end its process, and return".into()
        }
        (Action::Revoke(name), _) => format!("Leave the application, revoke {name}, and return"),
        (Action::OpenLink(link), _) => format!("Open the link {}", quote(link)),
        (Action::Rotate(quarters), _) => {
            format!("Turn the display to {} degrees", 90 * u16::from(*quarters))
        }
        (Action::TryClick(_) | Action::Burst(_), _) => view.action.to_string(),
        (Action::Expect(assertion), _) => {
            assertions::clause(assertion, |name| widget(screen.find(name), name))
        }
    }
}

/// One step as a sentence.
pub fn sentence(view: &StepView) -> String {
    let mut clauses: Vec<_> = view.parts().map(|part| clause(&part)).collect();
    for later in clauses.iter_mut().skip(1) {
        later[..1].make_ascii_lowercase();
    }
    let mut words = clauses.join(", and at once ");
    let scrolls = |gesture: &Action| matches!(gesture, Action::Scroll(..));
    if !view.action.is_intent() && view.lead_up.iter().any(scrolls) {
        words.push_str(", after scrolling it into view");
    }
    let hurry = if view.is_immediate {
        ", at once after the step before"
    } else {
        ""
    };
    printable(&format!("{words}{hurry}."))
}

/// The step that hands the target its file, if it has one.
pub fn opening(case: &TestCase, settings: &Settings) -> Option<String> {
    let size = count(case.document.as_ref()?.bytes.len(), "byte", "bytes");
    let file = printable(&input_file(case));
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
    let sentence = match bug.class {
        Ending(Outcome::Busy) if *mode == Mode::File => "It does not end".into(),
        _ if bug.kind == "panic" => "It panics".into(),
        _ if bug.needs_leak_detection() => "It leaks memory".into(),
        _ if bug.check.is_some() => "It goes wrong".into(),
        Ending(Outcome::ErrorExit(code)) => format!("It exits with status {code}"),
        Ending(Outcome::Busy | Outcome::Slow) => "It freezes, with its main loop busy".into(),
        Ending(Outcome::NotResponding) => "Android finds that it does not respond".into(),
        Ending(Outcome::Deadlock) => "It freezes, with its main loop asleep".into(),
        Ending(Outcome::OutOf(resource)) => format!("It {}", resource.excess()),
        BugClass::Logged if bug.is_uncaught => "It prints an exception, and goes on".into(),
        BugClass::Logged => "It logs a critical message".into(),
        BugClass::Injection(sink) => format!(
            "The typed text arrives unescaped in {}",
            probe::describe(sink)
        ),
        Ending(Outcome::Unmet | Outcome::NoWidget) => "It shows something else".into(),
        Ending(_) => format!("It crashes with {}", bug.kind),
    };
    if message.is_empty() {
        format!("{sentence}.")
    } else {
        format!("{sentence}:\n\n    {message}")
    }
}

/// Why a bug that has replayed is not confirmed.
pub fn explain(flakiness: Flakiness) -> &'static str {
    match flakiness {
        Flakiness::Timing => "It is a race: it replays, but is lost if a step comes 0.1 s later.",
        Flakiness::Memory => {
            "It replays, but depends on what memory last held. A build with AddressSanitizer may show it every time."
        }
    }
}

/// The text of `steps.txt`, which also reads well as Markdown.
pub fn bug_report(reproduction: &Reproduction, steps: &[Step]) -> String {
    let (finding, settings) = (reproduction.finding, reproduction.settings);
    let (bug, case, setup) = (reproduction.bug, reproduction.case, reproduction.setup);
    let home = match &settings.home {
        Some(home) => format!("a copy of {} as its home folder", shell_words([home])),
        None => "an empty home folder".into(),
    };
    let file = input_file(case);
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
    // The command already names the file, so the step that opens it is left out.
    let has_driver = matches!(settings.mode, Mode::Driver(_));
    let own = steps
        .iter()
        .filter(|step| has_driver || !step.action.is_empty());
    let mut all = vec![start];
    all.extend(setup.iter().map(sentence));
    all.extend(own.map(|step| step.words.clone()));
    let mut lines = vec![printable(&finding.title), "\nSteps to reproduce:\n".into()];
    for (number, words) in (1..).zip(all) {
        lines.push(format!("{number}. {words}"));
    }
    lines.push(format!("\n{}", result(bug, &settings.mode)));
    let indented = |text: &str| format!("    {}", printable(text));
    if !finding.stack.is_empty() {
        lines.push("\nStack:\n".into());
        lines.extend(bug.top_of_stack().map(|call| indented(&call)));
    }
    if !finding.merged.is_empty() {
        lines.push("\nThe same bug also shows as:\n".into());
        lines.extend(finding.merged.iter().map(|one| indented(&one.title)));
    }
    if finding.toolkit {
        lines.push(
            "\nThis happens inside the toolkit's own file chooser, so report it to the toolkit."
                .into(),
        );
    }
    lines.extend((finding.other_display).map(|other| format!("\n{}", other.sentence())));
    if let Some(cause) = finding.flakiness {
        lines.push(format!("\n{}", explain(cause)));
    }
    let Replays { reproduced, total } = finding.replays;
    lines.push(format!(
        "\nIt happened in {reproduced} of {total} tries, with build ID {}. Found by pixelfuzz {}.\n",
        finding.build_id,
        env!("CARGO_PKG_VERSION")
    ));
    lines.join("\n")
}
