//! A thing in the world, and the arguments that create and change one.

use std::sync::Arc;

use nearmesh_overlay as overlay;

use crate::{Data, PeerId, Position};

/// A shared object, as this peer knows it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Object {
    /// Its name.
    pub id: Arc<str>,
    /// Its newest known position.
    pub position: Position,
    /// The bytes that travel with its position.
    pub pose: Vec<u8>,
    /// What changes rarely. A stranger may have set it.
    pub state: Option<Data>,
    /// The one peer that may change it. `None` for the moment between two owners.
    pub owner: Option<PeerId>,
    /// The subject of the peer that created it, or else that peer's id. Empty if the operator did.
    pub creator: Arc<str>,
    /// Whether the loader stores it.
    pub persistent: bool,
    /// Whether its owner refuses claims.
    pub locked: bool,
}

impl Object {
    pub(crate) fn new(object: overlay::Object) -> Self {
        let overlay::Object { id, position, pose, state, owner, creator, persistent, locked } = object;
        Self { id, position, pose, state: Data::state(state), owner, creator, persistent, locked }
    }
}

/// What [`Objects::create`](crate::Objects::create) is to make.
#[derive(Debug, Clone)]
#[must_use]
pub struct NewObject(pub(crate) overlay::NewObject);

impl NewObject {
    /// An object at `position`, with a random id, that lasts while someone is near it.
    pub fn at(position: Position) -> Self {
        Self(overlay::NewObject { position, ..Default::default() })
    }

    /// Its name, of up to [`MAX_OBJECT_ID`](crate::MAX_OBJECT_ID) bytes. If one has it already, that is the outcome.
    pub fn id(mut self, id: impl Into<String>) -> Self {
        self.0.id = Some(id.into());
        self
    }

    /// Up to [`MAX_POSE`](crate::MAX_POSE) bytes that travel with its position.
    pub fn pose(mut self, pose: impl Into<Vec<u8>>) -> Self {
        self.0.pose = pose.into();
        self
    }

    /// Its first state, of up to [`MAX_STATE`](crate::MAX_STATE) bytes.
    pub fn state(mut self, state: impl Into<Data>) -> Self {
        self.0.state = Some(state.into().bytes);
        self
    }

    /// Whether the loader is to store it, which the world's `max_stored_objects` must allow. Default `false`.
    pub fn persistent(mut self, persistent: bool) -> Self {
        self.0.persistent = persistent;
        self
    }

    /// Whether others are refused when they claim or remove it, for as long as this peer owns it. Default `false`.
    pub fn locked(mut self, locked: bool) -> Self {
        self.0.locked = locked;
        self
    }
}

/// What [`Objects::update`](crate::Objects::update) is to change. All else stays.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct ObjectChange(pub(crate) overlay::ObjectChange);

impl ObjectChange {
    /// No change yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Moves it.
    pub fn position(mut self, position: Position) -> Self {
        self.0.position = Some(position);
        self
    }

    /// Replaces its pose.
    pub fn pose(mut self, pose: impl Into<Vec<u8>>) -> Self {
        self.0.pose = Some(pose.into());
        self
    }

    /// Replaces its state.
    pub fn state(mut self, state: impl Into<Data>) -> Self {
        self.0.state = Some(state.into().bytes);
        self
    }

    /// Locks or unlocks it.
    pub fn locked(mut self, locked: bool) -> Self {
        self.0.locked = Some(locked);
        self
    }
}
