//! Roughly where the members are, so that a newcomer can be put in touch with its neighbours at once.
//!
//! It comes from hints alone. The monitor's reports never flow back to a peer.

use std::{collections::VecDeque, time::Duration};

use indexmap::IndexSet;
use nearmesh_overlay::{
    PeerId, Time, World,
    rendezvous::{Bucket, Whereabouts},
};
use rustc_hash::{FxBuildHasher, FxHashMap};

/// A hint is a little old, so members within this many AOIs may be in sight, and within that many in range.
const IN_SIGHT: f64 = 1.4;
const IN_RANGE: f64 = 1.8;
/// Up to this many are chosen from those that are only in range.
const FEW: usize = 3;
/// With more than twice the wanted number in sight, each knows nearly all the others, and this many will do.
const ENOUGH_IN_CROWD: usize = 4;
/// The cells searched on each side, and the members looked at in one. They bound the cost of a search.
const MAX_RINGS: f64 = 3.0;
const MAX_PER_CELL: usize = 128;
/// Newcomers a second that one member is asked to meet, and the burst. Each costs it a link.
const MEETINGS_A_SECOND: f64 = 2.0;
const MEETING_BURST: f64 = 8.0;
/// A pair is not told to meet again for this long.
const MEETING_MEMORY: Duration = Duration::from_secs(10);
/// The most members that are told of one departure. In a crowd its goodbye has many ways.
const MAX_WITNESSES: usize = 32;
/// A newcomer is told of this many departures, up to this old, as its neighbours may introduce those avatars still.
const MAX_DEPARTURES: usize = 64;
const DEPARTURE_MEMORY: Duration = Duration::from_secs(5);
/// Among this many members, one that has no settled neighbour meets a guide: a settled one up to that many cells away.
const MANY: usize = 1000;
const GUIDE_RINGS: i32 = 16;
/// A peer asks every second until it has a supernode, so one that has not asked for this long is settled.
const SETTLED_AFTER: Duration = Duration::from_millis(1300);

type Cell = [i32; 2];

struct Placed {
    place: Whereabouts,
    cell: Cell,
    meetings: Meetings,
}

/// Whom a member has met lately, and how many more it has time for.
struct Meetings {
    recent: Vec<(PeerId, Time)>,
    allowance: Bucket,
    /// How many fewer it was given at its last question than it wanted. Siblings may have more.
    openings: usize,
    settled_at: Time,
}

impl Default for Meetings {
    fn default() -> Self {
        Self {
            recent: Vec::new(),
            allowance: Bucket::new(MEETINGS_A_SECOND, MEETING_BURST),
            openings: 0,
            settled_at: Time::ZERO,
        }
    }
}

impl Meetings {
    fn has_met(&self, now: Time, id: PeerId) -> bool {
        self.recent.iter().any(|&(other, at)| other == id && now < at + MEETING_MEMORY)
    }

    fn add(&mut self, now: Time, id: PeerId) {
        self.recent.retain(|&(_, at)| now < at + MEETING_MEMORY);
        self.recent.push((id, now));
    }
}

#[derive(Default)]
pub(crate) struct HintMap {
    members: FxHashMap<PeerId, Placed>,
    cells: FxHashMap<Cell, IndexSet<PeerId, FxBuildHasher>>,
    /// Newest first.
    departures: VecDeque<(Time, PeerId, u32, Whereabouts)>,
}

impl HintMap {
    /// `place` must fit the world.
    pub(crate) fn place(&mut self, world: &World, id: PeerId, place: Whereabouts) {
        let meetings = self.remove(id).unwrap_or_default();
        let [first, second, _] = world.to_local(place.position);
        let cell = [first, second].map(|along| (along / cell_side(world)) as i32);
        self.cells.entry(cell).or_default().insert(id);
        self.members.insert(id, Placed { place, cell, meetings });
    }

    pub(crate) fn whereabouts(&self, id: PeerId) -> Option<Whereabouts> {
        self.members.get(&id).map(|member| member.place)
    }

    /// The member has lost its links, so it is to meet the same peers again.
    pub(crate) fn forget_meetings(&mut self, id: PeerId) {
        self.members.entry(id).and_modify(|member| member.meetings.recent.clear());
    }

    pub(crate) fn forget(&mut self, id: PeerId) {
        self.remove(id);
    }

    /// Up to `wanted` members for `asker` to meet, nearest first, among those that are `suitable`. Those that it has met
    /// lately count, but are left out. In a large world the last may be a guide, whose supernode is near the asker's.
    pub(crate) fn choose(
        &mut self,
        now: Time,
        world: &World,
        asker: PeerId,
        wanted: usize,
        suitable: impl Fn(PeerId) -> bool,
    ) -> Vec<PeerId> {
        let mut near = self.in_range(world, asker);
        near.retain(|&(_, id)| suitable(id));
        let in_sight = near.partition_point(|&(distance, _)| distance <= IN_SIGHT);
        let is_crowded = in_sight > 2 * wanted;
        let mut count = wanted.min(if is_crowded { ENOUGH_IN_CROWD } else { in_sight.max(FEW) });
        self.members.entry(asker).and_modify(|member| member.meetings.settled_at = now + SETTLED_AFTER);
        let is_guide = |id: PeerId| self.members[&id].meetings.settled_at <= now && suitable(id);
        if self.members.len() > MANY && near.len() < wanted && !near.iter().any(|&(_, id)| is_guide(id)) {
            near.truncate(count);
            count = near.len() + 1;
            near.extend(self.around(asker).filter(|&id| is_guide(id)).take(FEW).map(|id| (f64::INFINITY, id)));
        }
        let (mut chosen, mut known) = (Vec::new(), 0);
        for (_, id) in near {
            let [Some(own), Some(other)] = self.members.get_disjoint_mut([&asker, &id]) else { continue };
            if chosen.len() + known == count {
                break;
            } else if own.meetings.has_met(now, id) {
                known += 1;
            } else if other.meetings.allowance.take(now, 1.0) {
                own.meetings.add(now, id);
                other.meetings.add(now, asker);
                chosen.push(id);
            }
        }
        let openings = if is_crowded { count } else { wanted } - chosen.len() - known;
        self.members.entry(asker).and_modify(|own| own.meetings.openings = openings);
        chosen
    }

