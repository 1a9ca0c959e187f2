use nearmesh_overlay::{
    limits::{MAX_ANNOUNCEMENT, PACKET_OVERHEAD},
    rendezvous::{MAX_ORDERS, MAX_SUBJECT, Skippable, TICKET_LIFETIME, ToLoaderExtension},
};

use super::*;

fn bench(change: impl FnOnce(&mut LobbyLimits)) -> Bench {
    let mut limits = LobbyLimits::default();
    change(&mut limits);
    Bench { reads_urls: true, ..Bench::new(lobby(KEY).with_limits(limits)) }
}

fn count(bench: &Bench, client: usize, is_wanted: fn(&Notice) -> bool) -> usize {
    bench.clients[client].notices.iter().filter(|notice| is_wanted(notice)).count()
}

#[test]
fn a_world_can_refuse_older_peers() {
    let mut bench = bench(|limits| limits.refuse_older_peers = true);
    bench.join(None);
    bench.reads_urls = false;
    bench.join(None);
    assert_eq!(bench.failure(0), None);
    assert!(bench.failure(1).unwrap().to_string().contains("refused: this peer speaks wire version 2 without"));
}

#[test]
fn an_older_peer_is_sent_no_orders_announcements_or_far_mail() {
    let mut bench = bench(|limits| limits.directory = true);
    bench.join(None);
    bench.reads_urls = false;
    bench.lobby.ban(bench.now, "earlier").unwrap();
    let older = bench.join(None);
    let before = bench.clients[1].notices.len();
    bench.lobby.ban(bench.now, "later").unwrap();
    assert_eq!(bench.lobby.announce(bench.now, b"1"), Ok(1));
    assert!(bench.clients[0].session.send_far(older, vec![1]));
    bench.settle();
    assert_eq!([0, 1].map(|client| count(&bench, client, |notice| matches!(notice, Notice::Directive(_)))), [3, 0]);
    assert_eq!(bench.clients[1].notices.len(), before);
}

#[test]
fn far_mail_passes_only_with_a_directory_and_within_the_quota() {
    for (directory, in_burst, each_second) in [(true, 128, 32), (false, 0, 0)] {
        let mut bench = bench(|limits| limits.directory = directory);
        let [_, to] = [bench.join(None), bench.join(None)];
        let far = ToLoaderExtension::Far { to, parcel: vec![0; 1024 - PACKET_OVERHEAD].into() };
        let frame = ToLoader::Extension(Skippable::Known(far)).encode();
        for expected in [in_burst, in_burst + each_second] {
            (0..200).for_each(|_| bench.lobby.handle_frame(bench.now, bench.clients[0].connection.unwrap(), &frame));
            bench.wait(SECOND);
            assert_eq!(count(&bench, 1, |notice| matches!(notice, Notice::Far { .. })), expected);
        }
    }
}

#[test]
fn orders_and_announcements_are_bounded_in_size_rate_and_number() {
    let (mut lobby, mut now) = (lobby(KEY), Time::ZERO);
    assert_eq!(lobby.ban(now, &"x".repeat(MAX_SUBJECT + 1)), Err(OperatorError::SubjectTooLong));
    assert_eq!(lobby.announce(now, &[0; MAX_ANNOUNCEMENT + 1]), Err(OperatorError::AnnouncementTooLarge));
    assert_eq!((0..100).filter(|_| lobby.announce(now, b"1").is_ok()).count(), 20);
    assert_eq!((0..1000).filter(|number| lobby.ban(now, &number.to_string()).is_ok()).count(), 200);
    for number in 0..MAX_ORDERS {
        now += SECOND;
        lobby.ban(now, &number.to_string()).unwrap();
    }
    assert_eq!(lobby.ban(now, "one more"), Err(OperatorError::TooManyOrders));
    assert!(lobby.unban(now, "0").is_some());
    lobby.handle_timeout(now + TICKET_LIFETIME);
    assert_eq!((lobby.order_count(), lobby.ban_count()), (0, MAX_ORDERS - 1));
}
