//! Gives the linker an empty libxkbcommon, since Smithay asks for one. `src/xkb.rs` has its functions.

fn main() {
    let folder = std::env::var("OUT_DIR").expect("Cargo sets OUT_DIR");
    std::fs::write(format!("{folder}/libxkbcommon.a"), "!<arch>\n").expect("OUT_DIR is writable");
    println!("cargo::rustc-link-search=native={folder}");
    println!("cargo::rerun-if-changed=build.rs");
}
