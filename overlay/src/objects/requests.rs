//! What the application has asked for and still awaits: creates, claims, saves and removals.

use std::{sync::Arc, time::Duration};

use super::{
    Surroundings, claims,
    keeping::{Keeping, MAX_OWNED},
    replica::{Custody, Replica},
    storing::StoreClient,
    succession::Succession,
    table::{Table, tombstone},
};
use crate::{
    Object, ObjectError, ObjectEvent, ObjectLimit, ObjectRequest, PeerId, Time, Unsaved,
    wire::store::{Change, Content, Fact, Verdict},
};

const MAX_WAITING: usize = 4096;
/// A request fails after this long without an answer. One that queues for the store waits while that answers others.
const TIMEOUT: Duration = Duration::from_secs(10);
const LONGEST_WAIT: Duration = Duration::from_secs(120);
/// An unanswered claim is repeated after this long, and one to the store after that long.
const CLAIM_RETRY: Duration = Duration::from_secs(1);
const WRITE_RETRY: Duration = Duration::from_secs(4);
/// How far this peer's idea of the loader's clock may be ahead.
const CLOCK_ERROR: Duration = Duration::from_millis(500);

pub(super) enum Work {
    /// With `is_named`, someone nearby may have created that id already.
    Create {
        is_named: bool,
        locked: bool,
    },
    Claim {
        locked: bool,
    },
    Save,
    Remove,
}

struct Request {
    name: ObjectRequest,
    work: Work,
    /// The object as it was when the request was made.
    subject: Replica,
    made_at: Time,
    retry_at: Time,
    /// Whom a claim last went to, and in which epoch.
    asked: Option<(PeerId, u64)>,
    /// When the store was first asked, on the loader's clock.
    written_at: Option<Time>,
}

/// What requests act on.
pub(super) struct Parts<'a> {
    pub(super) table: &'a mut Table,
    pub(super) keeping: &'a mut Keeping,
    pub(super) store: &'a mut StoreClient,
    pub(super) succession: &'a Succession,
}

type Outcome = Result<Object, ObjectError>;

#[derive(Default)]
pub(super) struct Requests {
    waiting: Vec<Request>,
    made: u32,
}

impl Requests {
    pub(super) fn add(&mut self, now: Time, work: Work, content: Content) -> Result<ObjectRequest, ObjectError> {
        if self.waiting.len() >= MAX_WAITING {
            return Err(ObjectLimit::Peer.into());
        }
        // Zero is for checkpoints.
        self.made = self.made % u32::MAX + 1;
        let (name, subject) = (ObjectRequest(self.made), Replica::new(now, content));
        self.waiting.push(Request { name, work, subject, made_at: now, retry_at: now, asked: None, written_at: None });
        Ok(name)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    /// A new connection to the loader knows nothing of what was asked on the last.
    pub(super) fn repeat_all(&mut self, now: Time) {
        self.waiting.iter_mut().for_each(|request| request.retry_at = now);
    }

    /// Takes each as far as it can go now.
    pub(super) fn advance(&mut self, cx: &mut Surroundings, parts: &mut Parts) {
        self.waiting.retain_mut(|request| {
            let outcome = request.advance(cx, parts).or_else(|| request.check_timeout(cx.now, parts.store));
            outcome.map(|outcome| parts.table.push_event(ObjectEvent::Done(request.name, outcome))).is_none()
        });
    }

    /// The store's answer, whose fact is in the table already.
    pub(super) fn handle_verdict(
        &mut self,
        cx: &mut Surroundings,
        parts: &mut Parts,
        name: u32,
        verdict: Verdict,
        fact: &Fact,
    ) {
        let Some(index) = self.waiting.iter().position(|request| request.name.0 == name) else { return };
        let (request, rules) = (&self.waiting[index], parts.store.rules());
        let id = &request.subject.content().id;
        let outcome = match (verdict, &request.work, fact) {
            (Verdict::Busy, ..) => return,
            (Verdict::Done, &Work::Create { locked, .. }, _) => {
                take_new(cx, parts.table, id, locked);
                parts.object(cx, id).ok_or(ObjectLimit::Peer.into())
            }
            (Verdict::Done, Work::Remove, &Fact::Absent { as_of, .. }) => {
                Ok(request.announce_removal(cx, parts, as_of))
            }
            (Verdict::Done | Verdict::Exists, ..) => Ok(parts.object(cx, id).unwrap_or_else(|| request.object(cx))),
            (Verdict::Overruled, ..) => Err(Unsaved::Overruled.into()),
            (Verdict::Removed, Work::Create { .. }, _) => Err(Unsaved::NoAnswer.into()),
            (Verdict::Removed, ..) => Err(ObjectError::NotNearby),
            (Verdict::Forbidden, ..) => Err(ObjectError::Forbidden),
            (Verdict::WorldFull, ..) => Err(ObjectLimit::Stored(rules.max_stored).into()),
            (Verdict::CreatorFull, ..) => Err(ObjectLimit::Each(rules.max_each).into()),
            (Verdict::Failed, ..) => Err(Unsaved::StoreFailed.into()),
        };
        parts.table.push_event(ObjectEvent::Done(self.waiting.remove(index).name, outcome));
    }

    pub(super) fn fail_all(&mut self, table: &mut Table, error: &ObjectError) {
        self.waiting
            .drain(..)
            .for_each(|request| table.push_event(ObjectEvent::Done(request.name, Err(error.clone()))));
    }
}

impl Parts<'_> {
    fn object(&self, cx: &Surroundings, id: &Arc<str>) -> Option<Object> {
        self.table.get(id).map(|replica| replica.to_object(cx.presence.world()))
    }

