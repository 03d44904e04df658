//! Finding the instructions of a file that are worth watching.

use std::collections::HashMap;
use std::io;

use iced_x86::{ConditionCode, FlowControl, Instruction, Mnemonic, OpKind, Register};
use object::{
    Object, ObjectSection, ObjectSymbol, ObjectSymbolTable, RelocationTarget, SymbolKind,
};
use pixelfuzz_protocol::watch::{Operand, Word, shape};

use super::Order;
use super::functions::{self, Meaning};
use crate::coverage::blocks;

/// The flags of a comparison are used within so many instructions, if at all.
const REACH: usize = 8;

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

/// A [`Word`]'s number for one of libc's.
pub fn numbered(register: i32) -> u8 {
    u8::try_from(register + 1).unwrap_or(0)
}

fn number_of(register: Register) -> Option<u8> {
    use libc::{
        REG_R8, REG_RAX, REG_RBP, REG_RBX, REG_RCX, REG_RDI, REG_RDX, REG_RIP, REG_RSI, REG_RSP,
    };
    const FIRST: [i32; 8] = [
        REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
    ];
    let index = register.full_register().number();
    match register {
        Register::None => Some(0),
        Register::RIP => Some(numbered(REG_RIP)),
        _ if register.is_xmm() && index < 16 => Some(Word::XMM + u8::try_from(index).ok()?),
        _ if !register.is_gpr() => None,
        _ => Some(numbered(
            FIRST
                .get(index)
                .copied()
                .unwrap_or(REG_R8 + i32::try_from(index).ok()? - 8),
        )),
    }
}

#[expect(
    clippy::cast_possible_truncation,
    reason = "constants have 32 bits and a sign"
)]
fn word(instruction: &Instruction, operand: u32, width: u8) -> Option<Word> {
    let plain = Word {
        width,
        ..Word::default()
    };
    Some(match instruction.op_kind(operand) {
        OpKind::Register => {
            let register = instruction.op_register(operand);
            let is_high = matches!(
                register,
                Register::AH | Register::BH | Register::CH | Register::DH
            );
            Word {
                base: number_of(register)?,
                shift: if is_high { 8 } else { 0 },
                ..plain
            }
        }
        OpKind::Memory
            if instruction.has_segment_prefix() || instruction.memory_base().size() == 4 =>
        {
            return None;
        }
        OpKind::Memory => {
            let start = if instruction.is_ip_rel_memory_operand() {
                instruction.ip()
            } else {
                0
            };
            Word {
                displacement: instruction.memory_displacement64().wrapping_sub(start) as i32,
                base: number_of(instruction.memory_base())?,
                index: number_of(instruction.memory_index())?,
                scale: instruction.memory_index_scale() as u8,
                is_loaded: 1,
                ..plain
            }
        }
        _ => Word {
            displacement: instruction.try_immediate(operand).ok()? as i32,
            ..plain
        },
    })
}

/// What the first instruction that uses the flags asks of them, and whether with a sign.
fn question(later: &[Instruction]) -> Option<(Order, bool)> {
    use ConditionCode as C;
    for instruction in later.iter().take(REACH) {
        return match instruction.condition_code() {
            C::e | C::ne => Some((Order::Equal, true)),
            C::b | C::ae => Some((Order::Less, false)),
            C::be | C::a => Some((Order::AtMost, false)),
            C::l | C::ge | C::s | C::ns => Some((Order::Less, true)),
            C::le | C::g => Some((Order::AtMost, true)),
            // Reals are first asked whether they are numbers at all.
            C::p | C::np => continue,
            _ if instruction.mnemonic() == Mnemonic::Sbb => Some((Order::Less, false)),
            _ if instruction.rflags_modified() == 0
                && instruction.flow_control() == FlowControl::Next =>
            {
                continue;
            }
            _ => None,
        };
    }
    None
}

