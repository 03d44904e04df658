//! Comparing a tool's results between configurations, for `pixelfuzz matrix`.
//!
//! A [`Space`] lists the options and declares orders between their levels, such as "`deep` finds at
//! least as much". An [`Experiment`] runs the `inputs` under any configuration, on a `tool` or an
//! `application`, and keeps each run in a `cache`. If the `first_runs` work, the `search` compares
//! neighbouring configurations on a `pool` of workers. Each `violation` of an order is rerun and goes
//! through `reduction`, which runs `trials` of the input's `outline`, beginning with some `guesses`.
//! Then `output` writes the `records` and their `summary`.

mod application;
mod cache;
mod diagnosis;
mod experiment;
mod extraction;
mod first_runs;
mod guesses;
mod inputs;
mod outline;
mod output;
mod pool;
mod records;
mod reduction;
mod search;
mod space;
mod space_file;
mod summary;
mod tool;
mod trials;
mod violation;

pub use application::Application;
pub use diagnosis::diagnose;
pub use experiment::{Experiment, Target};
pub use extraction::Extraction;
pub use inputs::{Input, load_inputs, load_truths};
pub use output::{open_folder, write_output};
pub use pool::WorkerPool;
pub use reduction::{ReductionMethod, Reductions, reduce_all};
pub use search::{Breadth, ViolationSearch};
pub use space::Space;
pub use space_file::{load_space, parse_space};
