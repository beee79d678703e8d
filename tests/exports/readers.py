"""Reads each format with other people's libraries, by the rules of docs/exporting.md.

Each reader takes a file and the types of its ports, and gives (time, microstep, port, value).
"""

import csv
import json
import math

import numpy as np
import pyarrow.parquet
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from mcap.reader import make_reader
from portable import NUMBERS, Items, Optional, Struct, Tensor


def refuse(constant):
    raise ValueError(f"{constant} is not JSON")


def read_jsonl(path, types):
    for line in path.read_bytes().splitlines():
        event = json.loads(line, parse_constant=refuse)
        yield event["time_ns"], event["microstep"], event["port"], event.get("value")


def port_and_prefix(row, types):
    if len(types) > 1:
        return row["port"], row["port"]
    [(port, ty)] = types.items()
    ty = ty.item if isinstance(ty, Optional) else ty
    is_bare = isinstance(ty, Struct) and "time_ns" not in ty.fields
    return port, "" if is_bare and "value" not in row else "value"


def join(prefix, name):
    return f"{prefix}.{name}" if prefix else name


def from_cells(ty, row, path):
    match ty:
        case Optional(item):
            own = [cell for name, cell in row.items() if name == path or is_within(name, path)]
            return from_cells(item, row, path) if any(own) else None
        case Struct(_, fields):
            return {name: from_cells(it, row, join(path, name)) for name, it in fields.items()}
        case Items(item, length) if path not in row:
            return [from_cells(item, row, f"{path}[{at}]") for at in range(length)]
        case Tensor(item, shape) if path not in row:
            cells = [row[path + "".join(f"[{at}]" for at in it)] for it in np.ndindex(shape)]
            return np.array(cells, NUMBERS[item]).reshape(shape)
        case "string" | "Phase":
            return row[path].removeprefix("'")
        case "f16" | "f32" | "f64":
            return float(row[path])
    return json.loads(row[path], parse_constant=refuse)


def is_within(name, path):
    return (
        name.startswith((f"{path}.", f"{path}[")) if path else name not in ("time_ns", "microstep")
    )


def read_csv(path, types):
    csv.field_size_limit(1 << 30)
    with path.open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file, strict=True)
    assert len(set(header)) == len(header)
    for cells in rows:
        row = dict(zip(header, cells, strict=True))
        port, prefix = port_and_prefix(row, types)
        yield int(row["time_ns"]), int(row["microstep"]), port, from_cells(types[port], row, prefix)


def from_arrow(ty, value):
    match ty:
        case Optional(item):
            return None if value is None else from_arrow(item, value)
        case Struct(_, fields):
            return {name: from_arrow(it, value[name]) for name, it in fields.items()}
        case Items(item):
            return [from_arrow(item, it) for it in value]
        case Tensor(item, (_, _, *_)):
            return np.array(list(value["data"]), NUMBERS[item]).reshape(value["shape"])
        case Tensor():
            return list(value)
    return value


def from_columns(ty, row, path):
    if isinstance(ty, Struct):
        return {name: from_columns(it, row, join(path, name)) for name, it in ty.fields.items()}
    return from_arrow(ty, row[path])


def read_parquet(path, types):
    for row in pyarrow.parquet.read_table(path).to_pylist():
        port, prefix = port_and_prefix(row, types)
        yield row["time_ns"], row["microstep"], port, from_columns(types[port], row, prefix)


def message_class(schema):
    pool = descriptor_pool.DescriptorPool()
    for file in descriptor_pb2.FileDescriptorSet.FromString(schema.data).file:
        pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(schema.name))


def from_image(ty, image):
    channels, item = {"mono8": (1, "u1"), "rgb8": (3, "u1"), "16UC1": (1, "<u2")}[image.encoding]
    assert image.step == image.width * channels * np.dtype(item).itemsize
    shape = (image.height, image.width, channels)[: len(ty.shape)]
    return np.frombuffer(image.data, item).reshape(shape)


def from_message(ty, message, images):
    match ty:
        case Struct(_, fields):
            return {name: from_field(it, message, name, images) for name, it in fields.items()}
        case Tensor(item, (_, _, *_)):
            assert math.prod(message.shape) == len(message.data)
            return np.array(list(message.data), NUMBERS[item]).reshape(list(message.shape))
    return from_field(ty, message, "value", images)


def from_field(ty, message, name, images):
    field, value = message.DESCRIPTOR.fields_by_name[name], getattr(message, name)

    def one(ty, value, images):
        if field.message_type:
            return from_message(ty, value, images)
        return field.enum_type.values_by_number[value].name if field.enum_type else value

    if isinstance(ty, Optional):
        return one(ty.item, value, images) if message.HasField(name) else None
    if name in images:
        assert not message.HasField(name)
        return from_image(ty, images[name])
    if field.is_repeated or isinstance(value, bytes):
        return [one(ty.item, it, {}) for it in value]
    return one(ty, value, images)


def read_mcap(path, types):
    events, classes = {}, {}
    with path.open("rb") as file:
        for schema, channel, record in make_reader(file, validate_crcs=True).iter_messages():
            assert schema.encoding == channel.message_encoding == "protobuf"
            if schema.id not in classes:
                classes[schema.id] = message_class(schema)
            message, port = classes[schema.id].FromString(record.data), channel.metadata["port"]
            key = (record.log_time - int(channel.metadata["start_ns"]), record.sequence, port)
            below = channel.topic.removeprefix("/" + port.replace(".", "/")).lstrip("/")
            if schema.name == "foxglove.RawImage":
                assert (
                    message.timestamp.seconds * 10**9 + message.timestamp.nanos == record.log_time
                )
                events.setdefault(key, {})[below] = message
            else:
                events.setdefault(key, {})[None] = message
    for key, messages in events.items():
        ty = types[key[2]]
        is_image = "" in messages
        yield (
            *key,
            from_image(ty, messages[""])
            if is_image
            else from_message(ty, messages[None], messages),
        )


READERS = {"csv": read_csv, "jsonl": read_jsonl, "parquet": read_parquet, "mcap": read_mcap}
