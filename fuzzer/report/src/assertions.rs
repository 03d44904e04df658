//! The lines of a script that look at the application, in plain words.

use pixelfuzz_harness::case::{
    Action, Assertion, Comparison, Condition, Law, Name, Predicate, Subject, Value, quote,
};

fn value(value: &Value) -> String {
    match value {
        Value::Given(text) => quote(text),
        Value::Remembered(name) => format!("what you noted as {}", quote(name)),
    }
}

/// Words that complete "It should".
fn predicate(condition: &Condition) -> String {
    let words = match &condition.predicate {
        Predicate::Is(one) => format!("show {}", value(one)),
        Predicate::Contains(one) => format!("contain {}", value(one)),
        Predicate::Matches(pattern) => format!("match the pattern {}", quote(pattern)),
        Predicate::Compares(comparison, one) => {
            let (.., words) = Comparison::ALL[*comparison as usize];
            format!("show a number that is {words} {}", value(one))
        }
        Predicate::Enabled => "be enabled".into(),
        Predicate::Checked => "be checked".into(),
        Predicate::Absent => "be absent".into(),
    };
    if condition.is_negated {
        format!("not {words}")
    } else {
        words
    }
}

/// Whether a person needs a line of a finding's script. Many only keep a shorter script from going wrong.
pub fn is_for_people(line: &Action, script: &[Action]) -> bool {
    let expects = |name: &str| {
        (script.iter()).any(|one| matches!(one, Action::Expect(one @ Assertion::Expect(_)) if one.recalls() == Some(name)))
    };
    match line {
        Action::Expect(Assertion::Check(Law::Leak | Law::Slowdown, _)) => {
            script.first() != Some(line)
        }
        Action::Expect(Assertion::Check(..) | Assertion::Assume(_)) => false,
        Action::Expect(Assertion::Remember(_, name)) => expects(name),
        _ => true,
    }
}

/// `widget` words the widget with a name.
pub fn clause(assertion: &Assertion, widget: impl Fn(&Name) -> String) -> String {
    let subject = |subject: &Subject| match subject {
        Subject::Widget(name) | Subject::Content(name) => widget(name),
        Subject::Command(path) => {
            let names: Vec<_> = path.iter().map(Name::to_string).collect();
            format!("the menu's entry {}", names.join(" > "))
        }
        Subject::File(path) | Subject::Document(path) => {
            format!("the file {}", quote(&format!("~/{path}")))
        }
    };
    match assertion {
        Assertion::Expect(one) => format!(
            "Look at {}, which should {}",
            subject(&one.subject),
            predicate(one)
        ),
        Assertion::Assume(one) => {
            format!("By now, {} will {}", subject(&one.subject), predicate(one))
        }
        Assertion::Remember(one, name) => {
            format!("Note what {} shows as {}", subject(one), quote(name))
        }
        Assertion::Check(Law::Leak | Law::Slowdown, _) => {
            "Begin the steps that are to be repeated".into()
        }
        Assertion::Check(law, name) => format!("Begin to check {law} {}", quote(name)),
        Assertion::No(law) => match law {
            Law::Leak => "Repeat those steps, and watch its memory and its open files",
            Law::Slowdown => "Repeat those steps, and watch how long they take",
            Law::UnnamedControl => "Go through the window's controls with a screen reader",
            Law::KeyboardTrap => "Try to leave the dialog with the keyboard",
            Law::Warning => "Look at what it has printed",
            _ => "Look at the window's texts",
        }
        .into(),
    }
}
