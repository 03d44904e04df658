//! Pictures of the screens that a campaign has reached, for its report.
//!
//! Each is taken in a run of its own, since a picture makes the target paint and so changes its coverage.

use std::collections::{HashMap, HashSet};

use std::path::Path;
use std::time::{Duration, Instant};

use pixelfuzz_harness::screen::Kind;
use pixelfuzz_harness::{Result, printable};

use super::search::Search;
use pixelfuzz_explore::ScreenId;
use pixelfuzz_report as report;
use pixelfuzz_store::digest;
use pixelfuzz_triage::StepView;

const MOST_PICTURES: usize = 120;
/// Pictures get this part of a campaign's time, as a divisor, and this much after it.
const SHARE: u32 = 60;
const OVERTIME: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Gallery {
    taken: HashSet<ScreenId>,
    /// How many of those each family has.
    families: HashMap<usize, usize>,
    spent: Duration,
    /// The number of the last file.
    last: usize,
    /// The digests of the files, so that a resumed campaign adds none twice.
    pictures: HashSet<u64>,
}

/// The name and the picture of a screen.
fn view(stop: StepView) -> Option<(String, Vec<u8>)> {
    let top = stop.screen.windows.first()?;
    let name = match (top.kind, top.title.as_str()) {
        (Kind::Popup, _) => "A menu".into(),
        (_, "") => "A window without a title".into(),
        (_, title) => printable(title),
    };
    Some((name, stop.picture?))
}

impl Gallery {
    /// Its numbers come after those of the pictures that are in the campaign's folder.
    pub fn new(folder: &Path) -> Self {
        let entries = folder
            .join(report::SCREENS)
            .read_dir()
            .into_iter()
            .flatten()
            .flatten();
        let files: Vec<_> = entries.map(|entry| entry.path()).collect();
        let numbers = files
            .iter()
            .filter_map(|file| file.file_stem()?.to_str()?.parse::<u16>().ok());
        Self {
            last: numbers.max().unwrap_or(0).into(),
            pictures: files
                .iter()
                .filter_map(|file| std::fs::read(file).ok())
                .map(digest)
                .collect(),
            ..Self::default()
        }
    }
}

impl Search<'_, '_> {
    /// Takes a picture if one is due, and tells whether it did.
    pub fn attend_to_gallery(&mut self) -> Result<bool> {
        let is_due = self.gallery.spent < self.campaign.progress().since_start() / SHARE;
        Ok(is_due && self.take_picture()?)
    }

    pub fn finish_gallery(&mut self) -> Result<()> {
        let began = Instant::now();
        while began.elapsed() < OVERTIME && !self.campaign.is_stopped() && self.take_picture()? {}
        Ok(())
    }

    /// Screens that are unlike the others come first.
    fn take_picture(&mut self) -> Result<bool> {
        let (gallery, began) = (&mut self.gallery, Instant::now());
        let missing = self
            .executor
            .performer
            .atlas
            .all()
            .filter(|(screen, _)| !gallery.taken.contains(screen));
        let next = missing
            .filter_map(|(screen, family)| Some((screen, family, self.trimmer.way_to(screen)?)))
            .min_by_key(|(_, family, _)| gallery.families.get(family).copied());
        let Some((screen, family, way)) =
            next.filter(|_| gallery.last < MOST_PICTURES && self.worker.is_lead())
        else {
            return Ok(false);
        };
        gallery.taken.insert(screen);
        *gallery.families.entry(family).or_default() += 1;
        let triage = self.worker.clerk.triage();
        let visited = triage.map(|triage| triage.capture_screen(self.executor.device, &way.case));
        if let Some((case, stop)) = self.executor.excuse(visited.transpose())?.flatten()
            && let Some((name, picture)) = stop.and_then(view)
        {
            let (folder, script) = (self.campaign.folder, format!("# {name}\n{case}"));
            if gallery.pictures.insert(digest(&picture)) {
                gallery.last += 1;
                let stem = format!("{}/{:03}", report::SCREENS, gallery.last);
                folder.replace(&format!("{stem}.pf"), script.as_bytes())?;
                folder.replace(&format!("{stem}.png"), &picture)?;
            }
        }
        gallery.spent += began.elapsed();
        Ok(true)
    }
}
