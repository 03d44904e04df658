//! Learning the state machine of an interface.
//!
//! A `word` is something to do, and the `alphabet` is read from a file or found on the screens. The
//! `survey` numbers those screens for the learner in `models/`, whose oracle is the `subject`. That keeps
//! a run going in its `seat`, and gets back to the start by its `resets`. A `study` is the whole
//! of the learning, which the `journal` can take up again. It ends in a `disagreement`, or in a `model`
//! with its `remarks`, its `files` and its `page`, and in the `filing` of crashes.

pub mod alphabet;
mod disagreement;
mod files;
mod filing;
mod journal;
mod model;
mod options;
mod page;
mod remarks;
mod resets;
mod seat;
mod study;
mod subject;
mod survey;
mod word;

pub use files::Outputs;
pub use model::{Facts, Model, Verdict, output_of};
pub use options::StudyOptions;
pub use resets::ResetOptions;
pub use study::Study;
pub use survey::Survey;
pub use word::Word;
