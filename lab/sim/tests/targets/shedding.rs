//! DPMess, in the saturation study's crowd.

use std::time::Duration;

use nearmesh_figures::Summary;
use nearmesh_overlay::Shedding;
use nearmesh_sim::{Distribution, Pattern};

use crate::{MOST_GHOST, first_world, ms, unlimited};

fn crowd(shedding: Shedding, period: Duration) -> Summary {
    let mut config = unlimited(first_world());
    (config.workload.distribution, config.workload.pattern) = (Distribution::Skewed, Pattern::Hpa);
    (config.workload.iterations, config.workload.period) = (300, period);
    (config.network.latency, config.network.jitter) = (ms(1), Duration::ZERO);
    (config.cpu.update, config.peer.shedding) = (Duration::from_micros(1600), shedding);
    let summary = config.run().summary;
    println!(
        "{shedding}, {period:?}: awareness {:.5}, ghost {:.5}, worst iteration's ASR {:.0} ms, p99 staleness {:.0} ms, discarded {:.4}",
        summary.awareness.unwrap(),
        summary.ghost.unwrap(),
        asr_by_iteration(&summary).into_iter().fold(0.0, f64::max),
        summary.staleness_ms.p99.unwrap(),
        summary.discard_rate.unwrap(),
    );
    summary
}

fn asr_by_iteration(summary: &Summary) -> Vec<f64> {
    summary.iterations.iter().flatten().filter_map(|iteration| iteration.asr_ms).collect()
}

#[test]
fn without_shedding_asr_keeps_rising_and_latest_stays_fresh() {
    let (off, latest) = (crowd(Shedding::Off, ms(150)), crowd(Shedding::Latest, ms(150)));
    let sums: Vec<f64> = asr_by_iteration(&off)[100..].chunks_exact(25).map(|chunk| chunk.iter().sum()).collect();
    assert!(sums.len() >= 7 && sums.is_sorted(), "{sums:?}");
    let [off_staleness, staleness] = [&off, &latest].map(|summary| summary.staleness_ms.p99.unwrap());
    assert!(staleness < 300.0 && staleness < off_staleness / 3.0, "{staleness} against {off_staleness}");
    assert!(latest.awareness.unwrap() >= 0.99);
}

#[test]
fn dpmess_keeps_asr_low() {
    let summary = crowd(Shedding::Dpmess, ms(150));
    let asr = asr_by_iteration(&summary);
    assert!(asr.len() == 300 && asr.iter().all(|&asr| asr < 40.0), "{asr:?}");
    assert!(summary.awareness.unwrap() >= 0.99 && summary.ghost.unwrap() <= MOST_GHOST);
    assert!(summary.discard_rate.unwrap() > 0.0);
}

#[test]
fn a_load_that_fits_is_not_shed() {
    for shedding in [Shedding::Dpmess, Shedding::Latest] {
        assert_eq!(crowd(shedding, ms(500)).discard_rate, Some(0.0), "{shedding}");
    }
}
