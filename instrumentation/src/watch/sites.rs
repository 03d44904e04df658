//! Finding the instructions of a file that are worth watching.

use std::collections::HashMap;
use std::io;

use iced_x86::{FlowControl, Instruction, Mnemonic};
use object::{
    Object, ObjectSection, ObjectSymbol, ObjectSymbolTable, RelocationTarget, SymbolKind,
};
use pixelfuzz_protocol::watch::Operand;

use super::functions::{self, Meaning};
use super::hooks::{self, Encoding};
use super::instructions::comparison;
use crate::coverage::blocks;

#[derive(Clone, Copy, Debug)]
pub struct Spot {
    pub offset: u32,
    pub original: u8,
    pub meaning: Meaning,
    pub operands: [Operand; 2],
}

#[derive(Default)]
pub struct Spots {
    /// By ascending offset.
    pub all: Vec<Spot>,
    /// Where the pointer to its map is, if it is a `CmpLog` build.
    pub cmplog_pointer: Option<u64>,
}

fn is_qt_6(bytes: &[u8]) -> bool {
    memchr::memmem::find(bytes, b"libQt6Core.so").is_some()
}

/// The names of functions, by their addresses and by those of their stubs and their entries in the GOT.
fn names(bytes: &[u8]) -> io::Result<HashMap<u64, &str>> {
    let file = crate::elf::parse(bytes)?;
    let defined = file
        .symbols()
        .chain(file.dynamic_symbols())
        .filter(|symbol| symbol.is_definition() && symbol.kind() == SymbolKind::Text);
    let mut names: HashMap<_, _> = defined
        .filter_map(|symbol| Some((symbol.address(), symbol.name().ok()?)))
        .collect();
    let table = file.dynamic_symbol_table();
    for (address, relocation) in file.dynamic_relocations().into_iter().flatten() {
        if let (RelocationTarget::Symbol(index), Some(table)) = (relocation.target(), &table)
            && let Ok(name) = table
                .symbol_by_index(index)
                .and_then(|symbol| symbol.name())
        {
            names.insert(address, name);
        }
    }
    for section in [".plt", ".plt.sec", ".plt.got"]
        .iter()
        .filter_map(|name| file.section_by_name(name))
    {
        let stubs = blocks::decode(section.data().unwrap_or_default(), section.address())
            .unwrap_or_default();
        for (index, jump) in stubs
            .iter()
            .enumerate()
            .filter(|(_, one)| one.is_ip_rel_memory_operand())
        {
            let start = stubs[..index]
                .last()
                .filter(|one| one.mnemonic() == Mnemonic::Endbr64)
                .unwrap_or(jump);
            names.extend(
                names
                    .get(&jump.ip_rel_memory_address())
                    .map(|name| (start.ip(), *name)),
            );
        }
    }
    Ok(names)
}

/// The variable is not exported, but it is the first that a hook looks at, and the hooks are.
fn cmplog_pointer(bytes: &[u8]) -> Option<u64> {
    let file = crate::elf::parse(bytes).ok()?;
    let symbol = |name| {
        file.dynamic_symbols()
            .chain(file.symbols())
            .find(|symbol| symbol.is_definition() && symbol.name() == Ok(name))
    };
    if let Some(pointer) = symbol("__afl_cmp_map") {
        return Some(pointer.address());
    }
    let (hook, zeroed) = (symbol("__cmplog_ins_hook4")?, file.section_by_name(".bss")?);
    let code = file
        .section_by_name(".text")?
        .data_range(hook.address(), hook.size())
        .ok()??;
    let first = blocks::decode(code, hook.address())?
        .into_iter()
        .find(Instruction::is_ip_rel_memory_operand)?;
    Some(first.ip_rel_memory_address())
        .filter(|address| address.wrapping_sub(zeroed.address()) < zeroed.size())
}

/// The comparisons in an ELF file, and its calls of functions that compare or read texts.
pub fn checks(bytes: &[u8]) -> io::Result<Spots> {
    let (start, code) = blocks::section(bytes, ".text")?;
    let (names, is_qt_6, mut spots) = (names(bytes)?, is_qt_6(bytes), Spots::default());
    // The calls of hooks, whose meaning depends on the attributes of all.
    let mut calls = Vec::new();
    for function in blocks::functions(bytes)? {
        let name = names.get(&function.start).unwrap_or(&"");
        let index =
            |address: u64| usize::try_from(address.wrapping_sub(start)).unwrap_or(usize::MAX);
        let instructions = code
            .get(index(function.start)..index(function.end))
            .filter(|_| {
                !["__afl_", "__cmplog_", "__sanitizer_"]
                    .iter()
                    .any(|start| name.starts_with(start))
            })
            .and_then(|body| blocks::decode(body, function.start))
            .unwrap_or_default();
        for (at, one) in instructions.iter().enumerate() {
            let callee = match one.flow_control() {
                FlowControl::Call | FlowControl::UnconditionalBranch => {
                    names.get(&one.near_branch_target())
                }
                FlowControl::IndirectCall | FlowControl::IndirectBranch
                    if one.is_ip_rel_memory_operand() =>
                {
                    names.get(&one.ip_rel_memory_address())
                }
                _ => None,
            };
            let found = callee.map_or_else(
                || comparison(&instructions[at..]),
                |name| functions::called(name, is_qt_6),
            );
            if let (Some((meaning, operands)), Ok(offset)) = (found, one.ip().try_into()) {
                let spot = Spot {
                    offset,
                    original: code[index(one.ip())],
                    meaning,
                    operands,
                };
                if meaning == Meaning::Hook {
                    calls.push((spot, hooks::attribute(&instructions[..at])));
                } else {
                    spots.all.push(spot);
                }
            }
        }
    }
    spots.cmplog_pointer = calls.first().and_then(|_| cmplog_pointer(bytes));
    let encoding = Encoding::of(calls.iter().filter_map(|(_, attribute)| *attribute));
    for (spot, attribute) in calls {
        let meaning = encoding.meaning(attribute);
        spots
            .all
            .extend(meaning.map(|meaning| Spot { meaning, ..spot }));
    }
    Ok(spots.in_order())
}

/// The sinks that an ELF file has. Only its symbols are read. The runtime has stand-ins for those of the C library.
pub fn sinks<'a>(file: &impl Object<'a>, read: impl Fn(u64) -> Option<u8>, is_qt_6: bool) -> Spots {
    if blocks::is_c_library(file) {
        return Spots::default();
    }
    let defined = file
        .dynamic_symbols()
        .filter(|symbol| symbol.is_definition() && symbol.kind() == SymbolKind::Text);
    let all = defined.filter_map(|symbol| {
        let (meaning, operands) = functions::entered(symbol.name().ok()?, is_qt_6)?;
        Some(Spot {
            offset: symbol.address().try_into().ok()?,
            original: read(symbol.address())?,
            meaning,
            operands,
        })
    });
    Spots {
        all: all.collect(),
        cmplog_pointer: None,
    }
    .in_order()
}

impl Spots {
    fn in_order(mut self) -> Self {
        self.all.sort_by_key(|spot| spot.offset);
        self.all.dedup_by_key(|spot| spot.offset);
        self
    }
}
