//! One keeper's inventory: its newest record of each object, and the links that it is passed on to.

use std::{sync::Arc, time::Duration};

use super::{
    Surroundings,
    follower::{Follower, Round, Sent},
    record::{Audience, MAX_AUDIENCE, Motion, ObjectFrame, SignedRecord},
};
use crate::{
    PeerId, Time,
    transport::Slot,
    util::SmallMap,
    wire::store::{Content, Spot},
};

/// How long the news that an object has been passed on, or removed, stays in an inventory.
const DEPARTURE_LIFETIME: Duration = Duration::from_secs(2);
const REMOVAL_LIFETIME: Duration = Duration::from_secs(60);
/// How long a new source has to repeat a record that an earlier one sent.
const CONFIRM_TIMEOUT: Duration = Duration::from_secs(5);
/// Whether a record's signature has been checked. That waits until its object is near.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Trust {
    /// Not before this time.
    Unchecked(Time),
    Good,
    /// It has told this peer all that it can. It is kept for followers.
    Spent,
}

/// An object's id, and whether the record is of a removal. That stays beside the record of a later creation.
pub(super) type ItemKey = (Arc<str>, bool);

pub(super) struct Item {
    pub(super) signed: Box<SignedRecord>,
    pub(super) motion: Option<Motion>,
    pub(super) trust: Trust,
    /// When the store was asked whether its object exists.
    pub(super) looked_up: Option<Time>,
    /// Since when its keeper has owned an object of which this peer knows a greater version.
    pub(super) outranked_at: Option<Time>,
    expires: Time,
    /// It came from an earlier source, and the present one has not repeated it.
    is_unconfirmed: bool,
    pub(super) sent: Vec<Sent>,
    /// Every follower has the newest.
    is_sent: bool,
}

impl Item {
    pub(super) fn new(signed: Box<SignedRecord>, trust: Trust, expires: Time) -> Self {
        let (motion, looked_up, outranked_at, is_unconfirmed, sent, is_sent) = Default::default();
        Self { signed, motion, trust, looked_up, outranked_at, expires, is_unconfirmed, sent, is_sent }
    }

    /// With the newest move.
    pub(super) fn content(&self) -> Content {
        let mut content = self.signed.record.content.clone();
        if let Some((motion, run)) = self.motion.as_ref().zip(content.runs.last_mut()) {
            (run.edits, content.at, content.pose) = (motion.edits, motion.at, motion.pose.clone());
        }
        content
    }

    pub(super) fn at(&self) -> Spot {
        self.motion.as_ref().map_or(self.signed.record.content.at, |motion| motion.at)
    }

    pub(super) fn edits(&self) -> u32 {
        self.motion.as_ref().map_or(0, |motion| motion.edits)
    }

    pub(super) fn serial(&self) -> u32 {
        self.signed.record.serial
    }
}

pub(super) struct Inventory {
    keeper: PeerId,
    items: SmallMap<ItemKey, Item>,
    followers: Vec<Follower>,
    /// The serials that followers are still to forget.
    forgotten: Vec<(Slot, u32)>,
    /// Something may be owed to a follower.
    has_news: bool,
}

impl Inventory {
    pub(super) fn new(keeper: PeerId) -> Self {
        Self { keeper, items: SmallMap::default(), followers: Vec::new(), forgotten: Vec::new(), has_news: false }
    }

    pub(super) fn items_mut(&mut self) -> impl Iterator<Item = &mut Item> {
        self.items.iter_mut().map(|(_, item)| item)
    }

    pub(super) fn len(&self) -> usize {
        self.items.len()
    }

    pub(super) fn get(&self, key: &ItemKey) -> Option<&Item> {
        self.items.get(key)
    }

    pub(super) fn get_mut(&mut self, key: &ItemKey) -> Option<&mut Item> {
        self.items.get_mut(key)
    }

    /// Whether the keeper says that it owns the object.
    pub(super) fn vouches_for(&self, id: &Arc<str>) -> bool {
        self.get(&(id.clone(), false)).is_some_and(|item| item.signed.record.owner == Some(self.keeper))
    }

    pub(super) fn has_followers(&self) -> bool {
        !self.followers.is_empty()
    }

    /// Takes a record unless it has a newer one. The keeper's own word, which is `Trust::Good`, replaces a relay's.
    pub(super) fn put(&mut self, now: Time, signed: Box<SignedRecord>, trust: Trust) {
        let (record, mut sent, mut outranked_at) = (&signed.record, Vec::new(), None);
        let expires = match record.removed_at {
            Some(_) => now + REMOVAL_LIFETIME,
            None if record.owner == Some(self.keeper) => Time::NEVER,
            None => now + DEPARTURE_LIFETIME,
        };
        if let Some(old) = self.items.get_mut(&record.key()) {
            if old.signed == signed {
                return (old.expires, old.is_unconfirmed) = (expires, false);
            }
            if record.serial <= old.serial() && !old.is_unconfirmed && trust != Trust::Good {
                return;
            }
            (sent, outranked_at) = (std::mem::take(&mut old.sent), old.outranked_at);
        }
        self.items.insert(record.key(), Item { sent, outranked_at, ..Item::new(signed, trust, expires) });
        self.has_news = true;
    }

