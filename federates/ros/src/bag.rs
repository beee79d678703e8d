//! One topic of a bag as events, whose times count from the bag's first message.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lfc_program::{printable, short_list};
use lfc_protocol::Tag;
use lfc_ros_messages::Layout;
use lfc_runtime::Gate;
use lfc_sources::{Events, Source};

use crate::dds::Mcap;
use crate::handle::layout_of;

struct Topic {
    gate: Gate,
    name: String,
    layout: Arc<Layout>,
    /// The last is the next.
    unread: Vec<PathBuf>,
    open: Option<(PathBuf, Mcap)>,
    origin: Option<u64>,
    latest: Option<Tag>,
    message: Vec<u8>,
    /// Those that it has passed before its first message, for an error.
    others: BTreeSet<String>,
    has_warned: bool,
}

pub(crate) fn open(gate: Gate, path: &Path, topic: &str, start: i64) -> Result<Source, String> {
    let mut unread = vec![path.to_owned()];
    if path.is_dir() {
        let entries =
            path.read_dir().map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        unread = entries
            .flatten()
            .map(|it| it.path())
            .filter(|it| it.extension().is_some_and(|it| it == "mcap"))
            .collect();
        // rosbag2 numbers its files with no leading zeros.
        unread.sort_by_key(|it| std::cmp::Reverse((it.as_os_str().len(), it.clone())));
    }
    if unread.is_empty() {
        return Err(format!(
            "{} has no `.mcap` file; `ros2 bag convert` makes one of another bag",
            path.display()
        ));
    }
    let (name, (open, origin, latest, message, others, has_warned)) =
        (format!("/{}", topic.trim_start_matches('/')), Default::default());
    let topic = Topic {
        gate,
        name,
        layout: layout_of(gate)?,
        unread,
        open,
        origin,
        latest,
        message,
        others,
        has_warned,
    };
    Source::new(Box::new(topic), &path.display().to_string(), start)
}

impl Events for Topic {
    fn next(&mut self) -> Result<Option<Tag>, String> {
        loop {
            let Some((path, file)) = &mut self.open else {
                let Some(path) = self.unread.pop() else { break };
                let file = Mcap::open(self.gate.directory(), &path)
                    .map_err(|cause| format!("cannot read {}: {cause}", path.display()))?;
                self.open = Some((path, file));
                continue;
            };
            let Some(stored) =
                file.next().map_err(|cause| format!("cannot read {}: {cause}", path.display()))?
            else {
                self.open = None;
                continue;
            };
            let time = stored.time.saturating_sub(*self.origin.get_or_insert(stored.time));
            if stored.topic != self.name.as_bytes() {
                self.others.extend(
                    self.latest
                        .is_none()
                        .then(|| format!("`{}`", String::from_utf8_lossy(stored.topic))),
                );
                continue;
            }
            if stored.ty != self.layout.name.as_bytes() {
                let ty = String::from_utf8_lossy(stored.ty);
                return Err(printable(&format!(
                    "`{}` of {} is a `{ty}`, and not a `{}`",
                    self.name,
                    path.display(),
                    self.layout.name
                )));
            }
            stored.data.clone_into(&mut self.message);
            let after =
                self.latest.map(|it| Tag { microstep: it.microstep.saturating_add(1), ..it });
            self.latest = Some(Tag::at(time.try_into().unwrap_or(i64::MAX - 1))).max(after);
            return Ok(self.latest);
        }
        match self.latest {
            Some(_) => Ok(None),
            None => Err(printable(&format!(
                "the bag has no message on `{}`, but on: {}",
                self.name,
                short_list(self.others.iter().cloned(), ", ")
            ))),
        }
    }

    fn value(&mut self) -> Result<Option<Vec<u8>>, String> {
        let value = self.layout.read_cdr(&self.message);
        if let Err(cause) = &value
            && !std::mem::replace(&mut self.has_warned, true)
        {
            self.gate.warn(&format!(
                "`{}`: the bag has malformed messages, which are left out: {cause}",
                self.name
            ));
        }
        Ok(value.ok())
    }
}
