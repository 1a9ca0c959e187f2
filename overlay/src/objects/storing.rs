//! The peer's side of the store: the area that it watches, what it is told, and its checkpoints.

use std::{sync::Arc, time::Duration};

use super::{
    Surroundings,
    keeping::REST,
    replica::Replica,
    table::{Table, tombstone},
};
use crate::{
    Time,
    util::{Bucket, SmallMap},
    wire::{
        Capabilities,
        loader::ToLoaderExtension,
        store::{Area, Change, Content, Fact, MAX_LOOKS, ObjectRules, ToStore, cell_of},
    },
};

/// The area reaches this many AOIs beyond what is held, so that it need not change with each step.
const AREA_MARGIN: f32 = 0.3;
/// Changes of area a second, which keeps even the largest within the loader's limit.
const WATCH_RATE: f64 = 5.0;
/// An object that keeps changing is saved this often, and up to that often if it has moved this many AOIs.
const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(3);
const MIN_CHECKPOINT_INTERVAL: Duration = Duration::from_millis(500);
const CHECKPOINT_DISTANCE: f32 = 0.3;
/// Writes a second, each with one more for every kilobyte, and the burst. Checkpoints leave half to the application.
const WRITE_RATE: f64 = 50.0;
const WRITE_BURST: f64 = 150.0;
/// Checkpoints need no answer beyond the fact that comes with it.
const CHECKPOINT: u32 = 0;

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    /// The loader has yet to state the rules, on this connection.
    Greeted,
    Reachable,
    /// The world stores nothing, or the loader is away.
    Unreachable,
    Damaged,
}

pub(super) struct StoreClient {
    phase: Phase,
    /// `None` until the first loader has stated them.
    rules: Option<ObjectRules>,
    area: Option<Area>,
    looks: Vec<Arc<str>>,
    /// A record waits for the answer to one of them.
    is_awaited: bool,
    answered_at: Time,
    /// When each object with unsaved edits was last sent, or first seen to have them.
    checkpoints: SmallMap<Arc<str>, Time>,
    writes: Bucket,
    watches: Bucket,
}

impl Default for StoreClient {
    fn default() -> Self {
        let (rules, area, looks, is_awaited, answered_at, checkpoints) = Default::default();
        let (writes, watches) = (Bucket::new(WRITE_RATE, WRITE_BURST), Bucket::new(WATCH_RATE, WATCH_RATE));
        Self { phase: Phase::Unreachable, rules, area, looks, is_awaited, answered_at, checkpoints, writes, watches }
    }
}

impl StoreClient {
    pub(super) fn rules(&self) -> ObjectRules {
        self.rules.unwrap_or_default()
    }

    pub(super) fn has_rules(&self) -> bool {
        self.rules.is_some()
    }

    pub(super) fn is_reachable(&self) -> bool {
        self.phase == Phase::Reachable
    }

    pub(super) fn is_damaged(&self) -> bool {
        self.phase == Phase::Damaged
    }

    pub(super) fn answered_at(&self) -> Time {
        self.answered_at
    }

    pub(super) fn handle_welcome(&mut self, cx: &Surroundings) {
        let states_rules = cx.session.loader_capabilities().has(Capabilities::OBJECTS);
        self.phase = if states_rules { Phase::Greeted } else { Phase::Unreachable };
        self.rules = if states_rules { self.rules } else { Some(ObjectRules::default()) };
    }

    /// Much may have been stored or removed since the last connection, so it asks about all that it knows.
    pub(super) fn handle_rules(&mut self, rules: ObjectRules, readable: bool, table: &Table) {
        self.phase = match (rules.max_stored, readable) {
            (0, _) => Phase::Unreachable,
            (_, true) => Phase::Reachable,
            (_, false) => Phase::Damaged,
        };
        let persistent = table.iter().map(Replica::content).filter(|content| content.persistent);
        (self.rules, self.area, self.looks) =
            (Some(rules), None, persistent.map(|content| content.id.clone()).collect());
    }

    pub(super) fn handle_fact(&mut self, cx: &mut Surroundings, fact: &Fact, table: &mut Table) {
        self.answered_at = cx.now;
        match fact {
            // A neighbour's word of a removal has overtaken this. If that word was false, the next answer will show it.
            Fact::Stored { content, as_of }
                if table.removal_of(content).is_some_and(|old| old.removed_at > Some(*as_of)) =>
            {
                self.looks.push(content.id.clone());
            }
            Fact::Stored { content: stored, .. } if stored.persistent && stored.fits(cx.presence.world()) => {
                table.unbury(stored);
                if table.begin(cx.now, stored) {
                    table.change(cx, &stored.id, &mut |_, replica| replica.note_stored(stored.clone()));
                }
            }
            Fact::Stored { .. } => {}
            Fact::Absent { id, as_of } => {
                let (id, creator, born, revision) = (id.clone(), "".into(), Time::ZERO, Time::ZERO);
                let (at, pose, state, runs) = Default::default();
                let content = Content { id, born, creator, persistent: true, at, pose, state, revision, runs };
                table.bury(cx, tombstone(&content, *as_of));
            }
        }
    }

