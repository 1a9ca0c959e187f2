//! The nine workloads in both papers' worlds.

use nearmesh_overlay::Budgets;
use nearmesh_sim::{Config, Distribution, Fault, Pattern, seconds};

use crate::{Worst, first_world, is_full, second_world, seeds, unlimited};

fn cases() -> Vec<Config> {
    let case = |mut config: Config, distribution, pattern, seed| {
        (config.workload.distribution, config.workload.pattern, config.workload.seed) = (distribution, pattern, seed);
        config.scoring.graces = vec![0.25, 1.0, 2.85];
        config
    };
    if !is_full() {
        let mut short = second_world();
        short.workload.iterations = 25;
        return vec![
            case(first_world(), Distribution::Skewed, Pattern::Hpa, 1),
            case(first_world(), Distribution::Uniform, Pattern::Ccp, 1),
            // Here a heartbeat arrives between the first steps of two avatars at the edge of sight.
            case(first_world(), Distribution::Skewed, Pattern::Hpn, 2),
            case(short, Distribution::Clustered, Pattern::Hpn, 1),
        ];
    }
    let mut cases = Vec::new();
    for world in [first_world(), second_world()] {
        for distribution in Distribution::ALL {
            for pattern in Pattern::ALL {
                cases.extend(seeds().map(|seed| case(world.clone(), distribution, pattern, seed)));
            }
        }
    }
    cases
}

fn assert_nobody_is_missed(what: &str, faults: &[(f64, Fault)]) {
    let (mut usual, mut papers, mut staleness) = (Worst::new(0.25, 0.9999), Worst::new(2.85, 1.0), 0.0_f64);
    for mut config in cases().into_iter().map(unlimited) {
        config.faults = faults.iter().map(|(at, fault)| (seconds(*at), fault.clone())).collect();
        let (command, figures) = (config.command(), config.run().figures);
        usual.add(&figures, &command);
        papers.add(&figures, &command);
        staleness = staleness.max(figures.staleness_ms(0.99));
    }
    usual.check(what);
    papers.check(what);
    println!("{what}: p99 staleness {staleness} ms");
    assert!(staleness <= 150.0, "{staleness}");
}

#[test]
fn with_no_budget_nobody_is_missed() {
    assert_nobody_is_missed("no budget", &[]);
}

#[test]
fn the_loader_is_not_needed_after_joining() {
    assert_nobody_is_missed("loader down", &[(20.0, Fault::LoaderDown)]);
}

#[test]
fn loss_costs_little() {
    let mut worst = Worst::new(0.25, 0.999);
    for mut config in cases().into_iter().map(unlimited) {
        config.network.loss = 0.02;
        worst.add(&config.clone().run().figures, &config.command());
    }
    worst.check("2% loss");
}

#[test]
fn the_default_budgets_are_kept_and_cost_little() {
    let (mut usual, mut lenient) = (Worst::new(0.25, 0.995), Worst::new(1.0, 0.9999));
    for config in cases() {
        let (command, outcome) = (config.command(), config.run());
        usual.add(&outcome.figures, &command);
        lenient.add(&outcome.figures, &command);
        let Budgets { max_links, max_upload_kbps, .. } = Budgets::default();
        assert!(outcome.summary.links.max.unwrap() <= max_links.into(), "{command}");
        assert!(outcome.summary.upload_kbps.max.unwrap() <= max_upload_kbps, "{command}");
    }
    usual.check("default budgets");
    lenient.check("default budgets");
}
