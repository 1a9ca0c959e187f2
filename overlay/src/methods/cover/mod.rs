//! COVER, as published: neighbours watch out for a covered avatar, and a supernode for an uncovered one.

mod chart;
mod neighbours;
mod supernode;

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use serde::{Deserialize, Serialize};

use self::{
    chart::Chart,
    neighbours::Neighbours,
    supernode::{Post, REPORT_GAP, Supernode},
};
use super::{Awareness, News};
use crate::{Insight, PeerId, Time, card::Card, geometry::Region, node::Node, rendezvous::Notice, wire};

/// Longer than a link takes to fail, and shorter than an idle one lingers.
const LATELY: Duration = Duration::from_secs(15);
/// Several peers may take over one lost region. They find each other by comparing charts with the loader's first
/// supernode, often enough to outlast the loader's noticing that this one has crashed too.
const COMPARISONS: u8 = 8;
const COMPARISON_GAP: Duration = Duration::from_secs(2);

/// A `chart` field is the digest of the sender's chart. A receiver whose own differs answers with it.
#[derive(Serialize, Deserialize)]
enum Message {
    /// To a new first-level neighbour, with the sender's others in order.
    Hello {
        card: Card,
        neighbours: Vec<PeerId>,
        chart: u32,
    },
    /// From an uncovered avatar to its supernode.
    Report {
        card: Card,
        chart: u32,
    },
    /// A report passed on to a secondary supernode.
    Critical {
        card: Card,
        chart: u32,
    },
    /// The avatar is covered now, or reports elsewhere.
    Withdraw(PeerId),
    /// A supernode's introduction.
    Meet(Card),
    /// To the eldest brother: this region has under a quarter of MNUA.
    Sparse(Region),
    /// From one supernode to the next, so that none goes on serving a region that has been given to another.
    Compare {
        chart: u32,
    },
    Chart(Chart),
}

#[derive(Default)]
pub(super) struct Cover {
    neighbours: Neighbours,
    supernode: Supernode,
    chart: Chart,
    digest: u32,
    covered: bool,
    reports_to: Option<PeerId>,
    reported_at: Time,
    post: Post,
    /// Who was sent a message lately, and when. A link to anyone else may close for being idle.
    written_to: BTreeMap<PeerId, Time>,
    comparisons_left: u8,
    compare_at: Time,
}

impl Awareness for Cover {
    fn handle(&mut self, node: &mut Node, news: News) {
        match news {
            News::Loader(Notice::Welcomed { .. }) => node.ask_for_neighbours(),
            News::Loader(Notice::Neighbours(first)) => {
                if self.chart == Chart::default() {
                    self.chart = Chart::first(first.first_supernode);
                    self.follow_chart(node);
                } else {
                    self.post.push((first.first_supernode, Message::Chart(self.chart.clone())));
                }
                first
                    .nearest
                    .into_iter()
                    .take(first.in_range)
                    .for_each(|id| self.neighbours.greet(node, id, self.digest));
            }
            News::Moved { .. } => {
                self.neighbours.announce(node, self.digest);
                self.check_coverage(node, true);
            }
            News::Update { from, card, .. } if card.id == from => {
                self.neighbours.handle_update(node, card, self.digest);
                self.check_coverage(node, false);
            }
            News::Update { card, .. } => self.neighbours.hear_of(node, card, self.digest),
            News::Told { from, bytes } => {
                if let Some(message) = wire::decode(&bytes) {
                    self.receive(node, from, message);
                }
            }
            News::LinkLost { peer, left } => self.handle_lost(node, peer, left),
            News::Tick => {
                self.neighbours.forget_silent(node);
                if self.comparisons_left > 0 && node.now >= self.compare_at {
                    (self.comparisons_left, self.compare_at) = (self.comparisons_left - 1, node.now + COMPARISON_GAP);
                    node.ask_for_neighbours();
                }
                self.written_to.retain(|_, &mut at| node.now - at < LATELY);
                if self.reports_to.is_some() && node.now - self.reported_at >= REPORT_GAP {
                    self.report(node, true);
                }
                self.change_chart(node, |cover| cover.supernode.balance(node, &mut cover.chart, &mut cover.post));
            }
            News::Leaving => return self.hand_over(node),
            _ => {}
        }
        self.send_post(node);
    }

    fn describe(&self, node: &Node, insight: &mut Insight) {
        let is_shown = |&(region, supernode): &(Region, PeerId)| {
            supernode == node.id() || (!self.covered && region.contains(node.size(), node.spot.ground()))
        };
        let shown = self.chart.leaves().filter(is_shown);
        insight.regions = shown.map(|(region, supernode)| region.insight(&node.world, supernode, true)).collect();
        insight.watch = node.spot.aoi.into();
    }

    fn is_supernode(&self) -> bool {
        self.supernode.is_serving()
    }

    fn is_covered(&self) -> bool {
        self.covered
    }
}

