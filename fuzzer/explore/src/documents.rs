//! The files that the search offers to a file chooser: built-in samples, those in the user's
//! `--home`, and what the application has saved.

use std::collections::BTreeMap;
use std::path::Path;

use pixelfuzz_harness::case::Document;
use pixelfuzz_store::digest;
use walkdir::WalkDir;

use crate::rng::Rng;

macro_rules! samples {
    ($($ending:literal $kind:literal,)*) => {
        &[$(($ending, $kind, include_bytes!(concat!("../../../corpora/samples/sample.", $ending))),)*]
    };
}

/// Each sample with its ending and its MIME type.
const SAMPLES: &[(&str, &str, &[u8])] = samples![
    "png" "image/png",
    "bmp" "image/bmp",
    "cpp" "text/x-c++src",
    "csv" "text/csv",
    "dxf" "image/vnd.dxf",
    "eps" "image/x-eps",
    "gif" "image/gif",
    "html" "text/html",
    "jpg" "image/jpeg",
    "json" "application/json",
    "md" "text/markdown",
    "pdf" "application/pdf",
    "ppm" "image/x-portable-pixmap",
    "py" "text/x-python",
    "rtf" "application/rtf",
    "sql" "application/sql",
    "sqlite" "application/vnd.sqlite3",
    "svg" "image/svg+xml",
    "tif" "image/tiff",
    "txt" "text/plain",
    "wav" "audio/x-wav",
    "xml" "application/xml",
    "xpm" "image/x-xpixmap",
    "zip" "application/zip",
];

/// A picture for the clipboard.
pub const PICTURE: &[u8] = SAMPLES[0].2;

/// So many saved files are kept under each name, and so many names.
const VERSIONS: u64 = 8;
const MOST_NAMES: usize = 100;
/// How deep in the home a file may lie.
const DEEPEST: usize = 3;

/// A file that could be offered.
pub struct Offer<'a> {
    pub name: String,
    /// A file that is in the home already has none, so that no script holds the user's data.
    pub bytes: Option<&'a [u8]>,
    /// How likely the chooser is to want it.
    pub weight: f64,
}

/// All that can be offered.
pub struct Documents {
    /// The MIME types that the application's desktop entry lists.
    file_types: Vec<String>,
    /// The paths of those in the home.
    given: Vec<String>,
    saved: BTreeMap<String, BTreeMap<u64, Vec<u8>>>,
}

/// The ending of a file's name, which is empty if it has none.
pub fn ending(name: &str) -> &str {
    name.rsplit_once('.').map_or("", |(_, ending)| ending)
}

impl Documents {
    /// Starts with the samples, and the files that show in the folder of which each home is a copy.
    pub fn new(file_types: Vec<String>, home: Option<&Path>) -> Self {
        let in_home = |home: &Path| {
            let entries = WalkDir::new(home)
                .min_depth(1)
                .max_depth(DEEPEST)
                .sort_by_file_name()
                .into_iter();
            let shown =
                entries.filter_entry(|one| !one.file_name().as_encoded_bytes().starts_with(b"."));
            let files = shown.flatten().filter(|one| one.file_type().is_file());
            let names = files
                .filter_map(|one| Some(one.path().strip_prefix(home).ok()?.to_str()?.to_owned()));
            let is_plain =
                |name: &String| !name.starts_with('~') && !name.contains(char::is_control);
            names.filter(is_plain).take(MOST_NAMES).collect()
        };
        Self {
            file_types,
            given: home.map(in_home).unwrap_or_default(),
            saved: BTreeMap::new(),
        }
    }

    /// Keeps a file that the application has saved, perhaps in the place of an earlier one. Tells whether
    /// it is the first of its name.
    pub(crate) fn add(&mut self, Document { name, bytes }: &Document) -> bool {
        let names = self.saved.len();
        if self.saved.len() < MOST_NAMES || self.saved.contains_key(name) {
            let versions = self.saved.entry(name.clone()).or_default();
            versions.insert(digest(bytes) % VERSIONS, bytes.clone());
        }
        self.saved.len() > names
    }

    /// One file of each name, for a chooser whose title and filter are the `hint`.
    pub(crate) fn offers(&self, hint: &str, rng: &mut Rng) -> Vec<Offer<'_>> {
        let hint = hint.to_lowercase();
        let words: Vec<_> = hint.split(|one: char| !one.is_alphanumeric()).collect();
        let is_named = |name: &str| {
            let is_it = |word: &&str| *word == name || word.strip_suffix('s') == Some(name);
            !name.is_empty() && words.iter().any(is_it)
        };
        let sample = |&(ending, kind, bytes): &(&str, &str, &'static [u8])| {
            let (family, own) = kind.split_once('/').unwrap_or_default();
            let is_listed = |kind: &str| self.file_types.iter().any(|one| one == kind);
            let weight = if is_named(ending) || is_named(own) {
                20.0
            } else if is_named(family) || is_listed(kind) || is_listed(&format!("{family}/plain")) {
                4.0
            } else {
                0.05
            };
            let name = format!("sample.{ending}");
            Offer {
                name,
                bytes: Some(bytes),
                weight,
            }
        };
        let mut all: Vec<_> = SAMPLES.iter().map(sample).collect();
        let saved = self
            .saved
            .iter()
            .map(|(name, versions)| (name, versions.values().nth(rng.below(versions.len()))));
        let given = self.given.iter().map(|name| (name, None));
        all.extend(saved.chain(given).map(|(name, bytes)| Offer {
            name: name.clone(),
            bytes: bytes.map(Vec::as_slice),
            weight: if is_named(ending(name)) { 30.0 } else { 8.0 },
        }));
        all
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn likeliest(documents: &Documents, hint: &str) -> Vec<String> {
        let offers = documents.offers(hint, &mut Rng::new(1));
        let most = offers.iter().map(|one| one.weight).fold(0.0, f64::max);
        let best = offers.into_iter().filter(|one| one.weight >= most);
        best.map(|one| one.name).collect()
    }

    #[test]
    fn the_files_that_show_in_the_home_are_offered_by_name_alone() {
        let home = tempfile::tempdir().unwrap();
        for file in [".key", ".config/a.csv", "data/b.csv"].map(|name| home.path().join(name)) {
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, "private").unwrap();
        }
        let documents = Documents::new(Vec::new(), Some(home.path()));
        assert_eq!(likeliest(&documents, "Open"), ["data/b.csv"]);
        assert_eq!(
            documents.offers("", &mut Rng::new(1)).last().unwrap().bytes,
            None
        );
    }

    #[test]
    fn the_filter_goes_before_the_desktop_entry_and_a_saved_file_before_a_sample() {
        let mut documents = Documents::new(vec!["image/gif".into()], None);
        assert_eq!(likeliest(&documents, "All files"), ["sample.gif"]);
        assert_eq!(likeliest(&documents, "JPEG files"), ["sample.jpg"]);
        assert_eq!(likeliest(&documents, "Drawing (*.DXF)"), ["sample.dxf"]);
        let (name, bytes) = ("saved.dxf".into(), vec![1]);
        documents.add(&Document { name, bytes });
        assert_eq!(likeliest(&documents, "Drawing (*.DXF)"), ["saved.dxf"]);
    }
}
