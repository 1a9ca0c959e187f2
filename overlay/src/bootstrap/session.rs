//! A peer's side of the loader's WebSocket.

use std::{collections::VecDeque, time::Duration};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_bytes::Bytes;

use super::{clock::LoaderClock, hints::HintSender, whereabouts::ToldWhereabouts};
use crate::{
    Action, IceServer, JoinError, Method, PeerId, Position, Settings, Time, World,
    identity::{ClaimsCertificate, Identity, PublicKey},
    timing::PING_INTERVAL,
    wire::loader::{
        Credentials, FirstNeighbours, Hello, Hint, MAX_ENTRIES, MAX_FRAME, MAX_NEIGHBOURS, MAX_TOKEN, Nearby, ToLoader,
        ToLoaderExtension, ToPeer, ToPeerExtension, Welcome, Whereabouts,
    },
    wire::{Capabilities, Skippable, directory::FromDirectory, operator::SignedDirective},
};

/// How long each step of the first attempts may take. Generous, as an application hears of a failure here.
const JOIN_TIMEOUT: Duration = Duration::from_secs(15);
const JOIN_ATTEMPTS: u32 = 3;
/// How long a later attempt waits for the socket. Short, as a path that is back should be found soon.
const REOPEN_TIMEOUT: Duration = Duration::from_secs(4);
const REPLY_TIMEOUT: Duration = Duration::from_secs(8);
/// How long a ping may take, beside two round trips, when the path is in doubt.
const PATH_TIMEOUT: Duration = Duration::from_millis(1200);
/// Pings start this close together, to settle the clock, and then spread out.
const FIRST_PING_INTERVAL: Duration = Duration::from_millis(500);
const FIRST_BACKOFF: Duration = Duration::from_millis(250);
const MAX_BACKOFF: Duration = Duration::from_secs(3);
/// A loader that said no is unlikely to change its mind at once.
const REFUSED_BACKOFF: Duration = Duration::from_secs(20);
const MIN_ENTRIES_INTERVAL: Duration = Duration::from_secs(1);
/// Orders under the earlier keys of a restarted loader may still be on their way.
const LOADER_KEYS_KEPT: usize = 4;

/// What the session tells the rest of the peer.
#[derive(Debug, Clone, PartialEq)]
pub enum Notice {
    /// Again after each reconnect. The world has passed [`World::check`], and the spawn point lies in it.
    Welcomed {
        world: World,
        spawn: Position,
    },
    /// Follows each welcome and request. Empty if no other peer is connected.
    Entries(Vec<PeerId>),
    /// Answers [`Session::request_neighbours`].
    Neighbours(FirstNeighbours),
    /// A peer to meet, by an arrival hint.
    Nearby(Nearby),
    /// A peer nearby has left the world.
    Left {
        id: PeerId,
        version: u32,
    },
    Forwarded {
        from: PeerId,
        bytes: Vec<u8>,
    },
    Relayed {
        from: PeerId,
        bytes: Vec<u8>,
    },
    /// A parcel of mail that came by way of the directory.
    Far {
        from: PeerId,
        parcel: Vec<u8>,
    },
    /// From the store of persistent objects.
    Store(crate::store::FromStore),
    Directory(FromDirectory),
    /// An order or an announcement, not yet checked.
    Directive(SignedDirective),
    /// Only before the first welcome. The session is over.
    Failed(JoinError),
    /// Only after it. The session tries again.
    Refused(JoinError),
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    BackingOff,
    Opening,
    Knocked,
    Answered { at: Time },
    Connected { pinged: bool },
    Over,
}

/// Gets a peer into its world, and back to the loader whenever the socket is lost.
pub struct Session {
    world: String,
    token: Option<String>,
    rng: ChaCha8Rng,
    phase: Phase,
    /// When the phase has lasted too long, or the next ping is due.
    deadline: Time,
    joined: bool,
    /// The loader's clock at the first welcome.
    joined_at: Time,
    /// When the loader last sent a frame to this member.
    heard_at: Time,
    /// When a connection that had been let in last broke.
    broke_at: Time,
    failures: u32,
    ping_interval: Duration,
    /// When entry points may next be asked for, and whether a request waits for that.
    entries_allowed: Time,
    entries_wanted: bool,
    /// Only under a baseline.
    told: Option<ToldWhereabouts>,
    hints: HintSender,
    loader_capabilities: Capabilities,
    /// Newest first.
    loader_keys: VecDeque<PublicKey>,
    /// For the ticket in the next frame.
    next_claims: Option<ClaimsCertificate>,
    clock: LoaderClock,
    ice_servers: Vec<IceServer>,
    actions: VecDeque<Action>,
    notices: VecDeque<Notice>,
}

