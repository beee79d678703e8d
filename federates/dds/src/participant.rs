//! One participant, with its readers and writers.

use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use futures::StreamExt;
use rustdds::bytes::Bytes;
use rustdds::no_key::{DataWriter, SimpleDataReader};
use rustdds::policy::{Deadline, Durability, History, Lifespan, Liveliness, Reliability};
use rustdds::{
    DomainParticipant, DomainParticipantBuilder, DomainParticipantStatusEvent as Status,
    DomainParticipantStatusListener, GUID, QosPolicies, RTPSEntity, SampleIdentity, StatusEvented,
    Timestamp, TopicKind, WriteOptionsBuilder,
};

use crate::interface::{Event, Guid, Identity, Qos, Span};
use crate::raw_samples::Raw;

/// How long a writer waits for room, as in ROS.
const LONGEST_WRITE: i64 = 100_000_000;
const LONGEST_FLUSH: Duration = Duration::from_secs(1);

pub(crate) struct Participant {
    pub guid: Guid,
    /// `None` once it has left.
    joined: Mutex<Option<Joined>>,
    /// What the spans of the latest event point to.
    lent: Mutex<[Vec<u8>; 3]>,
    alarm: Arc<Alarm>,
}

/// They are dropped in this order.
struct Joined {
    readers: Vec<SimpleDataReader<Vec<u8>, Raw>>,
    writers: HashMap<Guid, Arc<DataWriter<Bytes, Raw>>>,
    statuses: DomainParticipantStatusListener,
    dds: DomainParticipant,
}

#[derive(Default)]
struct Alarm(Mutex<bool>, Condvar);

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        *lock(&self.0) = true;
        self.1.notify_one();
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn explain(error: impl ToString) -> String {
    error.to_string()
}

fn policies(qos: &Qos) -> QosPolicies {
    let time = |nanos| {
        if nanos == i64::MAX {
            rustdds::Duration::INFINITE
        } else {
            rustdds::Duration::from_nanos(nanos)
        }
    };
    let reliable = Reliability::Reliable { max_blocking_time: time(LONGEST_WRITE) };
    let builder = QosPolicies::builder()
        .reliability(if qos.is_reliable { reliable } else { Reliability::BestEffort })
        .durability(if qos.is_durable { Durability::TransientLocal } else { Durability::Volatile })
        .history(History::KeepLast { depth: qos.depth })
        .deadline(Deadline(time(qos.deadline)))
        .liveliness(Liveliness::Automatic { lease_duration: time(qos.lease) });
    if qos.lifespan == i64::MAX {
        builder
    } else {
        builder.lifespan(Lifespan { duration: time(qos.lifespan) })
    }
    .build()
}

fn identity(SampleIdentity { writer_guid, sequence_number }: SampleIdentity) -> Identity {
    Identity { guid: writer_guid.to_bytes(), number: sequence_number.into() }
}

impl Participant {
    pub(crate) fn join(domain: u16, is_local: bool) -> Result<Self, String> {
        let builder = DomainParticipantBuilder::new(domain);
        let builder =
            if is_local { builder.with_only_networks([Ipv4Addr::LOCALHOST]) } else { builder };
        let dds = builder.build().map_err(explain)?;
        let (guid, (readers, writers, lent, alarm)) = (dds.guid().to_bytes(), Default::default());
        let joined = Joined { readers, writers, statuses: dds.status_listener(), dds };
        Ok(Self { guid, joined: Mutex::new(Some(joined)), lent, alarm })
    }

    pub(crate) fn add(
        &self,
        is_writer: bool,
        topic: String,
        ty: String,
        qos: &Qos,
    ) -> Result<Guid, String> {
        let (mut joined, qos) = (lock(&self.joined), policies(qos));
        let Joined { readers, writers, dds, .. } = joined.as_mut().ok_or("it has left")?;
        let topic = dds.create_topic(topic, ty, &qos, TopicKind::NoKey).map_err(explain)?;
        if is_writer {
            let writer = dds
                .create_publisher(&qos)
                .and_then(|it| it.create_datawriter_no_key(&topic, Some(qos)));
            let writer = writer.map_err(explain)?;
            let guid = writer.guid().to_bytes();
            writers.insert(guid, writer.into());
            return Ok(guid);
        }
        let reader = dds
            .create_subscriber(&qos)
            .and_then(|it| it.create_simple_datareader_no_key(&topic, Some(qos)));
        readers.push(reader.map_err(explain)?);
        self.alarm.clone().wake();
        Ok(readers[readers.len() - 1].guid().to_bytes())
    }

