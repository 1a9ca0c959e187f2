use std::{iter, time::Duration};

use super::{SightChange::*, testing::Fixture, *};
use crate::{
    LinkPurpose,
    timing::CONTACT_TIMEOUT,
    transport::{SignalPath, testing::id},
    wire::{Control, Interest, Subscription},
};

impl Fixture {
    /// What the application has been told since the last call, each with the avatar's x.
    fn sightings(&mut self) -> Vec<(SightChange, f64)> {
        let events = iter::from_fn(|| self.presence.poll_event());
        let sighting = |event| match event {
            PresenceEvent::Sight(change, sighting) => Some((change, sighting.avatar.position.x)),
            _ => None,
        };
        events.filter_map(sighting).collect()
    }

    fn subscribe(&mut self, from: u8, avatar: u8, max_hops: u8) {
        let subscription = Subscription { id: id(avatar), max_hops, interest: Interest::Relay, referral: None };
        let slot = self.transport.slot(from);
        self.act(|presence, net| presence.handle_subscription(net, slot, subscription));
    }

    fn tick_after(&mut self, elapsed: Duration) {
        self.now += elapsed;
        self.act(|presence, net| presence.tick(net, elapsed));
    }
}

#[test]
fn an_avatar_enters_at_the_aoi_and_exits_a_little_beyond_it() {
    let mut peer = Fixture::linked_to(&[1]);
    peer.meet(1, 1, 12.0);
    (2..).zip([10.1, 10.0, 10.2, 10.4, 10.2]).for_each(|(version, x)| peer.update(1, 1, version, x));
    assert_eq!(peer.sightings(), [(Enter, 10.0), (Update, 10.2), (Exit, 10.4)]);
}

#[test]
fn an_avatar_that_misses_two_heartbeats_exits() {
    let mut peer = Fixture::linked_to(&[1]);
    peer.meet(1, 1, 5.0);
    peer.tick_after(CONTACT_TIMEOUT - Duration::from_millis(100));
    assert_eq!(peer.sightings(), [(Enter, 5.0)]);
    peer.tick_after(Duration::from_millis(200));
    assert_eq!(peer.sightings(), [(Exit, 5.0)]);
}

#[test]
fn a_relay_passes_updates_to_its_subscribers_within_their_hop_limits() {
    let mut peer = Fixture::linked_to(&[1, 2, 3]);
    peer.meet(1, 9, 5.0);
    peer.subscribe(2, 9, 2);
    peer.subscribe(3, 9, 1);
    let first = peer.transport.sent_to(peer.now, 2).entries;
    peer.update(1, 9, 2, 6.0);
    let [granted, refused] = [2, 3].map(|other| peer.transport.sent_to(peer.now, other));
    assert_eq!(
        first.iter().chain(&granted.entries).map(|entry| (entry.card.version(), entry.hops)).collect::<Vec<_>>(),
        [(1, 2), (2, 2)]
    );
    assert!(refused.entries.is_empty() && matches!(refused.frames[..], [Control::Unavailable(_)]));
}

#[test]
fn a_feed_moves_to_another_neighbour_when_its_link_closes() {
    let mut peer = Fixture::linked_to(&[1, 2]);
    peer.meet(2, 2, 3.0);
    peer.meet(1, 9, 5.0);
    peer.transport.sent_to(peer.now, 2);
    peer.transport.remove_link(peer.transport.slot(1), CloseReason::Remote);
    peer.act(|_, _| {});
    let frames = peer.transport.sent_to(peer.now, 2).frames;
    assert!(matches!(&frames[..], [Control::Subscribe(subscription)] if subscription.id == id(9)));
}

#[test]
fn a_relayed_goodbye_counts_only_from_the_source_and_for_the_newest_card() {
    for (via, version, exits) in [(1, 1, false), (2, 2, false), (1, 2, true)] {
        let mut peer = Fixture::linked_to(&[1, 2]);
        peer.meet(1, 9, 5.0);
        peer.update(1, 9, 2, 5.0);
        let slot = peer.transport.slot(via);
        peer.act(|presence, net| presence.handle_left(net, slot, id(9), version));
        peer.meet(2, 9, 5.0);
        assert_eq!(peer.sightings().last() == Some(&(Exit, 5.0)), exits, "from {via}, version {version}");
    }
}

#[test]
fn a_relayed_position_yields_to_the_avatars_own() {
    let mut peer = Fixture::linked_to(&[1]);
    peer.meet(1, 9, 5.0);
    peer.update(1, 9, u32::MAX, 9.0);
    let slot = peer.transport.dial(peer.now, peer.now, id(9), LinkPurpose::Contact, SignalPath::Loader, &());
    peer.transport.handle_connection_open(peer.now, slot.unwrap());
    peer.update(9, 9, 2, 5.0);
    assert_eq!(peer.sightings(), [(Enter, 5.0), (Update, 9.0), (Update, 5.0)]);
}

#[test]
fn a_new_state_or_aoi_between_two_steps_changes_neither_course_nor_speed() {
    let changes: [fn(&mut Presence); 3] = [|_| {}, |own| own.set_profile(1), |own| _ = own.set_aoi(9.0)];
    let outcomes = changes.map(|change| {
        let mut peer = Fixture::linked_to(&[]);
        for half_step in 1..=20 {
            peer.now += Duration::from_millis(50);
            match half_step {
                19 => change(&mut peer.presence),
                _ if half_step % 2 == 0 => {
                    _ = peer.presence.move_to(peer.now, Position::new(f64::from(half_step) / 10.0, 0.0, 0.0), &[])
                }
                _ => {}
            }
            if peer.presence.card_due() <= peer.now {
                peer.act(|presence, net| presence.publish_card(net, 0));
                assert!(!peer.presence.own().card().is(Flag::Still));
            }
        }
        peer.presence.own().course().at(peer.now + Duration::from_secs(1)).x / 100
    });
    assert_eq!(outcomes.map(|x| (39..=40).contains(&x)), [true; 3], "{outcomes:?}");
}
