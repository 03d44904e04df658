//! Decodes instructions, and reads calls and constant addresses from them.

use iced_x86::{Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic, OpKind, Register};

/// The instructions of some code at an address, unless it has data in it.
pub fn decode(code: &[u8], address: u64) -> Option<Vec<Instruction>> {
    let decoder = Decoder::with_ip(64, code, address, DecoderOptions::NONE);
    let valid = |one: Instruction| (!one.is_invalid()).then_some(one);
    decoder.into_iter().map(valid).collect()
}

/// Where a call or a jump leads: to a function, or through the entry of the GOT at this address.
pub fn call_target(instruction: &Instruction) -> Option<u64> {
    match instruction.flow_control() {
        FlowControl::Call | FlowControl::UnconditionalBranch => {
            Some(instruction.near_branch_target())
        }
        FlowControl::IndirectCall | FlowControl::IndirectBranch => global_address(instruction),
        _ => None,
    }
}

/// The address of the global variable that an instruction refers to.
pub fn global_address(instruction: &Instruction) -> Option<u64> {
    let is_relative = instruction.is_ip_rel_memory_operand();
    is_relative.then(|| instruction.ip_rel_memory_address())
}

/// The address of each stub in a PLT section, and that of its entry in the GOT.
pub fn plt_stubs(code: &[u8], address: u64) -> Vec<(u64, u64)> {
    let all = decode(code, address).unwrap_or_default();
    let stub = |(index, jump): (usize, &Instruction)| {
        let before = all[..index].last();
        let start = before.filter(|one| one.mnemonic() == Mnemonic::Endbr64);
        Some((start.unwrap_or(jump).ip(), global_address(jump)?))
    };
    all.iter().enumerate().filter_map(stub).collect()
}

/// The third argument of a call that follows these instructions, if the last eight set it to a constant.
pub fn third_argument(earlier: &[Instruction]) -> Option<u8> {
    let names_it = |one: &&Instruction| one.op0_register().full_register() == Register::RDX;
    let last = earlier.iter().rev().take(8).find(names_it)?;
    match last.mnemonic() {
        Mnemonic::Mov => last.try_immediate(1).ok()?.try_into().ok(),
        Mnemonic::Xor if last.op0_register() == last.op1_register() => Some(0),
        _ => None,
    }
}

/// The first four arguments of a call that follows these instructions, as far as they are numbers or
/// addresses that are loaded there.
pub fn constant_arguments(earlier: &[Instruction]) -> [Option<u64>; 4] {
    fn value_of(register: Register, earlier: &[Instruction]) -> Option<u64> {
        let sets_it = |one: &Instruction| one.op0_register().full_register() == register;
        let index = earlier.iter().rposition(sets_it)?;
        let last = &earlier[index];
        match (last.mnemonic(), last.op1_kind()) {
            (Mnemonic::Lea, _) => global_address(last),
            (Mnemonic::Mov, OpKind::Register) => {
                value_of(last.op1_register().full_register(), &earlier[..index])
            }
            (Mnemonic::Mov, _) => last.try_immediate(1).ok(),
            _ => None,
        }
    }
    let recent = &earlier[earlier.len().saturating_sub(32)..];
    [Register::RDI, Register::RSI, Register::RDX, Register::RCX]
        .map(|register| value_of(register, recent))
}

/// The constant addresses that some code loads after its last branch.
pub fn loaded_last(code: &[u8], start: u64) -> Vec<u64> {
    let mut addresses = Vec::new();
    for instruction in Decoder::with_ip(64, code, start, DecoderOptions::NONE) {
        match instruction.flow_control() {
            FlowControl::Next => addresses.extend(loaded_address(&instruction)),
            // A text may pass through a translation, or become a string object. The code ends
            // inside the frame's own call, which is therefore invalid.
            FlowControl::Call | FlowControl::IndirectCall | FlowControl::Exception => {}
            _ => addresses.clear(),
        }
    }
    addresses
}

/// The constant address that an instruction loads, such as that of a text or a callback.
pub fn loaded_address(instruction: &Instruction) -> Option<u64> {
    use OpKind::{Immediate32, Immediate32to64, Immediate64};
    let is_wide = |kind| matches!(kind, Immediate32 | Immediate32to64 | Immediate64);
    match instruction.mnemonic() {
        Mnemonic::Lea => global_address(instruction),
        // Only a program at a fixed address has these, and small numbers would land in its header.
        Mnemonic::Mov if is_wide(instruction.op1_kind()) => {
            Some(instruction.immediate(1)).filter(|address| *address >= 0x40_0000)
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn what_is_loaded_before_a_branch_is_no_argument() {
        // lea rsi, [rip+0x10]; jne +0; lea rdi, [rip+0x20]; mov edx, 0x401000; and most of a call
        let code = b"\x48\x8d\x35\x10\0\0\0\x75\0\x48\x8d\x3d\x20\0\0\0\xba\0\x10\x40\0\xe8\0\0\0";
        assert_eq!(super::loaded_last(code, 0x1000), [0x1030, 0x40_1000]);
    }
}
