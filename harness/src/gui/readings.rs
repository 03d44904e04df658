//! Reading what an `expect`, `assume` or `remember` line looks at.

use std::io;
use std::time::Duration;

use super::execution::Execution;
use super::screen_reader::ScreenReader;
use super::{document, frames};
use crate::assertions::Reading;
use crate::case::{Subject, decode_lossy};
use crate::sandbox::home_files;
use crate::screen::{Area, State};
use crate::{Result, Screenshot};

const LARGEST_FILE: usize = 16 << 20;
/// In this time the late effects of an edit show, and a canvas is drawn anew.
const SETTLING: Duration = Duration::from_millis(300);

pub fn read(
    execution: &mut Execution,
    reader: &mut ScreenReader,
    subject: &Subject,
) -> Result<Reading> {
    frames::lay_out(execution)?;
    Ok(match subject {
        Subject::Widget(name) => Reading::on_screen(subject, reader.screen_for(execution, name)?),
        Subject::Command(path) => Reading::among_commands(path, &reader.commands(execution)?),
        Subject::Content(name) => {
            settle(execution)?;
            let screen = reader.screen_with_rows(execution)?;
            match screen
                .find(name)
                .filter(|widget| widget.is_canvas())
                .map(|canvas| canvas.area)
            {
                Some(area) => picture(execution, area)?,
                None => Reading::on_screen(subject, screen),
            }
        }
        Subject::File(path) => file(path, |bytes| Ok(decode_lossy(bytes).0)),
        Subject::Document(path) => {
            settle(execution)?;
            file(path, |bytes| document::content(bytes, LARGEST_FILE))
        }
    })
}

fn file(path: &str, text_of: impl Fn(&[u8]) -> io::Result<String>) -> Reading {
    match home_files::read(path, LARGEST_FILE).and_then(|bytes| text_of(&bytes)) {
        Ok(text) => Reading::Text(text, State::default()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            Reading::Absent("there is no such file".into())
        }
        Err(error) => Reading::Unreadable(format!("it cannot be read: {error}")),
    }
}

/// The pointer first leaves, since many a canvas draws something under it.
fn settle(execution: &mut Execution) -> Result<()> {
    execution.attempt(|_, desktop| Ok(desktop.move_pointer((0, 0))?))?;
    frames::pass_time_and_paint(execution, SETTLING)
}

pub fn picture(execution: &mut Execution, area: Area) -> Result<Reading> {
    let shown = area
        .overlap(crate::display::WHOLE_SCREEN)
        .unwrap_or_default();
    let picture = |bytes| Screenshot {
        width: shown.width,
        height: shown.height,
        bytes,
        pointer: (0, 0),
    };
    let pixels = execution
        .desktop()
        .pixels(shown)?
        .filter(|bytes| !bytes.is_empty());
    Ok(
        pixels.map_or(Reading::Unreadable("it does not show".into()), |bytes| {
            Reading::Picture(picture(bytes).into())
        }),
    )
}
