//! Another language's server, of which we are the client.

use std::collections::HashMap;
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};
use std::process::{self, Command, Stdio};
use std::sync::mpsc::{self, Sender};
use std::thread;

use lfc_backend::file_url;
use lsp_server::{Message, Notification, Request, RequestId, Response};
use serde_json::{Value, json};

use super::{Job, Key};

/// `T` says what a request was for.
pub(super) struct Child<T> {
    process: process::Child,
    /// A thread writes them, so that a server which is busy holds nothing up.
    outgoing: Sender<Message>,
    /// Until it has answered `initialize`, what is to follow that.
    held: Option<Vec<Message>>,
    awaited: HashMap<RequestId, T>,
    count: i32,
    /// The version and the text of each file that it has open.
    shown: HashMap<PathBuf, (i32, String)>,
}

impl<T> Child<T> {
    pub(super) fn start(mut command: Command, key: &Key, jobs: Sender<Job>) -> io::Result<Self> {
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (mut input, output) =
            process.stdin.take().zip(process.stdout.take()).expect("both are piped");
        let (outgoing, queue) = mpsc::channel::<Message>();
        thread::spawn(move || queue.iter().try_for_each(|it| it.write(&mut input)));
        let (own, mut output) = (key.clone(), BufReader::new(output));
        thread::spawn(move || {
            let messages = std::iter::from_fn(|| Message::read(&mut output).ok().flatten());
            messages
                .map(Some)
                .chain([None])
                .try_for_each(|it| jobs.send(Job::Heard(own.clone(), it)).ok())
        });

        let formats = json!(["markdown", "plaintext"]);
        let capabilities = json!({ "textDocument": {
            "completion": { "completionItem": { "documentationFormat": formats } },
            "hover": { "contentFormat": formats },
            "publishDiagnostics": { "versionSupport": true },
            "synchronization": { "didSave": true },
        } });
        let params = json!({ "processId": process::id(), "rootUri": key.1.as_deref().map(file_url), "capabilities": capabilities });
        _ = outgoing.send(Request::new(0.into(), "initialize".into(), params).into());
        let (awaited, shown) = Default::default();
        Ok(Self { process, outgoing, held: Some(vec![]), awaited, count: 0, shown })
    }

    fn send(&mut self, message: impl Into<Message>) {
        match &mut self.held {
            Some(held) => held.push(message.into()),
            None => drop(self.outgoing.send(message.into())),
        }
    }

    fn notify(&mut self, what: &str, params: Value) {
        self.send(Notification::new(format!("textDocument/{what}"), params));
    }

    pub(super) fn request(&mut self, method: &str, params: Value, purpose: T) {
        self.count += 1;
        self.awaited.insert(self.count.into(), purpose);
        self.send(Request::new(self.count.into(), method.into(), params));
    }

    pub(super) fn show(&mut self, path: &Path, language_id: &str, text: &str, is_saved: bool) {
        self.count += 1;
        let (uri, version) = (file_url(path), self.count);
        match self.shown.get(path) {
            // With a new version, we would drop what it is finding, and clangd would not say it again.
            Some((_, before)) if before == text => {}
            Some(_) => {
                self.shown.insert(path.into(), (version, text.into()));
                let document = json!({ "uri": uri, "version": version });
                self.notify(
                    "didChange",
                    json!({ "textDocument": document, "contentChanges": [{ "text": text }] }),
                );
            }
            None => {
                self.shown.insert(path.into(), (version, text.into()));
                let document = json!({ "uri": uri, "version": version, "languageId": language_id, "text": text });
                self.notify("didOpen", json!({ "textDocument": document }));
            }
        }
        if is_saved {
            self.notify("didSave", json!({ "textDocument": { "uri": uri } }));
        }
    }

    pub(super) fn close(&mut self, path: &Path) {
        if self.shown.remove(path).is_some() {
            self.notify("didClose", json!({ "textDocument": { "uri": file_url(path) } }));
        }
    }

    /// Whether diagnostics with this version, which may be null, are of the text that it has now.
    pub(super) fn is_current(&self, path: &Path, version: &Value) -> bool {
        self.shown.get(path).is_some_and(|it| version.is_null() || version == it.0)
    }

    /// Gives the purpose and the result of one of our requests. An error counts as null.
    pub(super) fn receive(&mut self, message: Message) -> Option<(T, Value)> {
        match message {
            Message::Response(Response { id, .. }) if id == 0.into() => {
                let held = self.held.take().unwrap_or_default();
                self.send(Notification::new("initialized".into(), json!({})));
                held.into_iter().for_each(|it| self.send(it));
            }
            Message::Response(Response { id, response_result }) => {
                return Some((self.awaited.remove(&id)?, response_result.unwrap_or_default()));
            }
            // It is left to its own settings.
            Message::Request(Request { id, params, .. }) => {
                let settings = params["items"].as_array().map(|it| vec![Value::Null; it.len()]);
                _ = self.outgoing.send(Response::new_ok(id, settings).into());
            }
            Message::Notification(_) => {}
        }
        None
    }

    /// What it will now never answer.
    pub(super) fn abandon(mut self) -> Vec<T> {
        std::mem::take(&mut self.awaited).into_values().collect()
    }
}

impl<T> Drop for Child<T> {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}
