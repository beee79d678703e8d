//! A language server for Lingua Franca, on standard input and output. `docs/editors.md` says what it
//! answers. It speaks the protocol, and leaves what a program means to the front end.

mod diagnostics;
mod documents;
mod inner;
mod positions;
mod renaming;
mod requests;
mod transport;
mod uri;

use std::error::Error;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use lfc_backend::{Languages, Machine};
use lfc_compiler::frontend::INTERFACES;
use lfc_compiler::frontend::manifest::MANIFEST;
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value, json};

use crate::lsp::diagnostics::Diagnostics;
use crate::lsp::documents::Documents;
use crate::lsp::inner::{Found, Job};
use crate::lsp::requests::{Answer, Requests};

type Outcome = Result<(), Box<dyn Error>>;

/// What the main loop waits for.
pub(crate) enum Event {
    /// `None` when the editor has gone, or has said `exit`.
    FromEditor(Option<Message>),
    ToEditor(Message),
    FoundInCode(PathBuf, Found),
}

/// Returns when the editor has asked it to shut down and exit. Any other end is an error.
pub fn serve(languages: &'static Languages, machine: &'static Machine) -> Outcome {
    let (connection, threads) = transport::stdio();
    let client = initialize(&connection, languages)?;
    let (sender, events) = mpsc::channel();
    let (jobs, assistant) = inner::start(languages, machine, sender.clone());
    let incoming = connection.receiver.clone();
    thread::spawn(move || {
        incoming
            .iter()
            .map(Some)
            .chain([None])
            .try_for_each(|it| sender.send(Event::FromEditor(it)).ok())
    });
    let was_shut_down = run(&connection, (&events, &jobs), &client, languages);
    // It ends the servers that it has started.
    _ = jobs.send(Job::Quit);
    _ = assistant.join();
    let was_shut_down = was_shut_down?;
    drop(connection);
    for thread in threads {
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
    }
    if was_shut_down { Ok(()) } else { Err("the editor left without a `shutdown` request".into()) }
}

/// Returns whether the editor asked for the end.
fn run(
    connection: &Connection,
    (events, jobs): (&Receiver<Event>, &Sender<Job>),
    client: &Value,
    languages: &Languages,
) -> Result<bool, Box<dyn Error>> {
    let (mut documents, mut diagnostics) = (Documents::default(), Diagnostics::default());
    let publish = |all: Vec<Value>| -> Result<(), Box<dyn Error>> {
        let method = "textDocument/publishDiagnostics";
        for params in all {
            connection.sender.send(Notification::new(method.into(), params).into())?;
        }
        Ok(())
    };
    loop {
        // Messages come first, so a burst of keys is checked once, and delays no answer.
        let event = match events.try_recv() {
            Ok(event) => event,
            Err(_) if diagnostics.are_stale() => {
                publish(diagnostics.check_next(&documents, languages))?;
                continue;
            }
            Err(_) => events.recv()?,
        };
        match event {
            Event::ToEditor(message) => connection.sender.send(message)?,
            Event::FoundInCode(path, found) => {
                publish(diagnostics.set_in_code(path, found, &documents))?
            }
            Event::FromEditor(None) => return Ok(false),
            Event::FromEditor(Some(Message::Request(request))) if request.method == "shutdown" => {
                connection.sender.send(Response::new_ok(request.id, ()).into())?;
                return await_exit(connection, events).map(|()| true);
            }
            Event::FromEditor(Some(Message::Request(Request { id, method, params }))) => {
                let requests = Requests { documents: &documents, languages, client };
                let answer = survive(|| requests.answer(&id, &method, params));
                match answer.unwrap_or(Err((ErrorCode::InternalError, BUG.into()))) {
                    Ok(Answer::Own(result)) => {
                        connection.sender.send(Response::new_ok(id, result).into())?
                    }
                    Ok(Answer::InCode(path, question)) => {
                        jobs.send(Job::Ask(path, documents.clone(), question))?
                    }
                    Err((code, message)) => {
                        connection
                            .sender
                            .send(Response::new_err(id, code as i32, message).into())?;
                    }
                }
            }
            Event::FromEditor(Some(Message::Notification(Notification { method, params }))) => {
                let path = params["textDocument"]["uri"].as_str().map(documents::path_of);
                match documents.handle(&method, params) {
                    Ok(change) => diagnostics.invalidate(change, &documents),
                    Err(error) => eprintln!("ignored a malformed `{method}`: {error}"),
                }
                match (method.strip_prefix("textDocument/"), path) {
                    (Some("didOpen" | "didSave"), Some(path)) => {
                        jobs.send(Job::Check(path, documents.clone()))?
                    }
                    (Some("didClose"), Some(path)) => jobs.send(Job::Close(path))?,
                    _ => {}
                }
            }
            Event::FromEditor(Some(Message::Response(_))) => {}
        }
    }
}

/// The library's own wait fails on a notification, which Helix sends if it saves as it quits.
fn await_exit(connection: &Connection, events: &Receiver<Event>) -> Outcome {
    for event in events.iter().take_while(|it| !matches!(it, Event::FromEditor(None))) {
        if let Event::FromEditor(Some(Message::Request(Request { id, .. }))) = event {
            let (code, why) = (ErrorCode::InvalidRequest as i32, "the server has shut down".into());
            connection.sender.send(Response::new_err(id, code, why).into())?;
        }
    }
    Ok(())
}

/// Returns the editor's capabilities.
fn initialize(connection: &Connection, languages: &Languages) -> Result<Value, Box<dyn Error>> {
    const WHOLE_TEXT: u8 = 1;
    let (id, mut params) = connection.initialize_start()?;
    let result = json!({
        "serverInfo": { "name": "lfc-multi", "version": env!("CARGO_PKG_VERSION") },
        "capabilities": {
            "textDocumentSync": { "openClose": true, "change": WHOLE_TEXT, "save": true },
            "completionProvider": { "triggerCharacters": [".", "@", ">", ":"] },
            "codeActionProvider": { "codeActionKinds": ["quickfix"] },
            "documentSymbolProvider": true,
            "referencesProvider": true,
            "renameProvider": { "prepareProvider": true },
            "definitionProvider": true,
            "documentFormattingProvider": true,
            "hoverProvider": true,
        },
    });
    connection.initialize_finish(id, result)?;
    let client = params.get_mut("capabilities").map(Value::take).unwrap_or_default();
    if client["workspace"]["didChangeWatchedFiles"]["dynamicRegistration"] == true {
        // A guest's extension counts in either case.
        let either_case = |it: char| format!("[{it}{}]", it.to_ascii_uppercase());
        let guests = languages.importable();
        let of_guests = guests.iter().map(|it| it.extension().chars().map(either_case).collect());
        let extensions = ["lf"].into_iter().chain(INTERFACES).map(String::from).chain(of_guests);
        let patterns = extensions.map(|it| format!("**/*.{it}")).chain([format!("**/{MANIFEST}")]);
        let watchers: Value = patterns.map(|it| json!({ "globPattern": it })).collect();
        let watch = json!({ "registrations": [{
            "id": "sources",
            "method": "workspace/didChangeWatchedFiles",
            "registerOptions": { "watchers": watchers },
        }] });
        let request = Request::new(0.into(), "client/registerCapability".into(), watch);
        connection.sender.send(request.into())?;
    }
    Ok(client)
}

const BUG: &str = "lfc-multi failed on this file, which is a bug; the server's log has the details";

/// One file that trips the compiler should not end the session. The work changes no state.
fn survive<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}