    fn writer(&self, guid: &Guid) -> Option<Arc<DataWriter<Bytes, Raw>>> {
        lock(&self.joined).as_ref()?.writers.get(guid).cloned()
    }

    pub(crate) fn write(
        &self,
        writer: &Guid,
        message: &[u8],
        related: Option<&Identity>,
    ) -> Result<i64, String> {
        let related = related.map(|it| SampleIdentity {
            writer_guid: GUID::from_bytes(it.guid),
            sequence_number: it.number.into(),
        });
        let options = WriteOptionsBuilder::new()
            .source_timestamp(Timestamp::now())
            .related_sample_identity_opt(related);
        let written = self
            .writer(writer)
            .ok_or("it has left")?
            .write_with_options(Bytes::copy_from_slice(message), options.build());
        written.map(|it| identity(it).number).map_err(|error| explain(error.forget_data()))
    }

    pub(crate) fn flush(&self, writer: &Guid) {
        // A reader that has died never answers.
        self.writer(writer).map(|it| it.wait_for_acknowledgments(LONGEST_FLUSH));
    }

    pub(crate) fn leave(&self) {
        drop(lock(&self.joined).take());
        self.alarm.clone().wake();
    }

    pub(crate) fn next(&self, patience: Duration) -> Event {
        self.poll()
            .or_else(|| {
                let waited =
                    self.alarm
                        .1
                        .wait_timeout_while(lock(&self.alarm.0), patience, |has_rung| !*has_rung);
                *waited.unwrap_or_else(PoisonError::into_inner).0 = false;
                self.poll()
            })
            .unwrap_or(Event::Nothing)
    }

    /// News of peers comes before their samples, and the readers take turns.
    fn poll(&self) -> Option<Event> {
        let (mut joined, waker) = (lock(&self.joined), Waker::from(self.alarm.clone()));
        let (Joined { readers, statuses, .. }, lent) = (joined.as_mut()?, &mut *lock(&self.lent));
        let mut statuses = statuses.as_async_status_stream();
        while let Poll::Ready(Some(status)) =
            statuses.poll_next_unpin(&mut Context::from_waker(&waker))
        {
            if let Some(event) = translate(status, lent) {
                return Some(event);
            }
        }
        for _ in 0..readers.len() {
            readers.rotate_left(1);
            readers[0].set_waker(Some(waker.clone()));
            let own = readers[0].guid().to_bytes();
            let (peer, related);
            (lent[0], peer, related) = match readers[0].try_take_one() {
                Ok(None) => continue,
                Ok(Some(it)) => {
                    let peer = SampleIdentity {
                        writer_guid: it.writer_guid,
                        sequence_number: it.sequence_number,
                    };
                    (
                        it.sample,
                        identity(peer),
                        it.write_options.related_sample_identity().map(identity),
                    )
                }
                // It is in another encoding, and so counts as malformed.
                Err(_) => Default::default(),
            };
            return Some(Event::Sample {
                own,
                peer,
                related: related.unwrap_or_default(),
                message: Span::of(&lent[0]),
            });
        }
        None
    }
}

fn translate(status: Status, lent: &mut [Vec<u8>; 3]) -> Option<Event> {
    Some(match status {
        Status::ReaderDetected { reader: it } | Status::WriterDetected { writer: it } => {
            *lent = [it.topic_name.into(), it.type_name.into(), it.user_data];
            let [topic, ty, user_data] = lent.each_ref().map(Span::of);
            Event::Found { peer: it.guid.to_bytes(), topic, ty, user_data }
        }
        Status::ReaderLost { guid, .. } | Status::WriterLost { guid, .. } => {
            Event::Lost { peer: guid.to_bytes() }
        }
        Status::RemoteReaderMatched { local_writer: own, remote_reader: peer }
        | Status::RemoteWriterMatched { local_reader: own, remote_writer: peer } => {
            Event::Matched { own: own.to_bytes(), peer: peer.to_bytes() }
        }
        Status::RemoteReaderQosIncompatible {
            local_writer: own,
            requested_qos,
            offered_qos,
            ..
        }
        | Status::RemoteWriterQosIncompatible {
            local_reader: own,
            requested_qos,
            offered_qos,
            ..
        } => {
            lent[0] = format!("{:?}", offered_qos.compliance_failure_wrt(&requested_qos)?)
                .to_lowercase()
                .into();
            Event::Incompatible { own: own.to_bytes(), policy: Span::of(&lent[0]) }
        }
        _ => return None,
    })
}
