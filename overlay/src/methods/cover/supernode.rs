//! COVER's upper layer: a supernode introduces the uncovered avatars of its regions, and splits and merges regions.

use std::{collections::BTreeMap, time::Duration};

use super::{Message, chart::Chart};
use crate::{
    PeerId, Time,
    card::{Card, Spot},
    geometry::Region,
    node::Node,
};

/// An uncovered avatar that stands still reports this often. One that misses two reports is taken to be gone.
pub(super) const REPORT_GAP: Duration = Duration::from_secs(5);
const RECORD_LIFE: Duration = Duration::from_secs(12);
/// How often brothers compare their loads. A new region is left alone as long, for its avatars to report.
const CENSUS: Duration = Duration::from_secs(3);
/// The paper has no smallest region, and avatars on one spot would split theirs for ever.
const SMALLEST_SIDE_IN_AOIS: f32 = 0.25;
const MOST_RECORDS: usize = 4096;

struct Record {
    card: Card,
    spot: Spot,
    heard: Time,
    /// It reports here, rather than through its own supernode.
    direct: bool,
    /// The secondary supernodes that have it.
    passed_to: Vec<PeerId>,
}

/// The messages to send, in order. The sender may be among their receivers.
pub(super) type Post = Vec<(PeerId, Message)>;

#[derive(Default)]
pub(super) struct Supernode {
    records: BTreeMap<PeerId, Record>,
    /// The regions that this peer serves, and when each is next counted.
    regions: BTreeMap<Region, Time>,
    /// When each brother last said that it had under a quarter of MNUA.
    sparse: BTreeMap<Region, Time>,
}

impl Supernode {
    pub(super) fn is_serving(&self) -> bool {
        !self.regions.is_empty()
    }

    pub(super) fn reporters(&self) -> impl Iterator<Item = PeerId> {
        self.records.iter().filter(|(_, record)| record.direct).map(|(&id, _)| id)
    }

    pub(super) fn handle_report(&mut self, node: &Node, chart: &Chart, card: Card, direct: bool, post: &mut Post) {
        let (id, spot) = (card.id, card.spot(&node.world));
        let earlier = self.records.get(&id);
        if earlier.map_or(self.records.len() == MOST_RECORDS, |earlier| earlier.card.version > card.version) {
            return;
        }
        let earlier = self.records.remove(&id);
        let is_local = |record: &Record| record.direct || self.serves(node, &record.spot);
        let before = earlier.as_ref().map(|earlier| (earlier.spot, is_local(earlier)));
        let direct = direct || earlier.as_ref().is_some_and(|it| it.direct && it.card.version == card.version);
        let passed_to = earlier.map_or_else(Vec::new, |earlier| earlier.passed_to);
        let mut record = Record { card, spot, heard: node.now, direct, passed_to };

        let local = is_local(&record);
        let was_introduced =
            |other: &Spot| before.is_some_and(|(at, was)| was == local && at.sees_or_is_seen(other, 1.0));
        for other in self.records.values().filter(|it| spot.sees_or_is_seen(&it.spot, 1.0) && !was_introduced(&it.spot))
        {
            post.extend(local.then(|| (id, Message::Meet(other.card.clone()))));
            post.extend(is_local(other).then(|| (other.card.id, Message::Meet(record.card.clone()))));
        }
        if record.direct {
            pass_on(node, chart, &mut record, true, post);
        }
        self.records.insert(id, record);
    }

    pub(super) fn handle_withdrawal(&mut self, from: PeerId, id: PeerId, post: &mut Post) {
        if self.records.get(&id).is_some_and(|record| record.direct == (from == id))
            && let Some(record) = self.records.remove(&id)
        {
            let secondary = record.passed_to.into_iter().filter(|_| record.direct);
            post.extend(secondary.map(|supernode| (supernode, Message::Withdraw(id))));
        }
    }

    pub(super) fn handle_sparse(&mut self, now: Time, region: Region) {
        self.sparse.insert(region, now);
    }

    pub(super) fn handle_lost(&mut self, peer: PeerId, post: &mut Post) {
        self.handle_withdrawal(peer, peer, post);
    }

