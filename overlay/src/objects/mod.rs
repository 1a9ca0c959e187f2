//! Things in the world: who sees each, who owns it, and what is stored.
//!
//! A peer that owns objects is a *keeper*. It signs a record of each, and these make up its *inventory*, which flows down
//! the tree of its own feed. Whoever knows objects watches further, so that all who see one are contacts of its owner.
//! Nothing is sent about an object while it lies still and nobody comes or goes.

mod adopting;
mod claims;
mod follower;
mod following;
mod inventory;
mod keeping;
mod record;
mod replica;
mod requests;
mod rivals;
mod storing;
mod succession;
mod table;
#[cfg(test)]
mod tests;
mod verbs;
mod viewpoint;

use std::{sync::Arc, time::Duration};

use rand_chacha::ChaCha8Rng;

use self::{
    adopting::{Adopter, CheckBudget},
    claims::Claims,
    follower::Round,
    following::Following,
    inventory::ItemKey,
    keeping::{Keeping, MAX_OWNED},
    record::{MAX_AUDIENCE, ObjectFrame, creator_name},
    replica::{Custody, Replica, Unpublished},
    requests::{Parts, Requests},
    storing::StoreClient,
    succession::Succession,
    table::Table,
    viewpoint::Viewpoint,
};
use crate::{
    ObjectError, ObjectEvent, PeerId, Refusal, Refusals, Time,
    bootstrap::Session,
    identity::Identity,
    limits::PACKET_OVERHEAD,
    presence::Presence,
    transport::{Slot, Transport, Urgency},
    wire::{
        self, LinkExtension,
        store::{FromStore, ToStore},
    },
};

/// Reviews come at each tick, and at most this often when contacts change.
const MIN_REVIEW_GAP: Duration = Duration::from_millis(40);
/// The bytes that one flush may queue. The upload is charged only as packets leave, so a flush cannot see its own cost.
const FLUSH_ALLOWANCE: usize = 6000;
const FLUSH_GAP: Duration = Duration::from_millis(15);
/// A peer goes on watching further for this long after it last knew an object near it.
const WIDE_MEMORY: Duration = Duration::from_secs(5);

/// What objects borrow from the peer in order to act.
pub(crate) struct Surroundings<'a> {
    now: Time,
    /// The loader's.
    clock: Time,
    own: PeerId,
    view: Viewpoint,
    presence: &'a Presence,
    transport: &'a mut Transport,
    identity: &'a mut Identity,
    session: &'a mut Session,
    refusals: &'a mut Refusals,
    rng: &'a mut ChaCha8Rng,
}

impl<'a> Surroundings<'a> {
    pub(crate) fn new(
        now: Time,
        presence: &'a Presence,
        transport: &'a mut Transport,
        identity: &'a mut Identity,
        session: &'a mut Session,
        refusals: &'a mut Refusals,
        rng: &'a mut ChaCha8Rng,
    ) -> Self {
        let (clock, own, view) = (session.clock(now), identity.id(), Viewpoint::own(presence));
        Self { now, clock, own, view, presence, transport, identity, session, refusals, rng }
    }

    fn creator_name(&self) -> Arc<str> {
        creator_name(self.identity.subject(), self.own)
    }

    /// Sends a frame unless the link has closed. Returns about what that costs, in bytes.
    fn send(&mut self, slot: Slot, frame: &ObjectFrame) -> usize {
        let Some(slot) = self.transport.links().still_held(slot) else { return 0 };
        let urgency = if matches!(frame, ObjectFrame::Unfollow(_)) { Urgency::Piggyback } else { Urgency::Soon };
        let (bytes, is_first) = (wire::encode(frame), !self.transport.links()[slot].queue().has_control());
        let cost = bytes.len() + if is_first { PACKET_OVERHEAD } else { 0 };
        self.transport.send_extension(self.now, slot, LinkExtension::Objects(bytes.into()), urgency);
        cost
    }
}

/// When each kind of work is next due. Each includes those before it.
struct Schedule {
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
    const IDLE: Self =
        Self { flush: Time::NEVER, step: Time::NEVER, review: Time::NEVER, reviewed: Time::ZERO, is_behind: false };

