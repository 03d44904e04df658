//! The pages of Chromium and Electron, through the `DevTools` protocol over a pipe.
//!
//! Each page gets `page.js` in a world of its own, which its scripts cannot see. `records` reads what
//! that answers, and `errors` words the page's uncaught errors.

mod errors;
mod records;

use std::collections::HashMap;
use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::rc::Rc;

use pixelfuzz_instrumentation::direct::{Key, Verb};
use pixelfuzz_instrumentation::widgets::Question;
use rustix::pipe::{PipeFlags, pipe_with};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::channel::Channel;
use super::interface::{INSPECTED, Inspector};
use crate::coverage::ScriptReports;
use crate::display::Windows;
use crate::sandbox::paths::outside_path;
use crate::target::{Output, Target};

const WORLD: &str = "pixelfuzz";
/// A handle has the number of its page above this many bits for its element.
const ELEMENT_BITS: u32 = 32;

#[derive(Serialize, Deserialize)]
struct Page {
    session: String,
    /// The ID of its main frame.
    frame: String,
    /// The world in which `page.js` has run.
    context: Option<u64>,
}

/// What a reply is awaited for.
#[derive(Clone, Copy)]
enum Request {
    Greeting,
    /// Those of the page with this number.
    Widgets(usize),
    Entries,
    Operation,
    Coverage,
}

pub struct DevTools {
    channel: Channel,
    /// The application's end of the pipe for commands, by which that is emptied between runs.
    unread: OwnedFd,
    reports: Rc<ScriptReports>,
    pages: Vec<Page>,
    last_id: u64,
    awaited: HashMap<u64, Request>,
    replies: Vec<(Request, Value)>,
    is_connected: bool,
}

impl DevTools {
    /// Whether a program is built on Chromium.
    pub fn is_offered_by(executable: &Path) -> bool {
        let has = |name: &str| outside_path(&executable.with_file_name(name)).is_file();
        has("resources.pak") && (has("v8_context_snapshot.bin") || has("snapshot_blob.bin"))
    }

    /// Has each later start of the target connect. Chromium reads descriptor 3, and writes to 4.
    pub fn new(target: &mut Target, reports: Rc<ScriptReports>) -> io::Result<Self> {
        let (commands, writer) = pipe_with(PipeFlags::CLOEXEC)?;
        let (reader, events) = pipe_with(PipeFlags::CLOEXEC)?;
        // A start in which the pipe fills up is only slower.
        let _ = rustix::pipe::fcntl_setpipe_size(&reader, 1 << 20);
        let unread = commands.try_clone()?;
        target.add_to_chromium("--remote-debugging-pipe", [(commands, 3), (events, 4)]);
        Ok(Self {
            channel: Channel::new(reader, writer)?,
            unread,
            reports,
            pages: Vec::new(),
            last_id: 0,
            awaited: HashMap::new(),
            replies: Vec::new(),
            is_connected: false,
        })
    }

    fn send(
        &mut self,
        session: Option<&str>,
        method: &str,
        parameters: Value,
        request: Option<Request>,
    ) {
        // Chromium takes only IDs that fit 31 bits.
        self.last_id = self.last_id % (1 << 30) + 1;
        self.awaited
            .extend(request.map(|request| (self.last_id, request)));
        let mut message = json!({"id": self.last_id, "method": method});
        message["params"] = parameters;
        if let Some(session) = session {
            message["sessionId"] = session.into();
        }
        self.channel
            .outgoing
            .extend(message.to_string().bytes().chain([0]));
    }

    /// Calls a function of `page.js` in the page with a number.
    fn call(&mut self, page: usize, function: &str, arguments: &Value, request: Request) {
        let Some(Page {
            session,
            context: Some(context),
            ..
        }) = self.pages.get(page)
        else {
            return;
        };
        let parameters = json!({
            "expression": format!("pixelfuzz.{function}(...{arguments})"),
            "contextId": context,
            "returnByValue": true,
            "userGesture": matches!(request, Request::Operation),
        });
        self.send(
            Some(&session.clone()),
            "Runtime.evaluate",
            parameters,
            Some(request),
        );
    }

    fn attach(&mut self, event: &Value) {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let (session, target) = (text(&event["sessionId"]), &event["targetInfo"]);
        let (url, is_paused) = (text(&target["url"]), event["waitingForDebugger"] == true);
        let mut commands = Vec::new();
        if target["type"] == "page" && !url.starts_with("devtools:") {
            let script = json!({"source": include_str!("page.js"), "worldName": WORLD, "runImmediately": true});
            commands.extend(
                ["Runtime.enable", "Page.enable", "Profiler.enable"].map(|name| (name, json!({}))),
            );
            commands.push((
                "Profiler.startPreciseCoverage",
                json!({"callCount": true, "detailed": true}),
            ));
            commands.push(("Page.addScriptToEvaluateOnNewDocument", script));
            // V8 counts the blocks only of what it compiles from now on.
            commands.extend(
                (!is_paused && url.starts_with("file:")).then(|| ("Page.reload", json!({}))),
            );
            self.pages.push(Page {
                session: session.clone(),
                frame: text(&target["targetId"]),
                context: None,
            });
        }
        commands.push(("Runtime.runIfWaitingForDebugger", json!({})));
        for (method, parameters) in commands {
            self.send(Some(&session), method, parameters, None);
        }
    }

