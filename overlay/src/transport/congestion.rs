//! Fits a peer to its upload: to the application's budget, and to what the uplink proves to carry.
//!
//! Packets cost far more than the cards in them, and so do those that arrive, in SCTP's acks. So a *thin* peer holds few
//! links, and has both ends of each keep a gap between batches.

use std::time::Duration;

use super::{
    CloseReason, Transport, Urgency,
    link::ConnectionState,
    link_budget::Ranking,
    links::Slot,
    overhead::{KEEP_ALIVE_RATE, LOADER_FRAME, SEARCH_RATE},
};
use crate::{Time, timing::CONTACT_TIMEOUT, wire::LinkExtension};

/// In bytes a second: a peer with a lower limit is thin, and then holds one link for each of the second.
const THIN_LIMIT: f64 = 600.0 * 125.0;
const LIMIT_PER_LINK: f64 = 20.0 * 125.0;
const LIMIT_PER_LINK_WITH_SPARE: f64 = 16.5 * 125.0;
/// Its links are capped once it has twice as many contacts as that, and more than this.
const CROWD: usize = 8;
/// At each tick it closes one in this many of its surplus links.
const SHEDDING_DIVISOR: usize = 4;
/// A batch with the peer's own card and no other takes about this many bytes.
const BARE_BATCH: f64 = 160.0;
/// Opening a link takes about this many bytes, signals included. That gets this share of the limit.
const OPENING: f64 = 5000.0;
const OPENING_SHARE: f64 = 0.25;
/// A connection that takes longer than this to open has probably found no path, and goes on searching.
const SEARCHING_AFTER: Duration = Duration::from_secs(1);
/// Asking for a shorter gap saves too little to be worth a packet.
const URGENT_GAP: Duration = Duration::from_millis(80);
/// By this age of a link, a thin other end has said so.
const GAP_KNOWN_AFTER: Duration = Duration::from_secs(6);
/// With more lag than this, in milliseconds, a late echo may be this peer's own doing.
const MAX_LAG_MS: f64 = 25.0;

impl Transport {
    pub(crate) fn reserve_upload(&mut self, now: Time, kbps: f64) {
        self.upload.set_aside(now, kbps, self.uplink.rate());
    }

    /// Call at each tick.
    pub(crate) fn fit_to_upload(&mut self, now: Time, elapsed: Duration, contacts: usize) {
        self.charge_ice_checks(now, elapsed);
        if self.upload.budget().is_infinite() {
            return;
        }
        self.links.iter_mut().for_each(|link| self.uplink.note_fates(now, link.take_fates()));
        let sent = self.upload.wire_meter().last_second(now) as f64;
        self.uplink.read(now, self.links.iter_mut().map(|link| link.round_trips_mut()), sent);
        self.uplink.recover(now, elapsed, self.upload.budget());
        self.upload.set_uplink(now, self.uplink.rate());

        // Strong neighbours do its relaying, and a budget, unlike an uplink's estimate, can be used to the full.
        let has_spare = self.uplink.rate().is_none() && self.leans_on_others(now);
        self.limit_links(now, contacts, has_spare);

        let active = self.links.iter().filter(|(_, link)| link.is_open() && link.leads_to_contact()).count().max(1);
        let used = (has_spare && !self.upload.has_much_mail(now)).then(|| sent / self.upload.limit());
        let share = self.batch_share.adapt(elapsed, used);
        let gap = if self.is_thin() { active as f64 * BARE_BATCH / (share * self.upload.limit()) } else { 0.0 };
        self.ask_for_gap(now, Duration::from_secs_f64(gap));
    }

    /// How many links to close at this tick. Their feeds must find other ways, but until they are gone acks fill the uplink.
    pub(crate) fn links_to_shed(&self) -> usize {
        self.links.len().saturating_sub(self.link_budget.max_links()).div_ceil(SHEDDING_DIVISOR)
    }

    /// Closes one. Handle the link events before the next.
    pub(crate) fn shed_link(&mut self, now: Time, ranking: &dyn Ranking) {
        if let Some(slot) = self.link_budget.surplus(now, &self.links, ranking) {
            self.close_link(now, slot, CloseReason::Evicted);
            if self.uplink.rate().is_some() {
                self.shed_at = now;
            }
        }
    }

