//! Calls into Java. A call of a method that its object lacks, or that throws, gives zero or null.
//!
//! Only Java's own threads call this, from within a native method, until whose end each [`Ref`] lives.

use core::ffi::{CStr, c_void};
use core::ops::Deref;
use core::ptr::null_mut;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU8};

use crate::foreign::Object;

/// The places of functions in the table of a `JNIEnv`, which the specification fixes.
mod slot {
    pub const DEFINE_CLASS: usize = 5;
    pub const FIND_CLASS: usize = 6;
    pub const THROW: usize = 13;
    pub const EXCEPTION_OCCURRED: usize = 15;
    pub const EXCEPTION_CLEAR: usize = 17;
    pub const PUSH_LOCAL_FRAME: usize = 19;
    pub const POP_LOCAL_FRAME: usize = 20;
    pub const NEW_GLOBAL_REF: usize = 21;
    pub const IS_SAME_OBJECT: usize = 24;
    pub const NEW_LOCAL_REF: usize = 25;
    pub const ALLOC_OBJECT: usize = 27;
    pub const NEW_OBJECT: usize = 30;
    pub const IS_INSTANCE_OF: usize = 32;
    pub const GET_METHOD_ID: usize = 33;
    pub const GET_FIELD_ID: usize = 94;
    pub const GET_STATIC_METHOD_ID: usize = 113;
    pub const GET_STATIC_FIELD_ID: usize = 144;
    pub const GET_STATIC_OBJECT_FIELD: usize = 145;
    pub const SET_STATIC_OBJECT_FIELD: usize = 154;
    pub const GET_STRING_LENGTH: usize = 164;
    pub const NEW_STRING_UTF: usize = 167;
    pub const GET_ARRAY_LENGTH: usize = 171;
    pub const GET_OBJECT_ARRAY_ELEMENT: usize = 173;
    pub const REGISTER_NATIVES: usize = 215;
    pub const GET_JAVA_VM: usize = 219;
    pub const GET_STRING_REGION: usize = 220;
    pub const NEW_WEAK_GLOBAL_REF: usize = 226;
    pub const DELETE_WEAK_GLOBAL_REF: usize = 227;
    pub const NEW_DIRECT_BYTE_BUFFER: usize = 229;
    /// What is added to the place of a call for its static twin.
    pub const STATIC: usize = 80;
    /// This one is in the table of a `JavaVM`.
    pub const GET_ENV: usize = 6;
}
const VERSION: usize = 0x1_0006;

static MACHINE: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
/// What a handler of the program has thrown during the current event.
static THROWN: AtomicPtr<c_void> = AtomicPtr::new(null_mut());

/// Calls a function in the table of a `JNIEnv` or a `JavaVM`.
///
/// # Safety
/// The arguments must be those of the function. None that is used here takes or gives floating-point
/// numbers, so all of them pass through the same registers.
unsafe fn call_in(owner: Object, slot: usize, arguments: &[usize]) -> usize {
    type Function = unsafe extern "C" fn(Object, usize, usize, usize, usize) -> usize;
    let [a, b, c, d] = core::array::from_fn(|index| arguments.get(index).copied().unwrap_or(0));
    // SAFETY: the owner begins with a pointer to its table.
    unsafe { (*(*owner.cast::<*const Function>()).add(slot))(owner, a, b, c, d) }
}

/// Calls a function of this thread's `JNIEnv`, with the contract of [`call_in`].
unsafe fn call(slot: usize, arguments: &[usize]) -> usize {
    let mut environment = null_mut();
    // SAFETY: `join` has found the machine, which gives an environment to each of its threads.
    unsafe {
        let place = (&raw mut environment) as usize;
        call_in(MACHINE.load(Relaxed), slot::GET_ENV, &[place, VERSION]);
        call_in(environment, slot, arguments)
    }
}

/// Like [`call`], for a function that may throw. The exception is kept for [`rethrow`] if it `counts`.
unsafe fn attempt(slot: usize, arguments: &[usize], counts: bool) -> usize {
    // SAFETY: the caller vouches for the arguments, and the other two functions take none.
    unsafe {
        let result = call(slot, arguments);
        let thrown = call(slot::EXCEPTION_OCCURRED, &[]) as Object;
        if thrown.is_null() {
            return result;
        }
        call(slot::EXCEPTION_CLEAR, &[]);
        if counts {
            let _ = THROWN.compare_exchange(null_mut(), thrown, Relaxed, Relaxed);
        }
        0
    }
}

