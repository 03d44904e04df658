//! Stopping cleanly on Ctrl-C.

use std::io::IsTerminal;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

static STOP: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// Makes signals set the returned flag instead of killing the process.
pub fn stop_flag() -> &'static Arc<AtomicBool> {
    // Under nohup a hang-up is ignored, and must stay so.
    let hang_up = std::io::stderr().is_terminal().then_some(SIGHUP);
    for signal in [SIGINT, SIGTERM].into_iter().chain(hang_up) {
        // Should this fail, the signal kills us, and the sandbox ends with us all the same.
        let _ = signal_hook::flag::register(signal, STOP.clone());
    }
    &STOP
}

pub fn was_interrupted() -> bool {
    STOP.load(Ordering::Relaxed)
}
