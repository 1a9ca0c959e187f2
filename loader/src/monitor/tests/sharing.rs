//! Several monitors, beside a single one that gets the same reports.

use nearmesh_lobby::LoaderId;
use nearmesh_overlay::{
    Avatar, Event, PeerKind, Stats,
    rendezvous::{Reporter, Snapshot},
};

use super::{
    super::{Company, frame::WorldStatus},
    *,
};

const SIDE: f64 = 240.0;
const WALKERS: usize = 480;
const STEP: Duration = Duration::from_millis(125);

struct Walker {
    reporter: Reporter,
    listed: Vec<usize>,
}

/// Avatars circle at 6 m/s, and one in twenty also jumps every seven seconds.
fn place(number: usize, seconds: f64) -> Position {
    let jumps = if number.is_multiple_of(20) { ((seconds + number as f64 / 20.0) / 7.0).floor() } else { 0.0 };
    let share = |step: f64| ((number as f64 + 1000.0 * jumps) * step).fract();
    let (sine, cosine) = (number as f64 + seconds * if number.is_multiple_of(2) { 0.3 } else { -0.3 }).sin_cos();
    let along = |step, offset: f64| 20.0 * (1.0 + offset) + share(step) * (SIDE - 40.0);
    Position::new(along(0.754_877_67, cosine), along(0.569_840_29, sine), 0.0)
}

struct Hall {
    single: Tracker,
    shared: Vec<Tracker>,
    walkers: Vec<Walker>,
    /// Every tenth peer then never lists those of even number.
    has_faults: bool,
    now: Time,
    /// The single monitor's, and then the others'.
    frames: Vec<Frame>,
}

impl Hall {
    fn new(loaders: usize, has_faults: bool) -> Self {
        let mut world = World::default();
        world.size = SIDE;
        let walker =
            |number| Walker { reporter: Reporter::new(PeerKind::Native, number as u64, START), listed: Vec::new() };
        let mut hall = Self {
            shared: (0..loaders).map(|_| Tracker::new(world.clone()).with_siblings()).collect(),
            single: Tracker::new(world),
            walkers: (0..WALKERS).map(walker).collect(),
            has_faults,
            now: START,
            frames: Vec::new(),
        };
        hall.group(true);
        (0..WALKERS).for_each(|number| hall.tell(number, LobbyOutput::Joined(id(number))));
        hall
    }

    fn group(&mut self, is_connected: bool) {
        let connected: Vec<_> = (0..self.shared.len() as u64).map(LoaderId).collect();
        for (tracker, own) in self.shared.iter_mut().zip((0..).map(LoaderId)) {
            let siblings = connected.iter().copied().filter(|&other| other != own).collect();
            let company = Company { own, siblings, scorers: connected.clone(), is_connected: true };
            tracker.sharing.as_mut().unwrap().regroup(self.now, if is_connected { company } else { Company::CUT_OFF });
        }
    }

    fn tell(&mut self, number: usize, news: LobbyOutput) {
        let home = number % self.shared.len();
        self.shared[home].handle(self.now, news.clone());
        self.single.handle(self.now, news);
    }

    fn run(&mut self, seconds: u32) {
        for _ in 0..8 * seconds {
            self.now += STEP;
            self.walk();
            for from in 0..self.shared.len() {
                let sharing = self.shared[from].sharing.as_mut().unwrap();
                sharing.flush();
                for (to, bytes) in sharing.take_posts() {
                    let is_meant = |&(index, _): &(u64, _)| to.is_none_or(|to| to.0 == index);
                    let receivers = (0..).zip(&mut self.shared).filter(is_meant);
                    receivers.for_each(|(_, tracker)| tracker.handle_post(self.now, LoaderId(from as u64), &bytes));
                }
            }
            if self.now.as_micros().is_multiple_of(1_000_000) {
                let frame = |tracker: &mut Tracker| {
                    assert!(tracker.tick(self.now));
                    tracker.frame(LobbyCounters::default(), Default::default())
                };
                self.frames = [&mut self.single].into_iter().chain(&mut self.shared).map(frame).collect();
            }
        }
    }

    fn walk(&mut self) {
        let now = self.now;
        let places: Vec<_> = (0..WALKERS).map(|number| place(number, (now - START).as_secs_f64())).collect();
        let avatar = |other: usize| Avatar::new(id(other), places[other], true);
        for (number, &position) in places.iter().enumerate() {
            let is_overlooked = |other: usize| self.has_faults && number % 10 == 1 && other.is_multiple_of(2);
            let is_seen =
                |&other: &usize| other != number && places[other].distance(position) < 10.5 && !is_overlooked(other);
            let seen: Vec<_> = (0..WALKERS).filter(is_seen).collect();
            let Walker { reporter, listed } = &mut self.walkers[number];
            reporter.note_move(now, position, 10.0);
            let exits = listed.iter().filter(|other| !seen.contains(other)).map(|&other| Event::Exit(avatar(other)));
            let enters = seen.iter().filter(|other| !listed.contains(other)).map(|&other| Event::Enter(avatar(other)));
            exits.chain(enters).for_each(|event| reporter.note_event(now, &event));
            *listed = seen;
            if now >= reporter.due_at() {
                let (nearby, mut stats) = (listed.iter().copied().map(avatar).collect(), Stats::default());
                (stats.links, stats.upload_kbps) = (number as u32 % 30, number as f64);
                let snapshot = Snapshot { position, aoi: 10.0, stats, insight: Default::default(), nearby };
                let report = reporter.report(now, now, &snapshot);
                self.tell(number, LobbyOutput::Report(id(number), report));
            }
        }
    }

