use nearmesh_lobby::{Ban, Lobby, LobbyLimits};
use nearmesh_overlay::{
    BlockTarget, Delivery, JoinError, Status,
    limits::MAX_BLOCKED,
    rendezvous::{BANNED, KICKED, Order, Skippable, ToPeer, ToPeerExtension},
};
use nearmesh_rig::Tap;

use super::{subjects::*, *};

/// Makes peers ignore the loader's refusals or orders, as a changed client would.
#[derive(Default)]
struct Deafness {
    to_refusals: bool,
    to_orders: bool,
}

impl Tap for Deafness {
    fn to_peer(&mut self, bytes: &mut Vec<u8>) {
        let is_ignored = match ToPeer::decode(bytes) {
            Some(ToPeer::Refused(_)) => self.to_refusals,
            Some(ToPeer::Extension(Skippable::Known(ToPeerExtension::Directive(_)))) => self.to_orders,
            _ => false,
        };
        if is_ignored {
            *bytes = ToPeer::Extension(Skippable::Unknown).encode();
        }
    }
}

fn world_of(subjects: &[&str]) -> Rig<Deafness> {
    let mut rig = Rig::new(World::default(), ms(40), Deafness::default());
    rig.restart_loader_as(lobby(World::default(), LobbyLimits::default()));
    subjects.iter().for_each(|subject| join(&mut rig, subject));
    rig
}

fn join(rig: &mut Rig<Deafness>, subject: &str) {
    let x = 1.0 + rig.peers().len() as f64;
    join_at(rig, subject, x);
    rig.run(ms(3000));
}

fn ban(rig: &mut Rig<Deafness>, subject: &str) -> (Ban, Option<Order>) {
    rig.with_lobby(|lobby, now| lobby.ban(now, subject)).unwrap()
}

fn sees(rig: &Rig<Deafness>, viewer: usize, other: usize) -> bool {
    rig.peer(viewer).avatar(rig.now(), rig.peer(other).id()).is_some()
}

fn is_shut_out(rig: &Rig<Deafness>, outcast: usize) -> bool {
    (0..rig.peers().len()).all(|other| !sees(rig, other, outcast) && rig.link(other, outcast).is_none())
}

fn say(rig: &mut Rig<Deafness>, from: usize, to: usize) {
    let id = rig.peer(to).id();
    rig.with_peer(from, |peer, now| peer.send(now, id, [7].into(), Delivery::Reliable)).unwrap();
}

fn messages(rig: &Rig<Deafness>, index: usize) -> usize {
    rig.events(index).iter().filter(|event| matches!(event, Event::Message { .. })).count()
}

fn announcements(rig: &Rig<Deafness>, index: usize) -> Vec<&[u8]> {
    let texts = rig.events(index).iter().filter_map(|event| match event {
        Event::Announcement(json) => Some(&json[..]),
        _ => None,
    });
    texts.collect()
}

fn refusal(reason: &str) -> JoinError {
    JoinError::Refused(reason.into())
}

#[test]
fn a_kicked_peer_is_told_why_and_closes_and_its_user_can_join_again() {
    let mut rig = world_of(&["ada", "bob", "eve"]);
    let id = rig.peer(2).id();
    rig.with_lobby(|lobby, now| lobby.kick(now, id)).unwrap();
    rig.run(ms(200));
    assert!(rig.events(2).ends_with(&[Event::Refused(refusal(KICKED)), Event::Status(Status::Closed)]));
    assert!(is_shut_out(&rig, 2) && sees(&rig, 0, 1));
    join(&mut rig, "eve");
    assert!(sees(&rig, 0, 3));
}

#[test]
fn a_client_that_ignores_its_ban_gains_nothing() {
    let mut rig = world_of(&["ada", "bob", "eve"]);
    rig.tap().to_refusals = true;
    ban(&mut rig, "eve");
    say(&mut rig, 2, 0);
    rig.run(ms(200));
    for _ in 0..300 {
        assert!(is_shut_out(&rig, 2) && sees(&rig, 0, 1));
        rig.run(ms(100));
    }
    assert_ne!(rig.peer(2).status(), Status::Closed);
    assert_eq!(messages(&rig, 0), 0);
}

