//! Finds where basic blocks start, by decoding each function from its first byte to its last.

use iced_x86::FlowControl::{ConditionalBranch, IndirectBranch, Return, UnconditionalBranch};
use iced_x86::Mnemonic;

use super::instructions::decode;

/// Tracks at which bytes of some code an instruction starts, and at which a block does.
pub struct BlockFinder<'a> {
    code: &'a [u8],
    starts_instruction: Vec<bool>,
    starts_block: Vec<bool>,
}

impl<'a> BlockFinder<'a> {
    pub fn new(code: &'a [u8]) -> Self {
        Self {
            code,
            starts_instruction: vec![false; code.len()],
            starts_block: vec![false; code.len()],
        }
    }

    /// Finds the blocks of the function at this offset in the code.
    pub fn add_function(&mut self, start: u64, length: u64) {
        let index = |address: u64| usize::try_from(address).unwrap_or(usize::MAX);
        let bytes = index(start)..index(start.saturating_add(length));
        let Some(instructions) = self.code.get(bytes).and_then(|code| decode(code, start)) else {
            return;
        };
        let (mut at_start, mut in_padding) = (true, false);
        for instruction in instructions {
            let is_trap = instruction.mnemonic() == Mnemonic::Int3;
            self.starts_instruction[index(instruction.ip())] = !is_trap;
            if in_padding && (is_trap || instruction.mnemonic() == Mnemonic::Nop) {
                continue;
            }
            self.starts_block[index(instruction.ip())] |= at_start;
            let flow = instruction.flow_control();
            // What follows a jump is reached from elsewhere, perhaps by a table or an exception.
            in_padding = matches!(flow, UnconditionalBranch | IndirectBranch | Return);
            at_start = in_padding || flow == ConditionalBranch;
            let target = index(instruction.near_branch_target());
            if matches!(flow, UnconditionalBranch | ConditionalBranch)
                && let Some(mark) = self.starts_block.get_mut(target)
            {
                *mark = true;
            }
        }
    }

    /// The offsets at which blocks start, in ascending order.
    pub fn starts(&self) -> impl Iterator<Item = usize> {
        (0..self.code.len()).filter(|at| self.starts_block[*at] && self.starts_instruction[*at])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn offsets(code: &[u8]) -> Vec<usize> {
        let mut finder = BlockFinder::new(code);
        finder.add_function(0, code.len() as u64);
        finder.starts().collect()
    }

    #[test]
    fn both_sides_of_a_branch_are_blocks() {
        // test edi, edi; je +2; inc eax; ret
        let code = [0x85, 0xff, 0x74, 0x02, 0xff, 0xc0, 0xc3];
        assert_eq!(offsets(&code), [0, 4, 6]);
    }

    #[test]
    fn code_after_padding_is_a_block() {
        // jmp rax; nop; nop; ret
        assert_eq!(offsets(&[0xff, 0xe0, 0x90, 0x90, 0xc3]), [0, 4]);
    }

    #[test]
    fn a_jump_over_a_prefix_gets_no_breakpoint() {
        // je +1; lock inc dword [rdi]; ret
        assert_eq!(offsets(&[0x74, 0x01, 0xf0, 0xff, 0x07, 0xc3]), [0, 2]);
    }

    #[test]
    fn a_function_with_data_in_it_is_left_alone() {
        assert_eq!(offsets(&[0xc3, 0x06, 0x07]), [0_usize; 0]);
    }
}
