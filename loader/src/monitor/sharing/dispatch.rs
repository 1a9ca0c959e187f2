//! Decides which loaders get each report of this loader's peers.
//!
//! The owner of the region that an avatar is in scores what it lists. The owners of regions nearby only follow its
//! moves, as their own avatars may see it.

use std::{collections::HashMap, time::Duration};

use nearmesh_figures::Rules;
use nearmesh_lobby::LoaderId;
use nearmesh_overlay::{PeerId, Position, Time, World};
use serde::{Deserialize, Serialize};

use super::regions::Regions;
use crate::monitor::timeline::{Account, Handover, Waypoint};

/// An avatar may stay listed out to this many AOIs.
const LISTED_WITHIN: f64 = 1.1;
/// The longest walk between two reports that is allowed for, in AOIs.
const LONGEST_STRIDE: f64 = 8.0;
/// What is left of a [`Reach`] after a second.
const DECAY: f64 = 0.95;

/// One report, for one of the loaders that score it.
#[derive(Serialize, Deserialize)]
pub(super) struct Dispatch {
    pub(super) id: PeerId,
    pub(super) made: Time,
    pub(super) clock_error: f64,
    pub(super) account: Account,
    /// The report before, if the receiver did not get that.
    pub(super) previous: Option<(Time, Waypoint)>,
    pub(super) handover: Option<Handover>,
}

/// The widest AOI of late, and the longest walk between two reports.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Reach {
    aoi: f64,
    stride: f64,
}

impl Reach {
    pub(super) fn max(self, other: Self) -> Self {
        Self { aoi: self.aoi.max(other.aoi), stride: self.stride.max(other.stride) }
    }
}

/// A peer's last report, and where it went.
struct Route {
    made: Time,
    sequence: u32,
    position: Position,
    aoi: f64,
    /// When it last joined or jumped.
    arrived: Time,
    owner: LoaderId,
    near: Vec<LoaderId>,
    /// Those, and the loaders that saw it go out of their reach.
    told: Vec<LoaderId>,
}

pub(super) struct Dispatcher {
    default_aoi: f64,
    pub(super) regions: Regions,
    routes: HashMap<PeerId, Route>,
    own_reach: Reach,
    others_reach: Reach,
}

impl Dispatcher {
    pub(super) fn new(world: &World, regions: Regions) -> Self {
        let (routes, own_reach, others_reach) = Default::default();
        Self { default_aoi: world.aoi, regions, routes, own_reach, others_reach }
    }

    /// Call once a second, with the reach of the other loaders' peers. Returns that of its own.
    pub(super) fn exchange_reach(&mut self, others: Reach) -> Reach {
        let own = self.own_reach;
        self.own_reach = Reach { aoi: own.aoi * DECAY, stride: own.stride * DECAY };
        self.others_reach = others.max(Reach { aoi: self.default_aoi, stride: self.default_aoi / 2.0 });
        own
    }

    /// When the peer's last report was made.
    pub(super) fn reported_at(&self, id: PeerId) -> Option<Time> {
        self.routes.get(&id).map(|route| route.made)
    }

    /// Returns the loaders that follow the peer.
    pub(super) fn forget(&mut self, id: PeerId) -> Vec<LoaderId> {
        self.routes.remove(&id).map(|route| route.told).unwrap_or_default()
    }

    pub(super) fn dispatch(
        &mut self,
        id: PeerId,
        made: Time,
        clock_error: f64,
        account: Account,
    ) -> Vec<(LoaderId, Dispatch)> {
        let Account { sequence, position, aoi, .. } = account;
        let last = self.routes.remove(&id);
        let before = last.as_ref().filter(|last| sequence == last.sequence.wrapping_add(1));
        let (stride, jump_age_ms) = before.map_or((0.0, None), |before| self.walk(before.position, &account));
        self.own_reach = self.own_reach.max(Reach { aoi, stride });
        // An observer strays from its region by up to a stride before its next report says so.
        let reach = self.own_reach.max(self.others_reach);
        let near = self.regions.owners_near(position, LISTED_WITHIN * reach.aoi + reach.stride + stride);
        let mut told = near.clone();
        let were_near = last.iter().flat_map(|last| &last.near);
        told.extend(were_near.filter(|&&loader| !near.contains(&loader) && self.regions.has(loader)));

        let (owner, former) = (self.regions.owner(position), before.map(|before| before.owner));
        let settling = Duration::from_secs_f64(Rules::default().settle);
        let wrap = |loader: LoaderId, account, handover| {
            let previous = before.filter(|before| !before.told.contains(&loader)).map(|before| {
                let is_settled = before.made >= before.arrived + settling;
                (before.made, Waypoint { position: before.position, aoi: before.aoi, is_settled })
            });
            (loader, Dispatch { id, made, clock_error, account, previous, handover })
        };
        let to_follower = |&loader: &LoaderId| match former {
            Some(former) if former == loader => {
                let account = Account { changes: account.changes.clone(), ..account.moves_alone() };
                wrap(loader, account, Some(Handover::Cede { age_ms: jump_age_ms.unwrap_or(0) }))
            }
            _ => wrap(loader, account.moves_alone(), None),
        };
        let mut dispatches: Vec<_> = told.iter().filter(|&&loader| loader != owner).map(to_follower).collect();
        let is_taken_over = former.is_some_and(|former| former != owner) && account.listing.is_some();
        let handover = jump_age_ms.map_or(Handover::Inherit, |age_ms| Handover::Land { age_ms });
        dispatches.push(wrap(owner, account, is_taken_over.then_some(handover)));

        let arrived = before.filter(|_| jump_age_ms.is_none()).map_or(made, |before| before.arrived);
        self.routes.insert(id, Route { made, sequence, position, aoi, arrived, owner, near, told });
        dispatches
    }

    /// How far the avatar walked, and how long ago it first jumped.
    fn walk(&self, mut from: Position, account: &Account) -> (f64, Option<u16>) {
        let (mut stride, mut jump_age_ms) = (0.0, None);
        let steps = account.steps.iter().map(|step| (step.to.added_to(account.position), step.age_ms));
        for (to, age_ms) in steps.chain([(account.position, 0)]) {
            match std::mem::replace(&mut from, to).distance(to) {
                length if length > self.default_aoi => _ = jump_age_ms.get_or_insert(age_ms),
                length => stride += length,
            }
        }
        (f64::min(stride, LONGEST_STRIDE * self.default_aoi), jump_age_ms)
    }
}
