//! The DOT file that holds a model.

use std::path::Path;

use pixelfuzz_harness::Result;
use pixelfuzz_models::symbolic::Model;
use pixelfuzz_store::text_file;

/// Reads a model from its DOT file.
pub fn load(path: &Path) -> Result<Model> {
    Model::parse(&text_file::read(path)?).map_err(|mistake| {
        text_file::blame(path, &mistake)
            .cure("Give DOT as `pixelfuzz sanitizer learn` or SFTLearning writes it.")
    })
}
