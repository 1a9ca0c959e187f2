//! What an application can do with a few objects.

use arbitrary::Arbitrary;
use nearmesh_overlay::{NewObject, ObjectChange, Peer, Time};

const IDS: u8 = 3;

#[derive(Arbitrary)]
pub(crate) enum ObjectVerb {
    Create { persistent: bool, locked: bool },
    Claim { locked: bool },
    Update { pose: u8, state: Option<u8>, locked: Option<bool> },
    Save,
    Remove,
}

impl ObjectVerb {
    pub(crate) fn play(self, peer: &mut Peer, now: Time, id: u8) {
        let (id, position) = ((id % IDS).to_string(), peer.position());
        match self {
            Self::Create { persistent, locked } => {
                _ = peer.create_object(
                    now,
                    NewObject { id: Some(id), position, persistent, locked, ..NewObject::default() },
                );
            }
            Self::Claim { locked } => _ = peer.claim_object(now, &id, locked),
            Self::Update { pose, state, locked } => {
                let state = state.map(|state| [state].into());
                _ = peer.update_object(
                    now,
                    &id,
                    ObjectChange { position: Some(position), pose: Some(vec![pose]), state, locked },
                );
            }
            Self::Save => _ = peer.save_object(now, &id),
            Self::Remove => _ = peer.remove_object(now, &id),
        }
    }
}
