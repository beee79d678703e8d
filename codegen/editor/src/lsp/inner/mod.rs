//! Help inside target code. A target writes the code as its own language's server reads it, and this
//! passes questions and answers between that server and the editor, with their positions mapped.
//!
//! It has a thread of its own, since preparing a module may run CMake or npm.

mod child;
mod mapping;
mod workspace;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Sender};
use std::thread::JoinHandle;

use lfc_backend::{Languages, Machine, file_url};
use lfc_model::Source;
use lsp_server::{Message, Notification, RequestId, Response};
use serde_json::{Value, json};

use self::child::Child;
use self::mapping::Mapped;
use crate::lsp::documents::Documents;
use crate::lsp::{Event, survive};

/// What the servers find wrong in the code of one file.
#[derive(Default)]
pub(crate) struct Found {
    /// The file's text at the time.
    pub text: String,
    /// Each diagnostic, with the bytes of that text in place of its range.
    pub all: Vec<(Range<usize>, Value)>,
}

/// A request at a place in target code.
pub(crate) struct Question {
    pub id: RequestId,
    pub method: String,
    pub offset: usize,
    /// What Lingua Franca's own declarations say, or null.
    pub own_answer: Value,
}

pub(crate) enum Job {
    /// The file has been opened or saved.
    Check(PathBuf, Documents),
    Ask(PathBuf, Documents, Question),
    Close(PathBuf),
    /// From a server. `None` when it has ended.
    Heard(Key, Option<Message>),
    Quit,
}

/// A server's program, and the folder that it is for.
pub(crate) type Key = (PathBuf, Option<PathBuf>);

enum Awaited {
    Answer(Question, PathBuf, PathBuf),
    /// Of this shadow.
    Diagnostics(PathBuf),
}

#[derive(Default)]
struct Served {
    source: Option<Source>,
    /// By absolute path.
    shadows: BTreeMap<PathBuf, (Key, Mapped)>,
}

struct Assistant {
    languages: &'static Languages,
    machine: &'static Machine,
    jobs: Sender<Job>,
    events: Sender<Event>,
    servers: HashMap<Key, Child<Awaited>>,
    files: HashMap<PathBuf, Served>,
    /// For each shadow, what its server has sent by itself, and what it has been asked for.
    diagnostics: HashMap<PathBuf, [Vec<Value>; 2]>,
    told: HashSet<String>,
}

pub(crate) fn start(
    languages: &'static Languages,
    machine: &'static Machine,
    events: Sender<Event>,
) -> (Sender<Job>, JoinHandle<()>) {
    let (sender, receiver) = mpsc::channel();
    let (jobs, (servers, files, diagnostics, told)) = (sender.clone(), Default::default());
    let mut assistant =
        Assistant { languages, machine, jobs, events, servers, files, diagnostics, told };
    let work = move || {
        receiver
            .iter()
            .take_while(|it| !matches!(it, Job::Quit))
            .for_each(|it| assistant.handle(it))
    };
    (sender, lfc_backend::parallel::compiling_thread().spawn(work).expect("a thread starts"))
}

impl Assistant {
    fn handle(&mut self, job: Job) {
        match job {
            Job::Check(path, documents) => self.refresh(&path, &documents, true),
            Job::Ask(path, documents, question) => {
                self.refresh(&path, &documents, false);
                self.ask(path, question);
            }
            Job::Close(path) => {
                let shadows = self.files.remove(&path).unwrap_or_default().shadows;
                shadows.into_iter().for_each(|(shadow, (key, _))| self.close(&shadow, &key));
            }
            Job::Heard(key, Some(message)) => self.hear(&key, message),
            Job::Heard(key, None) => {
                self.tell_once(format!(
                    "`{}` has ended, and starts again with the next request",
                    key.0.display()
                ));
                for awaited in self.servers.remove(&key).into_iter().flat_map(Child::abandon) {
                    if let Awaited::Answer(question, ..) = awaited {
                        self.send(Response::new_ok(question.id, question.own_answer));
                    }
                }
                self.files.values_mut().for_each(|it| it.source = None);
            }
            Job::Quit => {}
        }
    }

    fn send(&self, message: impl Into<Message>) {
        _ = self.events.send(Event::ToEditor(message.into()));
    }

    fn tell_once(&mut self, message: String) {
        const WARNING: u8 = 2;
        if self.told.insert(message.clone()) {
            let params = json!({ "type": WARNING, "message": message });
            self.send(Notification::new("window/showMessage".into(), params));
        }
    }

    fn close(&mut self, shadow: &Path, key: &Key) {
        self.diagnostics.remove(shadow);
        self.servers.get_mut(key).into_iter().for_each(|it| it.close(shadow));
    }

