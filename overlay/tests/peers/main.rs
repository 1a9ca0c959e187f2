//! A few whole peers and a lobby with no delay between them.

mod answers;
mod arrival;
mod breaks;
mod capabilities;
mod claims;
mod directory;
mod links;
mod moderation;
mod overload;
mod strangers;
mod subjects;

use std::time::Duration;

use nearmesh_overlay::{Avatar, Event, Position, Settings, World};
use nearmesh_rig::Rig;

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// Peers in sight of each other, all linked.
fn linked(count: u8) -> Rig {
    let mut rig = Rig::new(World::default(), Duration::ZERO, ());
    for x in 1..=count {
        rig.join(Settings { position: Some(Position::new(x.into(), 5.0, 0.0)), ..Settings::default() });
        rig.run(ms(3000));
    }
    assert!(is_whole(&rig));
    rig
}

/// Three peers, of which the first and the last see each other through the one between them.
fn relayed() -> Rig {
    let mut rig = linked(3);
    rig.set_blocked(0, 2, true);
    rig.cut(0, 2);
    rig.run(ms(500));
    assert!(!seen(&rig, 0, 2).unwrap().direct);
    rig
}

/// Whether all see each other over direct links, and hold no other connection.
fn is_whole(rig: &Rig) -> bool {
    let others = rig.peers().len() - 1;
    rig.link_ends() == others * (others + 1) && rig.peers().all(|peer| peer.stats(rig.now()).direct as usize == others)
}

fn seen(rig: &Rig, viewer: usize, subject: usize) -> Option<Avatar> {
    rig.peer(viewer).avatar(rig.now(), rig.peer(subject).id())
}

fn exits(rig: &Rig) -> usize {
    (0..rig.peers().len()).flat_map(|index| rig.events(index)).filter(|event| matches!(event, Event::Exit(_))).count()
}