impl Session {
    pub fn new(settings: &Settings, seed: u64, now: Time) -> Self {
        let mut session = Self {
            world: settings.world.clone(),
            token: settings.token.clone(),
            rng: ChaCha8Rng::seed_from_u64(seed),
            phase: Phase::BackingOff,
            deadline: now,
            joined: false,
            joined_at: Time::ZERO,
            heard_at: now,
            broke_at: Time::ZERO,
            failures: 0,
            ping_interval: FIRST_PING_INTERVAL,
            entries_allowed: now,
            entries_wanted: false,
            told: None,
            hints: HintSender::new(settings),
            loader_capabilities: Capabilities::NONE,
            loader_keys: VecDeque::new(),
            next_claims: None,
            clock: LoaderClock::default(),
            ice_servers: Vec::new(),
            actions: VecDeque::new(),
            notices: VecDeque::new(),
        };
        if session.token.as_ref().is_some_and(|token| token.len() > MAX_TOKEN) {
            session.fail(JoinError::Refused(format!("the token is over the limit of {MAX_TOKEN} bytes")));
        }
        session.handle_timeout(now);
        session
    }

    pub fn handle_open(&mut self, now: Time) {
        if self.phase == Phase::Opening {
            self.actions.push_back(Action::SendLoader(ToLoader::Knock { world: &self.world }.encode()));
            self.await_reply(now, Phase::Knocked);
        }
    }

    pub fn handle_frame(&mut self, now: Time, identity: &mut Identity, bytes: &[u8]) {
        match (self.phase, ToPeer::decode(bytes)) {
            (Phase::BackingOff | Phase::Opening | Phase::Over, _) => {}
            (_, Some(ToPeer::Refused(reason))) => self.give_up(now, reason),
            (Phase::Knocked, Some(ToPeer::Challenge(challenge))) => {
                self.answer(now, identity, challenge, Capabilities::NONE)
            }
            (
                Phase::Knocked,
                Some(ToPeer::Extension(Skippable::Known(ToPeerExtension::Greeting { challenge, capabilities }))),
            ) => {
                self.answer(now, identity, challenge, capabilities);
            }
            (_, Some(ToPeer::Extension(Skippable::Known(ToPeerExtension::Claims(certificate))))) => {
                self.next_claims = Some(certificate);
            }
            (_, Some(ToPeer::Extension(Skippable::Unknown))) => {}
            (Phase::Answered { at }, Some(ToPeer::Welcome(welcome))) => self.enter(now, identity, at, *welcome),
            (Phase::Connected { .. }, Some(frame)) => self.receive(now, identity, frame),
            (Phase::Connected { .. }, None) => {}
            _ => self.give_up(now, "its answer is not that of a nearmesh loader of this version"),
        }
    }

    pub fn handle_closed(&mut self, now: Time) {
        if !self.has_socket() {
            return;
        }
        self.failures = self.failures.saturating_add(1);
        tracing::debug!(failures = self.failures, "lost the loader");
        if !self.joined && self.failures >= JOIN_ATTEMPTS {
            return self.fail(JoinError::LoaderUnreachable);
        }
        self.back_off(now, MAX_BACKOFF.min(FIRST_BACKOFF * (1 << self.failures.min(8))));
    }

    pub fn handle_timeout(&mut self, now: Time) {
        if self.entries_wanted {
            self.request_entries(now);
        }
        if now < self.deadline {
            return;
        }
        match self.phase {
            Phase::Over => {}
            Phase::BackingOff => {
                self.actions.push_back(Action::ConnectLoader);
                self.phase = Phase::Opening;
                self.deadline = now + if self.joined { REOPEN_TIMEOUT } else { JOIN_TIMEOUT };
            }
            Phase::Connected { pinged: false } => {
                self.send(&ToLoader::Ping { sent: now });
                self.await_reply(now, Phase::Connected { pinged: true });
            }
            _ => {
                self.actions.push_back(Action::CloseLoader);
                if self.joined { self.back_off(now, FIRST_BACKOFF) } else { self.fail(JoinError::LoaderUnreachable) }
            }
        }
    }

    pub fn poll_timeout(&self) -> Time {
        if self.entries_wanted && self.is_connected() { self.deadline.min(self.entries_allowed) } else { self.deadline }
    }

