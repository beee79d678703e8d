//! Makes ports of a manifest's subjects, and finds one by any of its names.

use std::collections::{BTreeMap, HashMap};

use lfc_program::{Encoding, Portable};
use lfc_protocol::Tag;

use crate::recording::ports::survey::{Lack, Stream, Tally};
use crate::recording::{Manifest, Subject};

/// A port or an action, and what a recording has of it.
#[derive(Clone, Debug)]
pub struct RecordedPort {
    /// As `a.b.out`.
    pub name: String,
    /// Of its values, if that is portable.
    pub ty: Option<Portable>,
    /// Of its values.
    pub unit: Option<String>,
    /// That of its values as they are stored. `None` if none has bytes.
    pub encoding: Option<Encoding>,
    /// At how many tags it is present.
    pub count: u64,
    /// The first and the last of those.
    pub span: Option<[Tag; 2]>,
    /// Of a receiver, the ports that send to it.
    pub senders: Vec<String>,
    /// Whether it is a receiver whose messages the recording also has where they were sent.
    pub is_copy: bool,
    lacking: [u64; 3],
    pub(super) streams: Vec<Stream>,
}

impl RecordedPort {
    /// How many of its events lack their values for this reason.
    pub fn lacking(&self, lack: Lack) -> u64 {
        self.lacking[lack as usize]
    }

    /// How many do not.
    pub fn whole(&self) -> u64 {
        self.count - self.lacking.iter().sum::<u64>()
    }

    fn new(name: &str, subject: &Subject, stream: Stream, tally: &Tally) -> Self {
        let &Tally { count, span, lacking, encoding, .. } = tally;
        let (name, ty, streams) = (name.into(), subject.ty.clone(), vec![stream]);
        let (unit, senders) = (subject.unit.clone(), vec![]);
        Self { name, ty, unit, encoding, count, span, senders, is_copy: false, lacking, streams }
    }

    /// A sender's messages are stored for each receiver, and with that receiver's type.
    fn is_better_than(&self, other: &Self) -> bool {
        let rank = |it: &Self| (it.count, it.whole(), it.ty.is_some());
        let types = self.ty.as_ref().zip(other.ty.as_ref());
        let is_narrower = types.is_some_and(|(own, other)| !other.connects_to(own));
        rank(self) > rank(other) || (rank(self) == rank(other) && is_narrower)
    }

    /// For a receiver that has a sender in each of several modes.
    fn join(&mut self, other: Self) {
        self.count += other.count;
        let tags = || self.span.into_iter().chain(other.span).flatten();
        self.span = tags().min().zip(tags().max()).map(Into::into);
        self.lacking = std::array::from_fn(|at| self.lacking[at] + other.lacking[at]);
        self.encoding = self.encoding.or(other.encoding);
        self.is_copy &= other.is_copy;
        self.senders.extend(other.senders);
        self.streams.extend(other.streams);
    }
}

/// In the order of their names.
pub(super) fn ports(manifest: &Manifest, tallies: &[Tally]) -> Vec<RecordedPort> {
    let (mut senders, mut receivers) = (BTreeMap::new(), BTreeMap::<_, RecordedPort>::new());
    let mut add_sender = |port: RecordedPort| {
        if senders.get(&port.name).is_none_or(|known| port.is_better_than(known)) {
            senders.insert(port.name.clone(), port);
        }
    };
    let subjects = manifest.subjects.iter().enumerate();
    for (at, subject) in subjects.filter(|(_, it)| it.as_reaction().is_none()) {
        let end = |name, is_origin| {
            let stream = Stream::new(at, is_origin);
            RecordedPort::new(name, subject, stream, &tallies[stream.0])
        };
        let mut own = end(&subject.name, false);
        let Some(origin) = &subject.origin else {
            add_sender(own);
            continue;
        };
        let sender = end(origin, true);
        // A sender that is killed loses its latest large values, which its receivers have stored.
        let is_sent_whole = sender.count > 0 && sender.lacking(Lack::Lost) == 0;
        (own.senders, own.is_copy) = (vec![origin.clone()], is_sent_whole || own.count == 0);
        add_sender(sender);
        match receivers.get_mut(&own.name) {
            Some(known) => known.join(own),
            None => _ = receivers.insert(own.name.clone(), own),
        }
    }
    // A port may pass on what it receives.
    for (name, receiver) in receivers {
        if senders.get(&name).is_none_or(|sender| receiver.count > sender.count) {
            senders.insert(name, receiver);
        }
    }
    senders.into_values().collect()
}

/// The connections within parts, whose two ends a recording has only once.
pub(super) struct Links<'a>(HashMap<&'a str, Vec<Link<'a>>>);

#[derive(Clone, Copy)]
struct Link<'a> {
    from: &'a str,
    delay: Option<&'a str>,
}

impl<'a> Links<'a> {
    pub(super) fn new(manifest: &'a Manifest) -> Self {
        let mut links = HashMap::<_, Vec<_>>::new();
        for (from, rest) in manifest.inner_connections.iter().filter_map(|it| it.split_once(" -> "))
        {
            let (to, delay) = rest.split_once(' ').map_or((rest, None), |it| (it.0, Some(it.1)));
            links.entry(to).or_default().push(Link { from, delay });
        }
        Self(links)
    }

    /// The furthest port from which this one gets all its values, unchanged and at once.
    fn source(&self, mut name: &'a str) -> &'a str {
        for _ in 0..self.0.len() {
            match self.0.get(name).map(Vec::as_slice) {
                Some([Link { from, delay: None }]) => name = from,
                _ => break,
            }
        }
        name
    }

    /// Each name that no port has, with the port that has the same events.
    pub(super) fn aliases(&self, ports: &'a [RecordedPort]) -> BTreeMap<String, usize> {
        let by_count = |mut known: HashMap<_, usize>, (at, port): (_, &'a RecordedPort)| {
            let best = known.entry(self.source(&port.name)).or_insert(at);
            if port.is_better_than(&ports[*best]) {
                *best = at;
            }
            known
        };
        let by_source = ports.iter().enumerate().fold(HashMap::new(), by_count);
        let ends =
            self.0.iter().flat_map(|(&to, links)| links.iter().map(|it| it.from).chain([to]));
        ends.filter(|name| ports.binary_search_by(|it| it.name.as_str().cmp(name)).is_err())
            .filter_map(|name| Some((name.into(), *by_source.get(self.source(name))?)))
            .collect()
    }

    /// What to ask for in place of a port that has a delay or several senders.
    pub(super) fn explain(&self, name: &'a str) -> Option<String> {
        let describe = |Link { from, delay }: &Link| match delay {
            Some(delay) => format!("`{from}` {delay}"),
            None => format!("`{from}`"),
        };
        let senders = self.0.get(self.source(name))?.iter().map(describe);
        Some(lfc_program::short_list(senders, " and "))
    }
}