    pub(super) fn look_up(&mut self, id: Arc<str>) {
        self.looks.push(id);
        self.is_awaited = true;
    }

    pub(super) fn take_awaited(&mut self) -> bool {
        std::mem::take(&mut self.is_awaited)
    }

    /// Whether the store would not send this object again, as it lies in the area.
    pub(super) fn is_watching(&self, cx: &Surroundings, replica: &Replica) -> bool {
        let stored = replica.stored().map(|stored| cell_of(cx.presence.world(), stored.at));
        self.area.zip(stored).is_some_and(|(area, cell)| area.contains(cell))
    }

    /// Notices a lost loader, moves the area along with the avatar, and sends the questions that wait.
    pub(super) fn flush(&mut self, cx: &mut Surroundings, table: &Table) {
        if !cx.session.is_connected() {
            self.phase = Phase::Unreachable;
        }
        if !self.is_reachable() {
            return self.looks.clear();
        }
        let around = |radius| Area::around(cx.presence.world(), cx.view.at(), radius);
        let needed = around(cx.view.hold());
        let is_covered = self.area.is_some_and(|area| area.contains(needed.least) && area.contains(needed.greatest));
        if !is_covered && self.watches.take(cx.now, 1.0) {
            let area = around(cx.view.hold() + AREA_MARGIN * cx.view.aoi());
            // The store lists what a cell has, and not what it has lost while nobody here watched it.
            let unwatched = table.iter().filter(|replica| self.area.is_some() && !self.is_watching(cx, replica));
            let unwatched: Vec<_> = unwatched.collect();
            self.area = Some(area);
            for replica in unwatched {
                self.looks.extend(self.is_watching(cx, replica).then(|| replica.content().id.clone()));
            }
            send(cx, ToStore::Watch(area));
        }
        for ids in std::mem::take(&mut self.looks).chunks(MAX_LOOKS) {
            send(cx, ToStore::Look(ids.to_vec()));
        }
    }

    /// False if it has to wait.
    pub(super) fn write(&mut self, cx: &mut Surroundings, request: u32, change: Change) -> bool {
        let size = if let Change::Create(content) | Change::Save(content) = &change { content.size() } else { 0 };
        self.is_reachable()
            && self.writes.take(cx.now, 1.0 + size as f64 / 1000.0)
            && send(cx, ToStore::Write { request, change })
    }

    /// Saves an object's edits if that is due, or with `at_once`. Returns whether it has any that this peer may save.
    pub(super) fn checkpoint(&mut self, cx: &mut Surroundings, replica: &mut Replica, at_once: bool) -> bool {
        let rules = self.rules();
        if !replica.is_unsaved()
            || rules.max_stored == 0
            || !(rules.open || replica.content().creator == cx.creator_name())
        {
            return false;
        }
        let is_resting = replica.tenure().is_none_or(|tenure| cx.now >= tenure.edited_at + REST);
        let (content, now) = (replica.content(), cx.now);
        let waited = now - *self.checkpoints.get_or_insert_with(content.id.clone(), || now);
        let has_strayed = replica.stored().is_some_and(|stored| {
            (0..3).any(|axis| {
                content.at[axis].abs_diff(stored.at[axis]) as f32 > CHECKPOINT_DISTANCE * 1000.0 * cx.view.aoi()
            })
        });
        let is_due = waited >= if is_resting || has_strayed { MIN_CHECKPOINT_INTERVAL } else { CHECKPOINT_INTERVAL };
        if (at_once || (is_due && self.writes.level(now) > WRITE_BURST / 2.0))
            && self.write(cx, CHECKPOINT, Change::Save(content.clone()))
        {
            self.checkpoints.insert(content.id.clone(), now);
        }
        true
    }

    /// Call after the checkpoints of a review.
    pub(super) fn forget_saved(&mut self, table: &Table) {
        self.checkpoints.retain(|id, _| table.get(id).is_some_and(Replica::is_unsaved));
    }
}

pub(super) fn send(cx: &mut Surroundings, frame: ToStore) -> bool {
    cx.session.send_extension(Capabilities::OBJECTS, ToLoaderExtension::Store(frame))
}
