//! An image as the message that Foxglove shows.

use crate::export::mcap::descriptors::{self, Field, File, Kind};
use crate::export::mcap::protobuf::Message;
use crate::value::{Image, Pixel};

pub(super) const NAME: &str = "foxglove.RawImage";
const TIMESTAMP: &str = "google/protobuf/timestamp.proto";

pub(super) fn schema() -> Vec<u8> {
    let timestamp = [Field::new("seconds", 1, Kind::Int64), Field::new("nanos", 2, Kind::Int32)];
    let type_name = Some(".google.protobuf.Timestamp".into());
    let image = [
        Field { type_name, ..Field::new("timestamp", 1, Kind::Message) },
        Field::new("frame_id", 7, Kind::String),
        Field::new("width", 2, Kind::Fixed32),
        Field::new("height", 3, Kind::Fixed32),
        Field::new("encoding", 4, Kind::String),
        Field::new("step", 5, Kind::Fixed32),
        Field::new("data", 6, Kind::Bytes),
    ];
    descriptors::set(&[
        File {
            name: TIMESTAMP,
            package: "google.protobuf",
            imports: &[],
            messages: &[descriptors::message("Timestamp", &timestamp)],
            syntax: "proto3",
        },
        File {
            name: "foxglove/RawImage.proto",
            package: "foxglove",
            imports: &[TIMESTAMP],
            messages: &[descriptors::message("RawImage", &image)],
            syntax: "proto3",
        },
    ])
}

/// `time` is in nanoseconds from 1970.
pub(super) fn encode(image: Image, time: u64, frame_id: &str, out: &mut Message) {
    let encoding = match image.pixel {
        Pixel::Gray8 => "mono8",
        Pixel::Rgb8 => "rgb8",
        Pixel::Rgba8 => "rgba8",
        Pixel::Gray16 => "16UC1",
        Pixel::Float32 => "32FC1",
    };
    out.nested(1, |out| _ = out.varint(1, time / 1_000_000_000).varint(2, time % 1_000_000_000));
    out.fixed32(2, image.width as u32).fixed32(3, image.height as u32).bytes(4, encoding);
    out.fixed32(5, (image.width * image.pixel.size()) as u32)
        .bytes(7, frame_id)
        .bytes(6, image.data);
}
