//! The monitor's state, with no I/O, clock or thread of its own.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
    time::Duration,
};

use nearmesh_figures::{PeerCost, Rules, Summary, Tally};
use nearmesh_lobby::{LoaderId, LobbyCounters, LobbyOutput};
use nearmesh_overlay::{PeerId, Time, World, report::Report};

use super::{
    census::{Census, Roll},
    departures::Departures,
    frame::{Frame, Holdings, PeerFrame, PeerState, Point, Totals, WorldStatus, counters},
    member::{CLOCK_ERROR, MonitoredPeer},
    replay::{Replay, Verdict},
    sharing::{Heard, Sharing},
    timeline::{Account, Timeline},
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
    /// Only where several loaders serve the world.
    pub(super) sharing: Option<Sharing>,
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
            sharing: None,
        }
    }

    pub(super) fn with_siblings(self) -> Self {
        Self { sharing: Some(Sharing::new(self.world.clone())), ..self }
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
                match (&mut self.sharing, self.began) {
                    (Some(sharing), Some(began)) => sharing.leave(now, id, (&mut self.timeline, began)),
                    _ => self.timeline.leave(id, t),
                }
                self.see_off(id, PeerState::Left);
            }
            LobbyOutput::Dropped(id) => _ = self.members.entry(id).and_modify(|member| member.dropped = Some(t)),
            LobbyOutput::Elsewhere(id) => {
                self.dismiss(id);
                self.departures.remove(id);
            }
            LobbyOutput::Send { .. } | LobbyOutput::Close(_) | LobbyOutput::Note { .. } => {}
        }
    }

    /// Takes in what a sibling's monitor has sent.
    pub(super) fn handle_post(&mut self, now: Time, from: LoaderId, bytes: &[u8]) {
        let scoring = (&mut self.timeline, *self.began.get_or_insert(now));
        match self.sharing.as_mut().map(|sharing| sharing.handle_post(now, from, bytes, scoring)) {
            Some(Heard::Reports { dropped }) => self.totals.dropped_reports += dropped,
            Some(Heard::RollWanted) => {
                let (roll, _) = self.roll();
                self.sharing.iter_mut().for_each(|sharing| sharing.send_roll(&[from], &roll));
            }
            Some(Heard::Other) | None => {}
        }
    }

    /// Scores another second. False if it is too soon for that.
    pub(super) fn tick(&mut self, now: Time) -> bool {
        let t = self.seconds(now);
        if t < self.last_tick {
            // The system's clock was set back. Carry on from here, rather than wait until it has caught up.
            self.began = Some(now - Duration::from_secs_f64(self.last_tick));
        }
        match self.sharing {
            Some(_) if now.as_secs_f64() as u64 > self.frames => self.frames = now.as_secs_f64() as u64,
            None if t >= self.last_tick + SHORTEST_TICK => {}
            _ => return false,
        }
        self.last_tick = t;
        let linger = Rules::default().linger;
        let is_lost = |member: &MonitoredPeer| member.dropped.is_some_and(|dropped| t >= dropped + linger);
        let lost: Vec<_> = self.members.iter().filter(|(_, member)| is_lost(member)).map(|(&id, _)| id).collect();
        lost.into_iter().for_each(|id| self.see_off(id, PeerState::Lost));
        self.members.values_mut().for_each(|member| member.forget_old_readings(t));
        self.departures.forget_old(t);

        let horizon = t - DELAY_SECONDS;
        let clock_error = |id| {
            let own = self.members.get(&id).map(|member| member.clock_error);
            own.or_else(|| self.sharing.as_ref()?.clock_error(id)).unwrap_or(*CLOCK_ERROR.end())
        };
        self.timeline.advance(horizon).for_each(|deed| self.replay.play(deed, clock_error));
        let scorer = &mut self.replay.scorer;
        scorer.advance(horizon);
        self.window.note_misses(horizon, scorer.misses(), scorer.ended_misses());

        let (mut tally, mut rings) = self.replay.cut(horizon);
        tally += &std::mem::take(&mut self.reported);
        let score = &mut tally.scores[0];
        if horizon < linger || self.sharing.as_ref().is_some_and(|sharing| sharing.may_lack_avatars(now)) {
            // After a restart, peers list others that have not yet found their way back to the loader.
            (score.listed, score.ghosted) = (0.0, 0.0);
        }
        if let Some(sharing) = &mut self.sharing {
            sharing.send_verdicts(now, &self.timeline, |id| self.replay.verdict(id));
            (tally, rings) = sharing.pool_second((tally, rings));
        }
        self.totals.due_seconds += tally.scores[0].due;
        self.totals.missed_seconds += tally.scores[0].missed;
        self.window.push(horizon, tally, rings);
        true
    }

    /// The next frame.
    pub(super) fn frame(&mut self, mut lobby: LobbyCounters, mut holdings: Holdings) -> Frame {
        let ((mut roll, costs), mut totals) = (self.roll(), self.totals);
        let mut census = Census::new(&roll.peers, &costs);
        let now = self.time(self.last_tick);
        let (t, is_whole) = if let Some(sharing) = &mut self.sharing {
            let mut counters = counters(&mut totals, &mut lobby, &mut holdings);
            (self.frames as f64, sharing.pool_peers(now, &mut census, &mut roll, &mut counters))
        } else {
            self.frames += 1;
            (self.last_tick, true)
        };
        roll.peers.sort_unstable_by_key(|peer| peer.id);

        let Census { peers, in_trouble, silent, scored, saturated, missed_pairs, routes, costs } = census;
        let mut summary = Summary::with_costs(self.world.method, &self.window.tally(), &costs);
        summary.peers = peers;
        if self.history.len() == HISTORY_POINTS {
            self.history.pop_front();
        }
        // A shared monitor has no time for its first frame, which comes before any tick.
        self.history.extend((self.frames > 0).then(|| Point::new(self.frames, t, &summary, in_trouble)));
        let (name, monitor) = (self.world.name.clone(), self.world.monitor);
        let loaders = self.sharing.as_ref().map_or(1, Sharing::loaders);
        Frame {
            number: self.frames,
            world: self.world.clone(),
            status: WorldStatus {
                name,
                monitor,
                loaders,
                summary,
                silent,
                scored,
                saturated,
                missed_pairs,
                routes,
                holdings,
            },
            peers: roll.peers,
            is_whole,
            departed: roll.departed,
            misses: roll.misses,
            rings: self.window.rings(),
            history: self.history.iter().copied().collect(),
            totals,
            lobby,
        }
    }

    /// This loader's own peers.
    fn roll(&self) -> (Roll, Vec<PeerCost>) {
        let (mut peers, mut costs) = (Vec::with_capacity(self.members.len()), Vec::new());
        for (&id, member) in &self.members {
            let verdict = self.verdict(id);
            let peer = self.peer_frame(id, member, self.state(id, member, verdict), verdict);
            let supernode = peer.current().is_some_and(|report| report.stats.supernode);
            costs.extend(member.cost().map(|cost| PeerCost { supernode, ..cost }));
            peers.push(peer);
        }
        (Roll { peers, departed: self.departures.frames(self.last_tick), misses: self.window.misses() }, costs)
    }

    fn seconds(&mut self, time: Time) -> f64 {
        (time - *self.began.get_or_insert(time)).as_secs_f64()
    }

    fn time(&self, seconds: f64) -> Time {
        self.began.unwrap_or_default() + Duration::from_secs_f64(seconds.max(0.0))
    }

    fn read(&mut self, now: Time, id: PeerId, bytes: &[u8]) {
        self.totals.reports += 1;
        let (arrived, began) = (self.seconds(now), self.time(0.0));
        let Some((mut report, member)) = Report::decode(bytes, &self.world).ok().zip(self.members.get_mut(&id)) else {
            self.totals.refused_reports += 1;
            return;
        };
        let (made, account) = (report.clock.min(now), Account::take_from(&mut report));
        let transit = (now - report.clock).max(report.clock - now).as_secs_f64();
        member.read(arrived, transit, report, &mut self.reported);
        let is_taken = match &mut self.sharing {
            Some(sharing) => sharing.add(id, made, member.clock_error, account, (&mut self.timeline, began)),
            None => self.timeline.add(id, (made - began).as_secs_f64(), account),
        };
        self.totals.dropped_reports += u64::from(!is_taken);
    }

    fn see_off(&mut self, id: PeerId, state: PeerState) {
        let verdict = Verdict { misses: 0, ..self.verdict(id) };
        if let Some(member) = self.dismiss(id).filter(|_| self.world.monitor) {
            self.departures.add(member.heard, self.peer_frame(id, &member, state, verdict));
        }
    }

    fn dismiss(&mut self, id: PeerId) -> Option<MonitoredPeer> {
        self.sharing.iter_mut().for_each(|sharing| sharing.forget(id));
        self.members.remove(&id)
    }

    fn verdict(&self, id: PeerId) -> Verdict {
        let own = self.replay.verdict(id);
        self.sharing.as_ref().filter(|_| !own.is_decided()).and_then(|sharing| sharing.verdict(id)).unwrap_or(own)
    }

    fn state(&self, id: PeerId, member: &MonitoredPeer, verdict: Verdict) -> PeerState {
        let expected = self.world.monitor && self.last_tick > member.joined + DELAY_SECONDS;
        let is_current = match &self.sharing {
            Some(sharing) => sharing.reported_at(id) >= Some(self.time(self.last_tick - DELAY_SECONDS)),
            None => self.timeline.is_current(id),
        };
        match (verdict.observes, verdict.misses) {
            _ if member.dropped.is_some() || (expected && !is_current) || verdict.is_set_aside => PeerState::Silent,
            (false, _) => PeerState::Unscored,
            (true, 0) => PeerState::Aware,
            (true, _) => PeerState::Missing,
        }
    }

    fn peer_frame(&self, id: PeerId, member: &MonitoredPeer, state: PeerState, verdict: Verdict) -> PeerFrame {
        let position = verdict.position.or(member.report.as_ref().map(|report| report.position));
        let ground = position.map(|position| {
            let ([first, second, _], origin) = (self.world.to_local(position), self.world.origin);
            [first + origin[0], second + origin[1]]
        });
        PeerFrame {
            id,
            subject: member.subject.clone(),
            state,
            troubles: troubles(state, member, verdict.is_set_aside),
            age: (self.last_tick - member.heard).max(0.0),
            ground,
            misses: verdict.misses,
            discard_rate: member.discard_rate,
            report: member.report.clone(),
        }
    }
}
