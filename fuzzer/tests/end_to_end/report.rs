//! `report.html`, in a browser and from damaged folders.

use std::process::Command;

use serde_json::{Value, json};

use crate::findings::{campaign, findings, folder};
use crate::fixtures::NOTES;
use crate::support::{Finish, TestDir};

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

fn in_chromium(dir: &TestDir, page: &str) -> Value {
    // Without the page's policy, which would stop the probe, escaping is its only defence.
    dir.write(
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
        .arg(format!("--user-data-dir={}", dir.path("profile").display()))
        .arg(dir.path("probe.html"))
        .env("HOME", dir.path("."));
    let dom = browser.finish().with_status(0).stdout;
    let (_, body) = dom.split_once("<body>").unwrap();
    serde_json::from_str(body.split_once("</body>").unwrap().0).unwrap()
}

#[test]
fn markup_stays_text_and_damage_is_named() {
    let dir = TestDir::new();
    campaign(
        &dir,
        &[r#"type "\"><b id=x>&lt;"; key F4"#, "key F1"],
        "",
        &[&NOTES, MARKUP],
    )
    .with_status(0);
    let all = findings(&dir);
    let (typed, other) = (folder(&all[0]), folder(&all[1]));
    assert_eq!(
        dir.read("out/default/report.html")
            .matches("<article")
            .count(),
        2
    );

    dir.write(&format!("{other}/finding.json"), "{\"version\": 1, \"id");
    let ended = dir
        .ok("report out", &[])
        .says(&["finding.json is left out"]);
    ended.prints(&["1 confirmed finding"]);
    assert_eq!(
        in_chromium(&dir, &dir.read("out/default/report.html")),
        json!({"pictures": [[true, true], [true]], "lines": 2, "bold": 0, "outside": 0, "titled": true, "typed": true})
    );

    dir.write(&format!("{typed}/step-01.png"), b"\x89PNG\r\n\x1a\n");
    dir.script(&format!("{typed}/minimized.pf"), "");
    dir.write(
        "out/default/plot_data",
        "5, 0, 0, NaN, 0, 0, 0%, 0, 0, 0, 0, 1, 1\n10, 0",
    );
    dir.write(
        "out/default/fuzzer_stats",
        "run_time : 18446744073709551615\nexecs_d",
    );
    std::fs::remove_file(dir.path("out/default/campaign.json")).unwrap();
    let names = [
        "step-01.png",
        "minimized.pf",
        "plot_data",
        "fuzzer_stats",
        "campaign.json",
    ];
    dir.ok("report out -o page.html", &[]).says(&names);
    let page = dir.read("page.html");
    assert!(page.contains("SIGFPE") && names.iter().all(|name| page.contains(name)));
    dir.run("report in", &[])
        .errs(&["no campaign in", "-o named"]);
}
