//! Typed text that is taken for code.

use pixelfuzz_harness::probe::{Sink, probes_for};

use crate::findings::{campaign, only_finding, reproduces_without_pixelfuzz};
use crate::fixtures::SINKS;
use crate::support::{TestDir, eventually};

#[test]
fn a_campaign_probes_each_sink() {
    let dir = TestDir::new();
    let running = dir.spawn("-o out -g -s 1", &[&SINKS]);
    let has = |kind: &str| {
        let (kind, all) = (format!("\"{kind}-injection\""), "out/default/findings");
        let has_kind = |id: &String| dir.file_with(&format!("{all}/{id}"), &kind).is_some();
        dir.count(all) > 0 && dir.list(all).iter().any(has_kind)
    };
    eventually(|| ["shell", "sql", "markup", "format"].into_iter().all(has));
    running.interrupt();
    assert!(!dir.scripts("queue").concat().contains("pixelfuzzprobe"));
}

#[test]
fn no_probe_gets_through_what_is_escaped() {
    let dir = TestDir::new();
    let sinks = [
        (Sink::Shell, "shell"),
        (Sink::Sql, "sql"),
        (Sink::Markup, "markup"),
        (Sink::Format, "format"),
    ];
    let lines = sinks.into_iter().flat_map(|(sink, button)| {
        probes_for(sink).into_iter().map(move |probe| {
            format!("click \"field\"\nkey ctrl+a\ntype {probe:?}\nclick \"{button}\"\n")
        })
    });
    dir.write(
        "all.pf",
        format!("pixelfuzz 1\n{}", lines.collect::<String>()),
    );
    dir.ok("replay all.pf", &[&SINKS, "escaped"]);
    dir.run("replay all.pf", &[&SINKS]).with_status(1).says(&[
        "test -e '';>~/",
        "name = ''||",
        "<b><u><s>",
        "%d: %%",
    ]);
}

#[test]
fn an_injection_into_a_shell_shows_without_pixelfuzz() {
    let dir = TestDir::new();
    campaign(
        &dir,
        &[r#"type "';>~/pixelfuzzprobe;'"; click "shell""#],
        "",
        &[&SINKS],
    )
    .with_status(0);
    let finding = only_finding(&dir);
    assert_eq!(
        [&finding["kind"], &finding["severity"]],
        ["shell-injection", "high"]
    );
    reproduces_without_pixelfuzz(&dir, &finding, &SINKS);
}
