//! A topic for each port. Messages are in Protocol Buffers, which unlike JSON has every number, and
//! holds a frame as it is. Those of ROS 2 are as rosbag2 stores them.

mod container;
mod descriptors;
mod images;
mod protobuf;
mod schema;
mod values;

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufWriter};

use lfc_protocol::Tag;
use lfc_ros_messages::Layout;

use crate::export::{Port, Writer};
use crate::value::{Image, Value};
use container::{Container, Encodings};
use protobuf::Message;
use schema::Schemas;
use values::Encoder;

const PROTOBUF: Encodings = ["protobuf", "protobuf"];
const ROS: Encodings = ["ros2msg", "cdr"];

pub(super) struct Mcap<'a> {
    out: Container<BufWriter<&'a File>>,
    ports: &'a [Port],
    /// The time of the first tag, from 1970.
    start: i64,
    schemas: Schemas,
    /// For each port, if its type is a message of ROS.
    layouts: Vec<Option<Layout>>,
    /// For each port, that of its values which are not images.
    channels: Vec<Option<u16>>,
    /// By their topics.
    image_channels: HashMap<String, u16>,
    message: Message,
}

impl<'a> Mcap<'a> {
    pub(super) fn new(file: &'a File, ports: &'a [Port], start: i64) -> io::Result<Self> {
        let layouts = Vec::from_iter(ports.iter().map(|port| Layout::of(port.ty.as_ref()?)));
        let profile = if layouts.iter().all(Option::is_some) { "ros2" } else { "" };
        let out = Container::new(BufWriter::new(file), profile)?;
        let (channels, (schemas, image_channels, message)) =
            (vec![None; ports.len()], Default::default());
        let mut this =
            Self { out, ports, start, schemas, layouts, channels, image_channels, message };
        // So that a port with no events has a topic too.
        for port in (0..ports.len()).filter(|&at| !may_be_image(&ports[at])) {
            this.channel(port)?;
        }
        Ok(this)
    }

    fn add_channel(
        &mut self,
        port: usize,
        topic: &str,
        schema: (&str, &[u8], Encodings),
    ) -> io::Result<u16> {
        let (layout, Port { name: port, ty, units }) = (&self.layouts[port], &self.ports[port]);
        let mut metadata = vec![("port", port.clone()), ("start_ns", self.start.to_string())];
        metadata.extend(ty.as_ref().map(|ty| ("type", ty.to_string())));
        let units = units.of_value();
        if !units.is_empty() {
            metadata.push(("units", serde_json::to_string(&units)?));
        }
        if let Some(layout) = layout {
            metadata.extend([
                ("offered_qos_profiles", String::new()),
                ("topic_type_hash", layout.hash()),
            ]);
        }
        self.out.add_channel(topic, schema, &metadata)
    }

    fn channel(&mut self, at: usize) -> io::Result<u16> {
        if let Some(known) = self.channels[at] {
            return Ok(known);
        }
        let port = &self.ports[at];
        // A topic has one schema.
        let topic = topic(port, if may_be_image(port) { &["value"] } else { &[] });
        let ((name, schema), encodings) = match &self.layouts[at] {
            Some(layout) => ((layout.name.clone(), layout.schema().into_bytes()), ROS),
            None => (self.schemas.of(port.ty.as_ref()), PROTOBUF),
        };
        self.add_channel(at, &topic, (&name, &schema, encodings))
            .inspect(|&id| self.channels[at] = Some(id))
    }

    fn image_channel(&mut self, port: usize, fields: &[&str]) -> io::Result<u16> {
        let topic = topic(&self.ports[port], fields);
        if let Some(&known) = self.image_channels.get(&topic) {
            return Ok(known);
        }
        let id = self.add_channel(port, &topic, (images::NAME, &images::schema(), PROTOBUF))?;
        self.image_channels.insert(topic, id);
        Ok(id)
    }
}

impl Writer for Mcap<'_> {
    fn event(&mut self, port: usize, tag: Tag, value: Option<Value>) -> io::Result<()> {
        let time = self.start.saturating_add(tag.time).max(0).cast_unsigned();
        if let Some(layout) = &self.layouts[port] {
            let explain =
                |cause| io::Error::other(format!("`{}` at {tag}: {cause}", self.ports[port].name));
            let Some(message) =
                value.map(|it| layout.to_cdr(it.bytes())).transpose().map_err(explain)?
            else {
                return Ok(());
            };
            let channel = self.channel(port)?;
            return self.out.add_message(channel, tag.microstep, time, &message);
        }
        let mut encoder = Encoder::default();
        if let Some(image) = value.and_then(Image::of) {
            encoder.images.push((vec![], image));
        } else {
            self.message.0.clear();
            value.inspect(|&value| encoder.message(value, &mut self.message));
            let channel = self.channel(port)?;
            self.out.add_message(channel, tag.microstep, time, &self.message.0)?;
        }
        for (fields, image) in encoder.images {
            self.message.0.clear();
            images::encode(image, time, &self.ports[port].name, &mut self.message);
            let channel = self.image_channel(port, &fields)?;
            self.out.add_message(channel, tag.microstep, time, &self.message.0)?;
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> io::Result<()> {
        self.out.finish()
    }
}

fn may_be_image(port: &Port) -> bool {
    port.ty.as_ref().is_some_and(Image::fits)
}

/// In a viewer's paths, dots and brackets lead into a message. So `a[2].out` is `/a/2/out`.
fn topic(port: &Port, fields: &[&str]) -> String {
    let words = port.name.split(['.', '[', ']', '/']).filter(|word| !word.is_empty());
    words.chain(fields.iter().copied()).flat_map(|word| ["/", word]).collect()
}
