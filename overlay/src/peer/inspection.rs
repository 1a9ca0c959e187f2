//! What can be read from a peer.

use super::Peer;
use crate::{
    Avatar, ContactInsight, IceServer, Insight, LinkInsight, PeerId, Position, RouteKind, Stats, Status, Time, World,
    contacts::Contact,
};

impl Peer {
    /// This peer's id.
    pub fn id(&self) -> PeerId {
        self.node.id()
    }

    /// The world, once joined.
    pub fn world(&self) -> Option<&World> {
        self.joined.then_some(&self.node.world)
    }

    /// The STUN and TURN servers to use for a new link.
    pub fn ice_servers(&self) -> &[IceServer] {
        self.node.session.ice_servers()
    }

    /// Whether the peer is in touch with its world.
    pub fn status(&self) -> Status {
        self.status
    }

    /// Where this peer's avatar is.
    pub fn position(&self) -> Position {
        self.avatar.position
    }

    /// The radius of its area of interest.
    pub fn aoi(&self) -> f64 {
        self.avatar.aoi
    }

    /// The avatars that have entered and not exited.
    pub fn nearby(&self, now: Time) -> Vec<Avatar> {
        self.node.contacts.iter().filter(|contact| contact.nearby).map(|contact| self.as_of(now, contact)).collect()
    }

    /// One of them.
    pub fn avatar(&self, now: Time, id: PeerId) -> Option<Avatar> {
        self.node.nearby(id).map(|contact| self.as_of(now, contact))
    }

    fn as_of(&self, now: Time, contact: &Contact) -> Avatar {
        Avatar { age: now - contact.made_at(), ..self.node.avatar(contact) }
    }

    /// Counters and gauges.
    pub fn stats(&self, now: Time) -> Stats {
        let (node, counters) = (&self.node, &self.node.counters);
        let mut stats = Stats {
            links: node.links.len() as u32,
            peak_links: counters.peak_links,
            links_opened: counters.links_opened,
            contacts: node.contacts.len() as u32,
            supernode: self.method.as_ref().is_some_and(|method| method.is_supernode()),
            covered: self.method.as_ref().is_some_and(|method| method.is_covered()),
            saturated: node.saturation.is_saturated(),
            lag_ms: node.saturation.lag_ms,
            asr_ms: counters.asr_ms,
            received: node.inbox.received,
            discarded: node.inbox.discarded,
            refused: counters.refused,
            sent: node.upload.packets,
            sent_bytes: node.upload.bytes,
            upload_kbps: node.upload.kbps(now),
            peak_upload_kbps: node.upload.peak_kbps(),
            moves: counters.moves,
            ..Stats::default()
        };
        for contact in node.contacts.iter().filter(|contact| contact.nearby) {
            match node.route_kind(contact) {
                RouteKind::Direct => stats.direct += 1,
                RouteKind::Loader => stats.via_loader += 1,
                _ => stats.relayed += 1,
            }
        }
        stats
    }

    /// Starts the peaks in [`Stats`] afresh.
    pub fn reset_peaks(&mut self) {
        self.node.counters.peak_links = self.node.links.len() as u32;
        self.node.upload.reset_peak();
    }

    /// Links, routes and regions.
    pub fn insight(&self) -> Insight {
        let node = &self.node;
        let open_links = node.links.iter().map(|(_, link)| link).filter(|link| link.is_open());
        let contact = |contact: &Contact| ContactInsight {
            id: contact.id(),
            position: contact.card.position(&node.world),
            nearby: contact.nearby,
            route: node.route_kind(contact),
            via: contact.feed.upstream.map(|slot| node.links[slot].peer).filter(|&via| via != contact.id()),
            hops: contact.feed.hops.max(1),
        };
        let mut insight = Insight {
            watch: self.avatar.aoi,
            links: open_links
                .map(|link| LinkInsight { peer: link.peer, purpose: link.purpose(node.now), via_loader: link.carried })
                .collect(),
            contacts: node.contacts.iter().map(contact).collect(),
            ..Insight::default()
        };
        if let Some(method) = &self.method {
            method.describe(node, &mut insight);
        }
        insight
    }
}
