//! The process that lives in the sandbox and carries out the device's calls.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use super::channel::{self, Call, Setup};
use super::engine::Engine;
use super::session::Session;
use crate::sandbox::Sandbox;
use crate::{Error, Result};

/// The program name under which a process is the supervisor.
pub const NAME: &str = "pixelfuzz-supervisor";

/// Turns this process into a supervisor, never to return, if a device started it for that.
/// It must be called before any thread is started.
pub fn supervise_if_asked() {
    if std::env::args_os().next().is_some_and(|name| name == NAME) {
        let _ = rustix::thread::set_name(c"pixelfuzz");
        // It ends only by losing its channel, and then nobody is left to tell.
        let _ = supervise();
        std::process::exit(0);
    }
}

fn supervise() -> io::Result<()> {
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let Setup { settings, files } = channel::receive(&socket)?;
    let files: Vec<_> = files
        .into_iter()
        .map(|(path, contents)| (path.into(), contents))
        .collect();
    let engine = Sandbox::enter(socket.as_fd(), &settings, &files)
        .and_then(|sandbox| Engine::new(settings, sandbox));
    channel::send(&socket, &engine.as_ref().map(drop))?;
    let Ok(mut engine) = engine else {
        return Ok(());
    };

    let mut session: Option<Session> = None;
    loop {
        match channel::receive(&socket)? {
            Call::StartServer(path) => channel::send(&socket, &engine.start_server(path)),
            Call::Discover => channel::send(&socket, &engine.discover()),
            Call::UseReset(reset) => channel::send(&socket, &engine.use_reset(reset)),
            Call::StartupCoverage => channel::send(&socket, &engine.startup_coverage()),
            Call::Start(frames, patience) => {
                engine.patience = patience;
                drop(session.take());
                channel::send(
                    &socket,
                    &engine.start(frames).map(|new| session = Some(new)),
                )
            }
            Call::Resume(checkpoint, patience) => {
                engine.patience = patience;
                drop(session.take());
                let resumed = engine.resume_checkpoint(checkpoint);
                channel::send(&socket, &resumed.map(|new| session = Some(new)))
            }
            Call::Release(checkpoint) => channel::send(&socket, &engine.release(checkpoint)),
            Call::Screen => channel::send(
                &socket,
                &running(session.as_mut()).and_then(|run| run.screen(&mut engine)),
            ),
            Call::Shortcuts => channel::send(
                &socket,
                &running(session.as_mut()).and_then(|run| run.shortcuts(&mut engine)),
            ),
            Call::Checkpoint => channel::send(
                &socket,
                &running(session.take()).and_then(|run| engine.checkpoint(run)),
            ),
            Call::Step(action) => channel::send(
                &socket,
                &running(session.as_mut()).and_then(|run| run.step(&mut engine, &action)),
            ),
            Call::Settle => channel::send(
                &socket,
                &running(session.as_mut()).and_then(|run| run.settle(&mut engine)),
            ),
            Call::Screenshot => channel::send(
                &socket,
                &running(session.as_mut()).and_then(|run| run.screenshot(&mut engine)),
            ),
            Call::Process => channel::send(
                &socket,
                &running(session.as_ref()).map(|run| run.application),
            ),
            Call::Finish => channel::send(
                &socket,
                &running(session.take()).and_then(|run| run.finish(&mut engine)),
            ),
        }?;
    }
}

fn running<T>(session: Option<T>) -> Result<T> {
    session.ok_or_else(|| Error::new("the run has been lost"))
}
