//! Things in the world: who sees each, who owns it, and what is stored.
//!
//! A peer that owns objects is a *keeper*. It signs a record of each, and these make up its *inventory*, which flows down
//! the tree of its own feed. Whoever knows objects watches further, so that all who see one are contacts of its owner.
//! Nothing is sent about an object while it lies still and nobody comes or goes.

mod adopting;
mod claims;
mod follower;
mod following;
mod frames;
mod inventory;
mod keeping;
mod record;
mod replica;
mod requests;
mod rivals;
mod storing;
mod succession;
mod surroundings;
mod table;
#[cfg(test)]
mod tests;
mod upkeep;
mod verbs;
mod viewpoint;

use std::sync::Arc;

pub(crate) use self::surroundings::Surroundings;
use self::{
    adopting::CheckBudget,
    claims::Claims,
    follower::Round,
    following::Following,
    keeping::Keeping,
    replica::Unpublished,
    requests::{Parts, Requests},
    storing::StoreClient,
    succession::Succession,
    table::Table,
    upkeep::Schedule,
};
use crate::{
    ObjectError, ObjectEvent, PeerId, Time,
    wire::store::{FromStore, ToStore},
};

pub(crate) struct Objects {
    table: Table,
    following: Following,
    keeping: Keeping,
    claims: Claims,
    requests: Requests,
    store: StoreClient,
    succession: Succession,
    checks: CheckBudget,
    schedule: Schedule,
    wide_until: Time,
}

impl Objects {
    pub(crate) fn new(own: PeerId) -> Self {
        let (table, following, claims, requests, store, succession, checks) = Default::default();
        let (keeping, schedule) = (Keeping::new(own), Schedule::IDLE);
        Self {
            table,
            following,
            keeping,
            claims,
            requests,
            store,
            succession,
            checks,
            schedule,
            wide_until: Time::ZERO,
        }
    }

    /// Whether the peer's card should say that it watches further, and that it is a keeper.
    pub(crate) fn flags(&self, now: Time) -> [bool; 2] {
        [now < self.wide_until || self.keeping.is_keeper(now), self.keeping.is_keeper(now)]
    }

    /// Whether the avatar's moves cannot concern it.
    pub(crate) fn is_idle(&self) -> bool {
        self.table.is_empty() && !self.store.is_reachable()
    }

    pub(crate) fn follows(&self, keeper: PeerId) -> bool {
        self.following.get(keeper).is_some()
    }

    pub(crate) fn poll_event(&mut self) -> Option<ObjectEvent> {
        self.table.poll_event()
    }

    /// The avatar has moved, or changed its AOI.
    #[inline(never)]
    pub(crate) fn handle_move(&mut self, cx: &mut Surroundings) {
        self.table.retain(cx, &mut |_, _| true);
        self.store.flush(cx, &self.table);
    }

    /// The loader may have a new key, under which latecomers could not check the records that were signed before.
    pub(crate) fn handle_welcome(&mut self, cx: &mut Surroundings) {
        self.store.handle_welcome(cx);
        self.table.retain(cx, &mut |_, replica| {
            replica.mark(Unpublished::Record);
            true
        });
    }

    #[inline(never)]
    pub(crate) fn handle_store(&mut self, cx: &mut Surroundings, frame: FromStore) {
        match frame {
            FromStore::Rules { rules, readable } => {
                self.store.handle_rules(rules, readable, &self.table);
                self.keeping.set_guarded(!rules.open);
                self.requests.repeat_all(cx.now);
                self.store.flush(cx, &self.table);
            }
            FromStore::News { facts, pauses } => {
                facts.iter().for_each(|fact| self.store.handle_fact(cx, fact, &mut self.table));
                if pauses {
                    storing::send(cx, ToStore::Next);
                }
            }
            FromStore::Written { request, verdict, fact } => {
                self.store.handle_fact(cx, &fact, &mut self.table);
                let (requests, mut parts) = self.requests();
                requests.handle_verdict(cx, &mut parts, request, verdict, &fact);
            }
        }
        if self.store.take_awaited() || !self.requests.is_empty() {
            self.review_soon(cx.now);
        }
    }

    /// Publishes and saves its last changes. Those who see its objects inherit them when they hear its goodbye.
    pub(crate) fn hand_over(&mut self, cx: &mut Surroundings) {
        self.step(cx, true);
        self.table.retain(cx, &mut |cx, replica| {
            self.store.checkpoint(cx, replica, true);
            true
        });
        self.keeping.inventory().flush(cx, &mut Round { allowance: usize::MAX, sends_all: true });
    }

    /// Forgets all objects and fails all requests. The objects exit, unless the peer has closed.
    pub(crate) fn clear(&mut self, cx: &mut Surroundings, error: &ObjectError) {
        self.table.retain(cx, &mut |_, _| false);
        if *error == ObjectError::Closed {
            self.table.drop_news();
        }
        self.requests.fail_all(&mut self.table, error);
        self.keeping.clear(cx.own);
        (self.following, self.claims, self.succession) = Default::default();
        self.schedule = Schedule::IDLE;
    }

    fn publish_one(&mut self, cx: &mut Surroundings, id: &Arc<str>) {
        // A claim that has just been granted may still have to lock it.
        if self.requests.is_empty() {
            self.table
                .change(cx, id, &mut |cx, replica| self.schedule.step_by(self.keeping.publish(cx, replica, false)));
            self.schedule.flush_by(cx.now);
        } else {
            self.schedule.step_by(cx.now);
        }
    }

    fn requests(&mut self) -> (&mut Requests, Parts<'_>) {
        let Self { requests, table, keeping, store, succession, .. } = self;
        (requests, Parts { table, keeping, store, succession })
    }
}
