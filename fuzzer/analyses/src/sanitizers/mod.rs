//! The subjects of `pixelfuzz sanitizer`, and what is said and drawn of their models.
//!
//! A `subject` is a `command` or the `field` of an application. The algorithms are in `models/`.

mod command;
mod field;
pub mod page;
mod subject;
pub mod words;

use std::path::Path;

use pixelfuzz_harness::Result;
use pixelfuzz_models::symbolic::Model;

pub use subject::{Subject, SubjectOptions};

use pixelfuzz_store::text_file;

pub fn load(path: &Path) -> Result<Model> {
    Model::parse(&text_file::read(path)?).map_err(|mistake| {
        text_file::blame(path, &mistake)
            .cure("Give DOT as `pixelfuzz sanitizer learn` or SFTLearning writes it.")
    })
}
