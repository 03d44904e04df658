//! The report's map of menus and dialogs: what has run, what was never enabled, and what has crashed.

use maud::{Markup, html};
use pixelfuzz_harness::case::{Action, quote};
use pixelfuzz_harness::printable;
use pixelfuzz_store::command_map::{Home, Reach, label};
use pixelfuzz_store::contents::Contents;
use pixelfuzz_store::finding::Finding;

/// A command, with the confirmed findings that end with it.
struct Leaf<'a> {
    path: &'a [String],
    reach: Reach,
    findings: Vec<&'a Finding>,
}

/// Whether the last step of a finding is a command.
fn ends_with(finding: &Finding, home: Home, path: &[String]) -> bool {
    let Some((step, Ok(action))) =
        (finding.steps.last()).map(|step| (step, step.action.parse::<Action>()))
    else {
        return false;
    };
    let names: Vec<_> = action.names().into_iter().map(label).collect();
    match (home, path) {
        (Home::Menu, _) => matches!(action, Action::Menu(_)) && names == path,
        (Home::Dialog, [title, name]) => {
            names.first() == Some(name)
                && step.words.contains(&format!(" in the {} ", quote(title)))
        }
        _ => false,
    }
}

pub fn map(contents: &Contents) -> Markup {
    let leaves = |home| -> Vec<_> {
        let leaf = |(path, reach)| {
            let all = contents.findings.iter().map(|one| &one.finding);
            let findings = all
                .filter(|one| one.confirmed && ends_with(one, home, path))
                .collect();
            Leaf {
                path,
                reach,
                findings,
            }
        };
        contents.commands.all_in(home).map(leaf).collect()
    };
    html! {
        @if !contents.commands.is_empty() {
            section #map {
                h2 { "Menus and dialogs" }
                p.note { "A command without a remark has run. One that was never enabled needs a state that the search has not reached, which a seed can provide." }
                @for (heading, all) in [("Menus", leaves(Home::Menu)), ("Dialogs", leaves(Home::Dialog))] {
                    @if !all.is_empty() {
                        h3 { (heading) (tally(&all)) }
                        div.trees { (branches(&all, 0)) }
                    }
                }
            }
        }
    }
}

fn tally(all: &[Leaf]) -> Markup {
    let with = |reach| all.iter().filter(|one| one.reach == reach).count();
    html! {
        span.note {
            (with(Reach::Run)) " of " (all.len()) " ran"
            @if with(Reach::Disabled) > 0 { ", " (with(Reach::Disabled)) " never enabled" }
        }
    }
}

/// The commands whose paths have their first `depth` names in common.
fn branches(all: &[Leaf], depth: usize) -> Markup {
    let is_below = |one: &Leaf| one.path.len() > depth + 1;
    let are_siblings =
        |one: &Leaf, next: &Leaf| is_below(one) && one.path.get(depth) == next.path.get(depth);
    html! {
        @for group in all.chunk_by(are_siblings) {
            @let name = printable(group[0].path.get(depth).map_or("", String::as_str));
            @if is_below(&group[0]) && depth < Action::LONGEST_PATH {
                details open[group.iter().any(|one| !one.findings.is_empty())] {
                    summary { (name) (tally(group)) }
                    ul { li { (branches(group, depth + 1)) } }
                }
            } @else {
                (leaf(&name, &group[0]))
            }
        }
    }
}

fn leaf(name: &str, leaf: &Leaf) -> Markup {
    html! {
        div {
            @match leaf.reach {
                Reach::Run => (name),
                Reach::Enabled => { span.enabled { (name) } span.note { "not run" } },
                Reach::Disabled => { span.disabled { (name) } span.note { "never enabled" } },
            }
            @for finding in &leaf.findings {
                a.badge.(finding.severity.word()) href={ "#" (finding.id) } { (finding.outcome) " (" (finding.kind) ")" }
            }
        }
    }
}
