//! The monitor's state, with no I/O, clock or thread of its own.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
    time::Duration,
};

use nearmesh_figures::{AvatarId, PeerCost, Rules, Summary, Tally};
use nearmesh_lobby::{LobbyCounters, LobbyOutput};
use nearmesh_overlay::{PeerId, Time, World, report::Report};

use super::{
    departures::Departures,
    frame::{Frame, Holdings, PeerFrame, PeerState, Point, RouteCounts, Totals, WorldStatus},
    member::{CLOCK_ERROR, MonitoredPeer},
    replay::Replay,
    timeline::Timeline,
    trouble::troubles,
    window::Window,
};

/// How far scoring runs behind the present: the longest time between two reports, and as much again for the way here.
pub(super) const DELAY_SECONDS: f64 = 2.5;
/// Ticks that come a little early still count, or a once-a-second timer would lose every other one.
const SHORTEST_TICK: f64 = 0.9;
const HISTORY_POINTS: usize = 600;

pub(super) struct Tracker {
    world: Arc<World>,
    began: Option<Time>,
    last_tick: f64,
    frames: u64,
    members: HashMap<PeerId, MonitoredPeer>,
    departures: Departures,
    timeline: Timeline,
    pub(super) replay: Replay,
    /// What reports have added since the last tick.
    reported: Tally,
    window: Window,
    history: VecDeque<Point>,
    pub(super) totals: Totals,
}

impl Tracker {
    pub(super) fn new(world: World) -> Self {
        Self {
            replay: Replay::new(world.aoi),
            world: Arc::new(world),
            began: None,
            last_tick: 0.0,
            frames: 0,
            members: HashMap::new(),
            departures: Departures::default(),
            timeline: Timeline::default(),
            reported: Tally::default(),
            window: Window::default(),
            history: VecDeque::new(),
            totals: Totals::default(),
        }
    }

    pub(super) fn handle(&mut self, now: Time, news: LobbyOutput) {
        let t = self.seconds(now);
        match news {
            LobbyOutput::Joined(id) => {
                self.departures.remove(id);
                self.members.entry(id).or_insert_with(|| MonitoredPeer::new(t)).dropped = None;
            }
            LobbyOutput::Subject(id, subject) => {
                if let Some(member) = self.members.get_mut(&id).filter(|_| self.world.monitor) {
                    member.subject = Some(subject.into());
                }
            }
            LobbyOutput::Report(id, bytes) => self.read(now, id, &bytes),
            LobbyOutput::Left(id) => {
                self.see_off(id, PeerState::Left);
                self.timeline.leave(id, t);
            }
            LobbyOutput::Dropped(id) => _ = self.members.entry(id).and_modify(|member| member.dropped = Some(t)),
            LobbyOutput::Send { .. } | LobbyOutput::Close(_) => {}
        }
    }

    /// Scores another second. False if it is too soon for that.
    pub(super) fn tick(&mut self, now: Time) -> bool {
        let t = self.seconds(now);
        if t < self.last_tick {
            // The system's clock was set back. Carry on from here, rather than wait until it has caught up.
            self.began = Some(now - Duration::from_secs_f64(self.last_tick));
        }
        if t < self.last_tick + SHORTEST_TICK {
            return false;
        }
        self.last_tick = t;
        let linger = Rules::default().linger;
        let is_lost = |member: &MonitoredPeer| member.dropped.is_some_and(|dropped| t >= dropped + linger);
        let lost: Vec<_> = self.members.iter().filter(|(_, member)| is_lost(member)).map(|(&id, _)| id).collect();
        lost.into_iter().for_each(|id| self.see_off(id, PeerState::Lost));
        self.members.values_mut().for_each(|member| member.forget_old_readings(t));
        self.departures.forget_old(t);

        let horizon = t - DELAY_SECONDS;
        let clock_error = |id| self.members.get(&id).map_or(*CLOCK_ERROR.end(), |member| member.clock_error);
        self.timeline.advance(horizon).for_each(|deed| self.replay.play(deed, clock_error));
        let scorer = &mut self.replay.scorer;
        scorer.advance(horizon);
        self.window.note_misses(horizon, scorer.misses(), scorer.ended_misses());

        let (mut tally, rings) = self.replay.cut(horizon);
        tally += &std::mem::take(&mut self.reported);
        let score = &mut tally.scores[0];
        if horizon < linger {
            // After a restart, peers list others that have not yet found their way back to the loader.
            (score.listed, score.ghosted) = (0.0, 0.0);
        }
        self.totals.due_seconds += score.due;
        self.totals.missed_seconds += score.missed;
        self.window.push(horizon, tally, rings);
        true
    }

