//! The calls of Java's threads.

use std::time::Duration;

use pixelfuzz_protocol::widgets::{Question, Record, State};

use super::Source;
use crate::process::Pid;
use crate::{Answer, Runtime};

/// The agent answers once all threads have stopped, which a busy one does within its turn on the processor.
const MOST_TICKS: u32 = 2000;
const TICK: Duration = Duration::from_millis(1);

/// Reads `org.example.Main.save(Main.java:12)`.
pub fn java_call(call: &str) -> Option<Source> {
    let (function, place) = call.strip_suffix(')')?.split_once('(')?;
    let (file, line) = place
        .rsplit_once(':')
        .map_or((place, None), |(file, line)| (file, line.parse().ok()));
    Some(Source {
        function: Some(function.into()),
        file: Some(file.into()),
        line,
    })
}

impl Runtime {
    /// The calls of the event thread, the innermost first. If that only waits for events, they are those of
    /// a thread that is running.
    pub fn java_calls(&self, application: Pid) -> Vec<Source> {
        self.ask(application, Question::Threads, &[]);
        let _ = (0..MOST_TICKS).any(|_| {
            std::thread::sleep(TICK);
            // The machine sleeps for moments while it waits for that.
            if let Some(sleeper) = self
                .next_sleeper()
                .filter(|one| one.deadline <= self.now() + TICK)
            {
                self.set_now(self.now().max(sleeper.deadline));
                self.wake(sleeper);
            }
            self.has_answered()
        });
        let Answer::Given(answer) = self.answer() else {
            return Vec::new();
        };
        let records: Vec<_> = Record::all_in(&answer).collect();
        let mut threads = records.chunk_by(|_, next| next.depth > 0);
        let awaits_events = |call: &Record| {
            call.text
                .windows(24)
                .any(|part| part == b"EventQueue.getNextEvent(")
        };
        let is_blocked = |thread: &&[Record]| {
            thread[0].state.has(State::FOCUSED) && !thread.iter().any(awaits_events)
        };
        let is_running = |thread: &&[Record]| !thread[0].state.has(State::DISABLED);
        let thread = threads
            .clone()
            .find(is_blocked)
            .or_else(|| threads.find(is_running));
        let texts = thread
            .unwrap_or_default()
            .iter()
            .map(|call| String::from_utf8_lossy(call.text));
        // Unlike an exception's stack, this has generated classes, and the loader before each class.
        let written =
            texts.filter(|text| !text.contains("$$Lambda") && !text.contains("LambdaForm"));
        written
            .filter_map(|text| java_call(text.rsplit('/').next()?))
            .collect()
    }
}
