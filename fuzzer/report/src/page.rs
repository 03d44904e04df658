//! `report.html`, made from nothing but a campaign's folder. The page has no script and loads
//! nothing, and maud escapes every text.

use std::time::Duration;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use pixelfuzz_console::{count, format_duration, shell_words};
use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::printable;
use pixelfuzz_store::FINDINGS;
use pixelfuzz_store::contents::{Contents, FindingFiles, PlotRow, SavedScreen};
use pixelfuzz_store::finding::Status;

use crate::chart::chart;
use crate::map::map;
use crate::steps::explain;

const POLICY: &str = "default-src 'none'; img-src data:; style-src 'unsafe-inline'";
const MOST_POINTS: usize = 200;

/// The report on a campaign.
pub fn page(contents: &Contents) -> String {
    let target = match &contents.manifest {
        Some(manifest) => shell_words(manifest.settings().command),
        None => "an unknown target".into(),
    };
    let with = |status| -> Vec<_> {
        let all = contents.findings.iter();
        all.filter(|one| one.finding.status == status).collect()
    };
    let confirmed = with(Status::Confirmed);
    let section = |status, id: &str, heading: &str, note: Markup| {
        let all = with(status);
        html! { @if !all.is_empty() { section id=(id) { h2 { (all.len()) " " (heading) } p { (note) } (findings(&all)) } } }
    };
    let body = html! {
        h1 { "pixelfuzz on " code { (target) } }
        (facts(contents))
        @if !contents.damage.is_empty() {
            section #damage {
                h2 { "Damaged or missing" }
                ul { @for damage in &contents.damage { li { (printable(damage)) } } }
            }
        }
        section #confirmed {
            h2 { (count(confirmed.len(), "confirmed finding", "confirmed findings")) }
            (findings(&confirmed))
        }
        (section(Status::Pending, "pending", "not yet confirmed", html! {
            "These wait to be minimised and replayed. If the campaign has ended, " code { "pixelfuzz triage" } " does that."
        }))
        (section(Status::Unconfirmed, "unconfirmed", "unconfirmed", html! {
            "New processes on the real clock did not repeat these, or they rest on chance. They may not show on a desktop."
        }))
        (section(Status::Fixed, "fixed", "fixed", html! {
            "When the campaign was resumed, the scripts of these no longer showed their bugs."
        }))
        section #progress { h2 { "Coverage and speed" } (charts(&contents.rows)) }
        (map(contents))
        (screens(contents))
    };
    frame(&target, &body)
}

/// A whole page with pixelfuzz's style, around a body.
pub fn frame(title: &str, body: &Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "pixelfuzz: " (title) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body { (body) }
        }
    };
    page.into_string()
}

fn facts(contents: &Contents) -> Markup {
    let stat = |key: &str| contents.stats.get(key).cloned();
    let time = stat("run_time").and_then(|text| text.parse().ok());
    // A map of a fixed size says nothing about the size of the program, so it gets no total.
    let (unit, has_total) = match stat("coverage_mode").as_deref() {
        Some("afl") => ("Edges", true),
        Some("qemu") => ("Edges", false),
        Some("jacoco") => ("Probes and activities", false),
        Some("activities") => ("Activities", false),
        _ => ("Blocks", true),
    };
    let covered = match stat("edges_found").zip(stat("total_edges").filter(|all| all != "0")) {
        Some((found, all)) if has_total => Some(format!("{found} of {all}")),
        both => both.map(|(found, _)| found),
    };
    let manifest = contents.manifest.as_ref();
    let has_actions = manifest.is_none_or(|manifest| !manifest.input_kind().is_bytes());
    let slow_work = stat("slow_work").filter(|number| number != "0");
    let facts = [
        ("Time", time.map(Duration::from_secs).map(format_duration)),
        ("Runs", stat("execs_done")),
        if has_actions {
            ("Actions a second", stat("actions_per_sec"))
        } else {
            ("Runs a second", stat("execs_per_sec"))
        },
        (unit, covered),
        ("Screens", stat("screens_found").filter(|_| has_actions)),
        ("Hangs that were slow work", slow_work),
    ];
    html! {
        dl.facts {
            @for (name, value) in facts {
                @if let Some(value) = value { div { dt { (name) } dd { (value) } } }
            }
        }
    }
}

/// A PNG file embedded in the page, with `words` as its alternative text.
pub fn picture(png: &[u8], words: &str) -> Markup {
    html! { img src={ "data:image/png;base64," (BASE64_STANDARD.encode(png)) } alt=(words); }
}

/// Preformatted text, with its control characters escaped.
pub fn lines(text: &str) -> Markup {
    html! { pre { @for line in text.lines() { (printable(line)) "\n" } } }
}

