//! Campaigns that solve the comparisons before a bug.

use crate::fixtures::{
    GUARDS, GUARDS_AFL, GUARDS_QT_5, GUARDS_QT_6, HEADER, HEADER_CMPLOG, HEADER_PERSISTENT,
};
use crate::support::TestDir;

const ONLY_SOLVING: &str = "-g --without operands,strings --laws none";

/// Fuzzes until a crash is saved, which the stage must have made, and returns that.
#[track_caller]
fn solved(flags: &str, target: &[&str]) -> String {
    let (dir, crashes) = (TestDir::new(), "out/default/crashes");
    let flags = format!("-o out -s 1 -E 20000 --until-crash {flags}");
    let find = || {
        let files = dir.path(crashes).read_dir().ok()?.flatten();
        let mut names = files.flat_map(|file| file.file_name().into_string());
        names.find(|name| name.starts_with("id:"))
    };
    // Minimising and confirming the crash would take longer than finding it.
    dir.spawn(&flags, target).kill_when(|| find().is_some());
    let name = find().unwrap_or_else(|| panic!("no crash: {}", dir.read("log")));
    assert!(name.ends_with("op:solve"), "{name}");
    let bytes = std::fs::read(dir.path(&format!("{crashes}/{name}")));
    String::from_utf8_lossy(&bytes.unwrap()).into()
}

#[test]
fn two_fields_are_filled_and_solved_together() {
    let script = solved("-g", &[&GUARDS, "pair"]);
    assert!(
        script.contains("\"6250000") && script.contains("\"2831726"),
        "{script}"
    );
}

#[test]
fn each_guard_is_passed() {
    // The builds differ only in how a comparison is seen, so one guard of each sort runs in both.
    let (plain, both): (&[&str], &[&str]) = (&[&GUARDS], &[&GUARDS, &GUARDS_AFL]);
    for (guard, text, builds) in [
        ("constant", "1592483071", plain),
        ("linear", "123456789", both),
        ("range", "7310025", plain),
        ("monotonic", "1792287", plain),
        ("prefix", "licence/QZ7:", both),
        ("regex", "AAA-1111-aa-aa", plain),
        ("gregex", "ba@a.", plain),
        ("hexadecimal", "c0ffee42", plain),
        ("real", "232.9", both),
    ] {
        for build in builds {
            let script = solved(ONLY_SOLVING, &[build, guard]);
            assert!(script.contains(text), "{script}");
        }
    }
}

#[test]
fn the_strings_of_qt_are_solved_and_probed() {
    for build in [&GUARDS_QT_5, &GUARDS_QT_6] {
        assert!(solved(ONLY_SOLVING, &[build]).contains("room/40417321"));
        let dir = TestDir::new();
        dir.script("a.pf", "type \"<u><s>pixelfuzzprobe</s></u>\"\nkey Return");
        assert_eq!(
            dir.run("replay --json a.pf", &[build]).json()[0]["kind"],
            "markup-injection"
        );
    }
}

#[test]
fn a_header_is_solved_in_file_mode() {
    let cmplog = format!("-c {}", *HEADER_CMPLOG);
    for (flags, build) in [
        ("", &HEADER),
        ("", &HEADER_PERSISTENT),
        (&cmplog, &HEADER_PERSISTENT),
        ("-c 0", &HEADER_CMPLOG),
    ] {
        assert!(solved(flags, &[build]).contains("IHDR"));
    }
}

#[test]
fn the_flag_for_cmplog_is_checked() {
    let dir = TestDir::new();
    for (flags, words) in [
        ("-c 0", "is no CmpLog build"),
        ("-c /bin/cat", "AFL_LLVM_CMPLOG=1"),
        ("-c nowhere", "there is no such file"),
        ("-c 0 --without solving", "has no effect"),
    ] {
        dir.run(&format!("-o out {flags}"), &[&HEADER])
            .errs(&[words]);
    }
    dir.ok("-o out -E 2000 -c -", &[&HEADER]);
    assert_eq!(dir.stats()["solver_runs"], "0");
}
