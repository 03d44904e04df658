//! `pixelfuzz learn seeds`.

use std::path::PathBuf;

use clap::Args;
use pixelfuzz_harness::{Error, Result};

use crate::Status;
use pixelfuzz_analyses::learning::{Model, Verdict};
use pixelfuzz_console as console;
use pixelfuzz_console::count;
use pixelfuzz_store::text_file;

#[derive(Args)]
pub struct Arguments {
    /// Its DOT or its JSON
    model: PathBuf,
    /// A new or empty folder, for a campaign's -i
    #[arg(short = 'o', value_name = "DIR")]
    output: PathBuf,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let (model, folder) = (Model::load(&arguments.model)?, &arguments.output);
    model.words(&arguments.model)?;
    let (machine, mut cover) = (&model.labelled.machine, Vec::new());
    for (state, way) in machine.ways_from(0) {
        let working = machine
            .leaving(state)
            .filter(|(_, output, _)| Verdict::of(output) != Verdict::NotFound);
        cover.extend(working.map(|(input, ..)| [&way[..], &[input]].concat()));
    }
    let transitions = cover.len();
    cover.sort_by(|one, other| other.cmp(one));
    cover.dedup_by(|shorter, longer| longer.starts_with(shorter));
    cover.sort_by_key(Vec::len);

    let refusal = |cause: String| {
        Error::new(format!("cannot write to {}: {cause}", folder.display()))
            .cure("Give -o a new or empty folder.")
    };
    let mut old = std::fs::create_dir_all(folder)
        .and_then(|()| folder.read_dir())
        .map_err(|error| refusal(error.to_string()))?;
    if old.next().is_some() {
        return Err(refusal(
            "it holds other files, which are left as they are".into(),
        ));
    }
    for (number, way) in (1..).zip(&cover) {
        text_file::write(&folder.join(format!("{number:05}.pf")), &model.script(way))?;
    }
    console::notice(format_args!(
        "wrote {}, which take {}",
        count(cover.len(), "script", "scripts"),
        count(transitions, "transition", "transitions")
    ));
    Ok(Status::Success)
}
