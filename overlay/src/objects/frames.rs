//! Hands each frame from a link to the part that it is for.

use super::{
    Objects, Surroundings,
    adopting::Adopter,
    inventory::ItemKey,
    record::{MAX_AUDIENCE, ObjectFrame},
    replica::Replica,
    rivals,
};
use crate::{PeerId, Refusal, identity::Attestation, transport::Slot, wire};

impl Objects {
    /// A frame that a later release has added is skipped.
    #[inline(never)]
    pub(crate) fn handle_frame(&mut self, cx: &mut Surroundings, slot: Slot, bytes: &[u8]) {
        if let Some(frame) = wire::decode(bytes) {
            let result = self.take_frame(cx, slot, frame);
            cx.refusals.check(result);
            self.schedule.flush_by(cx.now);
        }
    }

    fn take_frame(&mut self, cx: &mut Surroundings, slot: Slot, frame: ObjectFrame) -> Result<(), Refusal> {
        let is_barred = |by: &Attestation| cx.presence.contacts().is_barred(by.author());
        match frame {
            ObjectFrame::Follow { audience, .. } | ObjectFrame::SetAudience { audience, .. }
                if audience.len() > MAX_AUDIENCE =>
            {
                return Err(Refusal::ObjectLimit);
            }
            ObjectFrame::Follow { keeper, audience } => {
                let inventory =
                    if keeper == cx.own { Some(self.keeping.inventory()) } else { self.following.want(cx, keeper) };
                let is_accepted = inventory.map(|inventory| inventory.add_follower(slot, audience)).is_some();
                cx.send(
                    slot,
                    &if is_accepted { ObjectFrame::Accepted(keeper) } else { ObjectFrame::Unavailable(keeper) },
                );
                self.following.note_followers(cx, keeper);
            }
            ObjectFrame::SetAudience { keeper, .. } | ObjectFrame::Unfollow(keeper) => {
                let inventory =
                    if keeper == cx.own { Some(self.keeping.inventory()) } else { self.following.get_mut(keeper) };
                match (inventory, frame) {
                    (Some(inventory), ObjectFrame::SetAudience { audience, .. }) => {
                        inventory.set_audience(slot, audience)
                    }
                    (Some(inventory), _) => inventory.retain_followers(&|other| other != slot),
                    (None, _) => {}
                }
            }
            // A barred peer is no contact, so it has no inventory here. These two can still come by way of an accomplice.
            ObjectFrame::Claim { claim, .. } if is_barred(&claim.attestation) => return Err(Refusal::BannedPeer),
            ObjectFrame::Rival { signed, .. } if is_barred(&signed.attestation) => return Err(Refusal::BannedPeer),
            ObjectFrame::Claim { hops, claim } => {
                self.schedule.step_by(cx.now);
                self.claims.handle(cx, (hops, claim), &self.table, &mut self.checks, self.store.rules().open)?;
            }
            ObjectFrame::Rival { hops, loser, signed } => {
                if !self.claims.admits(cx.now, hops) || !signed.fits(cx.presence.world(), signed.attestation.author()) {
                    return Err(Refusal::ObjectLimit);
                }
                let Self { table, store, keeping, checks, .. } = self;
                rivals::handle(cx, &mut Adopter { table, store, keeping, checks }, hops, loser, signed);
            }
            news => {
                if let Some((keeper, key)) = self.following.handle_news(cx, slot, news)? {
                    self.adopt_one(cx, keeper, &key);
                }
            }
        }
        Ok(())
    }

    fn adopt_one(&mut self, cx: &mut Surroundings, keeper: PeerId, key @ (id, _): &ItemKey) {
        let Self { table, store, keeping, checks, following, .. } = self;
        let Some(inventory) = following.get_mut(keeper) else { return };
        let Some(item) = inventory.get_mut(key) else { return };
        let serial = item.serial();
        if !(Adopter { table, store, keeping, checks }).offer(cx, keeper, item) {
            inventory.retain(cx.now, &mut |item| item.serial() != serial);
        }
        // Its card may not say yet that the next owner is a keeper.
        if let Some(owner) = self.table.get(id).and_then(Replica::owner).filter(|&owner| owner != keeper) {
            self.following.want(cx, owner);
        }
        self.publish_one(cx, id);
        if !self.requests.is_empty() {
            self.schedule.step_by(cx.now);
        }
    }
}
