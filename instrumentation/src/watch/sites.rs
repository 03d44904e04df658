//! Finding the instructions of a file that are worth watching.

use std::io;

use object::{Object, ObjectSection, ObjectSymbol, ReadRef};
use pixelfuzz_protocol::watch::Operand;

use super::functions;
use super::hooks::Encoding;
use crate::observation::Meaning;
use crate::{arch, elf};

/// An instruction that can be watched, and how to read its operands.
#[derive(Clone, Copy, Debug)]
pub struct Watchpoint {
    pub offset: u32,
    pub original: u8,
    pub meaning: Meaning,
    pub operands: [Operand; 2],
}

#[derive(Default)]
pub struct Watchpoints {
    /// By ascending offset.
    pub all: Vec<Watchpoint>,
    /// Where the pointer to its map is, if it is a `CmpLog` build.
    pub cmplog_pointer: Option<u64>,
}

fn is_qt_6(bytes: &[u8]) -> bool {
    memchr::memmem::find(bytes, b"libQt6Core.so").is_some()
}

/// The variable is not exported, but it is the first that a hook looks at, and the hooks are.
fn cmplog_pointer(bytes: &[u8]) -> Option<u64> {
    let file = elf::parse(bytes).ok()?;
    let symbol = |name| {
        let mut symbols = file.dynamic_symbols().chain(file.symbols());
        symbols.find(|symbol| symbol.is_definition() && symbol.name() == Ok(name))
    };
    if let Some(pointer) = symbol("__afl_cmp_map") {
        return Some(pointer.address());
    }
    let (hook, zeroed) = (symbol("__cmplog_ins_hook4")?, file.section_by_name(".bss")?);
    let text = file.section_by_name(".text")?;
    let code = text.data_range(hook.address(), hook.size()).ok()??;
    let instructions = arch::decode(code, hook.address())?;
    let first = instructions.iter().find_map(arch::global_address);
    first.filter(|address| address.wrapping_sub(zeroed.address()) < zeroed.size())
}

/// The comparisons in an ELF file, and its calls of functions that compare or read texts.
pub fn checks(bytes: &[u8]) -> io::Result<Watchpoints> {
    const OF_THE_FUZZER: [&str; 3] = ["__afl_", "__cmplog_", "__sanitizer_"];
    let (start, code) = elf::section(bytes, ".text")?;
    let (names, is_qt_6, mut points) = (
        elf::function_names(bytes)?,
        is_qt_6(bytes),
        Watchpoints::default(),
    );
    // The calls of hooks, whose meaning depends on the attributes of all.
    let mut calls = Vec::new();
    for function in elf::functions(bytes)? {
        let name = names.get(&function.start).unwrap_or(&"");
        let index =
            |address: u64| usize::try_from(address.wrapping_sub(start)).unwrap_or(usize::MAX);
        let instructions = code
            .get(index(function.start)..index(function.end))
            .filter(|_| !OF_THE_FUZZER.iter().any(|start| name.starts_with(start)))
            .and_then(|body| arch::decode(body, function.start))
            .unwrap_or_default();
        for (at, one) in instructions.iter().enumerate() {
            let callee = arch::call_target(one).and_then(|target| names.get(&target));
            let found = callee.map_or_else(
                || arch::comparison(&instructions[at..]),
                |name| functions::called(name, is_qt_6),
            );
            if let (Some((meaning, operands)), Ok(offset)) = (found, one.ip().try_into()) {
                let point = Watchpoint {
                    offset,
                    original: code[index(one.ip())],
                    meaning,
                    operands,
                };
                if meaning == Meaning::Hook {
                    calls.push((point, arch::third_argument(&instructions[..at])));
                } else {
                    points.all.push(point);
                }
            }
        }
    }
    points.cmplog_pointer = calls.first().and_then(|_| cmplog_pointer(bytes));
    let encoding = Encoding::of(calls.iter().filter_map(|(_, attribute)| *attribute));
    for (point, attribute) in calls {
        if let Some(meaning) = encoding.meaning(attribute) {
            points.all.push(Watchpoint { meaning, ..point });
        }
    }
    Ok(points.in_order())
}

/// The sinks that an ELF file has. Only its symbols are read. The runtime has wrappers for those of the C library.
pub fn sinks<'a>(file: &impl Object<'a>, data: impl ReadRef<'a>, is_qt_6: bool) -> Watchpoints {
    if elf::is_c_library(file) {
        return Watchpoints::default();
    }
    let defined = file.dynamic_symbols().filter(elf::is_function);
    let all = defined.filter_map(|symbol| {
        let (meaning, operands) = functions::entered(symbol.name().ok()?, is_qt_6)?;
        Some(Watchpoint {
            offset: symbol.address().try_into().ok()?,
            original: *elf::read_at(file, data, symbol.address(), 1)?.first()?,
            meaning,
            operands,
        })
    });
    let mut points = Watchpoints::default();
    points.all.extend(all);
    points.in_order()
}

impl Watchpoints {
    fn in_order(mut self) -> Self {
        self.all.sort_by_key(|point| point.offset);
        self.all.dedup_by_key(|point| point.offset);
        self
    }
}
