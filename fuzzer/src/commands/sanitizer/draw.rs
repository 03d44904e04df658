//! `pixelfuzz sanitizer draw`: writes a page with the picture of a model.

use std::path::PathBuf;

use clap::Args;
use pixelfuzz_analyses::sanitizers;
use pixelfuzz_harness::Result;
use pixelfuzz_store::user_file;

use crate::Status;

#[derive(Args)]
pub struct Arguments {
    /// The model's DOT file
    model: PathBuf,
    /// Where the page goes
    #[arg(short = 'o', value_name = "FILE")]
    output: PathBuf,
}

pub fn run(Arguments { model, output }: &Arguments) -> Result<Status> {
    let _progress = pixelfuzz_console::ProgressBar::spinner("drawing the model");
    let page = sanitizers::page(&sanitizers::load(model)?, &model.display().to_string());
    user_file::check(output, "<title>pixelfuzz")?;
    user_file::write(output, &page).map(|()| Status::Success)
}
