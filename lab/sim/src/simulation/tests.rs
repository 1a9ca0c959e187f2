use nearmesh_overlay::{Budgets, Position};

use super::*;
use crate::{Network, Plan, seconds};

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// Three avatars in sight of each other, who take ten steps a second from 10 s on.
fn trio() -> Config {
    let script = |number: u32| {
        let place = move |step: u32| Position::new(50.0 + f64::from(number), 50.0 + 0.1 * f64::from(step % 40), 0.0);
        let moves =
            (1..400).map(|step| (seconds(10.0 + 0.1 * f64::from(step) + 0.03 * f64::from(number)), place(step)));
        Script::new(number, seconds(number.into()), place(0)).with_moves(moves)
    };
    let mut config = Config { plan: Some(Plan::new((0..3).map(script).collect(), seconds(50.0))), ..Config::default() };
    config.peer.budgets = Budgets::UNLIMITED;
    config
}

fn settled(config: Config) -> Simulation {
    let mut simulation = Simulation::new(config);
    simulation.run_until(seconds(12.0));
    simulation
}

fn is_linked(simulation: &Simulation, a: usize, b: usize) -> bool {
    simulation.hosts[a].links.values().any(|end| end.remote.is_some_and(|(to, _)| to == b))
}

#[test]
fn asr_is_a_round_trip_of_the_network() {
    let network = Network { latency: ms(70), jitter: ms(0), ..Network::default() };
    let asr = Config { network, cpu: Cpu::FREE, ..trio() }.run().summary.asr_ms.p50.unwrap();
    assert!((139.0..145.0).contains(&asr), "{asr}");
}

#[test]
fn more_views_give_more_samples_of_the_same_run() {
    let run = |times| {
        let mut simulation = Simulation::new(trio());
        simulation.multiply_views(NonZeroU8::new(times).unwrap());
        simulation.run_until(simulation.end());
        (simulation.traffic(), simulation.finish().figures.tally.staleness.count() as f64)
    };
    let ((traffic, few), (same_traffic, many)) = (run(1), run(10));
    assert_eq!(traffic, same_traffic);
    assert!((9.5..10.5).contains(&(many / few)), "{many} against {few}");
}

#[test]
fn a_link_takes_its_set_up_time() {
    let mut simulation =
        Simulation::new(Config { network: Network { link_setup: ms(2000), ..Network::default() }, ..trio() });
    simulation.run_until(seconds(3.0));
    assert_eq!(simulation.traffic().links_opened, 0);
    simulation.run_until(seconds(4.5));
    assert!(is_linked(&simulation, 0, 1));
}

#[test]
fn no_link_opens_between_a_blocked_pair() {
    let simulation = settled(Config { network: Network { blocked_pairs: 1.0, ..Network::default() }, ..trio() });
    assert_eq!(simulation.traffic().links_opened, 0);

    let paths = Paths::new(Network { blocked_pairs: 0.2, ..Network::default() }, 1);
    let pairs = (0..100).flat_map(|a| (0..a).map(move |b| (a, b)));
    let blocked: Vec<_> = pairs.filter(|&(a, b)| paths.is_blocked(a, b)).collect();
    assert!((900..1080).contains(&blocked.len()) && blocked.iter().all(|&(a, b)| paths.is_blocked(b, a)));
}

#[test]
fn loss_drops_unreliable_packets_and_delays_reliable_ones_in_order() {
    let mut paths = Paths::new(Network { loss: 0.1, ..Network::default() }, 1);
    let arrivals: Vec<_> = (0..10_000).filter_map(|_| paths.unreliable_arrival(Time::ZERO, Time::ZERO)).collect();
    assert!((8900..9100).contains(&arrivals.len()));
    assert!(arrivals.iter().all(|at| (seconds(0.03)..=seconds(0.05)).contains(at)));

    let (mut stream, sent) = (Time::ZERO, |packet: u64| Time::ZERO + ms(10 * packet));
    let arrivals: Vec<_> =
        (0..1000).map(|packet| paths.reliable_arrival(sent(packet), Time::ZERO, &mut stream)).collect();
    let late = (0..).zip(&arrivals).filter(|&(packet, &at)| at - sent(packet) > ms(50)).count();
    assert!(arrivals.is_sorted() && late > 500, "{late}");
}

#[test]
fn a_link_to_a_crashed_peer_stays_open_and_one_to_a_leaver_closes() {
    let mut simulation = settled(trio());
    simulation.inject(Fault::CrashPeer(1));
    simulation.inject(Fault::QuitPeer(2));
    simulation.run_for(ms(500));
    assert!(is_linked(&simulation, 0, 1) && !is_linked(&simulation, 0, 2));
    assert_eq!(simulation.peers().count(), 1);
}

#[test]
fn a_peer_that_is_cut_off_or_frozen_hears_nothing_until_that_ends() {
    for fault in [Fault::IsolatePeer(0, ms(1000)), Fault::FreezePeer(0, ms(1000))] {
        let mut simulation = settled(trio());
        simulation.inject(fault.clone());
        let received = [100, 850, 500].map(|millis| {
            simulation.run_for(ms(millis));
            simulation.peers().next().map(|(_, peer, clock)| peer.stats(clock).received).unwrap()
        });
        assert!(received[0] == received[1] && received[1] < received[2], "{fault:?}: {received:?}");
    }
}

#[test]
fn peers_that_share_a_processor_share_its_time() {
    // Each peer is handed 20 updates a second, which is 40% of a processor.
    let lag = |peers| {
        let mut config = Config { cpu: Cpu { peers, update: ms(20), ..Cpu::FREE }, ..trio() };
        config.peer.shedding = nearmesh_overlay::Shedding::Off;
        let mut simulation = settled(config);
        simulation.measure_until(seconds(20.0)).tally.asr.mean_ms().unwrap()
    };
    let (alone, shared) = (lag(1), lag(3));
    assert!(shared > 3.0 * alone, "{alone} ms alone, {shared} ms shared");
}

#[test]
fn a_join_that_fails_is_tried_again_once_the_loader_is_back() {
    let faults = vec![(seconds(1.8), Fault::LoaderDown), (seconds(15.0), Fault::LoaderUp { same_key: true })];
    let mut simulation = settled(Config { faults, ..trio() });
    assert!(simulation.traffic().failed_joins > 0);
    assert!((simulation.measure_until(seconds(14.0)).awareness() - 1.0 / 3.0).abs() < 1e-6);
    simulation.run_until(seconds(30.0));
    assert_eq!(simulation.measure_until(seconds(35.0)).awareness(), 1.0);
}

#[test]
fn churn_keeps_the_population() {
    let mut simulation = settled(trio());
    simulation.inject(Fault::Churn { per_second: 0.5, lasts: ms(10_000) });
    simulation.run_until(seconds(25.0));
    assert_eq!((simulation.peers().count(), simulation.finish().summary.peers), (3, 8));
}

#[test]
fn stepping_and_measuring_change_nothing() {
    let mut simulation = settled(trio());
    while simulation.now() < simulation.end() {
        simulation.measure_until(simulation.end().min(simulation.now() + ms(777)));
    }
    let (stepped, whole) = (simulation.finish().summary, trio().run().summary);
    assert_eq!((stepped.staleness_ms, stepped.asr_ms, stepped.links), (whole.staleness_ms, whole.asr_ms, whole.links));
}
