//! All violations at a glance: for the terminal, as CSV and as an HTML page.

use std::collections::HashSet;
use std::path::Path;
use std::sync::atomic::Ordering;

use maud::{Markup, html};
use pixelfuzz_console::{count, shell_words};
use pixelfuzz_harness::printable;
use pixelfuzz_report::{self as report, frame, lines};

use super::inputs::Size;
use super::records::{Example, FailureRecord, ViolationRecord};
use super::search::ViolationSearch;

const MOST_RESULTS: usize = 3;
const MOST_FAILURES: usize = 5;
const LONGEST_LINE: usize = 160;

/// Splits the violations, which are sorted by relation, into groups with headings.
fn by_relation(all: &[ViolationRecord]) -> impl Iterator<Item = (String, &[ViolationRecord])> {
    let groups = all.chunk_by(|one, other| one.relation == other.relation);
    groups.map(|group| {
        let (one, many) = match group[0].relation {
            "direct" => ("direct violation", "direct violations"),
            "transitive" => ("transitive violation", "transitive violations"),
            _ => (
                "difference is flaky, and so not a violation",
                "differences are flaky, and so not violations",
            ),
        };
        (count(group.len(), one, many), group)
    })
}

fn totals(search: &ViolationSearch) -> String {
    let configurations: HashSet<_> = search.found.tried.iter().map(|run| &run.0).collect();
    format!(
        "{} of {} on {}",
        count(search.found.comparisons, "comparison", "comparisons"),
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
fn differences(one: &ViolationRecord, example: &Example, most: usize) -> Vec<String> {
    let mut lines = Vec::new();
    let sides = [&example.only_left, &example.only_right];
    for (level, results) in [&one.left, &one.right].into_iter().zip(sides) {
        for result in results.iter().take(most) {
            let result = &result[..result.floor_char_boundary(LONGEST_LINE)];
            lines.push(format!("only with {level}: {result}"));
        }
        lines.extend((results.len() > most).then(|| format!("and {} more", results.len() - most)));
    }
    lines
}

fn describe_reduction(one: &ViolationRecord) -> Option<String> {
    let reduced = one.reduced.as_ref()?;
    let seconds = reduced.phases.last().map_or(0.0, |phase| phase.seconds);
    Some(format!(
        "reduced from {} to {} in {seconds:.1} s{}",
        one.example.size,
        reduced.example.size,
        if reduced.finished { "" } else { ", so far" }
    ))
}

fn smallest(one: &ViolationRecord) -> &Example {
    one.reduced
        .as_ref()
        .map_or(&one.example, |reduced| &reduced.example)
}

/// The lines for the terminal. Of the violations of one claim, only that with the smallest input is
/// shown.
pub fn text(
    search: &ViolationSearch,
    all: &[ViolationRecord],
    failures: &[FailureRecord],
    folder: &Path,
) -> Vec<String> {
    let new_runs = search.experiment.new_runs.load(Ordering::Relaxed);
    let runs = count(new_runs, "new run", "new runs");
    let mut lines = vec![format!("Made {}, in {runs}.", totals(search))];
    if search.found.has_only_crashed {
        lines.push("The first runs have all failed, so no more were made.".into());
    } else if all.iter().all(|one| one.relation == "flaky") {
        lines.push("There is no violation.".into());
    }
    for (heading, group) in by_relation(all) {
        lines.extend([String::new(), format!("{heading}:")]);
        let mut some: Vec<_> = group.iter().collect();
        some.sort_by_key(|one| (&one.claim, &one.needs, smallest(one).size));
        for alike in
            some.chunk_by(|one, other| (&one.claim, &one.needs) == (&other.claim, &other.needs))
        {
            let (one, needs) = (alike[0], with(&alike[0].needs));
            let others =
                (alike.len() > 1).then(|| count(alike.len() - 1, "other input", "other inputs"));
            let more = others.map_or(String::new(), |others| format!(" and {others}"));
            let title = format!(
                "  [{}] {}{needs}, on {}{more}",
                one.kind, one.claim, one.input
            );
            lines.extend([String::new(), title]);
            let details = describe_reduction(one)
                .into_iter()
                .chain(differences(one, smallest(one), MOST_RESULTS))
                .chain(smallest(one).commands.clone());
            lines.extend(details.map(|line| format!("    {line}")));
        }
    }
    if !failures.is_empty() {
        let runs: usize = failures.iter().map(|one| one.runs).sum();
        let heading = count(runs, "run has failed", "runs have failed");
        lines.extend([String::new(), format!("{heading}:")]);
    }
    for one in failures.iter().take(MOST_FAILURES) {
        let (failure, needs) = (&one.failure, with(&one.needs));
        let (kind, message) = (&failure.kind, &failure.message);
        lines.push(format!("  [{kind}] on {}{needs}: {message}", one.input));
        lines.extend(
            failure
                .last_line()
                .map(|line| format!("    it printed: {line}")),
        );
        lines.push(format!("    {}", one.command));
    }
    lines.extend((failures.len() > MOST_FAILURES).then(|| "  The report has the rest.".into()));
    lines.extend([
        String::new(),
        format!("The report is {}", folder.join(report::FILE_NAME).display()),
    ]);
    lines.iter().map(|line| printable(line)).collect()
}

const COLUMNS: &str = "relation,kind,option,left,order,right,needs,input,phase,\
    results,size,reduced_size,reduction_seconds,file";

/// Escapes a cell that a spreadsheet would take for a formula.
fn cell(text: &str) -> String {
    let (text, is_number) = (printable(text), text.parse::<f64>().is_ok());
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']) && !is_number;
    if is_formula { format!("'{text}") } else { text }
}

fn csv_writer() -> csv::Writer<Vec<u8>> {
    // Some spreadsheets split cells at `;`. The writer quotes cells with its comment character.
    csv::WriterBuilder::new()
        .comment(Some(b';'))
        .from_writer(Vec::new())
}

pub fn csv(all: &[ViolationRecord]) -> csv::Result<Vec<u8>> {
    let mut writer = csv_writer();
    writer.write_record(COLUMNS.split(','))?;
    let size = |size| match size {
        Size::Files { lines: size, .. } | Size::Script { actions: size } => size.to_string(),
    };
    for one in all {
        let last = one.reduced.as_ref().and_then(|one| one.phases.last());
        let results = one.example.only_left.len() + one.example.only_right.len();
        let cells: [&str; 14] = [
            one.relation,
            one.kind,
            &one.option,
            &one.left,
            one.order,
            &one.right,
            &one.needs.join(" "),
            &one.input,
            one.phase,
            &results.to_string(),
            &size(one.example.size),
            &last.map_or(String::new(), |phase| size(phase.size)),
            &last.map_or(String::new(), |phase| format!("{:.2}", phase.seconds)),
            &one.file,
        ];
        writer.write_record(cells.map(cell))?;
    }
    writer.flush()?;
    Ok(writer.get_ref().clone())
}

fn violations(some: &[ViolationRecord]) -> Markup {
    html! {
        table {
            tr { th { "Order" } th { "Input" } th { "Results that break it" } }
            @for one in some {
                tr {
                    td { span.badge { (one.kind) } (printable(&one.claim)) (printable(&with(&one.needs))) }
                    td { (printable(&one.input)) @if let Some(words) = describe_reduction(one) { br; span.note { (words) } } }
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

pub fn page(
    search: &ViolationSearch,
    all: &[ViolationRecord],
    failures: &[FailureRecord],
) -> String {
    let command = shell_words(&search.experiment.settings.command);
    frame(
        &command,
        &html! {
            h1 { "Configurations of " code { (command) } }
            p { (totals(search)) ". " @if all.is_empty() { "There is no violation." } }
            @for (heading, some) in by_relation(all) { h2 { (heading) } (violations(some)) }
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
        let mut writer = super::csv_writer();
        let cells = ["-1", "=1+1", "a,\"b\"", "@x;\n"].map(super::cell);
        writer.write_record(cells).unwrap();
        let line = String::from_utf8(writer.into_inner().unwrap()).unwrap();
        assert_eq!(line, "-1,'=1+1,\"a,\"\"b\"\"\",\"'@x;\\n\"\n");
    }
}
