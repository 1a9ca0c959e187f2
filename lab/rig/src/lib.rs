//! A few real peers and a lobby in memory, with every message late by the same time.
//!
//! It is for tests that need a hand on single links and packets. The simulator is for those that need a network.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    time::Duration,
};

use nearmesh_lobby::{ConnectionId, Host, Lobby, LobbyOutput};
use nearmesh_overlay::{Action, Capabilities, Event, LinkId, Peer, PeerId, Settings, Time, World};

/// A peer that wakes this often without time passing would spin a real driver for ever.
const MAX_ROUNDS_AT_ONE_INSTANT: u32 = 10_000;

/// A peer's index and its name for a link.
type End = (usize, LinkId);

/// Sees every message as it arrives, and may change it.
pub trait Tap {
    /// A packet or a frame for a peer.
    fn to_peer(&mut self, _bytes: &mut Vec<u8>) {}
    /// A frame for the lobby.
    fn to_loader(&mut self, _bytes: &mut Vec<u8>) {}
}

impl Tap for () {}

enum InTransit {
    Packet(End, Vec<u8>),
    LinkOpen(End),
    LinkClosed(End),
    ToLoader(ConnectionId, Vec<u8>),
    FromLoader(ConnectionId, Vec<u8>),
    SocketClosed(ConnectionId),
}

struct Participant {
    peer: Peer,
    socket: Option<ConnectionId>,
    is_off_loader: bool,
    events: Vec<Event>,
    /// What has come for it while its event loop is blocked.
    held: Option<Vec<InTransit>>,
}

/// The peers, the lobby and the wires between them. Peers are named by the order in which they joined.
pub struct Rig<T = ()> {
    now: Time,
    latency: Duration,
    tap: T,
    lobby: Lobby,
    lobby_news: Vec<(Time, LobbyOutput)>,
    seats: Vec<Participant>,
    sockets_made: u64,
    offers: BTreeMap<(PeerId, PeerId), End>,
    other_end: BTreeMap<End, End>,
    blocked: BTreeSet<(usize, usize)>,
    in_transit: VecDeque<(Time, InTransit)>,
}

impl<T: Tap> Rig<T> {
    /// An empty world.
    pub fn new(world: World, latency: Duration, tap: T) -> Self {
        let (lobby_news, seats, sockets_made, offers, other_end, blocked, in_transit) = Default::default();
        let (now, lobby) = (Time::ZERO + Duration::from_secs(1000), Lobby::new(world, [0; 32], [0; 32]));
        Self { now, latency, tap, lobby, lobby_news, seats, sockets_made, offers, other_end, blocked, in_transit }
    }

    /// Leaves admission to `host`, until the loader restarts.
    pub fn with_host(self, host: impl Host + 'static) -> Self {
        Self { lobby: self.lobby.with_host(host), ..self }
    }

    /// The clock that all peers and the lobby share.
    pub fn now(&self) -> Time {
        self.now
    }

    /// What sees the messages.
    pub fn tap(&mut self) -> &mut T {
        &mut self.tap
    }

    /// Starts the next peer.
    pub fn join(&mut self, settings: Settings) {
        let peer = Peer::new(settings, [self.seats.len() as u8 + 1; 32], self.now);
        self.seats.push(Participant { peer, socket: None, is_off_loader: false, events: Vec::new(), held: None });
    }

    /// All peers, those that have left included.
    pub fn peers(&self) -> impl ExactSizeIterator<Item = &Peer> {
        self.seats.iter().map(|seat| &seat.peer)
    }

    /// One peer.
    pub fn peer(&self, index: usize) -> &Peer {
        &self.seats[index].peer
    }

    /// Acts on one peer, which is given the time too.
    pub fn with_peer<R>(&mut self, index: usize, act: impl FnOnce(&mut Peer, Time) -> R) -> R {
        act(&mut self.seats[index].peer, self.now)
    }

    /// What a peer has told its application.
    pub fn events(&self, index: usize) -> &[Event] {
        &self.seats[index].events
    }

    /// Acts on the lobby, as its operator does.
    pub fn with_lobby<R>(&mut self, act: impl FnOnce(&mut Lobby, Time) -> R) -> R {
        act(&mut self.lobby, self.now)
    }

