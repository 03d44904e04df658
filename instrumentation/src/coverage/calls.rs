//! The call graph of the covered files, read from their machine code.

use std::collections::HashMap;
use std::io;

use super::Function;
use crate::{Context, arch, elf};

/// For each function, those that call it, jump to it or take its address. Functions are numbered
/// through all files, in the order of [`functions_of`](super::functions_of). Calls through tables of
/// pointers, such as virtual ones, are not seen.
pub fn callers_of(paths: &[String], functions: &[Vec<Function>]) -> io::Result<Vec<Vec<usize>>> {
    let read = |path: &String| std::fs::read(path).cannot(format_args!("read {path}"));
    let files = paths.iter().map(read).collect::<io::Result<Vec<_>>>()?;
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
