//! Spare copies, which reach a part of the tree that is cut off or has lost its copy.
//!
//! In a crowd one such part holds dozens of readers. A spare that lands anywhere in it spreads up as well as down.

use super::{Surroundings, frame::Proof};
use crate::transport::Slot;

/// One reader in this many sends a spare.
const ODDS: usize = 5;

/// The links beside its own branches on which a relay passes on a copy that `came` over another.
pub(super) fn side_links(cx: &Surroundings, proof: &Proof, came: Slot) -> [Option<Slot>; 2] {
    let Some(sender) = cx.presence.contacts().find(proof.sender) else { return [None; 2] };
    let links = cx.transport.links();
    let is_news = |slot: &Slot| *slot != came && links[*slot].peer() != proof.sender;
    let is_in_aoi = |slot| {
        let (sender, other) = (sender.location(), cx.presence.link_location(slot));
        other.is_some_and(|other| sender.distance(&other) <= sender.aoi())
    };
    let usable = links.usable(cx.now).map(|(slot, _)| slot).filter(is_news);
    let others: Vec<_> = usable.filter(|&slot| !sender.flows_through(slot) && is_in_aoi(slot)).collect();
    // The signature is as good as random, and the id makes it differ from peer to peer.
    let (random, id) = (proof.signature.r_bytes(), cx.identity.id().to_bytes());
    let draw = usize::from(u16::from_le_bytes([random[0] ^ id[0], random[1] ^ id[1]]));
    [sender.upstream().filter(is_news), others.get(draw % (ODDS * others.len()).max(1)).copied()]
}
