//! Routes across the tree, to the supernodes of nearby regions.
//!
//! Without them, all that crosses a long border would climb to the one supernode above both sides. A leaf learns the
//! leaves around it from their answers to its reports. A split region asks for its neighbours of the same size, so a
//! request for a nearby place climbs only a level or two, wherever the borders are.

use std::time::Duration;

use super::Role;
use crate::{
    PeerId, Time,
    discovery::{context::Context, cover_plus::linking::Linking},
    geometry::Region,
    timing::{CONFIRM_INTERVAL, CONFIRM_TIMEOUT},
    wire::Route,
};

const MAX_SHORTCUTS: usize = 64;
/// How long a shortcut is kept unconfirmed.
const LIFETIME: Duration = Duration::from_secs(30);
/// A shortcut with more hops gets a duty link, for this long after each use.
const MAX_HOPS: usize = 3;
const IN_USE: Duration = Duration::from_millis(900);
/// Without that link it is soon forgotten. It may pass the root, and the way through the tree has grown shorter since.
const LIFETIME_IF_LONG: Duration = Duration::from_secs(1);
/// One that is used this often between two confirmations gets a link in any case, which relieves its relays.
const MANY_USES: u8 = 12;

struct Shortcut {
    region: Region,
    /// Empty until the first answer.
    route: Route,
    confirmed_at: Time,
    asked_at: Option<Time>,
    used_at: Time,
    /// Since it was confirmed.
    uses: u8,
}

/// No two overlap.
#[derive(Default)]
pub(super) struct Shortcuts(Vec<Shortcut>);

impl Shortcuts {
    pub(super) fn regions(&self) -> impl Iterator<Item = Region> {
        self.0.iter().map(|shortcut| shortcut.region)
    }

    pub(super) fn ends(&self) -> impl Iterator<Item = PeerId> {
        self.0.iter().filter_map(|shortcut| shortcut.route.last().copied())
    }

    /// Remembers who serves a region, in place of those that overlap it.
    pub(super) fn insert(&mut self, now: Time, region: Region, route: Route) {
        let used_at = self.around(region).map_or(Time::ZERO, |shortcut| shortcut.used_at);
        self.forget(region);
        if self.0.len() == MAX_SHORTCUTS {
            self.0.remove(0);
        }
        self.0.push(Shortcut { region, route, confirmed_at: now, asked_at: None, used_at, uses: 0 });
    }

    /// The route to a supernode whose region encloses `scope`, for use now.
    pub(super) fn take_route(&mut self, now: Time, scope: Region) -> Option<Route> {
        let shortcut = self.around(scope).filter(|shortcut| !shortcut.route.is_empty())?;
        (shortcut.used_at, shortcut.uses) = (now, shortcut.uses.saturating_add(1));
        Some(shortcut.route.clone())
    }

    /// Whether the shortcut to `scope` is missing or old. An old one is then dropped unless an answer comes.
    pub(super) fn needs_answer(&mut self, now: Time, scope: Region) -> bool {
        let Some(shortcut) = self.around(scope) else { return true };
        let is_old = now > shortcut.confirmed_at + CONFIRM_INTERVAL || shortcut.route.is_empty();
        if is_old {
            shortcut.asked_at.get_or_insert(now);
        }
        is_old
    }

    /// The same, but false while an answer is awaited.
    pub(super) fn needs_question(&mut self, now: Time, scope: Region) -> bool {
        if self.around(scope).is_none() {
            self.insert(now, scope, Route::new());
        }
        self.around(scope).is_some_and(|shortcut| shortcut.asked_at.is_none()) && self.needs_answer(now, scope)
    }

    /// `highest` is this peer's role, if it has one. With children it links for every shortcut in use, as their routes
    /// would inherit its relays.
    pub(super) fn tick(&mut self, cx: &mut Context, linking: &mut Linking, highest: Option<&Role>) {
        let (now, has_children) = (cx.now(), highest.is_some_and(|role| role.load().is_none()));
        self.0.retain(|shortcut| {
            let lifetime =
                if shortcut.route.len() > MAX_HOPS && highest.is_some() { LIFETIME_IF_LONG } else { LIFETIME };
            let is_young = now < shortcut.confirmed_at + lifetime;
            shortcut.asked_at.map_or(is_young, |at| !cx.is_overdue(at + CONFIRM_TIMEOUT))
        });
        for shortcut in self.0.iter_mut().filter(|shortcut| now < shortcut.used_at + IN_USE) {
            let max_hops = if shortcut.uses >= MANY_USES || has_children { 1 } else { MAX_HOPS };
            linking.keep_duty_link(cx, &mut shortcut.route, max_hops);
        }
    }

    /// Forgets all that overlap `region`.
    pub(super) fn forget(&mut self, region: Region) {
        self.0.retain(|shortcut| !shortcut.region.overlaps(region));
    }

    /// Forgets the routes that begin with the link to `peer`.
    pub(super) fn forget_link(&mut self, peer: PeerId) {
        self.0.retain(|shortcut| shortcut.route.first() != Some(&peer));
    }

    fn around(&mut self, scope: Region) -> Option<&mut Shortcut> {
        self.0.iter_mut().find(|shortcut| shortcut.region.encloses(scope))
    }
}
