//! An avatar's feed tree as multicasts see it: where it branches, and whether older peers are in it.
//!
//! An older peer takes no multicasts and passes none on. Each relay tells its source when there is one below it, so the
//! avatar at the root knows when single messages have to make up for the tree.

use serde::{Deserialize, Serialize};

use super::{LinkAccess, Presence, pacing::Subscriber};
use crate::{
    PeerId,
    transport::{Links, Slot},
    wire::{Capabilities, Interest},
};

/// The most news that waits to be taken.
const MAX_NEWS: usize = 16_384;

/// The worst that older peers do to a tree, or to a part of it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum OlderPeers {
    #[default]
    None,
    /// Some are in it, and none of them feeds a viewer.
    Leaves,
    /// One does, and nobody can tell whom.
    Relays,
}

/// What the ends of a link tell each other about an avatar's tree.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) enum TreeNotice {
    /// From a subscriber: what is below it.
    OlderPeers(OlderPeers),
    /// From a source: it relays too many multicasts, and goes on only until the reader has found another.
    MoveOn,
}

/// A link that gets an avatar's updates.
#[derive(Clone, Copy)]
pub(crate) struct Branch {
    pub(crate) slot: Slot,
    pub(crate) interest: Interest,
}

/// A change to the tree of the avatar `root`, at the link to `peer`.
pub(crate) struct TreeNews {
    pub(crate) root: PeerId,
    pub(crate) peer: PeerId,
    /// What to tell `peer`, which is the source. With `None` it is a subscriber that is new or asks for more.
    pub(crate) report: Option<OlderPeers>,
}

impl Presence {
    /// Where the tree of `root`, which may be this peer, goes on from here.
    pub(crate) fn branches(&self, root: PeerId) -> impl Iterator<Item = Branch> {
        let relayed = self.contacts.find(root).map_or(&[][..], |contact| &contact.subscribers);
        let subscribers = if root == self.own.id() { &self.subscribers } else { relayed };
        subscribers.iter().map(|each| Branch { slot: each.slot(), interest: each.interest() })
    }

    /// Of this peer's own tree.
    pub(crate) fn older_peers(&self, links: &Links) -> OlderPeers {
        older_peers(&self.subscribers, links)
    }

    pub(crate) fn handle_tree_notice(&mut self, net: &mut LinkAccess, slot: Slot, root: PeerId, notice: TreeNotice) {
        if let TreeNotice::OlderPeers(older) = notice {
            self.handle_older_peers(net.links(), slot, root, older);
        } else if let Some(index) = self.contacts.index_of(root)
            && let contact = &self.contacts[index]
            && contact.comes_over(slot)
            && contact.hops() > 1
            && contact.feed.pending().is_none()
        {
            self.subscribe_nearby(net, index, contact.hops() - 1);
        }
    }

    fn handle_older_peers(&mut self, links: &Links, slot: Slot, root: PeerId, older: OlderPeers) {
        let index = self.contacts.index_of(root);
        let subscribers = match index {
            Some(index) => &mut self.contacts[index].subscribers[..],
            None if root == self.own.id() => &mut self.subscribers,
            None => return,
        };
        subscribers.iter_mut().filter(|each| each.slot() == slot).for_each(|each| each.set_older_peers(older));
        if let Some(index) = index {
            self.report_older_peers(links, index);
        }
    }

    pub(crate) fn poll_tree_news(&mut self) -> Option<TreeNews> {
        self.tree_news.pop_front()
    }

    /// Tells a contact's source if the part of its tree below this peer has changed.
    pub(super) fn report_older_peers(&mut self, links: &Links, index: usize) {
        let contact = &mut self.contacts[index];
        let (root, older) = (contact.id(), older_peers(&contact.subscribers, links));
        if contact.feed.set_older_peers(older) != older {
            for slot in [contact.feed.pending(), contact.feed.upstream()].into_iter().flatten() {
                self.add_tree_news(links, slot, root, Some(older));
            }
        }
    }

    pub(super) fn add_tree_news(&mut self, links: &Links, slot: Slot, root: PeerId, report: Option<OlderPeers>) {
        if links[slot].can(Capabilities::MULTICAST) && self.tree_news.len() < MAX_NEWS {
            self.tree_news.push_back(TreeNews { root, peer: links[slot].peer(), report });
        }
    }
}

fn older_peers(subscribers: &[Subscriber], links: &Links) -> OlderPeers {
    let below = |each: &Subscriber| match links[each.slot()].can(Capabilities::MULTICAST) {
        true => each.older_peers(),
        false if each.is_relay() => OlderPeers::Relays,
        false => OlderPeers::Leaves,
    };
    subscribers.iter().map(below).max().unwrap_or_default()
}
