//! Multicast: a room in which everyone talks, and lines in a crowd.

use std::time::Duration;

use nearmesh_overlay::{Delivery, Event};
use nearmesh_sim::{Chatter, Config, Distribution, Outcome, Pattern, Simulation, seconds};

use crate::{Worst, base_config, is_full, ms};

/// Forty in sight of each other, eight more than the link budget, who each send 200 bytes at this rate.
fn room(hz: f64, seed: u64) -> Config {
    let mut config = base_config();
    (config.world.size, config.workload.peers, config.workload.seed) = (7.0, 40, seed);
    (config.workload.period, config.workload.step) = (ms(100), Some(0.14));
    Config { chatter: Some(Chatter::unreliable(hz, 200)), ..config }
}

fn room_seeds() -> impl Iterator<Item = u64> {
    1..=if is_full() { 20 } else { 1 }
}

/// The share delivered and the delay at p95, once the budgets are seen to hold.
fn judge(outcome: &Outcome, worst: &mut Worst, command: &str) -> (f64, f64) {
    let (summary, chatter) = (&outcome.summary, outcome.summary.chatter.unwrap());
    worst.add(&outcome.figures, command);
    assert!(summary.links.max.unwrap() <= 32.0 && summary.upload_kbps.max.unwrap() <= 1000.0, "{command}");
    (chatter.delivered.unwrap(), chatter.delay_ms.p95.unwrap())
}

#[test]
fn five_messages_a_second_from_each_of_forty_arrive_soon() {
    let (mut worst, mut least, mut slowest) = (Worst::new(0.25, 0.9999), 1.0, 0.0);
    for config in room_seeds().map(|seed| room(5.0, seed)) {
        let (command, outcome) = (config.command(), config.run());
        let (delivered, p95) = judge(&outcome, &mut worst, &command);
        assert_eq!(outcome.chatter.unwrap().strays, 0, "{command}");
        (least, slowest) = (delivered.min(least), p95.max(slowest));
    }
    println!("5 Hz: delivered {least:.6}, p95 {slowest:.0} ms");
    worst.check("5 Hz");
    assert!(least >= 0.99 && slowest < 200.0);
}

#[test]
fn at_ten_a_second_what_arrives_is_not_late_and_a_reliable_line_gets_through() {
    let (mut worst, mut least, mut slowest, mut slowest_line) = (Worst::new(0.25, 0.9999), 1.0, 0.0, Duration::ZERO);
    for config in room_seeds().map(|seed| room(10.0, seed)) {
        let (command, mut simulation) = (config.command(), Simulation::new(config));
        simulation.run_until(seconds(22.0));
        for speaker in 0..7 {
            slowest_line = slowest_line.max(say_line(&mut simulation, speaker, speaker % 2 == 0));
        }
        simulation.run_until(simulation.end());
        let (delivered, p95) = judge(&simulation.finish(), &mut worst, &command);
        (least, slowest) = (delivered.min(least), p95.max(slowest));
    }
    println!("10 Hz: delivered {least:.6}, p95 {slowest:.0} ms, slowest line {slowest_line:?}");
    worst.check("10 Hz");
    assert!(slowest < 300.0 && slowest_line < ms(1000));
}

/// How long the last of the 39 waits for a reliable line, which goes by multicast or as a plain broadcast.
fn say_line(simulation: &mut Simulation, speaker: usize, is_multicast: bool) -> Duration {
    let (said, line) = (simulation.now(), [speaker as u8; 80]);
    simulation.with_peer(speaker, |peer, now| {
        if is_multicast {
            return drop(peer.multicast(now, line.into(), Delivery::Reliable).unwrap());
        }
        for to in peer.nearby(now) {
            peer.send(now, to.id, line.into(), Delivery::Reliable).unwrap();
        }
    });
    simulation.run_for(ms(1100));
    let wait = |listener| {
        let is_line = |event: &Event| matches!(event, Event::Message { data, .. } if *data == line);
        let heard = simulation.take_events(listener).into_iter().find(|(_, event)| is_line(event));
        heard.map_or(Duration::MAX, |(at, _)| at - said)
    };
    (0..40).filter(|&listener| listener != speaker).map(wait).max().unwrap()
}

/// Most copies cross two links, so the tree alone loses nearly 4%.
#[test]
fn spare_copies_make_up_for_some_of_a_crowds_lost_packets() {
    let mut config = base_config();
    (config.world.size, config.workload.peers, config.network.loss) = (7.0, 200, 0.02);
    (config.workload.period, config.workload.step, config.workload.iterations) = (ms(500), Some(0.14), 20);
    config.chatter = Some(Chatter::unreliable(0.05, 100));
    let delivered = config.run().summary.chatter.unwrap().delivered.unwrap();
    println!("with 2% loss: delivered {delivered:.6}");
    assert!(delivered >= 0.97, "{delivered}");
}

/// A run of the crowd of 1000 takes minutes, so the quick sample has 250.
#[test]
fn ten_lines_a_second_reach_a_crowd() {
    let (peers, size, iterations) = if is_full() { (1000, 200.0, 250) } else { (250, 80.0, 100) };
    let mut worst = Worst::new(1.0, 0.999);
    let mut least: f64 = 1.0;
    for (seed, delivery) in [(1, Delivery::Unreliable), (2, Delivery::Reliable)] {
        let mut config = base_config();
        (config.world.size, config.scoring.graces) = (size, vec![1.0]);
        (config.workload.peers, config.workload.iterations, config.workload.seed) = (peers, iterations, seed);
        (config.workload.distribution, config.workload.pattern) = (Distribution::Skewed, Pattern::Hpa);
        (config.workload.period, config.workload.step) = (ms(150), Some(0.7));
        config.chatter = Some(Chatter { hz: 10.0 / peers as f64, bytes: 100, delivery });
        let (command, outcome) = (config.command(), config.run());
        let (delivered, p95) = judge(&outcome, &mut worst, &command);
        let chatter = outcome.chatter.unwrap();
        let (in_time, strays) = (chatter.share_within(ms(2000)), chatter.strays as f64 / chatter.copies as f64);
        println!(
            "{peers}, {delivery:?}: delivered {delivered:.6}, within 2 s {in_time:.6}, p95 {p95:.0} ms, strays {strays:.6}"
        );
        least = least.min(in_time);
    }
    worst.check("lines in a crowd");
    assert!(least >= 0.999);
}
