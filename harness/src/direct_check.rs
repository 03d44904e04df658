//! Checking that direct input does to an application what real input does.
//!
//! A few probes work buttons, commands and fields directly, and are then repeated with real input.
//! Both must lead through the same windows, with the same controls in the same states.

use std::time::Duration;

use crate::case::{Action, Name, Place, quote};
use crate::screen::{Role, State, Widget};
use crate::{Device, InputMode, Result, Run, printable};

const PROBES: usize = 3;
const PROBE_ACTIONS: usize = 4;
/// Animations end within this time, and they begin later while frames are put off.
const PAUSE: Action = Action::Wait(500);
/// An action that keeps the application busy for longer is of no use in a probe.
const BUSY_LIMIT: Duration = Duration::from_millis(700);

/// Returns the first mismatch if most probes have one. A single one may be an unusual widget, whose
/// bugs real input still judges.
pub fn check(device: &mut dyn Device) -> Result<Option<String>> {
    device.set_hang_timeout(Some(BUSY_LIMIT));
    let mismatch = compare(device);
    device.set_hang_timeout(None);
    device.set_input(InputMode::PLAIN);
    mismatch
}

fn compare(device: &mut dyn Device) -> Result<Option<String>> {
    let mut mismatches = Vec::new();
    for number in 0..PROBES {
        device.set_input(InputMode::Direct);
        let (mut run, mut probe) = (device.start()?, Vec::new());
        for index in 0..PROBE_ACTIONS {
            let Some(action) = choose(&mut *run, number * PROBE_ACTIONS + index)? else {
                break;
            };
            probe.push((view_after(&mut *run, &action)?, action));
        }
        drop(run);
        device.set_input(InputMode::PLAIN);
        let mut run = device.start()?;
        for (view, action) in probe {
            let real = view_after(&mut *run, &action)?;
            if real != view {
                // Real input is slower, so it may be past the limit where direct input is not.
                if run.finish()?.outcome.is_hang() {
                    break;
                }
                let only = |one: &[String], other: &[String]| {
                    one.iter().find(|line| !other.contains(line)).cloned()
                };
                let line = only(&real, &view).or(only(&view, &real));
                mismatches.push(format!(
                    "after `{action}`, only one kind of input shows {}",
                    printable(&line.unwrap_or("its widgets in that order".into()))
                ));
                break;
            }
        }
        if mismatches.len() > PROBES / 2 {
            return Ok(mismatches.into_iter().next());
        } else if number + 1 - mismatches.len() > PROBES / 2 {
            break;
        }
    }
    Ok(None)
}

/// One of the actions that can be performed directly. Each `turn` takes another.
fn choose(run: &mut dyn Run, turn: usize) -> Result<Option<Action>> {
    /// A prime, so that the turns spread over any number of widgets.
    const STRIDE: usize = 7919;
    let (commands, screen) = (run.commands()?, run.screen()?);
    let work = |(widget, number): (&Widget, u16)| {
        let text = widget.name().into();
        let name = Name { text, number };
        match widget.role {
            _ if !widget.is_live() => None,
            Role::Button | Role::Check | Role::Radio => Some(Action::click(Place::Widget(name))),
            Role::Field => Some(Action::Set(name, Action::Type("12".into()).into())),
            _ => None,
        }
    };
    let commands = commands.into_iter().filter(|command| command.is_enabled);
    let commands = commands.map(|command| Action::Menu(command.path));
    let all: Vec<_> = screen.named().filter_map(work).chain(commands).collect();
    Ok(all.get((turn + 1) * STRIDE % all.len().max(1)).cloned())
}

/// A line for each window and control. The focus is left out, since a real click on a button that
/// takes none may still move it.
fn view_after(run: &mut dyn Run, action: &Action) -> Result<Vec<String>> {
    run.step(action)?;
    run.step(&PAUSE)?;
    let mut lines = Vec::new();
    for window in run.screen()?.windows {
        lines.push(format!("the window {}", quote(&window.title)));
        // A scroll bar shows while the pointer is near, and a label may have a hint for what is under it.
        let ignored = [Role::Slider, Role::Change, Role::Label];
        for one in (window.widgets.iter()).filter(|one| !ignored.contains(&one.role)) {
            let flags = [(State::DISABLED, "disabled "), (State::CHECKED, "checked ")];
            let flags = flags.map(|(flag, word)| if one.state.has(flag) { word } else { "" });
            let (role, name, text) = (one.role.word(), quote(one.name()), quote(&one.text));
            lines.push(format!(
                "the {}{role} {name} with the text {text}",
                flags.concat()
            ));
        }
    }
    Ok(lines)
}
