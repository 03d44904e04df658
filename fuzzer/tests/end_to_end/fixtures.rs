//! Builds the programs in `fixtures/`, each once.

use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

pub const XCB: &str = "$(pkg-config --cflags --libs xcb)";
pub const GTK_2: &str = "$(pkg-config --cflags --libs gtk+-2.0)";
pub const GTK: &str = "$(pkg-config --cflags --libs gtk+-3.0)";
pub const GTK_4: &str = "$(pkg-config --cflags --libs gtk4)";
pub const QT_6: &str = "-fPIC -std=c++17 $(pkg-config --cflags --libs Qt6Widgets)";
pub const QT: &str = "-fPIC $(pkg-config --cflags --libs Qt5Widgets)";

/// A function that ends by jumping to another is on no stack.
const OPTIMIZED: &str = "-O2 -fno-optimize-sibling-calls";

pub fn build(name: &str, command: &str) -> String {
    let path = format!("{}/{name}", env!("CARGO_TARGET_TMPDIR"));
    // Another test process may be running the last build.
    let draft = format!("{path}.{}", std::process::id());
    let built = Command::new("sh")
        .args([
            "-c",
            &format!("{command} -pthread -Wall -Wextra -Werror -o \"$0\""),
            &draft,
        ])
        .current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../fixtures"))
        .env("AFL_DONT_OPTIMIZE", "1")
        .output()
        .unwrap();
    assert!(
        built.status.success(),
        "{command}: {}",
        String::from_utf8_lossy(&built.stderr)
    );
    std::fs::rename(draft, &path).unwrap();
    path
}

macro_rules! fixtures {
    ($($name:ident = $command:literal;)*) => {$(
        pub static $name: LazyLock<String> =
            LazyLock::new(|| build(&stringify!($name).to_lowercase(), &format!($command)));
    )*};
}

