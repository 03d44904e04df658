//! `pixelfuzz generate`.

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::{Args, value_parser};
use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Error, Result};

use crate::Status;
use pixelfuzz_console as console;
use pixelfuzz_explore::action_set::ActionSet;
use pixelfuzz_explore::rng::Rng;

#[derive(Args)]
pub struct Arguments {
    /// An action set, in the XML of bunq's fuzzer
    file: PathBuf,
    /// The folder for the scripts [default: print one]
    #[arg(short = 'o', value_name = "DIR")]
    output: Option<PathBuf>,
    /// How many go into that folder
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
    for number in 0..arguments.count {
        let path = folder.join(format!("{number:06}.pf"));
        save_new(folder, &path, &script()).map_err(|error| {
            Error::new(format!("cannot write {}: {error}", path.display()))
                .cure("Give -o a new folder, in one that you may write.")
        })?;
    }
    console::notice(format_args!(
        "{} has {}",
        folder.display(),
        console::count(arguments.count, "new script", "new scripts")
    ));
    Ok(Status::Success)
}

fn save_new(folder: &Path, path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    std::fs::create_dir_all(folder)?;
    std::fs::File::create_new(path)?.write_all(bytes)
}
