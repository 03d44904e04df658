//! The functions and lines that test cases have reached, from the blocks that they ran.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use pixelfuzz_harness::{Frame, Function, Source, Symbols, printable};
use pixelfuzz_store::stack_frame::file_name;

/// A function, which the compiler may have split into parts. `count` is the test cases that reached it.
#[derive(Default)]
struct FunctionReach {
    source: Source,
    bytes: u64,
    count: usize,
}

/// What was reached of one program or library.
pub struct Reach {
    name: String,
    /// By name and file. The name of one without a symbol is its address.
    functions: BTreeMap<(String, Option<String>), FunctionReach>,
    /// By file and line.
    lines: BTreeMap<String, BTreeMap<u32, usize>>,
    blocks: Share,
}

/// How many were reached, of how many.
#[derive(Clone, Copy, Default)]
struct Share(usize, usize);

impl Share {
    fn of(counts: impl Iterator<Item = usize>) -> Self {
        counts.fold(Self(0, 0), |Self(reached, all), count| {
            Self(reached + usize::from(count > 0), all + 1)
        })
    }

    fn in_words(self, noun: &str) -> String {
        format!(
            "{} of {} {noun} ({}%)",
            self.0,
            self.1,
            100 * self.0 / self.1.max(1)
        )
    }
}

impl Reach {
    /// `counts` has, for each entry of the map, how many test cases ran it.
    pub fn new(
        module: &str,
        functions: &[Function],
        counts: &[usize],
        symbols: &mut Symbols,
    ) -> Self {
        let count_of = |index: usize| counts.get(index).copied().unwrap_or(0);
        let all_blocks = functions.iter().flat_map(|function| &function.blocks);
        let mut reach = Self {
            name: file_name(module).into(),
            functions: BTreeMap::new(),
            lines: BTreeMap::new(),
            blocks: Share::of(all_blocks.map(|(index, _)| count_of(*index))),
        };
        for Function { addresses, blocks } in functions {
            let entry = Frame {
                module: module.into(),
                offset: addresses.start,
                function: addresses.start,
            };
            let source = symbols.sources(&entry).pop().unwrap_or_default();
            let name = source
                .function
                .clone()
                .unwrap_or_else(|| format!("{}+{:#x}", reach.name, addresses.start));
            let function = reach
                .functions
                .entry((name, source.file.clone()))
                .or_default();
            function.bytes += addresses.end - addresses.start;
            if function
                .source
                .line
                .is_none_or(|line| source.line.is_some_and(|new| new < line))
            {
                function.source = source;
            }
            for (index, addresses) in blocks {
                function.count = function.count.max(count_of(*index));
                for (file, line) in symbols.lines(module, addresses.clone()) {
                    let count = reach
                        .lines
                        .entry(file)
                        .or_default()
                        .entry(line)
                        .or_default();
                    *count = count_of(*index).max(*count);
                }
            }
        }
        reach
    }

    /// The name, the first line and the count of each function that has a place in the source.
    pub fn functions(&self) -> impl Iterator<Item = (&str, (&str, u32), usize)> {
        self.functions.iter().filter_map(|((name, file), one)| {
            Some((
                name.as_str(),
                (file.as_deref()?, one.source.line?),
                one.count,
            ))
        })
    }

    /// The count of each line.
    pub fn lines(&self) -> impl Iterator<Item = ((&str, u32), usize)> {
        self.lines.iter().flat_map(|(file, lines)| {
            lines
                .iter()
                .map(|(line, count)| ((file.as_str(), *line), *count))
        })
    }

    /// Whether the module has debug information.
    pub fn has_lines(&self) -> bool {
        !self.lines.is_empty()
    }

    /// A line for each function that no test case has reached, with its size, the largest first.
    pub fn never_reached(&self) -> impl Iterator<Item = String> {
        let mut missed: Vec<_> = self
            .functions
            .iter()
            .filter(|(_, one)| one.count == 0)
            .collect();
        missed.sort_by_key(|(_, function)| std::cmp::Reverse(function.bytes));
        missed.into_iter().map(|((name, file), function)| {
            let file = file.as_deref().map(file_name);
            let place = file
                .zip(function.source.line)
                .map(|(file, line)| format!(" ({file}:{line})"));
            printable(&format!(
                "{:7} bytes  {name}{}",
                function.bytes,
                place.unwrap_or_default()
            ))
        })
    }
}

impl Display for Reach {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let functions = Share::of(self.functions.values().map(|function| function.count));
        let (functions, blocks) = (
            functions.in_words("functions"),
            self.blocks.in_words("blocks"),
        );
        write!(out, "{}: {functions}, {blocks}", printable(&self.name))?;
        if self.has_lines() {
            let lines = Share::of(self.lines.values().flat_map(BTreeMap::values).copied());
            write!(out, ", {}", lines.in_words("lines"))?;
        }
        Ok(())
    }
}
