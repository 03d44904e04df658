//! Where the lines that `--diff` names are in the program, and how close each block is to them.

use std::collections::{BTreeMap, HashMap};

use pixelfuzz_console::{self as console, count};
use pixelfuzz_harness::{Coverage, Error, Result, callers_of};
use pixelfuzz_launch::diff::{ChangedLines, Diff};
use pixelfuzz_store::coverage::ChangedFile;
use pixelfuzz_store::stack_frame::file_name;
use pixelfuzz_store::stored_corpus::Blocks;

use crate::code::Code;
use crate::stats::Covered;

/// A changed line has the closeness 1, and the rest of its function this much. Each call that leads there
/// multiplies that by the same.
const STEP: f32 = 0.6;
const MOST_CALLS: usize = 3;
/// A line without code of its own, such as part of a long statement, stands for code that is this near.
const NEARBY_LINES: u32 = 2;

/// The blocks of each line that has code.
type Lines = BTreeMap<u32, Vec<usize>>;

#[derive(Default)]
pub struct Change {
    /// Each file of the patch, with those of its changed lines that have code.
    files: Vec<(String, Lines)>,
    /// From 0 to 1, for the blocks that are anywhere near.
    closeness: HashMap<usize, f32>,
    /// The same for whole functions, by their names.
    of_functions: HashMap<String, f32>,
}

/// The names in a path, with `..` resolved.
fn names_in(path: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for name in path.split('/').filter(|name| !["", "."].contains(name)) {
        if name == ".." {
            names.pop();
        } else {
            names.push(name);
        }
    }
    names
}

/// The paths in debug information that mean a file of a patch. A patch may have one folder of its own in
/// front, and the compiler may have run anywhere.
fn sources_of<'a>(changed: &str, all: impl Iterator<Item = &'a String>) -> Vec<&'a String> {
    let changed = names_in(changed);
    let fit = |source: &str| {
        let names = names_in(source);
        let pairs = names.iter().rev().zip(changed.iter().rev());
        let shared = pairs.take_while(|(one, other)| one == other).count();
        let is_whole = shared == names.len() && !source.starts_with('/');
        let fits = shared > 0 && (is_whole || shared + 1 >= changed.len());
        fits.then_some((shared, std::cmp::Reverse(names.len())))
    };
    let rated: Vec<_> = all
        .filter_map(|source| Some((fit(source)?, source)))
        .collect();
    let best = rated.iter().map(|(fit, _)| *fit).max();
    rated
        .into_iter()
        .filter(|(fit, _)| Some(*fit) == best)
        .map(|(_, source)| source)
        .collect()
}

/// The changed lines that have code, and the blocks to aim at. A deletion counts as a change of the next line.
fn locate(changed: &ChangedLines, lines: &Lines) -> (Lines, Vec<usize>) {
    let around = |line: &u32| {
        lines.range(line.saturating_sub(NEARBY_LINES)..=line.saturating_add(NEARBY_LINES))
    };
    let added = changed
        .added
        .iter()
        .filter_map(|line| lines.get_key_value(line));
    let next = |line: &u32| {
        around(line)
            .find(|(other, _)| *other >= line)
            .or(around(line).next_back())
    };
    let own = added.chain(changed.after_deletion.iter().filter_map(next));
    let own: Lines = own.map(|(line, blocks)| (*line, blocks.clone())).collect();
    let lone = changed
        .added
        .iter()
        .filter(|line| !around(line).any(|(other, _)| own.contains_key(other)));
    let nearby = lone.flat_map(around).map(|(_, blocks)| blocks);
    let blocks = own.values().chain(nearby).flatten().copied().collect();
    (own, blocks)
}

/// The lines of the source files that are named like one of the patch's. Nothing without debug information.
fn lines_of(diff: &Diff, code: &mut Code) -> Option<HashMap<String, Lines>> {
    let names: Vec<_> = diff.0.keys().map(|path| file_name(path)).collect();
    let (mut sources, mut has_any) = (HashMap::<_, Lines>::new(), false);
    for (module, functions) in code.modules.iter().zip(&code.functions) {
        for (block, addresses) in functions.iter().flat_map(|function| &function.blocks) {
            for (file, line) in code.symbols.lines(module, addresses.clone()) {
                has_any = true;
                if names.contains(&file_name(&file)) {
                    sources
                        .entry(file)
                        .or_default()
                        .entry(line)
                        .or_default()
                        .push(*block);
                }
            }
        }
    }
    has_any.then_some(sources)
}

