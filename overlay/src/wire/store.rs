//! An object's content, and the frames between a peer and the loader's store of persistent objects.

// These types are public for the lobby's sake, and their fields say what they are.
#![allow(missing_docs)]

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::loader::MAX_SUBJECT;
use crate::{Axis, Position, Time, World, limits};

/// One more than the public limit, as the peer crate prefixes a state with a type byte.
pub const LARGEST_STATE: usize = limits::MAX_STATE + 1;
/// The most runs of edits that a content lists.
pub const MAX_RUNS: usize = 8;
/// The most objects that a peer knows, and the most ids in one [`ToStore::Look`].
pub const MAX_KNOWN: usize = 8192;
pub const MAX_LOOKS: usize = 256;
/// The most cells along a side of an [`Area`]. The largest AOI at the greatest speed needs 24.
const MAX_SPAN: i32 = 32;

/// Millimetres from the world's origin along the two ground axes, then the height.
pub type Spot = [i32; 3];
pub type Cell = [i32; 2];

/// The edits that one owner made in a row.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    /// Random.
    pub name: u32,
    pub edits: u32,
}

/// One version of an object, apart from who owns it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Content {
    pub id: Arc<str>,
    /// On the loader's clock. It tells this creation of the id from earlier and later ones.
    pub born: Time,
    pub creator: Arc<str>,
    pub persistent: bool,
    pub at: Spot,
    pub pose: Vec<u8>,
    pub state: Option<Arc<[u8]>>,
    /// The newest stored revision that this version is known to descend from. The store's own copy has its own.
    pub revision: Time,
    /// Its ancestry since about then, oldest first.
    pub runs: Vec<Run>,
}

impl Content {
    /// Every content from the network must pass this before anything is computed from it.
    pub fn fits(&self, world: &World) -> bool {
        (1..=limits::MAX_OBJECT_ID).contains(&self.id.len())
            && self.creator.len() <= MAX_SUBJECT
            && spot_fits(world, self.at)
            && self.pose.len() <= limits::MAX_POSE
            && self.state.as_ref().is_none_or(|state| state.len() <= LARGEST_STATE)
            && self.runs.len() <= MAX_RUNS
    }

    /// Whether the edits of `run` are among its own ancestors.
    pub fn includes(&self, run: Run) -> bool {
        self.runs.iter().any(|own| own.name == run.name && own.edits >= run.edits)
    }

    /// Whether it is the store's copy `stored`, or was made from it. The runs tell where the save's answer is still on its way.
    pub fn descends_from(&self, stored: &Self) -> bool {
        self.revision >= stored.revision || stored.runs.last().is_some_and(|&run| self.includes(run))
    }

    /// About how many bytes it takes in a frame.
    pub fn size(&self) -> usize {
        let state = self.state.as_ref().map_or(0, |state| state.len());
        48 + self.id.len() + self.creator.len() + self.pose.len() + state + 10 * self.runs.len()
    }
}

/// `position` must have passed [`World::check_position`].
pub fn spot_of(world: &World, position: Position) -> Spot {
    world.to_local(position).map(|metres| (metres * 1000.0).round() as i32)
}

/// It lies in the world even where rounding to the millimetre would push it over the edge.
pub fn position_of(world: &World, at: Spot) -> Position {
    let mut position = world.from_local(at.map(|millimetres| f64::from(millimetres) / 1000.0));
    let second = if world.up == Axis::Y { &mut position.z } else { &mut position.y };
    for (along, least) in [(&mut position.x, world.origin[0]), (second, world.origin[1])] {
        *along = along.max(least).min(least + world.size);
    }
    position
}

pub(crate) fn spot_fits(world: &World, [first, second, height]: Spot) -> bool {
    let side = 0..=(world.size * 1000.0).ceil() as i32;
    side.contains(&first) && side.contains(&second) && height.unsigned_abs() <= (limits::MAX_EXTENT * 1000.0) as u32
}

/// The store files objects by squares of about an AOI, which is all that it learns of where a peer is.
pub fn cell_of(world: &World, [first, second, _]: Spot) -> Cell {
    let side = (world.aoi.max(world.max_aoi / 4.0) * 1000.0) as i32;
    [first.max(0) / side, second.max(0) / side]
}

/// A rectangle of cells, with both corners in it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Area {
    pub least: Cell,
    pub greatest: Cell,
}

impl Area {
    /// The cells within `radius` metres of `at` along each axis.
    pub fn around(world: &World, at: Spot, radius: f32) -> Self {
        let corner = |way: f32| cell_of(world, at.map(|along| along.saturating_add((way * 1000.0) as i32)));
        Self { least: corner(-radius), greatest: corner(radius) }
    }

    pub fn is_bounded(&self) -> bool {
        let spans = |axis: usize| (0..MAX_SPAN).contains(&self.greatest[axis].saturating_sub(self.least[axis]));
        spans(0) && spans(1)
    }

    pub fn contains(&self, cell: Cell) -> bool {
        (0..2).all(|axis| (self.least[axis]..=self.greatest[axis]).contains(&cell[axis]))
    }

    pub fn cells(self) -> impl Iterator<Item = Cell> {
        let rows = move |column| (self.least[1]..=self.greatest[1]).map(move |row| [column, row]);
        (self.least[0]..=self.greatest[0]).flat_map(rows)
    }
}

/// A world's rules for objects. A loader states them only where they are not the default.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct ObjectRules {
    /// The most that the world stores. Default 0.
    pub max_stored: u32,
    /// The most for one creator. Default 1000.
    pub max_each: u32,
    /// Whether others than its creator may claim and remove an object. Default true.
    pub open: bool,
}

impl Default for ObjectRules {
    fn default() -> Self {
        Self { max_stored: 0, max_each: 1000, open: true }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum ToStore {
    /// Asks for the objects in these cells, and for each change to them, in place of any earlier area.
    Watch(Area),
    /// Asks for these objects once, wherever they are.
    Look(Vec<Arc<str>>),
    /// Asks for more [`FromStore::News`].
    Next,
    Write {
        request: u32,
        change: Change,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Change {
    /// The store fills in the creator and the times. In a repeat, `born` is when it was first asked for, and the verdict
    /// is `Removed` if that id may have been removed since.
    Create(Content),
    Save(Content),
    Remove {
        id: Arc<str>,
        born: Time,
    },
}

impl Change {
    pub fn id(&self) -> &Arc<str> {
        match self {
            Self::Create(Content { id, .. }) | Self::Save(Content { id, .. }) | Self::Remove { id, .. } => id,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum FromStore {
    /// Follows each welcome. A store that is not `readable` is damaged, and knows nothing.
    Rules { rules: ObjectRules, readable: bool },
    /// After `pauses`, no more comes until the peer asks for it.
    News { facts: Vec<Fact>, pauses: bool },
    /// A write is on disk, or refused. `fact` is what the store then holds.
    Written { request: u32, verdict: Verdict, fact: Fact },
}

/// What the store holds under an id. It keeps no tombstones: a persistent object that it lacks has been removed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Fact {
    Stored { content: Content, as_of: Time },
    Absent { id: Arc<str>, as_of: Time },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verdict {
    Done,
    /// An object of that id was there already.
    Exists,
    /// The version does not descend from the stored one.
    Overruled,
    Removed,
    Forbidden,
    WorldFull,
    CreatorFull,
    /// The peer writes too fast, and may ask again.
    Busy,
    Failed,
}
