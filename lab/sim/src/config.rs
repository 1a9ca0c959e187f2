//! Everything that decides a simulated run.

use std::{ops::Range, path::Path, time::Duration};

use nearmesh_overlay::{Budgets, Settings, Time, World, store::ObjectRules};

use crate::{Chatter, Fault, Outcome, Plan, Scoring, Simulation, Workload};

/// The paths between peers, and between each of them and the loader.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Network {
    /// The mean delay, one way. Default 40 ms.
    pub latency: Duration,
    /// Each packet's delay is drawn evenly from this far around the latency. Default 10 ms.
    pub jitter: Duration,
    /// The share of packets lost. A reliable one is sent again, and holds up those behind it. Default 0.
    pub loss: f64,
    /// From an offer's arrival until the link opens, if the answer is back by then. Default 300 ms.
    pub link_setup: Duration,
    /// The share of pairs whose link can never open. Default 0.
    pub blocked_pairs: f64,
    /// Peers are dealt out in turn over this many sites, and a link opens only within one. Default 1.
    pub sites: usize,
}

impl Default for Network {
    fn default() -> Self {
        Self {
            latency: Duration::from_millis(40),
            jitter: Duration::from_millis(10),
            loss: 0.0,
            link_setup: Duration::from_millis(300),
            blocked_pairs: 0.0,
            sites: 1,
        }
    }
}

/// A slow uplink with a drop-tail queue of 500 ms, which some of the peers have. They are not told.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Uplink {
    /// The share of the peers that have it.
    pub share: f64,
    /// Its rate in kbit/s, above 0. All that is on the wire counts: headers, acknowledgements, keep-alives, handshakes.
    pub kbps: f64,
}

/// The processors that peers run on, and what their work costs. The defaults are the native peer's measured costs.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Cpu {
    /// How many peers share one. Default 1.
    pub peers: usize,
    /// What the application spends on each position that it is handed. Default 0.
    pub update: Duration,
    /// Sending a packet, and again receiving it.
    pub packet: Duration,
    /// Handling one of the messages in a packet.
    pub message: Duration,
    /// Reading each position in a message that lists several, as those of `kawahara` and `von` do. Default 0.
    pub listed_position: Duration,
    /// Opening a link and later closing it, at each end.
    pub link: Duration,
    /// Keeping a link for a second, at each end.
    pub link_second: Duration,
    /// Whether a peer is told its processor's load before each move, and is saturated by that and not by its lag, as
    /// in the DPMess paper. Default false.
    pub reports_load: bool,
}

impl Cpu {
    /// Work takes no time at all.
    pub const FREE: Self = Self {
        peers: 1,
        update: Duration::ZERO,
        packet: Duration::ZERO,
        message: Duration::ZERO,
        listed_position: Duration::ZERO,
        link: Duration::ZERO,
        link_second: Duration::ZERO,
        reports_load: false,
    };
}

impl Default for Cpu {
    fn default() -> Self {
        Self {
            packet: Duration::from_micros(64),
            message: Duration::from_micros(1),
            link: Duration::from_micros(4900),
            link_second: Duration::from_micros(36),
            ..Self::FREE
        }
    }
}

/// A simulated run. The same value always gives the same result, and the default is that of `nearmesh sim`.
#[derive(Debug, Clone)]
pub struct Config {
    /// The world. Its monitor is off by default, as nothing reads the reports.
    pub world: World,
    /// Whether the loader puts newcomers in touch with their neighbours, as it does in a real world with a monitor. Default true.
    pub arrival_hints: bool,
    /// The population and its movement. Its seed is that of the whole run, also under a `plan`.
    pub workload: Workload,
    /// Scripts to follow instead of the workload.
    pub plan: Option<Plan>,
    /// What the avatars broadcast. Default nothing.
    pub chatter: Option<Chatter>,
    /// Every peer's shedding, budgets and mechanisms. Positions and AOIs come from the scripts.
    pub peer: Settings,
    /// How many stored objects lie about, a tenth of them moving. Default 0.
    pub objects: usize,
    /// The world's rules for objects. It stores at least those of `objects`.
    pub object_rules: ObjectRules,
    /// The paths between them.
    pub network: Network,
    /// Slow uplinks, whose shares add up to 1 at most. The other peers' have no limit. Default none.
    pub uplinks: Vec<Uplink>,
    /// What they run on.
    pub cpu: Cpu,
    /// What goes wrong, and when.
    pub faults: Vec<(Time, Fault)>,
    /// A stretch of time to fill with faults of every kind, drawn from the seed. All have ended by its end.
    pub mixed_faults: Option<Range<Time>>,
    /// How the figures are scored.
    pub scoring: Scoring,
}

