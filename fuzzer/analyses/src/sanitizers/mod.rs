//! Learning what a sanitizer or a validator does to text, and checking properties of the model.
//!
//! The `subject` under test is a `command` or the text `field` of an application. `learner` queries it
//! for a model, with `words` that may be its keywords, and `checker` decides the `properties` of that model. The algorithms themselves are in
//! `pixelfuzz_models::symbolic`.

mod answer;
mod check_result;
mod checker;
mod command;
pub mod describe;
mod field;
pub mod learner;
mod page;
mod properties;
mod subject;
mod words;

pub use check_result::CheckResult;
pub use checker::{Subjects, check};
pub use page::page;
pub use properties::{Properties, Property, load};
pub use subject::{Subject, SubjectOptions};
