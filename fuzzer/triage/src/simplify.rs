//! Simpler actions that the minimizer tries in place of one. Each function passes its candidates to
//! `holds`, which tells whether the bug is still there, and goes on from the last one that held.

use pixelfuzz_harness::Result;
use pixelfuzz_harness::case::{Action, Button, Place};
use pixelfuzz_models::reduce;
use pixelfuzz_store::secrets::placeholder_for;

/// A longer text is mostly needed for its length, and dropping its characters one by one would take
/// a run for each.
const LONGEST_SIFTED_TEXT: usize = 64;

/// The very shortest wait that works would not do so on a slower machine.
const ROUND_WAITS: [u32; 6] = [500, 1000, 2000, 5000, 10_000, 60_000];

pub fn simplify(action: &Action, holds: &mut dyn FnMut(Action) -> Result<bool>) -> Result<()> {
    match action {
        Action::Type(text) => shorten(text, &mut |text| holds(Action::Type(text.iter().collect()))),
        // A script that needs no secret can be replayed by anyone.
        Action::TypeSecret(_) => {
            let text = placeholder_for(action.typed().unwrap_or_default());
            first_of([Action::Type(text)], holds)
        }
        Action::Set(field, typing) => simplify(typing, &mut |simpler| {
            holds(Action::Set(field.clone(), simpler.into()))
        }),
        Action::PickFile(name, Some(bytes)) => {
            let mut keeps =
                |bytes: &[u8]| holds(Action::PickFile(name.clone(), Some(bytes.into())));
            // Most files are needed only for being valid, which every cut would spoil.
            if bytes.is_empty() || keeps(&[])? || bytes.len() > LONGEST_SIFTED_TEXT {
                return Ok(());
            }
            reduce::list(bytes.clone(), &mut keeps).map(drop)
        }
        Action::Clipboard(bytes) => str::from_utf8(bytes).map_or(Ok(()), |text| {
            shorten(text, &mut |text| {
                holds(Action::Clipboard(String::from_iter(text).into()))
            })
        }),
        Action::OpenLink(link) => {
            let (start, rest) = link.split_at(link.find(':').map_or(0, |colon| colon + 1));
            let cuts = rest
                .match_indices(['/', '?', '#'])
                .map(|(end, _)| end)
                .skip(2);
            first_of(
                cuts.map(|end| Action::OpenLink([start, &rest[..end]].concat())),
                holds,
            )
        }
        Action::Kill => first_of([Action::Home], holds),
        // Revoking also ends the process, which may be all that the bug needs.
        Action::Revoke(_) => first_of([Action::Home, Action::Kill], holds),
        Action::Scroll(direction, notches, place) => {
            let scroll = |fewer: usize| {
                let fewer = u8::try_from(fewer).unwrap_or(*notches);
                Action::Scroll(*direction, fewer, place.clone())
            };
            reduce::number(1..usize::from(*notches), |fewer| holds(scroll(fewer))).map(drop)
        }
        Action::Wait(milliseconds) => {
            let shorter = ROUND_WAITS.into_iter().filter(|round| round < milliseconds);
            first_of(shorter.map(Action::Wait), holds)
        }
        Action::Click(Button::Middle | Button::Right, place)
        | Action::DoubleClick(place)
        | Action::LongPress(place) => first_of([Action::click(place.clone())], holds),
        Action::Drag(from, to, anchor) => first_of(
            [from, to].map(|point| Action::click(Place::Point(*point, *anchor))),
            holds,
        ),
        Action::Key(chord) => {
            let without = |held| Action::Key(chord.toggled(held));
            first_of(chord.modifiers().map(without), holds)
        }
        Action::Burst(parts) => {
            let mut keeps = |parts: &[Action]| match parts {
                [] => Ok(false),
                [only] => holds(only.clone()),
                _ => holds(Action::Burst(parts.to_vec())),
            };
            reduce::list(parts.clone(), &mut keeps).map(drop)
        }
        _ => Ok(()),
    }
}

pub fn first_of(
    candidates: impl IntoIterator<Item = Action>,
    holds: &mut dyn FnMut(Action) -> Result<bool>,
) -> Result<()> {
    for candidate in candidates {
        if holds(candidate)? {
            break;
        }
    }
    Ok(())
}

fn shorten(text: &str, holds: &mut dyn FnMut(&[char]) -> Result<bool>) -> Result<()> {
    let mut text: Vec<_> = text.chars().collect();
    if text.len() > LONGEST_SIFTED_TEXT {
        text.truncate(reduce::number(1..text.len(), |kept| holds(&text[..kept]))?);
        let length = text.len();
        let kept = reduce::number(1..length, |kept| holds(&text[length - kept..]))?;
        text.drain(..length - kept);
    }
    if text.len() <= LONGEST_SIFTED_TEXT {
        reduce::list(text, |text| Ok(!text.is_empty() && holds(text)?)).map(drop)
    } else {
        holds(&vec!['a'; text.len()]).map(drop)
    }
}

/// The one action that does what two in a row do.
pub fn joined(first: &Action, second: &Action) -> Option<Action> {
    match (first, second) {
        (Action::Type(first), Action::Type(second)) => {
            Some(Action::Type(format!("{first}{second}")))
        }
        (Action::Set(field, first), Action::Type(_)) => {
            Some(Action::Set(field.clone(), joined(first, second)?.into()))
        }
        (Action::Wait(first), Action::Wait(second)) => {
            Some(Action::Wait((first + second).min(Action::LONGEST_WAIT)))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn simplest(line: &str, keeps_bug: impl Fn(&Action) -> bool) -> String {
        let action: Action = line.parse().unwrap();
        let mut best = action.clone();
        let mut holds = |candidate: Action| {
            let holds = keeps_bug(&candidate);
            if holds {
                best = candidate;
            }
            Ok(holds)
        };
        simplify(&action, &mut holds).unwrap();
        best.to_string()
    }

    fn typed(text: &str, keeps_bug: impl Fn(&str) -> bool) -> String {
        let is_kept = |action: &Action| matches!(action, Action::Type(text) if keeps_bug(text));
        simplest(&format!("type \"{text}\""), is_kept)
    }

    #[test]
    fn a_text_keeps_the_characters_that_matter() {
        let text = format!("{}%n{}", "é".repeat(3000), "x".repeat(3000));
        assert_eq!(typed(&text, |text| text.contains("%n")), "type \"%n\"");
        assert_eq!(typed("1+2/0", |text| text.ends_with("/0")), "type \"/0\"");
    }

    #[test]
    fn a_text_that_is_only_too_long_becomes_plain() {
        let plain = format!("type \"{}\"", "a".repeat(256));
        assert_eq!(typed(&"%s".repeat(900), |text| text.len() > 255), plain);
    }

    #[test]
    fn arguments_shrink_as_far_as_the_bug_allows() {
        let is_long = |action: &Action| matches!(action, Action::Wait(700..));
        assert_eq!(simplest("wait 4321", is_long), "wait 1000");
        let is_far = |action: &Action| matches!(action, Action::Scroll(_, 7.., _));
        assert_eq!(
            simplest("scroll up 99 at 1 2", is_far),
            "scroll up 7 at 1 2"
        );
        assert_eq!(simplest("drag 1 2 to 3 4", |_| true), "click 1 2");
        let goes_home = |action: &Action| action.parts().contains(&Action::Home);
        assert_eq!(
            simplest("burst click 1 2 then home then back", goes_home),
            "home"
        );
        assert_eq!(simplest("right-click 1 2", |_| false), "right-click 1 2");
    }
}