    pub(crate) fn openings(&self, id: PeerId) -> usize {
        self.members.get(&id).map_or(0, |member| member.meetings.openings)
    }

    /// Whether `asker` is to meet `other`, whom a sibling has chosen for it.
    pub(crate) fn take_offer(&mut self, now: Time, asker: PeerId, other: PeerId) -> bool {
        let Some(Placed { meetings, .. }) = self.members.get_mut(&asker).filter(|own| own.meetings.openings > 0) else {
            return false;
        };
        meetings.openings -= 1;
        let is_new = !meetings.has_met(now, other);
        if is_new {
            meetings.add(now, other);
        }
        is_new
    }

    /// Those who have just left from around `place`, each with the version of its last card.
    pub(crate) fn departures_near(&self, now: Time, place: Whereabouts) -> Vec<(PeerId, u32)> {
        let recent = self.departures.iter().take_while(|&&(at, ..)| now < at + DEPARTURE_MEMORY);
        recent
            .filter(|&&(.., other)| in_aois(place, other) <= IN_RANGE)
            .map(|&(_, id, version, _)| (id, version))
            .collect()
    }

    /// A member says goodbye. Returns those to tell.
    pub(crate) fn note_departure(&mut self, now: Time, world: &World, id: PeerId, version: u32) -> Vec<PeerId> {
        if let Some(member) = self.members.get(&id) {
            self.departures.push_front((now, id, version, member.place));
            self.departures.truncate(MAX_DEPARTURES);
        }
        self.in_range(world, id).into_iter().take(MAX_WITNESSES).map(|(_, other)| other).collect()
    }

    /// The members in range of `asker`, nearest first, each with its distance in AOIs.
    fn in_range(&self, world: &World, asker: PeerId) -> Vec<(f64, PeerId)> {
        let Some(&Placed { place, cell: [column, row], .. }) = self.members.get(&asker) else { return Vec::new() };
        let rings = (IN_RANGE * place.aoi / cell_side(world)).ceil().min(MAX_RINGS) as i32;
        let around = (-rings..=rings).flat_map(|across| (-rings..=rings).map(move |up| [column + across, row + up]));
        let ids = around.filter_map(|cell| self.cells.get(&cell)).flat_map(|ids| ids.iter().rev().take(MAX_PER_CELL));
        let mut near: Vec<_> = ids.map(|&id| (in_aois(place, self.members[&id].place), id)).collect();
        near.retain(|&(distance, id)| distance <= IN_RANGE && id != asker);
        near.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        near
    }

    /// A few members of each cell around `asker`, ring by ring.
    fn around(&self, asker: PeerId) -> impl Iterator<Item = PeerId> {
        let ring = |far: i32| (-far..far).flat_map(move |at| [[at, -far], [far, at], [-at, far], [-far, -at]]);
        let centre = self.members.get(&asker).map(|member| member.cell);
        let cells = (1..=GUIDE_RINGS)
            .flat_map(ring)
            .filter_map(move |[across, up]| self.cells.get(&centre.map(|[column, row]| [column + across, row + up])?));
        cells.flat_map(|ids| ids.iter().take(FEW).copied())
    }

    fn remove(&mut self, id: PeerId) -> Option<Meetings> {
        let Placed { cell, meetings, .. } = self.members.remove(&id)?;
        if self.cells.get_mut(&cell).is_some_and(|ids| ids.swap_remove(&id) && ids.is_empty()) {
            self.cells.remove(&cell);
        }
        Some(meetings)
    }
}

/// The distance between two members, in the larger of their AOIs.
fn in_aois(one: Whereabouts, other: Whereabouts) -> f64 {
    one.position.distance(other.position) / one.aoi.max(other.aoi)
}

fn cell_side(world: &World) -> f64 {
    IN_RANGE * world.aoi
}

#[cfg(test)]
mod tests {
    use nearmesh_overlay::Position;

    use super::*;

    #[test]
    fn among_many_a_lone_newcomer_meets_the_nearest_settled_member() {
        let (world, mut map) = (World::default(), HintMap::default());
        let id = |number: u16| PeerId::from_bytes([0, 0, 0, 0, (number >> 8) as u8, number as u8]);
        let arrive = |map: &mut HintMap, number, x, now| {
            map.place(&world, id(number), Whereabouts { position: Position::new(x, 0.0, 0.0), aoi: world.aoi });
            map.choose(now, &world, id(number), 8, |_| true)
        };
        let later = Time::ZERO + SETTLED_AFTER;
        arrive(&mut map, 0, 100.0, Time::ZERO);
        assert_eq!(arrive(&mut map, 1, 50.0, later), [], "a small world needs no guide");
        (2..MANY as u16).for_each(|number| drop(arrive(&mut map, number, 190.0, Time::ZERO)));
        assert_eq!(arrive(&mut map, 2000, 0.0, later), [id(0)], "the nearer one has only just asked");
    }
}