#[test]
fn a_ban_covers_a_key_that_is_off_the_loader_and_one_that_is_seen_through_a_relay() {
    let mut rig = world_of(&["ada", "bob", "eve"]);
    rig.set_blocked(0, 2, true);
    rig.cut(0, 2);
    rig.set_off_loader(2, true);
    rig.run(ms(1000));
    assert!(sees(&rig, 0, 2));
    ban(&mut rig, "eve");
    rig.run(ms(200));
    assert!(is_shut_out(&rig, 2));
    rig.set_off_loader(2, false);
    rig.run(ms(5000));
    assert!(rig.events(2).ends_with(&[Event::Refused(refusal(BANNED)), Event::Status(Status::Closed)]));
}

#[test]
fn peers_that_are_off_the_loader_hear_of_a_ban_from_their_links() {
    let mut rig = world_of(&["ada", "bob", "cy", "eve"]);
    (1..4).for_each(|index| rig.set_off_loader(index, true));
    rig.set_blocked(0, 2, true);
    rig.cut(0, 2);
    rig.run(ms(500));
    ban(&mut rig, "eve");
    rig.run(ms(500));
    assert!(is_shut_out(&rig, 3) && sees(&rig, 1, 2));
}

#[test]
fn a_later_joiner_enforces_an_old_order_beside_a_peer_that_does_not() {
    let mut rig = world_of(&["accomplice", "eve"]);
    rig.set_off_loader(1, true);
    rig.tap().to_orders = true;
    ban(&mut rig, "eve");
    rig.run(ms(60_000));
    rig.tap().to_orders = false;
    join(&mut rig, "cy");
    assert!(sees(&rig, 0, 1) && sees(&rig, 2, 0) && !sees(&rig, 2, 1));
    assert!(rig.peer(2).stats(rig.now()).refused_by.banned_peer > 0);
}

#[test]
fn a_ban_outlasts_a_restart_and_a_valid_ticket_until_it_is_lifted() {
    let mut rig = world_of(&["ada", "eve"]);
    rig.set_off_loader(1, true);
    let (stored, order) = ban(&mut rig, "eve");
    let mut restarted: Lobby = lobby(World::default(), LobbyLimits::default());
    restarted.restore(rig.now(), vec![stored], order.into_iter().collect());
    rig.run(ms(100));
    rig.restart_loader_as(restarted);
    rig.set_off_loader(1, false);
    join(&mut rig, "eve");
    rig.run(ms(3000));
    assert!(rig.events(1).contains(&Event::Refused(refusal(BANNED))));
    assert_eq!(rig.events(2), [Event::JoinFailed(refusal(BANNED))]);

    rig.with_lobby(|lobby, now| lobby.unban(now, "eve")).unwrap();
    join(&mut rig, "eve");
    say(&mut rig, 3, 0);
    rig.run(ms(500));
    assert!(sees(&rig, 0, 3) && messages(&rig, 0) == 1);
}

#[test]
fn an_announcement_reaches_each_peer_once_also_one_that_was_reconnecting() {
    let mut rig = world_of(&["ada", "bob"]);
    rig.set_off_loader(1, true);
    for json in ["1", "2"] {
        assert_eq!(rig.with_lobby(|lobby, now| lobby.announce(now, json.as_bytes())), Ok(1));
    }
    rig.run(ms(100));
    join(&mut rig, "later");
    for index in 0..3 {
        rig.set_off_loader(index, true);
        rig.set_off_loader(index, false);
    }
    rig.run(ms(5000));
    assert_eq!([0, 1, 2].map(|index| announcements(&rig, index).concat()), [&b"12"[..], b"12", b""]);
}

#[test]
fn a_block_silences_messages_and_leaves_the_avatar_in_sight() {
    let mut rig = world_of(&["ada", "bob", "eve"]);
    let [bob, eve] = [1, 2].map(|index| rig.peer(index).id());
    for (round, target) in [BlockTarget::from(eve), "eve".into()].into_iter().enumerate() {
        rig.with_peer(0, |peer, _| peer.block(target.clone())).unwrap();
        (1..3).for_each(|from| say(&mut rig, from, 0));
        rig.run(ms(500));
        assert_eq!((rig.peer(0).is_blocked(eve), rig.peer(0).is_blocked(bob)), (true, false));
        assert!(sees(&rig, 0, 2) && messages(&rig, 0) == round + 1);
        rig.with_peer(0, |peer, _| peer.unblock(&target));
    }
    say(&mut rig, 2, 0);
    rig.run(ms(500));
    assert_eq!(messages(&rig, 0), 3);
    let block = |number: &usize| rig.with_peer(0, |peer, _| peer.block(number.to_string().as_str().into())).is_ok();
    assert_eq!((0..2 * MAX_BLOCKED).take_while(block).count(), MAX_BLOCKED);
}
