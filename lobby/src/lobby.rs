//! The loader's side of one world.

mod arrivals;
mod operator;
mod siblings;

use std::{collections::VecDeque, time::Duration};

use ed25519_dalek::SigningKey;
use nearmesh_overlay::{
    Capabilities, Method, PeerId, Position, Time, World,
    limits::WIRE_VERSION,
    rendezvous::{
        Bucket, ClaimsCertificate, Credentials, FromDirectory, Hello, MAX_CLAIMS, MAX_SUBJECT, MAX_TOKEN,
        MEMBER_TIMEOUT, PublicKey, Skippable, Ticket, ToDirectory, ToLoader, ToLoaderExtension, ToPeer,
        ToPeerExtension, Welcome, Whereabouts, id_of, is_answer,
    },
};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha12Rng;
use rustc_hash::FxHashMap;

pub use self::operator::{Command, Connected, Decree};
use self::siblings::{Note, Siblings};
use crate::{
    announcements::Announcements,
    directory::{self, Directory},
    hints::HintMap,
    host::{Admitted, ConnectionId, Host, LobbyOutput},
    moderation::Moderation,
    neighbours,
    quota::{LobbyCounters, LobbyLimits, Quota, cost, relay_bucket},
    roster::{Home, Member, Record, Roster, Seat},
};

/// How long a connection may take over each step of the handshake.
pub const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(15);
/// How often a connected peer gets a new ticket and new TURN credentials.
pub const RENEWAL_PERIOD: Duration = Duration::from_secs(10 * 60);
/// How long a newcomer takes to have links of its own.
const SETTLING_TIME: Duration = Duration::from_secs(3);
const SWEEP_PERIOD: Duration = Duration::from_secs(1);

enum Visitor {
    /// `capabilities` are those in its URL, if that had any.
    Challenged {
        challenge: [u8; 16],
        since: Time,
        capabilities: Option<Capabilities>,
    },
    Member(PeerId),
}

/// Lets peers into one world, and passes frames between them.
///
/// A connection begins with [`Self::handle_open`] or its first [`Self::handle_frame`]. After each call, drain
/// [`Self::poll_output`]. `now` is the clock that peers adopt: Unix time on a real loader, so that tickets survive a
/// restart.
pub struct Lobby {
    world: World,
    key: SigningKey,
    rng: ChaCha12Rng,
    limits: LobbyLimits,
    host: Box<dyn Host>,
    connections: FxHashMap<ConnectionId, Visitor>,
    /// The certificates that came ahead of a `Hello`, unchecked.
    presented_claims: FxHashMap<ConnectionId, ClaimsCertificate>,
    roster: Roster,
    hints: HintMap,
    objects: crate::ObjectStore,
    directory: Directory,
    moderation: Moderation,
    announcements: Announcements,
    siblings: Option<Siblings>,
    relay: Bucket,
    next_sweep: Time,
    counters: LobbyCounters,
    outputs: VecDeque<LobbyOutput>,
}

impl Lobby {
    /// An empty lobby that is open to all. `key` signs tickets and may be kept across restarts. `seed` seeds
    /// challenges and entry points, and must be new each time. Outside a simulation both are secret.
    pub fn new(world: World, key: [u8; 32], seed: [u8; 32]) -> Self {
        let limits = LobbyLimits::default();
        let key = SigningKey::from_bytes(&key);
        Self {
            objects: crate::ObjectStore::new(world.clone(), Default::default(), Some(Vec::new())),
            moderation: Moderation::new(key.clone(), world.name.clone()),
            world,
            key,
            rng: ChaCha12Rng::from_seed(seed),
            limits,
            host: Box::new(()),
            connections: FxHashMap::default(),
            presented_claims: FxHashMap::default(),
            roster: Roster::default(),
            hints: HintMap::default(),
            directory: Directory::default(),
            announcements: Announcements::default(),
            siblings: None,
            relay: relay_bucket(limits.total_relay_kbps),
            next_sweep: Time::ZERO,
            counters: LobbyCounters::default(),
            outputs: VecDeque::new(),
        }
    }

