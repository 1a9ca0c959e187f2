//! Awareness among many objects, and what they cost.

use nearmesh_sim::{Config, Simulation};

use crate::{Scene, is_full, ms, note, row, seeds};

/// By default a tenth of the world, at the same density.
#[test]
fn three_hundred_avatars_know_the_objects_near_them_among_three_thousand() {
    let (mut awareness, mut ghost, mut avatars, mut upload) = (1.0_f64, 0.0_f64, 1.0_f64, 0.0_f64);
    for seed in seeds() {
        let mut config = Config { objects: 3000, ..Config::default() };
        (config.workload.peers, config.workload.seed) = (300, seed);
        if !is_full() {
            (config.objects, config.workload.peers, config.world.size, config.workload.step) =
                (300, 30, 63.0, Some(1.42));
        }
        let (command, summary) = (config.command(), config.run().summary);
        let objects = summary.objects.unwrap();
        println!("{objects:?}, upload {:?}: {command}", summary.upload_kbps);
        (awareness, ghost) = (awareness.min(objects.awareness.unwrap()), ghost.max(objects.ghost.unwrap()));
        (avatars, upload) = (avatars.min(summary.awareness.unwrap()), upload.max(summary.upload_kbps.max.unwrap()));
    }
    println!("objects: awareness {awareness:.6}, ghost {ghost:.6}; avatars: {avatars:.6}; most upload {upload} kbit/s");
    assert!(awareness >= 0.9999 && ghost <= 0.002 && avatars >= 0.9999 && upload <= 1000.0);
}

#[test]
fn objects_that_lie_still_cost_nothing() {
    let bytes = |simulation: &mut Simulation| {
        let before = simulation.traffic().bytes;
        simulation.run_for(ms(60_000));
        (simulation.traffic().bytes - before) as f64
    };
    let [mut bare, mut furnished] = [(); 2].map(|()| Scene::new(row(&[50.5, 52.0, 47.0, 55.0], 1)));
    for number in 0..200 {
        furnished.create(number % 4, note(&number.to_string(), 45.0 + number as f64 / 20.0)).unwrap();
    }
    furnished.run_for(ms(10_000));
    bare.simulation.run_until(furnished.simulation.now());
    let [bare, furnished] = [&mut bare, &mut furnished].map(|scene| bytes(&mut scene.simulation));
    assert!(furnished <= 1.05 * bare, "{furnished} bytes against {bare}");
}
