//! The monitor's share of the work, where several loaders serve one world.
//!
//! A peer's own loader keeps its health and costs. Its moves and listings go to the loader that scores the region it is
//! in (`regions`, `dispatch`), which sends back a verdict. Every loader then adds up the figures of all (`pool`).

mod dispatch;
mod pool;
mod regions;

use std::{collections::HashMap, sync::Arc, time::Duration};

use nearmesh_figures::{Rules, Tally};
use nearmesh_lobby::LoaderId;
use nearmesh_overlay::{PeerId, Time, World};
use serde::{Deserialize, Serialize};

use self::{
    dispatch::{Dispatch, Dispatcher},
    pool::{PackedRoll, Pool, Share},
    regions::Regions,
};
use super::{
    census::{Census, Roll},
    replay::Verdict,
    timeline::{Account, Timeline},
    tracker::DELAY_SECONDS,
    window::Rings,
};

/// Reports wait for the next flush, or until they take this much of a timeline's room.
const BATCH_ROOM: usize = 20_000;
/// A verdict outlasts one that is late.
const VERDICT_LIFETIME: Duration = Duration::from_millis(2500);
/// How long the siblings go on sending their rolls after the dashboard last asked.
const WATCH_LIFETIME: Duration = Duration::from_secs(30);
/// The most peers of other loaders that a dashboard lists. The rolls of a second must fit Redis's buffer for a subscriber.
const MAX_LISTED: usize = 24_000;

/// Who serves the world just now.
#[derive(Clone, PartialEq)]
pub(crate) struct Company {
    pub(crate) own: LoaderId,
    pub(crate) siblings: Vec<LoaderId>,
    /// The loaders that have the monitor on, perhaps this one among them.
    pub(crate) scorers: Vec<LoaderId>,
    /// If not, there may be siblings that it does not know of.
    pub(crate) is_connected: bool,
}

impl Company {
    pub(crate) const CUT_OFF: Self =
        Self { own: LoaderId(u64::MAX), siblings: Vec::new(), scorers: Vec::new(), is_connected: false };
}

/// Variants are only ever added at the end, as loaders of two releases meet during an upgrade.
#[derive(Serialize, Deserialize)]
enum Bulletin {
    Entries(Vec<Entry>),
    Verdicts(Vec<(PeerId, Verdict)>),
    Second(Box<(Tally, Rings)>),
    Share(Box<Share>),
    /// Asks for the receiver's roll at once.
    Watch,
    Roll(PackedRoll),
}

#[derive(Serialize, Deserialize)]
enum Entry {
    Report(Box<Dispatch>),
    Left(PeerId, Time),
}

/// A peer whose reports this loader scores or follows.
struct Followed {
    home: LoaderId,
    clock_error: f64,
}

pub(super) struct Sharing {
    world: Arc<World>,
    company: Company,
    regrouped_at: Time,
    dispatcher: Dispatcher,
    /// By receiver, with the room that they take.
    batches: HashMap<LoaderId, (usize, Vec<Entry>)>,
    followed: HashMap<PeerId, Followed>,
    verdicts: HashMap<PeerId, (Time, Verdict)>,
    pool: Pool,
    watched_until: Time,
    posts: Vec<(Option<LoaderId>, Vec<u8>)>,
}

/// A timeline, and the time that it counts its seconds from.
pub(super) type Scoring<'a> = (&'a mut Timeline, Time);

impl Sharing {
    pub(super) fn new(world: Arc<World>) -> Self {
        let company = Company::CUT_OFF;
        let dispatcher = Dispatcher::new(&world, Regions::new(&world, vec![company.own]));
        let (regrouped_at, batches, followed, verdicts, pool, watched_until, posts) = Default::default();
        Self { world, company, regrouped_at, dispatcher, batches, followed, verdicts, pool, watched_until, posts }
    }

    pub(super) fn regroup(&mut self, now: Time, company: Company) {
        let scorers = if company.scorers.is_empty() { vec![company.own] } else { company.scorers.clone() };
        self.dispatcher.regions = Regions::new(&self.world, scorers);
        self.pool.keep_only(&company.siblings);
        (self.company, self.regrouped_at) = (company, now);
    }

