//! The test cases that a campaign starts from.

use std::collections::HashSet;
use std::path::Path;

use pixelfuzz_harness::case::{Action, TestCase};
use pixelfuzz_harness::{Error, Result};

use crate::plan::{Plan, Seed, Strategy};
use crate::stored::FEW_ENTRIES;
use pixelfuzz_console as console;
use pixelfuzz_explore::rng::Rng;
use pixelfuzz_store::corpus::seed_name;
use pixelfuzz_store::files_in;
use pixelfuzz_store::input_kind::InputKind;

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

/// So many seeds come from an action set.
const GENERATED: usize = 3;

/// Where no seed is given for bytes.
const FIRST_INPUT: &[u8] = b"The 5 boxing wizards jump quickly.\n";

/// Those that are neither built in nor from a campaign's queue, and so may have passwords in them.
pub fn written_by_user(seeds: &[Seed]) -> Vec<TestCase> {
    let built_in = starters().unwrap_or_default();
    let is_built_in = |case: &TestCase| built_in.iter().any(|one| one.case.actions == case.actions);
    (seeds.iter())
        .filter(|Seed { name, case }| {
            !name.contains(",op:") && case.raw.is_none() && !is_built_in(case)
        })
        .map(|seed| seed.case.clone())
        .collect()
}

/// The `earlier` seeds of a resumed campaign and the user's, or else the built-in ones. With
/// actions, the empty case comes first, and a long queue among the user's joins the stored entries.
pub fn collect(folder: Option<&Path>, earlier: &[Seed], plan: &mut Plan) -> Result<Vec<Seed>> {
    let (kind, strategy) = (plan.input_kind(), plan.options.strategy);
    let mut seeds = folder.map_or(Ok(Vec::new()), |folder| load(folder, kind))?;
    for Seed { case, .. } in seeds.iter().chain(earlier) {
        case.actions.iter().try_for_each(Action::require_secrets)?;
    }
    let is_of_queue = |seed: &Seed| {
        seed.name.starts_with("id:")
            && !seed.name.contains(",sig:")
            && !seed.name.contains(",orig:")
    };
    if !kind.is_bytes() && seeds.iter().filter(|seed| is_of_queue(seed)).count() > FEW_ENTRIES {
        for Seed { name, case } in seeds.extract_if(.., |seed| is_of_queue(seed)) {
            plan.stored.add_from_queue(name, case);
        }
    }
    let stored = &plan.stored.entries;
    let old_names: HashSet<_> = earlier.iter().map(|old| &old.name).collect();
    seeds.retain(|seed| !old_names.contains(&seed_name(&seed.name)));
    let is_unseeded = seeds.is_empty() && earlier.is_empty();
    let lacks_seeds = is_unseeded && stored.is_empty();
    let warn = |stand_in| {
        if let Some(folder) = folder.filter(|_| lacks_seeds).map(Path::display) {
            console::warning(format_args!(
                "there are no seeds in {folder}, so {stand_in}"
            ));
        }
    };
    if kind.is_bytes() {
        if is_unseeded {
            warn("a line of text is used");
            seeds.push(Seed::new("text", TestCase::of_input(FIRST_INPUT.into())));
        }
        return Ok([earlier, &seeds].concat());
    }

    let cases = earlier.iter().chain(&seeds).map(|seed| &seed.case);
    let mut cases = cases.chain(stored.iter().map(|one| &one.case));
    let document = cases.find_map(|case| case.document.clone());
    if kind == InputKind::WithDocument && document.is_none() {
        return Err(
            Error::new("the target has @@ for a document, but no seed has one")
                .cure("Give -i a folder with a small file that the target can open."),
        );
    }
    if strategy == Strategy::Bytes && seeds.iter().any(|seed| seed.case.raw.is_none()) {
        console::warning(
            "--mutate bytes hashes every seed, so scripts among them lose their meaning",
        );
    }
    if earlier.is_empty() {
        let has_only_documents = seeds
            .iter()
            .all(|seed| seed.case.document.is_some() && seed.case.actions.is_empty());
        if let Some(set) = &plan.options.action_set {
            let rng = &mut Rng::new(plan.options.random_seed);
            seeds.extend((1..=GENERATED).map(|number| Seed {
                name: format!("action-set-{number}"),
                case: TestCase::of_actions(set.generate(rng)),
            }));
        } else if plan.settings.capabilities().has_touch_screen {
            // The starters are for a mouse and a keyboard.
            warn("the search starts from the first screen");
        } else if has_only_documents && stored.is_empty() && strategy != Strategy::Random {
            warn("the built-in seeds are used");
            seeds.extend(starters()?);
        }
        let empty = TestCase {
            document: document.clone(),
            ..TestCase::default()
        };
        if document.is_none() || seeds.first().is_none_or(|first| first.case != empty) {
            seeds.insert(0, Seed::new("empty", empty));
        }
    }
    for Seed { case, .. } in &mut seeds {
        // What a script expects need not hold for its mutants.
        case.actions
            .retain(|action| !matches!(action, Action::Expect(_)));
        case.document = case.document.take().or_else(|| document.clone());
        *case = match strategy {
            Strategy::Bytes if *case == TestCase::default() => TestCase::of_raw(Vec::new()),
            Strategy::Bytes => TestCase::of_raw(case.to_bytes()),
            _ => TestCase {
                raw: None,
                ..std::mem::take(case)
            },
        };
    }
    Ok([earlier, &seeds].concat())
}

fn load(folder: &Path, kind: InputKind) -> Result<Vec<Seed>> {
    let files = match folder.metadata() {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Vec::new(),
        Ok(metadata) if metadata.is_file() => vec![folder.into()],
        _ => files_in(folder)?,
    };
    let seed = |path: &std::path::PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        Ok(Seed::new(name, kind.read(path)?))
    };
    files.iter().map(seed).collect()
}

fn starters() -> Result<Vec<Seed>> {
    let seed = |(name, text): (&str, &[u8])| {
        let case = TestCase::decode(name.as_ref(), text.to_vec()).map_err(Error::new)?;
        Ok(Seed::new(name, case))
    };
    STARTERS.into_iter().map(seed).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_starter_is_built_in_and_has_actions() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../corpora/starters");
        let names = |seeds: Vec<Seed>| seeds.into_iter().map(|seed| seed.name).collect::<Vec<_>>();
        let (files, starters) = (load(&folder, InputKind::Actions), starters().unwrap());
        assert!(starters.iter().all(|seed| !seed.case.actions.is_empty()));
        assert_eq!(names(files.unwrap()), names(starters));
    }
}
