//! Starting a target until it has the clock and the services that it needs.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::link::Link;
use crate::case::Document;
use crate::services::ENDED_EARLY;
use crate::x11::find_bus;
use crate::{Clock, Description, Mode, Result, Service, Services, Settings};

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

/// Leaves its choices in `settings`. A target first gets no services, and then those that it misses.
pub fn first_start(
    settings: &mut Settings,
    document: &Document,
    stop: &Arc<AtomicBool>,
) -> Result<(Link, Description)> {
    if settings.services.is_some() || settings.mode == Mode::File {
        return attempt(settings, document, stop);
    }
    let (mut services, mut last_good) = (Services::new(), None);
    loop {
        settings.services = Some(services.clone());
        let result = attempt(settings, document, stop);
        let mut missed = match &result {
            Ok((_, description)) => &description.misses - &services,
            Err(error) => {
                &Service::missed_in(&format!("{}\n{}", error.cause, error.output)) - &services
            }
        };
        let lacks_daemon = find_bus().is_err() && missed.remove(&Service::Bus);
        match &result {
            Ok(_) => last_good = Some(services.clone()),
            // Some leave or crash without a word.
            Err(error) if missed.is_empty() && error.cause.contains(ENDED_EARLY) => {
                let guesses = find_bus()
                    .ok()
                    .map(|_| Service::Bus)
                    .into_iter()
                    .chain([Service::OpenGl]);
                missed.extend(guesses.filter(|guess| !services.contains(guess)).take(1));
            }
            Err(_) => {}
        }
        if !missed.is_empty() && !stop.load(Ordering::Relaxed) {
            services.extend(missed);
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
