//! Claims on their way to an owner, and the owner's answer: a record that passes the object on.

use std::time::Duration;

use super::{
    Surroundings,
    adopting::CheckBudget,
    keeping::Keeping,
    record::{Claim, ObjectFrame, SignedClaim, Statement, has_short_subject, name_of},
    replica::{Custody, Replica},
    table::Table,
};
use crate::{PeerId, Refusal, Time, identity::SEAL_WINDOW, limits::MAX_OBJECT_ID, util::Bucket};

const HOP_LIMIT: u8 = 16;
/// Claims that a peer relays or takes in a second, and the burst. Their makers repeat those that are dropped.
const CLAIM_RATE: f64 = 100.0;
const CLAIM_BURST: f64 = 200.0;
/// A new owner has an object for at least this long, so that its application can use or lock what it has claimed.
const LEAST_TENURE: Duration = Duration::from_millis(80);

/// The claims that have reached this peer and wait for its answer, each with its claimant.
pub(super) struct Claims {
    waiting: Vec<(PeerId, Claim)>,
    allowance: Bucket,
}

impl Default for Claims {
    fn default() -> Self {
        Self { waiting: Vec::new(), allowance: Bucket::new(CLAIM_RATE, CLAIM_BURST) }
    }
}

/// Asks `owner` for an object.
pub(super) fn ask(cx: &mut Surroundings, owner: PeerId, replica: &Replica) {
    let claim = Claim { owner, id: replica.content().id.clone(), epoch: replica.epoch(), made_at: cx.clock };
    if let Some(attestation) = Statement::Claim(&claim).attest(cx.identity) {
        cx.send_towards(owner, &ObjectFrame::Claim { hops: 0, claim: Box::new(SignedClaim { claim, attestation }) });
    }
}

impl Claims {
    /// Whether a frame on its way to an owner is within the limits.
    pub(super) fn admits(&mut self, now: Time, hops: u8) -> bool {
        hops < HOP_LIMIT && self.allowance.take(now, 1.0)
    }

    /// `is_open` if anyone may claim, and not just the creator.
    pub(super) fn handle(
        &mut self,
        cx: &mut Surroundings,
        (hops, signed): (u8, Box<SignedClaim>),
        table: &Table,
        checks: &mut CheckBudget,
        is_open: bool,
    ) -> Result<(), Refusal> {
        let SignedClaim { claim, attestation } = &*signed;
        let is_bounded = claim.id.len() <= MAX_OBJECT_ID && has_short_subject(attestation);
        if !is_bounded || !self.admits(cx.now, hops) {
            return Err(Refusal::ObjectLimit);
        }
        if claim.owner != cx.own {
            cx.send_towards(claim.owner, &ObjectFrame::Claim { hops: hops + 1, claim: signed });
            return Ok(());
        }
        let Some(replica) = table.get(&claim.id).filter(|replica| answers(replica, claim)) else { return Ok(()) };
        if !checks.take(cx.now) {
            return Err(Refusal::ObjectLimit);
        }
        let is_good = (cx.clock - claim.made_at).max(claim.made_at - cx.clock) < SEAL_WINDOW
            && (is_open || name_of(attestation) == replica.content().creator)
            && Statement::Claim(claim).check(cx.identity, cx.clock, attestation).is_ok();
        if !is_good {
            return Err(Refusal::ForgedObject);
        }
        self.waiting.push((attestation.author(), signed.claim));
        Ok(())
    }

    /// Grants the first claim to each object. The others' makers see the new owner, and ask that. Returns when it is next due.
    pub(super) fn grant(&mut self, cx: &mut Surroundings, table: &mut Table, keeping: &mut Keeping) -> Time {
        let mut due = Time::NEVER;
        self.waiting.retain(|(claimant, claim)| {
            let Some(Custody::Own(tenure)) =
                table.get(&claim.id).filter(|own| answers(own, claim)).map(Replica::custody)
            else {
                return false;
            };
            let is_early = cx.now < tenure.since + LEAST_TENURE;
            if is_early {
                due = due.min(tenure.since + LEAST_TENURE);
            } else if *claimant != cx.own {
                table.change(cx, &claim.id, &mut |cx, replica| keeping.pass_on(cx, replica, Some(*claimant)));
            }
            is_early
        });
        due
    }
}

/// A refusal needs no frame: the claimant sees the record that has the lock, or the later epoch.
fn answers(replica: &Replica, claim: &Claim) -> bool {
    replica.is_own() && !replica.is_locked() && replica.epoch() == claim.epoch
}
