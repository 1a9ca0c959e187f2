//! Two lobbies of one world.

use nearmesh_overlay::{
    Method, Position,
    rendezvous::{FromDirectory, MEMBER_QUIET_AFTER, ToDirectory, ToLoaderExtension},
};

use super::*;

struct Pair([Bench; 2]);

impl Pair {
    fn new(world: World, max_peers: usize) -> Self {
        Self([0, 100].map(|first_seed| {
            let limits = LobbyLimits { directory: true, max_peers, ..LobbyLimits::default() };
            let lobby = Lobby::new(world.clone(), KEY, [first_seed; 32]).with_limits(limits).with_siblings();
            Bench { reads_urls: true, first_seed, ..Bench::new(lobby.with_host(Tokens { valid: true })) }
        }))
    }

    fn plain() -> Self {
        Self::new(World::default(), 100)
    }

    fn settle(&mut self) {
        for from in (0..8).map(|round| round % 2) {
            self.0[from].settle();
            let is_note = |output: &mut LobbyOutput| matches!(output, LobbyOutput::Note { .. });
            for output in self.0[from].news.extract_if(.., is_note).collect::<Vec<_>>() {
                let (LobbyOutput::Note { bytes, .. }, other) = (output, &mut self.0[1 - from]) else { continue };
                other.lobby.handle_note(other.now, LoaderId(from as u64), &bytes);
            }
        }
    }

    fn arrive(&mut self, side: usize, subject: &str, x: f64) -> PeerId {
        let (token, position) = (Some(subject.into()), Some(Position::new(x, 0.0, 0.0)));
        let id = self.0[side].join_with(Settings { token, position, ..Settings::default() });
        self.settle();
        id
    }

    fn notices(&self, side: usize, client: usize) -> &[Notice] {
        &self.0[side].clients[client].notices
    }

    fn populations(&self) -> [usize; 2] {
        self.0.each_ref().map(|bench| bench.lobby.population())
    }
}

#[test]
fn a_newcomer_gets_entry_points_signals_and_packets_from_the_other_loader() {
    let mut pair = Pair::plain();
    let [ada, bob] = [pair.arrive(0, "ada", 0.0), pair.arrive(1, "bob", 100.0)];
    assert!(pair.notices(1, 0).contains(&Notice::Entries(vec![ada])));
    pair.0[1].clients[0].session.forward(ada, vec![1]);
    pair.0[0].clients[0].session.relay(bob, vec![2]);
    pair.settle();
    assert!(pair.notices(0, 0).contains(&Notice::Forwarded { from: bob, bytes: vec![1] }));
    assert!(pair.notices(1, 0).contains(&Notice::Relayed { from: ada, bytes: vec![2] }));

    pair.0[0].clients[0].session.leave();
    pair.settle();
    assert_eq!(pair.populations(), [1, 1]);
}

#[test]
fn two_that_found_a_world_at_the_same_moment_are_told_of_each_other() {
    let mut pair = Pair::plain();
    let [ada, bob] = pair.0.each_mut().map(|bench| bench.join(Some("first")));
    pair.settle();
    assert!(pair.notices(0, 0).contains(&Notice::Entries(vec![bob])));
    assert!(pair.notices(1, 0).contains(&Notice::Entries(vec![ada])));
}

#[test]
fn a_newcomer_meets_neighbours_at_both_loaders_but_no_more_than_it_wants() {
    let mut pair = Pair::plain();
    let near: Vec<_> =
        (0..12).map(|number| pair.arrive(usize::from(number >= 3), "old", 100.0 + f64::from(number))).collect();
    pair.arrive(1, "far", 150.0);
    pair.0.iter_mut().for_each(|bench| bench.wait(5 * SECOND));
    let newcomer = pair.arrive(0, "new", 99.0);
    let met = |notices: &[Notice]| -> Vec<_> {
        notices
            .iter()
            .filter_map(|notice| if let Notice::Nearby(hint) = notice { Some(hint.peer) } else { None })
            .collect()
    };
    assert_eq!(met(pair.notices(0, 3)), near[..8]);
    assert!(met(pair.notices(1, 0)).contains(&newcomer));

    pair.0[0].clients[3].session.announce_goodbye(7);
    pair.0[0].clients[3].session.leave();
    pair.settle();
    let has_heard = |client| pair.notices(1, client).contains(&Notice::Left { id: newcomer, version: 7 });
    assert_eq!([0, 9].map(has_heard), [true, false]);
}

