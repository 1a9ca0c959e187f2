//! Routes reports and lease claims through the tree, to the supernodes that they concern.

use smallvec::smallvec;

use super::{RoleKind, Tree};
use crate::{
    discovery::{
        context::Context,
        cover_plus::{
            election::FAR,
            messages::{Direction, PositionReport, Reach, RoutedMessage, TreeRequest},
            messenger::Messenger,
        },
    },
    geometry::Region,
    wire::ReturnPath,
};

/// A request that has crossed this many links takes no more shortcuts, as outdated ones can form a loop.
const MAX_HOPS_FOR_SHORTCUT: u8 = 24;
/// A tree this deep has too many reports for the root to take those that go astray. Their senders find another way.
const DEEP: u8 = 4;
/// A report that has come a long way towards the root counts as this many, as only a large world has such ways.
const COST_FROM_AFAR: f64 = 6.0;

impl TreeRequest {
    /// Whether nobody depends on it for a place in the tree.
    fn can_lapse(&self) -> bool {
        matches!(self, Self::Report(report) if !report.ack || report.reach != Reach::Point)
    }

    /// Whether it concerns any part of `region`.
    fn reaches(&self, cx: &Context, region: Region) -> bool {
        match self {
            Self::Report(report) => report.is_question() || report.reaches(cx, region),
            Self::Claim(_) => true,
        }
    }
}

impl Tree {
    /// Sends a report to each leaf in `region` that its radius touches. The report's route must start at this peer.
    pub(crate) fn spread(
        &mut self,
        cx: &mut Context,
        messenger: &mut Messenger,
        region: Region,
        report: &PositionReport,
    ) {
        if !report.reaches(cx, region) {
            return;
        }
        let is_part = |part: Region| part != region && region.encloses(part) && report.reaches(cx, part);
        // Parts as small as this peer's own region fit into the shortcuts of those above it.
        let own = self.roles.keys().next_back().or(self.home.as_ref().map(|(home, _)| home));
        let has_parts = own.is_some_and(|own| own.depth() > region.depth()) || self.shortcuts.regions().any(is_part);
        let is_whole = self.shortcuts.regions().any(|known| known == region)
            || self.roles.get(&region).is_some_and(|role| role.load().is_some());
        if has_parts && !is_whole {
            return region.children().into_iter().for_each(|child| self.spread(cx, messenger, child, report));
        }
        let is_leaf = self.roles.iter().any(|(_, role)| role.load().is_some());
        let confirm = is_leaf && self.shortcuts.needs_answer(cx.now(), region);
        let request = TreeRequest::Report(PositionReport { confirm, ..report.clone() });
        self.dispatch(cx, messenger, ReturnPath::default(), region, Direction::Across, request);
    }

    /// Passes a request down from this peer's smallest region that encloses `scope`. Without one, it goes across
    /// or up the tree.
    pub(crate) fn dispatch(
        &mut self,
        cx: &mut Context,
        messenger: &mut Messenger,
        back: ReturnPath,
        scope: Region,
        direction: Direction,
        request: TreeRequest,
    ) {
        let nearest = self.roles.keys().rev().copied().find(|region| region.encloses(scope));
        if let Some(region) = nearest {
            return self.descend(cx, messenger, &back, region, scope, &request);
        }
        let is_report = matches!(request, TreeRequest::Report(_));
        let may_cut = direction == Direction::Across && is_report && back.hops < MAX_HOPS_FOR_SHORTCUT;
        let shortcut = may_cut.then(|| self.shortcuts.take_route(cx.now(), scope)).flatten();
        let climbs = shortcut.is_none() && matches!(&request, TreeRequest::Report(report) if !report.is_question());
        let across = shortcut.or_else(|| match self.roles.iter().next() {
            Some((_, highest)) => highest.parent.clone(),
            None => Some(self.home.clone().filter(|_| back.hops <= MAX_HOPS_FOR_SHORTCUT && is_report)?.1),
        });
        let (route, direction) = match (direction, across, self.way_up) {
            (Direction::Across, Some(route), _) => (route, Direction::Across),
            (Direction::Across | Direction::ToRoot, _, Some(next)) => (smallvec![next], Direction::ToRoot),
            _ => return,
        };
        if direction == Direction::ToRoot && scope.depth() >= DEEP && request.can_lapse() {
            return tracing::trace!("dropped a report that has no way but the root");
        }
        if may_cut && let Some(scope) = self.neighbour_to_ask(cx, scope) {
            let request = TreeRequest::Report(PositionReport::question(cx.own().referral(cx.now())));
            messenger.send(cx, route.clone(), RoutedMessage::Tree { scope, direction, request });
        }
        let cost = if direction == Direction::ToRoot && back.hops >= FAR { COST_FROM_AFAR } else { 1.0 };
        if climbs && !back.route.is_empty() && !self.climbs.take(cx.now(), cost) {
            return tracing::trace!("dropped a report on its way up");
        }
        if !messenger.forward(cx, route, back, RoutedMessage::Tree { scope, direction, request }) {
            self.shortcuts.forget(scope);
        }
    }

    /// A request's route has broken here. In a large world a report first climbs the tree from here, with no shortcuts.
    pub(crate) fn detour(&self, back: &mut ReturnPath, request: &TreeRequest) -> Direction {
        if !self.is_large || matches!(request, TreeRequest::Claim(_)) || back.hops >= MAX_HOPS_FOR_SHORTCUT {
            return Direction::ToRoot;
        }
        back.hops = MAX_HOPS_FOR_SHORTCUT;
        Direction::Across
    }

    /// The region around `scope` that borders on this peer's split one and is as large, if it lacks a fresh shortcut there.
    fn neighbour_to_ask(&mut self, cx: &Context, scope: Region) -> Option<Region> {
        let (&own, _) = self.roles.iter().next().filter(|(_, role)| role.load().is_none())?;
        Some(scope.ancestor(own.depth()))
            .filter(|&it| it.borders_on(own) && self.shortcuts.needs_question(cx.now(), it))
    }

    fn descend(
        &mut self,
        cx: &mut Context,
        messenger: &mut Messenger,
        back: &ReturnPath,
        region: Region,
        scope: Region,
        request: &TreeRequest,
    ) {
        match request {
            TreeRequest::Claim(claim) if !self.adopts(cx, region) => return self.refuse(cx, messenger, back, claim),
            TreeRequest::Claim(claim) if region == scope => return self.handle_claim(cx, messenger, back, claim),
            TreeRequest::Report(report) if self.roles.get(&region).is_some_and(|role| role.load().is_some()) => {
                return self.serve(cx, messenger, back, region, report);
            }
            TreeRequest::Report(report) if report.is_question() && region == scope => {
                messenger.send(cx, back.route.clone(), RoutedMessage::Serving { region, primary: false });
                return;
            }
            _ => {}
        }
        for child in region.children() {
            let Some(RoleKind::Split(children)) = self.roles.get(&region).map(|role| &role.kind) else { return };
            if !child.overlaps(scope) || !request.reaches(cx, child) {
                continue;
            }
            let scope = scope.max(child);
            if let Some(supernode) = &children[child.quadrant()] {
                let message = RoutedMessage::Tree { scope, direction: Direction::Down, request: request.clone() };
                messenger.forward(cx, supernode.route.clone(), back.clone(), message);
            } else if self.roles.contains_key(&child) || self.take_on(cx.now(), child) {
                self.descend(cx, messenger, back, child, scope, request);
            }
        }
    }
}
