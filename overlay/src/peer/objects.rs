//! Objects: the application's verbs, and what the layer is lent.

use super::Peer;
use crate::{
    NewObject, Object, ObjectChange, ObjectError, ObjectRequest, Time, Unsaved,
    objects::{Objects, Surroundings},
    wire::Flag,
};

impl Peer {
    /// The objects that have entered and not exited.
    pub fn nearby_objects(&self) -> Vec<Object> {
        self.objects.nearby(self.presence.world())
    }

    /// One of them, or one that this peer owns.
    pub fn object(&self, id: &str) -> Option<Object> {
        self.objects.get(self.presence.world(), id)
    }

    /// Creates an object, or finds the one that has its id. One [`ObjectEvent::Done`](crate::ObjectEvent::Done) follows, as
    /// for each request. For a persistent one that comes once it is on disk.
    pub fn create_object(&mut self, now: Time, new: NewObject) -> Result<ObjectRequest, ObjectError> {
        self.begin_verb(now)?;
        self.with_objects(|objects, cx| objects.create(cx, new))
    }

    /// Asks to own a nearby object. With `locked`, it is locked from the moment that it is this peer's.
    pub fn claim_object(&mut self, now: Time, id: &str, locked: bool) -> Result<ObjectRequest, ObjectError> {
        self.begin_verb(now)?;
        self.with_objects(|objects, cx| objects.claim(cx, id, locked))
    }

    /// Changes an object that this peer owns. At most 20 changes a second are sent, and always the last.
    pub fn update_object(&mut self, now: Time, id: &str, change: ObjectChange) -> Result<(), ObjectError> {
        self.begin_verb(now)?;
        self.with_objects(|objects, cx| objects.update(cx, id, change))
    }

    /// Has the newest version of an own, persistent object written to disk.
    pub fn save_object(&mut self, now: Time, id: &str) -> Result<ObjectRequest, ObjectError> {
        self.begin_verb(now)?;
        self.with_objects(|objects, cx| objects.save(cx, id))
    }

    /// Removes a nearby object, unless another peer has locked it. A persistent one goes once that is on disk.
    pub fn remove_object(&mut self, now: Time, id: &str) -> Result<ObjectRequest, ObjectError> {
        self.begin_verb(now)?;
        self.with_objects(|objects, cx| objects.remove(cx, id))
    }

    /// Whether it is in a world whose method has objects.
    pub(super) fn has_objects(&self) -> bool {
        self.discovery.is_some() && self.presence.policy().has_feeds
    }

    pub(super) fn with_objects<T>(&mut self, act: impl FnOnce(&mut Objects, &mut Surroundings) -> T) -> T {
        let (objects, mut cx) = self.lend();
        act(objects, &mut cx)
    }

    #[inline]
    pub(super) fn serve_objects(&mut self) {
        if self.objects.poll_timeout() <= self.now && self.has_objects() {
            self.with_objects(Objects::handle_timeout);
            let [is_wide, is_keeper] = self.objects.flags(self.now);
            self.presence.announce_flag(Flag::Wide, is_wide);
            self.presence.announce_flag(Flag::Keeper, is_keeper);
        }
    }

    pub(super) fn review_objects_soon(&mut self) {
        if self.has_objects() {
            self.objects.review_soon(self.now);
        }
    }

    pub(super) fn drop_objects(&mut self) {
        let error = if self.liveness.is_closed() { ObjectError::Closed } else { Unsaved::NoAnswer.into() };
        self.with_objects(|objects, cx| objects.clear(cx, &error));
    }

    #[inline(never)]
    fn lend(&mut self) -> (&mut Objects, Surroundings<'_>) {
        let Self { objects, presence, transport, identity, session, refusals, rng, .. } = self;
        (objects, Surroundings::new(self.now, presence, transport, identity, session, refusals, rng))
    }

    fn begin_verb(&mut self, now: Time) -> Result<(), ObjectError> {
        self.begin(now);
        match &self.discovery {
            _ if self.liveness.is_closed() => Err(ObjectError::Closed),
            Some(_) if self.has_objects() => Ok(()),
            Some(_) => Err(ObjectError::Unsupported),
            None => Err(ObjectError::NoAnswer),
        }
    }
}
