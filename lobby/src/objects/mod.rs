//! A world's persistent objects: the memory of empty places, with the last word on each.

mod catalog;
mod import;
mod removals;
mod sharing;
#[cfg(test)]
mod tests;
mod watchers;

use std::{
    collections::{HashMap, HashSet, VecDeque},
    sync::Arc,
    time::Duration,
};

use nearmesh_overlay::{
    Method, PeerId, Time, World,
    rendezvous::Bucket,
    store::{Change, Content, FromStore, MAX_LOOKS, ObjectRules, ToStore, Verdict},
};
use rustc_hash::FxHashMap;

use self::{catalog::Catalog, removals::Removals, sharing::Held, watchers::Watchers};
pub use self::{catalog::StoredObject, import::ImportError};

/// One member's writes a second, and the burst: twice what a peer allows itself.
const WRITE_RATE: f64 = 100.0;
const WRITE_BURST: f64 = 300.0;
/// The same for the cells and the ids that it asks about. A peer that teleports five times a second keeps within it.
const READ_RATE: f64 = 5000.0;
const READ_BURST: f64 = 30_000.0;
/// The most writes that wait for the disk.
const MAX_WAITING: usize = 8192;

/// One change to the disk.
#[derive(Debug, Clone, PartialEq)]
pub enum ObjectWrite {
    /// In place of any with that id.
    Put(Arc<StoredObject>),
    /// Of the object with this id.
    Delete(Arc<str>),
}

impl ObjectWrite {
    fn id(&self) -> &Arc<str> {
        match self {
            Self::Put(object) => &object.id,
            Self::Delete(id) => id,
        }
    }
}

#[derive(Clone, Copy)]
struct Asker {
    member: PeerId,
    request: u32,
}

#[derive(Clone)]
struct Waiting {
    asker: Asker,
    creator: Arc<str>,
    change: Change,
}

struct Staged {
    write: ObjectWrite,
    /// `None` in an import.
    asked: Option<Waiting>,
}

struct Allowance {
    writes: Bucket,
    reads: Bucket,
}

/// Holds a world's stored objects in memory, serves them by cell, and decides what is written. It has no I/O.
///
/// A driver reads all of a world's objects at its start, makes the store with [`Self::new`] and gives that to
/// [`Lobby::with_objects`](crate::Lobby::with_objects). Then, through [`Lobby::objects_mut`](crate::Lobby::objects_mut):
///
/// 1. After the lobby has handled a frame, take a batch with [`Self::poll_writes`], or with [`Self::begin_import`].
/// 2. Write it in one transaction. Once that is durable or has failed, call [`Self::handle_written`].
/// 3. Drain the lobby's outputs, and go to 1.
///
/// Nobody learns of a change before it is on disk, and what is asked during one batch makes up the next.
pub struct ObjectStore {
    world: World,
    rules: ObjectRules,
    readable: bool,
    catalog: Catalog,
    removals: Removals,
    watchers: Watchers,
    allowances: FxHashMap<PeerId, Allowance>,
    waiting: VecDeque<Waiting>,
    /// Only in a store that is shared.
    held: Option<Held>,
    in_flight: Option<Vec<Staged>>,
    /// The last time given out. Times never repeat or go back, even if the clock was set back between two runs.
    stamp: Time,
    answers: VecDeque<(PeerId, FromStore)>,
}

impl ObjectStore {
    /// `stored` is `None` if the disk could not be read. Peers then go on sharing what they hold, and every write fails.
    pub fn new(world: World, rules: ObjectRules, stored: Option<Vec<StoredObject>>) -> Self {
        let (readable, mut catalog) = (stored.is_some(), Catalog::default());
        for object in stored.unwrap_or_default() {
            catalog.remove(&world, &object.id);
            catalog.insert(&world, Arc::new(object));
        }
        let stamp = catalog.iter().map(|object| object.revision).max().unwrap_or_default();
        let (removals, watchers, allowances, waiting, held, in_flight, answers) = Default::default();
        Self {
            world,
            rules,
            readable,
            catalog,
            removals,
            watchers,
            allowances,
            waiting,
            held,
            in_flight,
            stamp,
            answers,
        }
    }

    /// The world's rules for objects.
    pub fn rules(&self) -> ObjectRules {
        self.rules
    }

    /// What is on disk, in no order. Cloning them all is cheap enough to do under a lock.
    pub fn objects(&self) -> impl ExactSizeIterator<Item = &Arc<StoredObject>> {
        self.catalog.iter()
    }

