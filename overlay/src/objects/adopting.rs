//! Takes other keepers' records into the table, once their objects are near and their signatures are checked.

use std::{sync::Arc, time::Duration};

use super::{
    Surroundings,
    inventory::{Item, Trust},
    keeping::Keeping,
    record::Statement,
    replica::{Replica, Version},
    storing::StoreClient,
    table::{Table, is_same_creation},
};
use crate::{
    PeerId, Refusal, Time,
    identity::{SEAL_WINDOW, SealError},
    util::Bucket,
    wire::store::Content,
};

/// Signatures checked a second, and the burst. Further records wait.
const CHECK_RATE: f64 = 400.0;
const CHECK_BURST: f64 = 400.0;
/// A ticket under an unknown key is tried again after this long, as its holder may have reached a new loader first.
const UNKNOWN_ISSUER_DELAY: Duration = Duration::from_secs(2);
/// How long a persistent object that a peer tells of waits for the store to say whether it was removed.
const LOOK_TIMEOUT: Duration = Duration::from_millis(1500);

pub(super) struct CheckBudget(Bucket);

impl Default for CheckBudget {
    fn default() -> Self {
        Self(Bucket::new(CHECK_RATE, CHECK_BURST))
    }
}

impl CheckBudget {
    pub(super) fn take(&mut self, now: Time) -> bool {
        self.0.take(now, 1.0)
    }
}

pub(super) struct Adopter<'a> {
    pub(super) table: &'a mut Table,
    pub(super) store: &'a mut StoreClient,
    pub(super) keeping: &'a mut Keeping,
    pub(super) checks: &'a mut CheckBudget,
}

impl Adopter<'_> {
    /// Adopts `item` if it is news. False if it is forged. One that has to wait is offered again at the next review.
    pub(super) fn offer(&mut self, cx: &mut Surroundings, keeper: PeerId, item: &mut Item) -> bool {
        let result = self.consider(cx, keeper, item);
        cx.refusals.check(result).is_some()
    }

    fn consider(&mut self, cx: &mut Surroundings, keeper: PeerId, item: &mut Item) -> Result<(), Refusal> {
        let record = &item.signed.record;
        let (content, is_removal) = (&record.content, record.removed_at.is_some());
        if item.trust == Trust::Spent {
            return Ok(());
        }
        let (held, is_owners) = (self.table.get(&content.id), record.owner == Some(keeper));
        let version =
            Version { epoch: record.epoch, owner: record.owner, is_owners, serial: record.serial, edits: item.edits() };
        let is_news = match held {
            _ if is_removal => true,
            Some(held) if is_same_creation(held.content(), content) => held.yields_to(cx.now, version, keeper),
            Some(held) => is_owners && outranks(content, cx.view.sees(item.at(), false), held),
            None => record.owner == Some(cx.own) || cx.view.distance(item.at()) <= cx.view.hold(),
        };
        let has_rival = |held: &Replica| {
            is_same_creation(held.content(), content) && held.owner().is_some_and(|owner| owner != keeper)
        };
        let is_outranked = is_owners && !is_news && held.is_some_and(has_rival);
        item.outranked_at = is_outranked.then(|| item.outranked_at.unwrap_or(cx.now));
        if !is_news {
            return Ok(());
        }
        if let Some(tombstone) = self.table.removal_of(content).filter(|_| !is_removal) {
            if is_owners {
                self.keeping.repeat_removal(cx, tombstone);
            }
            return Ok(());
        }
        let is_known = held.is_some_and(|held| is_same_creation(held.content(), content));
        if self.awaits_store(cx, item, is_known) || !self.check(cx, item)? {
            return Ok(());
        }
        let record = &item.signed.record;
        let is_endorsed = self.store.rules().open || record.is_endorsed(cx.identity);
        // An heir that had an object from the store has no endorsement for it.
        if !is_endorsed && (is_removal || !record.content.persistent) {
            return Err(Refusal::ForgedObject);
        }
        if is_removal {
            let mut tombstone = record.clone();
            if record.content.persistent {
                // So that the store can overrule it at once.
                tombstone.removed_at = record.removed_at.min(Some(cx.clock));
            }
            self.table.bury(cx, tombstone);
        } else {
            self.adopt(cx, keeper, item, version, is_endorsed);
        }
        if !is_owners || is_removal {
            item.trust = Trust::Spent;
        }
        Ok(())
    }

    /// The store has the last word on whether a persistent object exists, for as long as it answers.
    fn awaits_store(&mut self, cx: &Surroundings, item: &mut Item, is_known: bool) -> bool {
        let (content, is_removal) = (&item.signed.record.content, item.signed.record.removed_at.is_some());
        if !content.persistent || !self.store.is_reachable() || (is_known && !is_removal) {
            return false;
        }
        let is_late = item.looked_up.is_some_and(|asked_at| cx.now >= asked_at + LOOK_TIMEOUT);
        let is_silent = is_late && item.looked_up > Some(self.store.answered_at());
        if (item.looked_up.is_none() || (is_late && !is_silent)) && (is_known || !is_removal) {
            item.looked_up = Some(cx.now);
            self.store.look_up(content.id.clone());
        }
        !is_silent
    }

    /// False if the answer has to wait.
    fn check(&mut self, cx: &mut Surroundings, item: &mut Item) -> Result<bool, Refusal> {
        let record = &item.signed.record;
        // Epochs rise by one, which a latecomer cannot check. It can check that none outruns the clock, so there is always a next.
        let latest = cx.clock + 2 * SEAL_WINDOW;
        let is_possible = record.content.born.max(record.removed_at.unwrap_or_default()) < latest
            && record.epoch <= (latest - record.content.born).as_millis() as u64;
        if !is_possible {
            return Err(Refusal::ForgedObject);
        }
        if let Trust::Unchecked(not_before) = item.trust
            && cx.now >= not_before
            && self.checks.take(cx.now)
        {
            item.trust = match Statement::Record(record).check(cx.identity, cx.clock, &item.signed.attestation) {
                Ok(()) => Trust::Good,
                Err(SealError::UnknownIssuer) => Trust::Unchecked(cx.now + UNKNOWN_ISSUER_DELAY),
                Err(_) => return Err(Refusal::ForgedObject),
            };
        }
        Ok(item.trust == Trust::Good)
    }

    fn adopt(&mut self, cx: &mut Surroundings, keeper: PeerId, item: &Item, version: Version, is_endorsed: bool) {
        let mut record = item.signed.record.clone();
        let (id, is_open): (Arc<str>, _) = (record.content.id.clone(), self.store.rules().open);
        if !self.table.begin(cx.now, &record.content) {
            return;
        }
        record.locked &=
            is_open || (is_endorsed && record.endorsement.as_ref().is_some_and(|by| by.author() == keeper));
        self.table.change(cx, &id, &mut |cx, replica| {
            let content = match replica.stored() {
                _ if is_open => item.content(),
                Some(stored) if !is_endorsed => stored.clone(),
                _ => record.content.clone(),
            };
            replica.adopt(cx.now, cx.own, version, &record, content);
        });
    }
}

/// Which of two creations of one id stands: a persistent one, then the one in sight, and then the first.
fn outranks(new: &Content, is_in_sight: bool, held: &Replica) -> bool {
    let old = held.content();
    match (new.persistent, old.persistent) {
        // The store creates an id again only after removing it.
        (true, true) => new.born > old.born,
        (false, false) if is_in_sight != held.entered_at().is_some() => is_in_sight,
        (false, false) => (new.born, &new.creator) < (old.born, &old.creator),
        (is_persistent, _) => is_persistent,
    }
}
