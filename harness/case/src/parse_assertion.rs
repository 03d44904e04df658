//! Reading what follows `expect`, `assume`, `remember` and `check`.

use std::path::{Component, Path};

use super::assertion::{Assertion, Comparison, Condition, Law, Predicate, Subject, Value};
use super::name::{name, path};
use super::words::Words;

pub fn assertion(verb: &str, words: &mut Words) -> Result<Assertion, String> {
    Ok(match verb {
        "expect" if words.skip("no") => Assertion::No(law(words, "no", Law::is_measured)?),
        "expect" => Assertion::Expect(condition(words)?),
        "assume" => Assertion::Assume(condition(words)?),
        "remember" => {
            let subject = subject(words)?;
            words.skip("as");
            Assertion::Remember(subject, variable(words)?)
        }
        _ => Assertion::Check(law(words, "check", |_| true)?, words.text()?),
    })
}

fn law(words: &mut Words, before: &str, fits: fn(Law) -> bool) -> Result<Law, String> {
    let all = || Law::ALL.into_iter().filter(|(law, _)| fits(*law));
    let found = all().find(|(_, word)| words.skip(word)).map(|(law, _)| law);
    found.ok_or_else(|| {
        let names: Vec<_> = all().map(|(_, word)| word).collect();
        format!("`{before}` must be followed by one of {}", names.join(", "))
    })
}

fn path_in_home(words: &mut Words) -> Result<String, String> {
    let written = words.text()?;
    let file = written.strip_prefix("~/").unwrap_or(&written);
    let is_within = Path::new(file)
        .components()
        .all(|part| matches!(part, Component::Normal(_)));
    if !is_within || file.is_empty() || file.starts_with("~/") {
        return Err("a file is named by its path in the home, without `..`".into());
    }
    Ok(file.into())
}

fn subject(words: &mut Words) -> Result<Subject, String> {
    Ok(if words.skip("menu") {
        Subject::Command(path(words)?)
    } else if words.skip("content") {
        Subject::Content(name(words)?)
    } else if words.skip("file") {
        Subject::File(path_in_home(words)?)
    } else if words.skip("document") {
        Subject::Document(path_in_home(words)?)
    } else {
        Subject::Widget(name(words)?)
    })
}

fn variable(words: &mut Words) -> Result<String, String> {
    let is_name = |name: &&str| {
        !name.is_empty()
            && name
                .chars()
                .all(|one| one.is_alphanumeric() || "_-".contains(one))
    };
    let name = words
        .take()
        .and_then(|word| word.strip_prefix('@'))
        .filter(is_name);
    Ok(name
        .ok_or("the name of a remembered value is `@` and a word, as in @before")?
        .into())
}

fn value(
    words: &mut Words,
    given: fn(&mut Words) -> Result<String, String>,
) -> Result<Value, String> {
    if words.peek().is_some_and(|word| word.starts_with('@')) {
        return variable(words).map(Value::Remembered);
    }
    given(words).map(Value::Given)
}

fn text_of(words: &mut Words) -> Result<String, String> {
    words.text()
}

fn number(words: &mut Words) -> Result<String, String> {
    let word = words
        .take()
        .filter(|word| word.parse().is_ok_and(f64::is_finite));
    Ok(word
        .ok_or("a number such as -1.5, or a remembered value, must follow the sign")?
        .into())
}

fn condition(words: &mut Words) -> Result<Condition, String> {
    let subject = subject(words)?;
    let text = |words: &mut Words| value(words, text_of);
    let sign = Comparison::ALL
        .into_iter()
        .find(|(_, sign, _)| words.skip(sign));
    let is = sign.is_none() && words.skip("is");
    let _ = sign.is_none() && !is && words.skip("does");
    let is_negated = sign.is_none() && words.skip("not");
    let predicate =
        match sign {
            Some((comparison, ..)) => Predicate::Compares(comparison, value(words, number)?),
            None if is && words.skip("enabled") => Predicate::Enabled,
            None if is && words.skip("checked") => Predicate::Checked,
            None if is && words.skip("absent") => Predicate::Absent,
            None if is => Predicate::Is(text(words)?),
            None if words.skip("contains") || words.skip("contain") => {
                Predicate::Contains(text(words)?)
            }
            None if words.skip("matches") || words.skip("match") => {
                let pattern = words.text()?;
                regex_lite::Regex::new(&pattern)
                    .map_err(|error| format!("the pattern cannot be used: {error}"))?;
                Predicate::Matches(pattern)
            }
            None => return Err(
                "`is`, `contains`, `matches` or a sign such as `>=` must follow the widget's name"
                    .into(),
            ),
        };
    match (&subject, &predicate) {
        (Subject::Command(_), Predicate::Enabled | Predicate::Absent) | (Subject::Widget(_), _) => {
        }
        (Subject::Command(_), _) => {
            return Err("an entry of a menu can only be `enabled` or `absent`".into());
        }
        (_, Predicate::Enabled | Predicate::Checked) => {
            return Err("only a widget has that state".into());
        }
        _ => {}
    }
    Ok(Condition {
        subject,
        is_negated,
        predicate,
    })
}