    /// Returns the object, if the move is news.
    pub(super) fn put_motion(&mut self, serial: u32, motion: Motion) -> Option<ItemKey> {
        let (key, item) = self.items.iter_mut().find(|(_, item)| item.serial() == serial)?;
        (motion.edits > item.edits()).then(|| {
            (item.motion, item.is_sent, self.has_news) = (Some(motion), false, true);
            key.clone()
        })
    }

    /// Drops the items that `keep` turns down, and those that have expired.
    pub(super) fn retain(&mut self, now: Time, keep: &mut dyn FnMut(&mut Item) -> bool) {
        self.items.retain(|_, item| {
            let is_kept = now < item.expires && keep(item);
            if !is_kept {
                // A departure expires by itself at each follower that has it.
                let is_departure = item.signed.record.owner != Some(self.keeper);
                let outdated = item.sent.iter().filter(|sent| !is_departure || sent.serial != item.serial());
                self.forgotten.extend(outdated.map(|sent| (sent.slot, sent.serial)));
            }
            // Followers move, and come near what they were not sent.
            self.has_news |= !is_kept || !item.is_sent;
            is_kept
        });
    }

    /// The source has changed, and may have missed that an object has gone.
    pub(super) fn doubt(&mut self, now: Time) {
        for (_, item) in self.items.iter_mut() {
            (item.expires, item.is_unconfirmed) = (item.expires.min(now + CONFIRM_TIMEOUT), true);
        }
    }

    pub(super) fn add_follower(&mut self, slot: Slot, audience: Audience) {
        self.retain_followers(&|other| other != slot);
        self.followers.push(Follower::new(slot, audience));
        self.items.iter_mut().for_each(|(_, item)| item.is_sent = false);
        self.has_news = true;
    }

    pub(super) fn set_audience(&mut self, slot: Slot, audience: Audience) {
        if let Some(follower) = self.followers.iter_mut().find(|each| each.slot() == slot) {
            follower.set_audience(audience);
        }
        self.has_news = true;
    }

    /// `own`, and all whom it relays to.
    pub(super) fn audience(&self, own: PeerId) -> Audience {
        let mut all = vec![own];
        for audience in self.followers.iter().map(Follower::audience) {
            if audience.is_empty() || all.len() + audience.len() > MAX_AUDIENCE {
                return Vec::new();
            }
            audience.iter().for_each(|id| _ = all.binary_search(id).map_err(|index| all.insert(index, *id)));
        }
        all
    }

    pub(super) fn retain_followers(&mut self, keep: &dyn Fn(Slot) -> bool) {
        if !self.followers.iter().all(|follower| keep(follower.slot())) {
            self.followers.retain(|follower| keep(follower.slot()));
            self.forgotten.retain(|&(slot, _)| keep(slot));
            self.items.iter_mut().for_each(|(_, item)| item.sent.retain(|sent| keep(sent.slot)));
        }
    }

    /// Tells the followers to look elsewhere.
    pub(super) fn end(&self, cx: &mut Surroundings) {
        self.followers.iter().for_each(|follower| _ = cx.send(follower.slot(), &ObjectFrame::Unavailable(self.keeper)));
    }

    /// Sends followers what they lack, as far as the round and the upload allow. True if something has to wait.
    pub(super) fn flush(&mut self, cx: &mut Surroundings, round: &mut Round) -> bool {
        if !std::mem::take(&mut self.has_news) {
            return false;
        }
        let keeper = self.keeper;
        self.retain_followers(&|slot| cx.transport.links().still_held(slot).is_some());
        for (slot, serial) in self.forgotten.drain(..) {
            cx.send(slot, &ObjectFrame::Forget { keeper, serial });
        }
        for follower in &mut self.followers {
            let unsent = self.items.iter_mut().map(|(_, item)| item).filter(|item| !item.is_sent);
            self.has_news |= !follower.catch_up(cx, keeper, &mut { unsent }, round);
        }
        for (_, item) in self.items.iter_mut().filter(|(_, item)| !item.is_sent) {
            let is_newest = |sent: &Sent| (sent.serial, sent.edits) == (item.serial(), item.edits());
            item.is_sent = item.sent.len() == self.followers.len() && item.sent.iter().all(is_newest);
        }
        if self.has_news && self.has_followers() {
            // So that it is not always the same followers who go without.
            self.followers.rotate_left(1);
        }
        self.has_news
    }
}
