//! Counts the pairs that are due, missed, listed and ghosts, and integrates those counts over time.
//!
//! A pair is updated only when an event concerns it or one of its deadlines passes, so idle time costs nothing. A
//! *visit* is a stretch of time that one avatar spends inside another's AOI.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, BinaryHeap},
};

use crate::{AvatarId, FastMap, Miss, Score, grid::Range};

/// A pair keeps one bit for each grace.
pub(crate) const MAX_GRACES: usize = 8;
/// The most misses remembered after they end, between two cuts.
const MAX_ENDED: usize = 4096;
const LONG_AGO: f64 = f64::NEG_INFINITY;
const NEVER: f64 = f64::INFINITY;

/// Observer first.
pub(crate) type PairKey = (AvatarId, AvatarId);

/// The times until which an avatar's join, jump or departure exempts it from scoring.
#[derive(Clone, Copy)]
pub(crate) struct Allowance {
    /// No pair with it is due before this.
    pub(crate) settled_at: f64,
    /// It is no ghost before this.
    pub(crate) excused_until: f64,
    /// When it quit. It is no ghost for a grace after this.
    pub(crate) quit_at: f64,
}

impl Default for Allowance {
    fn default() -> Self {
        Self { settled_at: LONG_AGO, excused_until: LONG_AGO, quit_at: LONG_AGO }
    }
}

struct Pair {
    range: Range,
    listed: bool,
    /// When it last came inside the AOI or went beyond the margin.
    since: f64,
    /// When it was first listed during this visit.
    first_listed_at: f64,
    /// Whether this visit began soon after a join or a jump.
    is_arrival: bool,
    /// The deadline that is queued for it.
    wake: f64,
    /// This and the next two have one bit for each grace.
    due: u8,
    missed: u8,
    ghost: u8,
    /// The graces at which this visit's delay is recorded already.
    delay_recorded: u8,
}

impl Pair {
    const UNRELATED: Self = Self {
        range: Range::Beyond,
        listed: false,
        since: LONG_AGO,
        first_listed_at: NEVER,
        is_arrival: false,
        wake: NEVER,
        due: 0,
        missed: 0,
        ghost: 0,
        delay_recorded: 0,
    };
}

/// The counts and totals at one grace.
#[derive(Default)]
struct GraceTotals {
    grace: f64,
    due: i64,
    ghosts: i64,
    /// When each current miss began.
    missed: FastMap<PairKey, f64>,
    ended: Vec<Miss>,
    score: Score,
}

/// A reason to update a pair.
#[derive(Clone, Copy)]
pub(crate) enum PairUpdate {
    Range(Range),
    Listed(bool),
    /// An allowance changed.
    Review,
    /// The deadline with this time passed.
    Wake(f64),
    /// Its observer is no longer scored.
    Forget,
    /// Another scorer saw its visit begin.
    Inherit,
}

pub(crate) struct Ledger {
    pub(crate) now: f64,
    /// When scoring began. No delay is recorded for a visit that began earlier.
    start: f64,
    pub(crate) allowances: FastMap<AvatarId, Allowance>,
    by_grace: Vec<GraceTotals>,
    listed: i64,
    /// By observer, then by the other avatar.
    pairs: FastMap<AvatarId, FastMap<AvatarId, Pair>>,
    pub(crate) pair_count: usize,
    pub(crate) updates: u64,
    /// Listed pairs that are beyond the margin, the other avatar first. The grid cannot find these.
    listed_beyond: BTreeSet<(AvatarId, AvatarId)>,
    /// Until when each of these pairs is neither missed nor a ghost.
    leeways: FastMap<PairKey, f64>,
    /// Each time is stored as its `f64` bits, which sort like the value if that is not negative.
    deadlines: BinaryHeap<Reverse<(u64, PairKey)>>,
}

/// Sets `bit` of `bits` to `value`, and returns by how much it changed.
fn set(bits: &mut u8, bit: u8, value: bool) -> i64 {
    let change = i64::from(value) - i64::from(*bits & bit != 0);
    *bits = if value { *bits | bit } else { *bits & !bit };
    change
}

impl Ledger {
    pub(crate) fn new(graces: &[f64]) -> Self {
        Self {
            now: 0.0,
            start: LONG_AGO,
            allowances: FastMap::default(),
            by_grace: graces.iter().map(|&grace| GraceTotals { grace, ..GraceTotals::default() }).collect(),
            listed: 0,
            pairs: FastMap::default(),
            pair_count: 0,
            updates: 0,
            listed_beyond: BTreeSet::new(),
            leeways: FastMap::default(),
            deadlines: BinaryHeap::new(),
        }
    }

