//! The results of `replay` as the `JUnit` XML that build servers read.

use std::path::{Path, PathBuf};
use std::time::Duration;

use pixelfuzz_harness::{Error, Result, RunResult, printable};
use pixelfuzz_store::redactor::Redactor;
use pixelfuzz_store::user_file;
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
        let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
        folder.map_err(|error| user_file::cannot_write(path, error))?;
        let path = path.to_owned();
        user_file::write(&path, "").map(|()| Self { path, suite })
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
            let mut details = result.remarks.clone();
            details.extend(bug.top_of_stack());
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
        user_file::write(&self.path, report.to_string().map_err(Error::new)?)
    }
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
        let name = Path::new("<a b=\"&\">\x1b\u{ffff}");
        junit.add(name, Duration::ZERO, &result, None);
        junit.save().unwrap();
        let xml = std::fs::read_to_string(file.path()).unwrap();
        assert!(
            xml.contains("&lt;a b=&quot;&amp;&quot;&gt;\\u{1b}\u{fffd}"),
            "{xml}"
        );
    }
}