/// Comes before all else, with a live `JNIEnv`.
pub unsafe fn join(environment: Object) {
    // SAFETY: the function writes one pointer.
    unsafe { call_in(environment, slot::GET_JAVA_VM, &[MACHINE.as_ptr() as usize]) };
}

/// Whether a handler has thrown during this event, so that no other may run.
pub fn has_thrown() -> bool {
    !THROWN.load(Relaxed).is_null()
}

/// Lets a handler's exception go on to the event thread, as it would have. The native method must end then.
pub fn rethrow() {
    let thrown = THROWN.swap(null_mut(), Relaxed);
    if !thrown.is_null() {
        // SAFETY: the exception was caught within this native method.
        unsafe { call(slot::THROW, &[thrown as usize]) };
    }
}

/// Frees the references that some work makes.
pub fn with_frame(work: impl FnOnce()) {
    // SAFETY: the work cannot return a reference.
    unsafe {
        call(slot::PUSH_LOCAL_FRAME, &[16]);
        work();
        call(slot::POP_LOCAL_FRAME, &[]);
    }
}

/// Defines a class beside those of Java's library.
pub fn define_class(name: &CStr, file: &[u8]) -> Ref {
    let arguments = [
        name.as_ptr() as usize,
        0,
        file.as_ptr() as usize,
        file.len(),
    ];
    // SAFETY: a null loader is that of the library.
    Ref::of(unsafe { attempt(slot::DEFINE_CLASS, &arguments, false) })
}

/// Gives a class the native method with a name and a signature.
///
/// # Safety
/// The function must take the environment, the instance and the method's arguments.
pub unsafe fn register(class: Ref, [name, signature]: [&CStr; 2], function: *const ()) {
    let method = [name.as_ptr().cast(), signature.as_ptr().cast(), function];
    // SAFETY: that is the layout of a `JNINativeMethod`.
    unsafe {
        attempt(
            slot::REGISTER_NATIVES,
            &[class.raw(), method.as_ptr() as usize, 1],
            false,
        )
    };
}

/// Sets a static `ByteBuffer` of a class, which must have that field.
pub fn set_buffer(class: Ref, name: &CStr, memory: &'static [AtomicU8]) {
    let [name, kind] = [name, c"Ljava/nio/ByteBuffer;"].map(|text| text.as_ptr() as usize);
    // SAFETY: the memory stays mapped, and atomics may be changed by anyone.
    unsafe {
        let field = call(slot::GET_STATIC_FIELD_ID, &[class.raw(), name, kind]);
        let buffer = call(
            slot::NEW_DIRECT_BYTE_BUFFER,
            &[memory.as_ptr() as usize, memory.len()],
        );
        call(slot::SET_STATIC_OBJECT_FIELD, &[class.raw(), field, buffer]);
    }
}

/// Reads a static field with a name and a signature, which the class must have.
pub fn static_field(class: &Class, names: [&CStr; 2]) -> Ref {
    let (class, [name, kind]) = (class.get().raw(), names.map(|text| text.as_ptr() as usize));
    // SAFETY: the class is live, and both texts end in a zero.
    Ref::of(unsafe {
        let field = call(slot::GET_STATIC_FIELD_ID, &[class, name, kind]);
        call(slot::GET_STATIC_OBJECT_FIELD, &[class, field])
    })
}

/// An instance of a class that needs no constructor.
pub fn allocate(class: Ref) -> Ref {
    // SAFETY: the class is live.
    Ref::of(unsafe { attempt(slot::ALLOC_OBJECT, &[class.raw()], false) })
}

pub fn string(text: &CStr) -> Ref {
    // SAFETY: the text ends in a zero.
    Ref::of(unsafe { attempt(slot::NEW_STRING_UTF, &[text.as_ptr() as usize], false) })
}

/// A reference to an object, or null.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Ref(Object);

impl Ref {
    pub const NULL: Self = Self(null_mut());

    /// The reverse of [`Self::object`], within the same native method.
    pub unsafe fn from_object(object: Object) -> Self {
        Self(object)
    }

    pub fn object(self) -> Object {
        self.0
    }

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// Itself unless it is null.
    pub fn or(self, other: impl FnOnce() -> Self) -> Self {
        if self.is_null() { other() } else { self }
    }

    pub fn is(self, other: Self) -> bool {
        // SAFETY: both are null or live.
        bool::of(unsafe { call(slot::IS_SAME_OBJECT, &[self.raw(), other.raw()]) })
    }