impl Change {
    pub fn locate(diff: &Diff, code: &mut Code) -> Result<Self> {
        let sources = lines_of(diff, code).ok_or_else(|| {
            Error::new(format!("--diff needs debug information, and {} has none", code.modules.join(", ")))
                .cure("Build it with -g, and do not strip it. If the change is in a library, add: --cover LIBRARY")
        })?;
        let (mut change, mut blocks) = (Self::default(), Vec::new());
        for (path, changed) in &diff.0 {
            let mut lines = Lines::new();
            for (line, blocks) in sources_of(path, sources.keys())
                .into_iter()
                .flat_map(|one| &sources[one])
            {
                lines.entry(*line).or_default().extend(blocks);
            }
            let (own, aims) = locate(changed, &lines);
            change.files.push((path.clone(), own));
            blocks.extend(aims);
        }
        change.spread(&blocks, code)?;
        change.announce();
        Ok(change)
    }

    /// Works out the closeness of the functions that have these blocks, and of their callers.
    fn spread(&mut self, blocks: &[usize], code: &mut Code) -> Result<()> {
        let (callers, mut of_functions) =
            (callers_of(&code.modules, &code.functions)?, HashMap::new());
        let mut level: Vec<_> = blocks
            .iter()
            .filter_map(|block| code.function_of(*block))
            .collect();
        let mut closeness = STEP;
        for _ in 0..=MOST_CALLS {
            level.sort_unstable();
            level.dedup();
            level.retain(|function| !of_functions.contains_key(function));
            of_functions.extend(level.iter().map(|function| (*function, closeness)));
            level = level
                .iter()
                .flat_map(|function| &callers[*function])
                .copied()
                .collect();
            closeness *= STEP;
        }
        for (number, function) in code.functions.iter().flatten().enumerate() {
            if let Some(closeness) = of_functions.get(&number) {
                (self.closeness).extend(
                    function
                        .blocks
                        .iter()
                        .map(|(block, _)| (*block, *closeness)),
                );
            }
        }
        self.closeness
            .extend(blocks.iter().map(|block| (*block, 1.0)));
        for (number, closeness) in of_functions {
            let known = self
                .of_functions
                .entry(code.name_of(number).into())
                .or_default();
            *known = closeness.max(*known);
        }
        Ok(())
    }

    fn announce(&self) {
        let sizes = || self.files.iter().map(|(_, lines)| lines.len());
        if self.closeness.is_empty() {
            return console::notice(
                "change: none of its lines has code in the covered program, so the search aims nowhere",
            );
        }
        console::notice(format_args!(
            "change: {} with code in {}",
            count(sizes().sum::<usize>(), "line", "lines"),
            count(sizes().filter(|size| *size > 0).count(), "file", "files")
        ));
    }

    /// Whether there is any code to aim at.
    pub fn has_code(&self) -> bool {
        !self.closeness.is_empty()
    }

    /// That of the closest of some entries of the map.
    pub fn closeness_of(&self, entries: impl Iterator<Item = usize>) -> f32 {
        let near = entries
            .take_while(|_| self.has_code())
            .filter_map(|entry| self.closeness.get(&entry));
        near.copied().fold(0.0, f32::max)
    }

    pub fn closeness_of_run(&self, coverage: &Coverage) -> f32 {
        self.closeness_of(coverage.0.iter().map(|(index, _)| *index as usize))
    }

    /// The same for what a stored entry has reached in an earlier build.
    pub fn closeness_of_stored(&self, blocks: &Blocks) -> f32 {
        let near = blocks.keys().filter_map(|name| self.of_functions.get(name));
        near.copied().fold(0.0, f32::max)
    }

    /// Which of the changed lines have run.
    pub fn outcome(&self, covered: &Covered) -> Vec<ChangedFile> {
        let file = |(path, lines): &(String, Lines)| {
            let has_run = |line: &u32| lines[line].iter().any(|block| covered.has(*block));
            let (ran, missed) = lines.keys().copied().partition(has_run);
            ChangedFile {
                path: path.clone(),
                ran,
                missed,
            }
        };
        self.files.iter().map(file).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_names_the_source_that_ends_most_like_it() {
        let all = [
            "/w/src/a.c",
            "/w/build/../src/a.c",
            "/w/plugins/src/a.c",
            "/w/a.c",
            "./ui/b.c",
        ]
        .map(String::from);
        let found = |changed| sources_of(changed, all.iter());
        assert_eq!(found("src/a.c"), [&all[0], &all[1]]);
        assert_eq!(found("app-1.0/plugins/src/a.c"), [&all[2]]);
        assert_eq!(found("a.c"), [&all[3]]);
        assert_eq!(found("apps/editor/ui/b.c"), [&all[4]]);
        assert!(found("tests/unit/a.c").is_empty());
    }

    #[test]
    fn a_deletion_and_a_line_without_code_stand_for_their_neighbours() {
        let lines = Lines::from([10, 11, 20, 30, 32].map(|line| (line, vec![line as usize])));
        let changed = ChangedLines {
            added: [9, 10, 21, 50].into(),
            after_deletion: [31].into(),
        };
        let (own, blocks) = locate(&changed, &lines);
        assert_eq!(
            (own.into_keys().collect(), blocks),
            (vec![10, 32], vec![10, 32, 20])
        );
    }
}
