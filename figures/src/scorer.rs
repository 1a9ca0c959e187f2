//! Compares what applications list with where avatars really are.

use nearmesh_overlay::Position;

use crate::{
    AvatarId, Event, EventKind, FastMap, Miss, Samples, Tally,
    grid::{Body, Grid, RangeChange, Shift},
    ledger::{Ledger, MAX_GRACES, PairUpdate},
    path::Path,
};

/// Updating a pair's record takes about as long as comparing this many distances.
const WORK_OF_A_PAIR_UPDATE: u64 = 64;

/// The allowances that scoring makes. Times are in seconds.
#[derive(Debug, Clone, PartialEq)]
pub struct Rules {
    /// How long an avatar may be inside the AOI unlisted, or listed beyond it. Each of one to eight graces gets its
    /// own [`Score`](crate::Score). Default 0.25 alone.
    pub graces: Vec<f64>,
    /// How long after a join or a jump no pair with that avatar is due. Default 3.
    pub settle: f64,
    /// How long an avatar that crashed may stay listed. Default 5.
    pub linger: f64,
    /// A move longer than this is a jump. The scorer lowers it to each smaller AOI that it sees. Set it to the run's
    /// smallest AOI if that may first appear after moves have begun. Default infinite.
    pub jump: f64,
    /// How many of an avatar's moves staleness looks back over. Default 4096.
    pub history: usize,
    /// When the figures begin to count. Default `None`: at the first move.
    pub after: Option<f64>,
    /// Whether observers are scored on each other too. Without that, what they list is objects. Default true.
    pub observers_are_seen: bool,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            graces: vec![0.25],
            settle: 3.0,
            linger: 5.0,
            jump: f64::INFINITY,
            history: 4096,
            after: None,
            observers_are_seen: true,
        }
    }
}

struct ScoredAvatar {
    body: Body,
    path: Path,
    observes: bool,
}

/// Scores a stream of events, in time and memory that grow with the pairs in range and not with the length of the run.
///
/// Call [`Self::handle`] for each event in order of time, [`Self::cut`] after each interval, then [`Self::finish`].
pub struct Scorer {
    rules: Rules,
    started: bool,
    avatars: FastMap<AvatarId, ScoredAvatar>,
    grid: Grid,
    ledger: Ledger,
    staleness: Samples,
    changes: Vec<RangeChange>,
}

impl Scorer {
    /// A scorer of an empty world at time 0.
    ///
    /// # Panics
    /// Unless there are one to eight graces.
    pub fn new(rules: Rules) -> Self {
        assert!((1..=MAX_GRACES).contains(&rules.graces.len()), "a scorer takes one to {MAX_GRACES} graces");
        Self {
            ledger: Ledger::new(&rules.graces),
            rules,
            started: false,
            avatars: FastMap::default(),
            grid: Grid::default(),
            staleness: Samples::default(),
            changes: Vec::new(),
        }
    }

    /// Handles the next event. One from the past counts as happening now, and one that makes no sense, such as a move
    /// before the join, is ignored. Returns the staleness of a view, in seconds.
    pub fn handle(&mut self, event: &Event) -> Option<f64> {
        if matches!(event.kind, EventKind::Move { .. }) {
            self.rules.after.get_or_insert(event.t);
        }
        self.advance(event.t);
        let id = event.id;
        match event.kind {
            EventKind::Join { position, aoi } => self.join(id, position, aoi, true),
            EventKind::Move { position, aoi } => self.move_to(id, position, aoi),
            EventKind::Enter(other) if self.observes(id) => self.ledger.update((id, other), PairUpdate::Listed(true)),
            EventKind::Exit(other) if self.observes(id) => self.ledger.update((id, other), PairUpdate::Listed(false)),
            EventKind::Enter(_) | EventKind::Exit(_) => {}
            EventKind::View { other, position } => {
                let staleness = self.avatars.get(&other)?.path.staleness(self.ledger.now, position);
                self.staleness.record_seconds(staleness);
                return Some(staleness);
            }
            EventKind::Quit => self.depart(id, None),
            EventKind::Crash => self.vanish(id, self.rules.linger),
        }
        None
    }

