//! Low budgets and slow uplinks.

use std::time::Duration;

use nearmesh_overlay::{Budgets, Delivery, Event, Stats};
use nearmesh_sim::{Config, Simulation, Uplink, Workload, benchmark::Scenario};

use crate::{ms, seeds};

/// The peer that has the low budget.
const THIN: usize = 0;

fn meets_its_targets(name: &str) {
    for result in Scenario::named(name).unwrap().judge(1..=seeds().last().unwrap(), |_| {}) {
        println!("{name}: {result}");
        assert!(result.is_met(), "{name}: {result}");
    }
}

#[test]
fn a_crowd_on_a_low_budget_is_seen() {
    meets_its_targets("low-budget");
}

#[test]
fn a_crowd_with_slow_uplinks_stays_fresh() {
    meets_its_targets("slow-uplinks");
}

#[test]
fn a_crowd_that_moves_in_every_frame_needs_half_of_the_budget() {
    meets_its_targets("every-frame");
}

/// Forty-one avatars in sight of each other, who move ten times a second.
fn room() -> Config {
    let mut config = Scenario::named("low-budget").unwrap().config(1);
    (config.workload.peers, config.workload.iterations, config.peer.budgets) = (41, 300, Budgets::default());
    config
}

/// The room once they have set off, with one peer on this budget.
fn with_one_thin_peer(mut config: Config, kbps: f64) -> Simulation {
    config.peer.budgets.max_upload_kbps = kbps;
    let mut simulation = Simulation::new(config);
    while simulation.peer(THIN).is_none() {
        simulation.run_for(ms(1));
    }
    simulation.set_budgets(Budgets::default());
    simulation.run_until(Workload::START + ms(3000));
    simulation
}

fn stats(simulation: &mut Simulation, number: usize) -> Stats {
    simulation.with_peer(number, |peer, now| peer.stats(now))
}

/// Has the thin peer send `data` to each avatar near it.
fn send_to_all(simulation: &mut Simulation, data: &[u8], delivery: Delivery) -> usize {
    simulation.with_peer(THIN, |peer, now| {
        let nearby = peer.nearby(now);
        for avatar in &nearby {
            peer.send(now, avatar.id, data.into(), delivery).unwrap();
        }
        nearby.len()
    })
}

#[test]
fn a_moving_peer_on_a_low_budget_greets_everyone_within_five_seconds() {
    for kbps in [200.0, 150.0, 64.0] {
        let mut simulation = with_one_thin_peer(room(), kbps);
        let start = simulation.now();
        assert_eq!(send_to_all(&mut simulation, b"hi", Delivery::Reliable), 40);
        simulation.run_for(ms(15_000));
        let events = simulation.take_events(THIN).into_iter();
        let took: Vec<_> =
            events.filter(|(_, event)| matches!(event, Event::Sent(_, Ok(())))).map(|(at, _)| at - start).collect();
        println!("at {kbps} kbit/s, the last of {} is confirmed after {:?}", took.len(), took.last());
        assert!(took.len() == 40 && took[39] <= ms(5000), "at {kbps} kbit/s: {took:?}");
        assert!(stats(&mut simulation, THIN).peak_upload_kbps <= kbps);
        assert_eq!(simulation.finish().figures.awareness(), 1.0, "at {kbps} kbit/s");
    }
}

#[test]
fn an_unreliable_message_goes_soon_or_not_at_all() {
    let mut simulation = with_one_thin_peer(room(), 150.0);
    let start = simulation.now();
    send_to_all(&mut simulation, &[0; 1000], Delivery::Unreliable);
    simulation.run_for(ms(3000));
    let events = (1..=40).flat_map(|number| simulation.take_events(number));
    let took: Vec<_> =
        events.filter(|(_, event)| matches!(event, Event::Message { .. })).map(|(at, _)| at - start).collect();
    assert!((1..40).contains(&took.len()) && took.iter().all(|&time| time < ms(600)), "{took:?}");
}

#[test]
fn the_wire_carries_what_the_budget_allows_and_the_stats_say() {
    const SECONDS: u32 = 10;
    let mut config = room();
    // An uplink that never fills counts what is on the wire.
    config.uplinks.push(Uplink { share: 1.0, kbps: 100_000.0 });
    let mut simulation = with_one_thin_peer(config, 150.0);
    simulation.run_for(ms(7000));
    let (before, mut claimed) = (simulation.uplink_usage(THIN).unwrap().sent_bytes, 0.0);
    for _ in 0..SECONDS {
        simulation.run_for(Duration::from_secs(1));
        claimed += stats(&mut simulation, THIN).upload_kbps / f64::from(SECONDS);
    }
    let real = (simulation.uplink_usage(THIN).unwrap().sent_bytes - before) as f64 / 125.0 / f64::from(SECONDS);
    println!("{real:.0} kbit/s on the wire, {claimed:.0} by its stats");
    assert!((127.5..=150.0).contains(&real) && (0.85..=1.15).contains(&(real / claimed)), "{real} against {claimed}");
}

#[test]
fn a_peer_whose_uplink_collapses_keeps_its_contacts_and_its_messages() {
    for number in 0..3 {
        let mut config = room();
        config.uplinks.push(Uplink { share: 1.0, kbps: 100_000.0 });
        let mut simulation = Simulation::new(config);
        simulation.run_until(Workload::START + ms(3000));
        simulation.set_uplink(number, 70.0);
        for avatar in simulation.with_peer(number, |peer, now| peer.nearby(now)) {
            let greeting = b"hi".as_slice().into();
            simulation.with_peer(number, |peer, now| peer.send(now, avatar.id, greeting, Delivery::Reliable)).unwrap();
            for _ in 0..5 {
                simulation.run_for(ms(100));
                assert_eq!(stats(&mut simulation, number).contacts, 40, "peer {number} at {:?}", simulation.now());
            }
        }
        simulation.run_for(ms(5000));
        let events = simulation.take_events(number).into_iter();
        assert_eq!(events.filter(|(_, event)| matches!(event, Event::Sent(_, Ok(())))).count(), 40, "peer {number}");
    }
}

#[test]
fn only_the_peers_behind_a_slow_uplink_say_that_it_limits_them() {
    const SECONDS: u32 = 15;
    let mut config = room();
    config.uplinks.push(Uplink { share: 0.25, kbps: 200.0 });
    let mut simulation = Simulation::new(config);
    simulation.run_until(Workload::START + ms(10_000));
    // A peer opens more links for a moment when it probes its uplink, so the links are averaged.
    let mut links = [0; 41];
    for _ in 0..SECONDS {
        for (number, links) in links.iter_mut().enumerate() {
            let (is_slow, stats) = (simulation.uplink_usage(number).is_some(), stats(&mut simulation, number));
            assert_eq!(stats.uplink_kbps.is_some(), is_slow, "peer {number}: {stats:?}");
            *links += if is_slow { stats.links } else { 0 };
        }
        simulation.run_for(Duration::from_secs(1));
    }
    assert!(links.iter().all(|&sum| sum <= 14 * SECONDS), "{links:?}");
}
