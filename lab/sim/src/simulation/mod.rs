//! Real peers and a real lobby, driven through their encoded bytes in virtual time.

mod chatting;
mod disk;
mod faults;
mod furniture;
mod host;
mod links;
mod loader;
mod paths;
mod processor;
mod reliable;
#[cfg(test)]
mod tests;
mod uplinks;

use std::{num::NonZeroU8, time::Duration};

use nearmesh_figures::{EventKind, Iteration};
use nearmesh_overlay::{Budgets, Event, Peer, PeerId, Settings, Time, World, store::ObjectRules};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rustc_hash::FxHashMap;

pub use self::uplinks::UplinkUsage;
use self::{
    chatting::Chatting,
    disk::Disk,
    furniture::Furniture,
    host::{Host, HostInput},
    links::PendingLink,
    loader::{SimulatedLoader, SocketId},
    paths::Paths,
    processor::Processor,
    uplinks::{Flow, Uplinks},
};
use crate::{Config, Cpu, Fault, Figures, Outcome, Recorder, Script, TraceSink, queue::Queue, streams};

/// What the network and the processors have seen since the run began, counted outside the peers.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct Traffic {
    /// Packets sent on links.
    pub packets: u64,
    /// Bytes in those packets, without headers.
    pub bytes: u64,
    /// Frames sent to the loader.
    pub loader_frames: u64,
    /// Links that opened.
    pub links_opened: u64,
    /// The most connections, open or opening, that one peer held at any instant.
    pub most_links: usize,
    /// Unreliable packets lost because too many waited for the receiver's processor.
    pub overflowed: u64,
    /// The longest that a peer's lag probe waited for its processor.
    pub worst_lag: Duration,
    /// The time that all processors together have worked.
    pub busy: Duration,
    /// Attempts to join that failed. The application tries again a second later.
    pub failed_joins: u64,
}

enum SimEvent {
    Input(u32, HostInput),
    /// A processor with work waiting is free again.
    ProcessorFree(u32),
    /// An `enter` or `exit`. It is queued because a processor can run ahead of the clock, and the recorder needs time order.
    Listed {
        observer: u32,
        other: u32,
        listed: bool,
    },
    /// The same for an object.
    ObjectListed {
        observer: u32,
        object: u32,
        listed: bool,
    },
    /// The loader's disk has taken the batch with this number.
    Written(u64),
    Handshake(Box<PendingLink>),
    /// A frame reaches the loader. `None` is the socket's close.
    AtLoader(SocketId, Option<Vec<u8>>),
    LoaderTimer,
    /// A peer sends again the reliable packet that its uplink dropped.
    Retransmit(u32, Flow),
    Fault(Box<Fault>),
    /// One peer goes and another comes.
    Churn,
    View,
}

/// A run that advances on request. Peers are numbered in the order of their scripts, and newcomers follow.
pub struct Simulation {
    now: Time,
    end: Time,
    queue: Queue<SimEvent>,
    rng: ChaCha8Rng,
    world: World,
    settings: Settings,
    costs: Cpu,
    hosts: Vec<Host>,
    /// Every id that a peer has had.
    numbers: FxHashMap<PeerId, u32>,
    processors: Vec<Processor>,
    paths: Paths,
    uplinks: Uplinks,
    loader: SimulatedLoader,
    disk: Disk,
    furniture: Option<Furniture>,
    recorder: Recorder,
    chatting: Option<Chatting>,
    traffic: Traffic,
}

impl Simulation {
    /// The run at time 0.
    pub fn new(config: Config) -> Self {
        Self::with_trace(config, None)
    }

