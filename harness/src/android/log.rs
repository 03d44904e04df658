//! What Android's log tells of one package's crashes and ANRs.

use std::collections::HashSet;

use crate::Outcome;

pub const COMMAND: &str = "logcat -b main -b system -b crash -b events -v threadtime -T 1 \
    -s AndroidRuntime:E DEBUG:F ActivityManager:E am_crash am_anr pixelfuzz";
pub const OWN_TAG: &str = "pixelfuzz";

/// The older half is dropped at this many, unless the package has failed.
const MOST_LINES: usize = 20_000;
const JAVA: &str = "AndroidRuntime";
const JAVA_START: &str = "FATAL EXCEPTION";
const NATIVE: &str = "DEBUG";

struct Line {
    /// The process that has written it. The lines of two crashes may be mixed.
    writer: u32,
    tag: String,
    text: String,
}

/// Each has the index of the line that names the package.
#[derive(Clone, Copy)]
enum Failure {
    Java(usize),
    Native(usize),
    /// Only the activity manager has told of it.
    Event(usize),
    Frozen(usize),
}

pub struct Log {
    package: String,
    lines: Vec<Line>,
    /// The first failure of the package.
    failure: Option<Failure>,
    /// Whether the activity manager has reported that failure, after which its trace is complete.
    is_concluded: bool,
    /// The lines with our own tag.
    pub marks: HashSet<String>,
}

/// As in `12-31 23:59:59.999  1234  1240 E Tag     : text`.
fn parse(line: &str) -> Option<Line> {
    let (head, text) = line
        .split_once(": ")
        .or_else(|| Some((line.strip_suffix(':')?, "")))?;
    let [_, _, writer, _, _, tag] = head.split_whitespace().collect::<Vec<_>>()[..] else {
        return None;
    };
    Some(Line {
        writer: writer.parse().ok()?,
        tag: tag.into(),
        text: text.into(),
    })
}

/// The fields of an event, of which the last may have commas in it.
fn fields(text: &str, count: usize) -> Vec<&str> {
    let inner = text.strip_prefix('[').unwrap_or_default();
    inner
        .strip_suffix(']')
        .unwrap_or(inner)
        .splitn(count, ',')
        .collect()
}

/// An `am_crash` in the form of a trace.
fn crash_of_event(event: &Line) -> String {
    let fields = fields(&event.text, 6);
    let field = |index: usize| fields.get(index).copied().unwrap_or_default();
    format!("Process: {}\n{}: {}\n", field(2), field(4), field(5))
}

impl Log {
    pub fn new(package: &str) -> Self {
        Self {
            package: package.into(),
            lines: Vec::new(),
            failure: None,
            is_concluded: false,
            marks: HashSet::new(),
        }
    }

    pub fn package(&self) -> &str {
        &self.package
    }

    pub fn clear(&mut self) {
        *self = Self::new(&self.package);
    }

    /// Its further processes are named `PACKAGE:NAME`.
    fn is_ours(&self, process: Option<&str>) -> bool {
        process.and_then(|name| name.split(':').next()) == Some(&self.package)
    }

