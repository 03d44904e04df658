//! Edits what is typed.

use pixelfuzz_harness::case::Action;

use super::dice::Dice;
use super::fresh;

/// Each character costs about as much as a click.
const MOST_CHARACTERS: usize = 64;

pub fn mutate(actions: &mut [Action], dice: &mut Dice) -> bool {
    let typed = actions.iter_mut().filter_map(|action| match action {
        Action::Type(text) => Some(text),
        _ => None,
    });
    let mut texts: Vec<_> = typed.collect();
    let index = dice.below(texts.len());
    let Some(text) = texts.get_mut(index) else {
        return false;
    };

    let mut characters: Vec<_> = text.chars().collect();
    let stretch = dice.stretch(characters.len(), 3);
    let (replaced, replacement) = match dice.below(5) {
        0 => (stretch, String::new()),
        1 => (stretch, fresh::character(dice).into()),
        2 => (
            stretch.end..stretch.end,
            characters[stretch]
                .iter()
                .collect::<String>()
                .repeat(dice.within(1..=4_u8).into()),
        ),
        3 => (stretch.start..stretch.start, fresh::text(dice)),
        _ => (characters.len()..characters.len(), fresh::text(dice)),
    };
    characters.splice(replaced, replacement.chars());
    let edited: String = characters
        .into_iter()
        .take(MOST_CHARACTERS.max(text.chars().count()))
        .collect();
    let is_new = !edited.is_empty() && edited != **text;
    if is_new {
        **text = edited;
    }
    is_new
}
