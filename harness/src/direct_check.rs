//! Checking that direct input does to an application what real input does.
//!
//! A few probes work buttons, commands and fields directly, and are then repeated with real input.
//! Both must lead through the same windows, with the same controls in the same states.

use crate::case::{Action, Name, Place};
use crate::screen::{Role, Screen, State, Widget};
use crate::{Device, InputMode, Result, Run};

const PROBES: usize = 3;
const PROBE_ACTIONS: usize = 4;
/// Animations end within this time, and they begin later while frames are put off.
const PAUSE: Action = Action::Wait(500);

/// Returns the first mismatch if most probes have one. A single one may be an unusual widget, whose
/// bugs real input still judges.
pub fn check(device: &mut dyn Device) -> Result<Option<String>> {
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
            if view_after(&mut *run, &action)? != view {
                mismatches.push(format!(
                    "`{action}` leads to another screen than with real input"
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

/// The focus is left out, since a real click on a button that takes none may still move it.
fn view_after(run: &mut dyn Run, action: &Action) -> Result<impl PartialEq + use<>> {
    run.step(action)?;
    let (goes_on, Screen { windows, .. }) = (run.step(&PAUSE)?.goes_on, run.screen()?);
    let widgets = windows.iter().flat_map(|window| &window.widgets);
    // A scroll bar shows while the pointer is near.
    let shown = widgets.filter(|one| !matches!(one.role, Role::Slider | Role::Change));
    let shown = shown.map(|one| {
        let state = one
            .state
            .with(State::FOCUSED, true)
            .with(State::DEFAULT, true);
        // A label may show the time, or a hint for what is under the pointer.
        let text = (one.role != Role::Label).then(|| one.text.clone());
        (one.role, one.names.first().cloned(), text, state)
    });
    Ok((goes_on, windows.len(), shown.collect::<Vec<_>>()))
}
