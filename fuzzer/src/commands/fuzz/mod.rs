//! `pixelfuzz fuzz`, the default command.

mod arguments;
mod cmplog;
mod rehearsal;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use pixelfuzz_harness::case::quote;
use pixelfuzz_harness::{CoverageMode, Error, Mode, Result, Settings, android};

pub use arguments::Arguments;

use crate::Status;
use pixelfuzz_campaign as campaign;
use pixelfuzz_campaign::mutators::Strategy;
use pixelfuzz_campaign::{Network, Past, Plan, invariants};
use pixelfuzz_console as console;
use pixelfuzz_explore::action_set::ActionSet;
use pixelfuzz_explore::heuristics::{Heuristic, Heuristics};
use pixelfuzz_explore::words;
use pixelfuzz_launch::modes;
use pixelfuzz_launch::options::default_settings;
use pixelfuzz_launch::target;
use pixelfuzz_store::Folder;
use pixelfuzz_store::input_kind::InputKind;
use pixelfuzz_store::manifest::Manifest;
use pixelfuzz_store::manifest::ResetOptions;
use pixelfuzz_triage::findings::KnownList;

pub fn run(arguments: &Arguments, stop: &Arc<AtomicBool>) -> Result<Status> {
    let output = arguments.output.clone().unwrap_or_default();
    let mode = match &arguments.gui {
        None if arguments.run.capabilities().is_local => Mode::File,
        None | Some(None) => Mode::Gui,
        Some(Some(driver)) => modes::driver(driver, &output.join(arguments.name()))?,
    };
    let settings = arguments
        .run
        .apply_to(modes::switch(default_settings(&arguments.target), mode))?;
    let mut plan = plan(arguments, settings)?;
    if let Some(value) = &arguments.cmplog {
        cmplog::apply(value, &mut plan)?;
    }
    let form = plan.input_kind();
    let folder = Folder::create(&output, arguments.name(), arguments.if_used())?;
    let own_folder = std::path::absolute(folder.path())?;
    plan.settings.withheld.push(own_folder.into());
    let past = Past::read(&folder, form)?;
    plan.seeds = campaign::seeds(arguments.seed_folder(), &past.seeds, &plan)?;
    plan.earlier_failures.clone_from(&past.failures);

    android::prepare(&mut plan.settings, plan.workers)?;
    let mut device = rehearsal::open(&mut plan, stop)?;
    cmplog::check_target(arguments.cmplog.as_deref(), device.description())?;
    plan.startup = device.startup_coverage()?;
    let reset_options = arguments.run.reset_options_over(ResetOptions::default());
    let (reset, frames) = match form {
        InputKind::Input => target::use_fastest_reset(&mut *device, reset_options)?,
        InputKind::DriverInput => target::apply_reset_options(&mut *device, reset_options)?,
        InputKind::Actions | InputKind::WithDocument => {
            target::self_check(&mut *device, reset_options, &mut plan.heuristics, stop)?
        }
    };
    if form.is_bytes() {
        rehearsal::run_first_seed(&mut *device, &plan)?;
    } else if arguments.mutate == Strategy::Actions
        && device.description().coverage == CoverageMode::None
        && !plan.heuristics.has(Heuristic::Screens)
    {
        console::warning("with neither coverage nor screens, nothing guides the search");
    }
    invariants::check_at_start(&mut *device, &plan.invariants)?;
    let record = Manifest::new(&plan.settings, device.description(), reset, frames);
    plan.settings = record.own_settings(&plan.settings);

    let has_finding = campaign::run(device, folder, past, &record, &plan, stop)?;
    Ok(if has_finding && arguments.fail_on_finding {
        Status::Finding
    } else {
        Status::Success
    })
}

fn warn_of_untypable<'a>(texts: impl Iterator<Item = &'a String>) {
    let untypable: Vec<_> = texts
        .filter(|text| !text.chars().all(android::can_type))
        .collect();
    if let Some(first) = untypable.first() {
        console::warning(format_args!(
            "adb can type only ASCII, so other characters are left out of {}, such as {}",
            console::count(untypable.len(), "text", "texts"),
            quote(&first[..first.floor_char_boundary(40)])
        ));
    }
}

/// All of the plan that needs neither the folder nor the target.
fn plan(arguments: &Arguments, settings: Settings) -> Result<Plan> {
    let form = InputKind::of(&settings);
    if let Some(flag) = arguments.flag_for_actions().filter(|_| form.is_bytes()) {
        return Err(modes::only_for_gui(flag));
    }
    if form == InputKind::WithDocument && arguments.mutate == Strategy::Bytes {
        return Err(Error::new("--mutate bytes has no room for a document")
            .cure("Leave it out, or give the target a file's name in place of @@."));
    }
    let (words, tokens) = if form == InputKind::Actions {
        (words::load(&arguments.dictionaries)?, Vec::new())
    } else {
        let tokens = words::load_tokens(&arguments.dictionaries)?;
        (words::words_among(&tokens), tokens)
    };
    if form == InputKind::Actions && !words.is_empty() && arguments.mutate != Strategy::Actions {
        console::warning("-x has an effect only with --mutate actions");
    }
    let mut heuristics = match arguments.mutate {
        Strategy::Actions => Heuristics::all_but(&arguments.without),
        Strategy::Bytes | Strategy::Random => Heuristics::WHOLE_CASES,
    };
    if form == InputKind::WithDocument {
        // They would be lost with each change of the document.
        heuristics.remove(Heuristic::Checkpoints);
    }
    let (workers, cores) = (
        arguments.workers.into(),
        std::thread::available_parallelism().map_or(usize::MAX, usize::from),
    );
    let action_set = arguments
        .action_set
        .as_deref()
        .map(ActionSet::load)
        .transpose()?;
    if action_set.is_some() && arguments.mutate == Strategy::Bytes {
        return Err(Error::new("--mutate bytes has no use for an action set")
            .cure("Leave one of the two out."));
    }
    if !settings.capabilities().types_any_text {
        warn_of_untypable(
            words
                .iter()
                .chain(action_set.iter().flat_map(ActionSet::texts)),
        );
    }
    if settings.capabilities().is_local && workers > cores {
        console::warning(format_args!(
            "-j {workers} is more than the {} that can be used, so workers slow each other down",
            console::count(cores, "core", "cores")
        ));
    }
    Ok(Plan {
        seeds: Vec::new(),
        earlier_failures: Vec::new(),
        document: None,
        startup: pixelfuzz_harness::Coverage::default(),
        words,
        tokens,
        action_set: action_set.map(Arc::new),
        most_bytes: arguments.most_bytes as usize,
        invariants: arguments
            .invariants
            .as_deref()
            .map_or(Ok(Vec::new()), invariants::load)?,
        known: arguments
            .known
            .as_deref()
            .map(KnownList::load)
            .transpose()?
            .unwrap_or_default(),
        heuristics,
        settings,
        cmplog: None,
        strategy: arguments.mutate,
        random_seed: arguments.seed.unwrap_or_else(libafl_bolts::current_nanos),
        limits: arguments.limits()?,
        workers,
        is_main: arguments.main.is_some(),
        network: Network::new(arguments.listen.as_deref(), &arguments.connect)?,
    })
}