    /// Lets time pass until `t`, and takes the totals since the last cut. The caller must drop those from
    /// before [`Rules::after`].
    pub fn cut(&mut self, t: f64) -> Tally {
        self.advance(t);
        if let Some(widest) = self.avatars.values().map(|avatar| avatar.body.aoi).reduce(f64::max) {
            self.grid.fit(widest);
        }
        Tally { scores: self.ledger.cut(), staleness: std::mem::take(&mut self.staleness), ..Tally::default() }
    }

    /// The last cut of a run, at the time of its last event. Visits that are still unlisted end with it.
    pub fn finish(mut self, t: f64) -> Tally {
        self.advance(t);
        self.ledger.end_visits();
        self.cut(t)
    }

    /// The pairs that are missed just now, at the first grace, in no order.
    pub fn misses(&self) -> impl Iterator<Item = Miss> {
        self.ledger.misses()
    }

    /// The first few thousand misses that ended since the last cut, at the first grace.
    pub fn ended_misses(&self) -> &[Miss] {
        self.ledger.ended_misses()
    }

    /// The avatars that `observer` lists just now, in no order.
    pub fn listed(&self, observer: AvatarId) -> impl Iterator<Item = AvatarId> {
        self.ledger.others(observer).filter_map(|(other, listed)| listed.then_some(other))
    }

    /// Where an avatar really is.
    pub fn position(&self, id: AvatarId) -> Option<Position> {
        self.avatars.get(&id).map(|avatar| avatar.body.position)
    }

    /// Lets time pass until `t`.
    pub fn advance(&mut self, t: f64) {
        if let Some(after) = self.rules.after.filter(|&after| !self.started && after <= t) {
            self.started = true;
            self.ledger.advance(after);
            self.ledger.restart();
            self.staleness = Samples::default();
        }
        self.ledger.advance(t);
    }

    /// Adds an avatar now. Unless it `observes`, it is scored only as others see it, which costs far less in a crowd.
    pub fn join(&mut self, id: AvatarId, position: Position, aoi: f64, observes: bool) {
        if !self.avatars.contains_key(&id) {
            self.ledger.allowances.entry(id).or_default().settled_at = self.ledger.now + self.rules.settle;
            self.add(Body::new(id, position, aoi), id, observes);
        }
    }

    /// Adds an avatar that has long been in the world, outside the part that is scored here. It gets no time to settle.
    pub fn walk_in(&mut self, id: AvatarId, position: Position, aoi: f64) {
        if !self.avatars.contains_key(&id) {
            self.ledger.allowances.remove(&id);
            self.add(Body::new(id, position, aoi), id, false);
        }
    }

    /// Another scorer has followed `observer` until now, and has recorded the delays of the avatars that it lists.
    pub fn inherit(&mut self, observer: AvatarId) {
        let listed: Vec<_> = self.listed(observer).collect();
        listed.into_iter().for_each(|other| self.ledger.update((observer, other), PairUpdate::Inherit));
    }

    /// Whether the avatar is in the world and what it lists is scored.
    pub fn observes(&self, id: AvatarId) -> bool {
        self.avatars.get(&id).is_some_and(|avatar| avatar.observes)
    }

    /// Starts or stops scoring what an avatar lists. It starts with nobody listed.
    pub fn set_observes(&mut self, id: AvatarId, observes: bool) {
        let Some(avatar) = self.avatars.get_mut(&id).filter(|avatar| avatar.observes != observes) else { return };
        avatar.observes = observes;
        let body = avatar.body;
        self.grid.remove(&body, !observes);
        if observes {
            // This also repeats the current range of pairs in which it is observed, which changes nothing.
            self.shift(Shift { id, from: None, to: Some(body), observes, every_pair: false });
        } else {
            self.grid.insert(body, false);
            let others: Vec<_> = self.ledger.others(id).collect();
            others.into_iter().for_each(|(other, _)| self.ledger.update((id, other), PairUpdate::Forget));
        }
    }

