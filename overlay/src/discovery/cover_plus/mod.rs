//! `cover-plus`: neighbours introduce whoever comes near, and supernodes those whom no neighbour can see coming.

mod arrival;
mod coverage;
mod digest;
mod districts;
mod election;
#[cfg(test)]
mod golden;
mod introductions;
mod linking;
mod loader_links;
mod messages;
mod messenger;
mod reporting;
mod standing;
#[cfg(test)]
mod tests;
mod tree;
mod upheaval;

use std::time::Duration;

use self::{
    arrival::Arrivals,
    districts::Districts,
    election::{Election, FAR},
    introductions::Introductions,
    linking::Linking,
    loader_links::LoaderLinks,
    messages::{LinkMessage, RoutedMessage},
    messenger::{Messenger, Received},
    reporting::Reporting,
    standing::Standing,
    tree::Tree,
    upheaval::Upheaval,
};
use super::{
    context::Context,
    method::{Discovery, Input},
};
use crate::{
    Insight, PeerId, Time,
    geometry::Region,
    presence::Presence,
    transport::Urgency,
    wire::{self, Referral},
};

/// How soon after a link opens its first messages have probably arrived.
const LINK_SETTLING: Duration = Duration::from_millis(60);

pub(super) struct CoverPlus {
    election: Election,
    standing: Standing,
    linking: Linking,
    loader_links: LoaderLinks,
    arrivals: Arrivals,
    introductions: Introductions,
    reporting: Reporting,
    tree: Tree,
    upheaval: Upheaval,
    districts: Districts,
    messenger: Messenger,
    /// The term and root that the tree was last told of.
    root: (u64, PeerId),
}

impl CoverPlus {
    pub(super) fn new(now: Time, id: PeerId) -> Self {
        let election = Election::new(now, id);
        Self {
            root: election.root(),
            election,
            standing: Standing::new(now),
            linking: Linking::default(),
            loader_links: LoaderLinks::default(),
            arrivals: Arrivals::default(),
            introductions: Introductions::default(),
            reporting: Reporting::default(),
            tree: Tree::new(),
            upheaval: Upheaval::default(),
            districts: Districts::default(),
            messenger: Messenger::default(),
        }
    }

    #[inline(never)]
    fn tick(&mut self, cx: &mut Context) {
        self.election.review(cx);
        self.follow_election(cx);
        self.standing.tick(cx, &mut self.messenger, &self.election);
        self.loader_links.tick(cx, &self.election);
        self.introductions.tick(cx);
        self.introductions.greet_passers_by(cx, &mut self.messenger);
        self.reporting.tick(cx, &mut self.messenger, &mut self.linking);
        self.report_if_due(cx);
        self.tree.tick(cx, &mut self.messenger, &mut self.linking);
        self.linking.tick(cx);
        self.districts.tick(cx, &self.reporting);
        let lacks_supernode = self.upheaval.is_on(cx.now()) || self.reporting.supernode().is_none();
        if lacks_supernode && !self.reporting.is_covered() && !standing::relies_on_loader(cx) {
            cx.ask_for_nearby();
            self.introductions.greet_strangers(cx);
        }
    }

    fn report_if_due(&mut self, cx: &mut Context) {
        let hops_to_root = self.hops_to_root();
        self.reporting.report_if_due(cx, &mut self.messenger, hops_to_root, self.linking.is_joining(cx));
    }

    /// In a large world the root counts as far for its neighbours too, who are hundreds.
    fn hops_to_root(&self) -> Option<u8> {
        self.election.hops().map(|hops| if self.districts.is_deep() { hops.max(FAR) } else { hops })
    }

    fn follow_election(&mut self, cx: &mut Context) {
        self.tree.set_way_up(self.election.way_up());
        if std::mem::replace(&mut self.root, self.election.root()) != self.root {
            tracing::debug!(term = self.root.0, root = %self.root.1, "new root");
            self.tree.follow_root(cx, &mut self.messenger, self.election.is_root());
            self.reporting.note_new_root();
            self.report_if_due(cx);
        }
    }

    #[inline(never)]
    fn handle_link_opened(&mut self, cx: &mut Context, peer: PeerId) {
        let Some((slot, is_standing)) = cx.link_to(peer).map(|link| (link.slot(), link.is_standing())) else { return };
        if cx.usable_links().nth(1).is_none() {
            // It may have been cut off while others came and went.
            self.reporting.note_jump();
        }
        self.election.greet(cx, slot);
        introductions::introduce_self(cx, slot);
        if is_standing {
            cx.send(slot, &LinkMessage::Standing(true), Urgency::Soon);
        }
        cx.tick_within(LINK_SETTLING);
    }

    #[inline(never)]
    fn handle_link_closed(&mut self, cx: &mut Context, peer: PeerId, left: bool) {
        self.election.forget(cx, peer, left);
        self.districts.forget(peer);
        self.tree.note_link_closed(cx.now(), peer, left);
        if left && self.upheaval.note_loss(cx.now(), cx.links().count()) {
            tracing::debug!("many linked peers have left at once");
            self.reporting.note_doubt();
            self.tree.note_doubt(cx.now());
        }
    }

    #[inline(never)]
    fn handle_link_message(&mut self, cx: &mut Context, from: PeerId, message: LinkMessage) {
        let Some(slot) = cx.link_to(from).map(|link| link.slot()) else { return };
        match message {
            LinkMessage::Beacon(beacon)
                if self.election.knows_already(from, beacon) && standing::is_probe(cx, slot) =>
            {
                cx.close(slot);
            }
            LinkMessage::Beacon(beacon) => self.election.handle_beacon(cx, from, beacon),
            LinkMessage::Standing(standing) => cx.set_standing(slot, standing),
            LinkMessage::District(district) => self.districts.handle_district(from, district),
            LinkMessage::Digest(known) => introductions::answer_digest(cx, slot, &known),
        }
    }

