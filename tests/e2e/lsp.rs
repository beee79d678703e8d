//! `lsp`, driven as an editor drives it. The front end's tests cover what names mean.

use std::io::{BufReader, Write};
use std::os::unix::fs::symlink;
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use lsp_server::{Message, Notification, Request, ResponseError};
use serde_json::{Value, json};

use crate::harness::Project;

/// Only there to end a hang.
const LIMIT: Duration = Duration::from_secs(120);

const LIBRARY: &str = "target C\nreactor Sink {\n  // With ``` in it.\n  input in: int\n}\n";
const MAIN: &str = "target C\nimport Sink from \"lib é.lf\"\nmain reactor {\n  sink = new Sink()
  /* 𝒰é */ reaction(startup) -> sink.in {= =}\n}\n";

struct Editor {
    project: Project,
    server: Child,
    messages: Receiver<Message>,
    /// For versions and the ids of requests.
    count: i32,
}

impl Editor {
    fn start(capabilities: Value) -> Self {
        let project = Project::new();
        project.write("a b/lib é.lf", LIBRARY);
        let mut command = project.lfc_command();
        command.args(["lsp", "--stdio"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut server = command.spawn().unwrap();
        let (mut output, (sender, messages)) =
            (BufReader::new(server.stdout.take().unwrap()), mpsc::channel());
        thread::spawn(move || {
            std::iter::from_fn(|| Message::read(&mut output).unwrap())
                .try_for_each(|it| sender.send(it).ok())
        });
        let mut editor = Self { project, server, messages, count: 0 };
        let result = editor.request("initialize", json!({ "capabilities": capabilities })).unwrap();
        assert_eq!(result["capabilities"]["hoverProvider"], true);
        editor.notify("initialized", json!({}));
        editor
    }

    /// Of an escaped path in the project.
    fn uri(&self, path: &str) -> String {
        format!("file://{}/{path}", self.project.path("").canonicalize().unwrap().display())
    }

    fn send(&mut self, message: impl Into<Message>) {
        message.into().write(self.server.stdin.as_mut().unwrap()).unwrap();
    }

    fn notify(&mut self, method: &str, params: Value) {
        self.send(Notification::new(method.into(), params));
    }

    fn wait_for<T>(&self, wanted: impl Fn(Message) -> Option<T>) -> T {
        std::iter::repeat_with(|| self.messages.recv_timeout(LIMIT).unwrap())
            .find_map(wanted)
            .unwrap()
    }

    fn request(&mut self, method: &str, params: Value) -> Result<Value, ResponseError> {
        self.count += 1;
        self.send(Request::new(self.count.into(), method.into(), params));
        self.wait_for(|message| match message {
            Message::Response(it) if it.id == self.count.into() => Some(it.response_result),
            _ => None,
        })
    }

    fn ask(&mut self, what: &str, uri: &str, line: u32, character: u32) -> Value {
        let position = json!({ "line": line, "character": character });
        let params = json!({ "textDocument": { "uri": uri }, "position": position });
        self.request(&format!("textDocument/{what}"), params).unwrap()
    }

    fn open(&mut self, uri: &str, text: &str) {
        let document = json!({ "uri": uri, "languageId": "lf", "version": 0, "text": text });
        self.notify("textDocument/didOpen", json!({ "textDocument": document }));
    }

    fn change(&mut self, uri: &str, text: &str) {
        self.count += 1;
        let document = json!({ "uri": uri, "version": self.count });
        let params = json!({ "textDocument": document, "contentChanges": [{ "text": text }] });
        self.notify("textDocument/didChange", params);
    }

    fn close(&mut self, uri: &str) {
        self.notify("textDocument/didClose", json!({ "textDocument": { "uri": uri } }));
    }

    /// Waits until the file has one diagnostic for each of `starts`, with a message that starts so.
    fn shows(&self, uri: &str, starts: &[&str]) -> Value {
        self.wait_for(|message| {
            let Message::Notification(Notification { params, .. }) = message else { return None };
            println!("{params}");
            let all = params["diagnostics"].as_array()?;
            let mut messages = all.iter().map(|it| it["message"].as_str().unwrap()).zip(starts);
            let is_alike =
                all.len() == starts.len() && messages.all(|(it, start)| it.starts_with(start));
            (params["uri"] == uri && is_alike).then_some(params)
        })
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        self.server.kill().unwrap();
        self.server.wait().unwrap();
    }
}

fn range(line: u32, start: u32, end: u32) -> Value {
    json!({ "start": { "line": line, "character": start }, "end": { "line": line, "character": end } })
}

#[test]
fn diagnostics_follow_the_text_as_it_is_typed() {
    let mut editor = Editor::start(json!({}));
    let main = editor.uri("a%20b/Main.lf");
    editor.open(&main, &MAIN.replace("sink.in", "sink.inn").replace('\n', "\r\n"));
    let found = &editor.shows(&main, &["`Sink` has no port `inn`\nhelp: "])["diagnostics"][0];
    assert_eq!((&found["range"], &found["severity"]), (&range(4, 38, 41), &json!(1)));

    editor.change(&main, &MAIN.replace("new Sink()", "new"));
    editor.shows(&main, &["expected"]);
    editor.change(&main, MAIN);
    assert_eq!(editor.shows(&main, &[])["version"], editor.count);

    // This needs the steps after the front end.
    let looped = "target C reactor A { input i: int output o: int reaction(i) -> o {= =} }
        main reactor { a = new A() a.o -> a.i }";
    editor.change(&main, looped);
    editor.shows(&main, &["causality loop"]);
    editor.close(&main);
    editor.shows(&main, &[]);
}

#[test]
fn an_import_is_read_from_its_buffer_while_that_is_open() {
    let mut editor = Editor::start(json!({}));
    symlink("a b", editor.project.path("link[1]")).unwrap();
    // Editors differ in what they escape.
    let (main, library) = (editor.uri("a%20b/Main.lf"), editor.uri("link[1]/lib%20%c3%a9.lf"));
    editor.open(&main, MAIN);
    editor.open(&library, LIBRARY);
    editor.shows(&main, &[]);
    editor.change(&library, &LIBRARY.replace("in:", "renamed:"));
    editor.shows(&main, &["`Sink` has no port `in`"]);
    assert_eq!(editor.ask("definition", &main, 3, 14)["uri"], library);

    editor.change(&library, &LIBRARY.replace("in: int", "in:"));
    let found = editor.shows(&main, &["the imported file `lib é.lf` has errors"]);
    assert_eq!(found["diagnostics"][0]["range"], range(1, 18, 26));
    editor.shows(&library, &["expected"]);
    editor.close(&library);
    editor.shows(&main, &[]);
    editor.shows(&library, &[]);
}

#[test]
fn files_that_come_and_change_are_noticed() {
    let watches = json!({ "didChangeWatchedFiles": { "dynamicRegistration": true } });
    let mut editor = Editor::start(json!({ "workspace": watches }));
    let request = editor.wait_for(|message| match message {
        Message::Request(it) => Some(it).filter(|it| it.method == "client/registerCapability"),
        _ => None,
    });
    let watchers = request.params["registrations"][0]["registerOptions"]["watchers"].as_array();
    for pattern in ["**/*.lf", "**/*.[jJ][aA][vV][aA]", "**/*.[mM][lL][aA][nN][gG]"] {
        assert!(watchers.unwrap().contains(&json!({ "globPattern": pattern })), "{watchers:?}");
    }
    let (main, library) = (editor.uri("Main.lf"), editor.uri("lib%20%C3%A9.lf"));
    editor.open(&main, MAIN);
    editor.shows(&main, &["cannot read"]);
    editor.open(&library, LIBRARY);
    editor.shows(&main, &[]);
    editor.close(&library);
    editor.shows(&main, &["cannot read"]);

    editor.project.write("lib é.lf", LIBRARY.replace(": int", ""));
    editor.notify(
        "workspace/didChangeWatchedFiles",
        json!({ "changes": [{ "uri": library, "type": 1 }] }),
    );
    editor.shows(&library, &["`in` needs a type"]);
}

#[test]
fn names_are_looked_up_at_positions_in_utf_16() {
    let hover = json!({ "hover": { "contentFormat": ["markdown"] } });
    let mut editor = Editor::start(json!({ "textDocument": hover }));
    let (main, library) = (editor.uri("a%20b/Main.lf"), editor.uri("a%20b/lib%20%C3%A9.lf"));
    editor.open(&main, "");
    for line_end in ["\n", "\r\n", "\r"] {
        editor.change(&main, &MAIN.replace('\n', line_end));
        let definition = editor.ask("definition", &main, 4, 38);
        assert_eq!(definition, json!({ "uri": library, "range": range(3, 8, 10) }));
        assert_eq!(editor.ask("definition", &main, 4, 37)["range"], range(3, 2, 6));
        let hover = editor.ask("hover", &main, 4, 39);
        assert_eq!(hover["contents"]["value"], "````lf\n// With ``` in it.\ninput in: int\n````");
        assert_eq!(hover["range"], range(4, 38, 40));
        assert_eq!(editor.ask("hover", &main, 99, 99), Value::Null);

        editor.change(&main, &MAIN.replace("in {= =}\n}", "i").replace('\n', line_end));
        let edit = json!({ "range": range(4, 38, 39), "newText": "in" });
        let item = json!({ "label": "in", "kind": 5, "detail": "input in: int", "textEdit": edit });
        assert_eq!(editor.ask("completion", &main, 4, 1000), json!([item]));
    }
}

#[test]
fn formatting_edits_only_the_lines_that_change() {
    let (mut editor, uri) = (Editor::start(json!({})), "untitled:Untitled-1");
    editor.open(uri, "target C\r\n\r\nmain reactor {\r\ntimer t(0,1s)\r\n}\r\n");
    editor.shows(uri, &[]);
    let lines = json!({ "start": range(3, 0, 0)["end"], "end": range(4, 0, 0)["end"] });
    let edit = json!({ "range": lines, "newText": "  timer t(0, 1 s)\r\n" });
    assert_eq!(editor.ask("formatting", uri, 0, 0), json!([edit]));

    editor.change(uri, "target C // 𝒰");
    let edit = json!({ "range": range(0, 0, 14), "newText": "target C  // 𝒰\n" });
    assert_eq!(editor.ask("formatting", uri, 0, 0), json!([edit]));
    editor.change(uri, "target C\n");
    assert_eq!(editor.ask("formatting", uri, 0, 0), json!([]));

    editor.change(uri, "target C\nmain reactor { timer }");
    let refused =
        editor.request("textDocument/formatting", json!({ "textDocument": { "uri": uri } }));
    assert!(refused.unwrap_err().message.starts_with("cannot format: line 2: expected"));
}

#[test]
fn wrong_messages_get_errors_and_the_session_goes_on() {
    let mut editor = Editor::start(json!({}));
    editor.notify("textDocument/didOpen", json!({ "textDocument": 1 }));
    let unopened = json!({ "textDocument": { "uri": "file:///none.lf" } });
    for (method, params, code) in [
        ("textDocument/codeLens", json!({}), -32601),
        ("textDocument/hover", json!({}), -32602),
        ("textDocument/formatting", unopened, -32602),
    ] {
        assert_eq!(editor.request(method, params).unwrap_err().code, code);
    }
    assert_eq!(editor.request("shutdown", Value::Null).unwrap(), Value::Null);
    editor.notify("workspace/didChangeWatchedFiles", json!({ "changes": [] }));
    assert_eq!(editor.request("textDocument/hover", json!({})).unwrap_err().code, -32600);
    editor.notify("exit", Value::Null);
    assert!(editor.server.wait().unwrap().success());
}

#[test]
fn half_of_a_surrogate_pair_is_one_character() {
    let mut editor = Editor::start(json!({}));
    let uri = editor.uri("Main.lf");
    let text = "target C\nmain reactor { /* HERE */ a = new Gone() }";
    let params = json!({ "textDocument": { "uri": uri, "version": 0, "text": text } });
    let message = json!({ "method": "textDocument/didOpen", "params": params }).to_string();
    let (before, after) = message.split_once("HERE").unwrap();
    // Two halves, a pair, six plain characters, and a half that is not escaped.
    let odd = [br"\udc00\ud83d\ud83d\ude00\\ud83d", &b"\xed\xa0\xbd"[..]].concat();
    let body = [before.as_bytes(), &odd, after.as_bytes()].concat();
    let frame = [format!("Content-Length: {}\r\n\r\n", body.len()).into_bytes(), body].concat();
    editor.server.stdin.as_mut().unwrap().write_all(&frame).unwrap();
    assert_eq!(editor.shows(&uri, &[""])["diagnostics"][0]["range"], range(1, 41, 45));
}

#[test]
fn the_server_ends_when_the_editor_has_gone() {
    let mut editor = Editor::start(json!({}));
    drop(editor.server.stdin.take());
    assert_eq!(editor.server.wait().unwrap().code(), Some(1));
}
