//! The guards, against a server of our own, and what is kept of values for a plot. The page and
//! both real sources are tested in a browser, in `tests/warehouse`.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::sync::Arc;
use std::thread;

use fastrand::Rng;
use lfc_program::inspection::Sample;
use lfc_program::{Encoding, Field, Number, Portable, Struct, Tensor};
use lfc_protocol::Tag;
use serde_json::json;

use super::Server;
use super::answers::{Overview, Plot, Port, Reading, Source, Status, Wanted};
use super::decimation::{Decimator, SLICES};
use super::following::{Followed, MOST_ROWS};
use super::numbers::has_series;
use super::routes::FILES;
use super::shown::Shown;
use lfc_transport::http::MOST_HEAD_BYTES;

const DATA: &str = "private";

struct OnePort(Overview);

impl Source for OnePort {
    fn overview(&self) -> &Overview {
        &self.0
    }

    fn status(&self, _: i64) -> Status {
        Status { notice: Some(DATA.into()), ..Status::default() }
    }

    fn value(&self, _: usize, _: i64, _: &str) -> Result<Reading, String> {
        Ok(Reading { note: Some(DATA.into()), ..Reading::default() })
    }

    fn plot(&self, _: usize, _: Wanted) -> Result<Plot, String> {
        Err(DATA.into())
    }
}

struct Served {
    port: u16,
    secret: String,
}

impl Served {
    fn new() -> Self {
        let server = Server::bind(0).unwrap();
        assert_eq!(server.listener.local_addr().unwrap().ip(), Ipv4Addr::LOCALHOST);
        let served = Self { port: server.port, secret: server.guard.secret().into() };
        let ports = vec![Port::new("a.out".into(), None, None)];
        let source = OnePort(Overview { name: DATA.into(), span: None, ports });
        thread::spawn(|| server.serve(Box::new(source), Box::new(|_| Ok(DATA.into()))));
        served
    }

    fn connect(&self) -> TcpStream {
        TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).unwrap()
    }

    fn send(&self, request: &[u8]) -> String {
        let (mut stream, mut response) = (self.connect(), String::new());
        stream.write_all(request).unwrap();
        stream.shutdown(std::net::Shutdown::Write).unwrap();
        stream.read_to_string(&mut response).unwrap();
        response
    }

    /// `SECRET` stands for it.
    fn get(&self, target: &str, headers: &[&str]) -> String {
        let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
        let target = target.replace("SECRET", &self.secret);
        self.send(format!("GET {target} HTTP/1.1\r\n{headers}\r\n").as_bytes())
    }
}

const HOST: &str = "Host: 127.0.0.1:9";

#[track_caller]
fn assert_status(response: &str, status: u16) {
    assert!(response.starts_with(&format!("HTTP/1.1 {status} ")), "{response}");
}

#[test]
fn every_address_needs_the_secret() {
    let (served, other) = (Served::new(), Served::new());
    assert_eq!(served.secret.len(), 32);
    let wrong =
        [&other.secret, &served.secret[..31], &format!("{}0", served.secret), "", "x/SECRET"];
    let data = ["program", "diagram", "status", "value?port=0", "plot?port=0"];
    for path in data {
        assert!(served.get(&format!("/SECRET/{path}"), &[HOST]).contains(DATA));
    }
    for path in data.into_iter().chain(["", "main.js", "missing"]) {
        let targets = wrong.map(|secret| format!("/{secret}/{path}"));
        for target in targets.into_iter().chain([format!("/{path}")]) {
            let response = served.get(&target, &[HOST]);
            assert_status(&response, 403);
            assert!(!response.contains(DATA) && !response.contains(&served.secret));
        }
    }
}

