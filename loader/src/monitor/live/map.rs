//! The map's avatars, links, regions, cells and misses.

use std::collections::HashMap;

use nearmesh_figures::AvatarId;
use nearmesh_overlay::{LinkPurpose, PeerId, PeerKind};
use serde::Serialize;

use super::LiveQuery;
use crate::monitor::frame::{Frame, PeerState};

/// More than this cannot be told apart on a screen, so an even sample is sent.
const MAX_LINKS: usize = 6000;
const MAX_SHAPES: usize = 4000;

const BROWSER: u8 = 1;
const SUPERNODE: u8 = 2;
const SATURATED: u8 = 4;

/// An id, two ground coordinates, a state and flags.
type Avatar = (PeerId, f64, f64, PeerState, u8);

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
enum LinkKind {
    Near,
    Overlay,
    Loader,
}

/// Avatars are named by their index in `avatars`.
#[derive(Serialize)]
pub(super) struct Map<'a> {
    avatars: Vec<Avatar>,
    links: Vec<(usize, usize, LinkKind)>,
    links_sampled: bool,
    /// A corner, a side and the supernode.
    regions: Vec<([f64; 2], f64, usize)>,
    cells: Vec<&'a [[f64; 2]]>,
    /// The observer, the avatar that it missed, for how many seconds, and whether it still does.
    misses: Vec<(usize, usize, f32, bool)>,
}

fn hundredths(value: f64) -> f64 {
    (value * 100.0).round() / 100.0
}

impl LiveQuery {
    fn shows(&self, [x, y]: [f64; 2], side: f64) -> bool {
        let overlaps = |start: f64, least: Option<f64>, greatest: Option<f64>| {
            least.is_none_or(|least| start + side >= least) && greatest.is_none_or(|greatest| start <= greatest)
        };
        overlaps(x, self.x0, self.x1) && overlaps(y, self.y0, self.y1)
    }
}

impl<'a> Map<'a> {
    pub(super) fn new(frame: &'a Frame, query: &LiveQuery) -> Self {
        let placed: Vec<_> = frame.peers.iter().filter_map(|peer| Some((peer, peer.ground?))).collect();
        let indices: HashMap<AvatarId, usize> = placed.iter().map(|(peer, _)| peer.id.to_u64()).zip(0..).collect();
        let on_screen: Vec<_> = placed.iter().map(|&(_, ground)| query.shows(ground, 0.0)).collect();
        let reports = || placed.iter().enumerate().filter_map(|(index, (peer, _))| Some((index, peer.current()?)));
        let shown = || reports().filter(|&(index, _)| on_screen[index]);

        let avatars = placed.iter().map(|&(peer, [x, y])| {
            let flags = peer.current().map_or(0, |report| {
                u8::from(report.kind == PeerKind::Browser) * BROWSER
                    + u8::from(report.stats.supernode) * SUPERNODE
                    + u8::from(report.stats.saturated) * SATURATED
            });
            (peer.id, hundredths(x), hundredths(y), peer.state, flags)
        });

        // Both ends report a link. Sampling by id keeps the same links from frame to frame.
        let stride = shown().map(|(_, report)| report.links.len()).sum::<usize>().div_ceil(2 * MAX_LINKS).max(1);
        let mut links = Vec::new();
        for (index, report) in reports() {
            let id = placed[index].0.id;
            let selected = Some(id) == query.selected;
            for link in report.links.iter().filter(|_| selected || on_screen[index]) {
                let drawn = (id.to_u64() ^ link.peer.to_u64()).is_multiple_of(stride.next_power_of_two() as u64);
                if (selected || (drawn && links.len() < 2 * MAX_LINKS))
                    && let Some(&other) = indices.get(&link.peer.to_u64())
                    && (selected || (Some(link.peer) != query.selected && (index < other || !on_screen[other])))
                {
                    let kind = match link.purpose {
                        _ if link.via_loader => LinkKind::Loader,
                        LinkPurpose::Contact => LinkKind::Near,
                        LinkPurpose::Idle | LinkPurpose::Duty | LinkPurpose::Standing => LinkKind::Overlay,
                    };
                    links.push((index, other, kind));
                }
            }
        }

        let regions = reports().flat_map(|(index, report)| {
            let id = placed[index].0.id;
            let served = report.regions.iter().filter(move |region| region.leaf && region.supernode == id);
            served.map(move |region| (region.corner, region.size, index))
        });
        let cells = shown().map(|(_, report)| &report.cell[..]).filter(|cell| !cell.is_empty());
        let misses = frame.misses.iter().filter_map(|recent| {
            let (observer, other) = (*indices.get(&recent.miss.id)?, *indices.get(&recent.miss.other)?);
            Some((observer, other, recent.miss.seconds as f32, recent.ongoing))
        });
        Self {
            avatars: avatars.collect(),
            links,
            links_sampled: stride > 1,
            regions: regions.filter(|&(corner, side, _)| query.shows(corner, side)).take(MAX_SHAPES).collect(),
            cells: cells.take(MAX_SHAPES).collect(),
            misses: misses.collect(),
        }
    }
}
