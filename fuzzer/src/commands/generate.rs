//! `pixelfuzz generate`: makes test cases from an action set.

use std::io::Write;
use std::path::PathBuf;

use clap::{Args, value_parser};
use pixelfuzz_console as console;
use pixelfuzz_explore::action_set::ActionSet;
use pixelfuzz_explore::rng::Rng;
use pixelfuzz_harness::Result;
use pixelfuzz_harness::case::TestCase;
use pixelfuzz_store::user_file;

use crate::Status;

#[derive(Args)]
pub struct Arguments {
    /// An action set, in the XML of bunq's fuzzer
    file: PathBuf,
    /// The folder for the scripts [default: print one]
    #[arg(short = 'o', value_name = "DIR")]
    output: Option<PathBuf>,
    /// How many scripts to write into that folder
    #[arg(short = 'E', value_name = "N", default_value_t = 10, requires = "output", value_parser = value_parser!(u32).range(1..1_000_000))]
    count: u32,
    /// The seed of the random generator
    #[arg(short = 's', value_name = "SEED")]
    seed: Option<u64>,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let set = ActionSet::load(&arguments.file)?;
    let rng = &mut Rng::new(arguments.seed.unwrap_or_else(|| fastrand::u64(..)));
    let mut script = || TestCase::of_actions(set.generate(rng)).to_bytes();
    let Some(folder) = &arguments.output else {
        return console::raw_result(&script()).map(|_| Status::Success);
    };
    let progress = console::ProgressBar::new("writing scripts", arguments.count as usize);
    let cannot_write = |error| {
        user_file::cannot_write(folder, error).cure("Give -o a new folder that you may write.")
    };
    fs_err::create_dir_all(folder).map_err(cannot_write)?;
    for number in 0..arguments.count {
        let file = fs_err::File::create_new(folder.join(format!("{number:06}.pf")));
        file.and_then(|mut file| file.write_all(&script()))
            .map_err(cannot_write)?;
        progress.advance();
    }
    let scripts = console::count(arguments.count, "new script", "new scripts");
    console::notice(format!("{} has {scripts}", folder.display()));
    Ok(Status::Success)
}