    /// The same, writing a trace as it goes.
    pub fn with_trace(config: Config, trace: Option<TraceSink>) -> Self {
        let (schedule, objects) = (config.schedule(), config.objects);
        let max_stored = config.object_rules.max_stored.max(objects as u32);
        let disk = Disk::new(ObjectRules { max_stored, ..config.object_rules });
        let Config { world, arrival_hints, workload, plan, peer, network, uplinks, cpu, scoring, .. } = config;
        let plan = plan.unwrap_or_else(|| workload.plan(&world));
        let limits = loader::limits_for(plan.scripts.len(), arrival_hints);
        let mut rng = ChaCha8Rng::seed_from_u64(workload.seed);
        rng.set_stream(streams::SIMULATION);
        let mut simulation = Self {
            now: Time::ZERO,
            end: plan.end,
            queue: Queue::new(),
            settings: peer,
            costs: cpu,
            hosts: Vec::with_capacity(plan.scripts.len()),
            numbers: FxHashMap::default(),
            processors: Vec::new(),
            paths: Paths::new(network, rng.random()),
            uplinks: Uplinks::new(uplinks, plan.scripts.len(), workload.seed),
            loader: SimulatedLoader::new(&world, disk.read(&world), limits, rng.random(), rng.random()),
            disk,
            furniture: None,
            recorder: Recorder::new(&world, &plan, &scoring, workload.seed, trace),
            chatting: config.chatter.map(|chatter| Chatting::new(chatter, &plan, workload.seed)),
            traffic: Traffic::default(),
            world,
            rng,
        };
        for (at, fault) in schedule {
            simulation.queue.push(at, SimEvent::Fault(Box::new(fault)));
        }
        if objects > 0 {
            simulation.furnish(objects, workload.seed);
        }
        for script in plan.scripts {
            simulation.add(script);
        }
        simulation.queue.push(Time::ZERO, SimEvent::LoaderTimer);
        simulation.queue.push(Time::ZERO, SimEvent::View);
        simulation
    }

    /// The time on the trace's clock.
    pub fn now(&self) -> Time {
        self.now
    }

    /// When the plan ends. The run may go on beyond it, with everyone standing still.
    pub fn end(&self) -> Time {
        self.end
    }

    /// Lets everything happen that is due before `limit`.
    pub fn run_until(&mut self, limit: Time) {
        while self.recorder.next_cut() < limit {
            self.advance(self.recorder.next_cut());
            self.read_peers();
            if !self.recorder.is_counting() {
                self.hosts.iter_mut().filter_map(|host| host.peer.as_mut()).for_each(|peer| peer.reset_peaks());
            }
            self.recorder.cut(self.now);
        }
        self.advance(limit);
    }

    /// Runs on for that long.
    pub fn run_for(&mut self, duration: Duration) {
        self.run_until(self.now + duration);
    }

    /// Runs until `limit`, and returns the figures from now until then.
    pub fn measure_until(&mut self, limit: Time) -> Figures {
        self.take_window();
        self.run_until(limit);
        self.take_window()
    }

    /// Ends the run now.
    pub fn finish(mut self) -> Outcome {
        self.read_peers();
        let mut outcome = self.recorder.finish(self.now);
        if let Some(chatting) = self.chatting {
            chatting.finish(self.now, &mut outcome);
        }
        outcome
    }

    /// Changes what work costs from now on. Peers stay on the processors that they have.
    pub fn set_cpu(&mut self, cpu: Cpu) {
        self.costs = Cpu { peers: self.costs.peers, ..cpu };
    }

    /// Changes the rate of a peer's uplink from now on. Panics unless it has one of [`Config::uplinks`].
    pub fn set_uplink(&mut self, number: usize, kbps: f64) {
        self.uplinks.set_rate(number, self.now, kbps);
    }

    /// Samples staleness this many times as often as by default, for a figure that rests on few of the pairs.
    pub fn multiply_views(&mut self, times: NonZeroU8) {
        self.recorder.multiply_views(times);
    }

    /// Sets the budgets of the peers that join from now on.
    pub fn set_budgets(&mut self, budgets: Budgets) {
        self.settings.budgets = budgets;
    }

    /// Adds an avatar with this script, and returns its number.
    pub fn add(&mut self, script: Script) -> usize {
        let number = self.hosts.len();
        let processor = number / self.costs.peers.max(1);
        self.processors.resize_with(processor + 1, Processor::default);
        self.queue.push(script.join.at.max(self.now), SimEvent::Input(number as u32, HostInput::Join));
        self.uplinks.add(number);
        self.hosts.push(Host::new(script, processor));
        number
    }

    /// The peer with this number, unless it has yet to join or has departed.
    pub fn peer(&self, number: usize) -> Option<&Peer> {
        self.hosts.get(number)?.peer.as_deref()
    }

    /// Every peer that is there: its number, itself, and the time on its own clock.
    pub fn peers(&self) -> impl Iterator<Item = (usize, &Peer, Time)> {
        let hosts = self.hosts.iter().enumerate();
        hosts.filter_map(|(number, host)| Some((number, host.peer.as_deref()?, host.clock(self.now))))
    }

