//! The stage that takes pictures of the screens that a campaign has reached, for its report.
//!
//! Each is taken in a run of its own, since a picture makes the target paint and so changes its coverage.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use pixelfuzz_explore::ScreenId;
use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::printable;
use pixelfuzz_harness::screen::Kind;
use pixelfuzz_store::{Folder, SCREENS, digest, files_in};

use crate::error::Result;
use crate::evaluator::Evaluator;

const MOST_PICTURES: usize = 120;
/// Pictures get this part of a campaign's time, as a divisor, and this much after it.
const SHARE: u32 = 60;
const OVERTIME: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct ScreenshotStage {
    taken: HashSet<ScreenId>,
    /// How many of those each family of screens has.
    families: HashMap<usize, usize>,
    spent: Duration,
    /// When the time after the search is up.
    deadline: Option<Instant>,
    /// The number of the last file.
    last: usize,
    /// The digests of the files, so that a resumed campaign adds none twice.
    pictures: HashSet<u64>,
}

impl ScreenshotStage {
    /// Its numbers come after those of the pictures that are in the campaign's folder.
    pub fn new(folder: &Folder) -> Self {
        let mut stage = Self::default();
        for path in files_in(&folder.path().join(SCREENS)).unwrap_or_default() {
            let stem = path.file_stem().and_then(|stem| stem.to_str());
            let number = stem.and_then(|stem| stem.parse::<u16>().ok());
            stage.last = stage.last.max(number.unwrap_or(0).into());
            stage.pictures.extend(std::fs::read(path).ok().map(digest));
        }
        stage
    }

    pub fn run(&mut self, evaluator: &mut Evaluator) -> Result<()> {
        while evaluator.executor.worker.is_main()
            && self.has_time(evaluator)
            && let Some(case) = self.next_case(evaluator)
        {
            let began = Instant::now();
            self.take_picture(evaluator, &case)?;
            self.spent += began.elapsed();
        }
        Ok(())
    }

    fn has_time(&mut self, evaluator: &Evaluator) -> bool {
        if evaluator.is_over() {
            let deadline = self.deadline.get_or_insert(Instant::now() + OVERTIME);
            return Instant::now() < *deadline && !evaluator.campaign.is_stopped();
        }
        self.spent < evaluator.campaign.stats().since_start() / SHARE
    }

    /// The way to a screen that has no picture yet. Screens that are unlike the others come first.
    fn next_case(&mut self, evaluator: &Evaluator) -> Option<TestCase> {
        let explorer = evaluator.explorer();
        let (screen, family, route) = (explorer.abstraction.all())
            .filter(|(screen, _)| self.last < MOST_PICTURES && !self.taken.contains(screen))
            .filter_map(|(screen, family)| Some((screen, family, explorer.routes.to(screen)?)))
            .min_by_key(|(_, family, _)| self.families.get(family).copied())?;
        self.taken.insert(screen);
        *self.families.entry(family).or_default() += 1;
        Some(route.case.clone())
    }

    fn take_picture(&mut self, evaluator: &mut Evaluator, case: &TestCase) -> Result<()> {
        let worker = evaluator.executor.worker.clone();
        let mut client = worker.triage();
        if let Some(triage) = client.triage()
            && let Some((case, Some(view))) =
                (evaluator.executor).with_device(|device| triage.capture_screen(device, case))?
            && let (Some(top), Some(picture)) = (view.screen.windows.first(), view.picture)
            && self.pictures.insert(digest(&picture))
        {
            let name = match (top.kind, top.title.as_str()) {
                (Kind::Popup, _) => "A menu".into(),
                (_, "") => "A window without a title".into(),
                (_, title) => printable(title),
            };
            self.last += 1;
            let (folder, stem) = (
                worker.campaign.folder,
                format!("{SCREENS}/{:03}", self.last),
            );
            let script = format!("# {name}\n{case}");
            folder.replace(&format!("{stem}.pf"), script.as_bytes())?;
            folder.replace(&format!("{stem}.png"), &picture)?;
        }
        Ok(())
    }
}
