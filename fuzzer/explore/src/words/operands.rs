//! Replaces typed text with the string that the application compared it to, as in input-to-state.

/// How the compared operand relates to the text that was typed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fit {
    /// The operand is the whole text.
    Whole,
    /// The operand is a part of the text.
    Part,
    /// The operand ends with the text, because the field already held something.
    Tail,
}

/// A text that should pass a comparison which the typed text has failed.
#[derive(Debug, PartialEq, Eq)]
pub struct Substitute<'a> {
    /// What to type instead.
    pub text: String,
    /// The other operand, which the new text contains.
    pub word: &'a str,
    /// How the old text matched its operand.
    pub fit: Fit,
}

/// Returns a replacement for `typed`, if one operand of a failed comparison came from it.
pub fn substitute<'a>(typed: &str, [one, other]: &'a [String; 2]) -> Option<Substitute<'a>> {
    let mut orders = [(one, other), (other, one)];
    // The longer operand is tried first, because a short one may be in the text by chance.
    orders.sort_by_key(|(seen, _)| std::cmp::Reverse(seen.len()));
    let mut orders = orders
        .into_iter()
        .filter(|(seen, word)| !seen.is_empty() && !word.is_empty());
    orders.find_map(|(seen, word)| {
        let (text, fit) = if seen.eq_ignore_ascii_case(typed) {
            (word.clone(), Fit::Whole)
        } else if seen.ends_with(typed) {
            (word.clone(), Fit::Tail)
        } else if typed.contains(seen) {
            (typed.replacen(seen, word, 1), Fit::Part)
        } else {
            return None;
        };
        Some(Substitute { text, word, fit })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_part_that_was_compared_is_replaced() {
        for (typed, pair, expected) in [
            ("abc", ["secret", "abc"], Some(("secret", Fit::Whole))),
            ("2+abc(1)", ["abc", "cos"], Some(("2+cos(1)", Fit::Part))),
            ("abc", ["old abc", "secret"], Some(("secret", Fit::Tail))),
            ("abc", ["left", "right"], None),
        ] {
            let pair = pair.map(str::to_owned);
            let found = substitute(typed, &pair);
            assert_eq!(
                found.as_ref().map(|one| (one.text.as_str(), one.fit)),
                expected
            );
        }
    }
}