    pub fn poll_action(&mut self) -> Option<Action> {
        self.actions.pop_front()
    }

    pub fn poll_notice(&mut self) -> Option<Notice> {
        self.notices.pop_front()
    }

    pub fn is_connected(&self) -> bool {
        matches!(self.phase, Phase::Connected { .. })
    }

    pub(crate) fn has_joined(&self) -> bool {
        self.joined
    }

    /// The loader's clock at the first welcome.
    pub(crate) fn joined_at(&self) -> Time {
        self.joined_at
    }

    pub(crate) fn heard_at(&self) -> Time {
        self.heard_at
    }

    pub(crate) fn broke_at(&self) -> Time {
        self.broke_at
    }

    /// Whether a loader that has let this peer in signed it for this world.
    pub(crate) fn is_from_loader(&self, signed: &SignedDirective) -> bool {
        self.loader_keys.iter().any(|key| signed.is_signed_by(key, &self.world))
    }

    /// The loader's clock at `now`. It keeps running while the loader is gone.
    pub fn clock(&self, now: Time) -> Time {
        self.clock.at(now)
    }

    /// Those of the loader that it last reached.
    pub fn loader_capabilities(&self) -> Capabilities {
        self.loader_capabilities
    }

    pub fn ice_servers(&self) -> &[IceServer] {
        &self.ice_servers
    }

    /// Ends a backoff, as the new token may be what the loader was missing.
    pub fn set_token(&mut self, now: Time, token: String) {
        self.token = Some(token);
        if self.phase == Phase::BackingOff {
            self.deadline = now;
        }
    }

    /// Asks for entry points. Requests that come too close together become one, a little later.
    pub fn request_entries(&mut self, now: Time) {
        self.entries_wanted = now < self.entries_allowed;
        if !self.entries_wanted && self.send(&ToLoader::AskEntries) {
            self.entries_allowed = now + MIN_ENTRIES_INTERVAL;
        }
    }

    /// Asks who is near this place, as a published method does after each welcome.
    pub fn request_neighbours(&mut self, now: Time, position: Position, aoi: f64) {
        if let Some(told) = &mut self.told {
            told.note(now, Whereabouts { position, aoi });
            self.send(&ToLoader::AskNeighbours(Whereabouts { position, aoi }));
        }
    }

    /// Call at each move. Under a published method it keeps the loader able to name later newcomers' neighbours.
    pub fn tell_whereabouts(&mut self, now: Time, position: Position, aoi: f64) {
        let place = Whereabouts { position, aoi };
        if let Some(told) = self.told.as_mut().filter(|told| told.is_outdated(now, place)) {
            told.note(now, place);
            self.send(&ToLoader::Whereabouts(place));
        }
    }

    /// Call at each move, also before joining. `None` stands for the world's default.
    pub fn note_place(&mut self, now: Time, position: Option<Position>, aoi: Option<f64>) {
        let hint = self.hints.note_place(now, position, aoi);
        self.send_hint(hint);
    }

    /// Asks to meet the peers nearby, in a world that uses hints.
    pub fn request_nearby(&mut self, now: Time, has_lost_links: bool) {
        let hint = self.hints.ask(now, has_lost_links);
        self.send_hint(hint);
    }

    /// Finds out soon whether the socket still works, or tries at once to open one. The path may have changed.
    pub fn check_path(&mut self, now: Time) {
        match self.phase {
            Phase::BackingOff if self.failures > 0 => self.deadline = now,
            Phase::Connected { .. } => {
                let deadline = now + PATH_TIMEOUT + 2 * self.clock.round_trip();
                let earlier =
                    if self.phase == (Phase::Connected { pinged: true }) { self.deadline } else { Time::NEVER };
                self.send(&ToLoader::Ping { sent: now });
                (self.phase, self.deadline) = (Phase::Connected { pinged: true }, deadline.min(earlier));
            }
            _ => {}
        }
    }

    /// Opens a new socket at once, so that nothing which waits in the old one is read.
    pub(crate) fn reconnect(&mut self, now: Time) {
        if self.is_connected() {
            self.actions.push_back(Action::CloseLoader);
            self.resume(now);
        }
    }

    /// Sends link signaling by way of the loader. False when not connected.
    pub fn forward(&mut self, to: PeerId, bytes: Vec<u8>) -> bool {
        self.send(&ToLoader::Forward { to, bytes: Bytes::new(&bytes) })
    }