    /// Replaces the default limits.
    pub fn with_limits(self, limits: LobbyLimits) -> Self {
        Self { limits, relay: relay_bucket(limits.total_relay_kbps), ..self }
    }

    /// Leaves admission and ICE servers to `host`.
    pub fn with_host(self, host: impl Host + 'static) -> Self {
        Self { host: Box::new(host), ..self }
    }

    /// Replaces the default rules for objects, under which none is stored.
    pub fn with_objects(self, objects: crate::ObjectStore) -> Self {
        Self { objects, ..self }
    }

    /// Its persistent objects.
    pub fn objects(&self) -> &crate::ObjectStore {
        &self.objects
    }

    /// The same, for the driver that writes them.
    pub fn objects_mut(&mut self) -> &mut crate::ObjectStore {
        &mut self.objects
    }

    /// The world that it admits peers to.
    pub fn world(&self) -> &World {
        &self.world
    }

    /// How many peers are connected, here or to a sibling.
    pub fn population(&self) -> usize {
        self.roster.len()
    }

    /// What a connected peer can do beyond the first release.
    pub fn capabilities_of(&self, id: PeerId) -> Option<Capabilities> {
        self.roster.find(id).map(|member| member.record.capabilities)
    }

    /// What it has refused, dropped and passed on.
    pub fn counters(&self) -> LobbyCounters {
        self.counters
    }

    /// A connection opened whose URL names this world and the peer's capabilities. It is challenged at once.
    pub fn handle_open(&mut self, now: Time, connection: ConnectionId, capabilities: Capabilities) {
        let challenge = self.rng.random();
        self.connections
            .insert(connection, Visitor::Challenged { challenge, since: now, capabilities: Some(capabilities) });
        let hints = if self.uses_hints() { Capabilities::HINTS } else { Capabilities::NONE };
        let objects = if self.objects.has_rules() { Capabilities::OBJECTS } else { Capabilities::NONE };
        let directory = if self.limits.directory { Capabilities::DIRECTORY } else { Capabilities::NONE };
        let capabilities = Capabilities::EXTENSIONS.and(hints).and(objects).and(directory);
        let greeting = ToPeerExtension::Greeting { challenge, capabilities };
        self.send(connection, &ToPeer::Extension(Skippable::Known(greeting)));
    }

    /// Handles a binary frame from a connection.
    pub fn handle_frame(&mut self, now: Time, connection: ConnectionId, bytes: &[u8]) {
        let outcome = match self.connections.get(&connection) {
            None => self.challenge(now, connection, bytes),
            // Ignore the `Knock`. The peer sends it anyway, as an older loader would not have read the URL.
            Some(Visitor::Challenged { capabilities: Some(_), .. })
                if world_asked_for(bytes) == Ok(&self.world.name) =>
            {
                Ok(())
            }
            Some(&Visitor::Challenged { challenge, capabilities, .. }) => {
                self.welcome(now, connection, challenge, capabilities.unwrap_or_default(), bytes)
            }
            Some(&Visitor::Member(id)) => self.serve(now, id, bytes),
        };
        if let Err(reason) = outcome {
            self.refuse(connection, &reason, LobbyOutput::Dropped);
        }
    }

    /// A connection ended. One that the lobby does not know is ignored.
    pub fn handle_closed(&mut self, connection: ConnectionId) {
        self.forget(connection, LobbyOutput::Dropped);
    }

    /// Closes the connections that have gone silent. It checks at most once a second.
    pub fn handle_timeout(&mut self, now: Time) {
        if now < self.next_sweep {
            return;
        }
        self.next_sweep = now + SWEEP_PERIOD;
        self.moderation.expire(now);
        let strangers = self.connections.iter().filter_map(|(&connection, state)| {
            matches!(state, Visitor::Challenged { since, .. } if now - *since > HANDSHAKE_TIMEOUT).then_some(connection)
        });
        let idle = self.roster.members().filter_map(Member::seat).filter(|seat| now - seat.heard > MEMBER_TIMEOUT);
        let silent: Vec<_> = strangers.chain(idle.map(|seat| seat.connection)).collect();
        for connection in silent {
            self.close(connection, LobbyOutput::Dropped);
        }
        self.share_quiet(now);
    }

