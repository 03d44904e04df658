//! What an installed application's desktop entry says of it.

use std::path::Path;

use crate::sandbox::paths::{entries, outside_path};

/// The MIME types of the entries that start one of these programs.
pub fn file_types(programs: &[&Path]) -> Vec<String> {
    let folders = ["/usr/share/applications", "/usr/local/share/applications"];
    let files = folders
        .into_iter()
        .flat_map(|one| entries(&outside_path(one.as_ref())));
    let texts = files.filter_map(|file| std::fs::read_to_string(file).ok());
    texts.flat_map(|text| types_in(&text, programs)).collect()
}

fn types_in(entry: &str, programs: &[&Path]) -> Vec<String> {
    let value = |key| entry.lines().find_map(|line| line.strip_prefix(key));
    let program = value("Exec=").and_then(|command| command.split(' ').next());
    let name = program.and_then(|program| Path::new(program).file_name());
    let is_ours = name.is_some() && programs.iter().any(|one| one.file_name() == name);
    let types = value("MimeType=").filter(|_| is_ours).unwrap_or_default();
    types.split_terminator(';').map(String::from).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_programs_own_entry_counts() {
        let entry = "[Desktop Entry]\nExec=/usr/bin/paint %U\nMimeType=image/png;image/gif;\n";
        let types = |program: &str| super::types_in(entry, &[program.as_ref()]);
        assert_eq!(types("paint"), ["image/png", "image/gif"]);
        assert!(types("/usr/bin/painter").is_empty());
    }
}