    /// When a contact that was last heard of at `alive_at` counts as crashed. A link shed since then may have been its
    /// source, and the request for another must pass the full uplink, so the silence counts from there, within a bound.
    pub(crate) fn contact_deadline(&self, alive_at: Time) -> Time {
        self.shed_at.clamp(alive_at, alive_at + CONTACT_TIMEOUT) + CONTACT_TIMEOUT
    }

    /// Whether its upload is too little for a full share of links and duties.
    pub(crate) fn is_thin(&self) -> bool {
        self.upload.limit() < THIN_LIMIT
    }

    /// Whether it is thin and most of its links are not, so that duties had better go to them.
    pub(crate) fn leans_on_others(&self, now: Time) -> bool {
        let settled = || self.links.usable(now).filter(|(_, link)| now > link.began() + GAP_KNOWN_AFTER);
        self.is_thin() && 2 * settled().filter(|(_, link)| !link.is_thin()).count() > settled().count()
    }

    /// The other end is thin and asks for this gap between batches, or with zero is thin no more.
    pub(crate) fn handle_gap(&mut self, slot: Slot, gap: Duration) {
        self.links.get_mut(slot).pace_mut().set_theirs(gap);
    }

    /// Counts a parcel that travels in a batch towards mail's share of the upload.
    pub(crate) fn charge_mail(&mut self, now: Time, size: usize) {
        self.upload.charge_mail(now, size);
    }

    /// Counts any frame to the loader, as it leaves.
    pub(crate) fn charge_loader_frame(&mut self, now: Time, size: usize) {
        self.upload.charge_overhead(now, size + LOADER_FRAME);
    }

    /// An echo has come for a packet that left at `sent_at`.
    pub(super) fn note_round_trip(&mut self, now: Time, slot: Slot, sent_at: Time, round_trip: Duration) {
        let is_lagging = self.saturation.lag_ms() > MAX_LAG_MS || self.saturation.is_catching_up(now);
        let link = self.links.get_mut(slot);
        if !is_lagging && !link.is_busy() && !link.is_via_loader() {
            self.uplink.note_round_trip(link.round_trips_mut(), sent_at, round_trip);
        }
    }

    fn limit_links(&mut self, now: Time, contacts: usize, has_spare: bool) {
        let limit = self.upload.limit();
        let most = (limit / if has_spare { LIMIT_PER_LINK_WITH_SPARE } else { LIMIT_PER_LINK }) as usize;
        // Where few are near, links carry little. They are then worth having, as they shorten the ways to supernodes.
        let is_capped = self.is_thin() && (contacts > CROWD.max(2 * most) || self.uplink.rate().is_some());
        self.link_budget.set_cap(is_capped.then_some(most));
        self.link_budget.limit_opens(now, is_capped.then_some(OPENING_SHARE * limit / OPENING));
    }

    fn ask_for_gap(&mut self, now: Time, gap: Duration) {
        for slot in self.links.slots() {
            let link = self.links.get_mut(slot);
            if link.is_open()
                && link.capabilities().is_some()
                && let Some(gap) = link.pace_mut().set_ours(gap)
            {
                let urgency = if gap < URGENT_GAP { Urgency::Piggyback } else { Urgency::Soon };
                self.send_extension(now, slot, LinkExtension::Gap { millis: gap.as_millis() as u16 }, urgency);
            }
        }
    }

    fn charge_ice_checks(&mut self, now: Time, elapsed: Duration) {
        let rates = self.links.iter().map(|(_, link)| match link.connection() {
            ConnectionState::Open => KEEP_ALIVE_RATE,
            ConnectionState::Opening if link.handshake().is_answered() && now > link.began() + SEARCHING_AFTER => {
                SEARCH_RATE
            }
            _ => 0.0,
        });
        let bytes = rates.sum::<f64>() * elapsed.as_secs_f64().min(1.0);
        self.upload.charge_overhead(now, bytes as usize);
    }
}