    /// Gives the servers the file's present code. While its Lingua Franca has errors there is none.
    fn refresh(&mut self, path: &Path, documents: &Documents, is_saved: bool) {
        let Some(source) = documents.get(path).map(|it| it.source()) else { return };
        let known = self.files.get(path).and_then(|it| it.source.as_ref());
        if !is_saved && known.is_some_and(|it| it.text == source.text) {
            return;
        }
        let prepared =
            survive(|| workspace::prepare(path, documents, self.languages, self.machine));
        let mut shadows = BTreeMap::new();
        for outcome in prepared.unwrap_or_default() {
            let (folder, analysis) = match outcome {
                Ok(prepared) => prepared,
                Err(error) => {
                    let lines = [error.message].into_iter().chain(error.help);
                    self.tell_once(lines.collect::<Vec<_>>().join(": "));
                    continue;
                }
            };
            let key =
                (analysis.server.get_program().into(), analysis.needs_root.then(|| folder.clone()));
            if !self.servers.contains_key(&key) {
                match Child::start(analysis.server, &key, self.jobs.clone()) {
                    Ok(server) => drop(self.servers.insert(key.clone(), server)),
                    Err(error) => {
                        self.tell_once(format!("cannot start `{}`: {error}", key.0.display()))
                    }
                }
            }
            let Some(server) = self.servers.get_mut(&key) else { continue };
            for mapped in analysis.shadows.into_iter().filter_map(Mapped::new) {
                let shadow = folder.join(mapped.path());
                server.show(&shadow, analysis.language_id, mapped.text(), is_saved);
                let params = json!({ "textDocument": { "uri": file_url(&shadow) } });
                server.request(
                    "textDocument/diagnostic",
                    params,
                    Awaited::Diagnostics(shadow.clone()),
                );
                shadows.insert(shadow, (key.clone(), mapped));
            }
        }
        let old = self.files.insert(path.into(), Served { source: Some(source), shadows });
        for (shadow, (key, before)) in old.unwrap_or_default().shadows {
            match self.files[path].shadows.get(&shadow) {
                None => self.close(&shadow, &key),
                // Their positions were in another text.
                Some((_, now)) if now.text() != before.text() => {
                    drop(self.diagnostics.remove(&shadow))
                }
                Some(_) => {}
            }
        }
        self.publish(path);
    }

    fn ask(&mut self, path: PathBuf, question: Question) {
        let served = self.files.get(&path);
        let shadows = served.into_iter().flat_map(|it| &it.shadows);
        let mut places = shadows.filter_map(|(shadow, (key, it))| {
            Some((shadow, key, it.position_of(question.offset, &served?.source.as_ref()?.text)?))
        });
        match places
            .next()
            .and_then(|(shadow, key, at)| Some((shadow.clone(), self.servers.get_mut(key)?, at)))
        {
            Some((shadow, server, position)) => {
                let params =
                    json!({ "textDocument": { "uri": file_url(&shadow) }, "position": position });
                server.request(
                    &question.method.clone(),
                    params,
                    Awaited::Answer(question, path, shadow),
                );
            }
            None => self.send(Response::new_ok(question.id, question.own_answer)),
        }
    }

    fn hear(&mut self, key: &Key, message: Message) {
        let Some(server) = self.servers.get_mut(key) else { return };
        let (shadow, kind, all) = match message {
            Message::Notification(Notification { method, mut params })
                if method == "textDocument/publishDiagnostics" =>
            {
                let shadow = crate::lsp::uri::to_path(params["uri"].as_str().unwrap_or_default());
                if !server.is_current(&shadow, &params["version"]) {
                    return;
                }
                (shadow, 0, params["diagnostics"].take())
            }
            other => match server.receive(other) {
                Some((Awaited::Diagnostics(shadow), mut result)) if result["items"].is_array() => {
                    (shadow, 1, result["items"].take())
                }
                Some((Awaited::Answer(question, path, shadow), result)) => {
                    let answer = self.translate(&question, (&path, &shadow), result);
                    return self.send(Response::new_ok(
                        question.id,
                        answer.unwrap_or(question.own_answer),
                    ));
                }
                _ => return,
            },
        };
        let owner = self.files.iter().find(|(_, it)| it.shadows.contains_key(&shadow));
        if let (Some(path), Value::Array(all)) = (owner.map(|it| it.0.clone()), all) {
            self.diagnostics.entry(shadow).or_default()[kind] = all;
            self.publish(&path);
        }
    }

    fn translate(
        &self,
        question: &Question,
        (path, shadow): (&Path, &Path),
        result: Value,
    ) -> Option<Value> {
        let served = self.files.get(path)?;
        let (source, mapped) = (served.source.as_ref()?, &served.shadows.get(shadow)?.1);
        match question.method.as_str() {
            "textDocument/completion" => mapping::completions(result, mapped, source),
            "textDocument/hover" => mapping::hover(result, &question.own_answer),
            _ => {
                let shadow_at = |path: &Path| served.shadows.get(path).map(|it| &it.1);
                mapping::definition(result, &question.own_answer, (path, source), shadow_at)
            }
        }
    }

    fn publish(&self, path: &Path) {
        let Some(Served { source: Some(source), shadows }) = self.files.get(path) else { return };
        let of_shadows = shadows.iter().flat_map(|(shadow, (_, mapped))| {
            let all = self.diagnostics.get(shadow).into_iter().flatten().flatten();
            all.filter_map(|it| mapping::diagnostic(it, mapped))
        });
        let found = Found { text: source.text.clone(), all: of_shadows.collect() };
        _ = self.events.send(Event::FoundInCode(path.into(), found));
    }
}