    /// What the lobby has told its monitor.
    pub fn into_lobby_news(self) -> Vec<(Time, LobbyOutput)> {
        self.lobby_news
    }

    /// How many ends of connections there are.
    pub fn link_ends(&self) -> usize {
        self.other_end.len()
    }

    /// The name that `from` has for its connection to `to`.
    pub fn link(&self, from: usize, to: usize) -> Option<LinkId> {
        self.other_end.iter().find(|(near, far)| (near.0, far.0) == (from, to)).map(|(near, _)| near.1)
    }

    /// Fails the connection between two peers at the first one's end, if there is one.
    pub fn cut(&mut self, from: usize, to: usize) {
        if let Some(link) = self.link(from, to) {
            self.launch(InTransit::LinkClosed((from, link)));
        }
    }

    /// While a pair is blocked, its signaling works but no new connection opens.
    pub fn set_blocked(&mut self, one: usize, other: usize, blocked: bool) {
        for pair in [(one, other), (other, one)] {
            if blocked {
                self.blocked.insert(pair)
            } else {
                self.blocked.remove(&pair)
            };
        }
    }

    /// While a peer is off the loader, its socket is lost and no new one opens.
    pub fn set_off_loader(&mut self, index: usize, is_off: bool) {
        self.seats[index].is_off_loader = is_off;
        if let Some(socket) = self.seats[index].socket.filter(|_| is_off) {
            self.deliver(InTransit::SocketClosed(socket));
        }
    }

    /// Replaces the lobby with an empty one that has another key.
    pub fn restart_loader(&mut self) {
        self.restart_loader_as(Lobby::new(self.lobby.world().clone(), [self.sockets_made as u8; 32], [0; 32]));
    }

    /// Replaces the lobby with this one.
    pub fn restart_loader_as(&mut self, lobby: Lobby) {
        self.lobby = lobby;
        let sockets: Vec<_> = self.seats.iter().filter_map(|seat| seat.socket).collect();
        sockets.into_iter().for_each(|socket| self.launch(InTransit::SocketClosed(socket)));
    }

    /// Lets time pass with one peer's event loop blocked. What comes for it meanwhile waits, as in a browser.
    pub fn run_without(&mut self, index: usize, duration: Duration) {
        self.seats[index].held = Some(Vec::new());
        self.run(duration);
        let held = self.seats[index].held.take();
        self.serve_peer(index);
        held.into_iter().flatten().for_each(|message| self.deliver(message));
    }

    /// Lets time pass.
    ///
    /// # Panics
    /// If a peer's timer stays due.
    pub fn run(&mut self, duration: Duration) {
        let (end, mut rounds) = (self.now + duration, 0);
        loop {
            while let Some((_, message)) = self.in_transit.pop_front_if(|(due, _)| *due <= self.now) {
                self.deliver(message);
            }
            (0..self.seats.len()).for_each(|index| self.serve_peer(index));
            self.serve_lobby();
            let arrival = self.in_transit.front().map_or(Time::NEVER, |&(due, _)| due);
            let running = self.seats.iter().filter(|seat| seat.held.is_none());
            let next = running.map(|seat| seat.peer.poll_timeout()).fold(arrival, Time::min).max(self.now);
            rounds = if next == self.now { rounds + 1 } else { 0 };
            assert!(rounds < MAX_ROUNDS_AT_ONE_INSTANT, "a timer stays due");
            self.now = next.min(end);
            if next > end {
                break;
            }
        }
    }

    fn launch(&mut self, message: InTransit) {
        self.in_transit.push_back((self.now + self.latency, message));
    }