#[test]
fn only_loopback_names_and_the_page_s_own_origin_pass() {
    let served = Served::new();
    let cases: &[(&[&str], u16)] = &[
        (&[HOST], 200),
        (&["host: localhost"], 200),
        (&["Host: [::1]:80"], 200),
        (&[HOST, "Origin: http://127.0.0.1:9"], 200),
        (&[], 403),
        (&["Host: other.test:9"], 403),
        (&["Host: localhost.other.test"], 403),
        (&["Host: 127.0.0.1:9@other.test"], 403),
        (&[HOST, "Host: other.test"], 403),
        (&[HOST, "Origin: http://other.test"], 403),
        (&[HOST, "Origin: http://127.0.0.1:90"], 403),
        (&[HOST, "Origin: null"], 403),
        (&[HOST, "Origin: http://127.0.0.1:9", "origin: http://other.test"], 403),
    ];
    for (headers, status) in cases {
        let response = served.get("/SECRET/program", headers);
        assert_status(&response, *status);
        assert_eq!(response.contains(DATA), *status == 200, "{headers:?}");
    }
}

#[test]
fn every_response_confines_the_page() {
    let served = Served::new();
    for target in ["/SECRET/", "/SECRET/diagram", "/SECRET/missing", "/"] {
        let response = served.get(target, &[HOST]);
        let (head, _) = response.split_once("\r\n\r\n").unwrap();
        let wanted = ["default-src 'none'", "script-src 'self';", "frame-ancestors 'none'"];
        for part in wanted.into_iter().chain(["Policy: no-referrer", "no-store", "nosniff"]) {
            assert!(head.contains(part), "{target} lacks {part}");
        }
        assert!(!head.contains("unsafe") && !head.contains("Access-Control"));
    }
}

#[test]
fn bad_requests_are_refused_and_hold_up_nobody() {
    let served = Served::new();
    let mut stalled = served.connect();
    stalled.write_all(b"GET /").unwrap();
    let long = format!("Cookie: {}", "x".repeat(2 * MOST_HEAD_BYTES));
    assert_status(&served.get("/SECRET/", &[HOST, &long]), 431);
    assert_status(&served.get("/SECRET/", &[HOST, "Content-Length: 5"]), 400);
    assert_status(
        &served.send(format!("POST /{}/ HTTP/1.1\r\n{HOST}\r\n\r\n", served.secret).as_bytes()),
        400,
    );
    assert_status(&served.send(b"\x16\x03\x01\0\r\n\r\n"), 400);
    assert_status(&served.get("/SECRET/../Cargo.toml", &[HOST]), 404);
    for query in ["value", "value?port=1", "value?port=-1", "value?port=0&at=x", "status?at=1e99"] {
        assert_status(&served.get(&format!("/SECRET/{query}"), &[HOST]), 422);
    }
    let request = format!("GET /{}/status HTTP/1.1\r\n{HOST}\r\n\r\n", served.secret);
    assert_eq!(served.send(request.repeat(3).as_bytes()).matches(DATA).count(), 3);
}

#[test]
fn every_file_of_the_page_is_served() {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/watch/page")).unwrap();
    let mut names: Vec<_> =
        folder.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.retain(|name| !FILES.iter().any(|file| file.0 == name));
    assert_eq!(names, ["jsconfig.json"]);
}

#[test]
fn a_thinned_plot_is_bounded_and_keeps_the_peaks_of_every_slice() {
    for seed in 0..30 {
        let mut rng = Rng::with_seed(seed);
        let (end, count) = (rng.u32(1..5) as usize * SLICES, rng.usize(..6000));
        let mut places: Vec<_> = (0..count).map(|_| rng.usize(..end)).collect();
        places.sort_unstable();
        let mut number = || if rng.u8(..10) == 0 { f64::NAN } else { rng.f64() - 0.5 };
        let rows: Vec<_> = places.iter().map(|&at| vec![at as f64, number(), number()]).collect();
        let mut decimator = Decimator::new(0.0, end as f64);
        rows.iter().for_each(|row| decimator.add(row));
        let thinned = decimator.finish();
        assert!(
            thinned.len() <= rows.len().min(2 * SLICES) && thinned.is_sorted_by_key(|it| it[0])
        );
        let peaks = |rows: &[Vec<f64>]| {
            let mut peaks = vec![[[f64::INFINITY, f64::NEG_INFINITY]; 2]; SLICES];
            for row in rows {
                for ([least, most], &value) in
                    peaks[row[0] as usize * SLICES / end].iter_mut().zip(&row[1..])
                {
                    (*least, *most) = (least.min(value), most.max(value));
                }
            }
            peaks
        };
        assert!(peaks(&thinned) == peaks(&rows), "seed {seed}");
    }
}