    #[track_caller]
    fn assert_all_agree(&self) {
        let (single, expected) = (&self.frames[0], &self.frames[0].status.summary);
        let is_near = |value: f64, expected: f64, share: f64| (value - expected).abs() <= share * expected + 1e-9;
        for Frame { status, .. } in &self.frames[1..] {
            let (summary, context) = (&status.summary, format!("{status:?} {:?}", single.status));
            assert!(is_near(1.0 - summary.awareness.unwrap(), 1.0 - expected.awareness.unwrap(), 0.1), "{context}");
            assert!(summary.ghost.unwrap() <= expected.ghost.unwrap() + 1e-4, "{context}");
            let delays = [summary, expected].map(|summary| summary.awareness_delay_ms.mean.unwrap());
            assert!(is_near(delays[0], delays[1], 0.15), "{context}");
            assert!(
                summary.arrival_delay_ms.mean.unwrap() < expected.arrival_delay_ms.mean.unwrap() + 5.0,
                "{context}"
            );
            assert_eq!((summary.peers, status.silent, status.loaders), (WALKERS, 0, self.shared.len()));
            assert!(status.scored >= WALKERS * 99 / 100, "{context}");
            assert_eq!((summary.links.p99, summary.upload_kbps.p99), (expected.links.p99, expected.upload_kbps.p99));
        }
    }
}

#[test]
fn crossing_regions_on_foot_or_by_a_jump_makes_no_miss_and_no_ghost() {
    for loaders in [2, 3, 4] {
        let mut hall = Hall::new(loaders, false);
        hall.run(25);
        hall.assert_all_agree();
        assert_eq!(hall.frames[1].status.summary.awareness, Some(1.0));
        let most = hall.shared.iter().map(|tracker| tracker.replay.scorer.work()).max().unwrap();
        assert!(most < hall.single.replay.scorer.work() * 3 / 2 / loaders as u64, "the work is shared out");
    }
}

#[test]
fn every_loader_reads_what_a_single_one_would() {
    let mut hall = Hall::new(3, true);
    hall.run(15);
    let before: Vec<_> = hall.frames.iter().map(|frame| frame.totals).collect();
    hall.run(20);
    hall.assert_all_agree();
    assert!(hall.frames[0].status.summary.awareness.unwrap() < 0.97);
    let gains = hall.frames.iter().zip(before).map(|(frame, before)| {
        [frame.totals.due_seconds - before.due_seconds, (frame.totals.reports - before.reports) as f64]
    });
    let gains: Vec<_> = gains.collect();
    assert!(gains.iter().all(|gain| (0..2).all(|at| (gain[at] / gains[0][at] - 1.0).abs() < 0.02)), "{gains:?}");
}

#[test]
fn a_dashboard_in_use_lists_the_peers_of_all_loaders() {
    let mut hall = Hall::new(2, true);
    hall.run(8);
    assert_eq!((hall.frames[1].is_whole, hall.frames[1].peers.len()), (false, WALKERS / 2));
    hall.shared[0].sharing.as_mut().unwrap().watch(hall.now);
    hall.run(1);
    assert_eq!((hall.frames[1].is_whole, hall.frames[1].peers.len()), (true, WALKERS));
    hall.tell(1, LobbyOutput::Left(id(1)));
    hall.walkers[1].reporter = Reporter::new(PeerKind::Native, 1, Time::NEVER);
    hall.run(2);
    let (listed, gone) = (&hall.frames[1].peers, &hall.frames[1].departed);
    assert_eq!((listed.len(), gone[0].id, gone[0].state), (WALKERS - 1, id(1), PeerState::Left));
    assert!(listed.iter().any(|peer| peer.state == PeerState::Missing) && !hall.frames[1].misses.is_empty());
    hall.run(35);
    assert!(!hall.frames[1].is_whole);
}

#[test]
fn loaders_that_are_cut_off_blame_no_peer_and_agree_again_afterwards() {
    let mut hall = Hall::new(3, false);
    hall.run(12);
    for is_connected in [false, true] {
        hall.group(is_connected);
        for second in 0..14 {
            hall.run(1);
            for Frame { status: WorldStatus { summary, .. }, .. } in &hall.frames {
                let is_blameless = summary.awareness == Some(1.0) && summary.ghost < Some(1e-4);
                assert!(is_blameless, "{second} s after connected = {is_connected}: {summary:?}");
            }
        }
    }
    hall.run(5);
    hall.assert_all_agree();
}
