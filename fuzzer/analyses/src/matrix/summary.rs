//! All violations at a glance: in the terminal, as CSV and as a page.

use std::collections::HashSet;
use std::path::Path;
use std::sync::atomic::Ordering;

use maud::{Markup, html};
use pixelfuzz_harness::printable;

use super::Search;
use super::filing::{Failed, Filed, Showing};
use super::inputs::Size;
use pixelfuzz_console::{count, shell_words};
use pixelfuzz_report as report;
use pixelfuzz_report::{frame, lines};

const MOST_RESULTS: usize = 3;
const MOST_FAILURES: usize = 5;
const LONGEST_LINE: usize = 160;

const HEADINGS: [(&str, &str, &str); 3] = [
    ("direct", "direct violation", "direct violations"),
    (
        "transitive",
        "transitive violation",
        "transitive violations",
    ),
    (
        "flaky",
        "difference is flaky, and no violation",
        "differences are flaky, and no violations",
    ),
];

fn by_relation(all: &[Filed]) -> impl Iterator<Item = (String, Vec<&Filed>)> {
    let groups = HEADINGS.into_iter().map(|(relation, one, many)| {
        (
            all.iter()
                .filter(|filed| filed.relation == relation)
                .collect::<Vec<_>>(),
            one,
            many,
        )
    });
    groups
        .filter(|(some, ..)| !some.is_empty())
        .map(|(some, one, many)| (count(some.len(), one, many), some))
}

fn totals(search: &Search) -> String {
    let configurations: HashSet<_> = search
        .tried
        .iter()
        .map(|(configuration, _)| configuration)
        .collect();
    format!(
        "{} of {} on {}",
        count(search.comparisons, "comparison", "comparisons"),
        count(configurations.len(), "configuration", "configurations"),
        count(search.inputs.len(), "input", "inputs")
    )
}

fn with(needs: &[String]) -> String {
    if needs.is_empty() {
        String::new()
    } else {
        format!(", with {}", needs.join(" and "))
    }
}

/// Some of the results that differ, each with the level that has it.
fn differences(one: &Filed, showing: &Showing, most: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for (level, results) in [
        (&one.left, &showing.only_left),
        (&one.right, &showing.only_right),
    ] {
        lines.extend(results.iter().take(most).map(|result| {
            format!(
                "only with {level}: {}",
                &result[..result.floor_char_boundary(LONGEST_LINE)]
            )
        }));
        lines.extend((results.len() > most).then(|| format!("and {} more", results.len() - most)));
    }
    lines
}

fn shrinking(one: &Filed) -> Option<String> {
    let reduced = one.reduced.as_ref()?;
    let seconds = reduced.phases.last().map_or(0.0, |stage| stage.seconds);
    Some(format!(
        "reduced from {} to {} in {seconds:.1} s{}",
        one.showing.size,
        reduced.showing.size,
        if reduced.finished { "" } else { ", so far" }
    ))
}

fn smallest(one: &Filed) -> &Showing {
    one.reduced
        .as_ref()
        .map_or(&one.showing, |reduced| &reduced.showing)
}

/// Of the violations of one claim, only that with the smallest input is shown.
pub fn text(search: &Search, all: &[Filed], failures: &[Failed], folder: &Path) -> Vec<String> {
    let mut lines = vec![format!(
        "Made {}, in {}.",
        totals(search),
        count(
            search.lab.runs.load(Ordering::Relaxed),
            "new run",
            "new runs"
        )
    )];
    lines.extend(
        all.iter()
            .all(|one| one.relation == "flaky")
            .then(|| "There is no violation.".into()),
    );
    for (heading, mut some) in by_relation(all) {
        lines.extend([String::new(), format!("{heading}:")]);
        some.sort_by_key(|one| (&one.claim, &one.needs, smallest(one).size));
        for alike in
            some.chunk_by(|one, other| (&one.claim, &one.needs) == (&other.claim, &other.needs))
        {
            let (one, others) = (alike[0], alike.len() - 1);
            let more = if others > 0 {
                format!(" and {}", count(others, "other input", "other inputs"))
            } else {
                String::new()
            };
            lines.extend([
                String::new(),
                format!(
                    "  [{}] {}{}, on {}{more}",
                    one.kind,
                    one.claim,
                    with(&one.needs),
                    one.input
                ),
            ]);
            let details = shrinking(one)
                .into_iter()
                .chain(differences(one, smallest(one), MOST_RESULTS))
                .chain(smallest(one).commands.clone());
            lines.extend(details.map(|line| format!("    {line}")));
        }
    }
    if !failures.is_empty() {
        lines.extend([
            String::new(),
            format!(
                "{}:",
                count(
                    failures.iter().map(|one| one.runs).sum::<usize>(),
                    "run has failed",
                    "runs have failed"
                )
            ),
        ]);
    }
    for one in failures.iter().take(MOST_FAILURES) {
        lines.extend([
            format!(
                "  [{}] on {}{}: {}",
                one.failure.kind,
                one.input,
                with(&one.needs),
                one.failure.message
            ),
            format!("    {}", one.command),
        ]);
    }
    lines.extend((failures.len() > MOST_FAILURES).then(|| "  The report has the rest.".into()));
    lines.extend([
        String::new(),
        format!("The report is {}", folder.join(report::FILE_NAME).display()),
    ]);
    lines.iter().map(|line| printable(line)).collect()
}

