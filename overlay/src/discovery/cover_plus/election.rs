//! Agrees on the root of the quad-tree, and keeps a way to it from every peer.
//!
//! This is distance-vector routing to one destination. Each peer tells its links the best root that it knows and how many
//! hops away that is. When the root is gone, the hops count up to their limit and someone claims the next term. When two
//! trees meet, the lesser root gives way.

use std::{ops::Range, time::Duration};

use rand::RngExt;
use rustc_hash::FxHashMap;

use super::messages::{Beacon, LinkMessage};
use crate::{
    PeerId, Time,
    discovery::context::{Context, LinkView},
    transport::{Slot, Urgency},
};

/// As many hops as this means that there is no way.
const UNREACHABLE: u8 = 14;
/// From this many hops to the root, the world counts as large.
pub(super) const FAR: u8 = 3;
/// How long a newcomer with links waits to hear of a root, and how long anyone waits whose root is lost.
const FIRST_WAIT_MS: Range<u64> = 2000..3000;
const WAIT_MS: Range<u64> = 100..700;
/// A peer that has just arrived has few links and may soon go again, so it lets the others claim first.
pub(super) const SETTLING_TIME: Duration = Duration::from_secs(5);
const NEWCOMER_WAIT_MS: Range<u64> = 1200..1800;
/// A root that leaves has named a successor, and counting up meanwhile would send a packet on every link of the world.
const SUCCESSOR_WAIT: Duration = Duration::from_millis(400);
/// How long the link towards the root is watched closely after each review.
const WATCH_TIME: Duration = Duration::from_secs(1);
/// Old beacons that are queued behind slow uplinks can set the count back for ever. So the root also counts as lost after
/// this many rises of the hops, each within that time of the last.
const MAX_RISES: u8 = UNREACHABLE;
const RISE_MEMORY: Duration = Duration::from_secs(3);

pub(super) struct Election {
    own: Beacon,
    way_up: Option<PeerId>,
    heard: FxHashMap<PeerId, Beacon>,
    claim_at: Option<Time>,
    settled_at: Time,
    /// Until then it waits to hear of the successor of a linked root that has left.
    successor_due: Time,
    /// How often in a row its hops to this root have risen, and when they last did.
    rises: (u8, Time),
}

impl Election {
    pub(super) fn new(now: Time, id: PeerId) -> Self {
        let own = Beacon { term: 0, root: id, hops: UNREACHABLE };
        Self {
            own,
            way_up: None,
            heard: FxHashMap::default(),
            claim_at: None,
            settled_at: now + SETTLING_TIME,
            successor_due: now,
            rises: (0, now),
        }
    }

    pub(super) fn is_root(&self) -> bool {
        self.own.hops == 0
    }

    /// How far away the root is, if there is a way to it.
    pub(super) fn hops(&self) -> Option<u8> {
        Some(self.own.hops).filter(|&hops| hops < UNREACHABLE)
    }

    /// The linked peer that is nearest the root.
    pub(super) fn way_up(&self) -> Option<PeerId> {
        self.way_up
    }

    /// The term and the id of the root.
    pub(super) fn root(&self) -> (u64, PeerId) {
        (self.own.term, self.own.root)
    }

    /// Whether this is a new link's first beacon, and names the root that this peer has a way to without it.
    pub(super) fn knows_already(&self, from: PeerId, beacon: Beacon) -> bool {
        !self.heard.contains_key(&from) && self.hops().is_some() && (beacon.term, beacon.root) == self.root()
    }

    /// Whether `peer` has a way to the root that does not lead through this one.
    pub(super) fn is_independent(&self, peer: PeerId) -> bool {
        self.hops_of(peer).zip(self.hops()).is_some_and(|(theirs, ours)| theirs <= ours)
    }

    /// Whether `peer` is nearer the root than this one. Ids break ties, so that no two are each ahead of the other.
    pub(super) fn is_ahead(&self, peer: PeerId, own_id: PeerId) -> bool {
        self.hops_of(peer).zip(self.hops()).is_some_and(|(theirs, ours)| (theirs, peer) < (ours, own_id))
    }

    fn hops_of(&self, peer: PeerId) -> Option<u8> {
        self.heard.get(&peer).filter(|beacon| (beacon.term, beacon.root) == self.root()).map(|beacon| beacon.hops)
    }

    pub(super) fn greet(&self, cx: &mut Context, slot: Slot) {
        cx.send(slot, &LinkMessage::Beacon(self.own), Urgency::Soon);
        // Dead links matter most when the root is in doubt.
        cx.probe(slot);
    }

