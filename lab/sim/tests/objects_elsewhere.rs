//! Objects that lie still elsewhere cost a peer next to nothing. This is a program of its own, as it counts the heap.

use std::{alloc::System, time::Duration};

use nearmesh_lobby::StoredObject;
use nearmesh_overlay::Position;
use nearmesh_sim::{Config, Fault, Simulation, Workload};
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

#[global_allocator]
static HEAP: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const OBJECTS: u32 = 100_000;

fn heap_bytes() -> usize {
    HEAP.stats().bytes_allocated - HEAP.stats().bytes_deallocated
}

/// A peer's mean upload on the wire in kbit/s, with the frames to the loader, and the bytes that dropping it frees.
/// Without objects the world has no store either.
fn cost(seed: u64, peers: usize, objects: u32) -> [f64; 2] {
    let mut config = Config::default();
    (config.world.size, config.workload.step) = ((peers as f64 / 300.0).sqrt() * 200.0, Some(1.42));
    (config.workload.peers, config.workload.seed) = (peers, seed);
    config.plan = Some(config.workload.plan(&config.world));
    (config.world.size, config.object_rules.max_stored) = (1000.0, objects);
    let mut simulation = Simulation::new(config);
    let object = |number: u32| StoredObject {
        id: number.to_string().into(),
        position: Position::new(250.0 + 2.0 * f64::from(number % 350), 3.0 * f64::from(number / 350), 0.0),
        ..StoredObject::default()
    };
    simulation.import_objects((0..objects).map(object).collect());
    simulation.run_until(Workload::START);
    let mut uploads = Vec::new();
    while simulation.now() < simulation.end() {
        simulation.run_for(Duration::from_secs(2));
        uploads.extend(simulation.peers().map(|(_, peer, now)| peer.stats(now).upload_kbps));
    }
    let held = heap_bytes();
    simulation.inject(Fault::Crash(1.0));
    [uploads.iter().sum::<f64>() / uploads.len() as f64, (held - heap_bytes()) as f64 / peers as f64]
}

#[test]
fn a_hundred_thousand_objects_elsewhere_add_under_five_percent_to_upload_and_memory() {
    let (seeds, peers) = if std::env::var_os("NEARMESH_FULL").is_some() { (20, 300) } else { (1, 100) };
    for seed in 1..=seeds {
        let [bare, furnished] = [0, OBJECTS].map(|objects| cost(seed, peers, objects));
        let added = [0, 1].map(|figure| 100.0 * (furnished[figure] / bare[figure] - 1.0));
        println!(
            "seed {seed}: upload {:+.1}% on {:.0} kbit/s, memory {:+.1}% on {:.0} bytes",
            added[0], bare[0], added[1], bare[1]
        );
        assert!(bare[1] > 10_000.0 && added.iter().all(|&percent| percent < 5.0));
    }
}