    #[inline(never)]
    fn handle_routed(&mut self, cx: &mut Context, Received { mut back, arrived, message }: Received) {
        self.tree.set_home(self.hops_to_root() >= Some(FAR), self.reporting.supernode());
        let (messenger, tree, route_back) = (&mut self.messenger, &mut self.tree, &back.route);
        let from_here = |cx: &Context, referral: Referral| {
            Some(Referral { route: cx.routes().join(route_back, &referral.route)?, ..referral })
        };
        match message {
            RoutedMessage::Report(report) if !route_back.is_empty() && self.districts.is_deep() && tree.is_adrift() => {
                self.districts.guide(cx, messenger, &self.reporting, back, report);
            }
            RoutedMessage::Report(mut report) => {
                if let Some(avatar) = from_here(cx, report.avatar) {
                    report.avatar = avatar;
                    tree.spread(cx, messenger, Region::WORLD, &report);
                }
            }
            RoutedMessage::Tree { scope, direction, request } => {
                let direction = if arrived { direction } else { tree.detour(&mut back, &request) };
                tree.dispatch(cx, messenger, back, scope, direction, request);
            }
            _ if !arrived => {}
            RoutedMessage::FindSupernode(report) => self.districts.guide(cx, messenger, &self.reporting, back, report),
            RoutedMessage::Walk { steps } => standing::walk(cx, messenger, back, steps),
            RoutedMessage::Introduce { referrals, mutual } => {
                for referral in referrals {
                    let id = referral.card.id();
                    if let Some(mut referral) = from_here(cx, referral)
                        && !self.linking.links_first(cx, &mut referral)
                        && cx.track(referral)
                    {
                        introductions::greet(cx, messenger, id, mutual);
                    }
                }
            }
            RoutedMessage::Newcomer(newcomer) => {
                if let Some(newcomer) = from_here(cx, newcomer) {
                    introductions::answer_newcomer(cx, messenger, newcomer);
                }
            }
            RoutedMessage::Withdraw => tree.withdraw(back.sender().unwrap_or(cx.id())),
            RoutedMessage::Serving { region, primary: true } => {
                self.reporting.note_serving(cx.now(), region, back.route);
                self.linking.note_supernode(cx.now());
                cx.tick_within(Duration::ZERO);
            }
            RoutedMessage::Serving { region, primary: false } => tree.note_serving(cx.now(), region, back.route),
            RoutedMessage::Appoint(appointment) => {
                if appointment.region == Region::WORLD {
                    self.election.claim(cx);
                }
                tree.accept(cx, route_back, *appointment);
            }
            RoutedMessage::Confirm(region) => tree.confirm(cx, messenger, region, back.route),
            RoutedMessage::Vacate(region) => tree.vacate(region, route_back),
            RoutedMessage::Revoke(region) => tree.resign(cx, messenger, region, route_back),
        }
    }
}

impl Discovery for CoverPlus {
    fn handle(&mut self, cx: &mut Context, input: Input) {
        match input {
            Input::Tick => self.tick(cx),
            Input::Moved { jumped } => {
                if jumped {
                    self.reporting.note_jump();
                    if !cx.usable_links().any(|link| link.location().is_some_and(|it| cx.location().keeps(&it))) {
                        cx.ask_for_nearby();
                    }
                }
                self.report_if_due(cx);
            }
            Input::Welcomed => self.linking.note_welcome(cx.now()),
            Input::Entries(entries) => {
                self.standing.handle_entries(cx, &entries);
                if entries.is_empty() && cx.links().next().is_none() && !self.election.is_root() {
                    self.election.claim(cx);
                }
            }
            Input::Message { from, bytes } => match wire::decode(&bytes) {
                Some(message) => self.handle_link_message(cx, from, message),
                None => cx.refuse(),
            },
            Input::Routed { back, arrived, bytes } => match wire::decode::<RoutedMessage>(&bytes) {
                Some(message) if message.is_valid(cx.world()) => {
                    self.handle_routed(cx, Received { back, arrived, message })
                }
                _ => cx.refuse(),
            },
            Input::Introduced { id, mutual } => {
                self.arrivals.note_contact(cx, id);
                introductions::greet(cx, &mut self.messenger, id, mutual);
            }
            Input::Nearby(hint) => {
                self.arrivals.handle_hint(cx, &hint);
                self.districts.handle_hint(cx, &hint);
            }
            Input::LinkOpened(peer) => self.handle_link_opened(cx, peer),
            Input::LinkClosed { peer, left } => self.handle_link_closed(cx, peer, left),
            Input::Leaving => {
                self.reporting.withdraw(cx, &mut self.messenger);
                self.tree.withdraw(cx.id());
                if cx.mechanisms().hand_over {
                    self.tree.hand_over_all(cx, &mut self.messenger);
                }
            }
            Input::FirstNeighbours(_) | Input::Update { .. } => {}
        }
        self.follow_election(cx);
        while let Some(received) = self.messenger.poll_local() {
            self.handle_routed(cx, received);
        }
    }

    fn describe(&self, presence: &Presence, insight: &mut Insight) {
        insight.watch = presence.own().location().watch().into();
        insight.regions.extend(self.tree.describe(presence.world(), presence.own().id()));
        if let Some((region, route)) = self.reporting.supernode()
            && let Some(&supernode) = route.last()
        {
            insight.regions.push(region.insight(presence.world(), supernode, true));
        }
    }

    fn is_supernode(&self) -> bool {
        self.tree.is_supernode()
    }

    fn is_covered(&self) -> bool {
        self.reporting.is_covered()
    }

    fn may_be_partitioned(&self) -> bool {
        self.election.is_root()
    }
}