    fn deliver(&mut self, message: InTransit) {
        let receiver = match message {
            InTransit::Packet((index, _), _) | InTransit::LinkOpen((index, _)) | InTransit::LinkClosed((index, _)) => {
                Some(&mut self.seats[index])
            }
            InTransit::FromLoader(socket, _) | InTransit::SocketClosed(socket) => self.holder(socket),
            InTransit::ToLoader(..) => None,
        };
        if let Some(held) = receiver.and_then(|seat| seat.held.as_mut()) {
            return held.push(message);
        }
        let now = self.now;
        match message {
            InTransit::Packet((index, link), mut bytes) => {
                self.tap.to_peer(&mut bytes);
                self.seats[index].peer.handle_packet(now, link, &bytes);
            }
            InTransit::LinkOpen((index, link)) => self.seats[index].peer.handle_link_open(now, link),
            InTransit::LinkClosed((index, link)) => self.seats[index].peer.handle_link_closed(now, link),
            InTransit::ToLoader(socket, mut bytes) => {
                self.tap.to_loader(&mut bytes);
                self.lobby.handle_frame(now, socket, &bytes);
            }
            InTransit::FromLoader(socket, mut bytes) => {
                self.tap.to_peer(&mut bytes);
                if let Some(seat) = self.holder(socket) {
                    seat.peer.handle_loader_frame(now, &bytes);
                }
            }
            InTransit::SocketClosed(socket) => {
                self.lobby.handle_closed(socket);
                if let Some(seat) = self.holder(socket) {
                    seat.socket = None;
                    seat.peer.handle_loader_closed(now);
                }
            }
        }
    }

    fn holder(&mut self, socket: ConnectionId) -> Option<&mut Participant> {
        self.seats.iter_mut().find(|seat| seat.socket == Some(socket))
    }

    fn serve_peer(&mut self, index: usize) {
        let (now, Participant { peer, events, held: None, .. }) = (self.now, &mut self.seats[index]) else { return };
        if peer.poll_timeout() <= now {
            peer.handle_timeout(now);
        }
        while peer.drain_one(now) {}
        events.extend(std::iter::from_fn(|| peer.poll_event()));
        while let Some(action) = self.seats[index].peer.poll_action(now) {
            self.carry_out(index, action);
        }
    }

    fn carry_out(&mut self, index: usize, action: Action) {
        let (now, seat) = (self.now, &mut self.seats[index]);
        let message = match action {
            Action::ConnectLoader if seat.is_off_loader => return seat.peer.handle_loader_closed(now),
            Action::ConnectLoader => {
                self.sockets_made += 1;
                seat.socket = Some(ConnectionId(self.sockets_made));
                self.lobby.handle_open(now, ConnectionId(self.sockets_made), Capabilities::PEER);
                return seat.peer.handle_loader_open(now);
            }
            Action::SendLoader(bytes) => seat.socket.map(|socket| InTransit::ToLoader(socket, bytes)),
            Action::CloseLoader => seat.socket.take().map(InTransit::SocketClosed),
            Action::Dial { link, peer } => {
                self.offers.insert((seat.peer.id(), peer), (index, link));
                return seat.peer.handle_signal(now, link, "offer".into());
            }
            Action::Answer { link, peer } => {
                let offer = self.offers.remove(&(peer, seat.peer.id()));
                if let Some(offer) = offer.filter(|offer| !self.blocked.contains(&(offer.0, index))) {
                    self.other_end.extend([(offer, (index, link)), ((index, link), offer)]);
                }
                return seat.peer.handle_signal(now, link, "answer".into());
            }
            Action::Signal { link, text } => {
                let other = self.other_end.get(&(index, link)).copied().filter(|_| text == "answer");
                other.inspect(|_| self.launch(InTransit::LinkOpen((index, link)))).map(InTransit::LinkOpen)
            }
            Action::Send { link, bytes, .. } => {
                self.other_end.get(&(index, link)).map(|&to| InTransit::Packet(to, bytes))
            }
            Action::Close { link } => self.other_end.remove(&(index, link)).map(InTransit::LinkClosed),
        };
        message.into_iter().for_each(|message| self.launch(message));
    }

    fn serve_lobby(&mut self) {
        self.lobby.handle_timeout(self.now);
        while self.lobby.objects_mut().poll_writes(self.now).is_some() {
            self.lobby.objects_mut().handle_written(self.now, true);
        }
        while let Some(output) = self.lobby.poll_output() {
            match output {
                LobbyOutput::Send { connection, bytes, .. } => self.launch(InTransit::FromLoader(connection, bytes)),
                LobbyOutput::Close(connection) => self.launch(InTransit::SocketClosed(connection)),
                news => self.lobby_news.push((self.now, news)),
            }
        }
    }
}
