//! Answers the requests that the guard has admitted.

use std::sync::OnceLock;

use serde::Serialize;

use super::answers::{Source, Wanted};
use lfc_transport::http::Response;

/// Gives the program's diagram as SVG, with the insides of reactors if it is told `true`.
pub type Draw = Box<dyn Fn(bool) -> Result<String, String> + Send + Sync>;

macro_rules! files {
    ($($media_type:literal: $($name:literal)*;)*) => {
        &[$($(($name, $media_type, include_bytes!(concat!("page/", $name))),)*)*]
    };
}

pub(super) const FILES: &[(&str, &str, &[u8])] = files! {
    "text/html; charset=utf-8": "index.html";
    "text/css; charset=utf-8": "style.css";
    "image/svg+xml": "icon.svg";
    "text/javascript; charset=utf-8": "chart.js" "diagram.js" "elements.js" "history.js" "image.js"
        "main.js" "panel.js" "ports.js" "server.js" "timeline.js" "viewport.js" "wording.js";
};

pub(super) struct Routes {
    source: Box<dyn Source>,
    draw: Draw,
    /// Without and with insides. A large one takes seconds.
    diagrams: [OnceLock<Result<String, String>>; 2],
}

impl Routes {
    pub(super) fn new(source: Box<dyn Source>, draw: Draw) -> Self {
        Self { source, draw, diagrams: Default::default() }
    }

    pub(super) fn answer(&self, target: &str) -> Response {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let name = if path.is_empty() { "index.html" } else { path };
        if let Some(&(_, media_type, bytes)) = FILES.iter().find(|file| file.0 == name) {
            return Response::ok(media_type, bytes);
        }
        let outcome = match path {
            "program" => Ok(json(self.source.overview())),
            "diagram" => self.diagram(Query(query)),
            "status" => Query(query).number("at").map(|at| json(&self.source.status(at))),
            "value" => self.value(Query(query)),
            "plot" => self.plot(Query(query)),
            _ => return Response::refusal("404 Not Found", "there is no such page"),
        };
        outcome.unwrap_or_else(|reason| Response::refusal("422 Unprocessable Content", &reason))
    }

    fn diagram(&self, query: Query) -> Result<Response, String> {
        let insides = query.number("insides")? != 0;
        let svg = self.diagrams[usize::from(insides)].get_or_init(|| (self.draw)(insides));
        Ok(Response::ok("image/svg+xml", svg.clone()?.into_bytes()))
    }

    /// A line of JSON, and then the pixels of an image.
    fn value(&self, query: Query) -> Result<Response, String> {
        let known = query.text("known").unwrap_or_default();
        let at = self.port(query)?;
        let mut reading = self.source.value(at, query.number("at")?, known)?;
        let port = &self.source.overview().ports[at];
        reading.value.iter_mut().flat_map(|value| value.paths()).for_each(|path| port.label(path));
        let mut body = to_json(&reading);
        body.push(b'\n');
        body.extend_from_slice(reading.value.as_ref().map_or(&[], |value| &value.pixels));
        Ok(Response::ok("application/octet-stream", body))
    }

    fn plot(&self, query: Query) -> Result<Response, String> {
        let [tap, next, from, to] = ["tap", "next", "from", "to"].map(|name| query.number(name));
        let wanted = Wanted { tap: tap?, next: next?, from: from?, to: to? };
        let at = self.port(query)?;
        let (mut plot, port) = (self.source.plot(at, wanted)?, &self.source.overview().ports[at]);
        plot.table.names.iter_mut().for_each(|path| port.label(path));
        Ok(json(&plot))
    }

    fn port(&self, query: Query) -> Result<usize, String> {
        let port = query.text("port").and_then(|text| text.parse().ok());
        port.filter(|&it| it < self.source.overview().ports.len())
            .ok_or("there is no such port".into())
    }
}

/// The page sends nothing that needs escapes.
#[derive(Clone, Copy)]
struct Query<'a>(&'a str);

impl<'a> Query<'a> {
    fn text(self, name: &str) -> Option<&'a str> {
        self.0.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
    }

    /// 0 if it is not given.
    fn number(self, name: &str) -> Result<i64, String> {
        self.text(name).map_or(Ok(0), str::parse).map_err(|_| format!("`{name}` is not an integer"))
    }
}

fn to_json(answer: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(answer).expect("all keys are strings")
}

fn json(answer: &impl Serialize) -> Response {
    Response::ok("application/json", to_json(answer))
}
