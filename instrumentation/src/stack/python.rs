//! Parses the calls in Python's tracebacks and fatal errors.

use super::Source;

/// Reads `File "app.py", line 7, in save` of a traceback. A fatal error has the same without the last comma.
pub fn python_call(line: &str) -> Option<Source> {
    let line = line.trim_start_matches([' ', '|']);
    let rest = line.strip_prefix("File \"")?;
    let (file, rest) = rest.rsplit_once("\", line ")?;
    let (number, function) = rest.split_once(" in ")?;
    Some(Source {
        function: Some(function.trim().into()),
        file: Some(file.into()),
        line: number.trim_end_matches(',').parse().ok(),
    })
}

/// The calls of the current thread in what `Py_FatalError` has printed, the innermost first.
pub fn calls_in(dump: &str) -> Vec<Source> {
    let is_header = |line: &str| line.starts_with("Current thread ") || line.starts_with("Stack (");
    let lines = dump.lines().skip_while(|line| !is_header(line)).skip(1);
    let lines = lines.take_while(|line| line.starts_with(' '));
    lines.filter_map(python_call).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_current_thread_counts() {
        let dump = "Fatal Python error: \nPython runtime state: initialized\n\n\
            Thread 0x01 (most recent call first):\n  File \"/a/worker.py\", line 3 in wait\n\n\
            Current thread 0x02 (most recent call first):\n  Garbage-collecting\n  \
            File \"/a/b c.py\", line 5 in save\n  File \"/a/b c.py\", line ??? in <module>\n\n\
            Extension modules: gi._gi (total: 1)\n";
        let calls = super::calls_in(dump).into_iter();
        let calls: Vec<_> = calls.map(|one| (one.function.unwrap(), one.line)).collect();
        assert_eq!(calls, [("save".into(), Some(5)), ("<module>".into(), None)]);
    }
}