    /// Sends a packet by way of the loader, which drops what is over its quota. False when not connected.
    pub fn relay(&mut self, to: PeerId, bytes: Vec<u8>) -> bool {
        self.send(&ToLoader::Relay { to, bytes: Bytes::new(&bytes) })
    }

    /// Whether the world lets members list, find and write to those far away.
    pub fn has_directory(&self) -> bool {
        self.loader_capabilities.has(Capabilities::DIRECTORY)
    }

    /// Sends a parcel of mail to any member, within the loader's quota. False when not connected.
    pub fn send_far(&mut self, to: PeerId, parcel: Vec<u8>) -> bool {
        self.send_extension(Capabilities::DIRECTORY, ToLoaderExtension::Far { to, parcel: parcel.into() })
    }

    /// False unless it is connected to a loader that has `feature`.
    pub fn send_extension(&mut self, feature: Capabilities, frame: ToLoaderExtension) -> bool {
        self.loader_capabilities.has(feature) && self.send(&ToLoader::Extension(Skippable::Known(frame)))
    }

    pub fn report(&mut self, bytes: Vec<u8>) {
        self.send(&ToLoader::Report(Bytes::new(&bytes)));
    }

    /// Has the loader tell those nearby, in a world that uses hints. `version` is that of the last card.
    pub fn announce_goodbye(&mut self, version: u32) {
        self.send_for_hints(ToLoaderExtension::Goodbye(version));
    }

    pub fn leave(&mut self) {
        self.send(&ToLoader::Leave);
        if self.has_socket() {
            self.actions.push_back(Action::CloseLoader);
        }
        (self.phase, self.deadline) = (Phase::Over, Time::NEVER);
    }

    /// Starts again after [`Self::leave`].
    pub fn resume(&mut self, now: Time) {
        (self.phase, self.deadline, self.failures) = (Phase::BackingOff, now, 0);
    }

    fn answer(&mut self, now: Time, identity: &Identity, challenge: [u8; 16], capabilities: Capabilities) {
        self.next_claims = None;
        if let Some(certificate) = identity.claims().filter(|_| capabilities.has(Capabilities::EXTENSIONS)) {
            let frame = ToLoader::Extension(Skippable::Known(ToLoaderExtension::Claims(certificate.clone())));
            self.actions.push_back(Action::SendLoader(frame.encode()));
        }
        let hello = Hello {
            key: identity.public_key(),
            signature: identity.answer(&self.world, challenge),
            token: self.token.as_deref(),
            ticket: identity.ticket().cloned(),
        };
        self.actions.push_back(Action::SendLoader(ToLoader::Hello(Box::new(hello)).encode()));
        self.loader_capabilities = capabilities;
        self.await_reply(now, Phase::Answered { at: now });
        let hint = self.hints.first(now, !self.joined);
        self.send_hint(Some(hint));
    }

    fn enter(&mut self, now: Time, identity: &mut Identity, answered: Time, welcome: Welcome) {
        let Welcome { world, spawn, clock, credentials, entries } = welcome;
        if world.check().is_err() || world.check_position(spawn).is_err() {
            return self.give_up(now, "it describes a world that cannot exist");
        }
        self.clock.observe(answered, clock, now);
        self.accept(identity, credentials);
        if !self.joined {
            self.joined_at = clock;
        }
        (self.joined, self.failures, self.ping_interval) = (true, 0, FIRST_PING_INTERVAL);
        (self.entries_allowed, self.entries_wanted) = (now + MIN_ENTRIES_INTERVAL, false);
        self.told = (world.method != Method::CoverPlus).then(ToldWhereabouts::default);
        self.await_next_ping(now);
        self.notices.push_back(Notice::Welcomed { world, spawn });
        self.receive(now, identity, ToPeer::Entries(entries));
    }

