//! The readers of programs and of the runtime's records, on damaged ones. `PROPTEST_CASES` says on how many.

use std::sync::LazyLock;

use pixelfuzz_instrumentation::coverage::functions_of;
use pixelfuzz_instrumentation::stack::{Frame, Symbols};
use pixelfuzz_instrumentation::widgets::Record;
use pixelfuzz_instrumentation::{Executable, address_in, strings_in};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

/// A small one with symbols, unwind tables and lines.
static PROGRAM: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let folder = env!("CARGO_TARGET_TMPDIR");
    let path = format!("{folder}/damaged-{}", std::process::id());
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/../fixtures/parser.c");
    let mut gcc = std::process::Command::new("gcc");
    gcc.args(["-g", "-Wl,-z,noseparate-code,-z,norelro"]);
    gcc.args([source, "-o", &path]);
    assert!(gcc.status().unwrap().success());
    let bytes = std::fs::read(&path).unwrap();
    std::fs::remove_file(path).unwrap();
    bytes
});

fn damage() -> impl Strategy<Value = Vec<(Index, Vec<u8>)>> {
    let extreme = (select(&[0_u8, 0x7f, 0x80, 0xff][..]), 1..9_usize)
        .prop_map(|(byte, count)| vec![byte; count]);
    let bytes = prop_oneof![extreme, any::<u8>().prop_map(|byte| vec![byte])];
    prop::collection::vec((any::<Index>(), bytes), 1..12)
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_parser_of_programs_fails_on_a_damaged_one(damage in damage(), offset in 0x800..0xc00_u64) {
        let mut bytes = PROGRAM.clone();
        for (place, new) in damage {
            let start = place.index(bytes.len() - new.len());
            bytes[start..][..new.len()].copy_from_slice(&new);
        }
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, &bytes).unwrap();
        let module = file.path().to_str().unwrap().to_owned();

        prop_assert!(Executable::inspect(file.path()).is_ok());
        prop_assert!(strings_in(&bytes).iter().all(|text| !text.is_empty()));
        prop_assert!(functions_of(std::slice::from_ref(&module)).iter().all(|files| files.len() == 1));
        let offset = address_in(file.path(), offset).unwrap_or(offset);
        let frame = Frame { module, offset, function: offset };
        prop_assert!(!Symbols::default().sources(&frame).is_empty());
    }

    #[test]
    fn the_parser_of_records_uses_bytes_up(bytes in prop::collection::vec(prop_oneof![0..3_u8, any::<u8>()], 0..200)) {
        prop_assert!(Record::all_in(&bytes).take(bytes.len() + 1).count() <= bytes.len());
    }
}
