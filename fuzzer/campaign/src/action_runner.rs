//! One run of a graphical application: the known actions of an input, its new ones, and then a walk.

use std::time::{Duration, Instant};

use pixelfuzz_explore::heuristics::Heuristic;
use pixelfuzz_explore::{Choice, Position, ScreenId, is_same_move, repair, touch};
use pixelfuzz_harness::case::Action;
use pixelfuzz_harness::screen::{Role, Screen, Widget};
use pixelfuzz_harness::{Clock, Result, Run, limits};
use pixelfuzz_store::digest;
use pixelfuzz_store::folder::Current;
use pixelfuzz_triage::types_text;

use crate::cutoffs;
use crate::explorer::Explorer;
use crate::input::{ActionInfo, Input};
use crate::invariants::first_broken;
use crate::plan::Plan;
use crate::target::Target;
use crate::time_limit::TimeLimit;
use crate::trace::{self, StepTrace, Trace};

/// A walk ends early once it has cost this much, or has made its case this long.
const MOST_WALK_COST: u32 = 1000;
const LONGEST_CASE: usize = 400;
/// Costs are estimates, and the run that confirms a finding paints every frame. So an action counts
/// against `-t` with this many times its cost.
const TIMEOUT_MARGIN: u32 = 5;

/// A run that is going on.
struct ActionRunner<'a> {
    plan: &'a Plan,
    explorer: &'a mut Explorer,
    has_touch_screen: bool,
    types_any_text: bool,
    input: &'a Input,
    limit: TimeLimit,
    run: Box<dyn Run + 'a>,
    is_alive: bool,
    screen: Screen,
    screen_id: Option<ScreenId>,
    steps: Vec<StepTrace>,
    /// What those steps have cost.
    cost: u32,
}

/// Runs an input. The walker's actions are added to `current` before they are performed.
pub fn run(
    target: &mut Target,
    input: &Input,
    limit: TimeLimit,
    plan: &Plan,
    explorer: &mut Explorer,
    current: Option<&mut Current>,
    is_over: &dyn Fn() -> bool,
) -> Result<Trace> {
    let capabilities = target.device.description().capabilities;
    let (known, new) = input.case.actions.split_at(input.known.len());
    let began = Instant::now();
    let mut started = target.start(input)?;
    let opening = (known.is_empty() && input.case.document.is_some())
        .then(|| started.run.opening())
        .transpose()?;
    let mut runner = ActionRunner {
        plan,
        explorer,
        has_touch_screen: capabilities.has_touch_screen,
        types_any_text: capabilities.types_any_text,
        input,
        limit,
        run: started.run,
        is_alive: started.is_alive && opening.as_ref().is_none_or(|opening| opening.goes_on),
        screen: Screen::default(),
        screen_id: None,
        steps: Vec::new(),
        cost: 0,
    };
    runner.read_screen()?;
    // What the known actions have led to must not count against the next.
    runner.run.has_left_app();
    let first_screen = runner.screen_id;
    runner.perform(new, None, input.walk == 0)?;
    runner.walk(current, is_over)?;

    let (mut settling, mut broken) = (None, None);
    if !input.is_trial {
        settling = Some(runner.run.settle()?.coverage);
        broken = first_broken(&mut *runner.run, &plan.options.invariants)?;
    }
    let result = runner.run.finish()?;
    let start = input.with_actions(known[..known.len().min(result.actions)].to_vec());
    let mut performed = start.clone();
    for step in &runner.steps {
        performed.push(step.action.clone(), step.info);
    }
    if input.case.raw.is_some() {
        performed.case = input.case.clone();
    }
    Ok(Trace {
        start,
        skipped: started.skipped,
        opening: opening.map(|opening| opening.coverage),
        first_screen,
        steps: runner.steps,
        settling,
        is_real: input.is_real,
        was_cut_short: !runner.is_alive,
        broken,
        performed,
        result,
        second_result: None,
        duration: if plan.measures_costs() {
            began.elapsed()
        } else {
            Duration::ZERO
        },
    })
}

/// A screen without windows may be one that could not be read.
fn has_masked(screen: &Screen) -> bool {
    let mut widgets = screen.windows.iter().flat_map(|window| &window.widgets);
    screen.windows.is_empty() || widgets.any(Widget::is_masked)
}

