//! Swaps the program's classes for copies with probes, as they are loaded.

use core::ffi::{c_char, c_void};
use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::{AtomicBool, AtomicPtr};

use pixelfuzz_protocol::Shared;
use pixelfuzz_protocol::classes::{ClassHeader, ClassTable};
use pixelfuzz_protocol::lines::CLASS;

use super::{agent, jni};
use crate::foreign::{Object, bytes, foreign_functions, handle};
use crate::{sources, supervisor};

foreign_functions! {
    in handle(c"libjvm.so");
    fn define(environment: Object, name: *const c_char, loader: Object, class: *const u8, length: i32, domain: Object, source: *const c_char) -> Object as "JVM_DefineClassWithSource";
}

/// It is set once the agent can take the calls of probes.
static TABLE: AtomicPtr<ClassHeader> = AtomicPtr::new(core::ptr::null_mut());

fn view(start: *const ClassHeader) -> Option<ClassTable<'static>> {
    // SAFETY: the supervisor sized the segment, and it is never detached.
    (!start.is_null()).then(|| unsafe { ClassTable::at(start) })
}

fn start_agent(shared: &Shared) {
    // SAFETY: the segment begins with a header.
    let fixed = |start: *const ClassHeader| unsafe { &*start }.fixed_bytes.load(SeqCst);
    let has_classes = shared.sources.has_classes.load(SeqCst);
    let start = has_classes.then(|| sources::attach(shared.sources.classes.load(SeqCst), fixed));
    let start = start.flatten().unwrap_or_default();
    if agent::start(view(start).map_or(&[], |table| table.hits)) {
        TABLE.store(start, SeqCst);
    }
}

/// Every class loader that is written in Java ends in this call from `libjava` to the machine.
#[unsafe(export_name = "JVM_DefineClassWithSource")]
unsafe extern "C" fn define_class(
    environment: *mut c_void,
    name: *const c_char,
    loader: Object,
    mut class: *const u8,
    mut length: i32,
    domain: Object,
    source: *const c_char,
) -> Object {
    static HAS_BEGUN: AtomicBool = AtomicBool::new(false);
    // SAFETY: both texts are null or C strings, and the class has that length. The machine only reads
    // the class that it is given.
    unsafe {
        let is_from_file = bytes(source).starts_with(b"file:") && length > 0;
        if let Some(shared) = supervisor::shared().filter(|_| is_from_file) {
            if !HAS_BEGUN.swap(true, SeqCst) {
                jni::join(environment);
                start_agent(shared);
            }
            sources::list(CLASS, &[bytes(name), b" ", bytes(source)]);
            let plain = core::slice::from_raw_parts(class, length as usize);
            if let Some(copy) = view(TABLE.load(SeqCst)).and_then(|table| table.with_probes(plain))
            {
                (class, length) = (copy.as_ptr().cast(), copy.len() as i32);
            }
        }
        define(environment, name, loader, class, length, domain, source)
    }
}
