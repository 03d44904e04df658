//! Builds the preloaded runtime as a shared object, for the crate to embed.
//!
//! Stable Cargo cannot depend on another package's shared object, so this runs Cargo again.

use std::env;
use std::path::PathBuf;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=runtime");
    println!("cargo::rerun-if-changed=protocol");
    let variable = |name| env::var(name).unwrap_or_else(|_| panic!("Cargo sets {name}"));
    let (target, folder) = (variable("TARGET"), PathBuf::from(variable("OUT_DIR")));

    let status = Command::new(variable("CARGO"))
        .args(["rustc", "--manifest-path", "runtime/Cargo.toml"])
        .args(["--profile", "preload", "--features", "preload"])
        .args(["--crate-type", "cdylib", "--target", &target])
        .arg("--target-dir")
        .arg(&folder)
        // Lazy binding would run the dynamic loader inside signal handlers.
        .args(["--", "-C", "link-arg=-Wl,-z,now,-z,defs,-Bsymbolic"])
        // Flags meant for pixelfuzz, such as a sanitizer or Clippy, must not reach its targets.
        .env_remove("CARGO_ENCODED_RUSTFLAGS")
        .env_remove("RUSTFLAGS")
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        // The outer Cargo holds a lock on its own build folder.
        .env("CARGO_BUILD_BUILD_DIR", &folder)
        .status()
        .expect("Cargo can run itself");
    assert!(status.success(), "the runtime failed to build");

    let library = folder.join(target).join("preload/libpixelfuzz_runtime.so");
    println!("cargo::rustc-env=PIXELFUZZ_RUNTIME={}", library.display());
}
