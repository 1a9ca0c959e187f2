//! Gets reports and claims to the supernodes that they concern.

use smallvec::smallvec;

use super::{Duty, Tree};
use crate::{
    geometry::Region,
    methods::cover_plus::{
        messages::{Errand, Leg, Letter, Report},
        post::Post,
        reporting::ACK_GAP,
    },
    node::Node,
    wire::Trail,
};

impl Errand {
    /// Whether it concerns any part of `region`.
    fn reaches(&self, node: &Node, region: Region) -> bool {
        match self {
            Self::Report(report) => report.reaches(node, region),
            Self::Claim(_) => true,
        }
    }
}

impl Tree {
    /// Sends a report, whose route starts here, to each leaf in `region` that it reaches into.
    pub(in super::super) fn spread(&mut self, node: &mut Node, post: &mut Post, region: Region, report: &Report) {
        if !report.reaches(node, region) {
            return;
        }
        let (now, keeps_track) = (node.now, self.is_supernode());
        let errand = |confirm| Errand::Report(Report { confirm: confirm && keeps_track, ..report.clone() });
        let is_part = |part: Region| part != region && region.encloses(part) && report.reaches(node, part);
        if let Some(index) = self.known.iter().position(|leaf| leaf.region == region) {
            let leaf = &mut self.known[index];
            let confirm = now > leaf.confirmed_at + ACK_GAP;
            if confirm {
                leaf.asked_at.get_or_insert(now);
            }
            leaf.used_at = now;
            let letter = Letter::Errand { scope: region, leg: Leg::Across, errand: errand(confirm) };
            if !post.send(node, leaf.route.clone(), letter) {
                self.known.remove(index);
            }
        } else if self.roles.get(&region).is_none_or(|role| role.load().is_none())
            && self.known.iter().map(|leaf| leaf.region).chain(self.roles.keys().copied()).any(is_part)
        {
            region.children().into_iter().for_each(|child| self.spread(node, post, child, report));
        } else {
            self.dispatch(node, post, Trail::default(), region, Leg::Across, errand(true));
        }
    }

    /// Takes an errand down from the smallest region here that holds its scope, or else further up.
    pub(in super::super) fn dispatch(
        &mut self,
        node: &mut Node,
        post: &mut Post,
        trail: Trail,
        scope: Region,
        leg: Leg,
        errand: Errand,
    ) {
        if let Some(&region) = self.roles.keys().rev().find(|region| region.encloses(scope)) {
            return self.descend(node, post, &trail, region, scope, &errand);
        }
        let parent = self.roles.values().next().and_then(|highest| highest.parent.clone());
        let (route, leg) = match (leg, parent, self.way_up) {
            (Leg::Across, Some(parent), _) => (parent, Leg::Across),
            (Leg::Across | Leg::ToRoot, _, Some(next)) => (smallvec![next], Leg::ToRoot),
            _ => return,
        };
        post.pass_on(node, route, trail, Letter::Errand { scope, leg, errand });
    }

    fn descend(
        &mut self,
        node: &mut Node,
        post: &mut Post,
        trail: &Trail,
        region: Region,
        scope: Region,
        errand: &Errand,
    ) {
        match errand {
            Errand::Claim(claim) if !self.adopts(node, region) => return self.refuse(node, post, trail, claim),
            Errand::Claim(claim) if region == scope => return self.judge(node, post, trail, claim),
            Errand::Report(report) if self.roles.get(&region).is_some_and(|role| role.load().is_some()) => {
                return self.serve(node, post, trail, region, report);
            }
            _ => {}
        }
        for child in region.children() {
            let Some(Duty::Split(children)) = self.roles.get(&region).map(|role| &role.duty) else { return };
            if !child.overlaps(scope) || !errand.reaches(node, child) {
                continue;
            }
            let scope = scope.max(child);
            if let Some(supernode) = &children[child.quadrant()] {
                let letter = Letter::Errand { scope, leg: Leg::Down, errand: errand.clone() };
                post.pass_on(node, supernode.route.clone(), trail.clone(), letter);
            } else if self.roles.contains_key(&child) || self.take_on(node.now, child) {
                self.descend(node, post, trail, child, scope, errand);
            }
        }
    }
}
