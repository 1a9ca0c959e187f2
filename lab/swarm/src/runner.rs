//! Takes real peers through their scripts, and records what they see.

use std::{cmp::Reverse, collections::BinaryHeap, ops::ControlFlow, thread, time::Duration};

use nearmesh::{
    MoveError, Peer, PeerId, World,
    internal::{self, Hub},
};
use nearmesh_figures::EventKind;
use nearmesh_overlay::Time;
use nearmesh_sim::{Plan, Recorder, Script, TraceSink, Waypoint};
use rustc_hash::FxHashMap;
use tokio::{runtime::Handle, task::JoinSet};
use tracing::info;

use crate::{
    Failure, Report, Stage, Swarm,
    chatting::Chatting,
    machine::Cores,
    member::{self, Journal, Observation},
};

const WATCH_PERIOD: Duration = Duration::from_millis(100);
/// A newcomer opens a dozen links at 10 ms of CPU each, so this pace can fill two cores.
const JOIN_GAP: Duration = Duration::from_millis(50);
const HYBRID_JOIN_GAP: Duration = Duration::from_millis(20);
/// While more than this share of the cores is busy, the next join waits, for this long at most.
const BUSY_SHARE: f64 = 0.75;
const LONGEST_JOIN_GAP: Duration = Duration::from_millis(300);
/// Joins that may be under way at once.
const MOST_JOINING: usize = 8;
/// Peers have settled once fewer than this share of them open a link in a second.
const SETTLED_SHARE: f64 = 0.05;
const SETTLING_SECONDS: std::ops::RangeInclusive<u32> = 3..=15;

/// Why the runner stops before the end.
enum EarlyStop {
    Asked,
    Failed(Failure),
}

enum ScriptStep {
    Join,
    Move(Waypoint),
    Quit,
}

struct ScriptedPeer {
    script: Script,
    next: ScriptStep,
    peer: Option<(Peer, PeerId)>,
}

pub(crate) struct Runner {
    swarm: Swarm,
    world: World,
    hub: Option<Hub>,
    /// The plan's start and end.
    start: Option<Time>,
    end: Time,
    /// One instant on the plan's clock and on the run's.
    alignment: (Time, Time),
    now: Time,
    stage: Stage,
    next_watch: Time,
    members: Vec<ScriptedPeer>,
    numbers: FxHashMap<PeerId, usize>,
    joined: usize,
    agenda: BinaryHeap<Reverse<(Time, usize)>>,
    journal: Journal,
    recorder: Recorder,
    chatting: Option<Chatting>,
    cores: Cores,
    departures: JoinSet<()>,
}

type Watch<'a> = &'a mut dyn FnMut(Stage) -> ControlFlow<()>;

impl Runner {
    pub(crate) fn new(swarm: Swarm, world: World, plan: Plan, trace: Option<TraceSink>) -> Self {
        Self {
            // No seed makes a real run repeatable, so any will do for the views.
            recorder: Recorder::new(&world, &plan, &swarm.scoring, 0, trace),
            chatting: None,
            hub: swarm.hybrid.then(Hub::default),
            swarm,
            world,
            start: plan.start,
            end: plan.end,
            alignment: (Time::ZERO, Time::ZERO),
            now: Time::ZERO,
            stage: Stage::Settling,
            next_watch: Time::ZERO,
            members: plan
                .scripts
                .into_iter()
                .map(|script| ScriptedPeer { script, next: ScriptStep::Join, peer: None })
                .collect(),
            numbers: FxHashMap::default(),
            joined: 0,
            agenda: BinaryHeap::new(),
            journal: Journal::new(),
            cores: Cores::start(),
            departures: JoinSet::new(),
        }
    }

    /// Returns once every peer has said goodbye.
    pub(crate) fn run(mut self, mut watch: impl FnMut(Stage) -> ControlFlow<()>) -> Report {
        let halt = self.run_plan(&mut watch).err();
        self.read_peers();
        let (machine, mut outcome) = (self.cores.read(), self.recorder.finish(self.now));
        if let Some(chatting) = self.chatting {
            chatting.ledger.finish(self.now, &mut outcome);
        }
        for (peer, _) in self.members.into_iter().filter_map(|member| member.peer) {
            self.departures.spawn(peer.leave());
        }
        Handle::current().block_on(self.departures.join_all());
        let complete = halt.is_none();
        let failure = if let Some(EarlyStop::Failed(failure)) = halt { Some(failure) } else { None };
        Report { outcome, machine, complete, failure }
    }

