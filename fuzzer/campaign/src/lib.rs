//! The fuzzing campaign, as a `LibAFL` pipeline. No other crate uses `LibAFL`.
//!
//! [`run`] starts the target and hands it to a `pool` of workers, which share one `campaign`. Each
//! worker runs the loop in `fuzzer`: a `scheduler` picks a queue entry, and the `stages` derive inputs
//! from it. The `evaluator` has the `executor` run each input, and shows the `trace` of that run to
//! the `feedback`, which decides what joins the queue, and to the objective, which passes bugs to the
//! `triage_client`. Workers and machines exchange queue entries through `sync`, and the `monitor`
//! publishes the `stats`. The `stored` entries of earlier campaigns run beside the search, which may aim at
//! a `change` to the target's `code`.

#![expect(
    clippy::unsafe_derive_deserialize,
    reason = "`impl_serdeany!` adds an unsafe function that touches no field"
)]

mod action_runner;
mod afl_files;
mod budgets;
mod campaign;
mod change;
mod cmplog;
mod code;
mod contributions;
mod cutoffs;
mod dry_run;
mod error;
mod evaluator;
mod executor;
mod explorer;
mod feedback;
mod fuzzer;
mod havoc;
mod hints;
mod input;
mod invariants;
mod monitor;
mod observers;
mod plan;
mod pool;
mod properties;
mod resume;
mod routes;
mod scheduler;
mod seeds;
mod stages;
mod start;
mod state;
mod stats;
mod status;
mod stored;
mod sync;
mod target;
mod time_limit;
mod trace;
mod triage_client;
mod worker;

pub use invariants::Invariant;
pub use plan::{Limits, Options, Strategy};
pub use properties::Property;
pub use resume::Past;
pub use start::{Startup, run};
pub use sync::message::{Instance, Message};
pub use sync::{Network, take_link_key};
