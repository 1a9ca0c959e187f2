//! Plays deeds to the scorer within a budget of work and memory.
//!
//! Pairs grow with the square of a crowd. Past the budget, only a random share of the peers is scored as observers,
//! against everyone around them, so the figures become a fair sample. A peer that alone costs too much is set aside.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
    time::Duration,
};

use nearmesh_figures::{AvatarId, Event, EventKind, Rules, Samples, Scorer, Tally};
use nearmesh_overlay::{PeerId, Position, report::MAX_LISTING};
use serde::{Deserialize, Serialize};

use super::{
    timeline::{Deed, DeedKind, Handover, VIEW_POSTPONEMENT, Waypoint},
    window::Rings,
};

/// Enough for 1000 avatars on one spot.
pub(super) const MAX_PAIRS: usize = 1_200_000;
/// The [`Scorer::work`] of one second: about a third of a core.
const MAX_WORK: u64 = 120_000_000;
/// Several times what a peer costs that arrives in the largest crowd that it can list.
const MAX_PEER_WORK: u64 = 4_000_000;
/// A peer that lists truthfully says so in full before it reaches this many `enter`s.
const MAX_ENTERS_BETWEEN_LISTINGS: usize = 2 * MAX_LISTING;
const LEAST_SHARE: f64 = 1.0 / 1024.0;
/// How many of an avatar's moves staleness looks back over: four seconds of a move every frame.
const MOVES_KEPT: usize = 256;

#[derive(Default)]
struct ReplayedPeer {
    aoi: f64,
    /// Work caused and not yet paid off.
    debt: u64,
    enters: usize,
}

/// What the scorer says of one peer.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Verdict {
    pub(super) observes: bool,
    pub(super) is_set_aside: bool,
    pub(super) misses: u32,
    pub(super) position: Option<Position>,
}

impl Verdict {
    /// If not, another loader may be scoring the peer.
    pub(super) fn is_decided(&self) -> bool {
        self.observes || self.is_set_aside
    }
}

pub(super) struct Replay {
    pub(super) scorer: Scorer,
    default_aoi: f64,
    seats: HashMap<PeerId, ReplayedPeer>,
    /// Draws the sample. It is secret, so that nobody can pick an id that is always in it or never.
    lottery: RandomState,
    share: f64,
    /// How many avatars each observer missed at the last cut.
    misses: HashMap<AvatarId, u32>,
    work_at_cut: u64,
    work_limit: u64,
    staleness: Samples,
    rings: Rings,
}

impl Replay {
    pub(super) fn new(default_aoi: f64) -> Self {
        Self {
            scorer: Scorer::new(Rules { history: MOVES_KEPT, after: Some(0.0), ..Rules::default() }),
            default_aoi,
            seats: HashMap::new(),
            lottery: RandomState::new(),
            share: 1.0,
            misses: HashMap::new(),
            work_at_cut: 0,
            work_limit: MAX_WORK,
            staleness: Samples::default(),
            rings: Rings::default(),
        }
    }

    pub(super) fn verdict(&self, id: PeerId) -> Verdict {
        Verdict {
            observes: self.scorer.observes(id.to_u64()),
            is_set_aside: self.seats.get(&id).is_some_and(|seat| seat.debt > MAX_PEER_WORK),
            misses: self.misses.get(&id.to_u64()).copied().unwrap_or(0),
            position: self.scorer.position(id.to_u64()),
        }
    }

