//! Agrees on the root of the quad-tree, and keeps a way to it from every peer.
//!
//! Each peer tells its links the best root that it knows and how many hops away that is. When the root is gone, the
//! hops count up to their limit, and someone claims the next term. When two trees meet, the lesser root gives way.

use std::time::Duration;

use rand::RngExt;
use rustc_hash::FxHashMap;

use super::messages::{Beacon, Message};
use crate::{PeerId, Time, link::Slot, node::Node};

/// As many hops as this means that there is no way.
const UNREACHABLE: u8 = 14;
/// How long a newcomer with links waits to hear of a root, and how long anyone waits whose root is lost.
const FIRST_WAIT_MS: std::ops::Range<u64> = 2000..3000;
const WAIT_MS: std::ops::Range<u64> = 100..700;

pub(super) struct Election {
    own: Beacon,
    /// The link towards the root.
    pub(super) next: Option<PeerId>,
    heard: FxHashMap<PeerId, Beacon>,
    claim_at: Option<Time>,
}

impl Election {
    pub(super) fn new(id: PeerId) -> Self {
        let own = Beacon { term: 0, root: id, hops: UNREACHABLE };
        Self { own, next: None, heard: FxHashMap::default(), claim_at: None }
    }

    pub(super) fn is_root(&self) -> bool {
        self.own.hops == 0
    }

    /// How far away the root is, if there is a way to it.
    pub(super) fn hops(&self) -> Option<u8> {
        Some(self.own.hops).filter(|&hops| hops < UNREACHABLE)
    }

    /// Changes whenever the root does.
    pub(super) fn reign(&self) -> (u64, PeerId) {
        (self.own.term, self.own.root)
    }

    /// Whether this is a new link's first beacon, and names the root that this peer has a way to without it.
    pub(super) fn knows_already(&self, from: PeerId, beacon: Beacon) -> bool {
        !self.heard.contains_key(&from) && self.hops().is_some() && (beacon.term, beacon.root) == self.reign()
    }

    /// Whether `peer` has a way to the root that does not lead through this one.
    pub(super) fn is_independent(&self, peer: PeerId) -> bool {
        let beacon = self.heard.get(&peer).filter(|beacon| (beacon.term, beacon.root) == self.reign());
        beacon.zip(self.hops()).is_some_and(|(beacon, hops)| beacon.hops <= hops)
    }

    pub(super) fn greet(&self, node: &mut Node, slot: Slot) {
        node.tell(slot, &Message::Beacon(self.own));
        // The answer also shows which links are dead, which matters most when the root is in doubt.
        node.links[slot].out.prompt = true;
    }

    pub(super) fn hear(&mut self, node: &mut Node, from: PeerId, beacon: Beacon) {
        // A term is never ahead of the clock, so that a lie cannot use up the terms to come.
        if beacon.term <= node.clock().as_micros() {
            self.heard.insert(from, beacon);
            self.review(node);
        }
    }

    pub(super) fn forget(&mut self, node: &mut Node, peer: PeerId) {
        if self.heard.remove(&peer).is_some() && self.next == Some(peer) {
            self.review(node);
        }
    }

    pub(super) fn claim(&mut self, node: &mut Node) {
        let term = self.heard.values().map(|beacon| beacon.term).fold(self.own.term, u64::max) + 1;
        (self.next, self.claim_at) = (None, None);
        self.announce(node, Beacon { term, root: node.id(), hops: 0 });
    }

    pub(super) fn review(&mut self, node: &mut Node) {
        let now = node.now;
        // Counting up takes seconds where many links are dead, so the root's own neighbours do not wait for it.
        if self.own.hops == 1
            && node.links.to(self.own.root).is_some_and(|slot| node.links[slot].is_suspect(now))
            && self.heard.values().all(|beacon| beacon.term <= self.own.term)
            && node.links.usable(now).next().is_some()
        {
            return self.claim(node);
        }
        let offers = node.links.usable(now).filter_map(|(slot, link)| {
            let beacon = self.heard.get(&link.peer).filter(|beacon| beacon.hops < UNREACHABLE - 1)?;
            let is_current = (beacon.term, beacon.root) >= self.reign() && beacon.root != node.id();
            is_current.then_some((slot, *beacon, link.standing))
        });
        match offers.max_by_key(|&(_, beacon, standing)| (beacon.term, beacon.root, !beacon.hops, standing)) {
            Some((slot, beacon, _)) => {
                (self.next, self.claim_at) = (Some(node.links[slot].peer), None);
                node.links[slot].watched_until = now + Duration::from_secs(1);
                self.announce(node, Beacon { hops: beacon.hops + 1, ..beacon });
            }
            None if self.is_root() => {}
            None => {
                self.next = None;
                self.announce(node, Beacon { hops: UNREACHABLE, ..self.own });
                if node.links.usable(now).next().is_none() {
                    self.claim_at = None;
                    return;
                }
                let wait = if self.own.term == 0 { FIRST_WAIT_MS } else { WAIT_MS };
                if now >= *self.claim_at.get_or_insert_with(|| now + Duration::from_millis(node.rng.random_range(wait)))
                {
                    self.claim(node);
                }
            }
        }
    }

    fn announce(&mut self, node: &mut Node, beacon: Beacon) {
        let before = std::mem::replace(&mut self.own, beacon);
        if before == beacon {
            return;
        }
        let is_shortcut =
            (before.term, before.root) == self.reign() && (beacon.hops..UNREACHABLE).contains(&before.hops);
        for slot in 0..node.links.span() {
            match node.links.get(slot).filter(|link| link.is_open()) {
                Some(_) if is_shortcut => node.tell_lazily(slot, &Message::Beacon(beacon)),
                Some(_) => self.greet(node, slot),
                None => {}
            }
        }
    }
}