    pub(super) fn handle_beacon(&mut self, cx: &mut Context, from: PeerId, beacon: Beacon) {
        // A term is never ahead of the clock, so that a lie cannot use up the terms to come.
        if beacon.term <= cx.clock().as_micros() {
            self.heard.insert(from, beacon);
            self.review(cx);
        }
    }

    pub(super) fn forget(&mut self, cx: &mut Context, peer: PeerId, left: bool) {
        if left && peer == self.own.root {
            self.successor_due = cx.now() + SUCCESSOR_WAIT;
        }
        if self.heard.remove(&peer).is_some() && self.way_up == Some(peer) {
            self.review(cx);
        }
    }

    pub(super) fn claim(&mut self, cx: &mut Context) {
        let term = self.heard.values().map(|beacon| beacon.term).fold(self.own.term, u64::max) + 1;
        (self.way_up, self.claim_at) = (None, None);
        self.announce(cx, Beacon { term, root: cx.id(), hops: 0 });
    }

    pub(super) fn review(&mut self, cx: &mut Context) {
        let (now, is_linked) = (cx.now(), cx.usable_links().next().is_some());
        // Counting up takes seconds where many links are dead, so the root's own neighbours do not wait for it.
        if self.own.hops == 1
            && cx.link_to(self.own.root).is_some_and(|link| link.is_suspect())
            && self.heard.values().all(|beacon| beacon.term <= self.own.term)
            && is_linked
            && now >= self.settled_at
        {
            return self.claim(cx);
        }
        if self.rises.0 > MAX_RISES && is_linked {
            return self.claim(cx);
        }
        if now < self.successor_due && self.heard.values().all(|beacon| beacon.term <= self.own.term) {
            return;
        }
        let ways = cx.usable_links().filter_map(|link| {
            let beacon = self.heard.get(&link.peer()).filter(|beacon| beacon.hops < UNREACHABLE - 1)?;
            let is_current = (beacon.term, beacon.root) >= self.root() && beacon.root != cx.id();
            is_current.then_some((link, *beacon))
        });
        match ways.max_by_key(|&(link, beacon)| (beacon.term, beacon.root, !beacon.hops, link.is_standing())) {
            Some((link, beacon)) => {
                (self.way_up, self.claim_at) = (Some(link.peer()), None);
                cx.watch(link.slot(), WATCH_TIME);
                self.announce(cx, Beacon { hops: beacon.hops + 1, ..beacon });
            }
            None if self.is_root() => {}
            None => {
                self.way_up = None;
                self.announce(cx, Beacon { hops: UNREACHABLE, ..self.own });
                let wait = match self.own.term {
                    0 => FIRST_WAIT_MS,
                    _ if now < self.settled_at => NEWCOMER_WAIT_MS,
                    _ => WAIT_MS,
                };
                let draw = || now + Duration::from_millis(cx.rng().random_range(wait));
                self.claim_at = is_linked.then(|| self.claim_at.unwrap_or_else(draw));
                if self.claim_at.is_some_and(|at| now >= at) {
                    self.claim(cx);
                }
            }
        }
    }

    fn announce(&mut self, cx: &mut Context, beacon: Beacon) {
        let before = std::mem::replace(&mut self.own, beacon);
        if before == beacon {
            return;
        }
        let is_same_root = (before.term, before.root) == self.root();
        if !is_same_root || cx.now() > self.rises.1 + RISE_MEMORY {
            self.rises.0 = 0;
        }
        if is_same_root && beacon.hops > before.hops {
            self.rises = (self.rises.0.saturating_add(1), cx.now());
        }
        let is_shortcut = is_same_root && (beacon.hops..UNREACHABLE).contains(&before.hops);
        // Far from the root, one hop more is a link that has closed. If the root is lost, more rises follow.
        let is_detour = is_same_root && self.rises.0 == 1 && before.hops >= FAR && beacon.hops == before.hops + 1;
        // Standing links take a new root to everyone. The other links, and peers that have told of it, can wait.
        let can_wait = |link: LinkView| {
            let has_way = self.heard.get(&link.peer()).is_some_and(|theirs| theirs.hops < UNREACHABLE);
            let is_spread = has_way && beacon.hops > 1 && (!link.is_standing() || self.hops_of(link.peer()).is_some());
            is_shortcut || is_detour || (!is_same_root && is_spread)
        };
        let open: Vec<_> = cx.links().filter(|link| link.is_open()).map(|link| (link.slot(), can_wait(link))).collect();
        for (slot, can_wait) in open {
            if can_wait {
                cx.send(slot, &LinkMessage::Beacon(beacon), Urgency::Piggyback)
            } else {
                self.greet(cx, slot)
            }
        }
    }
}
