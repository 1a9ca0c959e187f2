//! One simulated machine: its application, which follows a script, and the driver of its peer.

use std::time::Duration;

use nearmesh_figures::EventKind;
use nearmesh_overlay::{Action, Channel, Event, LinkId, MoveError, Peer, PeerId, Settings, Time};
use rand::RngExt;
use rustc_hash::FxHashMap;

use super::{
    SimEvent, Simulation,
    links::LinkEnd,
    loader::{SocketEvent, SocketId},
    processor::LoadMeter,
};
use crate::{Script, Waypoint};

/// How long a drain may run before it yields to the event loop.
const SLICE: Duration = Duration::from_millis(4);
const LAG_PROBES_PER_SECOND: u32 = 10;
/// The resolution of real timers. It also keeps time advancing if a peer asks for the same instant twice.
const TIMER_GAP: Duration = Duration::from_millis(1);
const REJOIN_DELAY: Duration = Duration::from_secs(1);

/// A task for a host's event loop.
pub(super) enum HostInput {
    Join,
    Rejoin,
    Move,
    /// With the time for which it was planned.
    Chat(Time),
    Quit,
    /// Does nothing itself. Like every task, it is followed by a drain of the inbox.
    Drain,
    /// With the time for which it was set.
    Timer(Time),
    LagProbe(Time),
    Packet(LinkId, Channel, Vec<u8>),
    LinkOpen(LinkId),
    LinkClosed(LinkId),
    Congestion(LinkId, bool),
    Loader(SocketId, SocketEvent),
}

pub(super) struct Host {
    pub(super) peer: Option<Box<Peer>>,
    pub(super) id: Option<PeerId>,
    pub(super) processor: usize,
    pub(super) departed: bool,
    /// Its tasks in the processor's queue, and whether a drain is among them.
    pub(super) waiting: u32,
    pub(super) drain_queued: bool,
    pub(super) frozen_until: Time,
    pub(super) links: FxHashMap<LinkId, LinkEnd>,
    pub(super) socket: Option<SocketId>,
    pub(super) events: Vec<(Time, Event)>,
    pub(super) script: Script,
    /// Where it is, with the AOI that it last chose.
    pub(super) place: Waypoint,
    pub(super) next_move: Option<Waypoint>,
    /// The start of the peer's clock. Every peer's clock has its own zero, as in the real world.
    born: Time,
    /// How far its work has run, which may be a little ahead of the simulation.
    reached: Time,
    timer: Time,
    timer_allowed: Time,
    load: LoadMeter,
}

impl Host {
    pub(super) fn new(script: Script, processor: usize) -> Self {
        Self {
            peer: None,
            id: None,
            processor,
            departed: false,
            waiting: 0,
            drain_queued: false,
            frozen_until: Time::ZERO,
            links: FxHashMap::default(),
            socket: None,
            events: Vec::new(),
            place: script.join,
            script,
            next_move: None,
            born: Time::ZERO,
            reached: Time::ZERO,
            timer: Time::NEVER,
            timer_allowed: Time::ZERO,
            load: LoadMeter::default(),
        }
    }

    /// The time on the peer's clock, which never goes back.
    pub(super) fn clock(&self, now: Time) -> Time {
        Time::from_micros(now.max(self.reached).as_micros() - self.born.as_micros())
    }

    /// Whether to ignore the input: the peer has departed, or the timer was replaced by an earlier one.
    pub(super) fn is_obsolete(&self, input: &HostInput) -> bool {
        self.departed || matches!(input, HostInput::Timer(set_for) if *set_for != self.timer)
    }
}

impl Simulation {
    /// Carries out one task, from now until the time returned.
    pub(super) fn perform(&mut self, number: usize, input: HostInput) -> Time {
        match input {
            HostInput::Join => self.join(number),
            HostInput::Rejoin => self.start_peer(number),
            HostInput::Move => self.move_on(number),
            HostInput::Chat(due) => self.chat(number, due),
            HostInput::Quit => self.quit(number),
            input => return self.now + self.pass_to_peer(number, input),
        }
        self.now
    }

