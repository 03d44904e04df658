//! Learns the machine in a DOT file twice: with a perfect equivalence oracle, and with its own tests.
//! Prints the states and the queries of each, and exits with 1 unless both are exact.

use std::process::ExitCode;

use pixelfuzz_models::dot;
use pixelfuzz_models::mealy::{Effort, Hypothesis, Labelled, Learner, Table, Tree};

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let path = std::env::args().nth(1).ok_or("give a DOT file")?;
    let read =
        dot::read(&std::fs::read_to_string(&path)?).and_then(|graph| Labelled::of_graph(&graph));
    let known = read.map_err(|mistake| format!("{path}:{}: {}", mistake.line, mistake.cause))?;
    let inputs = known.shared_with(&known);
    let flaw = |hypothesis: &Hypothesis, table: &mut Table| {
        let machine = &hypothesis.machine;
        machine.difference(&table.machine, &inputs, PartialEq::eq)
    };
    let mut are_exact = true;
    for is_perfect in [true, false] {
        let (mut table, mut learner) = (Table::new(&known.machine), Learner::new(Tree::new(0)));
        let result = if is_perfect {
            learner.learn(&mut table, Effort::default(), flaw)
        } else {
            let effort = Effort {
                walks: 30,
                extra_states: Some(2),
                seed: 1,
            };
            learner.learn(&mut table, effort, |_, _| None)
        };
        let result = result.map_err(|halt| format!("{halt:?}"))?;
        are_exact &= flaw(&result, &mut table).is_none();
        println!("{} {}", result.views.len(), learner.progress().queries);
    }
    Ok(u8::from(!are_exact).into())
}
