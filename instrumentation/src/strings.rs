//! The short texts in a program's constants.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use object::{Object, ObjectSection};

/// Longer strings are messages, and shorter ones mostly parts of numbers.
const LENGTHS: RangeInclusive<usize> = 2..=24;

/// Whether a constant is worth typing.
pub fn is_word(text: &str) -> bool {
    LENGTHS.contains(&text.len()) && !text.contains(char::is_control)
}

/// The short strings in an ELF file, or none for any other file.
pub fn strings_in(file: &[u8]) -> BTreeSet<String> {
    let file = crate::elf::parse(file).ok();
    let section = file.as_ref().and_then(|one| one.section_by_name(".rodata"));
    scan(section.and_then(|one| one.data().ok()).unwrap_or_default())
}

/// Finds C's strings, and the ASCII ones among Qt's literals, which are UTF-16.
fn scan(constants: &[u8]) -> BTreeSet<String> {
    let narrow = constants.split(|byte| *byte == 0).map(<[u8]>::to_vec);
    let (units, _) = constants.as_chunks::<2>();
    let wide = units.split(|unit| unit[1] != 0 || unit[0] == 0);
    let wide = wide.filter(|units| units.len() > 2);
    narrow
        .chain(wide.map(|units| units.iter().map(|unit| unit[0]).collect()))
        .filter_map(|bytes| String::from_utf8(bytes).ok())
        .filter(|text| is_word(text))
        .collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn narrow_and_wide_words_are_found_among_numbers() {
        let found = super::scan(b"cos\0\x01\x02\0\xff\xfe\0\0\0o\0p\0e\0n\0\0\0x\0\xcf\x80r\0");
        assert_eq!(Vec::from_iter(found), ["cos", "open", "πr"]);
    }
}
