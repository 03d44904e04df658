//! A finding in the report: an animation of its steps, its stack with source lines, and text for a tracker.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::fmt::Write;
use std::time::Duration;

use maud::{Markup, PreEscaped, html};
use pixelfuzz_console::{count, format_duration};
use pixelfuzz_harness::printable;
use pixelfuzz_store::FINDINGS;
use pixelfuzz_store::contents::{Contents, FindingFiles};
use pixelfuzz_store::finding::Finding;

use crate::html::{abridged, lines, picture};
use crate::steps::explain;
use crate::{markdown, summary};

/// The others are closed at first, so that a long list stays a list.
const MOST_OPEN: usize = 5;
/// Once the page has so many bytes of pictures, each further finding gets only its last.
const MOST_PICTURE_BYTES: usize = 24 << 20;
const SECONDS_PER_STEP: f64 = 1.5;

/// Makes the findings of one page, in the order in which they appear.
pub struct FindingViews<'a> {
    contents: &'a Contents,
    shown: Cell<usize>,
    picture_bytes: Cell<usize>,
    /// The numbers of frames that its animations have.
    lengths: RefCell<BTreeSet<usize>>,
}

impl<'a> FindingViews<'a> {
    pub fn new(contents: &'a Contents) -> Self {
        Self {
            contents,
            shown: Cell::default(),
            picture_bytes: Cell::default(),
            lengths: RefCell::default(),
        }
    }

    pub fn list(&self, all: &[&FindingFiles]) -> Markup {
        html! { @for one in all { (self.finding(one)) } }
    }

    /// The style for each length of animation: a frame shows for its part of the whole time.
    pub fn animations(&self) -> Markup {
        let mut style = String::new();
        for length in self.lengths.borrow().iter() {
            let _ = writeln!(
                style,
                "@keyframes of-{length} {{ 0% {{ visibility: visible }} {}%, 100% {{ visibility: hidden }} }}",
                100.0 / real(*length)
            );
        }
        html! { style { (PreEscaped(style)) } }
    }

    fn finding(&self, files: &FindingFiles) -> Markup {
        let finding = &files.finding;
        let is_open = self.shown.replace(self.shown.get() + 1) < MOST_OPEN && finding.fails();
        let folder = match self.contents.others {
            0 => format!("{FINDINGS}/{}", finding.id),
            _ => files
                .campaign
                .join(FINDINGS)
                .join(&finding.id)
                .display()
                .to_string(),
        };
        html! {
            article id=(finding.id) { details open[is_open] {
                summary { h3 {
                    span.badge.(finding.severity.word()) { (finding.severity.word()) }
                    @for label in summary::labels(finding) { span.badge { (label) } }
                    (printable(&finding.title))
                } }
                p.note {
                    "Seen " (count(finding.sightings, "time", "times")) ", first after "
                    (format_duration(Duration::from_secs(finding.first_seen_seconds))) ". "
                    @if finding.replays.total > 0 {
                        (finding.replays.reproduced) " of " (finding.replays.total) " replays on the real clock showed it. "
                    }
                    @if let Some(cause) = finding.flakiness { (explain(cause)) " " }
                    @if let Some(other) = finding.other_display { (other.sentence()) " " }
                    @if finding.confirmed && !finding.minimal { "Fewer steps may do. " }
                    "Its files are in " code { (printable(&folder)) } ", and its signature is "
                    code { (printable(&finding.signature)) } "."
                }
                div.reproduction {
                    ol.steps { @for step in &finding.steps { li { p { (step.words) } } } }
                    (self.animation(files))
                }
                @if finding.blamed_frames().next().is_some() {
                    details open[finding.confirmed] { summary { "Stack" } (stack(finding)) }
                }
                @if !finding.merged.is_empty() {
                    details {
                        summary { (count(finding.merged.len(), "further symptom", "further symptoms")) }
                        ul { @for one in &finding.merged { li { (printable(&one.title)) } } }
                    }
                }
                details.issue {
                    summary { "Text for an issue tracker, which one click selects" }
                    (lines(&markdown::issue(files)))
                }
                @if let Some(case) = &files.case { details { summary { "Test case" } (lines(&abridged(case))) } }
                @if let Some(output) = files.output.as_ref().filter(|text| !text.trim().is_empty()) {
                    details { summary { "Output" } (lines(output)) }
                }
            } }
        }
    }

    /// The screens before the steps, one after another in the same place.
    fn animation(&self, files: &FindingFiles) -> Markup {
        let steps = (1..).zip(&files.finding.steps).zip(&files.pictures);
        let mut frames: Vec<(_, &Vec<u8>)> = steps
            .filter_map(|(step, png)| Some((step, png.as_ref()?)))
            .collect();
        if self.picture_bytes.get() > MOST_PICTURE_BYTES {
            frames.drain(..frames.len().saturating_sub(1));
        }
        let (length, bytes) = (frames.len(), frames.iter().map(|(_, png)| png.len()));
        self.picture_bytes
            .set(self.picture_bytes.get() + bytes.sum::<usize>());
        self.lengths
            .borrow_mut()
            .extend((length > 1).then_some(length));
        let timing = |index| {
            let [whole, delay] = [length, index].map(|steps| SECONDS_PER_STEP * real(steps));
            format!(
                "--name: of-{length}; --whole: {whole}s; --delay: {}s",
                delay - whole
            )
        };
        html! {
            @if length > 0 {
                div.animation.moving[length > 1] {
                    @if length > 1 { label { input type="checkbox"; " Show all steps at once" } }
                    div.frames {
                        @for (index, ((number, step), png)) in frames.iter().enumerate() {
                            figure style=(timing(index)) {
                                figcaption { (number) ". " (step.words) }
                                (picture(png, &step.words))
                            }
                        }
                    }
                }
            }
        }
    }
}

fn real(number: usize) -> f64 {
    u32::try_from(number).unwrap_or(u32::MAX).into()
}

fn stack(finding: &Finding) -> Markup {
    html! {
        pre {
            @for (number, frame) in finding.blamed_frames() {
                (printable(&format!("#{number} {frame}"))) "\n"
                @if let Some(code) = &frame.code { "    " mark { (printable(code)) } "\n" }
            }
        }
    }
}
