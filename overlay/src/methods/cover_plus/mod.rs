//! `cover-plus`: neighbours introduce whoever comes near, and supernodes those whom no neighbour can see coming.

mod digest;
mod election;
mod introductions;
mod linking;
mod messages;
mod post;
mod reporting;
mod standing;
mod tree;
mod wayfinding;

use std::time::Duration;

use self::{
    election::Election,
    linking::Linking,
    messages::{Errand, Leg, Letter, Message},
    post::{Delivery, Post},
    reporting::Reporting,
    standing::Standing,
    tree::Tree,
    wayfinding::Wayfinding,
};
use super::{Awareness, News};
use crate::{
    Insight, PeerId,
    geometry::Region,
    node::Node,
    rendezvous::Notice,
    wire::{self, Lead, Route},
};

/// The most avatars taken from one letter.
const MAX_LEADS: usize = 16;

pub(super) struct CoverPlus {
    election: Election,
    standing: Standing,
    linking: Linking,
    introductions: introductions::Introductions,
    reporting: Reporting,
    tree: Tree,
    wayfinding: Wayfinding,
    post: Post,
    /// The root that the tree was last told of.
    reign: (u64, PeerId),
}

impl CoverPlus {
    pub(super) fn new(node: &Node) -> Self {
        let election = Election::new(node.id());
        Self {
            reign: election.reign(),
            election,
            standing: Standing::new(node.now),
            linking: Linking::default(),
            introductions: introductions::Introductions::default(),
            reporting: Reporting::default(),
            tree: Tree::default(),
            wayfinding: Wayfinding::default(),
            post: Post::default(),
        }
    }

    #[inline(never)]
    fn tick(&mut self, node: &mut Node) {
        self.election.review(node);
        self.follow_election(node);
        self.standing.tick(node, &mut self.post, &self.election);
        self.introductions.tick(node);
        self.reporting.tick(node, &mut self.post, &mut self.linking);
        self.report_if_due(node);
        self.tree.tick(node, &mut self.post, &mut self.linking);
        self.linking.tick(node);
        self.wayfinding.tick(node, &self.reporting);
    }

    fn report_if_due(&mut self, node: &mut Node) {
        self.reporting.report_if_due(node, &mut self.post, self.election.hops(), self.linking.is_joining(node));
    }

    fn follow_election(&mut self, node: &mut Node) {
        self.tree.way_up = self.election.next;
        if std::mem::replace(&mut self.reign, self.election.reign()) != self.reign {
            self.tree.follow_root(node, &mut self.post, self.election.is_root());
            self.reporting.note_new_root();
            self.report_if_due(node);
        }
    }

    #[inline(never)]
    fn hear(&mut self, node: &mut Node, from: PeerId, message: Message) {
        let Some(slot) = node.links.to(from) else { return };
        match message {
            Message::Beacon(beacon) if self.election.knows_already(from, beacon) && standing::is_probe(node, slot) => {
                node.close_link(slot);
            }
            Message::Beacon(beacon) => self.election.hear(node, from, beacon),
            Message::Stand(standing) => node.links[slot].standing = standing,
            Message::District(district) => self.wayfinding.hear(from, district),
            Message::Digest(known) => introductions::answer_digest(node, slot, &known),
        }
    }

    #[inline(never)]
    fn read(&mut self, node: &mut Node, Delivery { trail, arrived, letter }: Delivery) {
        let (post, tree, back) = (&mut self.post, &mut self.tree, &trail.back);
        let from_here = |node: &Node, lead: Lead| Some(Lead { route: node.join(back, &lead.route)?, ..lead });
        match letter {
            Letter::Report(mut report) => {
                if let Some(avatar) = from_here(node, report.avatar) {
                    report.avatar = avatar;
                    tree.spread(node, post, Region::WORLD, &report);
                }
            }
            Letter::Errand { scope, leg, errand } => {
                tree.dispatch(node, post, trail, scope, if arrived { leg } else { Leg::ToRoot }, errand);
            }
            _ if !arrived => {}
            Letter::Astray(report) => self.wayfinding.guide(node, post, &self.reporting, trail, report),
            Letter::Walk { steps } => standing::walk(node, post, trail, steps),
            Letter::Meet { leads, mutual } => {
                for lead in leads {
                    let id = lead.card.id;
                    if let Some(mut lead) = from_here(node, lead)
                        && !self.linking.links_first(node, &mut lead)
                        && node.take_lead(lead)
                    {
                        introductions::greet(node, post, id, mutual);
                    }
                }
            }
            Letter::Seek(newcomer) => {
                from_here(node, newcomer).map_or((), |lead| introductions::answer_seek(node, post, lead))
            }
            Letter::Withdraw => tree.withdraw(back.last().copied().unwrap_or(node.id())),
            Letter::Serving { region, primary: true } => {
                self.reporting.note_serving(node.now, region, trail.back);
                self.linking.note_supernode(node.now);
                node.tick_within(Duration::ZERO);
            }
            Letter::Serving { region, primary: false } => tree.note_leaf(node.now, region, trail.back),
            Letter::Appoint(appointment) => {
                if appointment.region == Region::WORLD {
                    self.election.claim(node);
                }
                tree.accept(node, back, *appointment);
            }
            Letter::Confirm(region) => tree.confirm(node, post, region, trail.back),
            Letter::Vacate(region) => tree.vacate(region, back),
            Letter::Revoke(region) => tree.resign(node, post, region, back),
        }
    }
}