    /// Whether peers may list avatars whose reports do not come here, through no fault of theirs.
    pub(super) fn may_lack_avatars(&self, now: Time) -> bool {
        !self.company.is_connected || (now - self.regrouped_at).as_secs_f64() < DELAY_SECONDS + Rules::default().linger
    }

    /// Passes on a report of one of this loader's peers. False if it was scored here, but found no room.
    pub(super) fn add(&mut self, id: PeerId, made: Time, clock_error: f64, account: Account, scoring: Scoring) -> bool {
        let dispatches = self.dispatcher.dispatch(id, made, clock_error, account).into_iter();
        self.deliver(dispatches.map(|(loader, dispatch)| (loader, Entry::Report(Box::new(dispatch)))), scoring)
    }

    pub(super) fn leave(&mut self, now: Time, id: PeerId, scoring: Scoring) {
        let followers = self.dispatcher.forget(id).into_iter();
        self.deliver(followers.map(|loader| (loader, Entry::Left(id, now))), scoring);
    }

    /// The peer is no longer this loader's.
    pub(super) fn forget(&mut self, id: PeerId) {
        self.dispatcher.forget(id);
        self.verdicts.remove(&id);
    }

    /// Takes in a sibling's post.
    pub(super) fn handle_post(&mut self, now: Time, from: LoaderId, bytes: &[u8], (timeline, began): Scoring) -> Heard {
        let bulletin = postcard::from_bytes(bytes).ok().filter(|_| self.company.siblings.contains(&from));
        match bulletin {
            Some(Bulletin::Entries(entries)) => {
                let dropped = entries.into_iter().map(|entry| u64::from(!self.score(from, entry, (timeline, began))));
                return Heard::Reports { dropped: dropped.sum() };
            }
            Some(Bulletin::Verdicts(verdicts)) => {
                self.verdicts.extend(verdicts.into_iter().map(|(id, verdict)| (id, (now, verdict))));
            }
            Some(Bulletin::Second(second)) => self.pool.add_second(&second.0, &second.1),
            Some(Bulletin::Share(share)) => self.pool.add_share(from, *share),
            Some(Bulletin::Watch) => return Heard::RollWanted,
            Some(Bulletin::Roll(roll)) => self.pool.add_roll(from, roll, &self.world),
            None => {}
        }
        Heard::Other
    }

    /// Someone looks at this loader's dashboard.
    pub(super) fn watch(&mut self, now: Time) {
        if std::mem::replace(&mut self.watched_until, now + WATCH_LIFETIME) < now {
            self.post(None, &Bulletin::Watch);
        }
    }

    pub(super) fn loaders(&self) -> usize {
        1 + self.company.siblings.len()
    }

    pub(super) fn clock_error(&self, id: PeerId) -> Option<f64> {
        self.followed.get(&id).map(|followed| followed.clock_error)
    }

    pub(super) fn reported_at(&self, id: PeerId) -> Option<Time> {
        self.dispatcher.reported_at(id)
    }

    /// What any loader has lately said of one of this loader's peers.
    pub(super) fn verdict(&self, id: PeerId) -> Option<Verdict> {
        self.verdicts.get(&id).map(|&(_, verdict)| verdict)
    }

    /// Call once a second. Tells each sibling how its peers fare in this loader's regions.
    pub(super) fn send_verdicts(&mut self, now: Time, timeline: &Timeline, verdict: impl Fn(PeerId) -> Verdict) {
        self.verdicts.retain(|_, (heard, _)| now < *heard + VERDICT_LIFETIME);
        self.followed.retain(|&id, _| timeline.is_current(id));
        let mut by_home: HashMap<_, Vec<_>> = HashMap::new();
        for (&id, followed) in self.followed.iter() {
            let verdict = verdict(id);
            if verdict.is_decided() {
                by_home.entry(followed.home).or_default().push((id, verdict));
            }
        }
        // These stand in when a peer has left for a sibling's region, until that one's verdict comes.
        let own = by_home.remove(&self.company.own).unwrap_or_default();
        self.verdicts.extend(own.into_iter().map(|(id, verdict)| (id, (now, verdict))));
        by_home.into_iter().for_each(|(home, verdicts)| self.post(Some(home), &Bulletin::Verdicts(verdicts)));
    }

