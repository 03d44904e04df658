//! `report.html`, made from nothing but a campaign's folder.

use std::time::Duration;

use maud::{Markup, html};
use pixelfuzz_console::{count, format_duration};
use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::printable;
use pixelfuzz_store::contents::{Contents, PlotRow, SavedScreen};
use pixelfuzz_store::finding::{Finding, Status};

use crate::chart::chart;
use crate::finding_view::FindingViews;
use crate::html::{abridged, frame, lines, picture};
use crate::map::map;
use crate::{coverage, summary};

const MOST_POINTS: usize = 200;

/// The report on a campaign.
pub fn page(contents: &Contents) -> String {
    let (target, views) = (summary::target_of(contents), FindingViews::new(contents));
    let with = |status| -> Vec<_> {
        let all = contents.findings.iter();
        all.filter(|one| one.finding.status == status).collect()
    };
    let (old, confirmed): (Vec<_>, Vec<_>) = with(Status::Confirmed)
        .into_iter()
        .partition(|one| one.finding.is_old());
    let section = |all: Vec<_>, id: &str, heading: &str, note: Markup| {
        html! { @if !all.is_empty() { section id=(id) { h2 { (all.len()) " " (heading) } p { (note) } (views.list(&all)) } } }
    };
    let findings = contents.findings();
    let body = html! {
        h1 { "pixelfuzz on " code { (target) } }
        p.verdict.failing[findings.iter().any(Finding::fails)] { (summary::verdict(&findings)) }
        @if !contents.damage.is_empty() {
            section #damage {
                h2 { "Damaged or missing" }
                ul { @for damage in &contents.damage { li { (printable(damage)) } } }
            }
        }
        section #confirmed {
            h2 { (count(confirmed.len(), "confirmed finding", "confirmed findings")) @if !old.is_empty() { ", apart from the known" } }
            (views.list(&confirmed))
        }
        (section(with(Status::Pending), "pending", "not yet confirmed", html! {
            "These wait to be minimised and replayed. If the campaign has ended, " code { "pixelfuzz triage" } " does that."
        }))
        (coverage::change(contents))
        (section(with(Status::Unconfirmed), "unconfirmed", "unconfirmed", html! {
            "New processes on the real clock did not repeat these, or they rest on chance. They may not show on a desktop."
        }))
        (section(old, "known", "known", html! { "These are confirmed too, but have been accepted or are in the base build as well." }))
        (section(with(Status::Fixed), "fixed", "fixed", html! {
            "When the campaign was resumed, the scripts of these no longer showed their bugs."
        }))
        section #progress {
            h2 { "Coverage and speed" }
            @if contents.others > 0 {
                p.note { "The findings are those of " (contents.others + 1) " campaigns. These figures and the screens are those of the first." }
            }
            (facts(contents))
            (charts(&contents.rows))
        }
        (coverage::files(contents))
        (map(contents))
        (screens(contents))
        (views.animations())
    };
    frame(&target, &body)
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
