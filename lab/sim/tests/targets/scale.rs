//! What a large world, a new root and a slow pace cost.

use nearmesh_overlay::Peer;
use nearmesh_sim::{Config, Fault, Simulation, Workload, seconds};

use crate::{base_config, ms};

/// The scale benchmark, which has an avatar for each 400 m².
fn sparse(peers: usize, iterations: u32) -> Config {
    let mut config = base_config();
    config.world.size = 20.0 * (peers as f64).sqrt();
    (config.workload.peers, config.workload.step, config.workload.iterations) = (peers, Some(1.4), iterations);
    config
}

fn is_root(peer: &Peer) -> bool {
    peer.insight().regions.iter().any(|region| region.depth == 0 && region.supernode == peer.id())
}

#[test]
fn the_root_of_a_large_world_is_not_among_the_busiest() {
    let mut simulation = Simulation::new(sparse(2000, 10));
    simulation.run_until(simulation.end());
    let upload = |(_, peer, now): (_, &Peer, _)| peer.stats(now).peak_upload_kbps;
    let roots: Vec<_> = simulation.peers().filter(|(_, peer, _)| is_root(peer)).map(upload).collect();
    let summary = simulation.finish().summary;
    assert!(roots.len() == 1 && roots[0] < summary.upload_kbps.p99.unwrap(), "{roots:?}, {:?}", summary.upload_kbps);
    assert!(summary.awareness.unwrap() >= 0.9999, "{:?}", summary.awareness);
}

#[test]
fn a_root_that_leaves_costs_less_than_a_packet_each_way_on_every_link() {
    let cost = |root_leaves: bool| {
        let mut simulation = Simulation::new(sparse(200, 16));
        simulation.run_until(seconds(22.0));
        let link_ends: u32 = simulation.peers().map(|(_, peer, now)| peer.stats(now).links).sum();
        let (root, ..) = simulation.peers().find(|(_, peer, _)| is_root(peer)).unwrap();
        if root_leaves {
            simulation.inject(Fault::QuitPeer(root));
        }
        simulation.run_until(simulation.end());
        assert_eq!(simulation.peers().filter(|(_, peer, _)| is_root(peer)).count(), 1);
        simulation.traffic().packets as f64 / f64::from(link_ends)
    };
    let extra = cost(true) - cost(false);
    println!("a change of root: {extra:.2} packets for each end of a link");
    assert!(extra < 1.0, "{extra}");
}

#[test]
fn slow_avatars_see_those_whom_they_pass_and_open_fewer_links_to_them() {
    let opened = |period| {
        let mut config = base_config();
        (config.world.size, config.workload.peers, config.workload.step) = (100.0, 140, Some(1.4));
        (config.workload.period, config.workload.iterations) = (period, 20);
        let mut simulation = Simulation::new(config);
        simulation.run_until(Workload::START);
        let before = simulation.traffic().links_opened;
        assert!(simulation.measure_until(simulation.end()).awareness() >= 0.9999);
        (simulation.traffic().links_opened - before) as f64
    };
    let (slow, brisk) = (opened(ms(2100)), opened(ms(900)));
    assert!(slow < 0.7 * brisk, "{slow} beside {brisk}");
}
