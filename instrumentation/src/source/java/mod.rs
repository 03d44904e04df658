//! Reads the classes of one Java package, with those below it, from a jar or a folder.
//!
//! Such a module is written `app.jar!org.example`, and its addresses are the numbers of its blocks.

mod class;
mod code;
mod probes;

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::{Language, Lines, SourceFile, SourceFunction};
use crate::strings::is_word;
use class::{Class, METHOD, STRING};
use code::Code;

/// No real class file comes near this size.
const LARGEST_CLASS: u64 = 16 << 20;
/// Where projects keep their sources. Build tools put their classes up to four folders deep.
const SOURCE_FOLDERS: [&str; 5] = ["src/main/java", "src/main/kotlin", "src/java", "src", ""];
const DEEPEST_OUTPUT: usize = 4;

/// The class files of a module, in the order of their names.
pub struct Package {
    location: PathBuf,
    files: Vec<Vec<u8>>,
}

impl Package {
    /// The module for a package in a jar or a folder. An empty name is that of the classes without a package.
    pub fn module(location: &Path, name: &str) -> PathBuf {
        let mut module = location.components().as_path().as_os_str().to_owned();
        module.extend(["!".as_ref(), name.as_ref()]);
        module.into()
    }

    /// Returns nothing for any other path.
    pub fn read(module: &Path) -> Option<Self> {
        let (location, name) = module
            .to_str()?
            .rsplit_once('!')
            .filter(|_| !module.exists())?;
        let (location, folder) = (
            PathBuf::from(location),
            PathBuf::from(name.replace('.', "/")),
        );
        let is_member = |path: &Path| {
            let is_inside = if name.is_empty() {
                path.parent() == Some(&folder)
            } else {
                path.starts_with(&folder)
            };
            is_inside && path.extension().is_some_and(|suffix| suffix == "class")
        };
        let mut files = BTreeMap::new();
        let mut add = |path: PathBuf, file: &mut dyn Read| {
            let mut bytes = Vec::new();
            if file.take(LARGEST_CLASS).read_to_end(&mut bytes).is_ok() {
                files.insert(path, bytes);
            }
        };
        if location.is_dir() {
            let depth = if name.is_empty() { 1 } else { usize::MAX };
            let entries = walkdir::WalkDir::new(location.join(&folder)).max_depth(depth);
            for entry in entries
                .into_iter()
                .flatten()
                .filter(|one| one.file_type().is_file())
            {
                let path = entry.path().strip_prefix(&location).ok()?;
                if is_member(path) {
                    add(path.into(), &mut std::fs::File::open(entry.path()).ok()?);
                }
            }
        } else {
            let file = std::io::BufReader::new(std::fs::File::open(&location).ok()?);
            let mut jar = zip::ZipArchive::new(file).ok()?;
            for index in 0..jar.len() {
                let path = jar.by_index_raw(index).ok()?.enclosed_name();
                if let Some(path) = path.filter(|path| is_member(path)) {
                    add(path, &mut jar.by_index(index).ok()?);
                }
            }
        }
        let files = files.into_values().collect();
        Some(Self { location, files })
    }

    /// Those that are well-formed, each with the code of its methods.
    fn classes(&self) -> impl Iterator<Item = (Class<'_>, Vec<Code>)> {
        self.files.iter().filter_map(|bytes| {
            let class = Class::parse(bytes)?;
            let codes = class.methods.iter().map(|method| Code::of(&class, method));
            let codes = codes.collect::<Option<_>>()?;
            Some((class, codes))
        })
    }

    /// Each class file, and its copy with probes. `count` is the number of the first probe, and then of the next.
    pub fn with_probes(&self, count: &mut usize) -> Vec<(&[u8], Vec<u8>)> {
        let mut all = Vec::new();
        for (class, codes) in self.classes() {
            all.extend(probes::with_probes(&class, &codes, *count).map(|copy| (class.bytes, copy)));
            *count += codes.iter().map(|code| code.blocks.len()).sum::<usize>();
        }
        all
    }