    /// Returns what it cost.
    fn pass_to_peer(&mut self, number: usize, input: HostInput) -> Duration {
        let (now, host) = (self.now, &mut self.hosts[number]);
        let clock = host.clock(now);
        let Some(peer) = host.peer.as_mut() else { return Duration::ZERO };
        match input {
            HostInput::Packet(link, _, bytes) if host.links.contains_key(&link) => {
                peer.handle_packet(clock, link, &bytes);
                return self.costs.packet;
            }
            HostInput::Timer(_) => {
                host.timer = Time::NEVER;
                if peer.poll_timeout() <= clock {
                    host.timer_allowed = now + TIMER_GAP;
                    peer.handle_timeout(clock);
                }
            }
            HostInput::LagProbe(due) => {
                peer.handle_lag(clock, now - due);
                if due >= host.frozen_until {
                    self.traffic.worst_lag = self.traffic.worst_lag.max(now - due);
                }
                let upkeep = self.costs.link_second * host.links.len() as u32 / LAG_PROBES_PER_SECOND;
                self.probe_lag(number);
                return upkeep;
            }
            HostInput::LinkOpen(link) if host.links.contains_key(&link) => {
                peer.handle_link_open(clock, link);
                return self.costs.link;
            }
            HostInput::LinkClosed(link) if host.links.contains_key(&link) => peer.handle_link_closed(clock, link),
            HostInput::Congestion(link, full) if host.links.contains_key(&link) => {
                peer.handle_congestion(clock, link, full);
            }
            HostInput::Loader(socket, event) if host.socket == Some(socket) => match event {
                SocketEvent::Open => peer.handle_loader_open(clock),
                SocketEvent::Frame(bytes) => {
                    peer.handle_loader_frame(clock, &bytes);
                    return self.costs.packet;
                }
                SocketEvent::Closed => {
                    host.socket = None;
                    peer.handle_loader_closed(clock);
                }
            },
            _ => {}
        }
        Duration::ZERO
    }

    /// Drains the inbox for one slice from `start` and carries out the actions. Returns the time at which that ends,
    /// and whether there is a backlog.
    pub(super) fn drain(&mut self, number: usize, start: Time) -> (Time, bool) {
        let Some(mut peer) = self.hosts[number].peer.take() else { return (start, false) };
        let mut now = self.hand_events(number, &mut peer, start);
        while now < start + SLICE && peer.drain_one(self.hosts[number].clock(now)) {
            let cost = self.costs.message + self.costs.listed_position * peer.take_listed_positions();
            now = self.hand_events(number, &mut peer, now + cost);
        }
        while let Some(action) = peer.poll_action(self.hosts[number].clock(now)) {
            if matches!(action, Action::Send { .. } | Action::SendLoader(_)) {
                now += self.costs.packet;
            }
            self.act(number, &mut peer, now, action);
        }
        now = self.hand_events(number, &mut peer, now);
        while let Some(sample) = peer.poll_round_trip() {
            self.recorder.round_trip(sample);
        }

        let host = &mut self.hosts[number];
        let due = (host.born + (peer.poll_timeout() - Time::ZERO)).max(host.timer_allowed).max(now);
        let backlog = peer.has_backlog();
        (host.peer, host.reached) = (Some(peer), now);
        if due < host.timer {
            host.timer = due;
            self.deliver(due, number, HostInput::Timer(due));
        }
        (now, backlog)
    }

    fn act(&mut self, number: usize, peer: &mut Peer, now: Time, action: Action) {
        let signal = match action {
            Action::Send { link, channel, bytes } => return self.send_packet(number, now, link, channel, bytes),
            Action::Close { link } => return self.close_link(number, now, link),
            Action::ConnectLoader => return self.connect_loader(number, now),
            Action::SendLoader(bytes) => return self.send_to_loader(number, now, Some(bytes)),
            Action::CloseLoader => return self.send_to_loader(number, now, None),
            Action::Dial { link, .. } => self.start_link(number, link, true).map(|text| (link, text)),
            Action::Answer { link, .. } => self.start_link(number, link, false).map(|text| (link, text)),
            Action::Signal { link, text } => self.take_signal(number, now, link, &text).map(|text| (link, text)),
        };
        if let Some((link, text)) = signal {
            peer.handle_signal(self.hosts[number].clock(now), link, text);
        }
    }

