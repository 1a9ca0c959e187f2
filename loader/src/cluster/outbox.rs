//! What waits to be published, in order and bounded in bytes.

use std::sync::{Arc, Mutex, MutexGuard};

use nearmesh_lobby::LoaderId;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use tokio::sync::Notify;

use super::circle::Beat;
use crate::store::StoreError;

/// Past this many waiting bytes, what may be lost is dropped. Past that many, the connection is given up.
const DROP_THRESHOLD: usize = 16 << 20;
const CLOSE_THRESHOLD: usize = 64 << 20;

/// What loaders of one world send each other. They may be of two releases, so it grows only inside its bytes.
#[derive(Serialize, Deserialize)]
pub(crate) enum Message {
    Beat(Box<Beat>),
    /// The sender has just heard of the receiver, and asks for its members.
    Meet(Box<Beat>),
    /// Follows those.
    Met,
    Goodbye,
    /// The sender has written to the store.
    Written,
    Lobby(ByteBuf),
    Monitor(ByteBuf),
}

/// A world by its index, and one of its loaders or all.
pub(super) type Address = (usize, Option<LoaderId>);

#[derive(Default)]
pub(crate) struct Outbox {
    queue: Mutex<Queue>,
    ready: Notify,
}

#[derive(Default)]
struct Queue {
    is_open: bool,
    bytes: usize,
    /// Messages in a row to one address are published together.
    runs: Vec<(Address, Vec<Message>)>,
    failure: Option<StoreError>,
}

/// One world's end of the outbox.
#[derive(Clone)]
pub(crate) struct Line {
    outbox: Arc<Outbox>,
    world: usize,
    /// Wakes the world's replica when a sibling has written.
    pub(super) written: Arc<Notify>,
    /// A sibling serves the world by other rules.
    pub(super) dispute: Arc<Mutex<Option<String>>>,
}

impl Outbox {
    /// `world` is its index among the circles that join.
    pub(crate) fn line(self: &Arc<Self>, world: usize) -> Line {
        Line { outbox: self.clone(), world, written: Arc::default(), dispute: Arc::default() }
    }

    /// Starts afresh, for a new connection.
    pub(super) fn open(&self) {
        *self.queue() = Queue { is_open: true, ..Queue::default() };
    }

    /// Takes no more. What waits is still handed out.
    pub(super) fn close(&self, failure: Option<StoreError>) {
        let mut queue = self.queue();
        (queue.is_open, queue.failure) = (false, failure);
        self.ready.notify_one();
    }

    /// All that waits. `None` once it is closed and empty.
    pub(super) async fn take(&self) -> Option<Vec<(Address, Vec<Message>)>> {
        loop {
            match &mut *self.queue() {
                Queue { runs, bytes, .. } if !runs.is_empty() => {
                    *bytes = 0;
                    return Some(std::mem::take(runs));
                }
                Queue { is_open: false, .. } => return None,
                _ => {}
            }
            self.ready.notified().await;
        }
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().expect("queueing does not panic")
    }
}

impl Line {
    /// To one sibling, or to all. With no connection it is lost, and the next one starts from nothing.
    pub(crate) fn send(&self, to: Option<LoaderId>, message: Message, droppable: bool) {
        let mut queue = self.outbox.queue();
        queue.is_open &= queue.bytes < CLOSE_THRESHOLD;
        if !queue.is_open || (droppable && queue.bytes >= DROP_THRESHOLD) {
            return;
        }
        let payload = if let Message::Lobby(bytes) | Message::Monitor(bytes) = &message { bytes.len() } else { 0 };
        queue.bytes += size_of::<(Address, Message)>() + payload;
        match queue.runs.last_mut() {
            Some((address, run)) if *address == (self.world, to) => run.push(message),
            _ => queue.runs.push(((self.world, to), vec![message])),
        }
        self.outbox.ready.notify_one();
    }

    /// Why this loader is not one with all of the world's others.
    pub(super) fn failure(&self) -> Option<String> {
        let lost = self.outbox.queue().failure.as_ref().map(ToString::to_string);
        lost.or_else(|| self.dispute.lock().expect("setting it does not panic").clone())
    }
}
