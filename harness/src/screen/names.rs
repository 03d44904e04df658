//! Which widget a name in a script stands for.

use pixelfuzz_instrumentation::widgets::Role;

use super::widget::Widget;

/// A name without what users leave out or cannot type.
pub fn loose(name: &str) -> String {
    match name.trim_end_matches(['.', '…', ':', ' ']) {
        "=" => "equals".into(),
        "+" => "plus".into(),
        "-" | "−" => "minus".into(),
        "*" | "×" => "times".into(),
        "/" | "÷" => "divide".into(),
        name => name.to_lowercase(),
    }
}

/// All that a script may call a widget.
pub fn words_for(widget: &Widget) -> impl Iterator<Item = &str> {
    let all = widget.all_names().chain([&widget.text, widget.role.word()]);
    all.filter(|word| !word.is_empty())
}

/// What a user would call a widget whose first name tells nothing: one that has only its role, dots,
/// markup or a whole paragraph for a name.
pub fn clearer_name(widget: &Widget) -> Option<String> {
    let tells = |name: &str| !name.trim_matches(['.', '…', ' ']).is_empty();
    let first = widget.first_name();
    let is_role = widget.names.is_empty() && first == widget.role.word();
    if !is_role && tells(first) && !is_markup(first) && headline(first) == first {
        return None;
    }
    let text = Some(&widget.text).filter(|text| widget.role == Role::Label && is_markup(text));
    let all = text.into_iter().chain(&widget.names).chain([&widget.alias]);
    let mut plain = all.map(|name| headline(without_markup(name).trim()).to_owned());
    plain.find(|name| tells(name)).filter(|name| name != first)
}

pub fn is_markup(text: &str) -> bool {
    text.starts_with('<') && (text.contains("</") || text.starts_with("<!"))
}

fn without_markup(text: &str) -> String {
    if !is_markup(text) {
        return text.into();
    }
    let body = text.rsplit("</head>").next().unwrap_or(text);
    let pieces = body
        .split('<')
        .map(|piece| piece.split_once('>').map_or("", |(_, rest)| rest));
    let entities = [
        ("&lt;", "<"),
        ("&gt;", ">"),
        ("&quot;", "\""),
        ("&nbsp;", " "),
        ("&amp;", "&"),
    ];
    (entities.into_iter()).fold(pieces.collect(), |text: String, (from, to)| {
        text.replace(from, to)
    })
}

/// The first line of a text, or the first sentence of a long one.
fn headline(text: &str) -> &str {
    let line = text.lines().next().unwrap_or_default();
    let sentence = line.split_once(". ").filter(|_| line.len() > 60);
    sentence.map_or(line, |(first, _)| first)
}

/// The widgets that a name stands for. Secondary ones, such as the cells of lists, come after all others
/// and displace none, so the other names mean the same whether or not lists have been read.
pub fn fitting<'a>(widgets: Vec<&'a Widget>, name: &str) -> Vec<&'a Widget> {
    let (secondary, others) = widgets.into_iter().partition(|one| one.role.is_secondary());
    [best_fitting(others, name), best_fitting(secondary, name)].concat()
}

/// A best name goes before any other, and an exact one before a loose one. But any name of a control
/// goes before a label's text, so that `Name:` means the field beside that label.
fn best_fitting<'a>(mut widgets: Vec<&'a Widget>, name: &str) -> Vec<&'a Widget> {
    type Test<'a> = &'a dyn Fn(&Widget) -> bool;
    let loose_name = loose(name);
    let is_best: Test = &|widget| widget.name() == name || widget.first_name() == name;
    let is_exact: Test = &|widget| words_for(widget).any(|word| word == name);
    let is_loose: Test =
        &|widget| !loose_name.is_empty() && words_for(widget).any(|word| loose(word) == loose_name);
    let is_given: Test = &|widget| widget.text != name && widget.all_names().any(|one| one == name);
    let has = |is_label, test: Test| {
        let mut all = widgets.iter();
        all.any(|one| (one.role == Role::Label) == is_label && test(one))
    };
    // A label that its program has named goes before a control whose name is only similar.
    let means_label = has(true, is_given) && !has(false, is_exact);
    let test = [false, true]
        .into_iter()
        .filter(|is_label| *is_label || !means_label)
        .find_map(|is_label| {
            let mut tests = [is_best, is_exact, is_loose].into_iter();
            tests.find(|test| has(is_label, test))
        });
    widgets.retain(|one| test.is_some_and(|test| test(one)));
    widgets.sort_by_key(|one| one.clearer_name == name);
    widgets
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::screen::{Area, Kind, Screen, Window};

    fn button(names: &[&str], alias: &str) -> Widget {
        let mut widget = Widget::new(Role::Button, Area::default());
        widget.names = names.iter().map(|name| (*name).into()).collect();
        widget.alias = alias.into();
        widget.clearer_name = clearer_name(&widget).unwrap_or_default();
        widget
    }

    #[test]
    fn a_name_that_tells_nothing_gives_way() {
        let html =
            "<html><head><style>p { x }</style></head><body><p>A &amp; <b>B</b></p></body></html>";
        for (names, alias, expected) in [
            (&["...", "Add"][..], "", "Add"),
            (&[html], "", "A & B"),
            (&["Move\nUse <Space> to toggle"], "", "Move"),
            (&[], "zoom-in", "zoom-in"),
            (&[], "", "button"),
            (&["<", "Back"], "", "<"),
            (&["Open…"], "open", "Open…"),
        ] {
            assert_eq!(button(names, alias).name(), expected);
        }
    }

    #[test]
    fn a_clearer_name_changes_the_meaning_of_no_other() {
        let mut window = Window::new(Kind::Window, Area::default());
        window.widgets = vec![button(&[], "Add"), button(&[], ""), button(&["Add"], "")];
        let screen = Screen {
            windows: vec![window],
            ..Screen::default()
        };
        let names: Vec<_> = screen
            .named()
            .map(|(one, number)| (one.name(), number))
            .collect();
        assert_eq!(names, [("Add", 2), ("button", 2), ("Add", 1)]);
        for (widget, _) in screen.named() {
            assert_eq!(screen.find(&screen.name_of(widget).unwrap()), Some(widget));
        }
        let first = screen.find(&crate::case::Name::first("button"));
        assert_eq!(first, screen.windows[0].widgets.first());
    }
}
