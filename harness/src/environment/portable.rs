//! The sandbox's environment in a form that a script can rebuild without pixelfuzz.

use std::path::PathBuf;

use super::files::home_files;
use super::fonts::Fonts;
use super::variables::{SANITIZERS, fixed};
use crate::sandbox::{Rule, home_folders, visibility_for};
use crate::{Mode, Result, Settings};

/// What makes an application look and behave as in the sandbox, outside it.
pub struct Portable {
    /// Names and values for the environment.
    pub variables: Vec<(&'static str, &'static str)>,
    /// Paths in the home, and their contents. `FONTCONFIG_FILE` must name `fonts.conf` there.
    pub files: Vec<(String, String)>,
    /// The folders in the home.
    pub folders: Vec<&'static str>,
    /// The files, folders and links beyond `/usr` and the like, and whether each is shown or seems
    /// empty. A folder comes before what is in it.
    pub view: Vec<(PathBuf, bool)>,
    /// Folders that must exist, if only as empty ones.
    pub ways: Vec<PathBuf>,
}

impl Portable {
    /// Nothing in it comes from the values of the target's variables,
    /// which may be secret.
    pub fn new(settings: &Settings) -> Result<Self> {
        let visibility = visibility_for(&Settings {
            environment: Vec::new(),
            ..settings.clone()
        });
        let rules = visibility.rules().filter(|(_, rule)| *rule != Rule::System);
        let fonts = (settings.mode != Mode::File)
            .then(Fonts::find)
            .transpose()?;
        let fonts = fonts.map(|fonts| ("fonts.conf".into(), fonts.portable_configuration()));
        Ok(Self {
            variables: fixed(settings).chain(SANITIZERS).collect(),
            files: home_files(settings).into_iter().chain(fonts).collect(),
            folders: home_folders().collect(),
            view: rules
                .map(|(path, rule)| (path.into(), rule.shows()))
                .collect(),
            ways: visibility.required_folders().map(PathBuf::from).collect(),
        })
    }
}
