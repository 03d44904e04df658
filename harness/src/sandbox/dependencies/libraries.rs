//! The shared libraries that a program needs.

use std::path::Path;

use pixelfuzz_instrumentation::Executable;

use super::Dependencies;

impl Dependencies<'_> {
    /// Shows the loader of an ELF file, the folders that it searches, and what it finds there.
    pub(super) fn libraries(&mut self, real: &Path) {
        let (needed, run_path) = Executable::libraries(real).unwrap_or_default();
        let origin = real.parent().unwrap_or(real).to_string_lossy();
        let expand = |folder: &String| {
            let folder = folder.replace("${ORIGIN}", &origin);
            self.directory.join(folder.replace("$ORIGIN", &origin))
        };
        let mut folders: Vec<_> = run_path.iter().map(expand).collect();
        for folder in &folders {
            self.visibility.show(folder);
        }
        folders.extend(self.search_path("LD_LIBRARY_PATH"));
        for name in needed {
            let places = if name.contains('/') {
                vec![self.directory.join(&name)]
            } else {
                folders.iter().map(|folder| folder.join(&name)).collect()
            };
            for place in places {
                if let Some(library) = self.visibility.show(&place)
                    && !self.is_of_the_system(&library)
                    && self.seen.insert(library.clone())
                {
                    self.libraries(&library);
                    if name.starts_with("libQt") && name.contains("Core.so") {
                        self.qt_plugins(&library);
                    }
                }
            }
        }
    }

    /// Qt looks for these beside the folder of its core library.
    fn qt_plugins(&mut self, core: &Path) {
        for prefix in core.ancestors().skip(2).take(1) {
            for part in ["libexec", "plugins", "qml", "translations"] {
                self.visibility.show(&prefix.join(part));
            }
        }
    }
}
