//! The steps of the GitHub Action and of the GitLab template, as a runner would perform them. `scripts/test`
//! runs these in a root of its own, which has neither pixelfuzz nor Rust.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::LazyLock;

use yaml_rust2::{Yaml, YamlLoader};

use crate::support::{Ended, Finish, TestDir};
use crate::tally::{self, NEW_BUG, PRINT, SHOWS_NEW_BUG};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

static PACKAGE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let dir = TestDir::new();
    dir.tool(&[
        &format!("{ROOT}/scripts/package"),
        env!("CARGO_BIN_EXE_pixelfuzz"),
        ".",
    ])
    .with_status(0);
    std::fs::read(dir.path(&dir.list("")[0])).unwrap()
});

fn read(name: &str) -> Yaml {
    YamlLoader::load_from_str(&std::fs::read_to_string(format!("{ROOT}/{name}")).unwrap())
        .unwrap()
        .remove(0)
}

/// A checkout whose change has a bug, beside one that the base has too.
fn pull_request(dir: &TestDir) {
    tally::check_out(dir);
    dir.install(dir.path("tally"), "base");
    tally::change(dir, NEW_BUG);
    dir.script("seeds/new.pf", SHOWS_NEW_BUG);
    dir.script("seeds/old.pf", PRINT);
    dir.script("tests/gui/count.pf", r#"click "Count""#);
    dir.write(
        "pixelfuzz.toml",
        "target = ['./tally']\nseeds = 'seeds'\nruns = 3\nfail-on = 'high'\n",
    );
    dir.write("package.tar.gz", &*PACKAGE);
    dir.shell("chown -R --reference=. .");
}

/// Runs a script as the folder's owner, with nothing but these variables and the system's programs.
fn perform(dir: &TestDir, script: &str, variables: &HashMap<&str, String>) -> Ended {
    let (owner, mut command) = (
        dir.path("").metadata().unwrap(),
        Command::new("/usr/bin/env"),
    );
    command
        .args(&dir.wrapper)
        .args(["bash", "-eo", "pipefail", "-c", script]);
    command
        .env_clear()
        .env("PATH", "/usr/bin")
        .envs(variables)
        .current_dir(dir.path(""));
    assert_ne!(owner.uid(), 0);
    command.uid(owner.uid()).gid(owner.gid()).finish()
}

#[track_caller]
fn assert_results(dir: &TestDir, ended: Ended) {
    ended.with_status(1).prints(&[
        "count.pf: ok",
        "16 ran",
        "[high, new] crash (SIGFPE)",
        "[high, in the base too]",
    ]);
    assert_eq!(
        dir.list("pixelfuzz-results"),
        [
            "findings",
            "pixelfuzz.sarif",
            "regressions.xml",
            "report.html",
            "summary.md"
        ]
    );
    assert!(
        dir.list("pixelfuzz-corpus")
            .contains(&"pixelfuzz-corpus.json".into())
    );
}

fn github(dir: &TestDir) {
    pull_request(dir);
    let (action, path) = (read("action.yml"), |name| {
        dir.path(name).display().to_string()
    });
    let given = HashMap::from([
        ("package", "package.tar.gz"),
        ("diff", "HEAD"),
        ("base", "./base"),
    ]);
    let mut runner = HashMap::from(
        ["GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"].map(|name| (name, path(name))),
    );
    runner.extend([
        ("RUNNER_TEMP", path("")),
        ("RUNNER_ENVIRONMENT", "self-hosted".into()),
    ]);
    let mut last = None;
    for step in action["runs"]["steps"].as_vec().unwrap() {
        let Some(script) = step["run"].as_str() else {
            continue;
        };
        let mut variables = runner.clone();
        for (name, value) in step["env"].as_hash().unwrap() {
            let input = value
                .as_str()
                .unwrap()
                .trim_matches(['$', '{', '}', ' '])
                .strip_prefix("inputs.");
            let value = input.map(|input| {
                given
                    .get(input)
                    .copied()
                    .unwrap_or_else(|| action["inputs"][input]["default"].as_str().unwrap())
            });
            variables.insert(name.as_str().unwrap(), value.unwrap_or_default().into());
        }
        if let Some(earlier) = last.replace(perform(dir, script, &variables)) {
            earlier.with_status(0);
        }
        runner.insert(
            "PATH",
            format!("{}:/usr/bin", dir.read("GITHUB_PATH").trim_end()),
        );
    }
    assert_results(dir, last.unwrap());
    assert_eq!(dir.read("GITHUB_OUTPUT"), "finished=true\n");
    assert!(dir.read("GITHUB_STEP_SUMMARY").contains("1 new finding"));
}

fn gitlab(dir: &TestDir) {
    pull_request(dir);
    let job = &read("ci/gitlab.yml")[".pixelfuzz"];
    let lines: Vec<_> = job["script"]
        .as_vec()
        .unwrap()
        .iter()
        .map(|line| line.as_str().unwrap())
        .collect();
    let variables = [
        ("PIXELFUZZ_PACKAGE", "package.tar.gz"),
        ("PIXELFUZZ_DIFF", "HEAD"),
        ("PIXELFUZZ_BASE", "./base"),
    ];
    let mut variables = HashMap::from(variables.map(|(name, value)| (name, value.into())));
    dir.write("tmp/.keep", "");
    dir.shell("chown --reference=. tmp");
    variables.insert("TMPDIR", dir.path("tmp").display().to_string());
    assert_results(dir, perform(dir, &lines.join("\n"), &variables));
    assert!(
        dir.path(job["artifacts"]["reports"]["junit"].as_str().unwrap())
            .is_file()
    );
}

#[test]
#[ignore = "scripts/test runs it in Debian 13"]
fn a_pull_request_is_fuzzed_with_namespaces() {
    github(&TestDir::unprivileged());
    gitlab(&TestDir::unprivileged());
}

mod landlock {
    use crate::landlock::in_container;
    use crate::support::TestDir;

    #[test]
    #[ignore = "scripts/test runs it in Debian 13"]
    fn a_pull_request_is_fuzzed_without_namespaces() {
        super::github(&in_container(TestDir::unprivileged()));
        super::gitlab(&in_container(TestDir::unprivileged()));
    }
}
