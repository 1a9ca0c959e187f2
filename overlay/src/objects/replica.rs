//! One object as this peer knows it, and which of two versions stands.
//!
//! Peers decide who owns an object, and the store decides its content: a version that does not descend from the stored
//! one gives way to it, and its owner stays.

use std::time::Duration;

use super::{record::Record, viewpoint::Viewpoint};
use crate::{
    Object, ObjectEvent, PeerId, Time, World,
    identity::Attestation,
    wire::store::{Content, MAX_RUNS, Run, position_of},
};

/// How long a new owner has to say itself that it owns an object.
const VOUCH_TIMEOUT: Duration = Duration::from_secs(3);
/// After this long without an owner, what this peer remembers of epochs no longer counts against a live one.
const EPOCH_MEMORY: Duration = Duration::from_secs(2);
/// By then, anyone who sees an orphan has inherited it and saved it.
const HEIR_TIMEOUT: Duration = Duration::from_secs(10);

/// Of two records of one object, the greater stands.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Version {
    pub(super) epoch: u64,
    pub(super) owner: Option<PeerId>,
    /// The owner itself has signed it, and not the one who passed the object on.
    pub(super) is_owners: bool,
    pub(super) serial: u32,
    pub(super) edits: u32,
}

/// What an owner has yet to tell its followers.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Unpublished {
    Nothing,
    Motion,
    Record,
}

/// While this peer owns an object.
pub(super) struct Tenure {
    pub(super) since: Time,
    pub(super) unpublished: Unpublished,
    pub(super) edited_at: Time,
    pub(super) published_at: Time,
    pub(super) signed_at: Time,
    /// Whether the content's last run is this tenure's.
    has_run: bool,
}

pub(super) enum Custody {
    Own(Tenure),
    /// Unless that peer vouches for it again, it has no owner from then on.
    Other(PeerId, Time),
    /// Since then.
    Nobody(Time),
}

pub(super) struct Replica {
    content: Content,
    endorsement: Option<Box<Attestation>>,
    version: Version,
    custody: Custody,
    locked: bool,
    /// What the store last said that it holds.
    stored: Option<Content>,
    /// This peer let go of it last, so any unsaved changes are for it to save.
    was_last_owner: bool,
    /// When the application was told `enter`, if it has not been told `exit` since.
    entered_at: Option<Time>,
    has_changed: bool,
}

impl Replica {
    /// One that has no owner.
    pub(super) fn new(now: Time, content: Content) -> Self {
        let (endorsement, version, stored, entered_at) = Default::default();
        let (custody, locked, was_last_owner, has_changed) = (Custody::Nobody(now), false, false, true);
        Self { content, endorsement, version, custody, locked, stored, was_last_owner, entered_at, has_changed }
    }

    /// Becomes another creation of the id.
    pub(super) fn restart(&mut self, now: Time, content: Content) {
        *self = Self { entered_at: self.entered_at, ..Self::new(now, content) };
    }

    pub(super) fn content(&self) -> &Content {
        &self.content
    }

    pub(super) fn stored(&self) -> Option<&Content> {
        self.stored.as_ref()
    }

    pub(super) fn epoch(&self) -> u64 {
        self.version.epoch
    }

    /// False if only the store has told of it.
    pub(super) fn has_had_owner(&self) -> bool {
        self.version != Version::default()
    }

    pub(super) fn custody(&self) -> &Custody {
        &self.custody
    }

    pub(super) fn tenure(&mut self) -> Option<&mut Tenure> {
        if let Custody::Own(tenure) = &mut self.custody { Some(tenure) } else { None }
    }

    pub(super) fn is_own(&self) -> bool {
        matches!(self.custody, Custody::Own(_))
    }

    pub(super) fn is_locked(&self) -> bool {
        self.locked
    }

    pub(super) fn entered_at(&self) -> Option<Time> {
        self.entered_at
    }

    pub(super) fn owner(&self) -> Option<PeerId> {
        self.version.owner.filter(|_| !matches!(self.custody, Custody::Nobody(_)))
    }

