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

/// The widgets that a name stands for. The cells of lists come after all others and displace none,
/// so the other names mean the same whether or not lists have been read.
pub fn fitting<'a>(widgets: Vec<&'a Widget>, name: &str) -> Vec<&'a Widget> {
    let (cells, others) = widgets.into_iter().partition(|one| one.role == Role::Cell);
    [best_fitting(others, name), best_fitting(cells, name)].concat()
}

/// A best name goes before any other, and an exact one before a loose one. But any name of a control
/// goes before a label's text, so that `Name:` means the field beside that label.
fn best_fitting<'a>(mut widgets: Vec<&'a Widget>, name: &str) -> Vec<&'a Widget> {
    type Test<'a> = &'a dyn Fn(&Widget) -> bool;
    let loose_name = loose(name);
    let is_best: Test = &|widget| widget.name() == name;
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
    widgets
}