fixtures! {
    PLANTED_XCB = "gcc -s planted_xcb.c {XCB}";
    PLANTED_GTK = "gcc -s planted_gtk.c {GTK} -lX11";
    PLANTED_QT = "g++ -s planted_qt.cpp {QT}";
    PLANTED_AFL = "afl-clang-fast planted_xcb.c {XCB}";
    PLANTED_ASAN = "gcc -fsanitize=address planted_xcb.c {XCB}";
    TOUCHY = "gcc touchy_gtk.c {GTK}";
    ECHO = "gcc echo_gtk.c {GTK}";
    ECHO_SDL = "gcc echo_sdl.c $(pkg-config --cflags --libs sdl2)";
    MONITORS = "gcc -g monitors_gtk.c {GTK} -lwayland-client";
    EDITOR = "gcc -g editor_gtk.c {GTK}";
    STROKES = "gcc -g strokes_gtk.c {GTK}";
    KERNEL_STATE = "gcc kernel_state.c {XCB}";
    UNCOPYABLE = "gcc uncopyable.c {XCB}";
    SHELL = "gcc shell.c {XCB}";
    STATIC = "gcc -static bare.c";
    COMBINATION = "gcc -s combination.c {XCB}";
    COMBINATION_CLANG = "afl-clang-fast combination.c {XCB}";
    COMBINATION_GCC = "afl-gcc combination.c {XCB}";
    COMBINATION_HOST = "gcc -s -DHOST combination.c {XCB}";
    COMBINATION_PLUGIN = "gcc -s -DPLUGIN -shared -fPIC combination.c";
    DEEP = "gcc -s deep_gtk.c {GTK}";
    DEEP_COMMANDS = "gcc -s -DMORE_COMMANDS deep_gtk.c {GTK}";
    DEEP_CLANG = "afl-clang-fast deep_gtk.c {GTK}";
    DEEP_GTK_4 = "gcc -s deep_gtk.c {GTK_4}";
    CONTROLS_GTK = "gcc -s controls_gtk.c {GTK}";
    CONTROLS_QT_5 = "g++ -s controls_qt.cpp {QT}";
    CONTROLS_QT_6 = "g++ -s controls_qt.cpp {QT_6}";
    LAYERS_GTK_2 = "gcc layers_gtk.c {GTK_2}";
    LAYERS_GTK_3 = "gcc layers_gtk.c {GTK}";
    LAYERS_GTK_4 = "gcc layers_gtk.c {GTK_4}";
    LAYERS_QT_5 = "g++ layers_qt.cpp {QT}";
    LAYERS_QT_6 = "g++ layers_qt.cpp {QT_6}";
    SKETCH_GTK_2 = "gcc sketch_gtk.c {GTK_2}";
    SKETCH_GTK_3 = "gcc sketch_gtk.c {GTK}";
    SKETCH_GTK_4 = "gcc sketch_gtk.c {GTK_4}";
    SKETCH_QT_5 = "g++ sketch_qt.cpp {QT}";
    SKETCH_QT_6 = "g++ sketch_qt.cpp {QT_6}";
    BUGS = "g++ -g {OPTIMIZED} bugs_gtk.cpp {GTK}";
    BUGS_STRIPPED = "g++ -s {OPTIMIZED} bugs_gtk.cpp {GTK}";
    BUGS_SANITIZED = "g++ -g -fsanitize=address,undefined bugs_gtk.cpp {GTK}";
    FAILURES = "gcc -g failures_gtk.c {GTK}";
    FAILURES_OPTIMIZED = "gcc -g {OPTIMIZED} failures_gtk.c {GTK}";
    FAILURES_STRIPPED = "gcc -s failures_gtk.c {GTK}";
    FAILURES_SANITIZED = "gcc -g -fsanitize=address failures_gtk.c {GTK}";
    FAILURES_SHIFTED = "gcc -g -DSHIFT failures_gtk.c {GTK}";
    FAILURES_FIXED = "gcc -g -DSHIFT -DFIXED failures_gtk.c {GTK}";
    RELEASED = "gcc -g released_gtk.c {GTK}";
    NOTES = "gcc -g notes_gtk.c {GTK}";
    DIARY = "gcc diary.c {XCB}";
    HIDDEN_PANEL = "gcc -s hidden_panel.c {XCB}";
    AARCH64 = "aarch64-linux-gnu-gcc bare.c";
    PARSER = "gcc -g parser.c";
    PARSER_AFL = "afl-clang-fast parser.c";
    PARSER_PERSISTENT = "afl-clang-fast -DPERSISTENT -Wno-unused-parameter parser.c";
    VIEWER = "gcc -s viewer.c {XCB}";
    DEMANDING = "gcc demanding.c {XCB} $(pkg-config --cflags --libs gio-2.0)";
    ANIMATION = "gcc animation_gl.c -lGL -lX11";
    UNRULY = "gcc unruly.c {XCB}";
    CONTAINER = "gcc container.c";
    CROWD = "gcc crowd_gtk.c {GTK}";
    PHONE = "gcc android/*.c -lcjson -ljpeg -lz";
    WITHOUT_VSOCK = "gcc without_vsock.c";
    GUARDS = "gcc -O2 -s guards_gtk.c {GTK} -lm";
    GUARDS_AFL = "afl-clang-fast guards_gtk.c {GTK} -lm";
    GUARDS_QT_5 = "g++ -s guards_qt.cpp {QT}";
    GUARDS_QT_6 = "g++ -s guards_qt.cpp {QT_6}";
    SINKS = "gcc -O2 -D_FORTIFY_SOURCE=2 -s sinks_gtk.c {GTK} -lsqlite3";
    HEADER = "gcc -O2 -s header.c";
    HEADER_PERSISTENT = "afl-clang-fast -DPERSISTENT -Wno-unused-parameter header.c";
    HEADER_CMPLOG = "AFL_LLVM_CMPLOG=1 afl-clang-fast -s header.c";
    STATES = "gcc -s states_gtk.c {GTK}";
    STATES_FORGETFUL = "gcc -s -DFORGETFUL states_gtk.c {GTK}";
    FIELDS = "gcc -s fields_gtk.c {GTK}";
    THEMED = "gcc -s themed_gtk.c {GTK}";
    ANALYSER = "gcc analyser.c";
    ANALYSER_BUGGY = "gcc -DBUGGY analyser.c";
    NEW_FORK_SERVER = "gcc new_fork_server.c {XCB}";
}