    fn receive(&mut self, now: Time, identity: &mut Identity, frame: ToPeer) {
        self.heard_at = now;
        match frame {
            ToPeer::Pong { sent, clock } => {
                self.clock.observe(sent, clock, now);
                self.await_next_ping(now);
            }
            ToPeer::Renewal(credentials) => self.accept(identity, *credentials),
            ToPeer::Entries(entries) => {
                let others = entries.into_iter().filter(|&entry| entry != identity.id());
                self.notices.push_back(Notice::Entries(others.take(MAX_ENTRIES).collect()));
            }
            ToPeer::Neighbours(mut answer) => {
                answer.nearest.truncate(MAX_NEIGHBOURS);
                self.notices.push_back(Notice::Neighbours(answer));
            }
            ToPeer::Forwarded { from, bytes } => {
                self.notices.push_back(Notice::Forwarded { from, bytes: bytes.to_vec() })
            }
            ToPeer::Relayed { from, bytes } => self.notices.push_back(Notice::Relayed { from, bytes: bytes.to_vec() }),
            ToPeer::Extension(Skippable::Known(ToPeerExtension::Nearby(nearby))) => {
                self.notices.push_back(Notice::Nearby(nearby))
            }
            ToPeer::Extension(Skippable::Known(ToPeerExtension::Left { id, version })) => {
                self.notices.push_back(Notice::Left { id, version })
            }
            ToPeer::Extension(Skippable::Known(ToPeerExtension::Store(frame))) => {
                self.notices.push_back(Notice::Store(frame))
            }
            ToPeer::Extension(Skippable::Known(ToPeerExtension::Far { from, parcel })) => {
                self.notices.push_back(Notice::Far { from, parcel: parcel.into_vec() })
            }
            ToPeer::Extension(Skippable::Known(ToPeerExtension::Directory(frame))) => {
                self.notices.push_back(Notice::Directory(frame))
            }
            ToPeer::Extension(Skippable::Known(ToPeerExtension::Directive(signed))) => {
                self.notices.push_back(Notice::Directive(signed))
            }
            ToPeer::Refused(_) | ToPeer::Challenge(_) | ToPeer::Welcome(_) | ToPeer::Extension(_) => {}
        }
    }

    fn accept(&mut self, identity: &mut Identity, credentials: Credentials) {
        self.loader_keys.retain(|known| *known != credentials.loader_key);
        self.loader_keys.push_front(credentials.loader_key);
        self.loader_keys.truncate(LOADER_KEYS_KEPT);
        identity.accept(&self.world, credentials.loader_key, credentials.ticket);
        identity.set_claims(self.next_claims.take());
        self.ice_servers = credentials.ice_servers;
    }

    fn send_hint(&mut self, hint: Option<Hint>) {
        if let Some(hint) = hint {
            self.send_for_hints(ToLoaderExtension::Hint(hint));
        }
    }

    fn send_for_hints(&mut self, frame: ToLoaderExtension) {
        let is_in = matches!(self.phase, Phase::Answered { .. } | Phase::Connected { .. });
        if is_in && self.loader_capabilities.has(Capabilities::HINTS) {
            self.actions.push_back(Action::SendLoader(ToLoader::Extension(Skippable::Known(frame)).encode()));
        }
    }

    fn has_socket(&self) -> bool {
        !matches!(self.phase, Phase::BackingOff | Phase::Over)
    }

    fn send(&mut self, frame: &ToLoader) -> bool {
        let bytes = self.is_connected().then(|| frame.encode()).filter(|bytes| bytes.len() <= MAX_FRAME);
        bytes.map(|bytes| self.actions.push_back(Action::SendLoader(bytes))).is_some()
    }

    fn await_reply(&mut self, now: Time, phase: Phase) {
        (self.phase, self.deadline) = (phase, now + if self.joined { REPLY_TIMEOUT } else { JOIN_TIMEOUT });
    }

    fn await_next_ping(&mut self, now: Time) {
        (self.phase, self.deadline) = (Phase::Connected { pinged: false }, now + self.ping_interval);
        self.ping_interval = PING_INTERVAL.min(self.ping_interval * 2);
    }

    /// Jittered, so that a restarted loader is not met by every peer at once.
    fn back_off(&mut self, now: Time, longest: Duration) {
        if self.is_connected() {
            self.broke_at = now;
        }
        (self.phase, self.deadline) = (Phase::BackingOff, now + longest.mul_f64(self.rng.random_range(0.3..1.0)));
    }

    fn give_up(&mut self, now: Time, reason: &str) {
        tracing::debug!(reason, "refused by the loader");
        self.actions.push_back(Action::CloseLoader);
        let error = JoinError::Refused(reason.into());
        if !self.joined {
            return self.fail(error);
        }
        self.notices.push_back(Notice::Refused(error));
        self.back_off(now, REFUSED_BACKOFF);
    }

    fn fail(&mut self, error: JoinError) {
        (self.phase, self.deadline) = (Phase::Over, Time::NEVER);
        self.notices.push_back(Notice::Failed(error));
    }
}