    /// Returns when the application is done with them.
    fn hand_events(&mut self, number: usize, peer: &mut Peer, mut now: Time) -> Time {
        while let Some(event) = peer.poll_event() {
            match &event {
                Event::Update(_) => {}
                Event::Enter(avatar) | Event::Exit(avatar) => {
                    let other = *self.numbers.get(&avatar.id).expect("a peer lists only avatars that exist");
                    let listed = matches!(event, Event::Enter(_));
                    self.queue.push(now, SimEvent::Listed { observer: number as u32, other, listed });
                }
                Event::JoinFailed(_) => {
                    self.traffic.failed_joins += 1;
                    self.deliver(now + REJOIN_DELAY, number, HostInput::Rejoin);
                }
                _ => {}
            }
            match event {
                Event::Enter(_) | Event::Update(_) => now += self.costs.update,
                Event::Exit(_) => {}
                _ if self.chatting.as_mut().is_some_and(|chatting| chatting.takes(now, number, &event)) => {}
                other if self.notes_furniture(now, number, &other) => {}
                other => self.hosts[number].events.push((now, other)),
            }
        }
        now
    }

    fn join(&mut self, number: usize) {
        let Waypoint { position, aoi, .. } = self.hosts[number].place;
        self.world.check_position(position).expect("a script starts inside its world");
        self.recorder.event(self.now, number, EventKind::Join { position, aoi: aoi.unwrap_or(self.world.aoi) });
        self.start_peer(number);
        self.probe_lag(number);
        self.start_chatting(number);
        self.plan_next_step(number);
    }

    fn start_peer(&mut self, number: usize) {
        let host = &mut self.hosts[number];
        let settings = Settings {
            world: self.world.name.clone(),
            position: Some(host.place.position),
            aoi: host.place.aoi,
            ..self.settings.clone()
        };
        let peer = Peer::new(settings, self.rng.random(), Time::ZERO);
        self.numbers.insert(peer.id(), number as u32);
        (host.id, host.born, host.socket) = (Some(peer.id()), self.now, None);
        host.peer = Some(Box::new(peer));
    }

    fn probe_lag(&mut self, number: usize) {
        let due = self.now + Duration::from_secs(1) / LAG_PROBES_PER_SECOND;
        self.deliver(due, number, HostInput::LagProbe(due));
    }

    fn plan_next_step(&mut self, number: usize) {
        let host = &mut self.hosts[number];
        host.next_move = host.script.next_move().filter(|waypoint| waypoint.at <= host.script.quit);
        let (at, step) =
            host.next_move.map_or((host.script.quit, HostInput::Quit), |waypoint| (waypoint.at, HostInput::Move));
        self.deliver(at.max(self.now), number, step);
    }

    fn move_on(&mut self, number: usize) {
        let host = &mut self.hosts[number];
        let clock = host.clock(self.now);
        let (Some(waypoint), Some(peer)) = (host.next_move, host.peer.as_mut()) else { return };
        let Waypoint { position, aoi, .. } = waypoint;
        if self.costs.reports_load {
            peer.handle_cpu_load(clock, host.load.read(self.now, &self.processors[host.processor]));
        }
        let resized = aoi.map_or(Ok(()), |aoi| peer.set_aoi(clock, aoi));
        match resized.and(peer.move_to(clock, position, &[])) {
            // A peer whose join failed is closed until the application tries again.
            Ok(()) | Err(MoveError::Closed) => {}
            Err(error) => panic!("the script of avatar {} does not fit its world: {error}", host.script.name),
        }
        let step = host.place.position.distance(position).min(self.world.aoi / 2.0);
        host.place = Waypoint { aoi: aoi.or(host.place.aoi), ..waypoint };
        self.recorder.event(self.now, number, EventKind::Move { position, aoi });
        self.move_furniture(number, step);
        self.plan_next_step(number);
    }

    fn quit(&mut self, number: usize) {
        self.read_peer(number);
        let host = &mut self.hosts[number];
        let clock = host.clock(self.now);
        if let Some(peer) = &mut host.peer {
            peer.leave(clock);
        }
        self.drain(number, self.now);
        self.depart(number, EventKind::Quit);
    }

    /// Links that it has not closed stay open at the other end, and carry nothing.
    pub(super) fn depart(&mut self, number: usize, how: EventKind) {
        self.recorder.event(self.now, number, how);
        let host = &mut self.hosts[number];
        (host.departed, host.peer, host.socket) = (true, None, None);
        for link in std::mem::take(&mut host.links).into_keys() {
            self.uplinks.close_link(number, self.now, link);
        }
    }
}