    /// The token that [`Self::handle_frame`] would hand to the host, so that a driver can first fetch its keys.
    pub fn token_to_check<'a>(&self, now: Time, connection: ConnectionId, bytes: &'a [u8]) -> Option<&'a str> {
        let Visitor::Challenged { .. } = self.connections.get(&connection)? else { return None };
        let Ok(ToLoader::Hello(hello)) = ToLoader::decode(bytes) else { return None };
        hello.token.filter(|_| self.valid_ticket(now, &hello).is_none())
    }

    /// When [`Self::handle_timeout`] is next due.
    pub fn poll_timeout(&self) -> Time {
        self.next_sweep
    }

    /// The next action or event.
    pub fn poll_output(&mut self) -> Option<LobbyOutput> {
        while let Some((member, frame)) = self.objects.poll_frame() {
            self.tell(member, ToPeerExtension::Store(frame));
        }
        self.outputs.pop_front()
    }

    fn challenge(&mut self, now: Time, connection: ConnectionId, bytes: &[u8]) -> Result<(), String> {
        if world_asked_for(bytes)? != self.world.name {
            return Err("there is no world of that name".into());
        }
        let challenge = self.rng.random();
        self.connections.insert(connection, Visitor::Challenged { challenge, since: now, capabilities: None });
        self.send(connection, &ToPeer::Challenge(challenge));
        Ok(())
    }

    fn welcome(
        &mut self,
        now: Time,
        connection: ConnectionId,
        challenge: [u8; 16],
        capabilities: Capabilities,
        bytes: &[u8],
    ) -> Result<(), String> {
        let hello = match ToLoader::decode(bytes)? {
            ToLoader::Hello(hello) => hello,
            ToLoader::Extension(Skippable::Known(ToLoaderExtension::Claims(certificate))) => {
                self.presented_claims.insert(connection, certificate);
                return Ok(());
            }
            _ => return Err("the challenge needs an answer".into()),
        };
        let key = hello.key;
        if !is_answer(&key, &self.world.name, challenge, &hello.signature) {
            return Err("the answer to the challenge is wrong".into());
        }
        if self.limits.refuse_older_peers && !capabilities.has(Capabilities::PRIVATE.and(Capabilities::MODERATION)) {
            // Released peers tell the kind of refusal by its first words.
            return Err(format!(
                "this peer speaks wire version {WIRE_VERSION} without encryption or bans, which this world requires; \
                 reload the page, or use the loader's release of nearmesh"
            ));
        }
        let certificate = self.presented_claims.remove(&connection);
        let admitted = self.admit(now, &hello, certificate)?;
        let id = id_of(&key);
        if let Some(reason) = self.moderation.objection(id, admitted.subject.as_deref()) {
            return Err(reason.into());
        }
        let mut since = now;
        match self.roster.find(id).map(|member| (&member.record, member.seat())) {
            Some((earlier, _)) if earlier.key != key => return Err("another peer has this id; join again".into()),
            Some((_, Some(earlier))) => self.close(earlier.connection, LobbyOutput::Dropped),
            // The sibling's clock may be ahead.
            Some((earlier, None)) => since = now.max(earlier.since + Duration::from_micros(1)),
            None if self.population() >= self.limits.max_peers => {
                return Err(format!("the world is full: it holds at most {}", self.limits.max_peers));
            }
            None => {}
        }

        let welcome = Welcome {
            world: self.world.clone(),
            spawn: self.spawn_point(),
            clock: now,
            credentials: self.issue_credentials(now, connection, capabilities, key, admitted.clone()),
            entries: self.draw_entries(now, id),
        };
        // A peer that shows a ticket is reconnecting, so it has links already. The ticket is not checked here: it may
        // be from before a restart, and a false one only makes the peer an entry point a little sooner.
        let settled = if hello.ticket.is_some() { now } else { now + SETTLING_TIME };
        let (Admitted { subject, claims }, quota) = (admitted.clone(), Quota::new(&self.limits));
        let (whereabouts, placed) = (None, Time::NEVER);
        let record = Record { id, key, subject, capabilities, settled, since, whereabouts, placed, was_quiet: false };
        let seat = Seat { connection, claims, spawn: welcome.spawn, heard: now, renewed: now, quota };
        self.roster.add(Member { record, home: Home::Here(Box::new(seat)) });
        self.share_record(id);
        self.connections.insert(connection, Visitor::Member(id));
        self.send(connection, &ToPeer::Welcome(Box::new(welcome)));
        if capabilities.has(Capabilities::OBJECTS) {
            self.objects.welcome(id);
        }
        self.brief(now, id, hello.ticket.is_some());
        self.outputs.push_back(LobbyOutput::Joined(id));
        self.outputs.extend(admitted.subject.map(|subject| LobbyOutput::Subject(id, subject)));
        Ok(())
    }

    fn valid_ticket<'a>(&self, now: Time, hello: &'a Hello) -> Option<&'a Ticket> {
        let loader_key = self.key.verifying_key().to_bytes();
        hello.ticket.as_ref().filter(|ticket| {
            ticket.key == hello.key && ticket.expiry > now && ticket.is_issued_by(&loader_key, &self.world.name)
        })
    }

    fn admit(&self, now: Time, hello: &Hello, certificate: Option<ClaimsCertificate>) -> Result<Admitted, String> {
        if let Some(ticket) = self.valid_ticket(now, hello) {
            let loader_key = self.key.verifying_key().to_bytes();
            let claims = certificate.as_ref().and_then(|claims| claims.verify(&loader_key, &self.world.name, ticket));
            return Ok(Admitted { subject: ticket.subject.clone(), claims: claims.map(Into::into) });
        }
        if hello.token.is_some_and(|token| token.len() > MAX_TOKEN) {
            return Err(format!("the token is over the limit of {MAX_TOKEN} bytes"));
        }
        match self.host.admit(hello.token)? {
            Admitted { subject: Some(subject), .. } if subject.len() > MAX_SUBJECT => {
                Err(format!("the token's subject is over the limit of {MAX_SUBJECT} bytes"))
            }
            Admitted { claims: Some(claims), .. } if claims.len() > MAX_CLAIMS => {
                Err(format!("the token's shared claims are over the limit of {MAX_CLAIMS} bytes"))
            }
            admitted => Ok(admitted),
        }
    }

    fn serve(&mut self, now: Time, id: PeerId, bytes: &[u8]) -> Result<(), String> {
        let Some(Member { record, home: Home::Here(seat) }) = self.roster.get(id) else {
            unreachable!("a member's connection is forgotten with its seat");
        };
        let (connection, quota) = (seat.connection, &mut seat.quota);
        let uses_directory = self.limits.directory && directory::takes_part(record.capabilities);
        seat.heard = now;
        if !quota.total.take(now, cost(bytes)) {
            return Err("this peer sends too much".into());
        }
        match ToLoader::decode(bytes)? {
            ToLoader::Knock { .. } | ToLoader::Hello(_) => return Err("this peer is already in".into()),
            ToLoader::Extension(Skippable::Unknown) => {}
            ToLoader::Extension(Skippable::Known(ToLoaderExtension::Hint(hint)))
                if hint.wanted == 0 || quota.questions.take(now, 2.0) =>
            {
                let position = hint.position.map_or(seat.spawn, |[x, y, z]| Position::new(x, y, z));
                self.handle_hint(now, id, Whereabouts { position, aoi: hint.aoi.unwrap_or(self.world.aoi) }, &hint);
            }
            ToLoader::Extension(Skippable::Known(ToLoaderExtension::Goodbye(version)))
                if quota.questions.take(now, 4.0) =>
            {
                self.handle_goodbye(now, id, version);
            }
            ToLoader::Extension(Skippable::Known(ToLoaderExtension::Store(frame))) => {
                let is_taken = self.objects.handle_frame(now, id, record.subject.as_deref(), frame);
                self.counters.throttled += u64::from(!is_taken);
            }
            ToLoader::Extension(Skippable::Known(ToLoaderExtension::Directory(frame))) if uses_directory => {
                self.ask_directory(now, id, frame);
            }
            ToLoader::Extension(Skippable::Known(ToLoaderExtension::Far { to, parcel }))
                if uses_directory && self.directory.allows_far(now, id, &parcel) =>
            {
                if self.capabilities_of(to).is_some_and(directory::takes_part) {
                    self.counters.far_bytes += parcel.len() as u64;
                    self.tell(to, ToPeerExtension::Far { from: id, parcel });
                }
            }
            ToLoader::Leave => self.close(connection, LobbyOutput::Left),
            ToLoader::Ping { sent } if quota.questions.take(now, 1.0) => {
                if now - seat.renewed >= RENEWAL_PERIOD {
                    seat.renewed = now;
                    let admitted = Admitted { subject: record.subject.clone(), claims: seat.claims.clone() };
                    let (capabilities, key) = (record.capabilities, record.key);
                    let credentials = self.issue_credentials(now, connection, capabilities, key, admitted);
                    self.send(connection, &ToPeer::Renewal(Box::new(credentials)));
                }
                self.send(connection, &ToPeer::Pong { sent, clock: now });
            }
            ToLoader::AskEntries if quota.questions.take(now, 1.0) => {
                let entries = self.draw_entries(now, id);
                self.send(connection, &ToPeer::Entries(entries));
            }
            // The answer takes a pass over all members, so it costs a whole second of the request quota.
            ToLoader::AskNeighbours(place)
                if neighbours::accepts(&self.world, place) && quota.questions.take(now, 4.0) =>
            {
                (record.whereabouts, record.placed) = (Some(place), record.placed.min(now));
                self.share_record(id);
                self.send(connection, &ToPeer::Neighbours(neighbours::around(now, id, place, &self.roster)));
            }
            ToLoader::Whereabouts(place) if neighbours::accepts(&self.world, place) => {
                record.whereabouts = Some(place);
                self.share_record(id);
            }
            ToLoader::Forward { to, bytes } if quota.forward.take(now, cost(bytes)) => {
                self.counters.forwarded += 1;
                self.pass_on(to, &ToPeer::Forwarded { from: id, bytes });
                self.refuse_dial_if_absent(id, to);
            }
            ToLoader::Relay { to, bytes }
                if quota.relay.take(now, cost(bytes)) && self.relay.take(now, cost(bytes)) =>
            {
                self.counters.relayed_bytes += bytes.len() as u64;
                self.pass_on(to, &ToPeer::Relayed { from: id, bytes });
            }
            ToLoader::Report(bytes) if self.world.monitor && quota.reports.take(now, 1.0) => {
                self.outputs.push_back(LobbyOutput::Report(id, bytes.to_vec()));
            }
            _ => self.counters.throttled += 1,
        }
        Ok(())
    }

    fn ask_directory(&mut self, now: Time, id: PeerId, frame: ToDirectory) {
        let view = directory::View { world: &self.world, roster: &self.roster, hints: &self.hints };
        for (to, frame) in self.directory.handle(now, &view, id, frame) {
            self.counters.throttled += u64::from(matches!(frame, FromDirectory::RateLimited { .. }));
            self.tell_from_directory(to, frame);
        }
    }

    fn tell_from_directory(&mut self, to: PeerId, frame: FromDirectory) {
        if !self.capabilities_of(to).is_some_and(directory::takes_part) {
            return;
        }
        match (self.sibling_of(to), frame) {
            (Some(loader), FromDirectory::Locate { asker, request }) => {
                self.note(Some(loader), || Note::Locate { id: to, asker, request });
            }
            (_, frame) => self.tell(to, ToPeerExtension::Directory(frame)),
        }
    }

    /// The baselines list an avatar and pass its card on while they dial it. TCP would refuse a dial to one that has
    /// left at once, and unless the loader does, the card goes round for as long as newcomers come.
    fn refuse_dial_if_absent(&mut self, dialler: PeerId, id: PeerId) {
        if self.world.method != Method::CoverPlus
            && self.roster.find(id).is_none()
            && self.knows_all_members()
            && self.capabilities_of(dialler).is_some_and(|theirs| theirs.has(Capabilities::EXTENSIONS))
        {
            self.tell(dialler, ToPeerExtension::Left { id, version: u32::MAX });
        }
    }

    /// Sends the ticket's claims certificate, if the peer can read one. The credentials must follow it.
    fn issue_credentials(
        &mut self,
        now: Time,
        connection: ConnectionId,
        capabilities: Capabilities,
        key: PublicKey,
        admitted: Admitted,
    ) -> Credentials {
        let ticket = Ticket::issue(&self.key, &self.world.name, key, admitted.subject, now);
        if let Some(json) = admitted.claims.filter(|_| capabilities.has(Capabilities::EXTENSIONS)) {
            let certificate = ClaimsCertificate::issue(&self.key, &self.world.name, &ticket, json);
            self.send(connection, &ToPeer::Extension(Skippable::Known(ToPeerExtension::Claims(certificate))));
        }
        Credentials {
            loader_key: self.key.verifying_key().to_bytes(),
            ticket,
            ice_servers: self.host.ice_servers(id_of(&key), now),
        }
    }

    /// Near the centre, within a square so small that any two newcomers see each other.
    fn spawn_point(&mut self) -> Position {
        let side = (0.6 * self.world.aoi).min(self.world.size / 2.0);
        let mut coordinate = || self.world.size / 2.0 + side * (self.rng.random::<f64>() - 0.5);
        let local = [coordinate(), coordinate(), 0.0];
        self.world.from_local(local)
    }

    fn send(&mut self, connection: ConnectionId, frame: &ToPeer) {
        // What other members cause must not cost a slow reader its connection.
        let droppable = match frame {
            ToPeer::Extension(Skippable::Known(extension)) => matches!(
                extension,
                ToPeerExtension::Nearby(_)
                    | ToPeerExtension::Left { .. }
                    | ToPeerExtension::Far { .. }
                    | ToPeerExtension::Directory(FromDirectory::Locate { .. } | FromDirectory::Located { .. })
            ),
            _ => matches!(frame, ToPeer::Forwarded { .. } | ToPeer::Relayed { .. }),
        };
        self.outputs.push_back(LobbyOutput::Send { connection, bytes: frame.encode(), droppable });
    }

    fn pass_on(&mut self, to: PeerId, frame: &ToPeer) {
        match self.roster.find(to).map(|member| &member.home) {
            Some(Home::Here(seat)) => self.send(seat.connection, frame),
            Some(&Home::Sibling(loader)) => self.note(Some(loader), || Note::Frame(to, frame.encode().into())),
            None => {}
        }
    }

    fn connection_of(&self, id: PeerId) -> Option<ConnectionId> {
        self.roster.find(id)?.seat().map(|seat| seat.connection)
    }

    /// Only for members that read extensions, as all do that have sent a hint.
    fn tell(&mut self, to: PeerId, frame: ToPeerExtension) {
        self.pass_on(to, &ToPeer::Extension(Skippable::Known(frame)));
    }

    fn refuse(&mut self, connection: ConnectionId, reason: &str, news: fn(PeerId) -> LobbyOutput) {
        self.counters.refused += 1;
        self.send(connection, &ToPeer::Refused(reason));
        self.close(connection, news);
    }

    fn close(&mut self, connection: ConnectionId, news: fn(PeerId) -> LobbyOutput) {
        self.outputs.push_back(LobbyOutput::Close(connection));
        self.forget(connection, news);
    }

    fn forget(&mut self, connection: ConnectionId, news: fn(PeerId) -> LobbyOutput) {
        self.presented_claims.remove(&connection);
        if let Some(Visitor::Member(id)) = self.connections.remove(&connection) {
            self.roster.remove(id);
            self.hints.forget(id);
            self.objects.forget(id);
            self.directory.forget(id);
            self.note(None, || Note::Gone(id));
            self.outputs.push_back(news(id));
        }
    }
}

/// The world that a connection's first frame names, or the reason to refuse it.
pub fn world_asked_for(first_frame: &[u8]) -> Result<&str, String> {
    match ToLoader::decode(first_frame)? {
        ToLoader::Knock { world } => Ok(world),
        _ => Err("the first frame must name a world".into()),
    }
}

/// The frame that turns a peer away.
pub fn refusal_frame(reason: &str) -> Vec<u8> {
    ToPeer::Refused(reason).encode()
}