    /// Call before an `enter` or `exit` that may be dated up to `seconds` before the move that caused it, because two
    /// peers' clocks differ. For that long it makes neither a miss nor a ghost.
    pub fn give_leeway(&mut self, observer: AvatarId, other: AvatarId, seconds: f64) {
        if self.observes(observer) {
            self.ledger.give_leeway((observer, other), seconds);
        }
    }

    /// Replaces [`Rules::jump`].
    pub fn set_jump(&mut self, jump: f64) {
        self.rules.jump = jump;
    }

    /// The ordered pairs on record. Memory grows with them.
    pub fn pairs(&self) -> usize {
        self.ledger.pair_count
    }

    /// The work done so far, in units of one distance compared. Time grows with it.
    pub fn work(&self) -> u64 {
        self.grid.comparisons + WORK_OF_A_PAIR_UPDATE * self.ledger.updates
    }

    /// Removes an avatar now, as a crash does, but lets it stay listed for `linger` seconds.
    pub fn vanish(&mut self, id: AvatarId, linger: f64) {
        self.depart(id, Some(linger));
    }

    fn add(&mut self, body: Body, id: AvatarId, observes: bool) {
        let mut path = Path::default();
        path.push(self.ledger.now, body.position, self.rules.history);
        self.avatars.insert(id, ScoredAvatar { body, path, observes });
        self.rules.jump = self.rules.jump.min(body.aoi);
        self.shift(Shift { id, from: None, to: Some(body), observes, every_pair: false });
    }

    fn move_to(&mut self, id: AvatarId, position: Position, aoi: Option<f64>) {
        let Some(avatar) = self.avatars.get_mut(&id) else { return };
        let (now, from) = (self.ledger.now, avatar.body);
        let to = Body::new(id, position, aoi.unwrap_or(from.aoi));
        avatar.body = to;
        avatar.path.push(now, position, self.rules.history);
        let observes = avatar.observes;
        self.rules.jump = self.rules.jump.min(aoi.unwrap_or(f64::INFINITY));
        let jumped = position.distance(from.position) > self.rules.jump || to.aoi > from.aoi;
        if jumped {
            let allowance = self.ledger.allowances.entry(id).or_default();
            allowance.settled_at = now + self.rules.settle;
            allowance.excused_until = allowance.excused_until.max(allowance.settled_at);
            self.ledger.review_listings_of(id);
        }
        self.shift(Shift { id, from: Some(from), to: Some(to), observes, every_pair: jumped });
    }

    fn depart(&mut self, id: AvatarId, linger: Option<f64>) {
        let Some(ScoredAvatar { body, observes, .. }) = self.avatars.remove(&id) else { return };
        let allowance = self.ledger.allowances.entry(id).or_default();
        match linger {
            Some(linger) => allowance.excused_until = allowance.excused_until.max(self.ledger.now + linger),
            None => allowance.quit_at = self.ledger.now,
        }
        self.ledger.review_listings_of(id);
        self.shift(Shift { id, from: Some(body), to: None, observes, every_pair: false });
        let listed: Vec<_> = self.listed(id).collect();
        listed.into_iter().for_each(|other| self.ledger.update((id, other), PairUpdate::Listed(false)));
    }

    fn shift(&mut self, shift: Shift) {
        self.grid.shift(shift, &mut self.changes);
        for RangeChange { observer, other, range } in self.changes.drain(..) {
            let is_object = || self.avatars.get(&other).map_or(!shift.observes, |other| !other.observes);
            if self.rules.observers_are_seen || is_object() {
                self.ledger.update((observer, other), PairUpdate::Range(range));
            }
        }
    }
}
