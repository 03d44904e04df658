//! The functions and source lines that the entries of the coverage map stand for.

use std::collections::HashMap;

use pixelfuzz_harness::{Description, Function, Result, Symbols, functions_of};
use pixelfuzz_report::reach::{Reach, describe};
use pixelfuzz_store::coverage::FileCoverage;
use pixelfuzz_store::source_tree::SourceTree;
use pixelfuzz_store::stored_corpus::Blocks;

use crate::stats::Covered;

/// It has no modules unless coverage comes from breakpoints or lines. Functions are numbered through all modules.
pub struct Code {
    pub modules: Vec<String>,
    pub functions: Vec<Vec<Function>>,
    pub symbols: Symbols,
    /// For each block, the number of its function and its position in that.
    places: HashMap<usize, (usize, u32)>,
    names: HashMap<usize, String>,
}

impl Code {
    pub fn read(description: &Description) -> Result<Self> {
        let modules = description.covered_files.clone();
        let (functions, mut places) = (functions_of(&modules)?, HashMap::new());
        for (number, function) in functions.iter().flatten().enumerate() {
            let blocks = function.blocks.iter().zip(0..);
            places.extend(blocks.map(|((block, _), position)| (*block, (number, position))));
        }
        Ok(Self {
            modules,
            functions,
            symbols: Symbols::default(),
            places,
            names: HashMap::new(),
        })
    }

    pub fn function_of(&self, block: usize) -> Option<usize> {
        self.places.get(&block).map(|(number, _)| *number)
    }

    /// A name that survives a new build, if there are symbols.
    pub fn name_of(&mut self, number: usize) -> &str {
        self.names.entry(number).or_insert_with(|| {
            let mut rest = number;
            for (module, functions) in self.modules.iter().zip(&self.functions) {
                if let Some(function) = functions.get(rest) {
                    return describe(module, function, &mut self.symbols).0;
                }
                rest -= functions.len();
            }
            String::new()
        })
    }

    /// Entries of the map, as a stored corpus names them. Other sources of coverage have only numbers.
    pub fn name_blocks(&mut self, entries: &[u32]) -> Blocks {
        let mut blocks = Blocks::new();
        for entry in entries {
            let (name, position) = match self.places.get(&(*entry as usize)).copied() {
                Some((number, position)) => (self.name_of(number), position),
                None => ("", *entry),
            };
            blocks.entry(name.into()).or_default().insert(position);
        }
        blocks
    }

    /// What has run of each source file, by its path.
    pub fn coverage(&mut self, covered: &Covered, tree: &SourceTree) -> Vec<FileCoverage> {
        let (counts, mut files) = (covered.counts(), Vec::new());
        for (module, functions) in self.modules.iter().zip(&self.functions) {
            for mut file in Reach::new(module, functions, &counts, &mut self.symbols).files() {
                match tree.find(module, &file.path) {
                    Some(path) => file.path = path,
                    None if file.path.starts_with("/usr/include/") => continue,
                    None => {}
                }
                files.push(file);
            }
        }
        files.sort_by(|one, other| one.path.cmp(&other.path));
        files
    }
}
