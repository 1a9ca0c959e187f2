//! Sessions against a lobby, joined by wires with no delay.

mod admission;
mod bad_frames;
mod capabilities;
mod dialling;
mod floods;
mod hints;
mod operating;
mod reconnecting;
mod siblings;

use std::time::Duration;

use super::*;
use nearmesh_overlay::{
    Action, Capabilities, JoinError, PeerId, Settings, Time, World,
    rendezvous::{Identity, MAX_ENTRIES, MAX_FRAME, Notice, Session, ToLoader, ToPeer},
};

const KEY: [u8; 32] = [1; 32];
const SECOND: Duration = Duration::from_secs(1);
/// A connection on which a test writes frames by hand.
const RAW: ConnectionId = ConnectionId(u64::MAX);

/// While `valid`, admits the bearer of any token, with the token as their subject.
struct Tokens {
    valid: bool,
}

impl Host for Tokens {
    fn admit(&self, token: Option<&str>) -> Result<Admitted, String> {
        token
            .filter(|_| self.valid)
            .map(|token| Admitted { subject: Some(token.into()), claims: None })
            .ok_or("no valid token".into())
    }
}

struct Client {
    session: Session,
    identity: Identity,
    connection: Option<ConnectionId>,
    notices: Vec<Notice>,
    sent: Vec<Vec<u8>>,
}

struct Bench {
    now: Time,
    lobby: Lobby,
    reachable: bool,
    /// Whether the lobby is told what the clients' URLs say.
    reads_urls: bool,
    clients: Vec<Client>,
    /// Makes the first client's key.
    first_seed: u8,
    connections_made: u64,
    /// All the lobby's output that reached no client.
    news: Vec<LobbyOutput>,
}

fn lobby(key: [u8; 32]) -> Lobby {
    Lobby::new(World::default(), key, [2; 32])
}

impl Bench {
    fn new(lobby: Lobby) -> Self {
        Self {
            now: Time::ZERO + SECOND,
            lobby,
            reachable: true,
            reads_urls: false,
            clients: vec![],
            first_seed: 0,
            connections_made: 0,
            news: vec![],
        }
    }

    /// Starts the next client, and returns its id.
    fn join(&mut self, token: Option<&str>) -> PeerId {
        self.join_with(Settings { token: token.map(Into::into), ..Settings::default() })
    }

    fn join_with(&mut self, settings: Settings) -> PeerId {
        let seed = self.first_seed.wrapping_add(self.clients.len() as u8);
        let session = Session::new(&settings, seed.into(), self.now);
        let identity = Identity::new([seed; 32]);
        let id = identity.id();
        self.clients.push(Client { session, identity, connection: None, notices: vec![], sent: vec![] });
        self.settle();
        id
    }

    fn settle(&mut self) {
        while self.deliver() | self.act() {}
    }

    fn act(&mut self) -> bool {
        let mut acted = false;
        for client in &mut self.clients {
            client.notices.extend(std::iter::from_fn(|| client.session.poll_notice()));
            while let Some(action) = client.session.poll_action() {
                acted = true;
                match (action, client.connection) {
                    (Action::ConnectLoader, _) if self.reachable => {
                        self.connections_made += 1;
                        client.connection = Some(ConnectionId(self.connections_made));
                        client.session.handle_open(self.now);
                        if self.reads_urls {
                            self.lobby.handle_open(self.now, ConnectionId(self.connections_made), Capabilities::PEER);
                        }
                    }
                    (Action::ConnectLoader, _) => client.session.handle_closed(self.now),
                    (Action::SendLoader(bytes), Some(connection)) if self.reachable => {
                        self.lobby.handle_frame(self.now, connection, &bytes);
                        client.sent.push(bytes);
                    }
                    (Action::CloseLoader, Some(connection)) => {
                        client.connection = None;
                        self.lobby.handle_closed(connection);
                    }
                    _ => {}
                }
            }
        }
        acted
    }

    fn deliver(&mut self) -> bool {
        let mut delivered = false;
        while let Some(output) = self.lobby.poll_output() {
            delivered = true;
            let target = match output {
                LobbyOutput::Send { connection, .. } | LobbyOutput::Close(connection) => connection,
                _ => RAW,
            };
            match (self.clients.iter_mut().find(|client| client.connection == Some(target)), output) {
                (Some(client), LobbyOutput::Send { bytes, .. }) => {
                    client.session.handle_frame(self.now, &mut client.identity, &bytes);
                }
                (Some(client), _) => {
                    client.connection = None;
                    client.session.handle_closed(self.now);
                }
                (None, output) => self.news.push(output),
            }
        }
        delivered
    }

    fn wait(&mut self, duration: Duration) {
        let end = self.now + duration;
        while self.now < end {
            let due = self.clients.iter().map(|client| client.session.poll_timeout());
            self.now = due.fold(end.min(self.lobby.poll_timeout()), Time::min).max(self.now);
            self.lobby.handle_timeout(self.now);
            self.clients.iter_mut().for_each(|client| client.session.handle_timeout(self.now));
            self.settle();
        }
    }

    fn restart(&mut self, lobby: Lobby) {
        self.lobby = lobby;
        for client in &mut self.clients {
            client.connection = None;
            client.session.handle_closed(self.now);
        }
    }

    /// Sends frames on [`RAW`], and returns the reason if the lobby refused and closed it.
    fn refusal_of(&mut self, frames: &[Vec<u8>]) -> Option<String> {
        self.news.clear();
        frames.iter().for_each(|bytes| self.lobby.handle_frame(self.now, RAW, bytes));
        self.settle();
        let [.., LobbyOutput::Send { bytes, .. }, LobbyOutput::Close(RAW)] = &self.news[..] else { return None };
        let Some(ToPeer::Refused(reason)) = ToPeer::decode(bytes) else { return None };
        Some(reason.into())
    }

    fn failure(&self, client: usize) -> Option<&JoinError> {
        self.clients[client].notices.iter().find_map(|notice| match notice {
            Notice::Failed(error) => Some(error),
            _ => None,
        })
    }
}

fn knock() -> Vec<u8> {
    ToLoader::Knock { world: "main" }.encode()
}

pub(crate) fn world_with(change: impl FnOnce(&mut World)) -> World {
    let mut world = World::default();
    change(&mut world);
    world
}
