//! A text field of a graphical application as the subject.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use pixelfuzz_explore::heuristics::{Heuristic, Heuristics};
use pixelfuzz_harness::case::{Action, Name, Place, quote};
use pixelfuzz_harness::screen::{Role, Screen, Widget};
use pixelfuzz_harness::{Checkpoint, Device, Error, Result, Run, Settings, retry_on_disconnect};
use pixelfuzz_launch::target;
use pixelfuzz_store::manifest::ResetOptions;

use super::answer::Answer;

pub struct Field {
    device: Box<dyn Device>,
    /// The actions that focus and empty the field. The checkpoint, if any, is taken after them.
    before_typing: Vec<Action>,
    checkpoint: Option<Checkpoint>,
    after_typing: Vec<Action>,
    shown_in: Name,
}

fn cannot_use(screen: &Screen, name: &Name) -> Error {
    let field = |(widget, number): (&Widget, _)| {
        let text = widget.name().into();
        matches!(widget.role, Role::Field | Role::Spinner)
            .then(|| Name { text, number }.to_string())
    };
    let names: Vec<_> = screen.named().filter_map(field).take(8).collect();
    let known = if names.is_empty() {
        "No field is showing".into()
    } else {
        format!("The fields are {}", names.join(", "))
    };
    let obstacle = screen.obstacle(name).unwrap_or_default();
    Error::new(format!("{name} cannot be used: {obstacle}")).cure(format!(
        "{known}. --setup leads to another screen, and `pixelfuzz replay --widgets` lists one."
    ))
}

fn perform<'a>(run: &mut dyn Run, actions: impl IntoIterator<Item = &'a Action>) -> Result<bool> {
    actions.into_iter().try_fold(true, |goes_on, action| {
        Ok(goes_on && run.step(action)?.goes_on)
    })
}

impl Field {
    /// Texts are typed into the first widget, and read from the second.
    pub fn open(
        mut settings: Settings,
        reset_options: ResetOptions,
        [field, shown_in]: [&Name; 2],
        after_typing: &[Action],
        stop: &Arc<AtomicBool>,
    ) -> Result<Self> {
        target::install(&mut settings, 1)?;
        let mut heuristics = Heuristics::all_but(&[]);
        let (mut device, _) =
            target::open_checked(&settings, None, reset_options, &mut heuristics, stop)?;
        let before_typing = vec![Action::click(Place::Widget(field.clone())), Action::Erase];
        let mut run = device.start()?;
        let screen = run.screen()?;
        if screen.obstacle(field).is_some() {
            return Err(cannot_use(&screen, field));
        }
        perform(&mut *run, &before_typing)?;
        let checkpoint = if heuristics.has(Heuristic::Checkpoints) {
            run.checkpoint()?
        } else {
            run.finish().map(|_| None)?
        };
        Ok(Self {
            device,
            before_typing,
            checkpoint,
            after_typing: after_typing.into(),
            shown_in: shown_in.clone(),
        })
    }

    pub fn ask(&mut self, text: &str) -> Result<Answer> {
        let typing = (!text.is_empty()).then(|| Action::Type(text.into()));
        let (screen, result) = retry_on_disconnect(&mut *self.device, |device| {
            let (mut run, before_typing) = match self.checkpoint {
                Some(checkpoint) => (device.resume(checkpoint)?, &[][..]),
                None => (device.start()?, &self.before_typing[..]),
            };
            let actions = before_typing.iter().chain(&typing);
            perform(&mut *run, actions.chain(&self.after_typing))?;
            Ok((run.screen()?, run.finish()?))
        })?;
        if screen.windows.is_empty() || result.outcome.is_crash_or_hang() {
            let (outcome, text) = (result.outcome, quote(text));
            let cause = format!("the application ends in {outcome} when {text} is typed");
            return Err(Error::new(cause)
                .with_output(&[result.output, result.remarks.join("\n")].concat())
                .cure(
                    "If that is a bug, a campaign makes a finding of it. \
                     To go on here, leave its characters out of --alphabet.",
                ));
        }
        match screen.find(&self.shown_in) {
            Some(widget) if widget.role == Role::Button => Ok(Answer::Flag(widget.is_live())),
            Some(widget) => Ok(Answer::Text(widget.shown_text().into())),
            None => Err(cannot_use(&screen, &self.shown_in)),
        }
    }
}
