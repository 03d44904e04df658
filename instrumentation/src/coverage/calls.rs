//! The call graph of the covered files, read from their machine code or their source.

use std::collections::HashMap;
use std::io;

use super::Function;
use crate::{Context, SourceFile, SourceFunction, arch, elf};

/// A name that more functions have, such as `__init__`, tells nothing of which one is meant.
const MOST_NAMESAKES: usize = 3;

/// For each function, those that call it, jump to it or take its address. Functions are numbered
/// through all files, in the order of [`functions_of`](super::functions_of). Calls through tables of
/// pointers, such as virtual ones, are not seen.
pub fn callers_of(paths: &[String], functions: &[Vec<Function>]) -> io::Result<Vec<Vec<usize>>> {
    let read = |path: &String| std::fs::read(path).cannot(format_args!("read {path}"));
    // Source files come after all binaries.
    let sources = paths
        .iter()
        .filter_map(|path| SourceFile::read(path.as_ref()));
    let sources: Vec<_> = sources.collect();
    let binaries = paths.len() - sources.len();
    let files = paths[..binaries]
        .iter()
        .map(read)
        .collect::<io::Result<Vec<_>>>()?;
    let mut callers = in_binaries(&files, &functions[..binaries])?;
    callers.extend(in_sources(&sources, callers.len()));
    Ok(callers)
}

/// A function counts as a caller of those that it names. Their numbers begin at `first`.
fn in_sources(files: &[SourceFile], first: usize) -> Vec<Vec<usize>> {
    let all: Vec<&SourceFunction> = files.iter().flat_map(|file| &file.functions).collect();
    let (mut by_name, mut callers) = (HashMap::<_, Vec<_>>::new(), vec![Vec::new(); all.len()]);
    for (number, function) in all.iter().enumerate() {
        // A class is called by its own name.
        let name = function
            .name
            .trim_end_matches(".__init__")
            .rsplit('.')
            .next();
        by_name
            .entry(name.unwrap_or_default())
            .or_default()
            .push(number);
    }
    by_name.retain(|_, namesakes| namesakes.len() <= MOST_NAMESAKES);
    for (caller, function) in all.iter().enumerate() {
        let named = function
            .mentions
            .iter()
            .filter_map(|name| by_name.get(&name[..]));
        for callee in named.flatten().filter(|callee| **callee != caller) {
            callers[*callee].push(first + caller);
        }
    }
    callers
}

fn in_binaries(files: &[Vec<u8>], functions: &[Vec<Function>]) -> io::Result<Vec<Vec<usize>>> {
    let names = files.iter().map(|bytes| elf::function_names(bytes));
    let names = names.collect::<io::Result<Vec<_>>>()?;
    let numbered = || {
        let all = functions.iter().enumerate();
        all.flat_map(|(file, own)| own.iter().map(move |one| (file, &one.addresses)))
            .enumerate()
    };
    let (mut by_address, mut by_name) = (HashMap::new(), HashMap::new());
    for (number, (file, addresses)) in numbered() {
        by_address.insert((file, addresses.start), number);
        by_name.extend(
            names[file]
                .get(&addresses.start)
                .map(|name| (*name, number)),
        );
    }
    let texts = files.iter().map(|bytes| elf::section(bytes, ".text"));
    let texts = texts.collect::<io::Result<Vec<_>>>()?;

    let mut callers = vec![Vec::new(); numbered().count()];
    for (caller, (file, addresses)) in numbered() {
        let (text_address, text) = texts[file];
        let index = |address: u64| {
            usize::try_from(address.wrapping_sub(text_address)).unwrap_or(usize::MAX)
        };
        let code = text.get(index(addresses.start)..index(addresses.end));
        let instructions = code.and_then(|code| arch::decode(code, addresses.start));
        for instruction in instructions.iter().flatten() {
            let address = arch::call_target(instruction)
                .or_else(|| arch::loaded_address(instruction))
                .or_else(|| arch::global_address(instruction));
            let callee = address.and_then(|address| {
                (by_address.get(&(file, address)))
                    .or_else(|| by_name.get(names[file].get(&address)?))
            });
            if let Some(&callee) = callee
                && callee != caller
                && callers[callee].last() != Some(&caller)
            {
                callers[callee].push(caller);
            }
        }
    }
    Ok(callers)
}
