//! The values that Qt's getters return, and the part of `QObject` that its headers lay open.
//!
//! C++ returns an object with a destructor through a hidden first argument. Qt keeps these layouts
//! for a whole major version.

use core::ffi::{c_char, c_int};
use core::sync::atomic::AtomicI32;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};

use pixelfuzz_protocol::widgets::{Record, Toolkit};

use crate::supervisor;
use crate::toolkits::library::{Object, bytes, toolkit_functions};

toolkit_functions! {
    fn class_name(class: Object) -> *const c_char as "_ZNK11QMetaObject9classNameEv";
}

fn is_qt_6() -> bool {
    supervisor::shared().is_some_and(|shared| shared.toolkit.load(Relaxed) == Toolkit::Qt6 as u8)
}

/// A `QString`, a `QByteArray` or a `QList`. Qt 5 uses only the first field.
#[repr(C)]
pub struct Array {
    /// A block from `malloc` that begins with a count of its owners, or with -1 if it is static.
    block: Object,
    start: Object,
    length: usize,
}

impl Array {
    /// What `getter` constructs. It stays empty if the getter is missing.
    pub fn from(getter: impl FnOnce(*mut Self)) -> Self {
        let mut array = Self {
            block: core::ptr::null_mut(),
            start: core::ptr::null_mut(),
            length: 0,
        };
        getter(&raw mut array);
        array
    }

    /// # Safety
    /// It must have a block, with this many `int`s and more at its start.
    unsafe fn word(&self, index: usize) -> c_int {
        // SAFETY: the caller vouches for it.
        unsafe { *self.block.cast::<c_int>().add(index) }
    }

    /// # Safety
    /// It must be a list of pointers.
    pub unsafe fn objects(&self) -> &[Object] {
        // SAFETY: in Qt 5 the third and fourth `int` bound the used part of the array after them.
        unsafe {
            if is_qt_6() || self.block.is_null() {
                return slice(self.start, self.length);
            }
            let (begin, end) = (self.word(2) as usize, self.word(3) as usize);
            let first = self.block.cast::<Object>().add(2 + begin);
            slice(first.cast(), end - begin)
        }
    }

    /// # Safety
    /// It must be a `QString`.
    unsafe fn units(&self) -> &[u16] {
        // SAFETY: in Qt 5 the second `int` is the length, and the third word leads to the text.
        unsafe {
            if is_qt_6() || self.block.is_null() {
                return slice(self.start, self.length);
            }
            let offset = *self.block.cast::<isize>().add(2);
            slice(self.block.byte_offset(offset), self.word(1) as usize)
        }
    }
}

impl Drop for Array {
    fn drop(&mut self) {
        // SAFETY: we are one of the owners, and no member has a destructor.
        unsafe {
            let owners = self.block.cast::<AtomicI32>().as_ref();
            if owners
                .is_some_and(|count| count.load(Relaxed) > 0 && count.fetch_sub(1, SeqCst) == 1)
            {
                libc::free(self.block);
            }
        }
    }
}

unsafe fn slice<'a, T>(start: Object, length: usize) -> &'a [T] {
    if length == 0 {
        return &[];
    }
    // SAFETY: the caller passes the bounds of a live array.
    unsafe { core::slice::from_raw_parts(start.cast(), length) }
}

/// The start of a `QString`, in UTF-8.
pub struct Utf8<const N: usize> {
    bytes: [u8; N],
    length: usize,
}

pub type Name = Utf8<256>;
pub type Document = Utf8<{ Record::LONGEST_TEXT as usize }>;
pub type Getter = unsafe fn(*mut Array, Object);

impl<const N: usize> Utf8<N> {
    pub const EMPTY: Self = Self {
        bytes: [0; N],
        length: 0,
    };

    /// # Safety
    /// `getter` must construct a `QString`, or nothing.
    pub unsafe fn from(getter: impl FnOnce(*mut Array)) -> Self {
        let (string, mut text) = (Array::from(getter), Self::EMPTY);
        // SAFETY: the caller vouches for the type.
        let units = unsafe { string.units() }.iter().copied();
        for character in char::decode_utf16(units).map(|read| read.unwrap_or('?')) {
            let Some(room) = text.bytes[text.length..].get_mut(..character.len_utf8()) else {
                break;
            };
            text.length += character.encode_utf8(room).len();
        }
        text
    }

    /// # Safety
    /// `getter` must be a method of `object` that returns a `QString`.
    pub unsafe fn of(getter: Getter, object: Object) -> Self {
        // SAFETY: the caller vouches for both.
        unsafe { Self::from(|result| getter(result, object)) }
    }

    /// The text as a label shows it: `&` marks a mnemonic, and a tab begins a shortcut.
    pub fn shown(self) -> Self {
        let (mut shown, mut is_escaped) = (Self::EMPTY, false);
        for &byte in self.bytes().iter().take_while(|byte| **byte != b'\t') {
            is_escaped = byte == b'&' && !is_escaped;
            if !is_escaped {
                shown.bytes[shown.length] = byte;
                shown.length += 1;
            }
        }
        shown
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.length]
    }
}

/// The names of a live object's class and its ancestors, the most special first.
pub unsafe fn classes(object: Object) -> impl Iterator<Item = &'static [u8]> {
    // SAFETY: `metaObject` is the first virtual function, and its result begins with its parent.
    unsafe {
        let class = (**object.cast::<*const unsafe extern "C" fn(Object) -> Object>())(object);
        let parent = |class: &Object| Some(*class.cast::<Object>()).filter(|next| !next.is_null());
        core::iter::successors(Some(class), parent).map(|class| bytes(class_name(class)))
    }
}

/// The children of a live object that are widgets.
pub unsafe fn child_widgets<'a>(object: Object) -> impl Iterator<Item = Object> + 'a {
    // SAFETY: an object's second word is its `QObjectData`. There the children are the fourth
    // word, and `isWidget` is the first bit after them.
    unsafe {
        let children = |object: Object| (*object.cast::<*const usize>().add(1)).add(3);
        let flags = move |object| *children(object).add(if is_qt_6() { 3 } else { 1 });
        let list = &*children(object).cast::<Array>();
        let all = list.objects().iter().copied();
        all.filter(move |child| !child.is_null() && flags(*child) & 1 == 1)
    }
}
