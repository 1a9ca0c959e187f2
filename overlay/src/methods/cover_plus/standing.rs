//! Links to random peers, which keep the overlay in one piece however the avatars are spread.

use std::time::Duration;

use rand::seq::IteratorRandom;
use smallvec::smallvec;

use super::{
    election::Election,
    messages::{Letter, Message},
    post::Post,
};
use crate::{
    LinkPurpose, PeerId, Time,
    link::{Connection, Path, Slot},
    node::Node,
    wire::Trail,
};

/// A walk may end at any of its last `SPARE_STEPS`, at the first peer that suits.
const WALK_STEPS: u8 = 7;
const SPARE_STEPS: u8 = 4;
/// Walks grow rarer while they bring nothing, as in a world of two.
const FIRST_WALK_GAP: Duration = Duration::from_millis(1000);
const LAST_WALK_GAP: Duration = Duration::from_secs(16);
/// How often the loader is asked for entry points by a peer with no link, and by a root, which may rule an island.
const ASK_WHEN_CUT_OFF: Duration = Duration::from_secs(2);
const ASK_AS_ROOT: Duration = Duration::from_secs(10);
/// How long a link that the loader carries must seem spare. A root's probe makes another way for a moment.
const SPARE_TIME: Duration = Duration::from_secs(3);

pub(super) struct Standing {
    walk_at: Time,
    walk_gap: Duration,
    asked_at: Time,
    /// The loader had no entry point.
    alone: bool,
    spare_since: Option<Time>,
}

/// How many standing links a peer seeks, and how many it keeps. Others seek it out too, so it has about six.
fn bounds(node: &Node) -> (usize, usize) {
    match node.settings.budgets.max_links {
        _ if !node.settings.mechanisms.standing_links => (0, 0),
        16.. => (3, 8),
        8.. => (2, 4),
        _ => (2, 3),
    }
}

fn standing_links(node: &Node) -> impl Iterator<Item = Slot> {
    let is_sound = |link: &crate::link::Link| link.is_usable(node.now) || link.connection == Connection::Opening;
    node.links.iter().filter(move |(_, link)| link.standing && is_sound(link)).map(|(slot, _)| slot)
}

fn stand_with(node: &mut Node, peer: PeerId, path: Path) {
    let purpose = if node.settings.mechanisms.standing_links { LinkPurpose::Standing } else { LinkPurpose::Duty };
    if let Some(slot) = node.dial(peer, purpose, path).filter(|_| purpose == LinkPurpose::Standing)
        && !std::mem::replace(&mut node.links[slot].standing, true)
    {
        node.tell(slot, &Message::Stand(true));
    }
}

impl Standing {
    pub(super) fn new(now: Time) -> Self {
        Self {
            walk_at: now + 2 * FIRST_WALK_GAP,
            walk_gap: FIRST_WALK_GAP,
            asked_at: now,
            alone: false,
            spare_since: None,
        }
    }

    /// Always dials one, as it may be in another part of a split overlay.
    #[inline(never)]
    pub(super) fn take_entries(&mut self, node: &mut Node, entries: &[PeerId]) {
        (self.asked_at, self.alone) = (node.now, entries.is_empty());
        let lacking = bounds(node).0.saturating_sub(standing_links(node).count());
        for &entry in entries.iter().take(lacking.max(1)) {
            stand_with(node, entry, Path::Loader);
        }
    }

    #[inline(never)]
    pub(super) fn tick(&mut self, node: &mut Node, post: &mut Post, election: &Election) {
        let is_root = election.is_root();
        node.may_rule_island = is_root;
        let (now, (least, most), count) = (node.now, bounds(node), standing_links(node).count());
        let is_linked =
            node.links.iter().any(|(_, link)| link.is_usable(now) || link.connection == Connection::Opening);
        self.alone &= !is_linked;
        let is_cut_off = !is_linked && !self.alone;
        if (is_cut_off && now > self.asked_at + ASK_WHEN_CUT_OFF) || (is_root && now > self.asked_at + ASK_AS_ROOT) {
            self.asked_at = now;
            node.session.request_entries(now);
        }
        if count > most {
            let oldest = standing_links(node).min_by_key(|&slot| node.links[slot].handshake.began);
            if let Some(slot) = oldest.filter(|&slot| !node.links[slot].carried) {
                node.links[slot].standing = false;
                node.tell_lazily(slot, &Message::Stand(false));
            }
        }
        if count >= least {
            self.walk_gap = FIRST_WALK_GAP;
        } else if now >= self.walk_at && !relies_on_loader(node) {
            (self.walk_at, self.walk_gap) = (now + self.walk_gap, LAST_WALK_GAP.min(self.walk_gap.mul_f32(1.5)));
            walk(node, post, Trail::default(), WALK_STEPS);
        }
        let spare = spare_carried_link(node, election);
        self.spare_since = spare.and(self.spare_since.or(Some(now)));
        if let Some(slot) = spare.filter(|_| self.spare_since.is_some_and(|since| now > since + SPARE_TIME)) {
            self.spare_since = None;
            node.close_link(slot);
        }
    }
}

/// Whether the loader carries all of its links, so that any other would most likely fail to open.
pub(super) fn relies_on_loader(node: &Node) -> bool {
    node.links.iter().any(|(_, link)| link.carried)
        && !node.links.iter().any(|(_, link)| link.connection == Connection::Open)
}

/// Whether the loader carries this link only to find out if the other end is on another island.
pub(super) fn is_probe(node: &Node, slot: Slot) -> bool {
    node.links[slot].carried && node.links[slot].handshake.dialled && !relies_on_loader(node)
}

/// A peer stops leaning on the loader once connections of its own hold it in the overlay. Peers behind one firewall have
/// connections to each other, so a link stays while either end may need it to reach the root.
fn spare_carried_link(node: &Node, election: &Election) -> Option<Slot> {
    let connected = || node.links.usable(node.now).filter(|(_, link)| link.connection == Connection::Open);
    let spare = node.links.iter().find(|(_, link)| {
        link.connection == Connection::Absent && link.handshake.dialled && election.is_independent(link.peer)
    });
    let is_held = || connected().count() >= 2 && connected().any(|(_, link)| election.is_independent(link.peer));
    spare.map(|(slot, _)| slot).filter(|_| is_held())
}

/// Ends a walk here, or passes it on.
pub(super) fn walk(node: &mut Node, post: &mut Post, trail: Trail, steps: u8) {
    let writer = trail.back.last().copied();
    if let Some(writer) = writer.filter(|_| steps <= SPARE_STEPS && !relies_on_loader(node))
        && !node.links.to(writer).is_some_and(|slot| node.links[slot].standing)
        && (steps == 0 || standing_links(node).count() < bounds(node).1)
    {
        return stand_with(node, writer, Path::Overlay(trail.back));
    }
    // Links to contacts lead to the neighbourhood, so they serve only where no standing link is left.
    let onward = || node.links.usable(node.now).map(|(_, link)| link).filter(|link| Some(link.peer) != writer);
    let has_standing = onward().any(|link| link.standing && Some(&link.peer) != trail.back.first());
    let choices = onward().filter(|link| link.standing || !has_standing).map(|link| link.peer).collect::<Vec<_>>();
    if let Some(next) = choices.into_iter().choose(&mut node.rng).filter(|_| steps > 0) {
        post.pass_on(node, smallvec![next], trail, Letter::Walk { steps: steps.min(WALK_STEPS) - 1 });
    }
}