    /// The number of the peer that has, or had, this id.
    pub fn number_of(&self, id: PeerId) -> Option<usize> {
        self.numbers.get(&id).map(|&number| number as usize)
    }

    /// Acts as a peer's application, with the time on that peer's own clock. The figures know only of the moves in
    /// scripts, so move an avatar by its script.
    ///
    /// # Panics
    /// If the peer is not there.
    pub fn with_peer<T>(&mut self, number: usize, act: impl FnOnce(&mut Peer, Time) -> T) -> T {
        let host = &mut self.hosts[number];
        let clock = host.clock(self.now);
        let result = act(host.peer.as_mut().expect("that peer has yet to join, or has departed"), clock);
        self.deliver(self.now, number, HostInput::Drain);
        result
    }

    /// What a peer's application was told since the last call, and when, other than enters, updates and exits.
    /// In a run with chatter, its messages and all outcomes of sends are left out too.
    pub fn take_events(&mut self, number: usize) -> Vec<(Time, Event)> {
        std::mem::take(&mut self.hosts[number].events)
    }

    /// What the network and the processors have seen.
    pub fn traffic(&self) -> Traffic {
        self.traffic
    }

    /// What this peer has put on the wire, if it has a slow uplink.
    pub fn uplink_usage(&mut self, number: usize) -> Option<UplinkUsage> {
        self.uplinks.usage(number, self.now)
    }

    /// The iterations so far.
    pub fn iterations(&self) -> &[Iteration] {
        self.recorder.iterations()
    }

    /// Whether the trace can no longer be written, so that there is no point in going on.
    pub fn trace_failed(&self) -> bool {
        self.recorder.trace_failed()
    }

    fn advance(&mut self, limit: Time) {
        while let Some((at, happening)) = self.queue.pop_before(limit) {
            self.now = self.now.max(at);
            match happening {
                SimEvent::Input(number, input) => self.accept(number as usize, input),
                SimEvent::ProcessorFree(processor) => self.resume(processor as usize),
                SimEvent::Listed { observer, other, listed } => {
                    let kind = if listed { EventKind::Enter } else { EventKind::Exit };
                    self.recorder.event(self.now, observer as usize, kind(other.into()));
                }
                SimEvent::ObjectListed { observer, object, listed } => {
                    let score = self.recorder.objects().expect("furniture is scored");
                    score.note_listed(self.now, observer as usize, object as usize, listed);
                }
                SimEvent::Written(batch) => {
                    self.finish_write(batch);
                    self.drain_lobby();
                }
                SimEvent::Handshake(handshake) => self.advance_handshake(handshake),
                SimEvent::AtLoader(socket, frame) => self.reach_loader(socket, frame),
                SimEvent::LoaderTimer => self.wake_loader(),
                SimEvent::Retransmit(number, flow) => self.retransmit(number as usize, flow),
                SimEvent::Fault(fault) => self.inject(*fault),
                SimEvent::Churn => self.replace_one_peer(),
                SimEvent::View => self.take_view(),
            }
        }
        self.now = self.now.max(limit);
    }

    fn deliver(&mut self, at: Time, number: usize, input: HostInput) {
        self.queue.push(at, SimEvent::Input(number as u32, input));
    }

    fn take_view(&mut self) {
        if let Some((observer, other)) = self.recorder.pick_view(self.now) {
            let (host, id) = (&self.hosts[observer], self.hosts[other].id);
            if let Some(shown) = host.peer.as_ref().zip(id).and_then(|(peer, id)| peer.avatar(host.clock(self.now), id))
            {
                self.recorder.view(self.now, observer, other, &shown);
            }
        }
        self.view_furniture();
        self.queue.push(self.recorder.next_view(), SimEvent::View);
    }

    fn take_window(&mut self) -> Figures {
        self.read_peers();
        self.recorder.take_window(self.now)
    }

    fn read_peers(&mut self) {
        (0..self.hosts.len()).for_each(|number| self.read_peer(number));
    }

    fn read_peer(&mut self, number: usize) {
        let host = &self.hosts[number];
        if let Some(peer) = &host.peer {
            self.recorder.reading(number, peer.stats(host.clock(self.now)));
        }
    }
}
