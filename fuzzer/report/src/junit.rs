//! The results of a replay in the XML that build servers read.

use std::path::{Path, PathBuf};
use std::time::Duration;

use pixelfuzz_harness::{Error, Result, RunResult, printable};

use pixelfuzz_store::redactor::Redactor;
use pixelfuzz_triage::Bug;

pub struct Junit {
    path: PathBuf,
    cases: Vec<String>,
    failures: usize,
    time: Duration,
}

impl Junit {
    /// Empties the file at once, so that a replay that does not finish leaves no earlier results.
    pub fn new(path: &Path) -> Result<Self> {
        write(path, "")?;
        Ok(Self {
            path: path.into(),
            cases: Vec::new(),
            failures: 0,
            time: Duration::ZERO,
        })
    }

    pub fn add(
        &mut self,
        file: &Path,
        time: Duration,
        report: &RunResult,
        failure: Option<(&Bug, Redactor)>,
    ) {
        let failure = failure.map(|(bug, redactor)| {
            let escape = |text: &str| escape(&redactor.scrub(text));
            let lines = report.remarks.iter().cloned().chain(bug.top_of_stack());
            format!(
                "<failure type=\"{}\" message=\"{}\">{}</failure><system-err>{}</system-err>",
                escape(&bug.kind),
                escape(&bug.to_string()),
                escape(&lines.collect::<Vec<_>>().join("\n")),
                escape(&report.output),
            )
        });
        self.failures += usize::from(failure.is_some());
        self.time += time;
        self.cases.push(format!(
            "    <testcase classname=\"pixelfuzz\" name=\"{}\" time=\"{:.3}\">{}</testcase>\n",
            escape(&file.to_string_lossy()),
            time.as_secs_f64(),
            failure.unwrap_or_default(),
        ));
    }

    pub fn save(self) -> Result<()> {
        let text = format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  \
             <testsuite name=\"pixelfuzz\" tests=\"{}\" failures=\"{}\" errors=\"0\" time=\"{:.3}\">\n\
             {}  </testsuite>\n</testsuites>\n",
            self.cases.len(),
            self.failures,
            self.time.as_secs_f64(),
            self.cases.concat(),
        );
        write(&self.path, &text)
    }
}

fn write(path: &Path, text: &str) -> Result<()> {
    let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
    folder
        .and_then(|()| std::fs::write(path, text))
        .map_err(|error| {
            Error::new(format!("cannot write {}: {error}", path.display()))
                .cure("Give --junit a file that you may write.")
        })
}

/// XML has no way to write most control characters, nor U+FFFE and U+FFFF.
fn escape(text: &str) -> String {
    let lines: Vec<_> = text.lines().map(printable).collect();
    lines
        .join("\n")
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
        .replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

#[cfg(test)]
mod tests {
    #[test]
    fn markup_stays_text() {
        assert_eq!(
            super::escape("<a b=\"&\">\x1b\n]]>\u{ffff}"),
            "&lt;a b=&quot;&amp;&quot;&gt;\\u{1b}\n]]&gt;\u{fffd}"
        );
    }
}