    /// Sends what this loader scored in a second, and adds to it what the siblings have.
    pub(super) fn pool_second(&mut self, own: (Tally, Rings)) -> (Tally, Rings) {
        self.pool.add_second(&own.0, &own.1);
        self.post(None, &Bulletin::Second(Box::new(own)));
        self.pool.take_scored()
    }

    /// The same for the peers and the counters. Returns whether the roll is then that of every loader.
    pub(super) fn pool_peers(
        &mut self,
        now: Time,
        census: &mut Census,
        roll: &mut Roll,
        counters: &mut [&mut u64],
    ) -> bool {
        let share = Share {
            census: Census { costs: census.costs.clone().rounded(), ..*census },
            counters: counters.iter().map(|counter| **counter).collect(),
            reach: self.dispatcher.exchange_reach(self.pool.reach()),
            is_watched: now <= self.watched_until,
        };
        if !share.is_watched {
            self.pool.drop_rolls();
        }
        self.post(None, &Bulletin::Share(Box::new(share)));
        self.send_roll(&self.pool.watchers(), roll);
        self.pool.widen(census, roll, counters);
        self.pool.roll_count() == self.company.siblings.len()
    }

    pub(super) fn send_roll(&mut self, watchers: &[LoaderId], roll: &Roll) {
        if !watchers.is_empty() {
            let roll = Bulletin::Roll(PackedRoll::new(roll, MAX_LISTED / self.company.siblings.len().max(1)));
            watchers.iter().for_each(|&watcher| self.post(Some(watcher), &roll));
        }
    }

    /// Sends the reports that wait. Call it several times a second.
    pub(super) fn flush(&mut self) {
        for (loader, (_, entries)) in std::mem::take(&mut self.batches) {
            self.post(Some(loader), &Bulletin::Entries(entries));
        }
    }

    /// What is to be sent, each to one sibling or to all. Any of it may be lost.
    pub(super) fn take_posts(&mut self) -> Vec<(Option<LoaderId>, Vec<u8>)> {
        std::mem::take(&mut self.posts)
    }

    fn deliver(&mut self, entries: impl Iterator<Item = (LoaderId, Entry)>, (timeline, began): Scoring) -> bool {
        let mut is_taken = true;
        for (loader, entry) in entries {
            if loader == self.company.own {
                is_taken = self.score(loader, entry, (timeline, began));
                continue;
            }
            let (room, batch) = self.batches.entry(loader).or_default();
            *room += if let Entry::Report(dispatch) = &entry { dispatch.account.room() } else { 1 };
            batch.push(entry);
            if *room > BATCH_ROOM {
                self.flush();
            }
        }
        is_taken
    }

    fn score(&mut self, home: LoaderId, entry: Entry, (timeline, began): Scoring) -> bool {
        let seconds = |time: Time| (time - began).as_secs_f64();
        let Dispatch { id, made, clock_error, account, previous, handover } = match entry {
            Entry::Report(dispatch) => *dispatch,
            Entry::Left(id, at) => {
                timeline.leave(id, seconds(at));
                return true;
            }
        };
        let fits = |position, aoi| self.world.check_position(position).is_ok() && self.world.check_aoi(aoi).is_ok();
        if !account.radii().all(|aoi| fits(account.position, aoi))
            || previous.is_some_and(|(_, waypoint)| !fits(waypoint.position, waypoint.aoi))
        {
            return false;
        }
        self.followed.insert(id, Followed { home, clock_error });
        if let Some((made, waypoint)) = previous {
            timeline.resume(id, seconds(made), account.sequence.wrapping_sub(1), waypoint);
        }
        let is_taken = timeline.add(id, seconds(made), account);
        if let Some(handover) = handover.filter(|_| is_taken) {
            timeline.hand_over(id, seconds(made), handover);
        }
        is_taken
    }

    fn post(&mut self, to: Option<LoaderId>, bulletin: &Bulletin) {
        if !self.company.siblings.is_empty() {
            self.posts.push((to, postcard::to_allocvec(bulletin).expect("a bulletin is plain data")));
        }
    }
}

/// What a post held, as far as the tracker has to act on it.
pub(super) enum Heard {
    Reports { dropped: u64 },
    RollWanted,
    Other,
}