    /// `clock_error` says by how many seconds a peer's dates may be off.
    pub(super) fn play(&mut self, Deed { t, id, kind }: Deed, clock_error: impl Fn(PeerId) -> f64) {
        self.scorer.advance(t);
        let (avatar, work_before) = (id.to_u64(), self.scorer.work());
        let seat = self.seats.entry(id).or_default();
        if seat.debt > MAX_PEER_WORK {
            return;
        }
        match kind {
            DeedKind::At { position, aoi } => {
                let known = self.scorer.position(avatar);
                if known.is_none() {
                    self.scorer.join(avatar, position, aoi, false);
                } else if known != Some(position) || seat.aoi != aoi {
                    // Or else one peer with a tiny AOI would make a jump of everyone's moves, and nothing would be due.
                    self.scorer.set_jump(self.default_aoi);
                    self.scorer.handle(&Event { t, id: avatar, kind: EventKind::Move { position, aoi: Some(aoi) } });
                }
                seat.aoi = aoi;
            }
            DeedKind::Change { other, entered } => {
                seat.enters += usize::from(entered);
                if seat.enters > MAX_ENTERS_BETWEEN_LISTINGS {
                    self.scorer.set_observes(avatar, false);
                }
                self.scorer.give_leeway(avatar, other.to_u64(), clock_error(id) + clock_error(other));
                let kind = if entered { EventKind::Enter } else { EventKind::Exit }(other.to_u64());
                self.scorer.handle(&Event { t, id: avatar, kind });
            }
            DeedKind::Listing(listing) => {
                seat.enters = 0;
                self.list(t, id, &listing);
            }
            DeedKind::View { other, position, direct, weight } => {
                let other = other.to_u64();
                let view = Event { t, id: avatar, kind: EventKind::View { other, position } };
                if let Some((here, there)) = self.scorer.position(avatar).zip(self.scorer.position(other))
                    && let Some(staleness) = self.scorer.handle(&view)
                {
                    let staleness = (staleness - VIEW_POSTPONEMENT).max(0.0);
                    self.staleness.record_many(Duration::from_secs_f64(staleness), weight.into());
                    self.rings.record(here.distance(there) / seat.aoi, staleness, direct, weight);
                }
            }
            DeedKind::Vanish { linger } => self.scorer.vanish(avatar, linger),
            DeedKind::Resume(Waypoint { position, aoi, is_settled }) => {
                seat.aoi = aoi;
                if is_settled {
                    self.scorer.walk_in(avatar, position, aoi);
                } else {
                    self.scorer.join(avatar, position, aoi, false);
                }
            }
            DeedKind::Handover(Handover::Cede { .. }) => self.scorer.set_observes(avatar, false),
            DeedKind::Handover(Handover::Inherit) => self.scorer.inherit(avatar),
            DeedKind::Handover(Handover::Land { .. }) => self.scorer.set_observes(avatar, self.is_drawn(id)),
        }
        self.charge(id, self.scorer.work() - work_before);
    }

    /// The totals since the last cut. Call it once a second.
    pub(super) fn cut(&mut self, t: f64) -> (Tally, Rings) {
        let mut tally = self.scorer.cut(t);
        tally.staleness = std::mem::take(&mut self.staleness);
        self.misses.clear();
        self.scorer.misses().for_each(|miss| *self.misses.entry(miss.id).or_default() += 1);
        let work = self.scorer.work();
        if work - self.work_at_cut < MAX_WORK / 2 && self.scorer.pairs() < MAX_PAIRS / 2 {
            self.share = (self.share * 1.1).min(1.0);
        }
        (self.work_at_cut, self.work_limit) = (work, work + MAX_WORK);
        self.seats.retain(|id, seat| {
            seat.debt = seat.debt.saturating_sub(MAX_PEER_WORK);
            seat.debt > 0 || self.scorer.position(id.to_u64()).is_some()
        });
        (tally, std::mem::take(&mut self.rings))
    }

    /// Only a full listing can start the scoring of an observer.
    fn list(&mut self, t: f64, id: PeerId, listing: &[PeerId]) {
        if !self.is_drawn(id) {
            return;
        }
        let id = id.to_u64();
        self.scorer.set_observes(id, true);
        let sorted = |mut ids: Vec<AvatarId>| {
            ids.sort_unstable();
            ids
        };
        let before = sorted(self.scorer.listed(id).collect());
        let after = sorted(listing.iter().map(|other| other.to_u64()).collect());
        if before != after {
            let exits = before.iter().filter(|other| after.binary_search(other).is_err()).copied();
            let enters = after.iter().filter(|other| before.binary_search(other).is_err()).copied();
            for kind in exits.map(EventKind::Exit).chain(enters.map(EventKind::Enter)) {
                self.scorer.handle(&Event { t, id, kind });
            }
        }
    }

    fn is_drawn(&self, id: PeerId) -> bool {
        self.lottery.hash_one(id) as f64 <= self.share * u64::MAX as f64
    }

    fn charge(&mut self, id: PeerId, work: u64) {
        let seat = self.seats.entry(id).or_default();
        seat.debt += work;
        if seat.debt > MAX_PEER_WORK {
            // It takes ten seconds to pay this off.
            seat.debt = 11 * MAX_PEER_WORK;
            self.scorer.vanish(id.to_u64(), 15.0);
        }
        if self.share > LEAST_SHARE && (self.scorer.pairs() > MAX_PAIRS || self.scorer.work() > self.work_limit) {
            self.share *= 0.7;
            let undrawn: Vec<_> = self.seats.keys().copied().filter(|&id| !self.is_drawn(id)).collect();
            undrawn.into_iter().for_each(|id| self.scorer.set_observes(id.to_u64(), false));
            self.work_limit = self.work_limit.max(self.scorer.work() + MAX_WORK / 8);
        }
    }
}
