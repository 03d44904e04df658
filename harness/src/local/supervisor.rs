//! The process that lives in the sandbox and carries out the device's calls.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use super::channel::{Call, Role, RunCall, Setup, receive, send};
use crate::commands::CommandRunner;
use crate::engine::Engine;
use crate::file::FileEngine;
use crate::gui::GuiEngine;
use crate::instruments::Instruments;
use crate::sandbox::Sandbox;
use crate::target::{Qemu, Target};
use crate::{Clock, Error, Result, Run};

/// The program name under which a process is the supervisor.
pub const NAME: &str = "pixelfuzz-supervisor";

/// Turns this process into a supervisor or its compositor, never to return, if it was started for that.
/// It must be called before any thread is started.
pub fn supervise_if_asked() {
    crate::display::serve_if_asked();
    if std::env::args_os().next().is_some_and(|name| name == NAME) {
        let _ = rustix::thread::set_name(c"pixelfuzz");
        // It ends only by losing its channel, and then nobody is left to tell.
        let _ = supervise();
        std::process::exit(0);
    }
}

fn supervise() -> Result<()> {
    let socket = &UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let Setup {
        isolation,
        settings,
        program,
        files,
    } = receive(socket)?;
    let files: Vec<_> = files
        .into_iter()
        .map(|(path, contents)| (path.into(), contents))
        .collect();
    let entered =
        Sandbox::enter(socket.as_fd(), isolation, &settings, &files).and_then(|sandbox| {
            let qemu = program.emulator.map(|one| Qemu::new(one, &sandbox));
            Ok((sandbox, qemu.transpose()?))
        });
    send(socket, &entered.as_ref().map(|(sandbox, _)| sandbox.core()))?;
    let (sandbox, qemu) = entered?;

    let servers = match receive(socket)? {
        Role::Commands => {
            send(socket, &Result::Ok(()))?;
            let mut runner = CommandRunner::new(settings, sandbox);
            loop {
                send(socket, &runner.handle(receive(socket)?))?;
            }
        }
        Role::File => None,
        Role::Gui(servers) => Some(servers),
    };
    let has_virtual_clock = servers.is_some() && settings.clock == Clock::Virtual;
    let engine = Instruments::new(has_virtual_clock).and_then(|instruments| {
        let (runtime, edges) = (instruments.runtime(), instruments.edges());
        let target = Target::new(&settings, program.path, qemu, runtime, edges);
        Result::<Box<dyn Engine>>::Ok(match servers {
            Some(servers) => Box::new(GuiEngine::new(
                settings,
                sandbox,
                target,
                instruments,
                servers,
            )?),
            None => Box::new(FileEngine::new(settings, sandbox, target, instruments)?),
        })
    });
    send(socket, &engine.as_ref().map(drop))?;
    Ok(serve(socket, &mut *engine?)?)
}

fn serve(socket: &UnixStream, engine: &mut dyn Engine) -> io::Result<()> {
    let mut pending = None;
    loop {
        match pending.take().map_or_else(|| receive(socket), Ok)? {
            Call::Discover(document) => send(socket, &engine.discover(document.into_owned()))?,
            Call::SetReset(reset) => send(socket, &engine.set_reset(reset))?,
            Call::StartupCoverage => send(socket, &engine.startup_coverage())?,
            Call::RunBatch(inputs, quick) => send(socket, &engine.run_batch(&inputs, quick))?,
            Call::Release(checkpoint) => send(socket, &engine.release(checkpoint))?,
            Call::Start(options, document) => {
                pending = serve_run(socket, engine.start(options, document.into_owned()))?;
            }
            Call::Resume(options, checkpoint) => {
                pending = serve_run(socket, engine.resume(options, checkpoint))?;
            }
            Call::Run(_) => send(
                socket,
                &Result::<()>::Err(Error::new("the run has been lost")),
            )?,
        }
    }
}

/// Serves one run. If the device abandons it, the call that came instead is returned.
fn serve_run(
    socket: &UnixStream,
    run: Result<Box<dyn Run + '_>>,
) -> io::Result<Option<Call<'static>>> {
    send(socket, &run.as_ref().map(drop))?;
    let Ok(mut run) = run else {
        return Ok(None);
    };
    loop {
        let call = match receive(socket)? {
            Call::Run(call) => call,
            other => return Ok(Some(other)),
        };
        match call {
            RunCall::Opening => send(socket, &run.opening()),
            RunCall::Step(action) => send(socket, &run.step(&action)),
            RunCall::StepWithin(action, cutoff) => send(socket, &run.step_within(&action, cutoff)),
            RunCall::Settle => send(socket, &run.settle()),
            RunCall::Watch(focus) => send(socket, &run.watch(&focus)),
            RunCall::Screen => send(socket, &run.screen()),
            RunCall::ScreenWithRows => send(socket, &run.screen_with_rows()),
            RunCall::Commands => send(socket, &run.commands()),
            RunCall::Choices(list) => send(socket, &run.choices(&list)),
            RunCall::Read(subject) => send(socket, &run.read(&subject)),
            RunCall::SavedFiles => send(socket, &run.saved_files()),
            RunCall::LeadUp(action) => send(socket, &run.lead_up(&action)),
            RunCall::Shortcuts => send(socket, &run.shortcuts()),
            RunCall::Screenshot => send(socket, &run.screenshot()),
            RunCall::Process => send(socket, &run.process()),
            RunCall::Checkpoint => return send(socket, &run.checkpoint()).map(|()| None),
            RunCall::Finish => return send(socket, &run.finish()).map(|()| None),
        }?;
    }
}
