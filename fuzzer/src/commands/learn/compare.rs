//! `pixelfuzz learn compare`: prints the shortest script that tells a model from another, or from a
//! new build.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use clap::{Args, value_parser};
use pixelfuzz_analyses::learning::alphabet::Filters;
use pixelfuzz_analyses::learning::{AppLearner, LearnOptions, Model, compare, model_file};
use pixelfuzz_console as console;
use pixelfuzz_harness::{Result, printable};

use crate::Status;

#[derive(Args)]
#[command(mut_args = |flag| if Filters::FLAGS.contains(&flag.get_id().as_str()) { flag.hide(true) } else { flag })]
pub struct Arguments {
    /// The model's DOT or JSON file
    #[arg(conflicts_with_all = Filters::FLAGS)]
    model: PathBuf,
    /// A second model to compare with; or else give a target after `--`
    #[arg(required_unless_present = "target", conflicts_with = "target")]
    other: Option<PathBuf>,
    /// Only try so many random walks on the target, and count those that the model predicts
    #[arg(long, value_name = "N", conflicts_with = "other", value_parser = value_parser!(u32).range(1..))]
    walks: Option<u32>,
    #[command(flatten)]
    options: LearnOptions,
}

fn load(path: &Path) -> Result<Model> {
    let (model, name) = (model_file::load(path)?, path.display());
    if model.metadata.partial {
        console::warning(format_args!(
            "{name} is partial, so a difference may be its own fault"
        ));
    }
    Ok(model)
}

pub fn run(arguments: &Arguments, stop: &Arc<AtomicBool>) -> Result<Status> {
    let (model, options) = (load(&arguments.model)?, &arguments.options);
    let (found, other) = if let Some(path) = &arguments.other {
        let found = compare::with_model(model.clone(), load(path)?)?;
        (found, path.display().to_string())
    } else {
        let words = model_file::words(&model, &arguments.model)?;
        let mut learner = AppLearner::open(options, Some(words), &model.metadata, None, stop)?;
        let found = match arguments.walks {
            Some(walks) => compare::by_random_walks(&model, &mut learner, walks, options.seed)?,
            None => compare::with_target(&model, &mut learner)?,
        };
        if learner.was_interrupted() && found.is_none() {
            return Ok(Status::Interrupted);
        }
        (found, "the target".into())
    };
    let Some(difference) = found else {
        return Ok(Status::Success);
    };
    let mut script = model.script(&difference.sequence);
    let sides = [arguments.model.display().to_string(), other];
    for (side, output) in sides.iter().zip(difference.outputs) {
        script += &printable(&format!("# The last word, in {side}: {output}"));
        script.push('\n');
    }
    console::raw_result(script.as_bytes()).map(|_| Status::Finding)
}
