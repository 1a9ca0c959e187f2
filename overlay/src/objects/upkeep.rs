//! The work that is due at a time: reviews, steps and flushes.

use std::time::Duration;

use super::{
    Objects, Surroundings, adopting::Adopter, follower::Round, keeping::MAX_OWNED, replica::Custody, rivals,
    succession::Succession,
};
use crate::Time;

/// Reviews come at each tick, and at most this often when contacts change.
const MIN_REVIEW_GAP: Duration = Duration::from_millis(40);
/// The bytes that one flush may queue. The upload is charged only as packets leave, so a flush cannot see its own cost.
const FLUSH_ALLOWANCE: usize = 6000;
const FLUSH_GAP: Duration = Duration::from_millis(15);
/// A peer goes on watching further for this long after it last knew an object near it.
const WIDE_MEMORY: Duration = Duration::from_secs(5);

/// When each kind of work is next due. Each includes those before it.
pub(super) struct Schedule {
    /// Sending followers what they lack.
    flush: Time,
    /// Requests, claims and own changes.
    step: Time,
    /// A pass over all keepers and objects.
    review: Time,
    reviewed: Time,
    /// A review had more to send than one flush may queue.
    is_behind: bool,
}

impl Schedule {
    pub(super) const IDLE: Self =
        Self { flush: Time::NEVER, step: Time::NEVER, review: Time::NEVER, reviewed: Time::ZERO, is_behind: false };

    pub(super) fn flush_by(&mut self, at: Time) {
        self.flush = self.flush.min(at);
    }

    pub(super) fn step_by(&mut self, at: Time) {
        self.step = self.step.min(at);
    }
}

impl Objects {
    pub(crate) fn poll_timeout(&self) -> Time {
        self.schedule.flush.min(self.schedule.step).min(self.schedule.review)
    }

    /// Call at each tick, and when a contact has gone or has changed its flags.
    pub(crate) fn review_soon(&mut self, now: Time) {
        self.schedule.review = self.schedule.review.min(now.max(self.schedule.reviewed + MIN_REVIEW_GAP));
    }

    /// Does what is due.
    #[inline(never)]
    pub(crate) fn handle_timeout(&mut self, cx: &mut Surroundings) {
        let is_review = self.schedule.review <= cx.now;
        if is_review {
            // A keeper that has left is dropped below, so its last words go first.
            self.flush(cx, false);
            self.review(cx);
        }
        if is_review || self.schedule.step <= cx.now {
            self.step(cx, false);
        }
        self.store.flush(cx, &self.table);
        self.flush(cx, is_review);
    }

    fn review(&mut self, cx: &mut Surroundings) {
        let Self { table, following, keeping, store, succession, checks, .. } = self;
        let (now, lost) = (cx.now, following.review(cx));
        (self.schedule.review, self.schedule.reviewed) = (Time::NEVER, now);
        succession.observe(cx, lost.iter().any(|&keeper| cx.presence.contacts().tombstone(keeper).is_none()));
        for (keeper, inventory) in following.inventories() {
            inventory.retain(now, &mut |item| Adopter { table, store, keeping, checks }.offer(cx, keeper, item));
        }
        rivals::warn_losers(cx, table, following, keeping);
        let mut owned = table.iter().filter(|replica| replica.is_own()).count();
        table.retain(cx, &mut |cx, replica| {
            match *replica.custody() {
                Custody::Other(owner, _) if lost.contains(&owner) => replica.orphan(now),
                Custody::Other(owner, _) => {
                    let id = &replica.content().id;
                    replica.note_vouching(now, following.get(owner).is_some_and(|inventory| inventory.vouches_for(id)));
                }
                Custody::Own(_) => Succession::walk_off(cx, keeping, replica),
                Custody::Nobody(_) if store.is_reachable() => replica.drop_stray_edits(now),
                Custody::Nobody(_) => {}
            }
            if owned < MAX_OWNED && succession.is_heir(cx, replica) {
                replica.inherit(now, cx.own);
                owned += 1;
            }
            // Further out nobody keeps a copy up to date, and a stale one could come back as a second object.
            let is_near = cx.view.distance(replica.content().at) <= cx.view.hold();
            if is_near {
                self.wide_until = now + WIDE_MEMORY;
            }
            let is_unsaved = store.checkpoint(cx, replica, false);
            is_unsaved || replica.is_own() || is_near || store.is_watching(cx, replica)
        });
        store.forget_saved(table);
        keeping.review(cx, table);
    }

    /// With `at_once`, no own change waits for its turn.
    pub(super) fn step(&mut self, cx: &mut Surroundings, at_once: bool) {
        let (requests, mut parts) = self.requests();
        requests.advance(cx, &mut parts);
        let mut due = self.claims.grant(cx, &mut self.table, &mut self.keeping);
        self.table.retain(cx, &mut |cx, replica| {
            if replica.is_own() {
                due = due.min(self.keeping.publish(cx, replica, at_once));
            }
            true
        });
        self.schedule.step = due;
    }

    fn flush(&mut self, cx: &mut Surroundings, is_review: bool) {
        let mut round = Round { allowance: FLUSH_ALLOWANCE, sends_all: is_review || self.schedule.is_behind };
        let mut has_to_wait = self.keeping.inventory().flush(cx, &mut round);
        self.following.inventories().for_each(|(_, inventory)| has_to_wait |= inventory.flush(cx, &mut round));
        self.schedule.flush = if has_to_wait { cx.now + FLUSH_GAP } else { Time::NEVER };
        self.schedule.is_behind = round.sends_all && round.allowance == 0;
    }
}
