//! Compares the objects that applications list with where their owners have put them.

use nearmesh_figures::{Event, EventKind, Rules, Scorer, Tally};
use nearmesh_overlay::{Position, Time};

use super::listing::Listings;

/// Objects are numbered from here, above every avatar.
const FIRST_OBJECT: u64 = 1 << 32;

pub(crate) struct ObjectScore {
    scorer: Scorer,
    listings: Listings,
    /// Since counting began.
    total: Tally,
}

impl ObjectScore {
    pub(super) fn new(rules: Rules, seed: u64) -> Self {
        let scorer = Scorer::new(Rules { observers_are_seen: false, ..rules });
        Self { scorer, listings: Listings::new(seed), total: Tally::default() }
    }

    /// Only what an avatar does, and not which avatars it sees.
    pub(super) fn note_avatar(&mut self, event: &Event) {
        if !matches!(event.kind, EventKind::Enter(_) | EventKind::Exit(_) | EventKind::View { .. }) {
            self.scorer.handle(event);
        }
    }

    /// `aoi` is the world's, so that a step is no jump.
    pub(crate) fn add(&mut self, object: usize, position: Position, aoi: f64) {
        self.scorer.join(FIRST_OBJECT + object as u64, position, aoi, false);
    }

    pub(crate) fn note_move(&mut self, now: Time, object: usize, position: Position) {
        self.handle(now, FIRST_OBJECT + object as u64, EventKind::Move { position, aoi: None });
    }

    pub(crate) fn note_listed(&mut self, now: Time, observer: usize, object: usize, is_listed: bool) {
        let other = FIRST_OBJECT + object as u64;
        self.handle(now, observer as u64, if is_listed { EventKind::Enter(other) } else { EventKind::Exit(other) });
        if is_listed { self.listings.insert(observer, object) } else { self.listings.remove(observer, object) }
    }

    /// Samples one listed pair. `shown` says where an observer has an object.
    pub(crate) fn take_view(&mut self, now: Time, shown: impl FnOnce(usize, usize) -> Option<Position>) {
        if let Some((observer, object)) = self.listings.pick(now, |observer| self.scorer.observes(observer as u64))
            && let Some(position) = shown(observer, object)
        {
            self.handle(now, observer as u64, EventKind::View { other: FIRST_OBJECT + object as u64, position });
        }
    }

    pub(super) fn cut(&mut self, now: Time, is_counting: bool) {
        let tally = self.scorer.cut(now.as_secs_f64());
        if is_counting {
            self.total += &tally;
        }
    }

    pub(super) fn finish(mut self, now: Time) -> Tally {
        self.total += &self.scorer.finish(now.as_secs_f64());
        self.total
    }

    fn handle(&mut self, now: Time, id: u64, kind: EventKind) {
        self.scorer.handle(&Event { t: now.as_secs_f64(), id, kind });
    }
}
