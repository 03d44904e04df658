//! Learning the state machine of a graphical application.
//!
//! An input of the machine is a `word`, such as a click on one widget. The [`alphabet`] of words
//! comes from a file or from the widgets on each screen. The `learner` gives the algorithm in
//! `pixelfuzz_models::mealy` an `oracle`, whose `runner` performs each query on the application and
//! looks the result up in a table of `screens`. The `journal` saves the answers for `--resume`.
//!
//! The result is a `model`, which goes into a [`model_file`] and a `page` with its `anomalies` and
//! `screenshots`.
//! [`compare`] tells a model from another one or from a new build.

pub mod alphabet;
mod anomalies;
pub mod compare;
mod disagreement;
mod findings;
mod journal;
mod learner;
mod model;
pub mod model_file;
mod options;
mod oracle;
mod outputs;
mod page;
mod resets;
mod runner;
mod screens;
mod screenshots;
mod session;
mod verdict;
mod word;

pub use learner::AppLearner;
pub use model::{Metadata, Model};
pub use options::LearnOptions;
pub use outputs::{OutputOptions, learn};
pub use screens::ScreenTable;
