//! Starting a target until it has the display, the clock and the services that it needs.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::link::Link;
use crate::case::Document;
use crate::environment::find_bus;
use crate::sandbox::{cure_for_hidden_file, explain_failed_start};
use crate::services::{ENDED_EARLY, STUCK};
use crate::{Clock, Description, DisplayKind, Mode, Result, Service, Services, Settings};

fn attempt(
    settings: &mut Settings,
    document: &Document,
    stop: &Arc<AtomicBool>,
) -> Result<(Link, Description)> {
    loop {
        match Link::to_target(settings, document, stop)? {
            (link, Some(description)) => return Ok((link, description)),
            (_, None) => settings.clock = Clock::Real,
        }
    }
}

/// Leaves its choices in `settings`.
pub fn first_start(
    settings: &mut Settings,
    document: &Document,
    stop: &Arc<AtomicBool>,
) -> Result<(Link, Description)> {
    on_any_display(settings, document, stop).map_err(|error| {
        let is_about_target = settings
            .command
            .first()
            .is_some_and(|name| error.cause.starts_with(&*name.to_string_lossy()));
        if is_about_target || cure_for_hidden_file(settings, &error.output).is_some() {
            explain_failed_start(settings, error)
        } else {
            error
        }
    })
}

/// A target that has no window on X11 gets a second chance on Wayland. If that fails too, the first
/// result stands.
fn on_any_display(
    settings: &mut Settings,
    document: &Document,
    stop: &Arc<AtomicBool>,
) -> Result<(Link, Description)> {
    let mut on_wayland = Settings {
        display: Some(DisplayKind::Wayland),
        ..settings.clone()
    };
    let first = with_services(settings, document, stop);
    let has_no_window = match &first {
        Ok((_, description)) => description.had_no_window,
        Err(error) => [ENDED_EARLY, STUCK]
            .iter()
            .any(|words| error.cause.contains(words)),
    };
    if !has_no_window || settings.display.is_some() || settings.mode != Mode::Gui {
        return first;
    }
    match with_services(&mut on_wayland, document, stop) {
        Ok((link, description)) if !description.had_no_window => {
            *settings = on_wayland;
            Ok((link, description))
        }
        _ => first,
    }
}

/// A target first gets no services, and then those that it misses.
fn with_services(
    settings: &mut Settings,
    document: &Document,
    stop: &Arc<AtomicBool>,
) -> Result<(Link, Description)> {
    if settings.services.is_some() || settings.mode == Mode::File {
        return attempt(settings, document, stop);
    }
    let (mut needed, mut last_good, has_daemon) = (Services::new(), None, find_bus().is_ok());
    // Some programs exit or crash without a word of what they miss.
    let mut guesses = has_daemon
        .then_some(Service::Bus)
        .into_iter()
        .chain([Service::OpenGl]);
    let mut guess = None;
    loop {
        let services: Services = needed.iter().copied().chain(guess).collect();
        settings.services = Some(services.clone());
        let result = attempt(settings, document, stop);
        let mut missed = match &result {
            Ok((_, description)) => &description.missing_services - &services,
            Err(error) => {
                &Service::missed_in(&format!("{}\n{}", error.cause, error.output)) - &services
            }
        };
        let lacks_daemon = !has_daemon && missed.remove(&Service::Bus);
        missed.retain(|service| has_daemon || *service != Service::Accessibility);
        last_good = result
            .as_ref()
            .map_or(last_good, |_| Some(services.clone()));
        let has_ended = result
            .as_ref()
            .is_err_and(|error| error.cause.contains(ENDED_EARLY));
        if stop.load(Ordering::Relaxed) {
            return result;
        } else if !missed.is_empty() {
            needed = &services | &missed;
            continue;
        } else if has_ended && let Some(next) = guesses.find(|one| !services.contains(one)) {
            guess = Some(next);
            continue;
        }
        return match result {
            Err(_) if last_good.is_some() => {
                settings.services = last_good;
                attempt(settings, document, stop)
            }
            Err(mut error) if lacks_daemon => {
                error.cure = find_bus().err().and_then(|lack| lack.cure);
                Err(error)
            }
            result => result,
        };
    }
}
