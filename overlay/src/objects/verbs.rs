//! What an application does with objects. Each is checked here, and carried out by a request.

use std::sync::Arc;

use rand::RngExt;

use super::{Objects, Surroundings, replica::Replica, requests::Work};
use crate::{
    MoveError, NewObject, Object, ObjectChange, ObjectError, ObjectRequest, Time, Unsaved, World,
    limits::{MAX_OBJECT_ID, MAX_POSE},
    wire::store::{Content, LARGEST_STATE, spot_of},
};

impl Objects {
    /// Those that have entered and not exited.
    pub(crate) fn nearby(&self, world: &World) -> Vec<Object> {
        self.table
            .iter()
            .filter(|replica| replica.entered_at().is_some())
            .map(|replica| replica.to_object(world))
            .collect()
    }

    /// One that is nearby, or that this peer owns.
    pub(crate) fn get(&self, world: &World, id: &str) -> Option<Object> {
        let replica =
            self.table.get(&id.into()).filter(|replica| replica.entered_at().is_some() || replica.is_own())?;
        Some(replica.to_object(world))
    }

    pub(crate) fn create(&mut self, cx: &mut Surroundings, new: NewObject) -> Result<ObjectRequest, ObjectError> {
        let NewObject { id, position, pose, state, persistent, locked } = new;
        let is_named = id.is_some();
        let id: Arc<str> = id.unwrap_or_else(|| format!("{:016x}", cx.rng.random::<u64>())).into();
        if !(1..=MAX_OBJECT_ID).contains(&id.len()) {
            return Err(ObjectError::BadId);
        }
        let (creator, born, revision) = (cx.creator_name(), Time::ZERO, Time::ZERO);
        let blank = Content {
            id,
            born,
            creator,
            persistent,
            at: [0; 3],
            pose: Vec::new(),
            state: None,
            revision,
            runs: Vec::new(),
        };
        let change = ObjectChange { position: Some(position), pose: Some(pose), state, locked: None };
        let content = changed(cx.presence.world(), blank, change)?;
        self.request(cx, Work::Create { is_named, locked }, content)
    }

    /// With `locked`, the object is locked from the moment that it is this peer's.
    pub(crate) fn claim(
        &mut self,
        cx: &mut Surroundings,
        id: &str,
        locked: bool,
    ) -> Result<ObjectRequest, ObjectError> {
        let content = self.at_hand(cx, id)?.content().clone();
        self.request(cx, Work::Claim { locked }, content)
    }

    pub(crate) fn update(&mut self, cx: &mut Surroundings, id: &str, change: ObjectChange) -> Result<(), ObjectError> {
        let (locked, old) = (change.locked, self.owned(cx, id)?.content().clone());
        let content = changed(cx.presence.world(), old, change)?;
        self.table.change(cx, &content.id, &mut |cx, replica| {
            replica.assert_ownership();
            replica.edit(cx.now, content.clone(), || cx.rng.random());
            replica.set_locked(locked.unwrap_or(replica.is_locked()));
        });
        self.publish_one(cx, &content.id);
        Ok(())
    }

    pub(crate) fn save(&mut self, cx: &mut Surroundings, id: &str) -> Result<ObjectRequest, ObjectError> {
        let content = self.owned(cx, id)?.content().clone();
        if !content.persistent {
            return Err(Unsaved::NotPersistent.into());
        }
        self.request(cx, Work::Save, content)
    }

    pub(crate) fn remove(&mut self, cx: &mut Surroundings, id: &str) -> Result<ObjectRequest, ObjectError> {
        let replica = self.at_hand(cx, id)?;
        if replica.is_locked() && !replica.is_own() {
            return Err(ObjectError::Held);
        }
        let content = replica.content().clone();
        self.request(cx, Work::Remove, content)
    }

    fn request(&mut self, cx: &mut Surroundings, work: Work, content: Content) -> Result<ObjectRequest, ObjectError> {
        self.schedule.step_by(cx.now);
        self.requests.add(cx.now, work, content)
    }

    /// An object that is near enough, and that the world lets this peer change.
    fn at_hand(&self, cx: &Surroundings, id: &str) -> Result<&Replica, ObjectError> {
        let is_near = |replica: &&Replica| replica.is_own() || cx.view.reaches(replica.content().at);
        let replica = self.table.get(&id.into()).filter(is_near).ok_or(ObjectError::NotNearby)?;
        let may_change = self.store.rules().open || replica.content().creator == cx.creator_name();
        if may_change { Ok(replica) } else { Err(ObjectError::Forbidden) }
    }

    fn owned(&self, cx: &Surroundings, id: &str) -> Result<&Replica, ObjectError> {
        Some(self.at_hand(cx, id)?).filter(|replica| replica.is_own()).ok_or(ObjectError::NotOwner)
    }
}

fn changed(world: &World, mut content: Content, change: ObjectChange) -> Result<Content, ObjectError> {
    if let Some(position) = change.position {
        world.check_position(position)?;
        content.at = spot_of(world, position);
    }
    (content.pose, content.state) = (change.pose.unwrap_or(content.pose), change.state.or(content.state));
    match (content.pose.len(), content.state.as_ref().map_or(0, |state| state.len())) {
        (pose, _) if pose > MAX_POSE => Err(MoveError::PoseTooLarge(pose).into()),
        (_, state) if state > LARGEST_STATE => Err(ObjectError::StateTooLarge(state - 1)),
        _ => Ok(content),
    }
}
