//! Edits what is typed.

use pixelfuzz_harness::case::Action;

use super::Context;

pub fn mutate(
    actions: &mut [Action],
    Context {
        rng, vocabulary, ..
    }: &mut Context,
) -> bool {
    let typed = actions.iter_mut().filter_map(|action| match action {
        Action::Type(text) => Some(text),
        _ => None,
    });
    let mut texts: Vec<_> = typed.collect();
    let index = rng.below(texts.len());
    let Some(text) = texts.get_mut(index) else {
        return false;
    };
    let varied = vocabulary.vary(text, rng);
    std::mem::replace(*text, varied) != **text
}
