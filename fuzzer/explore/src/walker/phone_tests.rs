//! A walk through a model of a phone's application.

use pixelfuzz_harness::case::{Name, Place};
use pixelfuzz_harness::screen::{Area, Kind, Widget, Window};
use pixelfuzz_harness::{Error, RunResult, Screenshot, Step};
use pixelfuzz_store::command_map::{Home, Reach};

use super::*;
use crate::abstraction::StateAbstraction;

/// The walker only asks it for its events.
struct Declared(Vec<Action>);

fn unused<T>() -> Result<T> {
    Err(Error::new("the walker has no use for this"))
}

impl Run for Declared {
    fn events(&self) -> &[Action] {
        &self.0
    }

    fn opening(&mut self) -> Result<Step> {
        unused()
    }

    fn step(&mut self, _: &Action) -> Result<Step> {
        unused()
    }

    fn settle(&mut self) -> Result<Step> {
        unused()
    }

    fn screen(&mut self) -> Result<Screen> {
        unused()
    }

    fn screenshot(&mut self) -> Result<Screenshot> {
        unused()
    }

    fn process(&mut self) -> Result<i32> {
        unused()
    }

    fn finish(self: Box<Self>) -> Result<RunResult> {
        unused()
    }
}

fn window(kind: Kind, widgets: &[(Role, &str)]) -> Window {
    let widget = |(top, (role, name)): (i16, &(Role, &str))| Widget {
        names: vec![(*name).into()],
        ..Widget::new(*role, Area::new(0, top, 100, 10))
    };
    Window {
        title: if kind == Kind::Window { "Main" } else { "" }.into(),
        widgets: (0..).step_by(10).zip(widgets).map(widget).collect(),
        ..Window::new(kind, Area::new(0, 0, 100, 100))
    }
}

/// The screen after a tap on a name. Any other action closes what is open.
fn screen_after(tapped: &str) -> Screen {
    let top = match tapped {
        "More" => Some(window(Kind::Popup, &[(Role::Item, "Archive")])),
        "Period" => Some(window(Kind::Popup, &[(Role::Item, "Week")])),
        "New" => Some(window(
            Kind::Dialog,
            &[(Role::Field, "Title"), (Role::Button, "Add")],
        )),
        _ => None,
    };
    let main = [
        (Role::Button, "More"),
        (Role::Combo, "Period"),
        (Role::Button, "New"),
        (Role::List, "Rows"),
    ];
    Screen {
        windows: top
            .into_iter()
            .chain([window(Kind::Window, &main)])
            .collect(),
        ..Screen::default()
    }
}

#[test]
fn a_walk_uses_intents_and_events_and_maps_what_it_has_run() {
    let heuristics = Heuristics::all_but(&[]);
    let words = (
        Vocabulary::new(&[], &[], heuristics),
        Documents::new(Vec::new(), None),
    );
    let mut walker = Walker::new(
        heuristics,
        words,
        None,
        pixelfuzz_harness::Capabilities::ANDROID,
        false,
        1,
    );
    let events = [
        Action::Revoke("a.B".into()),
        Action::OpenLink("a://b/1".into()),
    ];
    let (mut run, mut screens) = (Declared(events.into()), StateAbstraction::default());
    let (mut screen, mut lines) = (screen_after(""), Vec::new());
    for _ in 0..5000 {
        let known = screens.count();
        let id = screens.identify(&screen).unwrap();
        if screens.count() > known {
            walker.add_screen(&screen, id, screens.family_of(id), Vec::new());
        }
        let position = Position {
            screen: Some(id),
            start: None,
        };
        let (actions, _) = walker.next(&mut run, &screen, position).unwrap();
        lines.extend(
            actions
                .iter()
                .map(|one| format!("{:?}: {one}", screen.windows[0].kind)),
        );
        screen = match actions.last().and_then(Action::place) {
            Some(Place::Widget(Name { text, .. })) => screen_after(text),
            _ => screen_after(""),
        };
    }
    for start in [
        r#"Window: menu "More" "Archive""#,
        r#"Window: choose "Period" "Week""#,
        "Window: scroll down",
        "Window: home",
        r#"Window: revoke "a.B""#,
        r#"Window: open-link "a://b/1""#,
        r#"Dialog: set "Title""#,
        "Dialog: rotate",
        "Dialog: kill",
    ] {
        assert!(lines.iter().any(|line| line.starts_with(start)), "{start}");
    }
    let map = walker.take_command_changes();
    let all = map.all_in(Home::Menu).chain(map.all_in(Home::Dialog));
    let has_run: Vec<_> = all
        .filter(|(_, reach)| *reach == Reach::Run)
        .map(|(path, _)| path.join(" > "))
        .collect();
    for path in ["More > Archive", "Dialog in Main > Add", "Main > New"] {
        assert!(has_run.iter().any(|one| one == path), "{has_run:?}");
    }
}
