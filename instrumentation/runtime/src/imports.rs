//! Redirects the calls that the loaded files make to a function of another file, by rewriting their GOT.
//!
//! Unlike a function that the runtime exports, this costs nothing until it is done.

use core::ffi::{CStr, c_char};

use libc::{Elf64_Rela, Elf64_Sym};

use crate::arch::{IMPORT_RELOCATIONS, PAGE};
use crate::loader::{self, LoadedFile};
use crate::system::call;

/// The tags of a dynamic section. Each table of relocations has one for its address and one for its size.
const NAMES: usize = 5;
const SYMBOLS: usize = 6;
const RELOCATIONS: [[usize; 2]; 2] = [[7, 8], [23, 2]];

/// The runtime's own calls are left alone.
///
/// # Safety
/// No other thread may run, and each replacement must have the type of the function with its name.
pub unsafe fn redirect(replacements: &[(&CStr, *const ())]) {
    // SAFETY: no file is loaded or unloaded meanwhile.
    unsafe {
        let own = loader::base_of(redirect as *const () as usize);
        for file in loader::files().filter(|file| Some(file.base) != own) {
            redirect_in(file, replacements);
        }
    }
}

unsafe fn redirect_in(file: &LoadedFile, replacements: &[(&CStr, *const ())]) -> Option<()> {
    // SAFETY: the loader has read the same tables, and has written to the same slots.
    unsafe {
        let value = |tag: usize| {
            let entries = (0..).map(|index| *(file.dynamic as *const [usize; 2]).add(index));
            entries
                .take_while(|[tag, _]| *tag != 0)
                .find(|[one, _]| *one == tag)
                .map(|[_, value]| value)
        };
        // The loader has added the base already, unless the section is read-only.
        let address = |tag| value(tag).map(|at| if at < file.base { at + file.base } else { at });
        let (names, symbols) = (address(NAMES)?, address(SYMBOLS)? as *const Elf64_Sym);
        let tables = RELOCATIONS.into_iter().filter_map(|[start, size]| {
            let count = value(size)? / size_of::<Elf64_Rela>();
            Some(core::slice::from_raw_parts(
                address(start)? as *const Elf64_Rela,
                count,
            ))
        });
        for relocation in tables
            .flatten()
            .filter(|one| IMPORT_RELOCATIONS.contains(&(one.r_info as u32)))
        {
            let symbol = &*symbols.add((relocation.r_info >> 32) as usize);
            let name = CStr::from_ptr((names + symbol.st_name as usize) as *const c_char);
            let slot = file.base + relocation.r_offset as usize;
            if let Some((_, replacement)) = replacements.iter().find(|(wanted, _)| *wanted == name)
                && call!(
                    SYS_mprotect,
                    slot - slot % PAGE,
                    PAGE,
                    libc::PROT_READ | libc::PROT_WRITE
                ) == 0
            {
                *(slot as *mut *const ()) = *replacement;
            }
        }
    }
    Some(())
}

/// The address of the function that the program calls by a name. A program at a fixed address has a stub of
/// its own stand for a function whose address it takes, and that stub goes through the GOT.
pub fn definition_of(name: &CStr) -> usize {
    const WITH_SYMBOL: core::ffi::c_int = 1;
    // SAFETY: the name is a C string, and zeroes are a valid `Dl_info`.
    unsafe {
        let first = libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr());
        let (mut place, mut symbol) = (core::mem::zeroed(), core::ptr::null::<Elf64_Sym>());
        libc::dladdr1(first, &raw mut place, (&raw mut symbol).cast(), WITH_SYMBOL);
        let is_defined = symbol.as_ref().is_some_and(|symbol| symbol.st_shndx != 0);
        (if is_defined {
            first
        } else {
            libc::dlsym(libc::RTLD_NEXT, name.as_ptr())
        }) as usize
    }
}