    /// Moves the clock on to `t`, if that is later.
    pub(crate) fn advance(&mut self, t: f64) {
        while let Some(&Reverse((bits, key))) = self.deadlines.peek()
            && f64::from_bits(bits) <= t
        {
            self.deadlines.pop();
            self.integrate(f64::from_bits(bits));
            self.update(key, PairUpdate::Wake(f64::from_bits(bits)));
        }
        self.integrate(t);
    }

    fn integrate(&mut self, t: f64) {
        let elapsed = t - self.now;
        if elapsed > 0.0 {
            self.now = t;
            for GraceTotals { due, ghosts, missed, score, .. } in &mut self.by_grace {
                score.due += *due as f64 * elapsed;
                score.missed += missed.len() as f64 * elapsed;
                score.listed += self.listed as f64 * elapsed;
                score.ghosted += *ghosts as f64 * elapsed;
            }
        }
    }

    /// Forgets all that was measured until now.
    pub(crate) fn restart(&mut self) {
        self.start = self.now;
        for totals in &mut self.by_grace {
            totals.score = Score::default();
            totals.missed.values_mut().for_each(|since| *since = self.now);
        }
    }

    pub(crate) fn end_visits(&mut self) {
        for pair in self.pairs.values().flat_map(FastMap::values).filter(|pair| pair.range == Range::Inside) {
            pair.end_visit(&mut self.by_grace, self.start, self.now);
        }
    }

    /// Takes the totals since the last cut.
    pub(crate) fn cut(&mut self) -> Vec<Score> {
        let now = self.now;
        let longest_grace = self.by_grace.iter().map(|totals| totals.grace).fold(0.0, f64::max);
        self.allowances
            .retain(|_, past| past.settled_at.max(past.excused_until).max(past.quit_at + longest_grace) >= now);
        self.leeways.retain(|_, until| *until >= now);
        self.pairs.retain(|_, others| {
            others.shrink_to(others.len() * 2);
            !others.is_empty()
        });
        let take = |totals: &mut GraceTotals| {
            totals.ended.clear();
            let mut score = std::mem::take(&mut totals.score);
            totals.missed.iter().for_each(|(&key, &since)| score.note_miss(miss(key, since, now)));
            score
        };
        self.by_grace.iter_mut().map(take).collect()
    }

    pub(crate) fn misses(&self) -> impl Iterator<Item = Miss> {
        self.by_grace[0].missed.iter().filter_map(|(&key, &since)| miss(key, since, self.now))
    }

    pub(crate) fn ended_misses(&self) -> &[Miss] {
        &self.by_grace[0].ended
    }

    /// The avatars on record for `observer`, and whether each is listed.
    pub(crate) fn others(&self, observer: AvatarId) -> impl Iterator<Item = (AvatarId, bool)> {
        self.pairs.get(&observer).into_iter().flatten().map(|(&other, pair)| (other, pair.listed))
    }

    /// Updates the pairs that list `other` beyond the margin, after its allowance changed.
    pub(crate) fn review_listings_of(&mut self, other: AvatarId) {
        let listed_beyond: Vec<_> = self.listed_beyond.range((other, 0)..=(other, AvatarId::MAX)).copied().collect();
        listed_beyond.into_iter().for_each(|(_, observer)| self.update((observer, other), PairUpdate::Review));
    }

    /// Exempts a pair for `seconds`, but only if its next `enter` or `exit` would make a miss or a ghost.
    pub(crate) fn give_leeway(&mut self, key @ (observer, other): PairKey, seconds: f64) {
        let pair = self.pairs.get(&observer).and_then(|others| others.get(&other)).unwrap_or(&Pair::UNRELATED);
        if pair.range == if pair.listed { Range::Inside } else { Range::Beyond } {
            self.leeways.insert(key, self.now + seconds);
        }
    }

