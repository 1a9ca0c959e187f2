//! Links to other peers: opening and closing them, acknowledgements, the inbox and the upload budget.
//!
//! It knows no geometry. When a link must give way to another, it asks a [`Ranking`] which end is further away.

mod attempts;
mod batch_share;
mod batching;
mod closing;
mod congestion;
mod connecting;
mod inbox;
mod latency;
mod link;
mod link_budget;
mod links;
mod meter;
mod overhead;
mod policy;
mod receiving;
mod saturation;
mod sending;
#[cfg(feature = "published")]
mod study;
#[cfg(test)]
pub(crate) mod testing;
#[cfg(test)]
mod tests;
mod uplink;
mod upload;

use std::collections::VecDeque;

use self::{
    attempts::Attempts, batch_share::BatchShare, batching::Batching, inbox::Inbox, latency::Latency,
    link_budget::LinkBudget, uplink::UplinkEstimate, upload::Upload,
};
pub(crate) use self::{
    closing::LoaderFallback,
    inbox::Incoming,
    link::{ConnectionState, Link, OwnCard, QueuedCard, SignalPath},
    link_budget::Ranking,
    links::{Links, Slot},
    policy::LinkPolicy,
    saturation::Saturation,
    sending::Urgency,
    upload::Priority,
};
use crate::{Action, Budgets, PeerId, PeerKind, Settings, Shedding, Stats, Time, wire::Signal};

/// A change to the set of links. Handle these after each call, as a closed link's slot must not be used.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum LinkEvent {
    /// A handshake has begun.
    Added(Slot, PeerId),
    /// The WebRTC connection to this peer has opened.
    Connected(PeerId),
    /// The link can carry packets, over its connection or through the loader.
    Opened(Slot, PeerId),
    Closed(Slot, PeerId, CloseReason),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum CloseReason {
    /// Nothing was heard, or a dial got no answer.
    Timeout,
    /// The other end answered the dial, but no connection opened.
    Unreachable,
    /// The other end has no room for it.
    Busy,
    /// The other end closed it, or dialled again.
    Remote,
    /// The other end left the world.
    Left,
    Idle,
    /// It gave way to a link with a stronger claim.
    Evicted,
    /// It brought too much, or took too little of what waits for it.
    Overflow,
    /// A layer above has no more use for it.
    Unwanted,
}

/// What the transport cannot send by itself.
pub(crate) enum Indirect {
    /// To be sealed, and sent along `path`.
    Signal { to: PeerId, path: SignalPath, signal: Signal },
    /// A packet of a link that goes through the loader.
    Packet { to: PeerId, bytes: Vec<u8> },
}

pub(crate) struct Transport {
    id: PeerId,
    kind: PeerKind,
    policy: LinkPolicy,
    shedding: Shedding,
    links: Links,
    link_budget: LinkBudget,
    attempts: Attempts,
    inbox: Inbox,
    saturation: Saturation,
    latency: Latency,
    upload: Upload,
    uplink: UplinkEstimate,
    /// When it last closed a link to relieve its uplink.
    shed_at: Time,
    batching: Batching,
    batch_share: BatchShare,
    actions: VecDeque<Action>,
    indirect: VecDeque<Indirect>,
    events: VecDeque<LinkEvent>,
    #[cfg(feature = "published")]
    study: study::Study,
}

impl Transport {
    pub(crate) fn new(id: PeerId, settings: &Settings) -> Self {
        Self {
            id,
            kind: settings.kind,
            policy: LinkPolicy::DEFAULT,
            shedding: settings.shedding,
            links: Links::default(),
            link_budget: LinkBudget::new(settings.budgets),
            attempts: Attempts::default(),
            inbox: Inbox::default(),
            saturation: Saturation::new(settings.kind),
            latency: Latency::default(),
            upload: Upload::new(settings.budgets.max_upload_kbps),
            uplink: UplinkEstimate::default(),
            shed_at: Time::ZERO,
            batching: Batching::default(),
            batch_share: BatchShare::default(),
            actions: VecDeque::new(),
            indirect: VecDeque::new(),
            events: VecDeque::new(),
            #[cfg(feature = "published")]
            study: study::Study::default(),
        }
    }

    /// Call before the first link.
    pub(crate) fn set_policy(&mut self, policy: LinkPolicy) {
        self.policy = policy;
        if !policy.has_budgets {
            self.link_budget = LinkBudget::new(Budgets::UNLIMITED);
            self.upload = Upload::new(Budgets::UNLIMITED.max_upload_kbps);
        }
    }

    /// This peer's id.
    pub(crate) fn id(&self) -> PeerId {
        self.id
    }

    pub(crate) fn links(&self) -> &Links {
        &self.links
    }

    pub(crate) fn link_budget(&self) -> &LinkBudget {
        &self.link_budget
    }

    pub(crate) fn saturation(&self) -> &Saturation {
        &self.saturation
    }

    pub(crate) fn latency(&self) -> &Latency {
        &self.latency
    }

    pub(crate) fn batching(&self) -> &Batching {
        &self.batching
    }

    pub(crate) fn has_actions(&self) -> bool {
        !self.actions.is_empty()
    }

    pub(crate) fn poll_action(&mut self) -> Option<Action> {
        self.actions.pop_front()
    }

    pub(crate) fn poll_indirect(&mut self) -> Option<Indirect> {
        self.indirect.pop_front()
    }

    pub(crate) fn poll_event(&mut self) -> Option<LinkEvent> {
        self.events.pop_front()
    }

    /// When [`Self::flush`] next has something to send.
    pub(crate) fn poll_timeout(&self) -> Time {
        self.links.earliest()
    }

    /// Its part of the peer's figures.
    pub(crate) fn stats(&self, now: Time) -> Stats {
        Stats {
            links: self.links.len() as u32,
            peak_links: self.links.peak(),
            links_opened: self.links.connections_opened(),
            saturated: self.saturation.is_saturated(),
            lag_ms: self.saturation.lag_ms(),
            asr_ms: self.latency.asr_ms(),
            received: self.inbox.received(),
            discarded: self.inbox.discarded(),
            sent: self.upload.packets(),
            sent_bytes: self.upload.bytes(),
            upload_kbps: self.upload.wire_meter().kbps(now),
            peak_upload_kbps: self.upload.own_meter().peak_kbps(),
            uplink_kbps: self.uplink.rate().map(|rate| rate / 125.0),
            ..Stats::default()
        }
    }

    /// The peer's own packets over the last two seconds, counted as for [`Stats::peak_upload_kbps`].
    pub(crate) fn own_upload_kbps(&self, now: Time) -> f64 {
        self.upload.own_meter().kbps(now)
    }

    pub(crate) fn reset_peaks(&mut self) {
        self.links.reset_peak();
        self.upload.reset_peak();
    }
}