    pub fn add(&mut self, line: &str) {
        let Some(line) = parse(line) else { return };
        if self.lines.len() >= MOST_LINES && self.failure.is_none() {
            self.lines.drain(..MOST_LINES / 2);
        }
        let (index, text) = (self.lines.len(), line.text.as_str());
        let between = |start, end| Some(text.split_once(start)?.1.split_once(end)?.0);
        let is_event_ours = self.is_ours(fields(text, 4).get(2).copied());
        let failure = match line.tag.as_str() {
            OWN_TAG => {
                self.marks.insert(line.text);
                return;
            }
            JAVA if self.is_ours(between("Process: ", ", PID: ")) => {
                let before = self.lines.iter().rfind(|other| other.writer == line.writer);
                before
                    .is_some_and(|before| before.text.starts_with(JAVA_START))
                    .then_some(Failure::Java(index))
            }
            NATIVE if text.starts_with("pid: ") && self.is_ours(between(">>> ", " <<<")) => {
                Some(Failure::Native(index))
            }
            "am_anr" if is_event_ours => Some(Failure::Frozen(index)),
            "am_crash" if is_event_ours => {
                self.is_concluded = true;
                Some(Failure::Event(index))
            }
            "ActivityManager" => {
                let process = text
                    .strip_prefix("ANR in ")
                    .and_then(|rest| rest.split(' ').next());
                self.is_concluded |= self.is_frozen() && self.is_ours(process);
                return;
            }
            _ => None,
        };
        self.failure = match (self.failure, failure) {
            (Some(Failure::Event(_)), Some(told @ (Failure::Java(_) | Failure::Native(_)))) => {
                Some(told)
            }
            (first, later) => first.or(later),
        };
        if index < 2 * MOST_LINES || failure.is_some() {
            self.lines.push(line);
        }
    }

    pub fn has_failure(&self) -> bool {
        self.failure.is_some()
    }

    pub fn is_frozen(&self) -> bool {
        matches!(self.failure, Some(Failure::Frozen(_)))
    }

    pub fn is_concluded(&self) -> bool {
        self.is_concluded
    }

    /// The id of the process that does not respond.
    pub fn frozen_process(&self) -> Option<u32> {
        let Some(Failure::Frozen(index)) = self.failure else {
            return None;
        };
        fields(&self.lines[index].text, 3).get(1)?.parse().ok()
    }

    /// The lines of one writer from this one on, until another crash begins.
    fn block(&self, index: usize) -> String {
        let first = &self.lines[index];
        let own = self.lines[index..]
            .iter()
            .filter(|line| (line.writer, &line.tag) == (first.writer, &first.tag));
        let texts = own.map(|line| line.text.as_str());
        let texts =
            texts.take_while(|text| !text.starts_with(JAVA_START) && !text.starts_with("*** ***"));
        texts.flat_map(|text| [text, "\n"]).collect()
    }

    /// How the package has ended, and what the log says of that.
    pub fn ending(&self) -> Option<(Outcome, String)> {
        Some(match self.failure? {
            Failure::Java(index) => {
                // Android leaves the exception out if an UnknownHostException is among its causes.
                let block = self.block(index);
                let mut events = self.lines[index..]
                    .iter()
                    .filter(|line| line.tag == "am_crash");
                let event = events.find(|line| self.is_ours(fields(&line.text, 4).get(2).copied()));
                match event.filter(|_| block.trim().lines().count() == 1) {
                    Some(event) => (Outcome::Exception, crash_of_event(event)),
                    None => (Outcome::Exception, block),
                }
            }
            Failure::Native(index) => {
                let block = self.block(index);
                let signal = block.lines().find_map(|line| {
                    line.strip_prefix("signal ")?
                        .split(' ')
                        .next()?
                        .parse()
                        .ok()
                });
                (Outcome::Crash(signal.unwrap_or(libc::SIGSEGV)), block)
            }
            Failure::Event(index) => (Outcome::Exception, crash_of_event(&self.lines[index])),
            Failure::Frozen(index) => {
                let reason = fields(&self.lines[index].text, 5).get(4).copied();
                (
                    Outcome::NotResponding,
                    format!("Reason: {}\n", reason.unwrap_or_default()),
                )
            }
        })
    }
}