    pub(crate) fn update(&mut self, key @ (observer, other): PairKey, update: PairUpdate) {
        self.updates += 1;
        let now = self.now;
        let others = self.pairs.entry(observer).or_default();
        if let PairUpdate::Wake(wake) = update
            && others.get(&other).is_none_or(|pair| pair.wake != wake)
        {
            return;
        }
        let pair = others.entry(other).or_insert_with(|| {
            self.pair_count += 1;
            Pair::UNRELATED
        });
        let allowance = |id| self.allowances.get(&id).copied().unwrap_or_default();
        let Allowance { settled_at, excused_until, quit_at } = allowance(other);
        let settled_at = settled_at.max(allowance(observer).settled_at);
        let leeway = self.leeways.get(&key).copied().unwrap_or(LONG_AGO);
        let (was_listed, was_listed_beyond) = (pair.listed, pair.listed && pair.range == Range::Beyond);

        if matches!(update, PairUpdate::Range(range) if range != Range::Inside) && pair.range == Range::Inside {
            pair.end_visit(&mut self.by_grace, self.start, now);
        }
        pair.apply(update, now, settled_at);

        let mut wake = NEVER;
        let mut passed = |deadline: f64| {
            if deadline >= now {
                wake = wake.min(deadline.next_up());
            }
            deadline < now
        };
        let mut keep = pair.listed || pair.range != Range::Beyond;
        for (index, totals) in self.by_grace.iter_mut().enumerate() {
            let bit = 1 << index;
            let past_grace = pair.range != Range::Margin && passed(pair.since + totals.grace);
            keep |= !past_grace;
            let visiting = past_grace && pair.range == Range::Inside;
            if visiting
                && pair.first_listed_at != NEVER
                && set(&mut pair.delay_recorded, bit, true) > 0
                && pair.since >= self.start
            {
                totals.record_delay(pair, now);
            }
            let due = visiting && passed(settled_at) && (pair.listed || passed(leeway));
            totals.due += set(&mut pair.due, bit, due);
            totals.note_missed(key, set(&mut pair.missed, bit, due && !pair.listed), now);
            let far = past_grace && pair.listed && pair.range == Range::Beyond;
            totals.ghosts +=
                set(&mut pair.ghost, bit, far && passed(excused_until.max(quit_at + totals.grace).max(leeway)));
        }

        self.listed += i64::from(pair.listed) - i64::from(was_listed);
        match (was_listed_beyond, pair.listed && pair.range == Range::Beyond) {
            (false, true) => _ = self.listed_beyond.insert((other, observer)),
            (true, false) => _ = self.listed_beyond.remove(&(other, observer)),
            _ => {}
        }
        if !keep {
            others.remove(&other);
            self.pair_count -= 1;
        } else if wake < pair.wake {
            pair.wake = wake;
            self.deadlines.push(Reverse((wake.to_bits(), key)));
        }
    }
}

impl Pair {
    /// Records the delay of a visit that still has none. One that ends unlisted counts with its whole length.
    fn end_visit(&self, by_grace: &mut [GraceTotals], start: f64, now: f64) {
        for (index, totals) in by_grace.iter_mut().enumerate() {
            if self.delay_recorded & (1 << index) == 0 && self.since >= start && now - self.since > totals.grace {
                totals.score.never_listed += u64::from(self.first_listed_at == NEVER);
                totals.record_delay(self, now);
            }
        }
    }

    fn apply(&mut self, update: PairUpdate, now: f64, settled_at: f64) {
        match update {
            PairUpdate::Range(range) if range != self.range => {
                self.range = range;
                self.since = now;
                self.first_listed_at = if self.listed { now } else { NEVER };
                self.delay_recorded = 0;
            }
            PairUpdate::Listed(true) => (self.listed, self.first_listed_at) = (true, self.first_listed_at.min(now)),
            PairUpdate::Listed(false) => {
                self.listed = false;
                // A listing that ends just as a visit begins is no part of it.
                if self.since == now {
                    self.first_listed_at = NEVER;
                }
            }
            PairUpdate::Wake(_) => self.wake = NEVER,
            PairUpdate::Forget => (self.range, self.listed, self.since) = (Range::Beyond, false, LONG_AGO),
            PairUpdate::Inherit if self.range == Range::Inside => self.since = LONG_AGO,
            PairUpdate::Range(_) | PairUpdate::Review | PairUpdate::Inherit => {}
        }
        if self.since == now {
            self.is_arrival = now < settled_at;
        }
    }
}

impl GraceTotals {
    fn record_delay(&mut self, pair: &Pair, now: f64) {
        let samples = if pair.is_arrival { &mut self.score.arrival_delay } else { &mut self.score.delay };
        samples.record_seconds(pair.first_listed_at.min(now) - pair.since);
    }

    fn note_missed(&mut self, key: PairKey, change: i64, now: f64) {
        if change > 0 {
            self.missed.insert(key, now);
        } else if change < 0 {
            let since = self.missed.remove(&key).expect("a miss that ends has begun");
            let miss = miss(key, since, now);
            self.score.note_miss(miss);
            if self.ended.len() < MAX_ENDED {
                self.ended.extend(miss);
            }
        }
    }
}

fn miss((id, other): PairKey, t: f64, now: f64) -> Option<Miss> {
    (now > t).then_some(Miss { seconds: now - t, t, id, other })
}
