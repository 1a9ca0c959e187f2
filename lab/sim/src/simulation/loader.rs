//! The loader, and the WebSockets that lead to it.

use std::{collections::BTreeMap, time::Duration};

use nearmesh_lobby::{ConnectionId, Lobby, LobbyLimits, LobbyOutput, ObjectStore};
use nearmesh_overlay::{Capabilities, Time, World};
use rand::RngExt;

use super::{SimEvent, Simulation, host::HostInput, uplinks::Flow};

/// A real loader counts from 1970, which is nothing like a peer's clock.
const CLOCK_AT_START: Duration = Duration::from_secs(1_700_000_000);
/// TCP's handshake and then HTTP's upgrade.
const TRIPS_TO_OPEN: u32 = 4;
const TIMER_PERIOD: Duration = Duration::from_secs(1);

/// Names one WebSocket. They count from 1.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct SocketId(u32);

pub(super) enum SocketEvent {
    Open,
    Frame(Vec<u8>),
    Closed,
}

pub(super) struct SimulatedLoader {
    /// `None` while it is down.
    lobby: Option<Lobby>,
    key: [u8; 32],
    limits: LobbyLimits,
    /// For every socket so far, when the last frame that its peer sent arrives.
    last_arrivals: Vec<Time>,
    /// The host at the other end of each connection, and when the last frame for it arrives.
    connections: BTreeMap<u32, (usize, Time)>,
}

/// The defaults, as many times over as it takes loaders to hold that many avatars.
pub(super) fn limits_for(avatars: usize, arrival_hints: bool) -> LobbyLimits {
    let mut limits = LobbyLimits::default();
    let loaders = avatars / limits.max_peers + 1;
    limits.max_peers *= loaders;
    limits.total_relay_kbps *= loaders as u32;
    limits.arrival_hints = Some(arrival_hints);
    limits
}

impl SimulatedLoader {
    pub(super) fn new(world: &World, objects: ObjectStore, limits: LobbyLimits, key: [u8; 32], seed: [u8; 32]) -> Self {
        Self {
            lobby: Some(Lobby::new(world.clone(), key, seed).with_limits(limits).with_objects(objects)),
            limits,
            key,
            last_arrivals: Vec::new(),
            connections: BTreeMap::new(),
        }
    }
}

impl Simulation {
    pub(super) fn connect_loader(&mut self, number: usize, now: Time) {
        self.loader.last_arrivals.push(now);
        let socket = SocketId(self.loader.last_arrivals.len() as u32);
        self.hosts[number].socket = Some(socket);
        let mut answered = self.uplinks.open_socket(number, now, socket);
        for _ in 0..TRIPS_TO_OPEN {
            self.paths.reliable_arrival(answered, self.paths.loader_cut_until(number), &mut answered);
        }
        let Some(lobby) = &mut self.loader.lobby else {
            return self.deliver(answered, number, HostInput::Loader(socket, SocketEvent::Closed));
        };
        // The greeting follows the upgrade at once, and waits behind it in the stream.
        lobby.handle_open(self.now + CLOCK_AT_START, ConnectionId(socket.0.into()), Capabilities::PEER);
        self.loader.connections.insert(socket.0, (number, answered));
        self.deliver(answered, number, HostInput::Loader(socket, SocketEvent::Open));
        self.drain_lobby();
    }

    /// Sends a frame or, without one, closes the socket.
    pub(super) fn send_to_loader(&mut self, number: usize, now: Time, frame: Option<Vec<u8>>) {
        let Some(socket) = self.hosts[number].socket else { return };
        match frame {
            Some(_) => self.traffic.loader_frames += 1,
            None => self.hosts[number].socket = None,
        }
        self.send_reliable(number, now, Flow::Loader(socket), frame);
    }

    /// Takes a frame that has left its sender's uplink at `now` to the loader.
    pub(super) fn carry_frame(&mut self, number: usize, now: Time, socket: SocketId, frame: Option<Vec<u8>>) {
        let stream = &mut self.loader.last_arrivals[socket.0 as usize - 1];
        let arrival = self.paths.reliable_arrival(now, self.paths.loader_cut_until(number), stream);
        self.queue.push(arrival, SimEvent::AtLoader(socket, frame));
    }

    pub(super) fn reach_loader(&mut self, SocketId(socket): SocketId, frame: Option<Vec<u8>>) {
        let SimulatedLoader { lobby: Some(lobby), connections, .. } = &mut self.loader else { return };
        let connection = ConnectionId(socket.into());
        match frame {
            _ if !connections.contains_key(&socket) => {}
            Some(bytes) => lobby.handle_frame(self.now + CLOCK_AT_START, connection, &bytes),
            None => {
                connections.remove(&socket);
                lobby.handle_closed(connection);
            }
        }
        self.drain_lobby();
    }

    pub(super) fn wake_loader(&mut self) {
        if let Some(lobby) = &mut self.loader.lobby {
            lobby.handle_timeout(self.now + CLOCK_AT_START);
        }
        self.drain_lobby();
        self.queue.push(self.now + TIMER_PERIOD, SimEvent::LoaderTimer);
    }

    pub(super) fn stop_loader(&mut self) {
        self.loader.lobby = None;
        self.interrupt_write();
        while let Some((&socket, _)) = self.loader.connections.first_key_value() {
            self.send_from_loader(socket, SocketEvent::Closed);
        }
    }

    pub(super) fn start_loader(&mut self, same_key: bool) {
        self.stop_loader();
        if !same_key {
            self.loader.key = self.rng.random();
        }
        let lobby = Lobby::new(self.world.clone(), self.loader.key, self.rng.random()).with_limits(self.loader.limits);
        self.loader.lobby = Some(lobby.with_objects(self.disk.read(&self.world)));
    }

    /// With the loader's clock. `None` while it is down.
    pub(super) fn object_store(&mut self) -> Option<(Time, &mut ObjectStore)> {
        Some((self.now + CLOCK_AT_START, self.loader.lobby.as_mut()?.objects_mut()))
    }

    pub(super) fn drain_lobby(&mut self) {
        self.begin_write();
        while let Some(output) = self.loader.lobby.as_mut().and_then(Lobby::poll_output) {
            match output {
                LobbyOutput::Send { connection, bytes, .. } => {
                    self.send_from_loader(connection.0 as u32, SocketEvent::Frame(bytes));
                }
                LobbyOutput::Close(connection) => self.send_from_loader(connection.0 as u32, SocketEvent::Closed),
                _ => {}
            }
        }
    }

    fn send_from_loader(&mut self, socket: u32, event: SocketEvent) {
        let Some((number, stream)) = self.loader.connections.get_mut(&socket) else { return };
        let number = *number;
        let arrival = self.paths.reliable_arrival(self.now, self.paths.loader_cut_until(number), stream);
        match &event {
            SocketEvent::Frame(bytes) => {
                self.uplinks.expect(number, arrival, Flow::Loader(SocketId(socket)), bytes.len())
            }
            SocketEvent::Closed => _ = self.loader.connections.remove(&socket),
            SocketEvent::Open => {}
        }
        self.deliver(arrival, number, HostInput::Loader(SocketId(socket), event));
    }
}
