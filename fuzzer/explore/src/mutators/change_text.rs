//! Changes the text of one typing action.

use pixelfuzz_harness::case::Action;

use super::context::Context;

pub fn mutate(actions: &mut [Action], context: &mut Context) -> bool {
    let typed = actions
        .iter_mut()
        .filter_map(|action| match action.typing_mut() {
            Action::Type(text) => Some(text),
            _ => None,
        });
    let mut texts: Vec<_> = typed.collect();
    let index = context.rng.below(texts.len());
    let Some(text) = texts.get_mut(index) else {
        return false;
    };
    let varied = context.vocabulary.vary(text, context.rng);
    std::mem::replace(*text, varied) != **text
}