    /// Whether [`Self::poll_writes`] may have a batch, if need be after a check for others' writes.
    pub fn has_writes(&self) -> bool {
        self.in_flight.is_none() && (!self.waiting.is_empty() || self.held.as_ref().is_some_and(Held::needs_check))
    }

    /// The next batch, unless one is under way. It may also answer peers, so drain the lobby's outputs even after `None`.
    pub fn poll_writes(&mut self, now: Time) -> Option<Vec<ObjectWrite>> {
        if !self.has_writes() {
            return None;
        }
        let (mut batch, mut ids, mut created) = (Vec::new(), HashSet::new(), Created::default());
        for waiting in std::mem::take(&mut self.waiting) {
            // The second change to an object is judged by the outcome of the first.
            if ids.contains(waiting.change.id()) {
                self.waiting.push_back(waiting);
                continue;
            }
            let (asker, id) = (waiting.asker, waiting.change.id().clone());
            match self.judge(now, waiting.clone(), &mut created) {
                Ok(write) => {
                    ids.insert(id);
                    batch.push(Staged { write, asked: Some(waiting) });
                }
                Err(verdict) => self.answer(now, asker, &id, verdict),
            }
        }
        self.in_flight = Some(batch).filter(|batch| !batch.is_empty());
        Some(self.in_flight.as_ref()?.iter().map(|staged| staged.write.clone()).collect())
    }

    /// The batch is durable, or none of it was written.
    pub fn handle_written(&mut self, now: Time, is_durable: bool) {
        self.stamp(now);
        for Staged { write, asked } in self.in_flight.take().unwrap_or_default() {
            let asker = asked.map(|waiting| waiting.asker);
            if is_durable {
                self.apply(&write, asker.map(|asker| asker.member));
            }
            if let Some(asker) = asker {
                self.answer(now, asker, write.id(), if is_durable { Verdict::Done } else { Verdict::Failed });
            }
        }
    }

    /// Whether peers have to be told the rules, as they are not the default.
    pub(crate) fn has_rules(&self) -> bool {
        self.rules != ObjectRules::default() && self.world.method == Method::CoverPlus
    }

    /// A peer that shares objects has joined.
    pub(crate) fn welcome(&mut self, member: PeerId) {
        if self.has_rules() {
            let (writes, reads) = (Bucket::new(WRITE_RATE, WRITE_BURST), Bucket::new(READ_RATE, READ_BURST));
            self.allowances.insert(member, Allowance { writes, reads });
            self.answers.push_back((member, FromStore::Rules { rules: self.rules, readable: self.readable }));
        }
    }

    /// Its writes are still made, as a peer saves its last changes as it leaves.
    pub(crate) fn forget(&mut self, member: PeerId) {
        self.allowances.remove(&member);
        self.watchers.forget(member);
    }

    /// False if the frame was dropped, for a limit or as malformed.
    pub(crate) fn handle_frame(&mut self, now: Time, member: PeerId, subject: Option<&str>, frame: ToStore) -> bool {
        let is_serving = self.readable && self.rules.max_stored > 0;
        let Some(Allowance { writes, reads }) = self.allowances.get_mut(&member).filter(|_| is_serving) else {
            return false;
        };
        self.stamp = self.stamp.max(now);
        self.removals.begin(now);
        match frame {
            ToStore::Watch(area) if area.is_bounded() && reads.take(now, area.cells().count() as f64) => {
                self.watchers.watch(member, area, &self.catalog);
            }
            ToStore::Look(ids) if ids.len() <= MAX_LOOKS && reads.take(now, ids.len() as f64) => {
                let mut ids: Vec<_> = ids.into_iter().filter(|id| is_id(id)).collect();
                if let Some(held) = &mut self.held {
                    held.hold_looks(member, ids.extract_if(.., |id| self.catalog.get(id).is_none()).collect());
                }
                self.watchers.owe(member, ids);
            }
            ToStore::Next => self.watchers.resume(member),
            ToStore::Write { request, change } if fits(&self.world, &change) => {
                let asker = Asker { member, request };
                if !writes.take(now, 1.0) {
                    return false;
                } else if self.waiting.len() >= MAX_WAITING || self.held.as_ref().is_some_and(Held::is_full) {
                    self.answer(now, asker, change.id(), Verdict::Busy);
                } else {
                    let creator = subject.map_or_else(|| member.to_string().into(), Arc::from);
                    let waiting = Waiting { asker, creator, change };
                    match &mut self.held {
                        Some(held) => held.hold_write(waiting),
                        None => self.waiting.push_back(waiting),
                    }
                }
            }
            _ => return false,
        }
        true
    }

