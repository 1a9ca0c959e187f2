//! The budgets for links: whether another may open, and which one gives way to it.

use std::time::Duration;

use super::{
    link::Link,
    links::{Links, Slot},
};
use crate::{Budgets, LinkPurpose, PeerId, Time, util::Bucket};

/// A younger link is not closed for a nearer contact, so that links do not churn in a milling crowd.
const MIN_AGE: Duration = Duration::from_secs(5);
/// A link to a contact gives way only to one whose distance is under this part of its own.
const MUCH_NEARER: f32 = 0.6;
/// Each feed that would stall adds this part to the newcomer's distance.
const FEED_WEIGHT: f32 = 1.1;
/// A favoured peer may be dialled when others are not even answered, and answered in twice that much more debt.
const CREDIT: f64 = 4.0;

/// How far away other peers are. Nearer ones have the stronger claim to a link.
pub(crate) trait Ranking {
    fn distance_to_peer(&self, peer: PeerId) -> f32;
    fn distance_to_link(&self, slot: Slot) -> f32;
    /// Whether neither end of the link is near seeing the other.
    fn is_out_of_sight(&self, slot: Slot) -> bool;
    /// How many feeds that someone watches would stall if the link closed.
    fn watched_feeds(&self, slot: Slot) -> usize;
}

/// Whether there is room for another link.
pub(super) enum Room {
    Free,
    AfterClosing(Slot),
    None,
}

pub(crate) struct LinkBudget {
    budget: usize,
    max_links: usize,
    max_opens: f64,
    opens: Bucket,
    favoured: Vec<PeerId>,
}

/// The tokens that must be left after a dial. Links that hold the overlay together may go into debt.
fn reserve(purpose: LinkPurpose) -> f64 {
    match purpose {
        LinkPurpose::Idle | LinkPurpose::Contact => 2.0,
        LinkPurpose::Duty => -2.0,
        LinkPurpose::Standing => -3.0,
    }
}

fn burst(max_links: usize) -> f64 {
    (max_links / 2).max(6) as f64
}

impl LinkBudget {
    pub(super) fn new(budgets: Budgets) -> Self {
        let max_links = budgets.max_links.clamp(Budgets::LEAST.max_links, Links::MAX as u32);
        let max_opens = budgets.max_opens.max(Budgets::LEAST.max_opens);
        let burst = if max_opens.is_finite() { burst(max_links as usize) } else { f64::INFINITY };
        Self {
            budget: max_links as usize,
            max_links: max_links as usize,
            max_opens,
            opens: Bucket::new(max_opens, burst),
            favoured: Vec::new(),
        }
    }

    /// The most links that the application allows.
    pub(crate) fn budget(&self) -> usize {
        self.budget
    }

    /// The same, or a thin peer's cap.
    pub(crate) fn max_links(&self) -> usize {
        self.max_links
    }

    /// Holds fewer links than the budget allows. A cap that rises by one is ignored, as links would come and go.
    pub(super) fn set_cap(&mut self, cap: Option<usize>) {
        let most = cap.map_or(self.budget, |cap| cap.clamp(Budgets::LEAST.max_links as usize, self.budget));
        if most != self.max_links + 1 || most == self.budget {
            self.max_links = most;
        }
    }

    /// Opens fewer links a second than the budget allows.
    pub(super) fn limit_opens(&mut self, now: Time, cap: Option<f64>) {
        if self.limits_opens() {
            self.opens.resize(now, cap.map_or(self.max_opens, |cap| cap.min(self.max_opens)), burst(self.max_links));
        }
    }

    /// The link to close while there are more than the cap allows. Those to other thin peers go first.
    pub(super) fn surplus(&self, now: Time, links: &Links, ranking: &dyn Ranking) -> Option<Slot> {
        if links.len() <= self.max_links {
            return None;
        }
        let claim = |link: &Link| (link.purpose(now), link.is_open(), !link.is_thin());
        let weakest = links.iter().min_by(|&(a_slot, a), &(b_slot, b)| {
            let further_first = || ranking.distance_to_link(b_slot).total_cmp(&ranking.distance_to_link(a_slot));
            claim(a).cmp(&claim(b)).then_with(further_first)
        });
        weakest.map(|(slot, _)| slot)
    }

    /// Whether the rate of opening links is limited.
    pub(crate) fn limits_opens(&self) -> bool {
        self.opens.burst().is_finite()
    }

    pub(super) fn favour(&mut self, peers: Vec<PeerId>) {
        self.favoured = peers;
    }

    fn level_for(&mut self, now: Time, peer: Option<PeerId>, credit: f64) -> f64 {
        self.opens.level(now) + if peer.is_some_and(|peer| self.favoured.contains(&peer)) { credit } else { 0.0 }
    }

    pub(super) fn may_dial(&mut self, now: Time, peer: Option<PeerId>, purpose: LinkPurpose) -> bool {
        self.level_for(now, peer, CREDIT) >= 1.0 + reserve(purpose)
    }

    /// Answers may go further into debt, as a refusal wastes what the dialler has spent already.
    pub(super) fn may_answer(&mut self, now: Time, peer: Option<PeerId>, purpose: LinkPurpose) -> bool {
        self.level_for(now, peer, 2.0 * CREDIT) >= reserve(purpose) - 2.0
    }

    pub(super) fn spend(&mut self, now: Time) {
        self.opens.spend(now, 1.0);
    }

    /// The room for a link to a peer at `distance`.
    pub(super) fn room(
        &self,
        now: Time,
        links: &Links,
        ranking: &dyn Ranking,
        purpose: LinkPurpose,
        distance: f32,
    ) -> Room {
        if links.len() < self.max_links {
            return Room::Free;
        }
        let duties = links.iter().filter(|(_, link)| link.purpose(now) == LinkPurpose::Duty).count();
        let gives_way = |slot, link: &Link| match (link.purpose(now), purpose) {
            (LinkPurpose::Idle, _) | (_, LinkPurpose::Standing) => true,
            (LinkPurpose::Contact, LinkPurpose::Duty) if duties < self.max_links / 4 || !link.leads_to_contact() => {
                true
            }
            (LinkPurpose::Contact, _) => {
                let is_much_nearer = |feeds| {
                    distance * (1.0 + FEED_WEIGHT * feeds as f32) < MUCH_NEARER * ranking.distance_to_link(slot)
                };
                now > link.began() + MIN_AGE
                    && ranking.is_out_of_sight(slot)
                    && is_much_nearer(ranking.watched_feeds(slot))
            }
            _ => false,
        };
        let candidates = links.iter().filter(|&(slot, link)| link.is_open() && gives_way(slot, link));
        let claims = candidates.map(|(slot, link)| ((link.purpose(now), ranking.watched_feeds(slot)), slot, link));
        let weakest = claims.min_by(|&(a_claim, a_slot, a), &(b_claim, b_slot, b)| {
            let further_first = || ranking.distance_to_link(b_slot).total_cmp(&ranking.distance_to_link(a_slot));
            a_claim.cmp(&b_claim).then_with(further_first).then(a.used_at().cmp(&b.used_at()))
        });
        weakest.map_or(Room::None, |(_, slot, _)| Room::AfterClosing(slot))
    }
}