    /// Whether it has edits that the store lacks, and that are for this peer to save.
    pub(super) fn is_unsaved(&self) -> bool {
        let is_unsaved = |&run: &Run| self.stored.as_ref().is_none_or(|stored| !stored.includes(run));
        (self.is_own() || self.was_last_owner)
            && self.content.persistent
            && self.content.runs.last().is_some_and(is_unsaved)
    }

    pub(super) fn yields_to(&self, now: Time, version: Version, signer: PeerId) -> bool {
        match self.custody {
            Custody::Nobody(since) if version.is_owners => {
                version.epoch >= self.version.epoch || now >= since + EPOCH_MEMORY
            }
            // An owner's own records are in order, even where it has let go and begun again at a lower epoch.
            Custody::Other(owner, _) if owner == signer && self.version.is_owners => {
                (version.serial, version.edits) > (self.version.serial, self.version.edits)
            }
            // Epochs start afresh where nobody was near, so a third party's old news must not displace a live owner.
            Custody::Own(_) if !version.is_owners => false,
            Custody::Other(owner, _) if !version.is_owners && signer != owner => false,
            _ => version > self.version,
        }
    }

    /// Takes another keeper's record, which may name `own` as the next owner.
    pub(super) fn adopt(&mut self, now: Time, own: PeerId, version: Version, record: &Record, content: Content) {
        let before = (self.owner(), self.locked);
        (self.version, self.locked, self.was_last_owner) = (version, record.locked && version.is_owners, false);
        self.custody = version.owner.map_or(Custody::Nobody(now), |owner| Custody::Other(owner, now + VOUCH_TIMEOUT));
        self.endorsement.clone_from(&record.endorsement);
        self.set_content(content);
        if version.owner == Some(own) {
            self.take(now, own, version.epoch);
        }
        self.has_changed |= before != (self.owner(), self.locked);
    }

    /// The store holds `stored`, which is of this creation.
    pub(super) fn note_stored(&mut self, stored: Content) {
        self.stored = Some(stored);
        self.set_content(self.content.clone());
    }

    /// Gives up a lost owner's last edits if they are out of sight and no heir has come to save them.
    pub(super) fn drop_stray_edits(&mut self, now: Time) {
        let is_abandoned = matches!(self.custody, Custody::Nobody(since) if now >= since + HEIR_TIMEOUT);
        let is_stray = is_abandoned && self.entered_at.is_none() && !self.is_unsaved();
        if let Some(stored) = self.stored.as_ref().filter(|stored| is_stray && stored.runs != self.content.runs) {
            self.endorsement = None;
            self.set_content(stored.clone());
        }
    }

    /// Its owner still says that it owns it, or does not.
    pub(super) fn note_vouching(&mut self, now: Time, is_vouched: bool) {
        match &mut self.custody {
            Custody::Other(_, until) if is_vouched && self.version.is_owners => *until = now + VOUCH_TIMEOUT / 2,
            Custody::Other(_, until) if now >= *until => self.orphan(now),
            _ => {}
        }
    }

    pub(super) fn orphan(&mut self, now: Time) {
        (self.custody, self.locked, self.has_changed) = (Custody::Nobody(now), false, true);
    }

    /// Makes this peer the owner, in `epoch`.
    pub(super) fn take(&mut self, now: Time, own: PeerId, epoch: u64) {
        self.version = Version { epoch, owner: Some(own), is_owners: true, serial: u32::MAX, edits: 0 };
        let (unpublished, never) = (Unpublished::Record, Time::ZERO);
        let tenure =
            Tenure { since: now, unpublished, edited_at: never, published_at: never, signed_at: never, has_run: false };
        (self.custody, self.locked, self.has_changed) = (Custody::Own(tenure), false, true);
    }

    /// Takes an object that has no owner. One that only the store has known starts at epoch 0, which any other outranks.
    pub(super) fn inherit(&mut self, now: Time, own: PeerId) {
        self.take(now, own, self.version.epoch + u64::from(self.has_had_owner()));
    }

    /// An owner that uses an object leaves epoch 0, so that a newcomer who has not heard of it yet cannot displace it.
    pub(super) fn assert_ownership(&mut self) {
        if self.version.epoch == 0 {
            self.version.epoch = 1;
            self.mark(Unpublished::Record);
        }
    }