impl Default for Config {
    fn default() -> Self {
        let mut world = World::default();
        world.monitor = false;
        Self {
            world,
            arrival_hints: true,
            workload: Workload::default(),
            plan: None,
            chatter: None,
            peer: Settings::default(),
            objects: 0,
            object_rules: ObjectRules::default(),
            network: Network::default(),
            uplinks: Vec::new(),
            cpu: Cpu::default(),
            faults: Vec::new(),
            mixed_faults: None,
            scoring: Scoring::default(),
        }
    }
}

impl Config {
    /// Runs to the end of the workload or plan.
    ///
    /// # Panics
    /// If that is endless, or a script leaves the world.
    pub fn run(self) -> Outcome {
        let mut simulation = Simulation::new(self);
        assert!(simulation.end() != Time::NEVER, "an endless run has to be stepped");
        simulation.run_until(simulation.end());
        simulation.finish()
    }

    /// The faults that were asked for, and the mixed ones.
    pub fn schedule(&self) -> Vec<(Time, Fault)> {
        let mixed = self.mixed_faults.clone().map(|during| Fault::mixed(self.workload.seed, during));
        self.faults.iter().cloned().chain(mixed.into_iter().flatten()).collect()
    }

    /// The command that runs the same, for a failing test to print. What has no flag is left out: a plan, mechanisms,
    /// reliable chatter, CPU costs other than the update's, and faults other than the mixed ones.
    pub fn command(&self) -> String {
        let Workload { peers, distribution, pattern, period, step, iterations, .. } = self.workload;
        let step = step.map(|step| format!(" --step {step}")).unwrap_or_default();
        let pace = format!("--period {}s --iterations {iterations}{step}", period.as_secs_f64());
        self.command_with(format!("--peers {peers} --distribution {distribution} --pattern {pattern} {pace}"))
    }

    /// The same, where the plan is that of this movement file.
    pub fn command_with_movement(&self, file: &Path) -> String {
        self.command_with(format!("--movement '{}'", file.display().to_string().replace('\'', r"'\''")))
    }

    fn command_with(&self, movement: String) -> String {
        let Self { world, workload, peer, network, cpu, .. } = self;
        let time = |duration: Duration| format!("{}s", duration.as_secs_f64());
        let instant = |at: Time| time(at - Time::ZERO);
        let mut flags = vec![
            format!("--size {} --aoi {} --max-aoi {}", world.size, world.aoi, world.max_aoi),
            format!("--method {} --mnua {}", world.method, world.mnua),
            format!("{movement} --seed {}", workload.seed),
            format!("--shedding {} --update-cost {}", peer.shedding, time(cpu.update)),
            match peer.budgets {
                budgets if budgets == Budgets::UNLIMITED => "--unlimited".into(),
                Budgets { max_links, max_opens, max_upload_kbps } => {
                    format!("--max-links {max_links} --max-opens {max_opens} --max-upload {max_upload_kbps}")
                }
            },
            format!("--latency {} --jitter {} --loss {}", time(network.latency), time(network.jitter), network.loss),
            format!("--link-setup {} --blocked-pairs {}", time(network.link_setup), network.blocked_pairs),
            format!("--peers-per-cpu {} --grace {}", cpu.peers, self.scoring.graces[0]),
        ];
        flags.extend((self.objects > 0).then(|| format!("--objects {}", self.objects)));
        flags.extend((!self.arrival_hints).then(|| "--no-arrival-hints".into()));
        flags.extend(self.chatter.map(|Chatter { hz, bytes, .. }| format!("--chatter {hz}@{bytes}")));
        flags.extend(self.uplinks.iter().map(|Uplink { share, kbps }| format!("--uplink {share}@{kbps}")));
        flags.extend(self.scoring.after.map(|after| format!("--after {}", instant(after))));
        if let Some(during) = &self.mixed_faults {
            flags.push(format!("--mixed-faults {}..{}", instant(during.start), instant(during.end)));
        }
        format!("nearmesh sim {}", flags.join(" "))
    }
}