fn sample(time: i64, missed: u64, bytes: Vec<u8>) -> Sample {
    Sample { tag: Tag::at(time), missed, encoding: Some(Encoding::Portable), bytes }
}

#[test]
fn a_slow_page_finds_the_last_rows_and_can_tell_how_many_are_gone() {
    let (ty, mut followed) = (Portable::Number(Number::I64), Followed::new(7));
    let total = 3 * MOST_ROWS as i64;
    (0..total).for_each(|at| followed.add(sample(at, 2, (-at).to_le_bytes().into()), Some(&ty)));
    assert_eq!((followed.count, followed.missed), (total as u64, 2 * total as u64));
    let plot = |tap, next| followed.plot(Wanted { tap, next, from: 0, to: 0 });
    for slow in [plot(7, 5), plot(6, total)] {
        assert_eq!((slow.first, slow.table.rows.len()), (2 * MOST_ROWS as u64, MOST_ROWS));
    }
    assert_eq!(plot(7, total - 1).table.rows, [[(total - 1) as f64, (1 - total) as f64]]);
    assert!(plot(7, i64::MAX).table.rows.is_empty());
}

fn list(items: &[u8]) -> Vec<u8> {
    [&(items.len() as u64).to_le_bytes(), items].concat()
}

#[test]
fn a_list_that_grows_gets_more_series() {
    let (ty, mut followed) =
        (Portable::List(Box::new(Portable::Number(Number::I8))), Followed::new(0));
    for (time, items) in [(1, &[5][..]), (2, &[6, 7]), (3, &[])] {
        followed.add(sample(time, 0, list(items)), Some(&ty));
    }
    let table = followed.plot(Wanted { tap: 0, next: 0, from: 0, to: 0 }).table;
    assert_eq!(table.names, ["[0]", "[1]"]);
    assert_eq!(table.rows, [vec![1.0, 5.0], vec![2.0, 6.0, 7.0], vec![3.0]]);
}

#[test]
fn a_struct_shows_its_numbers_its_long_array_and_its_image() {
    let byte = || Box::new(Portable::Number(Number::I8));
    let image = Portable::Tensor(Tensor { item: Number::U8, dimensions: vec![None, Some(2)] });
    assert!(!has_series(&image));
    let shape = [1u64, 2].map(u64::to_le_bytes).concat();
    let fields = [
        ("on", Portable::Bool, vec![1]),
        ("none", Portable::Optional(byte()), vec![0]),
        ("pair", Portable::Array(byte(), 2), vec![3, 0xff]),
        ("scan", Portable::List(byte()), list(&Vec::from_iter(10..30))),
        ("frame", image, [shape, vec![8, 9]].concat()),
    ];
    let bytes: Vec<_> = fields.iter().flat_map(|field| field.2.clone()).collect();
    let fields = fields.map(|(name, ty, _)| Field::new(name, ty)).into();
    let ty = Portable::Struct(Arc::new(Struct { ros: None, name: "All".into(), fields }));
    let shown = Shown::new(Tag::at(4), Some(&ty), &bytes);
    let told = json!(shown);
    assert_eq!(told["numbers"], json!([["on", 1.0], ["pair[0]", 3.0], ["pair[1]", -1.0]]));
    let rows = Vec::from_iter((0..20).map(|at| [f64::from(at), f64::from(at + 10)]));
    assert_eq!(told["curves"], json!({ "names": ["scan"], "rows": rows }));
    assert_eq!(told["image"], json!({ "width": 2, "height": 1, "pixel": "Gray8" }));
    assert_eq!(shown.pixels, [8, 9]);
}
