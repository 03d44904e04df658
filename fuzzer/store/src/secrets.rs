//! `secrets.json`: the texts that test cases type into masked fields.
//!
//! A finding's script types a variable in place of such a text, so that it can be shared. The
//! campaign's folder keeps the texts, so that its findings still replay from there.

use std::collections::BTreeMap;
use std::path::Path;

use pixelfuzz_harness::case::{Action, Secret};
use pixelfuzz_harness::{Error, Result, Settings};
use serde::{Deserialize, Serialize};

use crate::json;
use crate::redactor::Redactor;

pub(crate) const FILE_NAME: &str = "secrets.json";
const VERSION: u32 = 1;

/// Where a secret text has come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// A set-up or a seed. It is a secret wherever it turns up.
    User,
    /// A mutation or a dictionary. The same text is no secret in another field.
    Search,
}

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    version: u32,
    variables: BTreeMap<String, String>,
}

impl Stored {
    fn load(campaign: &Path) -> Result<Self> {
        let path = campaign.join(FILE_NAME);
        if !path.exists() {
            return Ok(Self::default());
        }
        json::load_versioned(&path, VERSION).map_err(|cause| {
            Error::new(format!("cannot use {}: {cause}", path.display())).cure(
                "Move it away. A script that needs one of its texts then asks for a variable.",
            )
        })
    }
}

/// Fills in the texts of the variables that actions type, where the environment has not set them.
pub fn restore<'a>(
    campaign: &Path,
    actions: impl IntoIterator<Item = &'a mut Action>,
) -> Result<()> {
    let parts = actions.into_iter().flat_map(|action| match action {
        Action::Burst(parts) => parts.iter_mut(),
        _ => std::slice::from_mut(action).iter_mut(),
    });
    for part in parts {
        if let Action::TypeSecret(secret @ Secret { text: None, .. }) = part.typing_mut() {
            secret.text = Stored::load(campaign)?.variables.remove(&secret.variable);
        }
    }
    Ok(())
}

/// A text of the same shape that gives nothing away.
pub fn placeholder_for(text: &str) -> String {
    text.replace(|one: char| !one.is_control(), "x")
}

/// The secrets of one campaign.
pub struct Secrets {
    stored: Stored,
    has_changed: bool,
    from_user: Redactor,
}

impl Secrets {
    /// Reads the secrets that earlier starts of the campaign have stored.
    pub fn open(campaign: &Path, settings: &Settings) -> Result<Self> {
        Ok(Self {
            stored: Stored::load(campaign)?,
            has_changed: false,
            from_user: Redactor::of(settings),
        })
    }

    /// Makes a secret of each variable that the user's own actions type.
    pub fn add_user_variables(&mut self, actions: &[Action]) {
        self.from_user.add_variables(actions);
    }

    /// Stores a text, and returns an action that types it by way of a variable.
    pub fn hide(&mut self, text: String, source: Source) -> Action {
        let variables = &mut self.stored.variables;
        let old = variables.iter().find(|(_, value)| **value == text);
        let fresh = || {
            let mut names =
                (1..=variables.len() + 1).map(|number| format!("PIXELFUZZ_SECRET_{number}"));
            names
                .rfind(|name| !variables.contains_key(name))
                .unwrap_or_default()
        };
        let variable = old.map_or_else(fresh, |(name, _)| name.clone());
        self.has_changed |= variables.insert(variable.clone(), text.clone()).is_none();
        if source == Source::User {
            self.from_user.add_typed(&variable, &text);
        }
        Action::TypeSecret(Secret {
            variable,
            text: Some(text),
        })
    }

    /// The new contents of the file, if a secret has been added since the last call.
    pub(crate) fn take_changes(&mut self) -> Result<Option<Vec<u8>>> {
        self.stored.version = VERSION;
        let has_changed = std::mem::take(&mut self.has_changed);
        has_changed
            .then(|| json::to_bytes(&self.stored))
            .transpose()
    }

    /// A redactor for whatever is shown of a run of these actions.
    pub fn redactor(&self, actions: &[Action]) -> Redactor {
        let mut redactor = self.from_user.clone();
        redactor.add_variables(actions);
        redactor
    }
}
