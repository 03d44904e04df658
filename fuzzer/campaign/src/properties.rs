//! The user's properties: scripts that must pass from any state in which their preconditions hold.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use pixelfuzz_console::count;
use pixelfuzz_harness::case::{Action, Assertion, Law, TestCase, quote};
use pixelfuzz_harness::screen::Screen;
use pixelfuzz_harness::{Assertions, Error, Reading, Result};

/// Its clones, one for each worker, count together how often it was checked.
#[derive(Clone)]
pub struct Property {
    name: String,
    /// Its script, after a `check` line.
    pub lines: Vec<Action>,
    checks: Arc<AtomicU64>,
}

impl Property {
    /// Reads the files that `--properties` names, and the scripts in its folders.
    pub fn load_all(paths: &[PathBuf]) -> Result<Vec<Self>> {
        let mut all: Vec<Self> = Vec::new();
        for path in paths {
            let mut files = vec![path.clone()];
            if path.is_dir() {
                files = fs_err::read_dir(path)?
                    .map(|entry| Ok(entry?.path()))
                    .collect::<Result<_>>()?;
                files.retain(|file| {
                    let is_hidden = file
                        .file_name()
                        .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
                    !is_hidden
                        && file
                            .extension()
                            .is_some_and(|suffix| suffix.eq_ignore_ascii_case("pf"))
                });
                files.sort();
            }
            if files.is_empty() {
                return Err(refuse(path, "the folder has no file that ends in .pf"));
            }
            for file in files {
                let property = Self::load(&file)?;
                if all.iter().any(|other| other.name == property.name) {
                    return Err(Error::new(format!(
                        "--properties: two files are called {}",
                        quote(&property.name)
                    ))
                    .cure("Rename one. A property is known by the name of its file."));
                }
                all.push(property);
            }
        }
        Ok(all)
    }

    fn load(path: &Path) -> Result<Self> {
        if !path.is_file() {
            return Err(refuse(path, "there is no such file"));
        }
        let case = TestCase::load(path)?;
        let (mut remembered, mut expects) = (Vec::new(), false);
        for line in case.actions.iter().filter(|_| case.raw.is_none()) {
            let Action::Expect(assertion) = line else {
                continue;
            };
            match (assertion, assertion.recalls()) {
                (Assertion::Check(..), _) => {
                    return Err(refuse(path, &format!("`{line}` cannot be in a property")));
                }
                (_, Some(name)) if !remembered.contains(&name) => {
                    return Err(refuse(
                        path,
                        &format!("no line before `{line}` remembers @{name}"),
                    ));
                }
                (Assertion::Remember(_, name), _) => remembered.push(name),
                _ => expects |= matches!(assertion, Assertion::Expect(_) | Assertion::No(_)),
            }
        }
        if !expects {
            return Err(refuse(path, "it is not a script with an `expect` line"));
        }
        case.actions.iter().try_for_each(Action::require_secrets)?;
        let name = path
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        let check = Action::Expect(Assertion::Check(Law::Property, name.clone()));
        Ok(Self {
            name,
            lines: [&[check], &case.actions[..]].concat(),
            checks: Arc::default(),
        })
    }

    /// How many `assume` lines at its start a screen meets.
    pub fn preconditions_met(&self, screen: &Screen) -> usize {
        let conditions = self.lines[1..].iter().map_while(|line| match line {
            Action::Expect(Assertion::Assume(condition)) => Some(condition),
            _ => None,
        });
        let holds = |one: &&_| {
            Assertions::default()
                .failure(one, &Reading::on_screen(&one.subject, screen))
                .is_none()
        };
        conditions.filter(holds).count()
    }

    pub(crate) fn count_check(&self) {
        self.checks.fetch_add(1, Ordering::Relaxed);
    }

    fn checks(&self) -> u64 {
        self.checks.load(Ordering::Relaxed)
    }

    /// Its line in the summary.
    pub fn summary(&self) -> String {
        format!(
            "The property {} was checked {}.",
            quote(&self.name),
            count(self.checks(), "time", "times")
        )
    }
}

fn refuse(path: &Path, cause: &str) -> Error {
    Error::new(format!("--properties {}: {cause}", path.display()))
        .cure("Give a script with `assume` lines for its precondition, actions, and `expect` lines. docs/guides/properties.md has examples.")
}

/// A campaign must not pass on a property that could never have failed.
pub fn require_checked(properties: &[Property]) -> Result<()> {
    let names: Vec<_> = properties
        .iter()
        .filter(|one| one.checks() == 0)
        .map(|one| quote(&one.name))
        .collect();
    if names.is_empty() {
        return Ok(());
    }
    let cause = format!(
        "--properties: {} never checked: {}",
        count(names.len(), "property was", "properties were"),
        names.join(", ")
    );
    Err(Error::new(cause).cure(
        "In no state did its `assume` lines hold and all its widgets show. Correct its names, or add a seed that leads there.\n\
         To see where it stops, run: pixelfuzz replay --widgets FILE -- TARGET",
    ))
}
