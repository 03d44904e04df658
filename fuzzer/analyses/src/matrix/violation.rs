//! Two configurations whose results do not keep to their order.

use pixelfuzz_harness::Result;
use pixelfuzz_models::space::Order;

use super::cache::Run;
use super::crew::Worker;
use super::reduction::Reduction;
use super::space::Configuration;
use super::{Input, Lab, Space};

/// Both sides are run so many times more.
const RERUNS: usize = 3;

#[derive(Clone)]
pub struct Violation {
    /// Each by its index.
    pub option: usize,
    pub input: usize,
    /// From the first configuration to the second.
    pub order: Order,
    pub is_direct: bool,
    pub configurations: [Configuration; 2],
    /// The results that each has against the order.
    pub only: [Vec<String>; 2],
    pub is_random: bool,
    /// Under how many pairs of configurations it has shown.
    pub sightings: usize,
    pub is_flaky: bool,
    pub reduction: Option<Reduction>,
}

impl Violation {
    pub fn levels(&self) -> [&str; 2] {
        self.configurations
            .each_ref()
            .map(|all| all[self.option].as_str())
    }

    /// As in `deep: yes MST no`.
    pub fn claim(&self, space: &Space) -> String {
        let [left, right] = self.levels();
        format!(
            "{}: {left} {} {right}",
            space.settings[self.option].name,
            Order::ALL[self.order as usize].1
        )
    }

    /// What those about one order have in common, whatever the numbers.
    pub fn sort(&self, space: &Space) -> (usize, Order, bool, [String; 2]) {
        (
            self.option,
            self.order,
            self.is_direct,
            self.levels()
                .map(|level| space.settings[self.option].class_of(level).into()),
        )
    }

    /// There are none unless both runs have worked.
    pub fn breaches(order: Order, runs: [&Run; 2], input: &Input) -> [Vec<String>; 2] {
        let both = runs[0].results.as_ref().zip(runs[1].results.as_ref());
        both.map(|both| order.breaches(both.into(), input.truth.as_ref()))
            .unwrap_or_default()
    }

    /// The breaches of one more pair of runs.
    pub fn try_on(
        &self,
        worker: &mut Worker,
        lab: &Lab,
        input: &Input,
        attempt: usize,
    ) -> Result<[Vec<String>; 2]> {
        let runs = [
            worker.run(lab, &self.configurations[0], input, attempt)?,
            worker.run(lab, &self.configurations[1], input, attempt)?,
        ];
        Ok(Self::breaches(self.order, [&runs[0], &runs[1]], input))
    }

    /// Those of its results that are among some breaches too.
    pub fn among(&self, breaches: &[Vec<String>; 2]) -> Option<[Vec<String>; 2]> {
        let common = [0, 1].map(|side| {
            self.only[side]
                .iter()
                .filter(|result| breaches[side].contains(result))
                .cloned()
                .collect::<Vec<_>>()
        });
        common.iter().any(|side| !side.is_empty()).then_some(common)
    }

    /// Reruns it, and puts back to their defaults the options that it does not need.
    pub fn examined(&self, worker: &mut Worker, lab: &Lab, input: &Input) -> Result<Self> {
        let mut kept = self.clone();
        for (option, setting) in lab
            .space
            .settings
            .iter()
            .enumerate()
            .filter(|(option, _)| *option != self.option)
        {
            let mut plainer = kept.clone();
            for configuration in &mut plainer.configurations {
                configuration[option].clone_from(&setting.default);
            }
            if plainer.configurations != kept.configurations
                && plainer
                    .among(&plainer.try_on(worker, lab, input, 0)?)
                    .as_ref()
                    == Some(&kept.only)
            {
                kept = plainer;
            }
        }
        for attempt in 1..=RERUNS {
            let Some(common) = kept.among(&kept.try_on(worker, lab, input, attempt)?) else {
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