    /// Its methods, lines and strings.
    pub fn describe(&self) -> SourceFile {
        let projects = self.location.ancestors().take(1 + DEEPEST_OUTPUT);
        let roots = projects.flat_map(|project| SOURCE_FOLDERS.map(|folder| project.join(folder)));
        let roots: Vec<_> = roots.filter(|root| root.is_dir()).collect();
        let (mut file, mut lines) = (SourceFile::empty(Language::Java), Vec::new());
        for (class, codes) in self.classes() {
            let source = class.source.as_ref().map(|name| {
                let path = Path::new(&class.name).with_file_name(name);
                let found = roots
                    .iter()
                    .map(|root| root.join(&path))
                    .find(|one| one.is_file());
                found.unwrap_or(path).to_string_lossy().into_owned()
            });
            for (method, code) in class.methods.iter().zip(&codes) {
                let offsets = lines.len() as u64..(lines.len() + code.blocks.len()) as u64;
                lines.extend(code.blocks.iter().map(|(_, line)| *line));
                file.functions.push(SourceFunction {
                    name: format!("{}.{}", class.name.replace('/', "."), method.name),
                    file: source.clone(),
                    statements: offsets.clone().collect(),
                    offsets,
                    mentions: callees(&class, method.code, code).collect(),
                });
            }
            let literals = (0..=u16::MAX)
                .zip(&class.constants)
                .filter(|(_, (tag, _))| *tag == STRING);
            let literals = literals.filter_map(|(index, _)| class.text(class.reference(index, 0)?));
            file.strings.extend(literals.filter(|text| is_word(text)));
        }
        file.functions.retain(|one| !one.statements.is_empty());
        file.lines = Lines::OfBlocks(lines);
        file
    }
}

/// The names of the methods that some code calls.
fn callees(class: &Class, bytes: &[u8], code: &Code) -> impl Iterator<Item = String> {
    code.instructions.iter().filter_map(|(range, _)| {
        let [182..=185, high, low, ..] = bytes[range.clone()] else {
            return None;
        };
        let index = u16::from_be_bytes([high, low]);
        class
            .constants
            .get(usize::from(index))
            .filter(|(tag, _)| *tag >= METHOD)?;
        class.text(class.reference(class.reference(index, 1)?, 0)?)
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// The class `A` with the one method `A`, which has this code, these frames and these lines.
    fn class_with(code: &[u8], frames: &[u8], lines: &[u8]) -> Package {
        let counted =
            |bytes: &[u8]| [&u32::try_from(bytes.len()).unwrap().to_be_bytes(), bytes].concat();
        let body = [
            b"\0\0\0\0",
            &counted(code)[..],
            b"\0\0\0\x02\0\x04",
            &counted(frames),
            b"\0\x05",
            &counted(lines),
        ];
        let parts = [
            b"\xca\xfe\xba\xbe\0\0\0\x34\0\x06\x01\0\x01A\x07\0\x01\x01\0\x04Code",
            &b"\x01\0\x0dStackMapTable\x01\0\x0fLineNumberTable"[..],
            b"\0\0\0\x02\0\0\0\0\0\0\0\x01\0\0\0\x01\0\x01\0\x01\0\x03",
            &counted(&body.concat()),
            b"\0\0",
        ];
        Package {
            location: PathBuf::new(),
            files: vec![parts.concat()],
        }
    }

    #[test]
    fn a_branch_within_a_line_has_blocks_of_its_own() {
        // iload_0, ifeq to the last, return, return
        let package = class_with(
            b"\x1a\x99\0\x04\xb1\xb1",
            b"\0\x01\x05",
            b"\0\x01\0\0\0\x07",
        );
        let (file, mut count) = (package.describe(), 0);
        assert_eq!(
            file.statements()
                .map(|block| file.line_at(block))
                .collect::<Vec<_>>(),
            [7; 3]
        );
        let [(_, copy)] = &package.with_probes(&mut count)[..] else {
            panic!("one class was given")
        };
        let class = Class::parse(copy).unwrap();
        assert_eq!(
            (count, &class.methods[0].code[8..12]),
            (3, &b"\x1a\x99\0\x0c"[..])
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]
        #[test]
        fn a_damaged_class_has_a_probe_for_each_block(
            code in prop::collection::vec(prop_oneof![0..8_u8, 153..202_u8], 0..24),
            frames in prop::collection::vec(prop_oneof![0..9_u8, 246..=255_u8], 0..12),
            lines in prop::collection::vec(0..3_u8, 0..12),
        ) {
            let (package, mut count) = (class_with(&code, &frames, &lines), 0);
            for (_, copy) in package.with_probes(&mut count) {
                prop_assert!(Class::parse(&copy).is_some());
            }
            prop_assert_eq!(count, package.describe().statements().count());
        }
    }
}
