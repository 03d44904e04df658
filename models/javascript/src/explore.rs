//! Running one path after the other. Each run repeats the choices of the one that it has forked from.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::rc::Rc;
use std::time::Instant;

use crate::findings::Findings;
use crate::machine::{Machine, Shared};
use crate::report::{Gap, Limits, Reason, Report};
use crate::syntax::tree::{Script, Site};
use crate::value::Map;

/// Forks beyond these are dropped, since far fewer paths are run.
const MOST_PENDING: usize = 200_000;

/// The choices of a run, and the index of the one to make the other way.
type Fork = (Rc<[bool]>, usize);

pub fn explore(script: &Script, library: Rc<Script>, limits: Limits) -> Report {
    let mut shared = Shared {
        limits,
        deadline: Instant::now() + limits.time,
        gaps: BTreeSet::new(),
        visits: HashMap::new(),
        library,
        snippets: HashMap::new(),
        regexes: HashMap::new(),
    };
    let (mut findings, mut paths, mut queued) = (Findings::default(), 0, 0);
    // By the side that each takes, in the order in which those were first seen.
    let mut pending = Map::<(Site, bool), VecDeque<Fork>>::default();
    let mut next = Some(Vec::new());
    while let Some(choices) = next.take() {
        let mut machine = Machine::new(&mut shared, choices, None);
        machine.run(script);
        let (choices, arrivals) = (
            Rc::<[bool]>::from(&machine.choices[..]),
            std::mem::take(&mut machine.arrivals),
        );
        for fork in &machine.forks {
            queued += 1;
            if queued <= MOST_PENDING {
                pending
                    .entry((fork.site, !choices[fork.index]))
                    .or_default()
                    .push_back((choices.clone(), fork.index));
            }
        }
        drop(machine);
        paths += 1;
        for arrival in arrivals {
            findings.add(&arrival, script, &mut shared);
        }
        // A side that no path has taken yet is the most likely to lead to a new sink.
        let open = pending.iter_mut().filter(|(_, forks)| !forks.is_empty());
        let Some((side, forks)) = open.min_by_key(|(side, _)| shared.visits.get(side).copied())
        else {
            break;
        };
        if paths == limits.paths || Instant::now() > shared.deadline {
            let flag = if paths == limits.paths {
                "--paths"
            } else {
                "-V"
            };
            let message =
                format!("there are more paths than the {paths} that were run; raise {flag}");
            shared.gaps.insert(Gap {
                line: 0,
                reason: Reason::Bound,
                message,
            });
            break;
        }
        *shared.visits.entry(*side).or_default() += 1;
        next = forks
            .pop_front()
            .map(|(choices, index)| [&choices[..index], &[!choices[index]]].concat());
    }
    Report {
        findings: findings.into_list(),
        gaps: shared.gaps.into_iter().collect(),
        paths,
    }
}