    fn step_by(&mut self, at: Time) {
        self.step = self.step.min(at);
    }
}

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

    pub(crate) fn poll_timeout(&self) -> Time {
        self.schedule.flush.min(self.schedule.step).min(self.schedule.review)
    }

    pub(crate) fn poll_event(&mut self) -> Option<ObjectEvent> {
        self.table.poll_event()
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

    /// A frame that a later release has added is skipped.
    #[inline(never)]
    pub(crate) fn handle_frame(&mut self, cx: &mut Surroundings, slot: Slot, bytes: &[u8]) {
        if let Some(frame) = wire::decode(bytes) {
            let result = self.take_frame(cx, slot, frame);
            cx.refusals.check(result);
            self.schedule.flush = cx.now;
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

    fn take_frame(&mut self, cx: &mut Surroundings, slot: Slot, frame: ObjectFrame) -> Result<(), Refusal> {
        match frame {
            ObjectFrame::Follow { audience, .. } | ObjectFrame::SetAudience { audience, .. }
                if audience.len() > MAX_AUDIENCE =>
            {
                return Err(Refusal::ObjectLimit);
            }
            ObjectFrame::Follow { keeper, audience } => {
                let inventory =
                    if keeper == cx.own { Some(self.keeping.inventory()) } else { self.following.want(cx, keeper) };
                match inventory {
                    Some(inventory) => inventory.add_follower(slot, audience),
                    None => _ = cx.send(slot, &ObjectFrame::Unavailable(keeper)),
                }
                self.following.note_followers(cx, keeper);
            }
            ObjectFrame::SetAudience { keeper, .. } | ObjectFrame::Unfollow(keeper) => {
                let inventory =
                    if keeper == cx.own { Some(self.keeping.inventory()) } else { self.following.get_mut(keeper) };
                match (inventory, frame) {
                    (Some(inventory), ObjectFrame::SetAudience { audience, .. }) => {
                        inventory.set_audience(slot, audience)
                    }
                    (Some(inventory), _) => inventory.retain_followers(&|other| other != slot),
                    (None, _) => {}
                }
            }
            ObjectFrame::Claim { hops, claim } => {
                self.schedule.step_by(cx.now);
                self.claims.handle(cx, (hops, claim), &self.table, &mut self.checks, self.store.rules().open)?;
            }
            ObjectFrame::Rival { hops, loser, signed } => {
                if !self.claims.admits(cx.now, hops) || !signed.fits(cx.presence.world(), signed.attestation.author()) {
                    return Err(Refusal::ObjectLimit);
                }
                let Self { table, store, keeping, checks, .. } = self;
                rivals::handle(cx, &mut Adopter { table, store, keeping, checks }, hops, loser, signed);
            }
            news => {
                if let Some((keeper, key)) = self.following.handle_news(cx, slot, news)? {
                    self.adopt_one(cx, keeper, &key);
                }
            }
        }
        Ok(())
    }

    fn adopt_one(&mut self, cx: &mut Surroundings, keeper: PeerId, key @ (id, _): &ItemKey) {
        let Self { table, store, keeping, checks, following, .. } = self;
        let Some(inventory) = following.get_mut(keeper) else { return };
        let Some(item) = inventory.get_mut(key) else { return };
        let serial = item.serial();
        if !(Adopter { table, store, keeping, checks }).offer(cx, keeper, item) {
            inventory.retain(cx.now, &mut |item| item.serial() != serial);
        }
        // Its card may not say yet that the next owner is a keeper.
        if let Some(owner) = self.table.get(id).and_then(Replica::owner).filter(|&owner| owner != keeper) {
            self.following.want(cx, owner);
        }
        self.publish_one(cx, id);
        if !self.requests.is_empty() {
            self.schedule.step_by(cx.now);
        }
    }

    fn publish_one(&mut self, cx: &mut Surroundings, id: &Arc<str>) {
        // A claim that has just been granted may still have to lock it.
        if self.requests.is_empty() {
            self.table
                .change(cx, id, &mut |cx, replica| self.schedule.step_by(self.keeping.publish(cx, replica, false)));
            self.schedule.flush = cx.now;
        } else {
            self.schedule.step_by(cx.now);
        }
    }

    fn requests(&mut self) -> (&mut Requests, Parts<'_>) {
        let Self { requests, table, keeping, store, succession, .. } = self;
        (requests, Parts { table, keeping, store, succession })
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
    fn step(&mut self, cx: &mut Surroundings, at_once: bool) {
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
