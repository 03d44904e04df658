//! `report.html`, in a browser and from damaged folders.

use std::process::Command;

use serde_json::{Value, json};

use crate::findings::{campaign, findings, folder};
use crate::fixtures::NOTES;
use crate::support::{Desk, Ended};

const MARKUP: &str = "\"><b id=x>&lt;";

/// Tells what the browser has made of a page.
const PROBE: &str = "<script>onload = () => document.body.textContent = encodeURIComponent(JSON.stringify({
    pictures: ['#confirmed', '#screens'].map(part => [...document.querySelectorAll(part + ' img')].map(one => one.naturalWidth > 100)),
    lines: document.querySelectorAll('svg polyline').length,
    bold: document.querySelectorAll('b').length,
    outside: [...document.querySelectorAll('[src], [href]')].filter(one => !/^(data:|#)/.test(one.getAttribute('src') ?? one.getAttribute('href'))).length,
    titled: [...document.querySelectorAll('#screens summary')].some(one => one.textContent == '\"><b id=x>&lt;'),
    typed: document.querySelector('.steps p').textContent == 'Type \"\\\\\"><b id=x>&lt;\".',
})).replaceAll('%22', '\"').replace(/%(7B|7D|5B|5D|3A|2C)/g, decodeURIComponent)</script>";

fn in_chromium(desk: &Desk, page: &str) -> Value {
    // Without the page's policy, which would stop the probe, escaping is its only defence.
    desk.write(
        "probe.html",
        page.replace("Content-Security-Policy", "None") + PROBE,
    );
    let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
        --disable-component-update --disable-sync --dump-dom";
    let mut browser = Command::new("chromium");
    browser
        .args(flags.split_whitespace())
        .args(
            rustix::process::geteuid()
                .is_root()
                .then_some("--no-sandbox"),
        )
        .arg("--host-resolver-rules=MAP * ~NOTFOUND")
        .arg(format!(
            "--user-data-dir={}",
            desk.path("profile").display()
        ))
        .arg(desk.path("probe.html"))
        .env("HOME", desk.path("."));
    let dom = Ended::from(browser.output().unwrap()).with_status(0).stdout;
    let (_, body) = dom.split_once("<body>").unwrap();
    serde_json::from_str(body.split_once("</body>").unwrap().0).unwrap()
}

#[test]
fn markup_stays_text_and_damage_is_named() {
    let desk = Desk::new();
    campaign(
        &desk,
        &[r#"type "\"><b id=x>&lt;"; key F4"#, "key F1"],
        "",
        &[&NOTES, MARKUP],
    )
    .with_status(0);
    let all = findings(&desk);
    let (typed, other) = (folder(&all[0]), folder(&all[1]));
    assert_eq!(
        desk.read("out/default/report.html")
            .matches("<article")
            .count(),
        2
    );

    desk.write(&format!("{other}/finding.json"), "{\"version\": 1, \"id");
    let ended = desk
        .run("report out", &[])
        .with_status(0)
        .says(&["finding.json is left out"]);
    assert!(ended.stdout.contains("1 confirmed finding"), "{ended:#?}");
    assert_eq!(
        in_chromium(&desk, &desk.read("out/default/report.html")),
        json!({"pictures": [[true, true], [true]], "lines": 2, "bold": 0, "outside": 0, "titled": true, "typed": true})
    );

    desk.write(&format!("{typed}/step-01.png"), b"\x89PNG\r\n\x1a\n");
    desk.write(&format!("{typed}/minimized.pf"), "pixelfuzz 1\n");
    desk.write(
        "out/default/plot_data",
        "5, 0, 0, NaN, 0, 0, 0%, 0, 0, 0, 0, 1, 1\n10, 0",
    );
    desk.write(
        "out/default/fuzzer_stats",
        "run_time : 18446744073709551615\nexecs_d",
    );
    std::fs::remove_file(desk.path("out/default/campaign.json")).unwrap();
    let names = [
        "step-01.png",
        "minimized.pf",
        "plot_data",
        "fuzzer_stats",
        "campaign.json",
    ];
    desk.run("report out -o page.html", &[])
        .with_status(0)
        .says(&names);
    let page = desk.read("page.html");
    assert!(page.contains("SIGFPE") && names.iter().all(|name| page.contains(name)));
    desk.run("report in", &[])
        .with_status(2)
        .says(&["no campaign in", "-o named"]);
}
