//! Traces as JSON Lines.

use std::io::{self, BufWriter, Write};

use nearmesh_overlay::Position;
use serde::Serialize;

use crate::{AvatarId, Event, EventKind};

#[derive(Serialize)]
struct Line<'a> {
    t: f64,
    event: &'static str,
    id: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    other: Option<&'a str>,
    #[serde(flatten)]
    position: Option<Position>,
    #[serde(skip_serializing_if = "Option::is_none")]
    aoi: Option<f64>,
}

/// Writes events one to a line. Numbers keep every bit, so that a reader scores exactly what the run scored.
pub struct TraceWriter<W: Write> {
    out: BufWriter<W>,
    names: Vec<String>,
}

impl<W: Write> TraceWriter<W> {
    /// Avatar `i` is written as `names[i]`, or as its number where there is no such name.
    pub fn new(out: W, names: Vec<String>) -> Self {
        Self { out: BufWriter::with_capacity(1 << 16, out), names }
    }

    /// Appends one event.
    pub fn write(&mut self, event: &Event) -> io::Result<()> {
        let (kind, other, position, aoi) = match event.kind {
            EventKind::Join { position, aoi } => ("join", None, Some(position), Some(aoi)),
            EventKind::Move { position, aoi } => ("move", None, Some(position), aoi),
            EventKind::Enter(other) => ("enter", Some(other), None, None),
            EventKind::Exit(other) => ("exit", Some(other), None, None),
            EventKind::View { other, position } => ("view", Some(other), Some(position), None),
            EventKind::Quit => ("quit", None, None, None),
            EventKind::Crash => ("crash", None, None, None),
        };
        let name = |id: AvatarId| self.names.get(id as usize).cloned().unwrap_or_else(|| id.to_string());
        let (id, other) = (name(event.id), other.map(name));
        let line = Line { t: event.t, event: kind, id: &id, other: other.as_deref(), position, aoi };
        serde_json::to_writer(&mut self.out, &line)?;
        self.out.write_all(b"\n")
    }

    /// Writes what is still buffered. Dropping the writer does so too, but hides an error.
    pub fn finish(mut self) -> io::Result<()> {
        self.out.flush()
    }
}
