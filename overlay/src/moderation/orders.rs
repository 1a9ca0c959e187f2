//! The orders in force, and the ids that they bar.

use rustc_hash::FxHashSet;

use crate::{
    PeerId, Time,
    wire::operator::{MAX_ORDERS, Order, Ruling, SignedDirective, SubjectHash, hash_subject},
};

/// More than a loader has in force, as one that has lost its store no longer counts its earlier orders.
const MAX_HELD: usize = 2 * MAX_ORDERS;
/// The most ids that one ban bars. The subject's further peers are still refused wherever they show a ticket.
const MAX_IDS_OF_BAN: usize = 64;

#[derive(Debug, PartialEq)]
pub(crate) enum Change {
    Barred(PeerId),
    Unbarred(PeerId),
}

pub(super) struct Held {
    /// Counts from 1, in the order of arrival.
    pub(super) number: u64,
    /// A ban's ids grow by those that are seen with its subject.
    pub(super) order: Order,
    pub(super) signed: SignedDirective,
}

#[derive(Default)]
pub(super) struct Orders {
    /// In the order of arrival.
    held: Vec<Held>,
    arrived: u64,
    barred: FxHashSet<PeerId>,
    changes: Vec<Change>,
}

impl Orders {
    #[inline]
    pub(super) fn is_barred(&self, id: PeerId) -> bool {
        self.barred.contains(&id)
    }

    pub(super) fn screen(&mut self, id: PeerId, subject: Option<&str>) -> bool {
        let Some(subject) = subject.filter(|_| !self.held.is_empty() && !self.is_barred(id)) else {
            return self.is_barred(id);
        };
        let Some(ids) = self.ids_of_ban(hash_subject(subject)) else { return false };
        if ids.len() == MAX_IDS_OF_BAN {
            // The newest take turns, so that a stream of new keys frees none of those that the loader named.
            let freed = ids.pop();
            ids.push(id);
            self.release(freed.as_slice());
        } else {
            ids.push(id);
        }
        self.bar(id);
        true
    }

    pub(super) fn poll_change(&mut self) -> Option<Change> {
        (!self.changes.is_empty()).then(|| self.changes.remove(0))
    }

    pub(super) fn is_new(&self, order: &Order) -> bool {
        !self.held.iter().any(|held| held.order.target() == order.target() && held.order.issued >= order.issued)
    }

    /// `order` must be new.
    pub(super) fn add(&mut self, order: Order, signed: SignedDirective) {
        let earlier = self.held.iter().position(|held| held.order.target() == order.target());
        let replaced = earlier.or((self.held.len() == MAX_HELD).then_some(0));
        order.ids().iter().for_each(|&id| self.bar(id));
        self.arrived += 1;
        self.held.push(Held { number: self.arrived, order, signed });
        if let Some(index) = replaced {
            self.remove(index);
        }
    }

    pub(super) fn expire(&mut self, clock: Time) {
        while let Some(index) = self.held.iter().position(|held| held.order.expiry() <= clock) {
            self.remove(index);
        }
    }

    /// The number of the last to arrive.
    pub(super) fn newest(&self) -> u64 {
        self.arrived
    }

    /// Those that arrived after the one with this number.
    pub(super) fn after(&self, number: u64) -> &[Held] {
        &self.held[self.held.partition_point(|held| held.number <= number)..]
    }

    fn ids_of_ban(&mut self, hash: SubjectHash) -> Option<&mut Vec<PeerId>> {
        self.held.iter_mut().find_map(|held| match &mut held.order.ruling {
            Ruling::Ban { subject, ids } if *subject == hash => Some(ids),
            _ => None,
        })
    }

    fn bar(&mut self, id: PeerId) {
        if self.barred.insert(id) {
            self.changes.push(Change::Barred(id));
        }
    }

    fn remove(&mut self, index: usize) {
        let removed = self.held.remove(index);
        self.release(removed.order.ids());
    }

    /// Unbars those of `ids` that no order names.
    fn release(&mut self, ids: &[PeerId]) {
        for id in ids {
            if !self.held.iter().any(|held| held.order.ids().contains(id)) && self.barred.remove(id) {
                self.changes.push(Change::Unbarred(*id));
            }
        }
    }
}