    fn run_plan(&mut self, watch: Watch) -> Result<(), EarlyStop> {
        if let Some(start) = self.start {
            self.recorder.reschedule(Time::NEVER, Time::NEVER);
            self.join_all_peers(watch)?;
            self.settle(watch)?;
            self.alignment = (start, self.now);
            self.recorder.reschedule(self.now, self.on_run_clock(self.end));
        }
        (0..self.members.len()).for_each(|number| self.plan_next_step(number));
        self.chatting = self.swarm.chatter.map(|chatter| Chatting::new(chatter, self.members.len(), self.now));
        let end = self.on_run_clock(self.end);
        let length = if end == Time::NEVER { end } else { Time::ZERO + (end - self.alignment.1) };
        self.stage = Stage::Moving { now: Time::ZERO, end: length, newest: None };
        while let Some(Reverse((at, number))) = self.agenda.pop().filter(|Reverse((at, _))| *at < end) {
            self.wait_until(at, watch)?;
            self.take_step(number)?;
            self.plan_next_step(number);
        }
        self.wait_until(end, watch)
    }

    fn join_all_peers(&mut self, watch: Watch) -> Result<(), EarlyStop> {
        let peers = self.members.len();
        let gap = if self.swarm.hybrid { HYBRID_JOIN_GAP } else { JOIN_GAP };
        let (mut started, mut latest) = (0, Time::ZERO);
        while self.joined < peers {
            self.stage = Stage::Joining { joined: self.joined, peers };
            self.wait_until(self.now + gap, watch)?;
            let machine = self.cores.read();
            let busy = machine.saturated || machine.cores_used > BUSY_SHARE * machine.cores as f64;
            if started < peers.min(self.joined + MOST_JOINING) && (!busy || self.now - latest > LONGEST_JOIN_GAP) {
                self.take_step(started)?;
                (started, latest) = (started + 1, self.now);
            }
        }
        info!("all {peers} peers have joined");
        Ok(())
    }

    fn settle(&mut self, watch: Watch) -> Result<(), EarlyStop> {
        self.stage = Stage::Settling;
        let mut opened = 0;
        for second in 1..=*SETTLING_SECONDS.end() {
            self.wait_until(self.now + Duration::from_secs(1), watch)?;
            let before = std::mem::replace(&mut opened, self.peers().map(|peer| peer.stats().links_opened).sum());
            if SETTLING_SECONDS.contains(&second)
                && (opened - before) as f64 <= SETTLED_SHARE * self.members.len() as f64
            {
                break;
            }
        }
        Ok(())
    }

    /// Records, samples and reports until `limit`.
    fn wait_until(&mut self, limit: Time, watch: Watch) -> Result<(), EarlyStop> {
        loop {
            self.catch_up()?;
            let (cut, view) = (self.recorder.next_cut(), self.recorder.next_view());
            let chat = self.chatting.as_ref().map_or(Time::NEVER, Chatting::due);
            let next = cut.min(view).min(chat).min(self.next_watch).min(limit);
            if next > self.now {
                thread::sleep(next - self.now);
            } else if next == limit {
                return Ok(());
            } else if next == cut {
                self.cut();
            } else if next == view {
                self.take_view();
            } else if next == chat {
                self.chat();
            } else {
                self.report(watch)?;
            }
        }
    }

    fn report(&mut self, watch: Watch) -> Result<(), EarlyStop> {
        self.next_watch = self.now + WATCH_PERIOD;
        if let Stage::Moving { now, newest, .. } = &mut self.stage {
            *now = Time::ZERO + (self.now - self.alignment.1);
            *newest = self.recorder.iterations().last().copied();
        }
        if watch(self.stage).is_break() || self.recorder.trace_failed() { Err(EarlyStop::Asked) } else { Ok(()) }
    }

