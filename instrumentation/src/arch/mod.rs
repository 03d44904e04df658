//! Everything in this crate that is particular to x86-64: decoding instructions, and the calling
//! convention. The numbers of the registers are shared with the runtime, and so come from the protocol.

mod blocks;
mod comparisons;
mod instructions;

pub use blocks::BlockFinder;
pub use comparisons::{argument, comparison};
pub use instructions::{
    call_target, constant_arguments, decode, global_address, loaded_address, loaded_last,
    plt_stubs, third_argument,
};
pub use pixelfuzz_protocol::arch::*;

pub const ARCHITECTURE: object::Architecture = object::Architecture::X86_64;
pub const NAME: &str = "x86-64";
/// How the file name of the dynamic loader begins.
pub const LOADER: &str = "ld-linux-x86-64";
/// The size of an address, and of a slot on the stack.
pub const ADDRESS_BYTES: u8 = 8;
