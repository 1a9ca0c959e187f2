use nearmesh_lobby::LobbyLimits;
use nearmesh_overlay::{DirectoryError, LookupId, Member, Peer, Time, rendezvous::MAX_SUBJECT};

use super::{subjects::*, *};

type Outcome = Result<Vec<Member>, DirectoryError>;

fn world_of(subjects: &[&str], directory: bool, monitor: bool) -> Rig {
    let (mut world, mut limits) = (World::default(), LobbyLimits::default());
    (world.monitor, world.size, limits.directory) = (monitor, 100_000.0, directory);
    let mut rig = Rig::new(world.clone(), ms(20), ());
    rig.restart_loader_as(lobby(world, limits));
    subjects.iter().enumerate().for_each(|(index, subject)| join_at(&mut rig, subject, 100.0 * index as f64));
    rig.run(ms(500));
    rig
}

fn outcomes(rig: &Rig, lookup: LookupId) -> Vec<Outcome> {
    let found = rig.events(0).iter().filter_map(|event| match event {
        Event::Found(id, outcome) if *id == lookup => Some(outcome.clone()),
        _ => None,
    });
    found.collect()
}

fn ask(rig: &mut Rig, question: impl FnOnce(&mut Peer, Time) -> LookupId) -> Outcome {
    let lookup = rig.with_peer(0, question);
    rig.run(ms(300));
    let [outcome] = outcomes(rig, lookup).try_into().expect("exactly one outcome");
    outcome
}

#[test]
fn pages_list_everyone_in_order_even_with_the_longest_subjects() {
    let longest = "x".repeat(MAX_SUBJECT);
    let mut rig = world_of(&[&longest[..]; 250], true, false);
    let mut ids: Vec<_> = rig.peers().map(Peer::id).collect();
    ids.sort();
    let listed = |page: Outcome| page.unwrap().iter().map(|member| member.id).collect::<Vec<_>>();
    assert_eq!(listed(ask(&mut rig, |peer, now| peer.online(now, None, usize::MAX))), ids);
    assert_eq!(listed(ask(&mut rig, |peer, now| peer.online(now, Some(ids[9]), 200))), ids[10..210]);
    assert_eq!(listed(ask(&mut rig, |peer, now| peer.online(now, Some(ids[249]), 10))), []);
}

#[test]
fn find_gives_the_present_position_of_each_peer_of_a_subject_only_under_a_monitor() {
    for monitor in [true, false] {
        let mut rig = world_of(&["ada", "bob", "bob", "bobby"], true, monitor);
        let moved = Position::new(100.5, 5.0, 1.0);
        rig.with_peer(1, |peer, now| peer.move_to(now, moved, &[])).unwrap();
        let found = ask(&mut rig, |peer, now| peer.find(now, "bob")).unwrap();
        assert_eq!(found.len(), 2);
        for (index, position) in [(1, moved), (2, Position::new(200.0, 5.0, 0.0))] {
            let member = found.iter().find(|member| member.id == rig.peer(index).id()).unwrap();
            assert_eq!((member.subject.as_deref(), member.position), (Some("bob"), monitor.then_some(position)));
        }
        for nobody in ["bo".into(), "x".repeat(100_000)] {
            assert_eq!(ask(&mut rig, |peer, now| peer.find(now, &nobody)), Ok(vec![]));
        }
    }
}

#[test]
fn a_found_peer_that_does_not_answer_is_placed_by_its_hint() {
    let mut rig = world_of(&["ada", "bob"], true, true);
    let lookup = rig.with_peer(0, |peer, now| peer.find(now, "bob"));
    rig.run_without(1, ms(2500));
    assert_eq!(outcomes(&rig, lookup)[0].as_ref().unwrap()[0].position, Some(Position::new(100.0, 5.0, 0.0)));
}

#[test]
fn each_failure_has_its_error() {
    let online = |peer: &mut Peer, now| peer.online(now, None, 10);
    assert_eq!(ask(&mut world_of(&["ada"], false, true), online), Err(DirectoryError::NoDirectory));

    let mut rig = world_of(&["ada"], true, true);
    let flood: Vec<_> = (0..500).map(|_| rig.with_peer(0, online)).collect();
    rig.run(ms(1000));
    let all: Vec<_> = flood.iter().flat_map(|&lookup| outcomes(&rig, lookup)).collect();
    let limited = all.iter().filter(|outcome| **outcome == Err(DirectoryError::RateLimited)).count();
    assert_eq!((all.len(), limited), (500, 420));
    assert!(ask(&mut rig, online).is_ok());

    let cut_short = rig.with_peer(0, online);
    rig.set_off_loader(0, true);
    assert_eq!(ask(&mut rig, online), Err(DirectoryError::LoaderUnreachable));
    assert_eq!(outcomes(&rig, cut_short), [Err(DirectoryError::LoaderUnreachable)]);
    rig.with_peer(0, |peer, now| peer.leave(now));
    assert_eq!(ask(&mut rig, online), Err(DirectoryError::Closed));
}
