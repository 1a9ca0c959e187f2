//! Who serves which region. The paper leaves open how regions are looked up; here peers compare charts as they meet.

use std::collections::BTreeMap;

use glam::Vec2;
use serde::{Deserialize, Serialize};

use crate::{PeerId, geometry::Region};

/// Keeps a chart within one packet. A region is not split beyond it.
const MOST_REGIONS: usize = 400;

/// Of two words on one region, the greater stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Post {
    epoch: u32,
    supernode: PeerId,
    split: bool,
}

/// The quad-tree as one peer knows it. Empty until the loader has named the first supernode.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Chart {
    posts: BTreeMap<Region, Post>,
}

impl Chart {
    pub(super) fn first(supernode: PeerId) -> Self {
        Self { posts: [(Region::WORLD, Post { epoch: 0, supernode, split: false })].into() }
    }

    /// The regions that avatars report to, with their supernodes.
    pub(super) fn leaves(&self) -> impl Iterator<Item = (Region, PeerId)> {
        self.posts.iter().filter(|(_, post)| !post.split).map(|(&region, post)| (region, post.supernode))
    }

    pub(super) fn leaf_at(&self, size: f32, point: Vec2) -> Option<(Region, PeerId)> {
        self.leaves().find(|(region, _)| region.contains(size, point))
    }

    pub(super) fn supernode_of(&self, leaf: Region) -> Option<PeerId> {
        self.posts.get(&leaf).filter(|post| !post.split).map(|post| post.supernode)
    }

    /// The supernode of the next leaf, in an order that closes into a ring.
    pub(super) fn supernode_after(&self, leaf: Region) -> Option<PeerId> {
        self.leaves().find(|&(region, _)| region > leaf).or(self.leaves().next()).map(|(_, supernode)| supernode)
    }

    pub(super) fn served_by(&self, id: PeerId) -> Vec<Region> {
        self.leaves().filter(|&(_, supernode)| supernode == id).map(|(region, _)| region).collect()
    }

    /// Equal for equal charts, and almost never otherwise.
    pub(super) fn digest(&self) -> u32 {
        let mix = |digest: u64, word: u64| (digest.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let words = self.posts.values().flat_map(|post| [post.epoch.into(), post.supernode.to_u64()]);
        (words.fold(0, mix) >> 32) as u32
    }

    /// Gives a region, and all that it was split into, to one supernode.
    pub(super) fn appoint(&mut self, region: Region, supernode: PeerId) {
        self.posts.insert(region, Post { epoch: self.next_epoch(), supernode, split: false });
        self.prune();
    }

    pub(super) fn has_room(&self) -> bool {
        self.posts.len() + 4 <= MOST_REGIONS
    }

    pub(super) fn split(&mut self, region: Region, by: PeerId, supernode_of: impl Fn(Region) -> PeerId) {
        let epoch = self.next_epoch();
        self.posts.insert(region, Post { epoch, supernode: by, split: true });
        self.posts
            .extend(region.children().map(|part| (part, Post { epoch, supernode: supernode_of(part), split: false })));
    }

    /// Takes in what another peer knows. Returns whether that changed anything.
    pub(super) fn merge(&mut self, other: &Self) -> bool {
        let before = self.clone();
        for (&region, &post) in other.posts.iter().filter(|(region, _)| region.exists()) {
            self.posts.entry(region).and_modify(|known| *known = post.max(*known)).or_insert(post);
        }
        self.prune();
        // Splits in different places at the same moment may together overshoot a little.
        if self.posts.len() > 2 * MOST_REGIONS {
            self.clone_from(&before);
        }
        *self != before
    }

    fn next_epoch(&self) -> u32 {
        self.posts.values().map(|post| post.epoch).max().unwrap_or(0).saturating_add(1)
    }

    /// Keeps what hangs from the root, so that the leaves tile the world whatever was merged.
    fn prune(&mut self) {
        let (mut kept, mut open) = (BTreeMap::new(), vec![Region::WORLD]);
        while let Some(region) = open.pop() {
            let Some(&(mut post)) = self.posts.get(&region) else { continue };
            post.split &= region.children().iter().all(|part| self.posts.contains_key(part));
            open.extend(region.children().into_iter().filter(|_| post.split));
            kept.insert(region, post);
        }
        self.posts = kept;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(number: u8) -> PeerId {
        PeerId::from_bytes([number; 6])
    }

    fn quartered() -> Chart {
        let mut chart = Chart::first(id(9));
        chart.split(Region::WORLD, id(9), |part| id(part.quadrant() as u8));
        chart
    }

    #[test]
    fn splits_at_the_same_moment_both_stand() {
        let [mut left, mut right] = [0, 1].map(|quadrant| {
            let mut chart = quartered();
            chart.split(Region::WORLD.children()[quadrant], id(quadrant as u8), |_| id(7));
            chart
        });
        assert_ne!(left.digest(), right.digest());
        assert!(left.merge(&right) && right.merge(&left) && !left.merge(&right));
        assert_eq!((left.leaves().count(), left.digest()), (10, right.digest()));
    }

    #[test]
    fn a_merge_of_regions_outlives_an_older_chart() {
        let mut chart = quartered();
        chart.appoint(Region::WORLD, id(2));
        assert!(!chart.merge(&quartered()));
        assert_eq!(chart.leaves().collect::<Vec<_>>(), [(Region::WORLD, id(2))]);
    }

    #[test]
    fn a_chart_with_a_part_missing_leaves_no_hole() {
        let (mut chart, mut torn) = (Chart::default(), quartered());
        torn.posts.pop_last();
        chart.merge(&torn);
        assert_eq!(chart.leaf_at(100.0, Vec2::splat(99.0)), Some((Region::WORLD, id(9))));
    }
}
