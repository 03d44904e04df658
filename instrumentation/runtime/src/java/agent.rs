//! The agent's one class, and its thread, which passes the supervisor's requests to the event thread.
//!
//! A request arrives as a signal, in whose handler nothing of Java's may be called.

use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::{AtomicU8, AtomicU32, AtomicUsize};

use pixelfuzz_protocol::classes::{AGENT_CLASS, LOW_BITS};
use pixelfuzz_protocol::fill;
use pixelfuzz_protocol::widgets::Question;

use super::jni::{self, Kept, Ref, java_members};
use super::{threads, uncaught};
use crate::foreign::Object;
use crate::supervisor;
use crate::system::call;

/// The class file of this class:
///
/// ```java
/// public final class Pixelfuzz implements Runnable, Thread.UncaughtExceptionHandler {
///   static ByteBuffer hits;
///   public native void run();
///   public native void uncaughtException(Thread thread, Throwable exception);
///   public static void hit(int high, int low) { hits.put(high << LOW_BITS | low, (byte) 1); }
/// }
/// ```
const CLASS_FILE: [&[u8]; 20] = [
    // The version of Java 6, and 25 constants.
    b"\xca\xfe\xba\xbe\0\0\0\x32\0\x1a",
    // 1 to 6: this class, its superclass and its first interface.
    &[1, 0, AGENT_CLASS.count_bytes() as u8],
    AGENT_CLASS.to_bytes(),
    b"\x07\0\x01\x01\0\x10java/lang/Object\x07\0\x03\x01\0\x12java/lang/Runnable\x07\0\x05",
    // 7 to 11: the methods.
    b"\x01\0\x03run\x01\0\x03()V\x01\0\x03hit\x01\0\x05(II)V\x01\0\x04Code",
    // 12 to 15: the field.
    b"\x01\0\x04hits\x01\0\x15Ljava/nio/ByteBuffer;\x0c\0\x0c\0\x0d\x09\0\x02\0\x0e",
    // 16 to 21: `ByteBuffer.put`.
    b"\x01\0\x13java/nio/ByteBuffer\x07\0\x10",
    b"\x01\0\x03put\x01\0\x19(IB)Ljava/nio/ByteBuffer;\x0c\0\x12\0\x13\x0a\0\x11\0\x14",
    // 22 to 25: the second interface and its method.
    b"\x01\0\x29java/lang/Thread$UncaughtExceptionHandler\x07\0\x16",
    b"\x01\0\x11uncaughtException\x01\0\x2a(Ljava/lang/Thread;Ljava/lang/Throwable;)V",
    // The flags, the class, its superclass and its interfaces.
    b"\0\x31\0\x02\0\x04\0\x02\0\x06\0\x17",
    // The field.
    b"\0\x01\0\x08\0\x0c\0\x0d\0\0",
    // Three methods, of which the native ones come first.
    b"\0\x03\x01\x01\0\x07\0\x08\0\0",
    b"\x01\x01\0\x18\0\x19\0\0",
    // `hit` has 15 bytes of code, 3 operands and 2 variables.
    b"\0\x09\0\x09\0\x0a\0\x01\0\x0b\0\0\0\x1b\0\x03\0\x02\0\0\0\x0f",
    // getstatic, iload_0, bipush
    b"\xb2\0\x0f\x1a\x10",
    &[LOW_BITS],
    // ishl, iload_1, ior, iconst_1, invokevirtual, pop, return
    b"\x78\x1b\x80\x04\xb6\0\x15\x57\xb1",
    // The code has no handlers and no attributes, and neither has the class.
    b"\0\0\0\0",
    b"\0\0",
];

java_members! {
    THREAD = c"java/lang/Thread" {
        new new_thread(work: Ref, name: Ref) -> Ref = c"<init>" c"(Ljava/lang/Runnable;Ljava/lang/String;)V";
        method set_daemon(is_daemon: bool) -> () = c"setDaemon" c"(Z)V";
        method start() -> () = c"start" c"()V";
    }
    EVENT_QUEUE = c"java/awt/EventQueue" {
        function invoke_later(work: Ref) -> () = c"invokeLater" c"(Ljava/lang/Runnable;)V";
    }
}

/// The instance that is posted to the event thread. Any other is the body of the agent's thread.
static EVENT: Kept = Kept::none();
/// A futex, 1 while the agent's thread has something to look at.
static IS_WOKEN: AtomicU32 = AtomicU32::new(0);
/// The functions that the event thread is to call, or zeroes.
static POSTED: [AtomicUsize; 4] = [const { AtomicUsize::new(0) }; 4];

/// Returns whether probes can now be run. They write to `hits`.
pub fn start(hits: &'static [AtomicU8]) -> bool {
    let mut file = [0; 512];
    let length = fill(&mut file, CLASS_FILE.iter().copied().flatten().copied());
    let class = jni::define_class(AGENT_CLASS, &file[..length]);
    if class.is_null() {
        return false;
    }
    // SAFETY: the function takes what the method does.
    unsafe { jni::register(class, [c"run", c"()V"], run as *const ()) };
    if !hits.is_empty() {
        jni::set_buffer(class, c"hits", hits);
    }
    EVENT.keep(jni::allocate(class));
    let thread = Ref::new_thread(jni::allocate(class), jni::string(c"pixelfuzz"));
    thread.set_daemon(true);
    thread.start();
    uncaught::watch(class);
    true
}

/// Has the event thread call a function after the events that are waiting. A signal handler may call this.
pub fn post(function: fn()) {
    let address = function as usize;
    let _ = POSTED.iter().any(|slot| {
        let claim = slot.compare_exchange(0, address, SeqCst, SeqCst);
        claim.is_ok() || claim == Err(address)
    });
    IS_WOKEN.store(1, SeqCst);
    // SAFETY: the futex is a static.
    unsafe { call!(SYS_futex, IS_WOKEN.as_ptr(), libc::FUTEX_WAKE, 1) };
}

extern "C" fn run(_: Object, this: Ref) {
    if !this.is(EVENT.get()) {
        serve_forever();
    }
    // A function may post another, which must wait for an event of its own.
    for address in POSTED.each_ref().map(|slot| slot.swap(0, SeqCst)) {
        // SAFETY: `post` has stored nothing but such functions.
        let function: Option<fn()> = unsafe { core::mem::transmute(address) };
        function.inspect(|function| function());
    }
    jni::rethrow();
}

fn serve_forever() -> ! {
    loop {
        while IS_WOKEN.swap(0, SeqCst) == 0 {
            // SAFETY: the futex is a static, and there is no timeout.
            unsafe { call!(SYS_futex, IS_WOKEN.as_ptr(), libc::FUTEX_WAIT, 0, 0) };
        }
        let question = supervisor::shared().map(|shared| &shared.question);
        jni::with_frame(|| match question {
            Some(question) if question.load(SeqCst) == Question::Threads as u8 => {
                threads::report();
                question.store(0, SeqCst);
            }
            _ => Ref::invoke_later(EVENT.get()),
        });
    }
}