#[test]
fn the_directory_finds_and_reaches_a_member_of_the_other_loader() {
    let mut pair = Pair::plain();
    let [ada, bob] = [pair.arrive(0, "ada", 0.0), pair.arrive(1, "bob", 100.0)];
    for request in 0..21 {
        let question = ToLoaderExtension::Directory(ToDirectory::Find { request, subject: "bob".into() });
        pair.0[0].clients[0].session.send_extension(Capabilities::DIRECTORY, question);
    }
    pair.0[0].clients[0].session.send_far(bob, vec![3]);
    pair.settle();
    assert!(pair.notices(1, 0).contains(&Notice::Directory(FromDirectory::Locate { asker: ada, request: 0 })));
    assert!(pair.notices(1, 0).contains(&Notice::Far { from: ada, parcel: vec![3] }));
    let spoken_for = FromDirectory::Located { request: 20, id: bob, position: [100.0, 0.0, 0.0] };
    assert!(pair.notices(0, 0).contains(&Notice::Directory(spoken_for)), "it has been asked too often");
}

#[test]
fn the_later_connection_of_a_peer_stands_even_by_a_slower_clock_and_in_a_full_world() {
    let mut pair = Pair::new(World::default(), 1);
    pair.0[0].now = pair.0[1].now + 5 * SECOND;
    let ada = pair.arrive(0, "ada", 0.0);
    pair.arrive(1, "bob", 0.0);
    assert!(pair.0[1].failure(0).unwrap().to_string().contains("the world is full"));

    pair.0[0].reachable = false;
    // The second client there gets Ada's key.
    pair.0[1].first_seed = u8::MAX;
    assert_eq!(pair.arrive(1, "ada", 0.0), ada);
    assert!(pair.0[0].news.contains(&LobbyOutput::Elsewhere(ada)));
    assert_eq!((pair.0[0].clients[0].connection, pair.populations()), (None, [1, 1]));
    assert!(pair.0[1].clients[1].session.is_connected());
}

#[test]
fn a_lost_siblings_members_are_forgotten_until_it_is_found_again() {
    let mut pair = Pair::plain();
    let ada = pair.arrive(0, "ada", 0.0);
    pair.0[1].lobby.handle_sibling_lost(LoaderId(0));
    assert_eq!(pair.populations(), [1, 0]);
    pair.0[0].lobby.handle_sibling_found(LoaderId(1));
    pair.settle();
    assert_eq!(pair.0[1].lobby.connected(None).map(|peer| peer.id).collect::<Vec<_>>(), [ada]);
}

#[test]
fn a_member_that_has_gone_quiet_at_the_other_loader_is_the_last_entry_point() {
    let mut pair = Pair::plain();
    let quiet = pair.arrive(0, "ada", 0.0);
    let heard: Vec<_> = (0..4).map(|_| pair.arrive(1, "bob", 0.0)).collect();
    let later = pair.0[0].now + MEMBER_QUIET_AFTER;
    pair.0[0].lobby.handle_timeout(later);
    pair.0[1].wait(MEMBER_QUIET_AFTER);
    pair.settle();
    pair.arrive(1, "new", 0.0);
    let is_last = |notice: &Notice| matches!(notice, Notice::Entries(ids) if ids[heard.len()..] == [quiet]);
    assert!(pair.notices(1, 4).iter().any(is_last));
}

#[test]
fn a_baseline_names_neighbours_at_the_other_loader() {
    let mut pair = Pair::new(world_with(|world| world.method = Method::Cover), 100);
    let ids = [0, 1].map(|side| {
        let id = pair.arrive(side, "ada", 0.0);
        pair.0[side].now += SECOND * side as u32;
        let bench = &mut pair.0[side];
        bench.clients[0].session.request_neighbours(bench.now, Position::new(5.0, 0.0, 0.0), 10.0);
        pair.settle();
        id
    });
    let Some(Notice::Neighbours(answer)) = pair.notices(1, 0).last() else { panic!("{:?}", pair.notices(1, 0)) };
    assert_eq!((&answer.nearest[..], answer.in_range, answer.first_supernode), (&ids[..1], 1, ids[0]));
}

#[test]
fn a_damaged_note_is_harmless() {
    let mut pair = Pair::plain();
    pair.arrive(1, "bob", 0.0);
    pair.0[0].join(Some("ada"));
    for output in std::mem::take(&mut pair.0[0].news) {
        let LobbyOutput::Note { bytes, .. } = output else { continue };
        for (index, byte) in (0..bytes.len()).flat_map(|index| [0, 1, 0x7f, 0xff].map(|byte| (index, byte))) {
            let damaged = [&bytes[..index], &[byte], &bytes[index + 1..]].concat();
            pair.0[1].lobby.handle_note(Time::ZERO, LoaderId(0), &damaged);
        }
    }
    pair.0[1].lobby.handle_sibling_lost(LoaderId(0));
    assert_eq!(pair.0[1].lobby.population(), 1);
}