/// A spreadsheet must take none of it for a formula.
fn cell(text: &str) -> String {
    let (text, is_number) = (printable(text), text.parse::<f64>().is_ok());
    let guard = if text.trim_start().starts_with(['=', '+', '-', '@']) && !is_number {
        "'"
    } else {
        ""
    };
    if text.contains([',', '"', ';']) {
        format!("\"{guard}{}\"", text.replace('"', "\"\""))
    } else {
        format!("{guard}{text}")
    }
}

pub fn csv(all: &[Filed]) -> String {
    let mut text = String::from(
        "relation,kind,option,left,order,right,needs,input,phase,results,size,reduced_size,reduction_seconds,file\n",
    );
    let size = |size| match size {
        Size::Files { lines: size, .. } | Size::Script { actions: size } => size.to_string(),
    };
    for one in all {
        let last = one
            .reduced
            .as_ref()
            .and_then(|reduced| reduced.phases.last());
        let results = one.showing.only_left.len() + one.showing.only_right.len();
        let figures = [
            results.to_string(),
            size(one.showing.size),
            last.map(|stage| size(stage.size)).unwrap_or_default(),
            last.map(|stage| format!("{:.2}", stage.seconds))
                .unwrap_or_default(),
        ];
        let needs = one.needs.join(" ");
        let cells = [
            one.relation,
            one.kind,
            &one.option,
            &one.left,
            one.order,
            &one.right,
            &needs,
            &one.input,
            one.phase,
        ]
        .into_iter()
        .chain(figures.iter().map(String::as_str))
        .chain([&*one.file]);
        text += &(cells.map(cell).collect::<Vec<_>>().join(",") + "\n");
    }
    text
}

fn violations(some: &[&Filed]) -> Markup {
    html! {
        table {
            tr { th { "Order" } th { "Input" } th { "Results that break it" } }
            @for one in some {
                tr {
                    td { span.badge { (one.kind) } (printable(&one.claim)) (printable(&with(&one.needs))) }
                    td { (printable(&one.input)) @if let Some(words) = shrinking(one) { br; span.note { (words) } } }
                    td {
                        (lines(&differences(one, smallest(one), 20).join("\n")))
                        details {
                            summary { "Commands" }
                            (lines(&smallest(one).commands.join("\n")))
                            p.note { "All of it is in " code { (one.file) } "." }
                        }
                    }
                }
            }
        }
    }
}

pub fn page(search: &Search, all: &[Filed], failures: &[Failed]) -> String {
    let command = shell_words(&search.lab.settings.command);
    frame(
        &command,
        &html! {
            h1 { "Configurations of " code { (command) } }
            p { (totals(search)) ". " @if all.is_empty() { "There is no violation." } }
            @for (heading, some) in by_relation(all) { h2 { (heading) } (violations(&some)) }
            @if !failures.is_empty() {
                h2 { "Runs that have failed" }
                table {
                    tr { th { "How" } th { "Input" } th { "Runs" } th { "Command and output" } }
                    @for one in failures {
                        tr {
                            td { span.badge { (one.failure.kind) } (printable(&one.failure.message)) (printable(&with(&one.needs))) }
                            td { (printable(&one.input)) }
                            td { (one.runs) }
                            td { (lines(&format!("{}\n{}", one.command, one.failure.output))) }
                        }
                    }
                }
            }
        },
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_cell_stays_text() {
        assert_eq!(
            ["-1", "=1+1", "a,\"b\"", "@x;\n"].map(super::cell),
            ["-1", "'=1+1", "\"a,\"\"b\"\"\"", "\"'@x;\\n\""]
        );
    }
}
