//! Recognises compare instructions, and locates their operands and the arguments of calls.

use iced_x86::Register::{AH, BH, CH, DH};
use iced_x86::{ConditionCode, FlowControl, Instruction, Mnemonic, OpKind, Register};
use libc::{
    REG_R8, REG_R9, REG_RAX, REG_RBP, REG_RBX, REG_RCX, REG_RDI, REG_RDX, REG_RIP, REG_RSI, REG_RSP,
};
use pixelfuzz_protocol::watch::{Operand, Word, shape};

use crate::observation::{Meaning, Order};

/// The flags of a comparison are used within so many instructions, if at all.
const REACH: usize = 8;

/// Where a function takes the argument with this number, counted from 0.
pub fn argument(number: usize, width: u8) -> Word {
    let register = [REG_RDI, REG_RSI, REG_RDX, REG_RCX, REG_R8, REG_R9][number];
    Word {
        base: numbered(register),
        width,
        ..Word::default()
    }
}

/// The number that a [`Word`] has for an index into the signal context's registers.
fn numbered(register: i32) -> u8 {
    u8::try_from(register + 1).unwrap_or(0)
}

fn number_of(register: Register) -> Option<u8> {
    const FIRST: [i32; 8] = [
        REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
    ];
    let index = register.full_register().number();
    match register {
        Register::None => Some(0),
        Register::RIP => Some(numbered(REG_RIP)),
        _ if register.is_xmm() && index < 16 => Some(Word::VECTOR + u8::try_from(index).ok()?),
        _ if !register.is_gpr() => None,
        _ if index < FIRST.len() => Some(numbered(FIRST[index])),
        _ => Some(numbered(REG_R8 + i32::try_from(index).ok()? - 8)),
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
            let is_high = matches!(register, AH | BH | CH | DH);
            Word {
                base: number_of(register)?,
                shift: if is_high { 8 } else { 0 },
                ..plain
            }
        }
        OpKind::Memory if instruction.has_segment_prefix() => return None,
        OpKind::Memory if instruction.memory_base().size() == 4 => return None,
        OpKind::Memory => {
            let relative_to = instruction
                .is_ip_rel_memory_operand()
                .then(|| instruction.ip());
            let start = relative_to.unwrap_or(0);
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

/// The condition that the first instruction to use the flags tests, and whether it is signed.
fn tested_condition(later: &[Instruction]) -> Option<(Order, bool)> {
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

/// Whether a difference is joined with others, as when `a == b && c == d` is compiled without
/// a branch, by comparing `(a ^ b) | (c ^ d)` with 0.
fn is_joined(difference: &Instruction, later: &[Instruction]) -> bool {
    let result = difference.op0_register().full_register();
    let names_it = |one: &Instruction| {
        let operands = [one.op0_register(), one.op1_register()];
        operands.map(Register::full_register).contains(&result)
    };
    let is_or = |at: usize| later[at].mnemonic() == Mnemonic::Or;
    let goes_on = |one: &&Instruction| one.flow_control() == FlowControl::Next;
    let straight = later.iter().take(REACH).take_while(goes_on).count();
    let user = later[..straight].iter().position(names_it);
    let is_tested_or =
        |at| is_or(at) && matches!(tested_condition(&later[at + 1..]), Some((Order::Equal, _)));
    matches!(difference.mnemonic(), Mnemonic::Xor | Mnemonic::Sub)
        && result.is_gpr()
        && difference.op0_register() != difference.op1_register()
        && user.is_some_and(|user| is_or(user) && (user..straight).any(is_tested_or))
}

/// What the first instruction compares, if it is a comparison whose result the later ones use.
pub fn comparison(instructions: &[Instruction]) -> Option<(Meaning, [Operand; 2])> {
    use Mnemonic as M;
    let (first, later) = instructions.split_first()?;
    let real_width = match first.mnemonic() {
        M::Cmp | M::Sub | M::Xor | M::Test => None,
        M::Ucomisd | M::Comisd | M::Vucomisd | M::Vcomisd => Some(8),
        M::Ucomiss | M::Comiss | M::Vucomiss | M::Vcomiss => Some(4),
        _ => return None,
    };
    let (order, is_signed) = if is_joined(first, later) {
        (Order::Equal, true)
    } else if first.mnemonic() == M::Xor {
        return None;
    } else {
        tested_condition(later)?
    };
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
        M::Cmp | M::Sub | M::Xor => Meaning::Integers(order, is_signed),
        _ => real_width.map(|_| Meaning::Reals(order))?,
    };
    let operands = words.map(|value| Operand {
        shape: shape::NUMBER,
        value,
        length: Word::default(),
    });
    Some((meaning, operands))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::arch::instructions::decode;

    fn meaning(code: &[u8]) -> Option<Meaning> {
        comparison(&decode(code, 0).unwrap()).map(|(meaning, _)| meaning)
    }

    #[test]
    fn a_comparison_means_what_its_flags_are_asked() {
        // cmp edi, 5; mov eax, esi; ja
        let above = meaning(&[0x83, 0xff, 5, 0x89, 0xf0, 0x77, 0]);
        assert_eq!(above, Some(Meaning::Integers(Order::AtMost, false)));
        // ucomisd xmm0, xmm1; jp; jne
        let unequal = meaning(&[0x66, 0x0f, 0x2e, 0xc1, 0x7a, 0, 0x75, 0]);
        assert_eq!(unequal, Some(Meaning::Reals(Order::Equal)));
        // test dil, 8; sete al
        let masked = meaning(&[0x40, 0xf6, 0xc7, 8, 0x0f, 0x94, 0xc0]);
        assert_eq!(masked, Some(Meaning::Bits));
    }

    #[test]
    fn joined_differences_are_equalities() {
        // xor ecx, 5; xor esi, 7; xor eax, eax; or esi, ecx; sete al
        let code = [
            0x83, 0xf1, 5, 0x83, 0xf6, 7, 0x31, 0xc0, 0x09, 0xce, 0x0f, 0x94, 0xc0,
        ];
        let equality = Some(Meaning::Integers(Order::Equal, true));
        assert_eq!([meaning(&code), meaning(&code[3..])], [equality; 2]);
        assert_eq!([meaning(&code[6..]), meaning(&code[..10])], [None; 2]);
    }

    #[test]
    fn arithmetic_and_the_stacks_canary_are_no_comparisons() {
        // sub edi, 5; add eax, edi; je
        assert_eq!(meaning(&[0x83, 0xef, 5, 0x01, 0xf8, 0x74, 0]), None);
        // sub rax, fs:[0x28]; jne
        let canary = [0x64, 0x48, 0x2b, 0x04, 0x25, 0x28, 0, 0, 0, 0x75, 0];
        assert_eq!(meaning(&canary), None);
    }
}
