//! A world's bans, and the orders that peers are to enforce.

use std::{collections::BTreeMap, ops::Bound};

use ed25519_dalek::SigningKey;
use indexmap::IndexMap;
use nearmesh_overlay::{
    PeerId, Time,
    limits::MAX_ANNOUNCEMENT,
    rendezvous::{
        BANNED, Bucket, Directive, KICKED, MAX_BANNED_IDS, MAX_ORDERS, MAX_SUBJECT, Order, Ruling, SignedDirective,
        SubjectHash, Target, hash_subject,
    },
};
use rustc_hash::FxBuildHasher;
use thiserror::Error;

use crate::Decree;

/// The most subjects that are banned from one world.
pub const MAX_BANS: usize = 100_000;
/// Each order costs a frame to every peer.
const ORDERS_A_SECOND: f64 = 20.0;
const ORDER_BURST: f64 = 200.0;

/// Why a lobby did not do as its operator asked. Nothing has changed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Error)]
#[non_exhaustive]
pub enum OperatorError {
    /// No token can have that subject.
    #[error("a subject is at most {MAX_SUBJECT} bytes long")]
    SubjectTooLong,
    /// Lift some bans first.
    #[error("a world holds at most {MAX_BANS} bans")]
    TooManyBans,
    /// Each lasts as long as a ticket. Wait until the oldest have expired.
    #[error("a world takes at most {MAX_ORDERS} kicks and bans in 24 hours")]
    TooManyOrders,
    /// Try again in a second.
    #[error("too many in a short time; try again in a second")]
    RateLimited,
    /// Announce where to fetch it instead.
    #[error("an announcement is at most {MAX_ANNOUNCEMENT} bytes long")]
    AnnouncementTooLarge,
}

/// A subject that may not enter.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ban {
    /// The subject of its tokens.
    pub subject: String,
    /// When it was banned.
    pub since: Time,
}

pub(crate) struct Moderation {
    key: SigningKey,
    world: String,
    bans: BTreeMap<String, Time>,
    orders: IndexMap<Target, (Order, SignedDirective), FxBuildHasher>,
    allowance: Bucket,
}

impl Moderation {
    pub(crate) fn new(key: SigningKey, world: String) -> Self {
        let allowance = Bucket::new(ORDERS_A_SECOND, ORDER_BURST);
        Self { key, world, bans: BTreeMap::new(), orders: IndexMap::default(), allowance }
    }

    /// Orders are signed anew, as the key may have changed.
    pub(crate) fn restore(&mut self, now: Time, bans: Vec<Ban>, orders: Vec<Order>) {
        self.bans.extend(bans.into_iter().map(|ban| (ban.subject, ban.since)));
        for order in orders.into_iter().filter(|order| now < order.expiry()).take(MAX_ORDERS) {
            self.enforce(now, order);
        }
    }

    /// The reason to refuse a peer, whatever token or ticket it shows.
    pub(crate) fn objection(&self, id: PeerId, subject: Option<&str>) -> Option<&'static str> {
        if subject.is_some_and(|subject| self.bans.contains_key(subject)) {
            return Some(BANNED);
        }
        self.orders.contains_key(&Target::Peer(id)).then_some(KICKED)
    }

    pub(crate) fn draft_kick(&mut self, now: Time, id: PeerId) -> Result<Vec<Decree>, OperatorError> {
        self.make_room(now, Target::Peer(id))?;
        Ok(vec![self.draft_order(now, Ruling::Kick(id))])
    }

    /// `ids` are the subject's connected peers. If it is banned already, this repeats what is in force.
    pub(crate) fn draft_ban(
        &mut self,
        now: Time,
        subject: &str,
        ids: impl Iterator<Item = PeerId>,
    ) -> Result<Vec<Decree>, OperatorError> {
        let hash = hash_subject(subject);
        let ban = |since| Decree::Ban(Ban { subject: subject.into(), since });
        if subject.len() > MAX_SUBJECT {
            return Err(OperatorError::SubjectTooLong);
        } else if let Some(&since) = self.bans.get(subject) {
            return Ok([ban(since)].into_iter().chain(self.order_about(hash)).collect());
        } else if self.bans.len() >= MAX_BANS {
            return Err(OperatorError::TooManyBans);
        }
        self.make_room(now, Target::Subject(hash))?;
        Ok(vec![
            ban(now),
            self.draft_order(now, Ruling::Ban { subject: hash, ids: ids.take(MAX_BANNED_IDS).collect() }),
        ])
    }

    /// There is an order only while peers still enforce the ban. It takes that one's place, so it needs no room.
    pub(crate) fn draft_unban(&self, now: Time, subject: &str) -> Vec<Decree> {
        let hash = hash_subject(subject);
        let order = match self.order_about(hash) {
            Some(_) if self.bans.contains_key(subject) => Some(self.draft_order(now, Ruling::Unban(hash))),
            in_force => in_force,
        };
        [Decree::Unban(subject.into())].into_iter().chain(order).collect()
    }

    pub(crate) fn ban(&mut self, ban: &Ban) {
        self.bans.insert(ban.subject.clone(), ban.since);
    }

    pub(crate) fn unban(&mut self, subject: &str) {
        self.bans.remove(subject);
    }

    /// Puts an order in force, unless it has expired or is no later than the one with its target.
    pub(crate) fn enforce(&mut self, now: Time, order: Order) -> Option<SignedDirective> {
        let is_known = self.orders.get(&order.target()).is_some_and(|(known, _)| known.issued >= order.issued);
        if is_known || now >= order.expiry() {
            return None;
        }
        let signed = SignedDirective::new(&self.key, &self.world, &Directive::Order(order.clone()));
        self.orders.insert(order.target(), (order, signed.clone()));
        Some(signed)
    }

    pub(crate) fn bans(&self, after: Option<&str>) -> impl Iterator<Item = Ban> {
        let range = (after.map_or(Bound::Unbounded, Bound::Excluded), Bound::Unbounded);
        self.bans.range::<str, _>(range).map(|(subject, &since)| Ban { subject: subject.clone(), since })
    }

    pub(crate) fn ban_count(&self) -> usize {
        self.bans.len()
    }

    pub(crate) fn orders(&self) -> impl ExactSizeIterator<Item = &(Order, SignedDirective)> {
        self.orders.values()
    }

    pub(crate) fn expire(&mut self, now: Time) {
        self.orders.retain(|_, (order, _)| now < order.expiry());
    }

    fn make_room(&mut self, now: Time, target: Target) -> Result<(), OperatorError> {
        if self.orders.len() >= MAX_ORDERS && !self.orders.contains_key(&target) {
            return Err(OperatorError::TooManyOrders);
        }
        self.allowance.take(now, 1.0).then_some(()).ok_or(OperatorError::RateLimited)
    }

    fn order_about(&self, subject: SubjectHash) -> Option<Decree> {
        self.orders.get(&Target::Subject(subject)).map(|(order, _)| Decree::Order(order.clone()))
    }

    fn draft_order(&self, now: Time, ruling: Ruling) -> Decree {
        let mut order = Order { issued: now, ruling };
        // Peers take only a later order, also if the clock has been set back since.
        if let Some((earlier, _)) = self.orders.get(&order.target()) {
            order.issued = now.max(Time::from_micros(earlier.issued.as_micros().saturating_add(1)));
        }
        Decree::Order(order)
    }
}
