//! Prints the uncaught exceptions that a program would keep to itself.
//!
//! Many programs have a handler that shows a dialog or writes a log, or they redirect `System.err`. So each
//! thread without a handler of its own gets the agent, which prints the exception and then passes it on.

use core::ffi::c_void;

use super::jni::{self, Kept, Ref, java_members};
use crate::foreign::{Object, foreign_functions, handle};

foreign_functions! {
    in handle(c"libjvm.so");
    fn start(environment: Object, thread: Object) as "JVM_StartThread";
}

java_members! {
    THREAD = c"java/lang/Thread" {
        function current_thread() -> Ref = c"currentThread" c"()Ljava/lang/Thread;";
        function default_handler() -> Ref = c"getDefaultUncaughtExceptionHandler" c"()Ljava/lang/Thread$UncaughtExceptionHandler;";
        method handler() -> Ref = c"getUncaughtExceptionHandler" c"()Ljava/lang/Thread$UncaughtExceptionHandler;";
        method set_handler(handler: Ref) -> () = c"setUncaughtExceptionHandler" c"(Ljava/lang/Thread$UncaughtExceptionHandler;)V";
        method group() -> Ref = c"getThreadGroup" c"()Ljava/lang/ThreadGroup;";
        method thread_name() -> Ref = c"getName" c"()Ljava/lang/String;";
    }
    GROUP = c"java/lang/ThreadGroup" {
        method pass_on(thread: Ref, exception: Ref) -> () = c"uncaughtException" c"(Ljava/lang/Thread;Ljava/lang/Throwable;)V";
    }
    THREAD_DEATH = c"java/lang/ThreadDeath" {}
    THROWABLE = c"java/lang/Throwable" {
        method print_to(stream: Ref) -> () = c"printStackTrace" c"(Ljava/io/PrintStream;)V";
    }
    STREAM = c"java/io/PrintStream" {
        method print(text: Ref) -> () = c"print" c"(Ljava/lang/String;)V";
    }
    SYSTEM = c"java/lang/System" {}
}

static HANDLER: Kept = Kept::none();
/// `System.err`, and the class of a plain group, as they are before the program runs.
static STDERR: Kept = Kept::none();
static PLAIN_GROUP: Kept = Kept::none();

fn stderr() -> Ref {
    jni::static_field(&SYSTEM, [c"err", c"Ljava/io/PrintStream;"])
}

/// Takes the agent's class.
pub fn watch(class: Ref) {
    let method = [
        c"uncaughtException",
        c"(Ljava/lang/Thread;Ljava/lang/Throwable;)V",
    ];
    // SAFETY: the function takes what the method does.
    unsafe { jni::register(class, method, on_exception as *const ()) };
    let thread = Ref::current_thread();
    STDERR.keep(stderr());
    PLAIN_GROUP.keep(thread.group().class());
    HANDLER.keep(jni::allocate(class));
    adopt(thread);
}

fn adopt(thread: Ref) {
    if thread.handler().is_a(&GROUP) {
        thread.set_handler(HANDLER.get());
    }
}

#[unsafe(export_name = "JVM_StartThread")]
unsafe extern "C" fn start_thread(environment: *mut c_void, thread: Object) {
    // SAFETY: this is the native method of a live thread that has not started.
    unsafe {
        if HANDLER.is_set() {
            adopt(Ref::from_object(thread));
        }
        start(environment, thread);
    }
}

extern "C" fn on_exception(_: Object, _: Ref, thread: Ref, exception: Ref) {
    let (group, stream) = (thread.group(), STDERR.get());
    let is_printed = Ref::default_handler().is_null()
        && group.class().is(PLAIN_GROUP.get())
        && stderr().is(stream);
    if !is_printed && !exception.is_a(&THREAD_DEATH) {
        for text in [
            jni::string(c"Exception in thread \""),
            thread.thread_name(),
            jni::string(c"\" "),
        ] {
            stream.print(text);
        }
        exception.print_to(stream);
    }
    group.pass_on(thread, exception);
}
