//! The findings that the user names, by their folders or by their IDs.

use std::path::{Path, PathBuf};

use pixelfuzz_harness::{Error, Result};
use pixelfuzz_store::contents::Contents;
use pixelfuzz_store::finding::Finding;
use pixelfuzz_store::layout::campaigns_in;
use pixelfuzz_store::manifest::cannot_use;
use pixelfuzz_store::{FINDING_FILE, FINDINGS, is_finding};

use crate::project::Project;

/// A finding and its folder.
pub type Named = (Finding, PathBuf);

fn all_in(output: &Path) -> Vec<Named> {
    let of_campaign = |campaign: PathBuf| {
        let findings = Contents::read(&campaign).findings().into_iter();
        findings.map(move |one| (campaign.join(FINDINGS).join(&one.id), one))
    };
    let all = campaigns_in(output).into_iter().flat_map(of_campaign);
    all.map(|(folder, finding)| (finding, folder)).collect()
}

/// A whole output folder stands for all its findings that count as new. An ID, or the start of one, is
/// looked up in the project's output folder.
pub fn find(name: &Path, project: Option<&Project>) -> Result<Vec<Named>> {
    if is_finding(name) {
        let finding =
            Finding::load(name).map_err(|cause| cannot_use(&name.join(FINDING_FILE), &cause))?;
        return Ok(vec![(finding, name.into())]);
    } else if !campaigns_in(name).is_empty() {
        return Ok(all_in(name)
            .into_iter()
            .filter(|(one, _)| one.fails())
            .collect());
    }
    let (output, start) = (
        project.map_or("out".as_ref(), |one| one.output.as_path()),
        name.to_string_lossy(),
    );
    let mut all = all_in(output);
    all.retain(|(one, _)| one.id.starts_with(&*start));
    all.sort_by(|(one, _), (other, _)| one.id.cmp(&other.id));
    all.dedup_by(|(one, _), (other, _)| one.id == other.id);
    let cause = match all.len() {
        1 => return Ok(all),
        0 => format!(
            "{start} is neither a finding's folder nor the ID of a finding in {}",
            output.display()
        ),
        number => format!("the IDs of {number} findings begin with {start}"),
    };
    Err(Error::new(cause).cure("Give the finding's folder, as the campaign's summary prints it."))
}