    fn handle(&mut self, mut message: Value, output: &mut Output) {
        let result = message["result"].take();
        let (session, event) = (&message["sessionId"], &message["params"]);
        match message["method"].as_str() {
            Some("Target.attachedToTarget") => self.attach(event),
            Some("Target.detachedFromTarget") => {
                self.pages.retain(|page| event["sessionId"] != page.session);
            }
            Some("Runtime.executionContextCreated") if event["context"]["name"] == WORLD => {
                let (context, mut pages) = (&event["context"], self.pages.iter_mut());
                let is_its = |page: &&mut Page| {
                    *session == page.session && context["auxData"]["frameId"] == page.frame
                };
                if let Some(page) = pages.find(is_its) {
                    page.context = context["id"].as_u64();
                }
            }
            Some("Runtime.exceptionThrown") => {
                output.add(&errors::describe(&event["exceptionDetails"]));
            }
            Some(_) => {}
            None => match message["id"]
                .as_u64()
                .and_then(|id| self.awaited.remove(&id))
            {
                Some(Request::Greeting) => self.is_connected = true,
                Some(Request::Coverage) => self.reports.add(result),
                Some(request) => self
                    .replies
                    .push((request, result["result"]["value"].clone())),
                None => {}
            },
        }
    }

    /// Takes the replies, and gives up on those that have not come.
    fn take_replies(&mut self) -> Vec<(Request, Value)> {
        self.awaited
            .retain(|_, request| matches!(request, Request::Coverage));
        std::mem::take(&mut self.replies)
    }
}

fn page_and_element(handle: usize) -> (usize, usize) {
    (
        (handle & !INSPECTED) >> ELEMENT_BITS,
        handle % (1 << ELEMENT_BITS),
    )
}

impl Inspector for DevTools {
    fn name(&self) -> &'static str {
        "Chromium"
    }

    fn exchange(&mut self, output: &mut Output) -> bool {
        let has_received = self.channel.receive();
        if let Some(end) = self.channel.incoming.iter().rposition(|byte| *byte == 0) {
            let whole: Vec<_> = self.channel.incoming.drain(..=end).collect();
            for message in whole
                .split(|byte| *byte == 0)
                .flat_map(serde_json::from_slice)
            {
                if let Value::Object(_) = message {
                    self.handle(message, output);
                }
            }
        }
        self.channel.send() || has_received
    }

    fn state(&self) -> Vec<u8> {
        postcard::to_stdvec(&self.pages).unwrap_or_default()
    }

    fn reset(&mut self, state: Option<&[u8]>) {
        if let Ok(waiting @ 1..) = rustix::io::ioctl_fionread(&self.unread) {
            let _ = rustix::io::read(&self.unread, &mut vec![0; waiting.try_into().unwrap_or(0)]);
        }
        self.channel.discard_incoming();
        self.channel.outgoing.clear();
        self.awaited.clear();
        self.replies.clear();
        self.pages = state
            .and_then(|state| postcard::from_bytes(state).ok())
            .unwrap_or_default();
        if state.is_none() {
            // This is there to be read before the first page is made.
            let parameters =
                json!({"autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true});
            self.send(
                None,
                "Target.setAutoAttach",
                parameters,
                Some(Request::Greeting),
            );
            self.channel.send();
        }
    }

    fn is_connected(&self) -> bool {
        self.is_connected
    }

    fn ask(&mut self, question: Question, handles: &[usize]) {
        if matches!(question, Question::Widgets | Question::Rows) {
            (0..self.pages.len())
                .for_each(|page| self.call(page, "widgets", &json!([]), Request::Widgets(page)));
        }
        for (page, element) in handles.iter().copied().map(page_and_element) {
            self.call(page, "entries", &json!([element]), Request::Entries);
        }
    }

    fn is_answering(&self) -> bool {
        let is_question = |one: &Request| matches!(one, Request::Widgets(_) | Request::Entries);
        self.awaited.values().any(is_question)
    }

    fn answer(&mut self, windows: &Windows) -> Vec<u8> {
        let mut answer = Vec::new();
        for (request, value) in self.take_replies() {
            match request {
                Request::Widgets(page) => records::widgets(
                    value,
                    INSPECTED | page << ELEMENT_BITS,
                    windows,
                    &mut answer,
                ),
                _ => records::entries(value, &mut answer),
            }
        }
        answer
    }

    fn operate(&mut self, verb: Verb, handle: usize, argument: &[u8]) {
        let (page, element) = page_and_element(handle);
        let characters = Key::all_in(argument).filter_map(|key| char::from_u32(key.character));
        let (function, text) = match verb {
            Verb::Click => ("click", String::new()),
            Verb::Replace => (
                "replace",
                characters.filter(|one| !one.is_control()).collect(),
            ),
            Verb::Pick => (
                "pick",
                String::from_utf8_lossy(argument)
                    .trim_end_matches('\0')
                    .into(),
            ),
            Verb::Keys => return,
        };
        self.call(page, function, &json!([element, text]), Request::Operation);
    }

    /// A handler that has opened an alert has not replied yet.
    fn has_operated(&mut self) -> bool {
        let is_under_way = self
            .awaited
            .values()
            .any(|one| matches!(one, Request::Operation));
        self.take_replies().iter().any(|(_, value)| *value == true) || is_under_way
    }

    fn request_coverage(&mut self) -> bool {
        let sessions = self.pages.iter().filter(|_| self.reports.are_wanted());
        let sessions: Vec<_> = sessions.map(|page| page.session.clone()).collect();
        for session in &sessions {
            self.send(
                Some(session),
                "Profiler.takePreciseCoverage",
                json!({}),
                Some(Request::Coverage),
            );
        }
        !sessions.is_empty()
    }
}