    /// Takes on what the chart gives this peer, and hands new supernodes the avatars that concern them.
    pub(super) fn follow(&mut self, node: &Node, chart: &Chart, post: &mut Post) {
        let due = |region| (region, self.regions.get(&region).copied().unwrap_or(node.now + CENSUS));
        self.regions = chart.served_by(node.id()).into_iter().map(due).collect();
        for record in self.records.values_mut().filter(|record| record.direct) {
            pass_on(node, chart, record, false, post);
        }
    }

    /// Splits and merges what is due in `chart`. Returns whether it changed.
    pub(super) fn balance(&mut self, node: &Node, chart: &mut Chart, post: &mut Post) -> bool {
        let (now, size, mnua) = (node.now, node.size(), node.world.mnua as usize);
        self.records.retain(|_, record| now - record.heard < RECORD_LIFE);
        self.sparse.retain(|_, &mut said| now - said < CENSUS + CENSUS / 2);
        for (region, due) in self.regions.clone() {
            let inside = |record: &&Record| record.direct && region.contains(size, record.spot.ground());
            let load = self.records.values().filter(inside).count();
            let can_split = region.side(size) / 2.0 >= SMALLEST_SIDE_IN_AOIS * node.world.aoi as f32;
            if load > mnua && can_split && region.depth() < Region::MAX_DEPTH && chart.has_room() {
                chart.split(region, node.id(), |part| self.nearest(node, part, true).unwrap_or(node.id()));
                return true;
            }
            let Some(parent) = region.parent().filter(|_| due <= now) else { continue };
            self.regions.insert(region, now + CENSUS);
            post.extend(chart.supernode_after(region).map(|next| (next, Message::Compare { chart: chart.digest() })));
            let [eldest, others @ ..] = parent.children();
            if 4 * load >= mnua || parent.children().iter().any(|&brother| chart.supernode_of(brother).is_none()) {
                continue;
            }
            if region != eldest {
                post.extend(chart.supernode_of(eldest).map(|supernode| (supernode, Message::Sparse(region))));
            } else if others.iter().all(|brother| self.sparse.contains_key(brother)) {
                chart.appoint(parent, node.id());
                return true;
            }
        }
        false
    }

    /// The avatar that this peer knows nearest the region's centre, covered or not. One that leaves can only name a peer
    /// that it has a link to.
    pub(super) fn nearest(&self, node: &Node, region: Region, staying: bool) -> Option<PeerId> {
        let reporters = self.records.values().map(|record| (record.card.id, record.spot));
        let contacts = node.contacts.iter().map(|contact| (contact.id(), contact.spot));
        let is_linked = |id| node.links.to(id).is_some_and(|slot| node.links[slot].is_open());
        let known =
            reporters.chain(contacts).chain([(node.id(), node.spot)]).filter(|&(id, _)| staying || is_linked(id));
        let centre = region.centre(node.size());
        known.min_by_key(|(id, spot)| (spot.ground().distance(centre).to_bits(), *id)).map(|(id, _)| id)
    }

    fn serves(&self, node: &Node, spot: &Spot) -> bool {
        self.regions.keys().any(|region| region.contains(node.size(), spot.ground()))
    }
}

/// Sends a critical avatar's card to the supernodes whose regions its AOI reaches: to all if it is `fresh`, and else to
/// those that lack it.
fn pass_on(node: &Node, chart: &Chart, record: &mut Record, fresh: bool, post: &mut Post) {
    let reached =
        chart.leaves().filter(|(region, _)| region.touches(node.size(), record.spot.ground(), record.spot.aoi));
    let mut secondary: Vec<_> = reached.map(|(_, supernode)| supernode).filter(|&id| id != node.id()).collect();
    secondary.sort_unstable();
    secondary.dedup();
    for &supernode in secondary.iter().filter(|id| fresh || !record.passed_to.contains(id)) {
        post.push((supernode, Message::Critical { card: record.card.clone(), chart: chart.digest() }));
    }
    let left = record.passed_to.iter().filter(|&&id| !secondary.contains(&id) && node.links.to(id).is_some());
    post.extend(left.map(|&supernode| (supernode, Message::Withdraw(record.card.id))));
    record.passed_to = secondary;
}