impl Cover {
    fn receive(&mut self, node: &mut Node, from: PeerId, message: Message) {
        let (card, digest) = match &message {
            Message::Hello { card, chart, .. }
            | Message::Report { card, chart }
            | Message::Critical { card, chart } => (Some(card), *chart),
            Message::Meet(card) => (Some(card), self.digest),
            Message::Compare { chart } => (None, *chart),
            _ => (None, self.digest),
        };
        if card.is_some_and(|card| !card.fits(&node.world)) {
            return;
        }
        if digest != self.digest && from != node.id() {
            self.post.push((from, Message::Chart(self.chart.clone())));
        }
        match message {
            Message::Hello { card, neighbours, .. } if card.id == from => {
                self.neighbours.handle_hello(node, card, &neighbours, self.digest);
                self.check_coverage(node, false);
            }
            Message::Report { card, .. } if card.id == from => {
                self.supernode.handle_report(node, &self.chart, card, true, &mut self.post);
            }
            Message::Critical { card, .. } => {
                self.supernode.handle_report(node, &self.chart, card, false, &mut self.post)
            }
            Message::Withdraw(id) => self.supernode.handle_withdrawal(from, id, &mut self.post),
            Message::Meet(card) => self.neighbours.hear_of(node, card, self.digest),
            Message::Sparse(region) if self.chart.supernode_of(region) == Some(from) => {
                self.supernode.handle_sparse(node.now, region);
            }
            Message::Chart(theirs) => {
                let changed = self.chart.merge(&theirs);
                if self.chart != theirs {
                    self.post.push((from, Message::Chart(self.chart.clone())));
                }
                if changed {
                    self.follow_chart(node);
                }
            }
            _ => {}
        }
    }

    /// The paper has a covered avatar check only as it moves. Checking at every update too can only help it.
    fn check_coverage(&mut self, node: &Node, moved: bool) {
        let was_covered = std::mem::replace(&mut self.covered, self.neighbours.cover(&node.spot));
        if moved || was_covered != self.covered {
            self.report(node, moved);
        }
    }

    /// Reports to the supernode that the chart names: if that is a new one, or there is a `fresh` card.
    fn report(&mut self, node: &Node, fresh: bool) {
        let supernode = self.chart.leaf_at(node.size(), node.spot.ground()).filter(|_| !self.covered).map(|(_, id)| id);
        let earlier = std::mem::replace(&mut self.reports_to, supernode);
        if earlier != supernode {
            self.post.extend(earlier.map(|earlier| (earlier, Message::Withdraw(node.id()))));
        }
        if let Some(supernode) = supernode.filter(|_| fresh || earlier != supernode) {
            self.reported_at = node.now;
            self.post.push((supernode, Message::Report { card: node.card.clone(), chart: self.digest }));
        }
    }

    fn follow_chart(&mut self, node: &Node) {
        self.digest = self.chart.digest();
        self.supernode.follow(node, &self.chart, &mut self.post);
        self.report(node, false);
    }

    /// Tells the supernodes that a change makes or unmakes, and this one's avatars. Others find out as they compare.
    fn change_chart(&mut self, node: &Node, change: impl FnOnce(&mut Self) -> bool) {
        let before: BTreeSet<_> = self.chart.leaves().collect();
        if change(self) {
            let after = self.chart.leaves().collect();
            let concerned = before.symmetric_difference(&after).map(|&(_, supernode)| supernode);
            let concerned: BTreeSet<_> = concerned.chain(self.supernode.reporters()).collect();
            self.post.extend(concerned.into_iter().map(|id| (id, Message::Chart(self.chart.clone()))));
            self.follow_chart(node);
        }
    }

    /// The paper is silent on a supernode that vanishes. Whoever needed it takes its regions, rather than go without.
    fn handle_lost(&mut self, node: &mut Node, peer: PeerId, left: bool) {
        let was_needed = left || self.written_to.remove(&peer).is_some();
        self.neighbours.handle_lost(node, peer);
        self.supernode.handle_lost(peer, &mut self.post);
        let orphans = self.chart.served_by(peer);
        if was_needed && !orphans.is_empty() {
            self.change_chart(node, |cover| {
                orphans.into_iter().for_each(|region| cover.chart.appoint(region, node.id()));
                true
            });
            (self.comparisons_left, self.compare_at) = (COMPARISONS, node.now);
        }
        self.check_coverage(node, false);
        self.post.retain(|&(to, _)| to != peer);
    }

    fn hand_over(&mut self, node: &mut Node) {
        let regions = self.chart.served_by(node.id());
        for &region in &regions {
            if let Some(heir) = self.supernode.nearest(node, region, false) {
                self.chart.appoint(region, heir);
            }
        }
        let linked = node.links.iter().filter(|(_, link)| link.is_open() && !regions.is_empty());
        let linked: Vec<_> = linked.map(|(_, link)| link.peer).collect();
        linked.into_iter().for_each(|id| node.send_message(id, &Message::Chart(self.chart.clone())));
    }

    fn send_post(&mut self, node: &mut Node) {
        while !self.post.is_empty() {
            for (to, message) in std::mem::take(&mut self.post) {
                if to == node.id() {
                    self.receive(node, to, message)
                } else {
                    self.written_to.insert(to, node.now);
                    node.send_message(to, &message);
                }
            }
        }
    }
}
