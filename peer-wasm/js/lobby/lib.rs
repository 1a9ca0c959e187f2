//! The lobby behind `nearmesh/testing`, which `testing/loader.js` drives. Times are Unix milliseconds, and errors are text.
#![cfg(target_arch = "wasm32")]

mod rules;

use nearmesh_lobby::{ConnectionId, Lobby, LobbyOutput};
use nearmesh_overlay::{Capabilities, Time};
use rules::Rules;
use wasm_bindgen::prelude::*;

/// What to do with a socket.
#[wasm_bindgen(getter_with_clone)]
pub struct Output {
    /// Which one.
    #[wasm_bindgen(readonly)]
    pub connection: u32,
    /// The frame to send, or none to close it.
    #[wasm_bindgen(readonly)]
    pub frame: Option<Vec<u8>>,
}

/// A [`Lobby`] with no disk. Its sockets cannot go silent, so it needs no timer.
#[wasm_bindgen]
pub struct MemoryLobby(Lobby);

#[allow(missing_docs)]
#[wasm_bindgen]
impl MemoryLobby {
    #[wasm_bindgen(constructor)]
    pub fn new(rules: &str, seed: &[u8]) -> Result<MemoryLobby, String> {
        Rules::parse(rules)?.lobby(seed.try_into().map_err(|_| "a seed is 32 bytes long")?).map(Self)
    }

    /// A peer that names another world is refused at its first frame.
    pub fn handle_open(&mut self, now: f64, connection: u32, world: &str, capabilities: u64) {
        if world == self.0.world().name {
            self.0.handle_open(time(now), ConnectionId(connection.into()), Capabilities::from_bits(capabilities));
        }
    }

    pub fn handle_frame(&mut self, now: f64, connection: u32, bytes: &[u8]) {
        self.0.handle_frame(time(now), ConnectionId(connection.into()), bytes);
        let store = self.0.objects_mut();
        while store.has_writes() {
            if store.poll_writes(time(now)).is_some() {
                store.handle_written(time(now), true);
            }
        }
    }

    pub fn handle_closed(&mut self, connection: u32) {
        self.0.handle_closed(ConnectionId(connection.into()));
    }

    pub fn poll_output(&mut self) -> Option<Output> {
        let (connection, frame) = std::iter::from_fn(|| self.0.poll_output()).find_map(|output| match output {
            LobbyOutput::Send { connection, bytes, .. } => Some((connection, Some(bytes))),
            LobbyOutput::Close(connection) => Some((connection, None)),
            _ => None,
        })?;
        Some(Output { connection: connection.0 as u32, frame })
    }

    pub fn kick(&mut self, now: f64, id: &str) -> Result<(), String> {
        let id = id.parse().map_err(|_| "kick needs a peer's id")?;
        self.0.kick(time(now), id).map(drop).map_err(|error| error.to_string())
    }

    pub fn ban(&mut self, now: f64, subject: &str) -> Result<(), String> {
        self.0.ban(time(now), subject).map(drop).map_err(|error| error.to_string())
    }

    pub fn unban(&mut self, now: f64, subject: &str) {
        self.0.unban(time(now), subject);
    }

    pub fn announce(&mut self, now: f64, json: &str) -> Result<(), String> {
        self.0.announce(time(now), json.as_bytes()).map(drop).map_err(|error| error.to_string())
    }
}

fn time(millis: f64) -> Time {
    Time::from_micros((millis * 1000.0) as u64)
}