/// What the main thread of a process was doing, by the last report on it in Android's drop box.
pub fn main_thread(reports: &str, process: u32) -> Option<String> {
    let (_, trace) = reports.rsplit_once(&format!("----- pid {process} at "))?;
    let lines = trace
        .lines()
        .take_while(|line| !line.starts_with("----- end"));
    let thread = lines
        .skip_while(|line| !line.starts_with("\"main\""))
        .take_while(|line| !line.trim().is_empty());
    let thread: String = thread.flat_map(|line| [line, "\n"]).collect();
    Some(thread).filter(|thread| !thread.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each line is the writer, the tag and the text.
    fn ending(lines: &[(u32, &str, &str)]) -> Option<(Outcome, String)> {
        let mut log = Log::new("org.app");
        log.add("--------- beginning of crash");
        for (writer, tag, text) in lines {
            log.add(&format!(
                "01-02 03:04:05.678 {writer:5} {writer:5} E {tag:8}: {text}"
            ));
        }
        log.ending()
    }

    #[test]
    fn the_lines_of_two_crashes_are_told_apart() {
        let lines = [
            (8, JAVA, "FATAL EXCEPTION: main"),
            (7, JAVA, "FATAL EXCEPTION: worker"),
            (8, JAVA, "Process: org.other, PID: 8"),
            (7, JAVA, "Process: org.app:sync, PID: 7"),
            (7, JAVA, "java.lang.Error: a: b"),
            (8, JAVA, "java.lang.OtherError"),
            (7, JAVA, "\tat org.app.A.b(A.java:1)"),
        ];
        let trace =
            "Process: org.app:sync, PID: 7\njava.lang.Error: a: b\n\tat org.app.A.b(A.java:1)\n";
        assert_eq!(ending(&lines), Some((Outcome::Exception, trace.into())));
    }

    #[test]
    fn an_exception_that_is_left_out_is_taken_from_the_event() {
        let lines = [
            (7, JAVA, "FATAL EXCEPTION: main"),
            (7, JAVA, "Process: org.app, PID: 7"),
            (
                1,
                "am_crash",
                "[7,0,org.app,0,java.net.UnknownHostException,a.b,A.java,1]",
            ),
        ];
        assert!(
            ending(&lines)
                .unwrap()
                .1
                .contains("\njava.net.UnknownHostException: a.b")
        );
    }

    #[test]
    fn other_packages_do_not_count_whatever_they_say() {
        let lines = [
            (8, JAVA, "FATAL EXCEPTION: main"),
            (8, JAVA, "Process: org.app.debug, PID: 8"),
            (8, JAVA, "Process: org.app, PID: 7"),
            (
                9,
                NATIVE,
                "pid: 8, tid: 8, name: org.app  >>> org.apple <<<",
            ),
            (
                1,
                "am_crash",
                "[8,0,org.other,0,java.lang.Error,org.app,A.java,1]",
            ),
            (1, "am_anr", "[0,8,org.app2,0,org.app is not responding]"),
        ];
        assert_eq!(ending(&lines), None);
    }

    #[test]
    fn a_native_crash_has_its_signal_and_an_anr_its_reason() {
        let native = [
            (
                1,
                "am_crash",
                "[1,0,org.app,0,Native crash,Aborted,unknown,0]",
            ),
            (
                9,
                NATIVE,
                "pid: 7, tid: 9, name: RenderThread  >>> org.app <<<",
            ),
            (
                9,
                NATIVE,
                "signal 6 (SIGABRT), code -1 (SI_QUEUE), fault addr --------",
            ),
        ];
        assert_eq!(ending(&native).unwrap().0, Outcome::Crash(6));
        assert_eq!(
            ending(&[(1, "am_anr", "[0,7,org.app,1,Input timed out (a, b)]")]),
            Some((
                Outcome::NotResponding,
                "Reason: Input timed out (a, b)\n".into()
            ))
        );
    }

    #[test]
    fn only_the_frozen_process_s_main_thread_is_taken() {
        let reports = "----- pid 7 at 2026\n\"Signal Catcher\" tid=2\n  at x\n\n\"main\" tid=1\n  at a\n\n----- end 7 -----\n\
            ----- pid 70 at 2026\n\"main\" tid=1\n  at b\n";
        assert_eq!(main_thread(reports, 7).unwrap(), "\"main\" tid=1\n  at a\n");
        assert_eq!(main_thread(reports, 8), None);
    }
}
