//! The supervisor's end of the QEMU plugin.

pub use pixelfuzz_protocol::{
    COVER_VARIABLE, EDGE_COUNT, EDGES_VARIABLE, INTERFACE_VARIABLE, PLUGIN_LOADS,
};

pub use crate::process::is_emulated;

/// The shared object for `-plugin`.
pub const PLUGIN: &[u8] = include_bytes!(env!("PIXELFUZZ_PLUGIN"));

/// The versions of the plugin interface to try: for QEMU up to 8.2, up to 11.0, and from 11.1.
pub const INTERFACES: [u8; 3] = [1, 2, 7];
