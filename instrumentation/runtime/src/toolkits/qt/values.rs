//! The values that Qt's getters return, and the part of `QObject` that its headers lay open.
//!
//! C++ returns an object with a destructor through a hidden first argument. Qt keeps these layouts
//! for a whole major version.

use core::ffi::{c_char, c_int};
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicI32, AtomicPtr, AtomicUsize};

use pixelfuzz_protocol::widgets::{Record, Toolkit};

use crate::supervisor;
use crate::toolkits::library::{Object, bytes, symbol, toolkit_functions};

toolkit_functions! {
    fn class_name(class: Object) -> *const c_char as "_ZNK11QMetaObject9classNameEv";
}

pub fn is_qt_6() -> bool {
    let versions = [Toolkit::Qt6 as u8, Toolkit::Quick6 as u8];
    supervisor::shared().is_some_and(|shared| versions.contains(&shared.toolkit.load(Relaxed)))
}

/// A `QRect`. Its right and bottom are inside it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Rectangle([c_int; 4]);

impl Rectangle {
    /// Its left, top, width and height in the window, where its parent begins at `[x, y]`.
    pub fn area(self, [x, y]: [i32; 2]) -> [i32; 4] {
        let [left, top, right, bottom] = self.0;
        [x + left, y + top, right - left + 1, bottom - top + 1]
    }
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

    /// The address of its first member, and their number.
    ///
    /// # Safety
    /// It must be a `QString` or a `QVector`.
    pub unsafe fn members(&self) -> (Object, usize) {
        // Qt 5 leaves the second field as it was. Its version is not known yet while a program starts.
        if !self.start.is_null() || self.block.is_null() {
            return (self.start, self.length);
        }
        // SAFETY: in Qt 5 the second `int` is the length, and the third word leads to the members.
        unsafe {
            let offset = *self.block.cast::<isize>().add(2);
            (self.block.byte_offset(offset), self.word(1) as usize)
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
        let units = unsafe {
            let (start, length) = string.members();
            slice::<u16>(start, length).iter().copied()
        };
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

pub unsafe fn is_a(object: Object, class: &[u8]) -> bool {
    // SAFETY: the object is live.
    unsafe { classes(object) }.any(|name| name == class)
}

/// A word of a live object's `QObjectData`, to which its own second word points.
unsafe fn data(object: Object, word: usize) -> *const usize {
    // SAFETY: the caller passes the number of a word that the headers lay open.
    unsafe { (*object.cast::<*const usize>().add(1)).add(word) }
}

pub unsafe fn parent(object: Object) -> Object {
    // SAFETY: the object is live, and the parent is the third word.
    unsafe { *data(object, 2) as Object }
}

pub unsafe fn is_widget(object: Object) -> bool {
    // SAFETY: the object is live, and `isWidget` is the first bit after the list of children.
    unsafe { *data(object, if is_qt_6() { 6 } else { 4 }) & 1 == 1 }
}

/// The children of a live object.
pub unsafe fn children<'a>(object: Object) -> impl Iterator<Item = Object> + 'a {
    // SAFETY: the children are the fourth word, and each is null or live.
    let all = unsafe { (*data(object, 3).cast::<Array>()).objects() };
    all.iter().copied().filter(|child| !child.is_null())
}

/// Those of them that are widgets.
pub unsafe fn child_widgets<'a>(object: Object) -> impl Iterator<Item = Object> + 'a {
    // SAFETY: the object is live, and so are its children.
    unsafe { children(object).filter(|child| is_widget(*child)) }
}

/// A virtual function. Its place in the table differs between versions, so it is looked for in the
/// table of a class whose own implementation is exported.
pub struct Virtual {
    /// The symbols of that table and that implementation, each ended by a zero.
    symbols: [&'static str; 2],
    addresses: [AtomicPtr<core::ffi::c_void>; 2],
    /// Counted from the start of the symbol, or 0 while it is not known.
    slot: AtomicUsize,
}

impl Virtual {
    /// An object points past the table's offset and type.
    const HEADER: usize = 2;
    const MOST_SLOTS: usize = 128;

    pub const fn new(table: &'static str, function: &'static str) -> Self {
        Self {
            symbols: [table, function],
            addresses: [const { AtomicPtr::new(core::ptr::null_mut()) }; 2],
            slot: AtomicUsize::new(0),
        }
    }

    /// The implementation in the class that it was found in.
    pub fn original(&self) -> Object {
        symbol(self.symbols[1], &self.addresses[1])
    }

    /// The implementation for a live object whose class has this function, or null.
    pub unsafe fn of(&self, object: Object) -> Object {
        let table = symbol(self.symbols[0], &self.addresses[0]).cast::<Object>();
        // SAFETY: the table has the function in it, so the search ends inside it.
        unsafe {
            if self.slot.load(Relaxed) == 0 && !table.is_null() && !self.original().is_null() {
                let slot = (0..Self::MOST_SLOTS).find(|slot| *table.add(*slot) == self.original());
                self.slot.store(slot.unwrap_or(0), Relaxed);
            }
            let slot = self.slot.load(Relaxed).checked_sub(Self::HEADER);
            slot.map(|slot| *(*object.cast::<*const Object>()).add(slot))
                .unwrap_or_default()
        }
    }
}
