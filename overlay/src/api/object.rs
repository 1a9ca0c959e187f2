//! Things in the world, as an application sees them.

use std::sync::Arc;

use thiserror::Error;

use crate::{MoveError, PeerId, Position, limits};

/// A thing in the world, as this peer knows it.
#[derive(Debug, Clone, PartialEq)]
pub struct Object {
    /// Its name.
    pub id: Arc<str>,
    /// Its newest known position.
    pub position: Position,
    /// The bytes that travel with its position.
    pub pose: Vec<u8>,
    /// What changes rarely.
    pub state: Option<Arc<[u8]>>,
    /// The one peer that may change it. `None` for the moment between two owners.
    pub owner: Option<PeerId>,
    /// The subject of the peer that created it, or else that peer's id. Empty if the operator did.
    pub creator: Arc<str>,
    /// Whether the loader stores it.
    pub persistent: bool,
    /// Whether its owner refuses claims.
    pub locked: bool,
}

/// An object to create.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct NewObject {
    /// Without one, it gets a random one.
    pub id: Option<String>,
    /// Where it lies.
    pub position: Position,
    /// Its first pose.
    pub pose: Vec<u8>,
    /// Its first state.
    pub state: Option<Arc<[u8]>>,
    /// Whether the loader is to store it.
    pub persistent: bool,
    /// Whether its creator refuses claims.
    pub locked: bool,
}

/// What to change in an object. `None` keeps what is there.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ObjectChange {
    /// Where it lies.
    pub position: Option<Position>,
    /// Its pose.
    pub pose: Option<Vec<u8>>,
    /// Its state.
    pub state: Option<Arc<[u8]>>,
    /// Whether its owner refuses claims.
    pub locked: Option<bool>,
}

/// Names a create, claim, save or remove until its [`ObjectEvent::Done`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectRequest(pub u32);

/// News of objects.
#[derive(Debug, Clone, PartialEq)]
pub enum ObjectEvent {
    /// One came into the AOI.
    Enter(Object),
    /// A nearby one changed, in its owner too.
    Update(Object),
    /// One left the AOI, or was removed.
    Exit(Object),
    /// The one outcome of a request, with the object as it then is or last was.
    Done(ObjectRequest, Result<Object, ObjectError>),
}

/// Why something could not be done with an object.
#[derive(Debug, Clone, PartialEq, Error)]
#[non_exhaustive]
pub enum ObjectError {
    /// The id is empty or too long.
    #[error("an object's id must be 1 to {max} bytes long", max = limits::MAX_OBJECT_ID)]
    BadId,
    /// The position or the pose does not fit.
    #[error(transparent)]
    Placement(#[from] MoveError),
    /// The state is too long.
    #[error("a state of {0} bytes is over the limit of {max}", max = limits::MAX_STATE)]
    StateTooLarge(usize),
    /// This peer knows no such object near it. It may have been removed.
    #[error("no such object is nearby")]
    NotNearby,
    /// Another peer has locked it. Try again once it is unlocked, or that peer has gone.
    #[error("another peer holds that object locked")]
    Held,
    /// Only the owner may do that. Claim it first.
    #[error("this peer does not own that object; claim it first")]
    NotOwner,
    /// The world has `objects_open = false`.
    #[error("in this world only its creator may change or remove an object")]
    Forbidden,
    /// There are too many. Remove some, or raise the limit.
    #[error(transparent)]
    Limit(#[from] ObjectLimit),
    /// The store did not confirm it.
    #[error(transparent)]
    Unsaved(#[from] Unsaved),
    /// The owner did not answer a claim. Try again.
    #[error("the object's owner did not answer")]
    NoAnswer,
    /// The world runs a baseline.
    #[error("only a world that runs cover-plus has objects")]
    Unsupported,
    /// The peer has left the world. Join again.
    #[error("this peer has left the world")]
    Closed,
}

/// The limit that a request is past.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Error)]
#[non_exhaustive]
pub enum ObjectLimit {
    /// The world's `max_stored_objects`, which is 0 until its operator raises it.
    #[error("this world stores at most {0} objects (max_stored_objects)")]
    Stored(u32),
    /// The world's `max_objects_each`.
    #[error("one creator may have at most {0} objects in this world (max_objects_each)")]
    Each(u32),
    /// What one peer can own, know or have under way at once.
    #[error("this peer already owns, knows or waits for as many objects as it can")]
    Peer,
}

/// Why the store did not confirm a change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Error)]
#[non_exhaustive]
pub enum Unsaved {
    /// Create it with `persistent`.
    #[error("that object is not persistent")]
    NotPersistent,
    /// The change may still have been stored.
    #[error("the loader did not confirm that in time")]
    NoAnswer,
    /// The operator has to look at the loader's log.
    #[error("the loader cannot write to its store: the disk is full, or the file is damaged")]
    StoreFailed,
    /// The object now shows the stored version.
    #[error("another version of that object was stored first")]
    Overruled,
}
