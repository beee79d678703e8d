//! What a reactor has of its endpoint.

use std::sync::Arc;

use lfc_ros_messages::Layout;
use lfc_ros_messages::names::Node;
use lfc_runtime::Gate;

use crate::endpoint::{Endpoint, Role};
use crate::interface::{Guid, Qos};
use crate::session::Session;
use crate::side::Side;

/// As `lfrt_ros_setup`.
pub(crate) struct Setup {
    pub sent: Option<Gate>,
    pub arrived: Option<Gate>,
    pub failed: Option<Gate>,
    pub name: String,
    pub node: String,
    pub qos: Qos,
    pub patience: i64,
}

pub(crate) struct Handle {
    name: String,
    /// The input, with its type.
    sent: Option<(Gate, Arc<Layout>)>,
    is_service: bool,
    /// `None` in a run that has no use for ROS.
    joined: Option<Joined>,
}

struct Joined {
    session: Arc<Session>,
    position: usize,
    writer: Option<Guid>,
}

pub(crate) fn layout_of(gate: Gate) -> Result<Arc<Layout>, String> {
    let layout = gate.ty().and_then(Layout::of).map(Arc::new);
    layout.ok_or("its type must be one that is imported from a `.msg` or a `.srv` file".into())
}

/// Such as `arms_2` for `arms[2]`.
fn node_name(federate: &str) -> String {
    let words = federate.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
    let name = Vec::from_iter(words).join("_");
    if name.starts_with(|it: char| it.is_ascii_alphabetic()) { name } else { format!("_{name}") }
}

impl Handle {
    pub(crate) fn open(setup: Setup) -> Result<Self, String> {
        let Setup { sent, arrived, failed, name, node, qos, patience } = setup;
        let gate = arrived.or(sent).expect("the library's reactors pass one");
        let (options, is_service) = (gate.options(), sent.is_some() && arrived.is_some());
        let node = Node::new(
            &if node.is_empty() { node_name(gate.federate().1) } else { node },
            &options.flags.remap,
        )?;
        let name = node.resolve(&name, is_service)?;
        let [written, read] = [sent, arrived].map(|it| it.map(layout_of).transpose());
        let (written, read, depth) = (written?, read?, qos.depth as usize);
        let (request, reply) = (format!("rq{name}Request"), format!("rr{name}Reply"));
        let (role, [from, to]) = match (&written, &read, failed) {
            (Some(request_type), Some(response), Some(failed)) => {
                check_halves(request_type, response)?;
                (Role::Client { calls: Default::default(), failed, patience }, [reply, request])
            }
            (Some(response), Some(request_type), None) => {
                check_halves(request_type, response)?;
                (Role::Server(Default::default()), [request, reply])
            }
            (Some(_), ..) => (Role::Publisher, [String::new(), format!("rt{name}")]),
            _ => {
                gate.keep(depth);
                (Role::Subscriber(Default::default()), [format!("rt{name}"), String::new()])
            }
        };
        let mut this =
            Self { name: name.clone(), sent: sent.zip(written.clone()), is_service, joined: None };
        let is_needed =
            options.has_live_inputs() || (options.flags.publish_replay && arrived.is_none());
        let Some(session) = is_needed.then(|| Session::of(gate)).transpose()?.flatten() else {
            return Ok(this);
        };
        let mut own_writer = None;
        let position = session.add(&node, || {
            let reader =
                read.map(|it| Side::new(&session.dds, false, from, it, &qos)).transpose()?;
            let writer =
                written.map(|it| Side::new(&session.dds, true, to, it, &qos)).transpose()?;
            own_writer = writer.as_ref().map(|it| it.guid);
            Ok(Endpoint { name, reader, writer, role, gate, depth, notes: Default::default() })
        })?;
        this.joined = Some(Joined { session, position, writer: own_writer });
        Ok(this)
    }

    pub(crate) fn await_peers(&self, count: usize) -> Result<(), String> {
        self.joined.as_ref().map_or(Ok(()), |it| it.session.await_peers(it.position, count))
    }

    pub(crate) fn send(&self, number: u64) -> Result<(), String> {
        let Some((gate, layout)) = &self.sent else { return Ok(()) };
        // Also where nothing goes out, so that a replay fails as its run did.
        let message = layout
            .to_cdr(&gate.encode()?)
            .map_err(|cause| format!("cannot send on `{}`: {cause}", self.name))?;
        let Some(Joined { session, position, writer: Some(writer) }) = &self.joined else {
            return Ok(());
        };
        let options = gate.options();
        let is_replayed =
            !options.has_live_inputs() || options.live_from.is_some_and(|it| gate.tag().time < it);
        if gate.is_repeating()
            || (is_replayed && (self.is_service || !options.flags.publish_replay))
        {
            return Ok(());
        }
        let mut request = None;
        if self.is_service {
            let route = |it: &mut Endpoint| {
                it.call(&message);
                it.advance(&session.dds);
                it.request(number)
            };
            let Some(asked) = session.with(*position, route).flatten() else { return Ok(()) };
            request = Some(asked);
        }
        if let Err(cause) = session.dds.write(writer, &message, request.as_ref()) {
            session.with(*position, |it| it.count_loss("not sent", &cause));
        }
        Ok(())
    }

    pub(crate) fn take(&self, action: Gate, number: u64) {
        if let Some(Joined { session, position, .. }) =
            self.joined.as_ref().filter(|_| self.is_service)
        {
            session.with(*position, |it| it.take(action.tag(), number));
        }
    }

    pub(crate) fn close(&self) {
        self.joined.as_ref().inspect(|it| it.session.close(it.position));
    }
}

fn check_halves(request: &Layout, response: &Layout) -> Result<(), String> {
    match request
        .name
        .strip_suffix("_Request")
        .is_some_and(|it| Some(it) == response.name.strip_suffix("_Response"))
    {
        true => Ok(()),
        false => Err(format!(
            "`{}` and `{}` are not the request and the response of one service",
            request.name, response.name
        )),
    }
}