    fn owns_too_many(&self) -> bool {
        self.table.iter().filter(|replica| replica.is_own()).count() >= MAX_OWNED
    }
}

/// Makes this peer the first owner of what it has created.
fn take_new(cx: &mut Surroundings, table: &mut Table, id: &Arc<str>, locked: bool) {
    table.change(cx, id, &mut |cx, replica| {
        replica.take(cx.now, cx.own, replica.epoch() + 1);
        replica.set_locked(locked);
    });
}

impl Request {
    fn object(&self, cx: &Surroundings) -> Object {
        self.subject.to_object(cx.presence.world())
    }

    fn advance(&mut self, cx: &mut Surroundings, parts: &mut Parts) -> Option<Outcome> {
        let content = self.subject.content().clone();
        match self.work {
            _ if !parts.store.has_rules() => None,
            Work::Create { is_named, locked } => self.create(cx, parts, content, is_named, locked),
            Work::Claim { locked } => self.claim(cx, parts, &content.id, locked),
            Work::Save => {
                let stored = parts.table.get(&content.id).and_then(Replica::stored);
                if stored.is_some_and(|stored| content.runs.last().is_none_or(|&run| stored.includes(run))) {
                    return parts.object(cx, &content.id).map(Ok);
                }
                self.write(cx, parts.store, Change::Save(content))
            }
            Work::Remove if content.persistent => {
                self.write(cx, parts.store, Change::Remove { id: content.id, born: content.born })
            }
            Work::Remove => Some(Ok(self.announce_removal(cx, parts, cx.clock.max(content.born)))),
        }
    }

    fn create(
        &mut self,
        cx: &mut Surroundings,
        parts: &mut Parts,
        mut content: Content,
        is_named: bool,
        locked: bool,
    ) -> Option<Outcome> {
        let (id, rules) = (content.id.clone(), parts.store.rules());
        // Once the store has been asked, only its answer says whose creation an object is.
        let is_asked = self.written_at.is_some();
        if let Some(existing) =
            parts.object(cx, &id).filter(|existing| !is_asked && (existing.persistent || !content.persistent))
        {
            return Some(Ok(existing));
        }
        if content.persistent {
            content.born = self.written_at.unwrap_or_default();
            return self.write(cx, parts.store, Change::Create(content));
        }
        if is_named && !parts.succession.is_settled(cx.now) {
            return None;
        }
        if parts.table.iter().filter(|replica| replica.content().creator == content.creator).count()
            >= rules.max_each as usize
        {
            return Some(Err(ObjectLimit::Each(rules.max_each).into()));
        }
        let removed_at = parts.table.tombstone(&id, false).and_then(|tombstone| tombstone.removed_at);
        content.born = cx.clock.max(removed_at.unwrap_or_default() + Duration::from_micros(1));
        if parts.owns_too_many() || !parts.table.begin(cx.now, &content) {
            return Some(Err(ObjectLimit::Peer.into()));
        }
        take_new(cx, parts.table, &id, locked);
        parts.object(cx, &id).map(Ok)
    }

    fn claim(&mut self, cx: &mut Surroundings, parts: &mut Parts, id: &Arc<str>, locked: bool) -> Option<Outcome> {
        let Some(replica) = parts.table.get(id) else { return Some(Err(ObjectError::NotNearby)) };
        match *replica.custody() {
            Custody::Other(..) if replica.is_locked() => return Some(Err(ObjectError::Held)),
            Custody::Own(_) => {}
            _ if self.asked.is_none() && parts.owns_too_many() => return Some(Err(ObjectLimit::Peer.into())),
            Custody::Other(owner, _) => {
                if self.asked.replace((owner, replica.epoch())) != self.asked || cx.now >= self.retry_at {
                    self.retry_at = cx.now + CLAIM_RETRY;
                    claims::ask(cx, owner, replica);
                }
                return None;
            }
            // Several may want an orphan. It goes to its heir, who then grants one claim at a time.
            Custody::Nobody(_) if parts.succession.may_take(cx, replica) => {}
            Custody::Nobody(_) => return None,
        }
        parts.table.change(cx, id, &mut |cx, replica| {
            if !replica.is_own() {
                replica.inherit(cx.now, cx.own);
            }
            replica.assert_ownership();
            replica.set_locked(locked || replica.is_locked());
        });
        parts.object(cx, id).map(Ok)
    }

    fn write(&mut self, cx: &mut Surroundings, store: &mut StoreClient, change: Change) -> Option<Outcome> {
        if store.rules().max_stored == 0 {
            return Some(Err(ObjectLimit::Stored(0).into()));
        }
        if cx.now >= self.retry_at && store.write(cx, self.name.0, change) {
            self.retry_at = cx.now + WRITE_RETRY;
            self.written_at.get_or_insert(cx.clock - CLOCK_ERROR);
        }
        store.is_damaged().then(|| Err(Unsaved::StoreFailed.into()))
    }

    fn announce_removal(&self, cx: &mut Surroundings, parts: &mut Parts, removed_at: Time) -> Object {
        let tombstone = parts.keeping.sign(cx, tombstone(self.subject.content(), removed_at));
        parts.table.bury(cx, tombstone);
        self.object(cx)
    }

    fn check_timeout(&self, now: Time, store: &StoreClient) -> Option<Outcome> {
        let is_claim = matches!(self.work, Work::Claim { .. });
        let progress_at = if is_claim { self.made_at } else { self.made_at.max(store.answered_at()) };
        let is_late = now >= progress_at + TIMEOUT || now >= self.made_at + LONGEST_WAIT;
        is_late.then(|| Err(if is_claim { ObjectError::NoAnswer } else { Unsaved::NoAnswer.into() }))
    }
}