impl ActionRunner<'_> {
    fn length(&self) -> usize {
        self.input.known.len() + self.steps.len()
    }

    /// A mutant that was merely too long for `-t` would pass for a hang, so it stops before that.
    fn is_near_timeout(&self) -> bool {
        let settings = &self.plan.settings;
        let Some(timeout) = settings.timeout else {
            return false;
        };
        let real = |time| match settings.clock {
            Clock::Real => time,
            Clock::Virtual => Duration::ZERO,
        };
        let infos = (self.input.known.iter()).chain(self.steps.iter().map(|step| &step.info));
        let costs = infos.map(|info| info.cost).chain([trace::SETTLING_COST]);
        let time = |cost: u32| {
            TIMEOUT_MARGIN * Duration::from_millis(cost.into()) + 2 * real(settings.pace)
        };
        costs.map(time).sum::<Duration>() + real(settings.settle) > timeout
    }

    fn may_go_on(&self) -> bool {
        let may_stop_early = self.input.is_adaptable() && !self.steps.is_empty();
        self.is_alive && !(may_stop_early && self.is_near_timeout())
    }

    /// Lets the walker choose moves on the live screen. On a phone that may take minutes, so it ends when the
    /// campaign `is_over`.
    fn walk(
        &mut self,
        mut current: Option<&mut Current>,
        is_over: &dyn Fn() -> bool,
    ) -> Result<()> {
        // Laying a screen out is much of the cost, but takes no longer than a tap on a phone.
        let most_cost = self
            .cost
            .saturating_add(MOST_WALK_COST << u8::from(self.has_touch_screen));
        let mut start = (self.steps.is_empty()).then(|| digest(&self.input.case.actions));
        self.explorer.walker.begin_walk(&self.input.case.actions);
        for left in (0..self.input.walk).rev() {
            if !self.may_go_on() || self.cost > most_cost || self.length() >= LONGEST_CASE {
                break;
            }
            if self.has_touch_screen && is_over() {
                break;
            }
            let position = Position {
                screen: self.screen_id,
                start: start.take(),
            };
            let (actions, choice) =
                self.explorer
                    .walker
                    .next(&mut *self.run, &self.screen, position)?;
            if let Some(file) = &mut current {
                for action in &actions {
                    file.add(format!("{action}\n").as_bytes())?;
                }
            }
            self.perform(&actions, Some(&choice), left == 0)?;
        }
        Ok(())
    }

    /// Performs actions, except those that name a widget which a mutation has taken away. An action
    /// that is known to quit or to crash is tried again only as the last of the run.
    fn perform(
        &mut self,
        actions: &[Action],
        choice: Option<&Choice>,
        ends_run: bool,
    ) -> Result<()> {
        let adapts = self.has_touch_screen && (choice.is_some() || self.input.is_adaptable());
        // A phone takes only ASCII for a password.
        let adapt = |one| touch::adapted(one, self.types_any_text && !has_masked(&self.screen));
        let adapted: Option<Vec<_>> = adapts.then(|| actions.iter().filter_map(adapt).collect());
        let actions = adapted.as_deref().unwrap_or(actions);
        for (index, action) in actions.iter().enumerate() {
            let Some(action) = &self.fitted(action)? else {
                continue;
            };
            let walker = &self.explorer.walker;
            let restricted =
                adapts.then(|| walker.burst_guard.restrict(self.screen_id, action.clone()));
            let action = restricted.as_ref().unwrap_or(action);
            let next = actions.get(index + 1);
            let may_quit = self.input.is_given()
                || (self.input.is_real && self.plan.is_direct && choice.is_none())
                || (ends_run && next.is_none());
            // A mutant that is past a limit could not be read back. Two more actions may end it.
            let is_too_much = self.length() + 2 >= limits::ACTIONS
                || (action.typed()).is_some_and(|text| text.chars().count() > limits::CHARACTERS);
            if self.may_go_on()
                && !is_too_much
                && (may_quit || !walker.history.ends_run(self.screen_id, action))
                && !self.names_missing_widget(action)?
            {
                let goes_on = |next| is_same_move(action, next) && !types_text(next);
                self.step(action, choice, !next.is_some_and(goes_on))?;
            }
        }
        Ok(())
    }

    /// The action with the names that this build has, if it is a stored one.
    fn fitted(&mut self, action: &Action) -> Result<Option<Action>> {
        if self.input.is_stored
            && self.is_alive
            && self.plan.options.heuristics.reads_screen()
            && !self.has_touch_screen
        {
            return repair(action, &self.screen, &mut *self.run);
        }
        Ok(Some(action.clone()))
    }

    fn names_missing_widget(&mut self, action: &Action) -> Result<bool> {
        let lacks = |screen: &Screen| action.parts().iter().any(|part| screen.lacks_subject(part));
        if !self.plan.options.heuristics.reads_screen() || !lacks(&self.screen) {
            return Ok(false);
        }
        // Scrolling to a row is worth its time only for what a user has asked for.
        let may_scroll = self.input.is_given() && !self.input.is_stored && !action.is_intent();
        let has_parts =
            (self.screen.top_layer()).any(|one| matches!(one.role, Role::List | Role::Spinner));
        Ok((!has_parts || lacks(&self.run.screen_with_rows()?))
            && !(may_scroll && self.run.lead_up(action)?.last.is_some()))
    }

    /// Performs one action, and traces it. The screen is read only when a move ends, or a text is next.
    fn step(&mut self, action: &Action, choice: Option<&Choice>, reads_screen: bool) -> Result<()> {
        let (began, old_id) = (Instant::now(), self.screen_id);
        let kind = cutoffs::kind_of(old_id, action);
        // The costs are those of direct input.
        let adapts = self.limit == TimeLimit::Adaptive && !self.input.is_real;
        let step = match self
            .explorer
            .cutoffs
            .limit_for(kind, self.cost)
            .filter(|_| adapts)
        {
            Some(cutoff) => self.run.step_within(action, cutoff)?,
            None => self.run.step(action)?,
        };
        let time = began.elapsed();
        if adapts && step.was_performed {
            (self.explorer.cutoffs).record(kind, trace::milliseconds(time));
        }
        self.is_alive = step.goes_on;
        let before = reads_screen.then(|| self.read_screen()).transpose()?;
        if !step.was_performed {
            // A menu that is rebuilt as it opens has lost this entry, and will again in each run.
            if choice.is_some() && !step.goes_on && matches!(action, Action::Menu(_)) {
                self.explorer.walker.history.record_quit(old_id, action);
            }
            return Ok(());
        }
        if self.has_touch_screen {
            let has_stayed = !self.run.has_left_app() && self.is_alive;
            (self.explorer.walker.burst_guard).record(old_id, action, has_stayed);
        }

        let before = before.as_ref().unwrap_or(&self.screen);
        let heuristics = self.plan.options.heuristics;
        let last = self.steps.last();
        let info = ActionInfo {
            screen: self.screen_id,
            begins_move: !last.is_some_and(|last| is_same_move(&last.action, action)),
            had_effect: !heuristics.reads_screen() || before.differs_from(&self.screen),
            may_be_secret: types_text(action)
                && (!heuristics.reads_screen() || has_masked(before) || has_masked(&self.screen)),
            cost: if self.plan.measures_costs() {
                trace::milliseconds(began.elapsed())
            } else if self.has_touch_screen || self.plan.options.is_repeatable {
                // On a phone every action is slow, and a new run is slower still.
                trace::cost(action, before, &self.screen, Duration::ZERO)
            } else {
                trace::cost(action, before, &self.screen, time)
            },
        };
        let (ran_code, mut features) = (!step.coverage.0.is_empty(), step.coverage);
        if let (Some(id), true) = (self.screen_id, heuristics.has(Heuristic::Screens)) {
            let of_screen = self.explorer.screen_features(&self.screen, id);
            features.0.extend(of_screen);
        }
        self.cost = self.cost.saturating_add(info.cost);
        self.steps.push(StepTrace {
            action: action.clone(),
            kind,
            info,
            features,
            ran_code,
            comparisons: step.comparisons,
            choice: choice.cloned(),
        });
        Ok(())
    }

    /// Reads the screen, and returns the one before.
    fn read_screen(&mut self) -> Result<Screen> {
        let heuristics = self.plan.options.heuristics;
        let screen = if heuristics.reads_screen() && self.is_alive {
            self.run.screen()?
        } else {
            Screen::default()
        };
        let abstraction = &mut self.explorer.abstraction;
        let known = abstraction.count();
        self.screen_id = abstraction.identify(&screen);
        if let Some(id) = self.screen_id.filter(|_| abstraction.count() > known) {
            let has_keys = heuristics.has(Heuristic::Widgets) && !screen.has_popup();
            let shortcuts = has_keys.then(|| self.run.shortcuts()).transpose()?;
            let (family, walker) = (abstraction.family_of(id), &mut self.explorer.walker);
            walker.add_screen(&screen, id, family, shortcuts.unwrap_or_default());
        }
        Ok(std::mem::replace(&mut self.screen, screen))
    }
}
