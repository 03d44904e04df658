//! Scripts are found in what Qt's resource compiler and a C++ compiler have made of them.

use std::path::Path;
use std::process::Command;

use pixelfuzz_instrumentation::{SourceFile, qt_resources};

#[test]
fn qml_is_read_from_a_binary_however_that_was_built() {
    let folder = tempfile::tempdir().unwrap();
    let source = format!(
        "Item {{\n function f() {{ g('word') }}\n}}{}",
        "\n".repeat(999)
    );
    let list = "<RCC><qresource prefix='/ui'><file alias='é/main.qml'>a</file><file>a</file></qresource></RCC>";
    std::fs::write(folder.path().join("a"), source).unwrap();
    std::fs::write(folder.path().join("a.qrc"), list).unwrap();
    for (number, (rcc, flags)) in [
        ("qt5/bin/rcc --format-version 1 --no-compress", "-O0"),
        ("qt5/bin/rcc --compress-algo zlib", "-O2 -fno-plt"),
        ("qt6/libexec/rcc --compress-algo zstd", "-O2"),
    ]
    .into_iter()
    .enumerate()
    {
        let script =
            format!("/usr/lib/{rcc} a.qrc | g++ -x c++ -shared -fPIC {flags} -o {number}.so -");
        let status = Command::new("bash")
            .args(["-o", "pipefail", "-c", &script])
            .current_dir(&folder)
            .status();
        assert!(status.unwrap().success(), "{script}");
        let (binary, name) = (
            folder.path().join(format!("{number}.so")),
            Path::new("/ui/é/main.qml"),
        );
        assert_eq!(
            qt_resources::scripts_in(&binary).keys().collect::<Vec<_>>(),
            [name],
            "{script}"
        );
        let file = SourceFile::read(&qt_resources::module(&binary, name)).unwrap();
        assert_eq!(file.functions[0].file.as_deref(), Some("ui/é/main.qml"));
        assert!(file.strings.contains("word"));
    }
}
