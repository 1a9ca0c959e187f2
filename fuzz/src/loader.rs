//! A loader with every feature on, and what its operator can do.

use arbitrary::Arbitrary;
use nearmesh_lobby::{Admitted, Host, Lobby, LobbyLimits, ObjectStore};
use nearmesh_overlay::{Settings, World, store::ObjectRules};
use nearmesh_rig::Rig;

use crate::tamperer::Tamperer;

/// A token is its own subject.
struct Trusting;

impl Host for Trusting {
    fn admit(&self, token: Option<&str>) -> Result<Admitted, String> {
        Ok(Admitted { subject: token.map(Into::into), claims: None })
    }
}

pub(crate) fn lobby(world: World, key: u8, open: bool) -> Lobby {
    let mut limits = LobbyLimits::default();
    limits.directory = true;
    let objects = ObjectStore::new(world.clone(), ObjectRules { max_stored: 10, max_each: 2, open }, Some(Vec::new()));
    Lobby::new(world, [key; 32], [0; 32]).with_limits(limits).with_host(Trusting).with_objects(objects)
}

/// Each peer's subject is its index.
pub(crate) fn join(rig: &mut Rig<Tamperer>) {
    let token = Some(rig.peers().len().to_string());
    rig.join(Settings { token, ..Settings::default() });
}

#[derive(Arbitrary)]
pub(crate) enum Operation {
    Kick(u8),
    Ban(u8),
    Unban(u8),
    Announce,
    /// Orders then reach that peer over links.
    CutOff(u8),
}

impl Operation {
    pub(crate) fn play(self, rig: &mut Rig<Tamperer>) {
        let count = rig.peers().len();
        let index = |choice: u8| usize::from(choice) % count;
        match self {
            Self::Kick(peer) => {
                let id = rig.peer(index(peer)).id();
                _ = rig.with_lobby(|lobby, now| lobby.kick(now, id));
            }
            Self::Ban(peer) => _ = rig.with_lobby(|lobby, now| lobby.ban(now, &index(peer).to_string())),
            Self::Unban(peer) => _ = rig.with_lobby(|lobby, now| lobby.unban(now, &index(peer).to_string())),
            Self::Announce => _ = rig.with_lobby(|lobby, now| lobby.announce(now, b"{}")),
            Self::CutOff(peer) => rig.set_off_loader(index(peer), true),
        }
    }
}
