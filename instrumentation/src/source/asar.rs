//! Reads a file from the archive in which Electron keeps an application.

use std::os::unix::fs::FileExt;
use std::path::Path;

use serde_json::Value;

/// Neither an index nor a script is larger.
const MOST_BYTES: u64 = 64 << 20;

/// The archive that a path leads into, if it does.
pub fn archive_of(path: &Path) -> Option<&Path> {
    let mut all = path.ancestors().skip(1);
    all.find(|one| one.extension().is_some_and(|suffix| suffix == "asar"))
}

/// An archive has four words, an index in JSON, and the files. The second word is the size of all that
/// follows it before the files, and the fourth is that of the index.
pub fn read(path: &Path) -> Option<Vec<u8>> {
    let archive = archive_of(path)?;
    let file = std::fs::File::open(archive).ok()?;
    let part = |offset: u64, length: u64| {
        let mut bytes = vec![
            0;
            usize::try_from(length)
                .ok()
                .filter(|_| length <= MOST_BYTES)?
        ];
        file.read_exact_at(&mut bytes, offset).ok().map(|()| bytes)
    };
    let word = |index: u64| {
        Some(u64::from(u32::from_le_bytes(
            part(4 * index, 4)?.try_into().ok()?,
        )))
    };
    let index: Value = serde_json::from_slice(&part(16, word(3)?)?).ok()?;
    let mut names = path.strip_prefix(archive).ok()?.iter();
    let entry = names.try_fold(&index, |folder, name| folder["files"].get(name.to_str()?))?;
    let offset: u64 = entry["offset"].as_str()?.parse().ok()?;
    part(offset.checked_add(8 + word(1)?)?, entry["size"].as_u64()?)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_file_is_found_by_its_folders() {
        let index = br#"{"files":{"a":{"size":2,"offset":"0"},"ui":{"files":{"b.js":{"size":3,"offset":"2"}}}}}"#;
        let length = u32::try_from(index.len()).unwrap();
        let words = [4, length + 9, length + 5, length].map(u32::to_le_bytes);
        let folder = tempfile::tempdir().unwrap();
        let archive = folder.path().join("app.asar");
        std::fs::write(&archive, [words.as_flattened(), index, b"\0--f()"].concat()).unwrap();
        assert_eq!(super::read(&archive.join("ui/b.js")).unwrap(), b"f()");
        assert_eq!(super::read(&archive.join("ui")), None);
    }
}