    /// Ends this peer's tenure, in favour of `heir` or of nobody.
    pub(super) fn pass_on(&mut self, now: Time, heir: Option<PeerId>) {
        self.version = Version { epoch: self.version.epoch + 1, owner: heir, ..Version::default() };
        self.custody = heir.map_or(Custody::Nobody(now), |heir| Custody::Other(heir, now + VOUCH_TIMEOUT));
        (self.locked, self.was_last_owner, self.has_changed) = (false, true, true);
    }

    pub(super) fn set_locked(&mut self, locked: bool) {
        if self.locked != locked {
            (self.locked, self.has_changed) = (locked, true);
            self.mark(Unpublished::Record);
        }
    }

    /// The owner's change. `new_run` names the run if this is the first.
    pub(super) fn edit(&mut self, now: Time, mut content: Content, new_run: impl FnOnce() -> u32) {
        let Custody::Own(tenure) = &mut self.custody else { return };
        if content == self.content {
            return;
        }
        let has_run = std::mem::replace(&mut tenure.has_run, true);
        let is_motion = has_run && content.state == self.content.state;
        match content.runs.last_mut() {
            Some(run) if has_run => run.edits = run.edits.saturating_add(1),
            _ => content.runs.push(Run { name: new_run(), edits: 1 }),
        }
        if content.runs.len() > MAX_RUNS {
            // The store's copy is most likely from the oldest runs, if an outage lost its answer, or else from the newest.
            content.runs.remove(2);
        }
        tenure.edited_at = now;
        (self.content, self.has_changed) = (content, true);
        self.mark(if is_motion { Unpublished::Motion } else { Unpublished::Record });
    }

    pub(super) fn mark(&mut self, news: Unpublished) {
        if let Some(tenure) = self.tenure().filter(|tenure| tenure.unpublished < news) {
            tenure.unpublished = news;
        }
    }

    /// As it stands, for this peer to number and sign.
    pub(super) fn record(&self) -> Record {
        let (content, endorsement) = (self.content.clone(), self.endorsement.clone());
        Record {
            serial: 0,
            content,
            epoch: self.epoch(),
            owner: self.owner(),
            locked: self.locked,
            removed_at: None,
            endorsement,
        }
    }

    pub(super) fn to_object(&self, world: &World) -> Object {
        let Content { id, creator, persistent, at, pose, state, .. } = self.content.clone();
        let (position, owner) = (position_of(world, at), self.owner());
        Object { id, position, pose, state, owner, creator, persistent, locked: self.locked }
    }

    /// What the application has to be told, as seen from `view`. With `None` nothing is in sight.
    pub(super) fn poll_sight(&mut self, now: Time, world: &World, view: Option<Viewpoint>) -> Option<ObjectEvent> {
        let (was_seen, has_changed) = (self.entered_at.is_some(), std::mem::take(&mut self.has_changed));
        let is_seen = view.is_some_and(|view| view.sees(self.content.at, was_seen));
        self.entered_at = is_seen.then(|| self.entered_at.unwrap_or(now));
        let event = match (was_seen, is_seen) {
            (false, true) => ObjectEvent::Enter,
            (true, true) if has_changed => ObjectEvent::Update,
            (true, false) => ObjectEvent::Exit,
            _ => return None,
        };
        Some(event(self.to_object(world)))
    }

    fn set_content(&mut self, mut content: Content) {
        match &self.stored {
            Some(stored) if content.descends_from(stored) => {
                content.revision = content.revision.max(stored.revision);
                let saved =
                    stored.runs.last().and_then(|saved| content.runs.iter().position(|run| run.name == saved.name));
                content.runs.drain(..saved.unwrap_or(0));
            }
            Some(stored) => {
                (content, self.endorsement) = (stored.clone(), None);
                if let Custody::Own(tenure) = &mut self.custody {
                    (tenure.has_run, tenure.unpublished) = (false, Unpublished::Record);
                }
            }
            None => {}
        }
        if content.state == self.content.state {
            // Applications keep a decoded state for as long as it is the same bytes in memory.
            content.state = self.content.state.clone();
        }
        self.has_changed |=
            (content.at, &content.pose, &content.state) != (self.content.at, &self.content.pose, &self.content.state);
        self.content = content;
    }
}