    /// The next frame.
    pub(super) fn frame(&mut self, lobby: LobbyCounters, holdings: Holdings) -> Frame {
        let mut misses: HashMap<AvatarId, u32> = HashMap::new();
        self.replay.scorer.misses().for_each(|miss| *misses.entry(miss.id).or_default() += 1);
        let (mut peers, mut costs) = (Vec::with_capacity(self.members.len()), Vec::new());
        for (&id, member) in &self.members {
            let misses = misses.get(&id.to_u64()).copied().unwrap_or(0);
            let peer = self.peer_frame(id, member, self.state(id, member, misses), misses);
            let supernode = peer.current().is_some_and(|report| report.stats.supernode);
            costs.extend(member.cost().map(|cost| PeerCost { supernode, ..cost }));
            peers.push(peer);
        }
        peers.sort_unstable_by_key(|peer| peer.id);

        let mut summary = Summary::new(self.world.method, &self.window.tally(), &costs);
        summary.peers = peers.len();
        self.frames += 1;
        if self.history.len() == HISTORY_POINTS {
            self.history.pop_front();
        }
        let in_trouble = peers.iter().filter(|peer| !peer.troubles.is_empty()).count();
        self.history.push_back(Point::new(self.frames, self.last_tick, &summary, in_trouble));
        Frame {
            number: self.frames,
            world: self.world.clone(),
            status: self.status(summary, &peers, holdings),
            peers,
            departed: self.departures.frames(self.last_tick),
            misses: self.window.misses(),
            rings: self.window.rings(),
            history: self.history.iter().copied().collect(),
            totals: self.totals,
            lobby,
        }
    }

    fn seconds(&mut self, time: Time) -> f64 {
        (time - *self.began.get_or_insert(time)).as_secs_f64()
    }

    fn read(&mut self, now: Time, id: PeerId, bytes: &[u8]) {
        self.totals.reports += 1;
        let report = Report::decode(bytes, &self.world).ok().filter(|_| self.members.contains_key(&id));
        let Some(mut report) = report else {
            self.totals.refused_reports += 1;
            return;
        };
        let (made, arrived) = (self.seconds(report.clock.min(now)), self.seconds(now));
        let transit = (now - report.clock).max(report.clock - now).as_secs_f64();
        self.totals.dropped_reports += u64::from(!self.timeline.add(id, made, &mut report));
        self.members.entry(id).and_modify(|member| member.read(arrived, transit, report, &mut self.reported));
    }

    fn see_off(&mut self, id: PeerId, state: PeerState) {
        if let Some(member) = self.members.remove(&id).filter(|_| self.world.monitor) {
            self.departures.add(member.heard, self.peer_frame(id, &member, state, 0));
        }
    }

    fn state(&self, id: PeerId, member: &MonitoredPeer, misses: u32) -> PeerState {
        let expected = self.world.monitor && self.last_tick > member.joined + DELAY_SECONDS;
        let lapsed = member.dropped.is_some() || (expected && !self.timeline.is_current(id));
        match (self.replay.scorer.observes(id.to_u64()), misses) {
            _ if lapsed || self.replay.is_set_aside(id) => PeerState::Silent,
            (false, _) => PeerState::Unscored,
            (true, 0) => PeerState::Aware,
            (true, _) => PeerState::Missing,
        }
    }

    fn peer_frame(&self, id: PeerId, member: &MonitoredPeer, state: PeerState, misses: u32) -> PeerFrame {
        let scorer = &self.replay.scorer;
        let position = scorer.position(id.to_u64()).or(member.report.as_ref().map(|report| report.position));
        let ground = position.map(|position| {
            let ([first, second, _], origin) = (self.world.to_local(position), self.world.origin);
            [first + origin[0], second + origin[1]]
        });
        PeerFrame {
            id,
            subject: member.subject.clone(),
            state,
            troubles: troubles(state, member, self.replay.is_set_aside(id)),
            age: (self.last_tick - member.heard).max(0.0),
            ground,
            misses,
            discard_rate: member.discard_rate,
            report: member.report.clone(),
        }
    }

    fn status(&self, summary: Summary, peers: &[PeerFrame], holdings: Holdings) -> WorldStatus {
        let count = |state| peers.iter().filter(|peer| peer.state == state).count();
        let reports = || peers.iter().filter_map(PeerFrame::current);
        let mut routes = RouteCounts::default();
        reports().for_each(|report| routes.add(report));
        WorldStatus {
            name: self.world.name.clone(),
            monitor: self.world.monitor,
            summary,
            silent: count(PeerState::Silent),
            scored: count(PeerState::Aware) + count(PeerState::Missing),
            saturated: reports().filter(|report| report.stats.saturated).count(),
            missed_pairs: peers.iter().map(|peer| peer.misses as usize).sum(),
            routes,
            holdings,
        }
    }
}
