//! The results of `replay` as the `JUnit` XML that build servers read.

use std::path::{Path, PathBuf};
use std::time::Duration;

use pixelfuzz_harness::{Error, Result, RunResult, printable};
use pixelfuzz_store::atomic;
use pixelfuzz_store::redactor::Redactor;
use pixelfuzz_triage::Bug;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

const NAME: &str = "pixelfuzz";

/// One test suite, with a test for each run.
pub struct Junit {
    path: PathBuf,
    suite: TestSuite,
}

impl Junit {
    /// Empties the file at once, so that a replay that does not finish leaves no earlier results.
    pub fn new(path: &Path) -> Result<Self> {
        let mut suite = TestSuite::new(NAME);
        suite.set_time(Duration::ZERO);
        write(path, "").map(|()| Self {
            path: path.into(),
            suite,
        })
    }

    /// Adds a run of `file`. A failure comes with the redactor for its texts.
    pub fn add(
        &mut self,
        file: &Path,
        time: Duration,
        result: &RunResult,
        failure: Option<(&Bug, Redactor)>,
    ) {
        let mut test = TestCase::new(for_xml(&file.to_string_lossy()), TestCaseStatus::success());
        test.set_classname(NAME).set_time(time);
        if let Some((bug, redactor)) = failure {
            let shared = |text: &str| for_xml(&redactor.scrub(text));
            let details: Vec<_> = result
                .remarks
                .iter()
                .cloned()
                .chain(bug.top_of_stack())
                .collect();
            test.status = TestCaseStatus::non_success(NonSuccessKind::Failure);
            test.status
                .set_type(shared(&bug.kind))
                .set_message(shared(&bug.to_string()))
                .set_description(shared(&details.join("\n")));
            test.set_system_err(shared(&result.output));
        }
        self.suite.time = self.suite.time.map(|sum| sum + time);
        self.suite.add_test_case(test);
    }

    /// Writes the file.
    pub fn save(self) -> Result<()> {
        let mut report = Report::new(NAME);
        report.add_test_suite(self.suite);
        write(&self.path, &report.to_string().map_err(Error::new)?)
    }
}

fn write(path: &Path, text: &str) -> Result<()> {
    let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
    folder
        .and_then(|()| atomic::write(path, text.as_bytes()))
        .map_err(|error| {
            Error::new(format!("cannot write {}: {error}", path.display()))
                .cure("Give --junit a file that you may write.")
        })
}

/// XML has no way to write most control characters, nor U+FFFE and U+FFFF.
fn for_xml(text: &str) -> String {
    let lines: Vec<_> = text.lines().map(printable).collect();
    lines
        .join("\n")
        .replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_and_control_characters_stay_text() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut junit = Junit::new(file.path()).unwrap();
        let result = RunResult::of(pixelfuzz_harness::Outcome::Ok);
        junit.add(
            "<a b=\"&\">\x1b\u{ffff}".as_ref(),
            Duration::ZERO,
            &result,
            None,
        );
        junit.save().unwrap();
        let xml = std::fs::read_to_string(file.path()).unwrap();
        assert!(
            xml.contains("&lt;a b=&quot;&amp;&quot;&gt;\\u{1b}\u{fffd}"),
            "{xml}"
        );
    }
}
