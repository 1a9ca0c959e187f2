//! What the fuzzer can make happen.

use std::time::Duration;

use arbitrary::Arbitrary;
use nearmesh_overlay::{Delivery, Peer, Position};
use nearmesh_rig::Rig;

use crate::{
    loader::{Operation, join, lobby},
    objects::ObjectVerb,
    tamperer::Tamperer,
    tampering::Tampering,
};

pub(crate) const MAX_PEERS: usize = 6;

#[derive(Arbitrary)]
pub(crate) enum Step {
    Wait(u8),
    Join,
    Leave { peer: u8 },
    Move { peer: u8, x: u8, y: u8, aoi: u8 },
    SetState { peer: u8, length: u8 },
    Send { peer: u8, length: u16, reliable: bool },
    Lag { peer: u8 },
    CutLink(u8),
    RestartLoader,
    Tamper(Tampering),
    Object { peer: u8, id: u8, verb: ObjectVerb },
    Multicast { peer: u8, length: u8, reliable: bool },
    AskDirectory { peer: u8 },
    Operate(Operation),
}

impl Step {
    pub(crate) fn play(self, rig: &mut Rig<Tamperer>) {
        let count = rig.peers().len();
        let index = |choice: u8| usize::from(choice) % count;
        match self {
            Self::Wait(ticks) => rig.run(Duration::from_millis(8) * ticks.into()),
            Self::Join if count < MAX_PEERS => join(rig),
            Self::Join => {}
            Self::Leave { peer } => rig.with_peer(index(peer), Peer::leave),
            Self::Move { peer, x, y, aoi } => rig.with_peer(index(peer), |peer, now| {
                _ = peer.move_to(now, Position::new(f64::from(x) / 2.0, f64::from(y) / 2.0, 0.0), &[x, y]);
                _ = peer.set_aoi(now, aoi.into());
            }),
            Self::SetState { peer, length } => {
                _ = rig.with_peer(index(peer), |peer, now| peer.set_state(now, &vec![1; length.into()]));
            }
            Self::Send { peer, length, reliable } => rig.with_peer(index(peer), |peer, now| {
                let delivery = if reliable { Delivery::Reliable } else { Delivery::Unreliable };
                for avatar in peer.nearby(now) {
                    _ = peer.send(now, avatar.id, vec![2; usize::from(length) / 4].into(), delivery);
                }
            }),
            Self::Lag { peer } => rig.with_peer(index(peer), |peer, now| peer.handle_lag(now, Duration::from_secs(1))),
            Self::CutLink(pair) => rig.cut(index(pair % 16), index(pair / 16)),
            Self::RestartLoader => {
                let (world, key) = rig.with_lobby(|lobby, now| (lobby.world().clone(), now.as_micros() as u8));
                rig.restart_loader_as(lobby(world, key, true));
            }
            Self::Object { peer, id, verb } => rig.with_peer(index(peer), |peer, now| verb.play(peer, now, id)),
            Self::Multicast { peer, length, reliable } => {
                let delivery = if reliable { Delivery::Reliable } else { Delivery::Unreliable };
                _ = rig
                    .with_peer(index(peer), |peer, now| peer.multicast(now, vec![3; length.into()].into(), delivery));
            }
            Self::AskDirectory { peer } => {
                let to = rig.peer(index(peer / 8)).id();
                rig.with_peer(index(peer), |peer, now| {
                    _ = (peer.online(now, None, 10), peer.find(now, "0"));
                    _ = peer.send_far(now, to, [4].into(), Delivery::Reliable);
                });
            }
            Self::Operate(operation) => operation.play(rig),
            Self::Tamper(tampering) => rig.tap().add(tampering),
        }
        rig.run(Duration::from_millis(20));
    }
}
