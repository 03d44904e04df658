//! Comparing a tool's results between configurations.
//!
//! The `space` says which there are, and how each is passed. The `search` has the `crew` run the
//! `inputs` under neighbouring ones: as a `tool` whose results need `reading`, or as an `application`.
//! Each run is kept in the `cache`. A `violation` of a declared order is rerun, and goes through
//! `reduction`. The `filing` writes it down, with the `summary`.

mod application;
mod cache;
mod crew;
mod filing;
mod inputs;
mod reading;
mod reduction;
mod search;
pub mod space;
mod summary;
mod tool;
mod violation;

pub use application::{Application, NOT_SHOWING};
pub use cache::Cache;
pub use crew::{Crew, Lab, Subject};
pub use filing::{file, open_folder};
pub use inputs::{Input, load as load_inputs, load_truths};
pub use reading::Reading;
pub use reduction::{Method, reduce_all};
pub use search::{Breadth, Search};
pub use space::Space;
pub use tool::Tool;
pub use violation::Violation;