impl Letter {
    /// Every letter from the network must pass this.
    fn is_sound(&self, node: &Node) -> bool {
        let fits = |lead: &Lead| lead.card.fits(&node.world) && lead.route.len() <= wire::MAX_ROUTE;
        let is_short = |route: &Route| route.len() <= wire::MAX_ROUTE;
        match self {
            Self::Walk { .. } | Self::Withdraw => true,
            Self::Meet { leads, .. } => leads.len() <= MAX_LEADS && leads.iter().all(fits),
            Self::Seek(lead) => fits(lead),
            Self::Report(report) | Self::Astray(report) => report.is_bounded() && fits(&report.avatar),
            Self::Errand { scope, errand: Errand::Report(report), .. } => {
                scope.exists() && report.is_bounded() && fits(&report.avatar)
            }
            Self::Errand { scope, errand: Errand::Claim(claim), .. } => {
                claim.region.exists() && claim.region.parent() == Some(*scope)
            }
            Self::Serving { region, .. } | Self::Confirm(region) | Self::Vacate(region) => region.exists(),
            Self::Revoke(region) => region.exists() && *region != Region::WORLD,
            Self::Appoint(appointment) => {
                let children = appointment.children.iter().flatten().flatten().map(|tenant| &tenant.route);
                let has_parts = appointment.children.is_none() || appointment.region.depth() < Region::MAX_DEPTH;
                appointment.region.exists() && has_parts && children.chain(&appointment.parent).all(is_short)
            }
        }
    }
}

impl Awareness for CoverPlus {
    fn handle(&mut self, node: &mut Node, news: News) {
        match news {
            News::Tick => self.tick(node),
            News::Moved { jumped } => {
                if jumped {
                    self.reporting.note_jump();
                }
                self.report_if_due(node);
            }
            News::Loader(Notice::Welcomed { .. }) => self.linking.note_welcome(node.now),
            News::Loader(Notice::Entries(entries)) => {
                self.standing.take_entries(node, &entries);
                if entries.is_empty() && node.links.len() == 0 && !self.election.is_root() {
                    self.election.claim(node);
                }
            }
            News::Told { from, bytes } => match wire::decode(&bytes) {
                Some(message) => self.hear(node, from, message),
                None => node.counters.refused += 1,
            },
            News::Letter { trail, arrived, bytes } => match wire::decode::<Letter>(&bytes) {
                Some(letter) if letter.is_sound(node) => self.read(node, Delivery { trail, arrived, letter }),
                _ => node.counters.refused += 1,
            },
            News::Met { id, mutual } => introductions::greet(node, &mut self.post, id, mutual),
            News::LinkOpened(peer) => {
                if let Some(slot) = node.links.to(peer) {
                    if node.links.usable(node.now).nth(1).is_none() {
                        // It may have been cut off while others came and went.
                        self.reporting.note_jump();
                    }
                    self.election.greet(node, slot);
                    introductions::offer_self(node, slot);
                    if node.links[slot].standing {
                        node.tell(slot, &Message::Stand(true));
                    }
                    node.tick_within(Duration::from_millis(60));
                }
            }
            News::LinkLost { peer, left } => {
                self.election.forget(node, peer);
                self.wayfinding.forget(peer);
                self.tree.note_link_lost(node, peer, left);
            }
            News::Leaving => {
                self.reporting.withdraw(node, &mut self.post);
                self.tree.withdraw(node.id());
                if node.settings.mechanisms.hand_over {
                    self.tree.bequeath(node, &mut self.post);
                }
            }
            News::Loader(_) | News::Update { .. } => {}
        }
        self.follow_election(node);
        while let Some(delivery) = self.post.delivered.pop_front() {
            self.read(node, delivery);
        }
    }

    fn describe(&self, node: &Node, insight: &mut Insight) {
        insight.watch = node.spot.watch().into();
        self.tree.describe(node, insight);
        if let Some(primary) = self.reporting.current()
            && let Some(&supernode) = primary.route.last()
        {
            insight.regions.push(primary.region.insight(&node.world, supernode, true));
        }
    }

    fn is_supernode(&self) -> bool {
        self.tree.is_supernode()
    }

    fn is_covered(&self) -> bool {
        self.reporting.covered
    }
}
