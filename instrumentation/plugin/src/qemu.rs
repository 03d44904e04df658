//! The part of `qemu-plugin.h` that is used, in its versions 1 to 7.
//!
//! Only version 7 has changed any of it: its callback for translations takes a pointer of the
//! plugin's own after the block, in place of the plugin's id before it.

use std::ffi::{c_int, c_uint, c_void};
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;

use pixelfuzz_protocol::INTERFACE_VARIABLE;

/// QEMU reads this once it has loaded the plugin, and takes only a narrow range.
#[unsafe(export_name = "qemu_plugin_version")]
static VERSION: AtomicI32 = AtomicI32::new(1);

#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn() = choose_version;

extern "C" fn choose_version() {
    if let Ok(Ok(version)) = std::env::var(INTERFACE_VARIABLE).map(|text| text.parse()) {
        VERSION.store(version, Relaxed);
    }
}

const READS_NO_REGISTERS: c_int = 0;

/// It gets the number of the thread, and the word that it was registered with.
type OnRun = extern "C" fn(c_uint, u64);

unsafe extern "C" {
    fn qemu_plugin_register_vcpu_tb_trans_cb(
        id: u64,
        callback: extern "C" fn(*mut c_void, *mut c_void),
        own: usize,
    );
    fn qemu_plugin_register_vcpu_tb_exec_cb(
        block: *mut c_void,
        callback: OnRun,
        flags: c_int,
        own: u64,
    );
    fn qemu_plugin_tb_vaddr(block: *mut c_void) -> u64;
    fn qemu_plugin_tb_get_insn(block: *mut c_void, index: usize) -> *mut c_void;
    fn qemu_plugin_insn_haddr(instruction: *mut c_void) -> usize;
}

/// A block that QEMU is translating just now.
#[derive(Clone, Copy)]
pub struct Translation(*mut c_void);

impl Translation {
    pub fn guest_address(self) -> u64 {
        // SAFETY: the block is valid during its callback.
        unsafe { qemu_plugin_tb_vaddr(self.0) }
    }

    /// Where QEMU's own process has its first instruction.
    pub fn host_address(self) -> usize {
        // SAFETY: the block is valid during its callback, and has an instruction.
        unsafe { qemu_plugin_insn_haddr(qemu_plugin_tb_get_insn(self.0, 0)) }
    }

    pub fn on_each_run(self, callback: OnRun, word: u64) {
        // SAFETY: the block is valid during its callback, and QEMU only hands the word back.
        unsafe { qemu_plugin_register_vcpu_tb_exec_cb(self.0, callback, READS_NO_REGISTERS, word) }
    }
}

pub fn follow_translations(id: u64) {
    extern "C" fn callback(first: *mut c_void, second: *mut c_void) {
        let has_new_form = VERSION.load(Relaxed) >= 7;
        crate::on_translation(Translation(if has_new_form { first } else { second }));
    }
    // SAFETY: both forms of the callback take two words, and older versions ignore the third argument.
    unsafe { qemu_plugin_register_vcpu_tb_trans_cb(id, callback, 0) }
}
