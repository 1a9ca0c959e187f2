//! Two owners of one object hear of each other only while their copies lie close. Whoever knows both tells the loser.

use std::time::Duration;

use super::{
    Surroundings,
    adopting::Adopter,
    following::Following,
    inventory::{Item, Trust},
    keeping::Keeping,
    record::{ObjectFrame, SignedRecord},
    replica::Replica,
    table::Table,
};
use crate::{PeerId, Time};

/// An ordinary change of owner has reached the old one's inventory well within this.
const PATIENCE: Duration = Duration::from_secs(2);

pub(super) fn warn_losers(cx: &mut Surroundings, table: &Table, following: &mut Following, keeping: &mut Keeping) {
    let mut losers = Vec::new();
    for (keeper, inventory) in following.inventories() {
        for item in inventory.items_mut() {
            if item.outranked_at.take_if(|since| cx.now >= *since + PATIENCE).is_some() {
                losers.push((keeper, item.signed.record.key()));
            }
        }
    }
    for (loser, key) in losers {
        let Some(winner) = table.get(&key.0).and_then(Replica::owner) else { continue };
        let inventory = if winner == cx.own { Some(keeping.inventory()) } else { following.get_mut(winner) };
        if let Some(item) = inventory.and_then(|inventory| inventory.get(&key)) {
            cx.send_towards(loser, &ObjectFrame::Rival { hops: 0, loser, signed: item.signed.clone() });
        }
    }
}

/// `signed` must fit the world.
pub(super) fn handle(cx: &mut Surroundings, adopter: &mut Adopter, hops: u8, loser: PeerId, signed: Box<SignedRecord>) {
    let (winner, id) = (signed.attestation.author(), signed.record.content.id.clone());
    if loser != cx.own {
        cx.send_towards(loser, &ObjectFrame::Rival { hops: hops + 1, loser, signed });
    } else if winner != cx.own && adopter.table.get(&id).is_some_and(Replica::is_own) {
        adopter.offer(cx, winner, &mut Item::new(signed, Trust::Unchecked(cx.now), Time::NEVER));
        // Those who saw the losing copy would otherwise inherit it.
        if let Some(replica) = adopter.table.get(&id).filter(|replica| !replica.is_own()) {
            adopter.keeping.sign(cx, replica.record());
        }
    }
}
