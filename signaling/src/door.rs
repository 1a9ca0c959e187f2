//! One world's lobby, shared by the tasks of its WebSockets.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use nearmesh_overlay::{
    Time,
    rendezvous::{ConnectionId, Lobby, LobbyCounters, LobbyOutput},
};
use tracing::debug;

use crate::{
    now,
    queue::{self, Receiver, Sender},
};

/// Drives one world's [`Lobby`]. Clones share it.
#[derive(Clone)]
pub struct Door(Arc<Mutex<Inner>>);

struct Inner {
    lobby: Lobby,
    queues: HashMap<ConnectionId, Sender>,
    connections_made: u64,
    on_news: Box<dyn Fn(Time, LobbyOutput) + Send>,
}

/// One WebSocket's hold on a door. Dropping it tells the lobby that the connection has ended.
pub(crate) struct Visit {
    door: Door,
    connection: ConnectionId,
    pub(crate) frames: Receiver,
}

impl Door {
    /// `on_news` hears of each join, report and departure, in order. The world waits for it, so it must be quick.
    pub fn new(lobby: Lobby, on_news: impl Fn(Time, LobbyOutput) + Send + 'static) -> Self {
        let inner = Inner { lobby, queues: HashMap::new(), connections_made: 0, on_news: Box::new(on_news) };
        Self(Arc::new(Mutex::new(inner)))
    }

    /// Closes the connections that have gone silent. Call it about once a second.
    pub fn sweep(&self) {
        let mut inner = self.lock();
        inner.lobby.handle_timeout(now());
        inner.carry_out();
    }

    /// What the lobby has refused, dropped and passed on.
    pub fn counters(&self) -> LobbyCounters {
        self.lock().lobby.counters()
    }

    pub(crate) fn visit(&self) -> Visit {
        let (sender, frames) = queue::queue();
        let mut inner = self.lock();
        inner.connections_made += 1;
        let connection = ConnectionId(inner.connections_made);
        inner.queues.insert(connection, sender);
        Visit { door: self.clone(), connection, frames }
    }

    /// A panic while serving one connection must not shut everyone else out.
    fn lock(&self) -> MutexGuard<'_, Inner> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Inner {
    fn carry_out(&mut self) {
        while let Some(output) = self.lobby.poll_output() {
            match output {
                LobbyOutput::Send { connection, bytes, droppable } => {
                    if self.queues.get(&connection).is_some_and(|queue| queue.push(bytes, droppable).is_err()) {
                        self.forget(connection);
                    }
                }
                LobbyOutput::Close(connection) => drop(self.queues.remove(&connection)),
                news => {
                    let world = &self.lobby.world().name;
                    match news {
                        LobbyOutput::Joined(peer) => debug!(world, %peer, "joined"),
                        LobbyOutput::Left(peer) => debug!(world, %peer, "left"),
                        LobbyOutput::Dropped(peer) => debug!(world, %peer, "dropped"),
                        _ => {}
                    }
                    (self.on_news)(now(), news);
                }
            }
        }
    }

    fn forget(&mut self, connection: ConnectionId) {
        self.queues.remove(&connection);
        self.lobby.handle_closed(connection);
    }
}

impl Visit {
    pub(crate) fn handle_frame(&self, bytes: &[u8]) {
        let mut inner = self.door.lock();
        // The lobby would take a frame on a connection that it has closed for the start of a new one.
        if inner.queues.contains_key(&self.connection) {
            inner.lobby.handle_frame(now(), self.connection, bytes);
            inner.carry_out();
        }
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        let mut inner = self.door.lock();
        inner.forget(self.connection);
        inner.carry_out();
    }
}