    pub fn is_a(self, class: &Class) -> bool {
        let class = if self.is_null() { self } else { class.get() };
        // SAFETY: both are live.
        !class.is_null()
            && bool::of(unsafe { call(slot::IS_INSTANCE_OF, &[self.raw(), class.raw()]) })
    }

    /// The members of an array of objects.
    pub fn members(self) -> impl DoubleEndedIterator<Item = Self> {
        static ARRAY: Class = Class::named(c"[Ljava/lang/Object;");
        // SAFETY: it is such an array, and each index is within it.
        let length = self
            .is_a(&ARRAY)
            .then(|| unsafe { call(slot::GET_ARRAY_LENGTH, &[self.raw()]) });
        (0..length.map_or(0, i32::of)).map(move |index| {
            // SAFETY: see above.
            Self::of(unsafe { call(slot::GET_OBJECT_ARRAY_ELEMENT, &[self.raw(), index.raw()]) })
        })
    }

    /// As much of a string as fits.
    pub fn text<const N: usize>(self) -> Utf8<N> {
        let (mut units, mut text) = ([0_u16; N], Utf8([0; N], 0));
        if !self.is_a(&STRING) {
            return text;
        }
        // SAFETY: it is a string, and no more of it is copied than it has and than fits.
        let length = unsafe {
            let length = (i32::of(call(slot::GET_STRING_LENGTH, &[self.raw()])) as usize).min(N);
            let buffer = units.as_mut_ptr() as usize;
            call(slot::GET_STRING_REGION, &[self.raw(), 0, length, buffer]);
            length
        };
        for character in char::decode_utf16(units[..length].iter().copied()).flatten() {
            let Some(room) = text.0.get_mut(text.1..text.1 + character.len_utf8()) else {
                break;
            };
            text.1 += character.encode_utf8(room).len();
        }
        text
    }
}

/// The contents of a string.
pub struct Utf8<const N: usize>([u8; N], usize);

impl<const N: usize> Deref for Utf8<N> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0[..self.1]
    }
}

/// A reference that outlives its native method.
pub struct Kept(AtomicPtr<c_void>);

impl Kept {
    pub const fn none() -> Self {
        Self(AtomicPtr::new(null_mut()))
    }

    /// Keeps an object alive for good.
    pub fn keep(&self, object: Ref) {
        // SAFETY: the object is null or live.
        self.0.store(
            unsafe { call(slot::NEW_GLOBAL_REF, &[object.raw()]) } as Object,
            Relaxed,
        );
    }

    /// Refers to an object in place of the last that was remembered, without keeping it alive.
    pub fn remember(&self, object: Ref) {
        // SAFETY: the object is null or live, and nothing else uses the old reference.
        unsafe {
            let new = call(slot::NEW_WEAK_GLOBAL_REF, &[object.raw()]) as Object;
            call(
                slot::DELETE_WEAK_GLOBAL_REF,
                &[self.0.swap(new, Relaxed) as usize],
            );
        }
    }

    pub fn is_set(&self) -> bool {
        !self.0.load(Relaxed).is_null()
    }

    pub fn get(&self) -> Ref {
        // SAFETY: the reference is null or global.
        Ref::of(unsafe { call(slot::NEW_LOCAL_REF, &[self.0.load(Relaxed) as usize]) })
    }
}

/// A class of Java's library, which is looked up once.
pub struct Class {
    name: &'static CStr,
    found: Kept,
    is_looked_up: AtomicBool,
}

impl Class {
    pub const fn named(name: &'static CStr) -> Self {
        Self {
            name,
            found: Kept::none(),
            is_looked_up: AtomicBool::new(false),
        }
    }

    fn get(&self) -> Ref {
        if !self.is_looked_up.load(Relaxed) {
            // SAFETY: the name ends in a zero.
            let class = unsafe { attempt(slot::FIND_CLASS, &[self.name.as_ptr() as usize], false) };
            self.found.keep(Ref::of(class));
            self.is_looked_up.store(true, Relaxed);
        }
        Ref(self.found.0.load(Relaxed))
    }
}

/// What a method takes or gives.
pub trait Value: Copy {
    /// The places of the functions that call a method of this type, and that read such a field.
    const SLOTS: [usize; 2];
    fn of(raw: usize) -> Self;
    fn raw(self) -> usize;
}

macro_rules! values {
    ($($type:ty: $slots:expr, $of:expr, $raw:expr;)*) => {$(
        impl Value for $type {
            const SLOTS: [usize; 2] = $slots;
            fn of(raw: usize) -> Self { $of(raw) }
            fn raw(self) -> usize { $raw(self) }
        }
    )*};
}

