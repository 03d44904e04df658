//! The stacks of Java's threads, of which a native stack shows nothing.

use pixelfuzz_protocol::widgets::{Record, Role, State};

use super::jni::{Ref, java_members};
use crate::supervisor;

java_members! {
    THREAD = c"java/lang/Thread" {
        function all_stacks() -> Ref = c"getAllStackTraces" c"()Ljava/util/Map;";
        method thread_state() -> Ref = c"getState" c"()Ljava/lang/Thread$State;";
    }
    EVENT_THREAD = c"java/awt/EventDispatchThread" {}
    MAP = c"java/util/Map" {
        method keys() -> Ref = c"keySet" c"()Ljava/util/Set;";
        method value_of(key: Ref) -> Ref = c"get" c"(Ljava/lang/Object;)Ljava/lang/Object;";
    }
    SET = c"java/util/Set" {
        method to_array() -> Ref = c"toArray" c"()[Ljava/lang/Object;";
    }
    CALL = c"java/lang/StackTraceElement" {
        method is_native() -> bool = c"isNativeMethod" c"()Z";
    }
}

/// Answers [`Question::Threads`](pixelfuzz_protocol::widgets::Question::Threads).
pub fn report() {
    let Some(shared) = supervisor::shared() else {
        return;
    };
    let write = |record: Record| record.write(|bytes| shared.answer.append(bytes));
    let stacks = Ref::all_stacks();
    for thread in stacks.keys().to_array().members() {
        let calls = stacks.value_of(thread);
        // A thread that waits for input in native code counts as runnable too.
        let is_running = *thread.thread_state().describe().text::<16>() == *b"RUNNABLE"
            && calls.members().next().is_some_and(|call| !call.is_native());
        let state = State::default().with(State::FOCUSED, thread.is_a(&EVENT_THREAD));
        write(Record {
            state: state.with(State::DISABLED, !is_running),
            ..Record::of(Role::Window)
        });
        for call in calls.members() {
            write(Record {
                depth: 1,
                text: &call.describe().text::<512>(),
                ..Record::of(Role::Item)
            });
        }
    }
}
