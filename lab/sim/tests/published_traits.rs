//! What is particular to each published method.

use std::time::Duration;

use nearmesh_overlay::{Insight, Method, Position};
use nearmesh_sim::{Config, Plan, Script, Simulation, seconds};

/// Avatars that join at these places, five a second, and have settled.
fn standing(method: Method, places: impl IntoIterator<Item = (f64, f64)>) -> Simulation {
    let script =
        |(number, (x, y)): (u32, _)| Script::new(number, seconds(f64::from(number) * 0.2), Position::new(x, y, 0.0));
    let mut config =
        Config { plan: Some(Plan::new((0..).zip(places).map(script).collect(), seconds(99.0))), ..Config::default() };
    config.world.method = method;
    let mut simulation = Simulation::new(config);
    simulation.run_until(seconds(20.0));
    simulation
}

/// Rows of a slightly irregular lattice.
fn lattice(side: u32, gap: f64) -> impl Iterator<Item = (f64, f64)> {
    let along = move |index: u32, salt: u32| (f64::from(index) + 0.5 + f64::from(salt * salt % 11) / 50.0) * gap;
    (0..side * side).map(move |number| (along(number % side, number), along(number / side, number + 3)))
}

fn insights(simulation: &Simulation) -> impl Iterator<Item = (nearmesh_overlay::PeerId, Insight)> {
    simulation.peers().map(|(_, peer, _)| (peer.id(), peer.insight()))
}

/// The sides of the regions that are served.
fn regions(simulation: &Simulation) -> Vec<f64> {
    let served = |(id, insight): (_, Insight)| insight.regions.into_iter().filter(move |region| region.supernode == id);
    insights(simulation).flat_map(served).map(|region| region.size).collect()
}

#[test]
fn cover_splits_a_region_over_mnua_and_merges_brothers_that_have_emptied() {
    assert_eq!(regions(&standing(Method::Cover, lattice(4, 50.0).take(15))), [200.0]);
    let mut simulation = standing(Method::Cover, lattice(4, 50.0));
    assert_eq!(regions(&simulation), [100.0; 4]);

    for number in [0, 5, 2, 7, 8, 13, 10, 15] {
        simulation.inject(nearmesh_sim::Fault::QuitPeer(number));
        simulation.run_for(Duration::from_secs(1));
    }
    simulation.run_for(Duration::from_secs(15));
    assert_eq!(regions(&simulation), [200.0]);
}

#[test]
fn under_cover_only_uncovered_avatars_have_a_region() {
    let simulation = standing(Method::Cover, [(50.0, 45.0), (45.0, 53.0), (55.0, 53.0), (50.0, 50.0)]);
    let covered: Vec<_> = simulation.peers().map(|(_, peer, now)| peer.stats(now).covered).collect();
    let reporting: Vec<_> = insights(&simulation).map(|(_, insight)| !insight.regions.is_empty()).collect();
    assert_eq!((covered, reporting), (vec![false, false, false, true], vec![true, true, true, false]));
}

#[test]
fn cover_introduces_critical_avatars_across_a_border() {
    let mut simulation = standing(Method::Cover, lattice(4, 50.0));
    let walker = |name, from: f64, to: f64| {
        let place = |x| Position::new(x, 5.0, 0.0);
        Script::new(name, seconds(20.0), place(from)).with_moves([(seconds(25.0), place(to))])
    };
    let pair = [walker("west", 88.0, 96.0), walker("east", 112.0, 104.0)].map(|script| simulation.add(script));
    simulation.run_until(seconds(26.5));
    let seen =
        simulation.peers().filter(|(number, ..)| pair.contains(number)).map(|(_, peer, now)| peer.nearby(now).len());
    assert_eq!(seen.collect::<Vec<_>>(), [1, 1]);
}

#[test]
fn vons_cells_tile_the_world_from_few_contacts() {
    let simulation = standing(Method::Von, lattice(6, 33.0));
    let area = |cell: &[[f64; 2]]| {
        cell.iter().zip(cell.iter().cycle().skip(1)).map(|(a, b)| (a[0] * b[1] - a[1] * b[0]) / 2.0).sum::<f64>()
    };
    let total: f64 = insights(&simulation).map(|(_, insight)| area(&insight.cell)).sum();
    assert!((total - 200.0 * 200.0).abs() < 0.01, "{total}");
    assert!(insights(&simulation).map(|(_, insight)| insight.contacts.len()).sum::<usize>() <= 36 * 6);
}

#[test]
fn kawahara_links_to_the_twenty_nearest() {
    let simulation = standing(Method::Kawahara, lattice(6, 33.0));
    for (number, peer, _) in simulation.peers() {
        let mut others: Vec<_> =
            simulation.peers().map(|(_, other, _)| other).filter(|other| other.id() != peer.id()).collect();
        others
            .sort_by(|a, b| peer.position().distance(a.position()).total_cmp(&peer.position().distance(b.position())));
        let links = peer.insight().links;
        assert!(others[..20].iter().all(|other| links.iter().any(|link| link.peer == other.id())), "peer {number}");
    }
}