fn findings(all: &[&FindingFiles]) -> Markup {
    html! {
        @if all.len() > 1 {
            ol { @for one in all { li { a href={ "#" (one.finding.id) } { (printable(&one.finding.title)) } } } }
        }
        @for one in all { (finding(one)) }
    }
}

fn finding(files: &FindingFiles) -> Markup {
    let finding = &files.finding;
    let calls = finding.stack.iter().enumerate().skip(finding.blamed);
    let stack: Vec<_> = calls
        .map(|(number, call)| printable(&format!("#{number} {call}")))
        .collect();
    html! {
        article id=(finding.id) {
            h3 {
                span.badge.(finding.severity.word()) { (finding.severity.word()) }
                @if finding.known { span.badge { "known" } }
                @if finding.toolkit { span.badge { "the toolkit's" } }
                (printable(&finding.title))
            }
            p.note {
                "Seen " (count(finding.sightings, "time", "times")) ", first after "
                (format_duration(Duration::from_secs(finding.first_seen_seconds))) ". "
                @if finding.replays.total > 0 {
                    (finding.replays.reproduced) " of " (finding.replays.total) " replays on the real clock showed it. "
                }
                @if let Some(cause) = finding.flakiness { (explain(cause)) " " }
                @if finding.confirmed && !finding.minimal { "Fewer steps may do. " }
                "Its files are in " code { (FINDINGS) "/" (finding.id) } ", and its signature is "
                code { (printable(&finding.signature)) } "."
            }
            ol.steps {
                @for (step, png) in finding.steps.iter().zip(&files.pictures) {
                    li { p { (step.words) } @if let Some(png) = png { (picture(png, &step.words)) } }
                }
            }
            @if !stack.is_empty() { details open[finding.confirmed] { summary { "Stack" } (lines(&stack.join("\n"))) } }
            @if !finding.merged.is_empty() {
                details {
                    summary { (count(finding.merged.len(), "further symptom", "further symptoms")) }
                    ul { @for one in &finding.merged { li { (printable(&one.title)) } } }
                }
            }
            @if let Some(case) = &files.case { details { summary { "Test case" } (lines(&abridged(case))) } }
            @if let Some(output) = files.output.as_ref().filter(|text| !text.trim().is_empty()) {
                details { summary { "Output" } (lines(output)) }
            }
        }
    }
}

/// A test case for the page, with no more than the start of a long document.
fn abridged(case: &TestCase) -> String {
    const MOST_BYTES: usize = 2048;
    let (mut case, length) = (case.clone(), case.size().1);
    case.document
        .iter_mut()
        .for_each(|document| document.bytes.truncate(MOST_BYTES));
    let text = case.input().map_or_else(
        || case.to_string(),
        |bytes| format!("{}\n", bytes.escape_ascii()),
    );
    match length.saturating_sub(MOST_BYTES) {
        0 => text,
        rest => format!("{text}# {rest} further bytes are not shown.\n"),
    }
}

fn script_of(screen: &SavedScreen) -> String {
    let case = TestCase::decode("screen".as_ref(), screen.script.clone().into());
    case.map_or_else(|_| screen.script.clone(), |case| abridged(&case))
}

fn charts(all: &[PlotRow]) -> Markup {
    let sampled = all.iter().step_by(all.len() / MOST_POINTS + 1);
    let mut rows: Vec<_> = sampled.chain(all.last()).collect();
    // Of two rows in one second, the later is the better.
    rows.reverse();
    rows.dedup_by(|earlier, later| earlier.seconds >= later.seconds);
    rows.reverse();
    let series = |value: fn(&PlotRow) -> f64| -> Vec<_> {
        rows.iter().map(|row| (row.seconds, value(row))).collect()
    };
    let speed = |pair: &[&PlotRow]| {
        let (runs, end) = (pair[1].runs - pair[0].runs, pair[1].seconds);
        (end, runs.max(0.0) / (end - pair[0].seconds).max(1.0))
    };
    html! {
        div.charts {
            @if rows.iter().any(|row| row.covered > 0.0) {
                (chart("Code reached", &series(|row| row.covered)))
            } @else {
                (chart("Queue entries", &series(|row| row.entries)))
            }
            (chart("Runs a second", &rows.windows(2).map(speed).collect::<Vec<_>>()))
        }
    }
}

fn screens(contents: &Contents) -> Markup {
    html! {
        @if !contents.screens.is_empty() {
            section #screens {
                h2 { "Screens reached" }
                p.note { "There was time for pictures of " (contents.screens.len()) ". Each has a script that leads there." }
                div.screens {
                    @for screen in &contents.screens {
                        figure {
                            (picture(&screen.picture, &screen.name))
                            details { summary { (screen.name) } (lines(&script_of(screen))) }
                        }
                    }
                }
            }
        }
    }
}