/// For the first instruction, if it compares something and the later ones act on that.
fn comparison(instructions: &[Instruction]) -> Option<(Meaning, [Operand; 2])> {
    use Mnemonic as M;
    let (first, later) = instructions.split_first()?;
    let real_width = match first.mnemonic() {
        M::Cmp | M::Sub | M::Test => None,
        M::Ucomisd | M::Comisd | M::Vucomisd | M::Vcomisd => Some(8),
        M::Ucomiss | M::Comiss | M::Vucomiss | M::Vcomiss => Some(4),
        _ => return None,
    };
    let (order, is_signed) = question(later)?;
    let size = match first.op0_kind() {
        OpKind::Register => first.op0_register().size(),
        _ => first.memory_size().size(),
    };
    let width = real_width.or(size.try_into().ok())?;
    let mut words = [word(first, 0, width)?, word(first, 1, width)?];
    let meaning = match first.mnemonic() {
        M::Test if words[0] == words[1] => {
            words[1] = Word {
                width,
                ..Word::default()
            };
            Meaning::Integers(order, is_signed)
        }
        M::Test if order == Order::Equal => Meaning::Bits,
        M::Cmp | M::Sub => Meaning::Integers(order, is_signed),
        _ => real_width.map(|_| Meaning::Reals(order))?,
    };
    Some((
        meaning,
        words.map(|value| Operand {
            shape: shape::NUMBER,
            value,
            length: Word::default(),
        }),
    ))
}

/// The third argument of a hook has 1 for equal, 2 for greater, 4 for less and 8 for reals.
fn hook(earlier: &[Instruction]) -> Meaning {
    let sets_it = |one: &&Instruction| one.op0_register().full_register() == Register::RDX;
    let last = earlier.iter().rev().take(REACH).find(sets_it);
    let attributes = last
        .and_then(|one| one.try_immediate(1).ok())
        .filter(|bits| *bits < 16)
        .unwrap_or(0);
    let order = match attributes & 7 {
        3 | 4 => Order::Less,
        2 | 5 => Order::AtMost,
        _ => Order::Equal,
    };
    if attributes < 8 {
        Meaning::Integers(order, true)
    } else {
        Meaning::Reals(order)
    }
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
    let mut has_hook = false;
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
            if let (Some((mut meaning, operands)), Ok(offset)) = (found, one.ip().try_into()) {
                if meaning == Meaning::Hook {
                    (meaning, has_hook) = (hook(&instructions[..at]), true);
                }
                spots.all.push(Spot {
                    offset,
                    original: code[index(one.ip())],
                    meaning,
                    operands,
                });
            }
        }
    }
    spots.cmplog_pointer = has_hook.then(|| cmplog_pointer(bytes)).flatten();
    Ok(spots.in_order())
}

/// The sinks that an ELF file has. Only its symbols are read.
pub fn sinks<'a>(file: &impl Object<'a>, read: impl Fn(u64) -> Option<u8>, is_qt_6: bool) -> Spots {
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

#[cfg(test)]
mod tests {
    use super::*;

    fn meaning(code: &[u8]) -> Option<Meaning> {
        comparison(&blocks::decode(code, 0).unwrap()).map(|(meaning, _)| meaning)
    }

    #[test]
    fn a_comparison_means_what_its_flags_are_asked() {
        // cmp edi, 5; mov eax, esi; ja
        assert_eq!(
            meaning(&[0x83, 0xff, 5, 0x89, 0xf0, 0x77, 0]),
            Some(Meaning::Integers(Order::AtMost, false))
        );
        // ucomisd xmm0, xmm1; jp; jne
        assert_eq!(
            meaning(&[0x66, 0x0f, 0x2e, 0xc1, 0x7a, 0, 0x75, 0]),
            Some(Meaning::Reals(Order::Equal))
        );
        // test dil, 8; sete al
        assert_eq!(
            meaning(&[0x40, 0xf6, 0xc7, 8, 0x0f, 0x94, 0xc0]),
            Some(Meaning::Bits)
        );
    }

    #[test]
    fn arithmetic_and_the_stacks_canary_are_no_comparisons() {
        // sub edi, 5; add eax, edi; je
        assert_eq!(meaning(&[0x83, 0xef, 5, 0x01, 0xf8, 0x74, 0]), None);
        // sub rax, fs:[0x28]; jne
        assert_eq!(
            meaning(&[0x64, 0x48, 0x2b, 0x04, 0x25, 0x28, 0, 0, 0, 0x75, 0]),
            None
        );
    }
}
