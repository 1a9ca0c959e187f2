//! A small live world whose traffic the fuzzer rewrites in flight.
//!
//! Random bytes would rarely get past a decoder. Edits of real packets do, and reach the code that acts on them.

mod loader;
mod objects;
mod script;
mod tamperer;
mod tampering;

use std::time::Duration;

use arbitrary::Unstructured;
use nearmesh_lobby::LobbyOutput;
use nearmesh_overlay::{Method, NewObject, Time, World};
use nearmesh_rig::Rig;

use crate::{
    script::{MAX_PEERS, Step},
    tamperer::Tamperer,
};

const MAX_STEPS: usize = 20;
const LATENCY: Duration = Duration::from_millis(10);
const WARM_UP: Duration = Duration::from_millis(300);
/// Long enough for the first timers that a bad message may have set.
const COOL_DOWN: Duration = Duration::from_millis(600);

/// Whose incoming bytes are rewritten.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Victim {
    /// Packets on links, with their parcels and signaling, and frames from the loader.
    Peers,
    /// Frames from peers, with their reports.
    Loader,
}

/// What the lobby told its monitor.
pub struct Outcome {
    pub world: World,
    pub news: Vec<(Time, LobbyOutput)>,
}

/// Plays the script that `input` spells. Its first byte picks the method, how hard peers are to link, and whether objects are open.
pub fn play(input: &[u8], victim: Victim) -> Outcome {
    let mut input = Unstructured::new(input);
    let setting: u8 = input.arbitrary().unwrap_or_default();
    let mut world = World::default();
    // So few avatars split a region only when a supernode may have one. Most scripts go to the default method.
    (world.size, world.mnua) = (128.0, 1);
    world.method = Method::ALL.get(usize::from(setting % 8)).copied().unwrap_or_default();

    let mut rig = Rig::new(world.clone(), LATENCY, Tamperer::new(victim));
    rig.restart_loader_as(loader::lobby(world.clone(), 0, setting < 128));
    // Some pairs cannot link, so that relays are used.
    let pairs = (0..MAX_PEERS).flat_map(|one| (0..one).map(move |other| (one, other)));
    for (one, other) in pairs.filter(|(one, other)| one + other < usize::from(setting / 8 % 4)) {
        rig.set_blocked(one, other, true);
    }
    (0..3).for_each(|_| loader::join(&mut rig));
    rig.run(WARM_UP);
    // Objects to start with, so that short inputs reach their frames.
    for (peer, id) in [(0, None), (1, Some("0".into()))] {
        let new = |position| NewObject { persistent: id.is_some(), id, position, ..NewObject::default() };
        _ = rig.with_peer(peer, |peer, now| peer.create_object(now, new(peer.position())));
    }
    for _ in 0..MAX_STEPS {
        let Some(step) = (!input.is_empty()).then(|| input.arbitrary::<Step>().ok()).flatten() else { break };
        step.play(&mut rig);
        inspect(&rig);
    }
    rig.run(COOL_DOWN);
    inspect(&rig);
    Outcome { world, news: rig.into_lobby_news() }
}

/// Reads all that an application can.
fn inspect(rig: &Rig<Tamperer>) {
    for peer in rig.peers() {
        let _ = (peer.stats(rig.now()), peer.insight());
        for object in peer.nearby_objects() {
            assert!(
                peer.world().is_some_and(|world| world.check_position(object.position).is_ok()),
                "an object is outside"
            );
        }
        for avatar in peer.nearby(rig.now()) {
            assert!(avatar.position.distance(peer.position()).is_finite(), "an application is handed NaN");
        }
    }
}
