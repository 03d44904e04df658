//! Builds the preloaded runtime and the QEMU plugin as shared objects, for the crate to embed.
//!
//! Stable Cargo cannot depend on another package's shared object, so this runs Cargo again.

use std::env;
use std::path::PathBuf;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=protocol");
    // Lazy binding would run the dynamic loader inside signal handlers.
    let binding = "link-arg=-Wl,-z,now,-z,defs,-Bsymbolic";
    build("runtime", &["--features", "preload", "--", "-C", binding]);
    build("plugin", &["--", "-C", "strip=symbols"]);
}

fn build(name: &str, flags: &[&str]) {
    println!("cargo::rerun-if-changed={name}");
    let variable = |name| env::var(name).unwrap_or_else(|_| panic!("Cargo sets {name}"));
    let (target, folder) = (variable("TARGET"), PathBuf::from(variable("OUT_DIR")));

    let library = folder.join(format!("{target}/preload/libpixelfuzz_{name}.so"));
    let key = name.to_uppercase();
    if cfg!(clippy) {
        // Clippy checks both packages by itself, and here needs only some file to embed.
        return println!("cargo::rustc-env=PIXELFUZZ_{key}=/dev/null");
    }
    let status = Command::new(variable("CARGO"))
        .args(["rustc", "--manifest-path", &format!("{name}/Cargo.toml")])
        .args(["--profile", "preload"])
        .args(["--crate-type", "cdylib", "--target", &target])
        .arg("--target-dir")
        .arg(&folder)
        .args(flags)
        // Flags meant for pixelfuzz, such as a sanitizer or Clippy, must not reach its targets.
        .env_remove("CARGO_ENCODED_RUSTFLAGS")
        .env_remove("RUSTFLAGS")
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        // The outer Cargo holds a lock on its own build folder.
        .env("CARGO_BUILD_BUILD_DIR", &folder)
        .status()
        .expect("Cargo can run itself");
    assert!(status.success(), "the {name} failed to build");
    println!("cargo::rustc-env=PIXELFUZZ_{key}={}", library.display());
}
