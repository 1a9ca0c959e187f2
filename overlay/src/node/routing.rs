//! Carries envelopes to peers that this one has no link to.
//!
//! An envelope lists the peers ahead of it and collects the way back. Every relay cuts both short where its own links
//! allow, and bridges a missing link with the way to a contact.

use std::time::Duration;

use serde_bytes::ByteBuf;

use super::Node;
use crate::{
    Channel, PeerId,
    link::{Path, Slot},
    methods::News,
    upload::Class,
    wire::{Cargo, Control, Envelope, MAX_ROUTE, Packet, Route, Trail},
};

/// The most links that an envelope crosses.
const MAX_HOPS: u8 = 64;
/// A link whose control frames are this many bytes behind takes no envelopes, and far fewer bytes while the upload
/// budget is short. Their senders all try again, and one that is seconds late is of no use.
const MAX_ROUTED_BACKLOG: usize = 32 * 1024;
/// The most parcels that wait on a link. Mail repeats what a relay drops.
const MAX_PARCELS: usize = 32;

/// A link that has carried an envelope is probed early for this long.
const WATCHED: Duration = Duration::from_secs(3);

impl Node {
    /// Drops the peers at the start of `route` that this one can skip, by a link or by the way to a contact. Returns
    /// the link that the route then starts on and how many links it crosses, unless it starts nowhere.
    pub(crate) fn shorten(&self, route: &mut Route) -> Option<(Slot, usize)> {
        if let Some(own) = route.iter().rposition(|&peer| peer == self.id()) {
            route.drain(..=own);
        }
        let mut best: Option<(usize, Slot, usize)> = None;
        for (beyond, &peer) in route.iter().rev().enumerate() {
            if best.is_some_and(|(_, _, hops)| hops <= beyond + 1) {
                break;
            }
            let way = self.links.usable_to(self.now, peer).map(|slot| (slot, 1)).or_else(|| self.way_to(peer));
            if let Some((slot, hops)) = way.filter(|way| best.is_none_or(|(_, _, hops)| way.1 + beyond < hops)) {
                best = Some((route.len() - 1 - beyond, slot, hops + beyond));
            }
        }
        let (start, slot, hops) = best?;
        route.drain(..start);
        Some((slot, hops))
    }

    /// Shortens `route`, and returns how many links it crosses as far as is known here.
    pub(crate) fn shorten_and_count(&self, route: &mut Route) -> usize {
        self.shorten(route).map_or(route.len(), |(_, hops)| hops)
    }

    fn way_to(&self, peer: PeerId) -> Option<(Slot, usize)> {
        let feed = &self.contacts.find(peer)?.feed;
        let hops = if feed.starved { MAX_ROUTE } else { feed.hops.max(2).into() };
        feed.way().filter(|&slot| self.links[slot].is_usable(self.now)).map(|slot| (slot, hops))
    }

    /// `first` and then `rest`, without detours. `None` if that is too long.
    pub(crate) fn join(&self, first: &Route, rest: &Route) -> Option<Route> {
        let mut route = Route::new();
        for &peer in first.iter().chain(rest) {
            route.truncate(route.iter().position(|&earlier| earlier == peer).unwrap_or(route.len()));
            route.push(peer);
        }
        self.shorten(&mut route);
        (route.len() <= MAX_ROUTE).then_some(route)
    }

    /// Sends bytes along `ahead`, as from the peer that `trail` leads back to. Gives them back if there is no way.
    pub(crate) fn send_routed(
        &mut self,
        ahead: Route,
        trail: Trail,
        cargo: Cargo,
        body: Vec<u8>,
    ) -> Result<(), Box<Envelope>> {
        self.forward(Box::new(Envelope { ahead, trail, cargo, body: ByteBuf::from(body) }))
    }

    fn forward(&mut self, mut envelope: Box<Envelope>) -> Result<(), Box<Envelope>> {
        let Some((slot, _)) = self.shorten(&mut envelope.ahead) else { return Err(envelope) };
        let out = &self.links[slot].out;
        let has_budget = self.upload.allows(self.now, Class::Relayed, 0);
        let most_backlog = if has_budget { MAX_ROUTED_BACKLOG } else { MAX_ROUTED_BACKLOG / 32 };
        match envelope.cargo {
            Cargo::Mail { reliable } if out.parcels.len() < MAX_PARCELS => {
                let size = envelope.body.len() + 64;
                self.queue_parcel(slot, reliable, Packet::RoutedParcel(*envelope).encode(size));
            }
            // Were answers and leases lost along with them, the asking would never end.
            Cargo::Letter { asks: true, .. }
                if envelope.trail.hops > 0 && !self.upload.allows(self.now, Class::Spare, 0) =>
            {
                self.pacing.note_shortage()
            }
            // A signal is large and its link can wait, while a letter may be all that two avatars have.
            Cargo::Signal
                if envelope.trail.hops > 0 && !self.upload.allows(self.now, Class::Bulk, envelope.body.len()) => {}
            Cargo::Signal | Cargo::Letter { .. } if out.control.backlog < most_backlog => {
                (self.links[slot].used_at, self.links[slot].watched_until) = (self.now, self.now + WATCHED);
                self.control(slot, &Control::Routed(envelope));
            }
            _ => self.counters.refused += 1,
        }
        Ok(())
    }

    pub(super) fn queue_parcel(&mut self, slot: Slot, reliable: bool, packet: Vec<u8>) {
        let link = &mut self.links[slot];
        link.out.parcels.push_back((if reliable { Channel::Reliable } else { Channel::Unreliable }, packet));
        (link.out.parcels_due, link.used_at) = (self.now, self.now);
        self.links.look_by(slot, self.now);
    }

    pub(super) fn handle_envelope(&mut self, slot: Slot, mut envelope: Box<Envelope>) {
        let trail = &mut envelope.trail;
        let is_bounded = trail.hops < MAX_HOPS && trail.back.len() < MAX_ROUTE && envelope.ahead.len() <= MAX_ROUTE;
        let Some(&target) = envelope.ahead.last().filter(|_| is_bounded && !self.is_published()) else {
            self.counters.refused += 1;
            return;
        };
        self.links[slot].used_at = self.now;
        trail.hops += 1;
        trail.back.insert(0, self.links[slot].peer);
        self.shorten(&mut trail.back);
        let (envelope, arrived) = match target == self.id() {
            true => (envelope, true),
            false => match self.forward(envelope) {
                Err(envelope) if matches!(envelope.cargo, Cargo::Letter { detour: true, .. }) => (envelope, false),
                _ => return,
            },
        };
        let Envelope { trail, cargo, body, .. } = *envelope;
        match (cargo, trail.back.last().copied()) {
            (Cargo::Letter { .. }, _) => self.news.push_back(News::Letter { trail, arrived, bytes: body.into_vec() }),
            (Cargo::Signal, Some(from)) => self.handle_sealed_signal(from, Path::Overlay(trail.back), &body),
            (Cargo::Mail { .. }, Some(from)) => self.handle_parcel(from, false, &body),
            (_, None) => {}
        }
    }

    pub(super) fn handle_parcel(&mut self, from: PeerId, direct: bool, bytes: &[u8]) {
        let clock = self.clock();
        let sound = self.mail.handle_parcel(self.now, clock, &mut self.identity, from, direct, bytes);
        self.counters.refused += u64::from(!sound);
    }
}