    /// Reads the clock, and records what the applications were told until then.
    fn catch_up(&mut self) -> Result<(), EarlyStop> {
        let entries;
        (self.now, entries) = self.journal.take();
        for (at, number, note) in entries {
            let (other, kind): (_, fn(u64) -> EventKind) = match note {
                Observation::Enter(other) => (other, EventKind::Enter),
                Observation::Exit(other) => (other, EventKind::Exit),
                Observation::Message(from, message) => {
                    if let Some(chatting) = self.chatting.as_mut().filter(|_| self.numbers.contains_key(&from)) {
                        chatting.ledger.note_arrival(at, number, message);
                    }
                    continue;
                }
                // An avatar with a short life may have quit before it got in.
                Observation::Joined(Err(error)) if self.members[number].peer.is_some() => {
                    return Err(EarlyStop::Failed(Failure::Join(self.members[number].script.name.clone(), error)));
                }
                Observation::Joined(_) => {
                    self.joined += 1;
                    continue;
                }
            };
            // Where tabs and other strangers really are is not known here, so they are not scored.
            if let Some(&other) = self.numbers.get(&other) {
                self.recorder.event(at, number, kind(other as u64));
            }
        }
        Ok(())
    }

    fn on_run_clock(&self, planned: Time) -> Time {
        if planned == Time::NEVER { planned } else { self.alignment.1 + (planned - self.alignment.0) }
    }

    fn plan_next_step(&mut self, number: usize) {
        let ScriptedPeer { script, next, peer } = &mut self.members[number];
        let at = match (&next, peer) {
            (ScriptStep::Join, None) => script.join.at,
            (_, None) => return,
            _ => {
                let waypoint = script.next_move().filter(|waypoint| waypoint.at <= script.quit);
                *next = waypoint.map_or(ScriptStep::Quit, ScriptStep::Move);
                waypoint.map_or(script.quit, |waypoint| waypoint.at)
            }
        };
        self.agenda.push(Reverse((self.on_run_clock(at), number)));
    }

    fn take_step(&mut self, number: usize) -> Result<(), EarlyStop> {
        let ScriptedPeer { script, next, peer } = &mut self.members[number];
        let kind = match (&*next, &*peer) {
            (ScriptStep::Move(Waypoint { position, aoi, .. }), Some((peer, _))) => {
                match aoi.map_or(Ok(()), |aoi| peer.set_aoi(aoi)).and(peer.move_to(*position)) {
                    // The journal is about to say why it is closed.
                    Ok(()) | Err(MoveError::Closed) => EventKind::Move { position: *position, aoi: *aoi },
                    Err(error) => return Err(EarlyStop::Failed(Failure::Move(script.name.clone(), error))),
                }
            }
            (_, Some((leaver, _))) => {
                self.recorder.reading(number, leaver.stats());
                self.departures.spawn(leaver.leave());
                *peer = None;
                EventKind::Quit
            }
            (_, None) => {
                let _core = self.cores.enter(number);
                let newcomer = member::start(&self.swarm, self.hub.clone(), &self.journal, number, script.join)
                    .map_err(|error| EarlyStop::Failed(Failure::Join(script.name.clone(), error)))?;
                let id = newcomer.id();
                self.numbers.insert(id, number);
                *peer = Some((newcomer, id));
                EventKind::Join { position: script.join.position, aoi: script.join.aoi.unwrap_or(self.world.aoi) }
            }
        };
        self.recorder.event(self.now, number, kind);
        Ok(())
    }

    fn take_view(&mut self) {
        if let Some((observer, other)) = self.recorder.pick_view(self.now)
            && let (Some((peer, _)), Some((_, id))) = (&self.members[observer].peer, &self.members[other].peer)
            && let Some(shown) = internal::avatar(peer, *id)
        {
            self.recorder.view(self.now, observer, other, &shown);
        }
    }

    fn chat(&mut self) {
        if let Some(chatting) = &mut self.chatting
            && let Some((peer, _)) = &self.members[chatting.take_turn(self.now)].peer
        {
            let receivers = peer.nearby().into_iter().filter_map(|avatar| self.numbers.get(&avatar.id).copied());
            chatting.broadcast(self.now, peer, receivers, self.recorder.is_counting());
        }
    }

    fn cut(&mut self) {
        self.read_peers();
        if !self.recorder.is_counting() {
            self.peers().for_each(internal::reset_peaks);
            self.cores.read();
        }
        self.recorder.cut(self.now);
    }

    fn peers(&self) -> impl Iterator<Item = &Peer> {
        self.members.iter().filter_map(|member| Some(&member.peer.as_ref()?.0))
    }

    fn read_peers(&mut self) {
        for (number, member) in self.members.iter().enumerate() {
            let Some((peer, _)) = &member.peer else { continue };
            self.recorder.reading(number, peer.stats());
            internal::take_round_trips(peer).into_iter().for_each(|sample| self.recorder.round_trip(sample));
        }
    }
}