    pub(crate) fn poll_frame(&mut self) -> Option<(PeerId, FromStore)> {
        let news = || self.watchers.poll_news(|id| self.catalog.fact(&self.world, id, self.stamp));
        self.answers.pop_front().or_else(news)
    }

    /// The write that a change comes to, or the answer that takes its place.
    fn judge(&mut self, now: Time, waiting: Waiting, created: &mut Created) -> Result<ObjectWrite, Verdict> {
        let Waiting { creator, change, .. } = waiting;
        let (revision, world) = (self.stamp(now), &self.world);
        let put = |content| Ok(ObjectWrite::Put(Arc::new(StoredObject::from_content(world, content))));
        let stored = self.catalog.get(change.id()).and_then(|object| object.to_content(world));
        let may_change = stored.as_ref().is_some_and(|stored| self.rules.open || stored.creator == creator);
        match (change, stored) {
            (Change::Create(_), Some(_)) => Err(Verdict::Exists),
            // One that lies outside the world is not overwritten.
            (Change::Create(new), None) if self.catalog.get(&new.id).is_some() => Err(Verdict::Forbidden),
            (Change::Create(new), None) if new.born > Time::ZERO && self.removals.may_include(&new.id, new.born) => {
                Err(Verdict::Removed)
            }
            (Change::Create(new), None) => {
                created.count(&self.catalog, self.rules, &creator)?;
                put(Content { born: revision, revision, creator, runs: Vec::new(), ..new })
            }
            (Change::Save(new), Some(stored)) if new.born == stored.born => match new.runs.last() {
                _ if !may_change => Err(Verdict::Forbidden),
                Some(&run) if stored.includes(run) => Err(Verdict::Done),
                _ if new.descends_from(&stored) => put(Content { revision, creator: stored.creator, ..new }),
                _ => Err(Verdict::Overruled),
            },
            (Change::Save(_), _) => Err(Verdict::Removed),
            (Change::Remove { id, born }, Some(stored)) if born == stored.born => {
                if may_change {
                    Ok(ObjectWrite::Delete(id))
                } else {
                    Err(Verdict::Forbidden)
                }
            }
            (Change::Remove { .. }, _) => Err(Verdict::Done),
        }
    }

    fn apply(&mut self, write: &ObjectWrite, writer: Option<PeerId>) {
        let mut cells = [self.catalog.remove(&self.world, write.id()), None];
        if let ObjectWrite::Put(object) = write {
            cells[1] = object.cell(&self.world);
            self.catalog.insert(&self.world, object.clone());
        } else {
            self.removals.note(self.stamp, write.id().clone());
        }
        cells.into_iter().flatten().for_each(|cell| self.watchers.note_change(cell, write.id(), writer));
    }

    fn answer(&mut self, now: Time, Asker { member, request }: Asker, id: &Arc<str>, verdict: Verdict) {
        let as_of = self.stamp(now);
        if self.allowances.contains_key(&member) {
            let fact = self.catalog.fact(&self.world, id, as_of);
            self.answers.push_back((member, FromStore::Written { request, verdict, fact }));
        }
    }

    fn stamp(&mut self, now: Time) -> Time {
        self.stamp = now.max(self.stamp + Duration::from_micros(1));
        self.stamp
    }
}

/// The creations in the batch that is being put together.
#[derive(Default)]
struct Created {
    total: usize,
    by_creator: HashMap<Arc<str>, u32>,
}

impl Created {
    fn count(&mut self, catalog: &Catalog, rules: ObjectRules, creator: &Arc<str>) -> Result<(), Verdict> {
        let own = self.by_creator.entry(creator.clone()).or_default();
        if catalog.len() + self.total >= rules.max_stored as usize {
            return Err(Verdict::WorldFull);
        }
        if catalog.count_by(creator) + *own >= rules.max_each {
            return Err(Verdict::CreatorFull);
        }
        (self.total, *own) = (self.total + 1, *own + 1);
        Ok(())
    }
}

fn is_id(id: &str) -> bool {
    (1..=nearmesh_overlay::limits::MAX_OBJECT_ID).contains(&id.len())
}

fn fits(world: &World, change: &Change) -> bool {
    match change {
        Change::Create(content) | Change::Save(content) => content.fits(world),
        Change::Remove { id, .. } => is_id(id),
    }
}
