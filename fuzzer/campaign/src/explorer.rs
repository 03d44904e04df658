//! What a worker has learned about the application's interface.

use std::sync::Arc;

use pixelfuzz_explore::heuristics::Heuristic;
use pixelfuzz_explore::mutators::ActionMutator;
use pixelfuzz_explore::rng::Rng;
use pixelfuzz_explore::words::Vocabulary;
use pixelfuzz_explore::{Documents, Effect, ScreenId, StateAbstraction, Walker};
use pixelfuzz_harness::screen::Screen;
use pixelfuzz_harness::{Avoid, Description, Outcome};
use pixelfuzz_store::command_map::CommandMap;
use pixelfuzz_store::digest;

use crate::change::Change;
use crate::cutoffs::Cutoffs;
use crate::hints::Hints;
use crate::plan::Plan;
use crate::properties::Property;
use crate::routes::Routes;
use crate::trace::Trace;

/// The executor, the scheduler and the stages all consult these, so they share one of it.
pub struct Explorer {
    pub abstraction: StateAbstraction,
    pub walker: Walker,
    pub mutator: ActionMutator,
    pub routes: Routes,
    pub hints: Hints,
    pub cutoffs: Cutoffs,
    pub change: Arc<Change>,
    properties: Vec<Property>,
    avoid: Avoid,
    /// The size of the coverage map. The features of screens are numbered from here.
    code_features: u32,
    /// Whether every run may know a secret, which a saved file could hold in a form that we cannot find.
    may_have_secrets: bool,
}

impl Explorer {
    pub fn new(plan: &Plan, description: &Description, seeds: &mut Rng) -> Self {
        let (options, heuristics) = (&plan.options, plan.options.heuristics);
        let vocabulary = Vocabulary::new(&options.words, &description.strings, heuristics);
        let action_set = options.action_set.clone();
        let touch = description.capabilities.has_touch_screen;
        let is_quick_phone = touch && description.capabilities.reads_widgets_quickly;
        Self {
            abstraction: StateAbstraction::default(),
            walker: Walker::new(
                heuristics,
                (
                    vocabulary,
                    Documents::new(
                        description.file_types.clone(),
                        plan.settings.home.as_ref().map(AsRef::as_ref),
                    ),
                ),
                action_set,
                description.capabilities,
                plan.is_direct,
                seeds.bits(),
            ),
            mutator: ActionMutator::new(heuristics, plan.is_direct, seeds.bits())
                .with_slow_starts(is_quick_phone),
            routes: Routes::default(),
            cutoffs: Cutoffs::default(),
            change: plan.change.clone(),
            hints: Hints::new(heuristics.has(Heuristic::Operands)),
            properties: options.properties.clone(),
            // The device has accepted these patterns.
            avoid: Avoid::new(&plan.settings.avoid).unwrap_or_default(),
            code_features: description.map_size.try_into().unwrap_or(u32::MAX),
            may_have_secrets: !plan.settings.environment.is_empty()
                || plan
                    .settings
                    .setup
                    .iter()
                    .any(|action| action.typed().is_some()),
        }
    }

    /// The commands that have been found or run since the last call. The walker does not know which
    /// of its moves `--avoid` has left out.
    pub fn take_command_changes(&mut self) -> CommandMap {
        let mut changes = self.walker.take_command_changes();
        changes.deny_runs(|name| self.avoid.fits(name));
        changes
    }

    /// The entries of the feature map that stand for a screen, and for how much of each precondition it meets.
    pub fn screen_features(&mut self, screen: &Screen, id: ScreenId) -> Vec<(u32, u8)> {
        let mut features = self.abstraction.features(screen, id);
        for (index, property) in self.properties.iter().enumerate() {
            if let met @ 1.. = property.preconditions_met(screen) {
                features.extend(self.abstraction.feature_for(digest((index, met, id))));
            }
        }
        let entry = |feature| (self.code_features + u32::from(feature), 1);
        features.into_iter().map(entry).collect()
    }

    /// Whether an entry of the feature map stands for code, and not for a screen.
    pub fn is_code(&self, feature: usize) -> bool {
        feature < self.code_features as usize
    }

    /// Records which actions of a run have quit the application or met a bug, and which have not.
    pub fn record_ending(&mut self, trace: &Trace) {
        let (fatal, outcome) = (trace.fatal_step(), trace.result.outcome);
        let (history, mut screen) = (&mut self.walker.history, trace.first_screen);
        let length = fatal.map_or(usize::MAX, |last| last + 1);
        for (index, step) in trace.steps.iter().enumerate().take(length) {
            let is_fatal = fatal == Some(index);
            if is_fatal && matches!(outcome, Outcome::Exit(_)) {
                history.record_quit(screen, &step.action);
            }
            history.record_ending(screen, &step.action, is_fatal && trace.has_failed());
            screen = step.info.screen;
        }
    }

    /// Learns from a run, given what each of its steps has found.
    pub fn learn(&mut self, trace: &Trace, rewards: &[f64]) {
        let actions = &trace.performed.case.actions;
        let types_variable = actions
            .iter()
            .any(|action| action.secrets().next().is_some());
        if !self.may_have_secrets && !types_variable && trace.has_no_secret() {
            (trace.result.saved.iter()).for_each(|document| self.walker.add_document(document));
        }
        let mut prefix = trace.start.clone();
        if prefix.known.is_empty() {
            self.routes.offer(&prefix, trace.first_screen);
        }
        for (step, reward) in trace.steps.iter().zip(rewards) {
            let before = prefix.screen();
            prefix.push(step.action.clone(), step.info);
            self.routes.offer(&prefix, step.info.screen);
            let closeness = self.change.closeness_of_run(&step.features);
            if closeness > 0.0 {
                let last_move = prefix.known.iter().rposition(|info| info.begins_move);
                (self.walker.approaches).add(
                    &prefix.case.actions,
                    last_move.unwrap_or(0),
                    closeness,
                );
            }
            if *reward >= 1.0 && !step.info.had_effect {
                self.walker.sequences.add(&prefix.case.actions);
            }
            if let Some(choice) = &step.choice {
                let effect = Effect {
                    cost: step.info.cost,
                    reward: *reward,
                    ran_code: step.ran_code,
                    opened: step.info.screen.filter(|screen| Some(*screen) != before),
                };
                self.walker.learn(choice, &effect);
            }
            // A trial does not settle, and repeats what an earlier run has compared.
            if trace.settling.is_some() {
                (self.hints).read(&prefix, &step.comparisons, &mut self.walker.vocabulary);
            }
        }
    }
}
