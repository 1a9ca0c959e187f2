//! One world's lobby, shared by the tasks of its WebSockets.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use nearmesh_lobby::{ConnectionId, Lobby, LobbyCounters, LobbyOutput};
use nearmesh_overlay::{Capabilities, Time};
use tokio::sync::Notify;
use tracing::debug;

use crate::{
    Jwks, now,
    queue::{self, FrameReceiver, FrameSender},
};

/// Drives one world's [`Lobby`]. Clones share it.
#[derive(Clone)]
pub struct Door {
    state: Arc<Mutex<DoorState>>,
    jwks: Option<Jwks>,
}

struct DoorState {
    lobby: Lobby,
    queues: HashMap<ConnectionId, FrameSender>,
    connections_made: u64,
    writes: Arc<Notify>,
    on_event: Box<dyn Fn(Time, LobbyOutput) + Send>,
}

/// One WebSocket's connection to a lobby. Dropping it tells the lobby that the connection has ended.
pub(crate) struct LobbyConnection {
    door: Door,
    connection: ConnectionId,
    pub(crate) frames: FrameReceiver,
}

impl Door {
    /// `on_event` gets each join, report and departure, in order. It runs under the lobby's lock, so it must be quick.
    pub fn new(lobby: Lobby, on_event: impl Fn(Time, LobbyOutput) + Send + 'static) -> Self {
        let state = DoorState {
            lobby,
            queues: HashMap::new(),
            connections_made: 0,
            writes: Arc::default(),
            on_event: Box::new(on_event),
        };
        Self { state: Arc::new(Mutex::new(state)), jwks: None }
    }

    /// Makes a newcomer wait until these keys are fresh enough to check its token.
    pub fn with_jwks(self, jwks: Option<Jwks>) -> Self {
        Self { jwks, ..self }
    }

    /// Closes the connections that have gone silent. Call it about once a second.
    pub fn sweep(&self) {
        let mut state = self.lock();
        state.lobby.handle_timeout(now());
        state.drain_outputs();
    }

    /// What the lobby has refused, dropped and passed on.
    pub fn counters(&self) -> LobbyCounters {
        self.lock().lobby.counters()
    }

    /// Acts on the lobby, which is given the time too. It runs under the lobby's lock, so it must be quick.
    pub fn with_lobby<R>(&self, act: impl FnOnce(&mut Lobby, Time) -> R) -> R {
        let mut state = self.lock();
        let outcome = act(&mut state.lobby, now());
        state.drain_outputs();
        outcome
    }

    /// Waits until a peer has asked for a change to the stored objects. One task at a time may.
    pub async fn writes_waiting(&self) {
        let writes = self.lock().writes.clone();
        writes.notified().await;
    }

    pub(crate) fn connect(&self) -> LobbyConnection {
        let (sender, frames) = queue::queue();
        let mut state = self.lock();
        state.connections_made += 1;
        let connection = ConnectionId(state.connections_made);
        state.queues.insert(connection, sender);
        LobbyConnection { door: self.clone(), connection, frames }
    }

    /// A panic while serving one connection must not shut everyone else out.
    fn lock(&self) -> MutexGuard<'_, DoorState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl DoorState {
    fn drain_outputs(&mut self) {
        if self.lobby.objects().has_writes() {
            self.writes.notify_one();
        }
        while let Some(output) = self.lobby.poll_output() {
            match output {
                LobbyOutput::Send { connection, bytes, droppable } => {
                    if self.queues.get(&connection).is_some_and(|queue| queue.push(bytes, droppable).is_err()) {
                        self.forget(connection);
                    }
                }
                LobbyOutput::Close(connection) => drop(self.queues.remove(&connection)),
                event => {
                    let world = &self.lobby.world().name;
                    match event {
                        LobbyOutput::Joined(peer) => debug!(world, %peer, "joined"),
                        LobbyOutput::Left(peer) => debug!(world, %peer, "left"),
                        LobbyOutput::Dropped(peer) => debug!(world, %peer, "dropped"),
                        _ => {}
                    }
                    (self.on_event)(now(), event);
                }
            }
        }
    }

    fn forget(&mut self, connection: ConnectionId) {
        self.queues.remove(&connection);
        self.lobby.handle_closed(connection);
    }
}

impl LobbyConnection {
    pub(crate) fn handle_open(&self, capabilities: Capabilities) {
        let mut state = self.door.lock();
        state.lobby.handle_open(now(), self.connection, capabilities);
        state.drain_outputs();
    }

    /// Call before [`Self::handle_frame`], which cannot wait.
    pub(crate) async fn fetch_keys_for(&self, bytes: &[u8]) {
        let Some(jwks) = &self.door.jwks else { return };
        let token = self.door.lock().lobby.token_to_check(now(), self.connection, bytes);
        if let Some(token) = token {
            jwks.refresh_for(token).await;
        }
    }

    pub(crate) fn handle_frame(&self, bytes: &[u8]) {
        let mut state = self.door.lock();
        // Once the lobby has closed a connection, it would mistake a further frame for the start of a new one.
        if state.queues.contains_key(&self.connection) {
            state.lobby.handle_frame(now(), self.connection, bytes);
            state.drain_outputs();
        }
    }
}

impl Drop for LobbyConnection {
    fn drop(&mut self) {
        let mut state = self.door.lock();
        state.forget(self.connection);
        state.drain_outputs();
    }
}
