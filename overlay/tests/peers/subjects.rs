//! Worlds in which a peer's token is its subject.

use nearmesh_lobby::{Admitted, Host, Lobby, LobbyLimits};
use nearmesh_rig::Tap;

use super::*;

struct TokenIsSubject;

impl Host for TokenIsSubject {
    fn admit(&self, token: Option<&str>) -> Result<Admitted, String> {
        Ok(Admitted { subject: token.map(Into::into), claims: None })
    }
}

pub(super) fn lobby(world: World, limits: LobbyLimits) -> Lobby {
    Lobby::new(world, [7; 32], [0; 32]).with_limits(limits).with_host(TokenIsSubject)
}

pub(super) fn join_at(rig: &mut Rig<impl Tap>, subject: &str, x: f64) {
    let position = Some(Position::new(x, 5.0, 0.0));
    rig.join(Settings { position, token: Some(subject.into()), ..Settings::default() });
}
