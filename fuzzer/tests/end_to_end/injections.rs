//! Typed text that is taken for code.

use pixelfuzz_harness::probe::{Sink, probes_for};
use rustix::process::Signal;

use crate::findings::{campaign, only_finding, reproduces_without_pixelfuzz};
use crate::fixtures::SINKS;
use crate::support::{Desk, eventually};

#[test]
fn a_campaign_probes_each_sink() {
    let desk = Desk::new();
    let running = desk.start(&mut desk.command("-o out -g -s 1", &[&SINKS]), "log");
    let has = |kind: &str| {
        let folders = desk
            .path("out/default/findings")
            .read_dir()
            .into_iter()
            .flatten()
            .flatten();
        folders.into_iter().any(|folder| {
            desk.file_with(
                folder.path().to_str().unwrap(),
                &format!("\"{kind}-injection\""),
            )
            .is_some()
        })
    };
    eventually(|| ["shell", "sql", "markup", "format"].into_iter().all(has));
    assert_eq!(running.end_with(Signal::INT), Some(0));
    assert!(!desk.scripts("queue").concat().contains("pixelfuzzprobe"));
}

#[test]
fn no_probe_gets_through_what_is_escaped() {
    let desk = Desk::new();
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
    desk.write(
        "all.pf",
        format!("pixelfuzz 1\n{}", lines.collect::<String>()),
    );
    desk.run("replay all.pf", &[&SINKS, "escaped"])
        .with_status(0);
    desk.run("replay all.pf", &[&SINKS]).with_status(1).says(&[
        "test -e '';>~/",
        "name = ''||",
        "<b><u><s>",
        "%d: %%",
    ]);
}

#[test]
fn an_injection_into_a_shell_shows_without_pixelfuzz() {
    let desk = Desk::new();
    campaign(
        &desk,
        &[r#"type "';>~/pixelfuzzprobe;'"; click "shell""#],
        "",
        &[&SINKS],
    )
    .with_status(0);
    let finding = only_finding(&desk);
    assert_eq!(
        [&finding["kind"], &finding["severity"]],
        ["shell-injection", "high"]
    );
    reproduces_without_pixelfuzz(&desk, &finding, &SINKS);
}
