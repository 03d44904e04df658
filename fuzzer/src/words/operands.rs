//! Typing what the application was looking for.

/// The text to type in place of `typed`, given two that the application found to differ, and the
/// operand that this brings in.
pub fn substitute<'a>(typed: &str, [one, other]: &'a [String; 2]) -> Option<(String, &'a str)> {
    let mut ways = [(one, other), (other, one)];
    // A short operand may be in the text by chance.
    ways.sort_by_key(|(seen, _)| std::cmp::Reverse(seen.len()));
    let mut ways = ways
        .into_iter()
        .filter(|(seen, wanted)| !seen.is_empty() && !wanted.is_empty());
    ways.find_map(|(seen, wanted)| {
        // The field may have held text before.
        let text = if seen.ends_with(typed) || seen.eq_ignore_ascii_case(typed) {
            wanted.clone()
        } else {
            typed
                .contains(seen)
                .then(|| typed.replacen(seen, wanted, 1))?
        };
        Some((text, wanted.as_str()))
    })
}

#[cfg(test)]
mod tests {
    fn text(typed: &str, pair: [&str; 2]) -> Option<String> {
        super::substitute(typed, &pair.map(str::to_owned)).map(|(text, _)| text)
    }

    #[test]
    fn the_part_that_was_compared_is_replaced() {
        assert_eq!(text("abc", ["secret", "abc"]).unwrap(), "secret");
        assert_eq!(text("2+abc(1)", ["abc", "cos"]).unwrap(), "2+cos(1)");
        assert_eq!(text("abc", ["old abc", "secret"]).unwrap(), "secret");
        assert_eq!(text("abc", ["left", "right"]), None);
    }
}
