//! `pixelfuzz learn seeds`: writes scripts that take each transition of a model.

use std::path::PathBuf;

use clap::Args;
use pixelfuzz_analyses::learning::model_file;
use pixelfuzz_console::{self as console, count};
use pixelfuzz_harness::Result;
use pixelfuzz_store::user_file;

use crate::Status;

#[derive(Args)]
pub struct Arguments {
    /// The model's DOT or JSON file
    model: PathBuf,
    /// A new or empty folder, for a campaign's -i
    #[arg(short = 'o', value_name = "DIR")]
    output: PathBuf,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let (model, folder) = (model_file::load(&arguments.model)?, &arguments.output);
    model_file::words(&model, &arguments.model)?;
    let (cover, transitions) = model.transition_cover();
    user_file::create_empty_folder(folder)?;
    for (number, sequence) in (1..).zip(&cover) {
        let path = folder.join(format!("{number:05}.pf"));
        user_file::write(&path, model.script(sequence))?;
    }
    console::notice(format_args!(
        "wrote {}, which take {}",
        count(cover.len(), "script", "scripts"),
        count(transitions, "transition", "transitions")
    ));
    Ok(Status::Success)
}