values! {
    Ref: [36, 95], |raw| Ref(raw as Object), |this: Ref| this.0 as usize;
    bool: [39, 96], |raw| raw as u8 != 0, usize::from;
    i32: [51, 100], |raw| raw as i32, |this| this as usize;
    i64: [54, 101], |raw| raw as i64, |this| this as usize;
    (): [63, 0], |_| (), |()| 0;
}

/// The kinds of member, as [`java_members`] writes them.
#[derive(Clone, Copy, PartialEq, Eq)]
#[expect(non_camel_case_types)]
pub enum Kind {
    method,
    /// A method that runs the program's handlers, so that its exceptions are the program's.
    action,
    field,
    /// A static method.
    function,
    new,
}

/// Uses a member of a class, whose ID is looked up once.
///
/// # Safety
/// The arguments and the result must have the types that the signature gives.
pub unsafe fn invoke<T: Value>(
    (class, kind, id): (&Class, Kind, &AtomicPtr<c_void>),
    [name, signature]: [&CStr; 2],
    this: Option<Ref>,
    arguments: &[usize],
) -> T {
    let is_ready = this.map_or_else(|| !class.get().is_null(), |this| this.is_a(class));
    if !is_ready || (kind == Kind::action && has_thrown()) {
        return T::of(0);
    }
    let (finder, user) = match kind {
        Kind::method | Kind::action => (slot::GET_METHOD_ID, T::SLOTS[0]),
        Kind::field => (slot::GET_FIELD_ID, T::SLOTS[1]),
        Kind::function => (slot::GET_STATIC_METHOD_ID, T::SLOTS[0] + slot::STATIC),
        Kind::new => (slot::GET_METHOD_ID, slot::NEW_OBJECT),
    };
    // SAFETY: the object has the class, and the caller vouches for the types. A `jvalue` is a word.
    unsafe {
        if id.load(Relaxed).is_null() {
            let names = [
                class.get().raw(),
                name.as_ptr() as usize,
                signature.as_ptr() as usize,
            ];
            id.store(attempt(finder, &names, false) as Object, Relaxed);
        }
        let (owner, id) = (
            this.unwrap_or_else(|| class.get()),
            id.load(Relaxed) as usize,
        );
        let words = [owner.raw(), id, arguments.as_ptr() as usize];
        T::of(if id == 0 {
            0
        } else {
            attempt(user, &words, kind == Kind::action)
        })
    }
}

/// Declares classes, and their members as methods of [`Ref`].
macro_rules! java_members {
    ($($class:ident = $path:literal { $($kind:ident $name:ident($($argument:ident: $type:ty),*) -> $result:ty = $java:literal $signature:literal;)* })*) => {$(
        pub static $class: $crate::java::jni::Class = $crate::java::jni::Class::named($path);
        impl $crate::java::jni::Ref {
            $($crate::java::jni::java_members!(@$kind $class $kind $name($($argument: $type),*) -> $result = [$java, $signature]);)*
        }
    )*};
    (@new $($rest:tt)*) => { $crate::java::jni::java_members!(@function $($rest)*); };
    (@function $class:ident $kind:ident $name:ident($($argument:ident: $type:ty),*) -> $result:ty = $names:expr) => {
        pub fn $name($($argument: $type),*) -> $result {
            $crate::java::jni::java_members!(; $class $kind $names, None, $($argument),*)
        }
    };
    (@$_:ident $class:ident $kind:ident $name:ident($($argument:ident: $type:ty),*) -> $result:ty = $names:expr) => {
        pub fn $name(self, $($argument: $type),*) -> $result {
            $crate::java::jni::java_members!(; $class $kind $names, Some(self), $($argument),*)
        }
    };
    (; $class:ident $kind:ident $names:expr, $this:expr, $($argument:ident),*) => {{
        use core::sync::atomic::AtomicPtr;
        use $crate::java::jni;
        static ID: AtomicPtr<core::ffi::c_void> = AtomicPtr::new(core::ptr::null_mut());
        // SAFETY: each declaration has the types of its signature.
        unsafe { jni::invoke((&$class, jni::Kind::$kind, &ID), $names, $this, &[$(jni::Value::raw($argument)),*]) }
    }};
}
pub(crate) use java_members;

java_members! {
    OBJECT = c"java/lang/Object" {
        method describe() -> Ref = c"toString" c"()Ljava/lang/String;";
        method class() -> Ref = c"getClass" c"()Ljava/lang/Class;";
    }
    STRING = c"java/lang/String" {}
}
