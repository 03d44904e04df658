//! The process that lives in the sandbox and carries out the device's calls.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use super::channel::{self, Call, Setup};
use crate::case::Document;
use crate::file::FileEngine;
use crate::sandbox::Sandbox;
use crate::workshop::Bench;
use crate::x11::{Engine, Session};
use crate::{Coverage, Description, Error, Mode, Result, Step};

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
    let Setup {
        walls,
        settings,
        mut program,
        files,
        is_workshop,
    } = channel::receive(&socket)?;
    let files: Vec<_> = files
        .into_iter()
        .map(|(path, contents)| (path.into(), contents))
        .collect();
    let sandbox = Sandbox::enter(socket.as_fd(), walls, &settings, &files).and_then(|sandbox| {
        let checked = program
            .emulator
            .as_mut()
            .map_or(Ok(()), |emulator| emulator.check(&sandbox));
        checked.map(|()| sandbox)
    });
    let core = sandbox.as_ref().ok().and_then(Sandbox::core);
    if is_workshop {
        channel::send(&socket, &sandbox.as_ref().map(drop))?;
        let mut bench = Bench::new(settings, sandbox.map_err(io::Error::other)?);
        loop {
            channel::send(&socket, &bench.carry_out(channel::receive(&socket)?))?;
        }
    } else if settings.mode == Mode::File {
        let engine = sandbox.and_then(|sandbox| FileEngine::new(settings, program, sandbox));
        channel::send(&socket, &engine.as_ref().map(drop))?;
        engine.map_or(Ok(()), |engine| serve_files(&socket, engine, core))
    } else {
        let engine = sandbox.and_then(|sandbox| Engine::new(settings, program, sandbox));
        channel::send(&socket, &engine.as_ref().map(drop))?;
        engine.map_or(Ok(()), |engine| serve_x11(&socket, engine, core))
    }
}

/// Here a run is nothing but its end.
fn serve_files(socket: &UnixStream, mut engine: FileEngine, core: Option<usize>) -> io::Result<()> {
    let (mut input, mut watched) = (Document::default(), None);
    loop {
        match channel::receive(socket)? {
            Call::Discover(_) => channel::send(
                socket,
                &engine.discover().map(|one| Description { core, ..one }),
            ),
            Call::UseReset(reset) => channel::send(socket, &engine.set_reset(reset)),
            Call::StartupCoverage => channel::send(socket, &Result::Ok(Coverage::default())),
            Call::Start(_, terms, document) => {
                (engine.patience, input, watched) = (terms.patience, document.into_owned(), None);
                channel::send(socket, &Result::Ok(()))
            }
            Call::Sift(inputs, quick) => {
                engine.patience = None;
                channel::send(socket, &engine.run_batch(&inputs, quick))
            }
            Call::Opening | Call::Step(_) | Call::Settle => {
                channel::send(socket, &Result::Ok(Step::default()))
            }
            Call::Watch(focus) => {
                watched = Some(focus.into_owned());
                channel::send(socket, &Result::Ok(()))
            }
            Call::Finish => match &watched {
                Some(focus) => channel::send(socket, &engine.watch(&input.bytes, focus)),
                None => channel::send(socket, &engine.run(&input.bytes)),
            },
            _ => channel::send(
                socket,
                &Result::<()>::Err(
                    Error::new("in file mode there is no screen, and no run that waits")
                        .cure("Leave out --watch, --screenshots, --widgets and --gdb."),
                ),
            ),
        }?;
    }
}

fn serve_x11(socket: &UnixStream, mut engine: Engine, core: Option<usize>) -> io::Result<()> {
    let mut session: Option<Session> = None;
    loop {
        match channel::receive(socket)? {
            Call::StartServer(path, bus) => channel::send(socket, &engine.start_server(path, bus)),
            Call::Discover(document) => {
                engine.documents.choose(document.into_owned());
                let description = engine.discover();
                channel::send(
                    socket,
                    &description.map(|one| one.map(|one| Description { core, ..one })),
                )
            }
            Call::Sift(..) => channel::send(
                socket,
                &Result::<()>::Err(Error::new("only file mode runs many inputs at once")),
            ),
            Call::Opening => channel::send(
                socket,
                &running(session.as_mut()).map(|run| run.report_step(&mut engine, false)),
            ),
            Call::UseReset(reset) => channel::send(socket, &engine.set_reset(reset)),
            Call::StartupCoverage => channel::send(socket, &engine.startup_coverage()),
            Call::Start(frames, terms, document) => {
                engine.documents.choose(document.into_owned());
                (engine.patience, engine.follows_probes) = (terms.patience, terms.follows_probes);
                drop(session.take());
                channel::send(socket, &engine.start(frames).map(|new| session = Some(new)))
            }
            Call::Resume(checkpoint, terms) => {
                (engine.patience, engine.follows_probes) = (terms.patience, terms.follows_probes);
                drop(session.take());
                let resumed = engine.resume_checkpoint(checkpoint);
                channel::send(socket, &resumed.map(|new| session = Some(new)))
            }
            Call::Release(checkpoint) => channel::send(socket, &engine.release(checkpoint)),
            Call::Screen => channel::send(
                socket,
                &running(session.as_mut()).and_then(|run| run.screen(&mut engine)),
            ),
            Call::Watch(focus) => channel::send(
                socket,
                &running(session.as_mut()).and_then(|run| run.watch_checks(&mut engine, &focus)),
            ),
            Call::Shortcuts => channel::send(
                socket,
                &running(session.as_mut()).and_then(|run| run.shortcuts(&mut engine)),
            ),
            Call::Checkpoint => channel::send(
                socket,
                &running(session.take()).and_then(|run| engine.checkpoint(run)),
            ),
            Call::Step(action) => channel::send(
                socket,
                &running(session.as_mut()).and_then(|run| run.step(&mut engine, &action)),
            ),
            Call::Settle => channel::send(
                socket,
                &running(session.as_mut()).and_then(|run| run.settle(&mut engine)),
            ),
            Call::Screenshot => channel::send(
                socket,
                &running(session.as_mut()).and_then(|run| run.screenshot(&mut engine)),
            ),
            Call::Process => channel::send(
                socket,
                &running(session.as_ref()).map(|run| run.application),
            ),
            Call::Finish => channel::send(
                socket,
                &running(session.take()).and_then(|run| run.finish(&mut engine)),
            ),
        }?;
    }
}

fn running<T>(session: Option<T>) -> Result<T> {
    session.ok_or_else(|| Error::new("the run has been lost"))
}
