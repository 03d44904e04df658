//! Reading the content of an application: from its widgets, or from the document that it saves.
//!
//! The picture on a canvas also changes with the zoom, the scroll position and the selection. A saved
//! document may also change with counters, extents and the window's size. Where both differ, the content does.

use std::path::Path;

use pixelfuzz_harness::case::{Action, Subject};
use pixelfuzz_harness::screen::{Chooser, Role, Widget};
use pixelfuzz_harness::{Reading, Result};

use super::edits::ensure_document;
use super::offer::{is_save, is_save_as};
use super::trial::Trial;
use crate::walker::choosers::proposed_endings;
use crate::walker::moves::{Control, key, select_all};

/// A canvas that is smaller in either direction is a ruler, a swatch or a preview.
const SMALLEST_CANVAS: u16 = 150;

/// Where content is read.
pub enum Source {
    /// Fields and lists.
    Widgets,
    /// Those, and the pictures on canvases.
    Pictures,
    /// The file in the home to which Save writes, and the canvas on which a difference must show too, if any.
    Document(String, Option<Subject>),
}

/// What each holder of content shows.
#[derive(Default)]
pub struct Contents {
    pub holders: Vec<(Subject, Reading)>,
    /// They count as the same while this is.
    pub canvas: Option<Reading>,
}

impl Contents {
    pub fn of(&self, subject: &Subject) -> Option<&Reading> {
        let mut all = self.holders.iter();
        all.find_map(|(one, reading)| (one == subject).then_some(reading))
    }

    pub fn is_like(&self, other: &Self) -> bool {
        let is_same =
            |(one, reading): &(_, Reading)| other.of(one).is_some_and(|it| reading.is_like(it));
        let mut canvases = self.canvas.iter().zip(&other.canvas);
        canvases.any(|(one, other)| one.is_like(other)) || self.holders.iter().all(is_same)
    }

    /// Each holder that shows something else in each of three states, with what it shows in them.
    pub fn all_different(states: [&Self; 3]) -> impl Iterator<Item = (&Subject, [&Reading; 3])> {
        states[0]
            .holders
            .iter()
            .filter_map(move |(subject, first)| {
                let (second, third) = states[1].of(subject).zip(states[2].of(subject))?;
                let has_pair =
                    first.is_like(second) || second.is_like(third) || third.is_like(first);
                (!has_pair).then_some((subject, [first, second, third]))
            })
    }

    pub fn has_picture(&self) -> bool {
        self.holders
            .iter()
            .any(|(_, reading)| reading.text().is_none())
    }
}

impl Source {
    /// A document is saved first.
    pub fn read(&self, trial: &mut Trial) -> Result<Contents> {
        let Self::Document(file, canvas) = self else {
            return shown(trial, matches!(self, Self::Pictures));
        };
        if canvas.is_some() {
            // The caret and the selection may be part of both.
            trial.perform(&key("ctrl+Home"))?;
            trial.perform(&select_all())?;
        }
        match trial.offer(is_save)? {
            Some(save) if save.is_enabled => trial.perform(&save.action)?,
            Some(save) => _ = trial.assume(&save),
            None => return Ok(Contents::default()),
        }
        let mut contents = stored(trial, file)?;
        contents.canvas = canvas.as_ref().map(|one| trial.read(one)).transpose()?;
        Ok(contents)
    }

    pub fn canvas(&self) -> Option<&Subject> {
        match self {
            Self::Document(_, canvas) => canvas.as_ref(),
            _ => None,
        }
    }
}

/// What an application's documents are like.
#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    /// They hold nothing but their content, as pictures and plain texts do.
    Plain,
    Structured,
    /// They cannot be read, or there are none.
    Unknown,
}

/// It takes a restart to tell, since a new document of plain text is empty.
pub fn find_format(trial: &mut Trial) -> Result<Format> {
    trial.restart()?;
    ensure_document(trial)?;
    let Some(file) = save_as(trial, "blank")? else {
        return Ok(Format::Unknown);
    };
    let is_picture = Path::new(&file)
        .extension()
        .is_some_and(|ending| ending == "png");
    Ok(match stored(trial, &file)?.holders.first() {
        Some((_, reading)) if is_picture || reading.text() == Some("") => Format::Plain,
        Some(_) => Format::Structured,
        None => Format::Unknown,
    })
}

/// What a file holds as it is, unless a dialog has stopped the saving or the format is unknown.
pub fn stored(trial: &mut Trial, file: &str) -> Result<Contents> {
    let subject = Subject::Document(file.into());
    let reading = trial.read(&subject)?;
    let is_whole = trial.is_at_main_window() && reading.text().is_some();
    Ok(Contents {
        holders: Vec::from_iter(is_whole.then_some((subject, reading))),
        canvas: None,
    })
}

fn shown(trial: &mut Trial, with_pictures: bool) -> Result<Contents> {
    if let Some(name) = trial.largest_holder().map(Control::name) {
        // This lets time pass, as it will in the script.
        trial.read(&Subject::Content(name))?;
    }
    // A small widget beside a large one, such as a cell's name or a list of edits, is about the view.
    let largest = trial
        .largest_holder()
        .map_or(0, |one| one.widget.area.size());
    let window = trial
        .screen
        .windows
        .first()
        .map_or(0, |top| top.area.size());
    let holds_content = |one: &Widget| match one.role {
        _ if one.area.size() < largest / 3 => false,
        Role::Field => one.is_live() && !one.is_masked(),
        // One at the side, such as an editor of properties, is about the selection.
        Role::List => one.area.size() >= window / 5,
        _ => {
            with_pictures
                && one.is_canvas()
                && one.area.width.min(one.area.height) >= SMALLEST_CANVAS
        }
    };
    let holders = trial.controls(holds_content).into_iter();
    let holders: Vec<_> = holders
        .map(|one| (Subject::Content(one.name()), one.widget.clone()))
        .collect();
    let read = |(subject, widget): (Subject, Widget)| {
        let reading = match widget.role {
            Role::Field => Reading::content_of(&widget, &trial.screen),
            _ => trial.read(&subject)?,
        };
        Ok((subject, reading))
    };
    Ok(Contents {
        holders: holders.into_iter().map(read).collect::<Result<_>>()?,
        canvas: None,
    })
}

/// Answers the chooser that a command for saving has opened. Returns the name of the file that is then there.
pub fn answer_chooser(trial: &mut Trial, stem: &str) -> Result<Option<String>> {
    if trial.screen.chooser() != Some(Chooser::Save) {
        return Ok(None);
    }
    // Without an ending, an application adds its own.
    let name = match proposed_endings(&trial.live_controls()).first() {
        Some(ending) => format!("{stem}.{ending}"),
        None => stem.into(),
    };
    trial.perform(&Action::PickFile(name.clone(), None))?;
    trial.read(&Subject::Document(name.clone()))?;
    // A further dialog may be warning that something will be lost.
    let mut files = trial.saved_files()?.into_iter();
    Ok(files.find(|file| file.starts_with(&name) && trial.is_at_main_window()))
}

/// Gives the document a file of its own, and returns its name.
pub fn save_as(trial: &mut Trial, stem: &str) -> Result<Option<String>> {
    let offer = trial.offer(is_save_as)?.or(trial.offer(is_save)?);
    let Some(offer) = offer.filter(|one| one.is_enabled) else {
        return Ok(None);
    };
    trial.perform(&offer.action)?;
    answer_chooser(trial, stem)
}
