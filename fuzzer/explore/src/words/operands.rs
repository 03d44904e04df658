//! Typing what the application was looking for.

/// How a typed text stood to the operand that came from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fit {
    Whole,
    /// The operand was one word of it.
    Part,
    /// The field held something before it.
    Tail,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Substitute<'a> {
    /// What to type instead.
    pub text: String,
    /// The operand that this brings in.
    pub word: &'a str,
    pub fit: Fit,
}

/// For a text that was typed, given two that the application then found to differ.
pub fn substitute<'a>(typed: &str, [one, other]: &'a [String; 2]) -> Option<Substitute<'a>> {
    let mut ways = [(one, other), (other, one)];
    // A short operand may be in the text by chance.
    ways.sort_by_key(|(seen, _)| std::cmp::Reverse(seen.len()));
    let mut ways = ways
        .into_iter()
        .filter(|(seen, word)| !seen.is_empty() && !word.is_empty());
    ways.find_map(|(seen, word)| {
        let (text, fit) = if seen.eq_ignore_ascii_case(typed) {
            (word.clone(), Fit::Whole)
        } else if seen.ends_with(typed) {
            (word.clone(), Fit::Tail)
        } else {
            (
                typed
                    .contains(seen)
                    .then(|| typed.replacen(seen, word, 1))?,
                Fit::Part,
            )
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
