//! This peer's own inventory: it signs and publishes what it owns, passes on and removes.

use std::time::Duration;

use super::{
    Surroundings,
    following::MAX_INVENTORY,
    inventory::{Inventory, Trust},
    record::{Motion, Record, SignedRecord, Statement},
    replica::{Replica, Unpublished},
    table::Table,
};
use crate::{PeerId, Time, identity::TICKET_LIFETIME, util::Bucket};

/// The most objects that a peer owns. The rest of an inventory is for those that it has just passed on or removed.
pub(super) const MAX_OWNED: usize = MAX_INVENTORY / 2;
/// At most 20 changes a second to one object are sent.
const PUBLISH_GAP: Duration = Duration::from_millis(50);
/// Unsigned moves are confirmed by a record after this long, and once the object has rested for that long.
const SIGNING_INTERVAL: Duration = Duration::from_secs(2);
pub(super) const REST: Duration = Duration::from_millis(700);
/// Records signed a second, and the burst. Further changes wait, and only the newest is sent.
const SIGNING_RATE: f64 = 300.0;
const SIGNING_BURST: f64 = 100.0;
/// A peer goes on saying that it is a keeper for this long, so that its contacts do not follow and unfollow it by turns.
const KEEPER_MEMORY: Duration = Duration::from_secs(20);

pub(super) struct Keeping {
    inventory: Inventory,
    serial: u32,
    signatures: Bucket,
    keeper_until: Time,
    /// Only creators may change objects, so every change needs a signature.
    is_guarded: bool,
}

impl Keeping {
    pub(super) fn new(own: PeerId) -> Self {
        let signatures = Bucket::new(SIGNING_RATE, SIGNING_BURST);
        Self { inventory: Inventory::new(own), serial: 0, signatures, keeper_until: Time::ZERO, is_guarded: false }
    }

    pub(super) fn set_guarded(&mut self, is_guarded: bool) {
        self.is_guarded = is_guarded;
    }

    pub(super) fn inventory(&mut self) -> &mut Inventory {
        &mut self.inventory
    }

    pub(super) fn is_keeper(&self, now: Time) -> bool {
        now < self.keeper_until
    }

    /// Forgets all but the serial, which followers may remember.
    pub(super) fn clear(&mut self, own: PeerId) {
        self.inventory = Inventory::new(own);
    }

    /// Takes out what others have taken over.
    pub(super) fn review(&mut self, cx: &Surroundings, table: &Table) {
        self.inventory.retain(cx.now, &mut |item| {
            let record = &item.signed.record;
            record.owner != Some(cx.own) || table.get(&record.content.id).is_some_and(Replica::is_own)
        });
        if self.inventory.len() > 0 {
            self.keeper_until = cx.now + KEEPER_MEMORY;
        }
    }

    /// Publishes an own object's changes if that is due, or with `at_once`. Returns when it is next due.
    pub(super) fn publish(&mut self, cx: &mut Surroundings, replica: &mut Replica, at_once: bool) -> Time {
        let (now, key) = (cx.now, (replica.content().id.clone(), false));
        let published = self.inventory.get(&key).map(|item| (item.serial(), item.motion.is_some()));
        let Some(tenure) = replica.tenure() else { return Time::NEVER };
        let sign_at = match (tenure.unpublished, published) {
            (Unpublished::Record, _) | (_, None) => now,
            (Unpublished::Motion, _) if self.is_guarded => now,
            (Unpublished::Nothing, Some((_, false))) => tenure.signed_at + TICKET_LIFETIME / 4,
            _ if at_once => now,
            _ => (tenure.signed_at + SIGNING_INTERVAL).min(tenure.edited_at + REST),
        };
        let due = if tenure.unpublished == Unpublished::Nothing { sign_at } else { tenure.published_at + PUBLISH_GAP };
        if now < due && !(at_once && sign_at <= now) {
            return due;
        }
        let signs = sign_at <= now;
        if signs && !self.signatures.take(now, 1.0) && !at_once {
            return now + PUBLISH_GAP;
        }
        (tenure.unpublished, tenure.published_at) = (Unpublished::Nothing, now);
        if let Some((serial, _)) = published.filter(|_| !signs) {
            let content = replica.content();
            let edits = content.runs.last().map_or(0, |run| run.edits);
            self.inventory.put_motion(serial, Motion { edits, at: content.at, pose: content.pose.clone() });
        } else {
            tenure.signed_at = now;
            self.sign(cx, replica.record());
        }
        Time::NEVER
    }

    /// Hands an own object to `heir`, or lets it go.
    pub(super) fn pass_on(&mut self, cx: &mut Surroundings, replica: &mut Replica, heir: Option<PeerId>) {
        replica.pass_on(cx.now, heir);
        self.signatures.spend(cx.now, 1.0);
        self.sign(cx, replica.record());
    }

    pub(super) fn has_spare_signatures(&mut self, now: Time) -> bool {
        self.signatures.level(now) >= 1.0
    }

    /// A keeper still tells of an object that was removed.
    pub(super) fn repeat_removal(&mut self, cx: &mut Surroundings, tombstone: &Record) {
        let is_said = self
            .inventory
            .get(&tombstone.key())
            .is_some_and(|said| said.signed.record.removed_at >= tombstone.removed_at);
        if !is_said && (!self.is_guarded || tombstone.endorsement.is_some()) && self.signatures.take(cx.now, 1.0) {
            self.sign(cx, tombstone.clone());
        }
    }

    /// Publishes a record, and returns it with any endorsement that this peer could add.
    pub(super) fn sign(&mut self, cx: &mut Surroundings, mut record: Record) -> Record {
        self.serial += 1;
        record.serial = self.serial;
        if self.is_guarded && record.content.creator == cx.creator_name() {
            record.endorse(cx.identity);
        }
        let has_room = self.inventory.len() < MAX_INVENTORY || self.inventory.get(&record.key()).is_some();
        if let Some(attestation) = Statement::Record(&record).attest(cx.identity).filter(|_| has_room) {
            self.inventory.put(cx.now, Box::new(SignedRecord { record: record.clone(), attestation }), Trust::Good);
            self.keeper_until = cx.now + KEEPER_MEMORY;
        }
        record
    }
}
