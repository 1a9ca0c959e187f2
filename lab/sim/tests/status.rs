//! What a peer says, and how soon it is back, when it loses its links.

use std::time::Duration;

use nearmesh_overlay::{Event, Position, Status};
use nearmesh_sim::{Config, Fault, Plan, Script, Simulation, seconds};

/// Avatars in sight of each other who shuffle ten times a second, with these faults at 20 s.
fn gathering(peers: usize, faults: impl Iterator<Item = Fault>) -> Simulation {
    let script = |number: usize| {
        let place = move |step: u32| Position::new(50.0 + number as f64 / 2.0, 50.0 + f64::from(step % 2) / 10.0, 0.0);
        let moves = (0..600).map(move |step| (seconds(10.0 + f64::from(step) / 10.0), place(step)));
        Script::new(number, seconds(number as f64 / 2.0), place(0)).with_moves(moves.collect::<Vec<_>>())
    };
    let plan = Some(Plan::new((0..peers).map(script).collect(), seconds(70.0)));
    Simulation::new(Config { plan, faults: faults.map(|fault| (seconds(20.0), fault)).collect(), ..Config::default() })
}

/// Each change of a peer's status, with its time in seconds.
fn statuses(simulation: &mut Simulation, peer: usize) -> Vec<(f64, Status)> {
    let status = |(at, event): (nearmesh_overlay::Time, _)| match event {
        Event::Status(status) => Some((at.as_secs_f64(), status)),
        _ => None,
    };
    simulation.take_events(peer).into_iter().filter_map(status).collect()
}

#[test]
fn a_peer_whose_only_neighbour_has_crashed_stays_online() {
    let mut simulation = gathering(2, [Fault::CrashPeer(1)].into_iter());
    simulation.run_until(seconds(65.0));
    assert_eq!(statuses(&mut simulation, 0), []);
}

#[test]
fn a_peer_whose_links_all_die_says_so_and_is_back_before_anyone_exits() {
    let mut simulation = gathering(8, (0..7).map(|other| Fault::SilenceLink(7, other)));
    simulation.run_until(seconds(20.0));
    assert_eq!(simulation.measure_until(seconds(35.0)).awareness(), 1.0);
    let changes = statuses(&mut simulation, 7);
    assert!(matches!(changes[..], [(_, Status::Reconnecting), (back, Status::Online)] if back < 24.0), "{changes:?}");
}

#[test]
fn a_peer_that_loses_most_links_says_so_if_it_loses_the_loader_too() {
    for (loses_loader, expected) in [(true, &[Status::Reconnecting, Status::Online][..]), (false, &[])] {
        let mut simulation = gathering(8, (1..7).map(|other| Fault::SilenceLink(7, other)));
        simulation.run_until(seconds(20.3));
        if loses_loader {
            simulation.inject(Fault::LoaderUp { same_key: true });
        }
        simulation.run_until(seconds(35.0));
        let changes: Vec<_> = statuses(&mut simulation, 7).into_iter().map(|(_, status)| status).collect();
        assert_eq!(changes, expected);
        assert_eq!(statuses(&mut simulation, 1), [], "it has lost only one link");
    }
}

#[test]
fn a_peer_that_wakes_from_sleep_says_that_it_reconnects() {
    for sleep in [15, 40] {
        let mut simulation = gathering(4, [Fault::FreezePeer(3, Duration::from_secs(sleep))].into_iter());
        simulation.run_until(seconds(69.0));
        let changes = statuses(&mut simulation, 3);
        assert!(matches!(changes[..], [(_, Status::Reconnecting), (_, Status::Online)]), "{sleep} s: {changes:?}");
    }
}

#[test]
fn peers_that_wake_together_get_back_on_their_direct_links() {
    for seed in 1..=20 {
        let script = |number| Script::new(number, seconds(number as f64 / 2.0), Position::new(number as f64, 5.0, 0.0));
        let mut config =
            Config { plan: Some(Plan::new((0..4).map(script).collect(), seconds(80.0))), ..Config::default() };
        (config.workload.seed, config.network.latency, config.network.jitter) =
            (seed, Duration::from_millis(1), Duration::ZERO);
        config.faults = [2, 3].map(|peer| (seconds(5.0), Fault::FreezePeer(peer, Duration::from_secs(60)))).into();
        let mut simulation = Simulation::new(config);
        simulation.run_until(seconds(70.0));
        assert!(simulation.peers().all(|(_, peer, now)| peer.stats(now).direct == 3), "seed {seed}");
    }
}
