//! The test cases that a campaign starts from.

use std::path::Path;

use pixelfuzz_harness::case::{Action, TestCase};
use pixelfuzz_harness::{Error, Result};

use crate::cases::files_in;
use crate::console;
use crate::mutators::Strategy;

macro_rules! built_in {
    ($($name:literal),*) => {
        [$(($name, include_bytes!(concat!("../../../corpora/starters/", $name)).as_slice())),*]
    };
}

const STARTERS: [(&str, &[u8]); 5] = built_in!(
    "clicks.pf",
    "keyboard.pf",
    "menus.pf",
    "pointer.pf",
    "text.pf"
);

pub struct Seed {
    /// For the `orig:` of its file name.
    pub name: String,
    pub case: TestCase,
}

/// The empty case, and then the user's seeds or else the built-in ones.
pub fn seeds(folder: Option<&Path>, strategy: Strategy) -> Result<Vec<Seed>> {
    let mut seeds = folder.map_or(Ok(Vec::new()), load)?;
    if strategy == Strategy::Bytes && seeds.iter().any(|seed| seed.case.raw.is_none()) {
        console::warning(
            "--mutate bytes hashes every seed, so scripts among them lose their meaning",
        );
    }
    if seeds.is_empty() && strategy != Strategy::Random {
        if let Some(folder) = folder {
            console::warning(format_args!(
                "there are no seeds in {}, so the built-in starters are used",
                folder.display()
            ));
        }
        seeds = starters()?;
    }
    seeds.insert(
        0,
        Seed {
            name: "empty".into(),
            case: TestCase::default(),
        },
    );
    for Seed { case, .. } in &mut seeds {
        // What a script expects need not hold for its mutants.
        case.actions
            .retain(|action| !matches!(action, Action::Expect(_)));
        *case = match strategy {
            Strategy::Bytes if *case == TestCase::default() => TestCase::of_raw(Vec::new()),
            Strategy::Bytes => TestCase::of_raw(case.to_bytes()),
            _ => TestCase {
                raw: None,
                ..std::mem::take(case)
            },
        };
    }
    Ok(seeds)
}

fn load(folder: &Path) -> Result<Vec<Seed>> {
    if folder == "-" {
        return Err(
            Error::new("this version of pixelfuzz cannot resume a campaign in place")
                .cure("Start a new one from its queue: -i out/default/queue -o out2"),
        );
    }
    let files = match folder.metadata() {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Vec::new(),
        Ok(metadata) if metadata.is_file() => vec![folder.into()],
        _ => files_in(folder)?,
    };
    let seed = |path: &std::path::PathBuf| {
        let name = path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        Ok(Seed {
            name,
            case: TestCase::load(path)?,
        })
    };
    files.iter().map(seed).collect()
}

fn starters() -> Result<Vec<Seed>> {
    let seed = |(name, text): (&str, &[u8])| {
        let case = TestCase::decode(name.as_ref(), text.to_vec()).map_err(Error::new)?;
        Ok(Seed {
            name: name.into(),
            case,
        })
    };
    STARTERS.into_iter().map(seed).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_starter_is_built_in_and_has_actions() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../corpora/starters");
        let names = |seeds: Vec<Seed>| seeds.into_iter().map(|seed| seed.name).collect::<Vec<_>>();
        assert_eq!(names(load(&folder).unwrap()), names(starters().unwrap()));
        assert!(
            starters()
                .unwrap()
                .iter()
                .all(|seed| !seed.case.actions.is_empty())
        );
    }
}
