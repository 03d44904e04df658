//! Two configurations whose results break the order that is declared between them.

use pixelfuzz_harness::Result;
use pixelfuzz_models::space::Order;

use super::cache::Measurement;
use super::inputs::Input;
use super::pool::Worker;
use super::space::{Configuration, Space};

/// A violation must show in this many more runs of both sides, or it is flaky.
const RERUNS: usize = 3;

/// The results that only the first configuration has, and those that only the second has.
pub type Differences = [Vec<String>; 2];

#[derive(Clone)]
pub struct Violation {
    /// The indices of the option and the input.
    pub option: usize,
    pub input: usize,
    /// From the first configuration to the second.
    pub order: Order,
    /// Whether the order is declared, as opposed to following from others.
    pub is_direct: bool,
    pub configurations: [Configuration; 2],
    /// The results that break the order.
    pub only: Differences,
    pub is_random: bool,
    /// Under how many pairs of configurations it has shown.
    pub occurrences: usize,
    pub is_flaky: bool,
}

impl Violation {
    pub fn levels(&self) -> [&str; 2] {
        self.configurations
            .each_ref()
            .map(|all| all[self.option].as_str())
    }

    /// What all violations of one order have in common, whatever their numeric levels.
    pub fn kind(&self, space: &Space) -> (usize, Order, bool, [String; 2]) {
        let class = |level| space.settings[self.option].class_of(level).into();
        let classes = self.levels().map(class);
        (self.option, self.order, self.is_direct, classes)
    }

    /// The results that break an order. There are none unless both runs have succeeded.
    pub fn differences(order: Order, runs: [&Measurement; 2], input: &Input) -> Differences {
        let both = runs[0].results.as_ref().zip(runs[1].results.as_ref());
        both.map(|both| order.violations(both.into(), input.truth.as_ref()))
            .unwrap_or_default()
    }

    /// Runs both configurations on an input, and returns the results that break the order.
    pub fn rerun(&self, worker: &mut Worker, input: &Input, attempt: usize) -> Result<Differences> {
        let left = worker.run(&self.configurations[0], input, attempt)?;
        let right = worker.run(&self.configurations[1], input, attempt)?;
        Ok(Self::differences(self.order, [&left, &right], input))
    }

    /// Those of its results that are also among some differences, if there are any.
    pub fn shared_with(&self, differences: &Differences) -> Option<Differences> {
        let mut common = self.only.clone();
        for (own, other) in common.iter_mut().zip(differences) {
            own.retain(|result| other.contains(result));
        }
        common.iter().any(|side| !side.is_empty()).then_some(common)
    }

    /// Resets the options that it does not need to their defaults, and reruns it to see whether it
    /// is flaky.
    pub fn confirmed(&self, worker: &mut Worker, input: &Input) -> Result<Self> {
        let mut kept = self.clone();
        for (option, setting) in worker.experiment.space.settings.iter().enumerate() {
            let mut simpler = kept.clone();
            for configuration in &mut simpler.configurations {
                configuration[option].clone_from(&setting.default);
            }
            if option != self.option && simpler.configurations != kept.configurations {
                let shared = simpler.shared_with(&simpler.rerun(worker, input, 0)?);
                if shared.as_ref() == Some(&kept.only) {
                    kept = simpler;
                }
            }
        }
        for attempt in 1..=RERUNS {
            let Some(common) = kept.shared_with(&kept.rerun(worker, input, attempt)?) else {
                return Ok(Self {
                    is_flaky: true,
                    ..self.clone()
                });
            };
            kept.only = common;
        }
        Ok(kept)
    }
}
