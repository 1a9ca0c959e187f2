//! One simulated run, and the papers' conditions under which it may be made.

use std::{num::NonZeroU8, time::Duration};

use cpu_time::ThreadTime;
use nearmesh_sim::{Config, Cpu, Figures, Plan, Script, Simulation, Workload};
use tracing::debug;

use crate::{
    runs::{PeriodFigures, Run},
    spread::MeanAndRange,
};

/// A run is saturated, and stops, once work has waited this long for a CPU or an iteration's mean ASR is over it.
pub(crate) const SATURATION_LIMIT: Duration = Duration::from_secs(30);
/// The share of a cycle after which the comparative study checks awareness: 2.85 s of 3.95 s.
pub(crate) const FIRST_PHASE: f64 = 2.85 / 3.95;
/// In a cycle of two phases, all avatars move within this time of its start.
pub(crate) const MOVE_SPREAD: Duration = Duration::from_millis(100);

#[derive(Debug, Clone)]
pub(crate) struct Setup {
    pub(crate) config: Config,
    /// The method runs just as the paper states it.
    pub(crate) is_as_stated: bool,
    pub(crate) has_tcp_links: bool,
    /// All move at the start of a cycle, and the papers' awareness counts only its second phase.
    pub(crate) has_two_phases: bool,
    /// Staleness is sampled this many times as often as by default.
    pub(crate) view_factor: NonZeroU8,
}

impl From<Config> for Setup {
    fn from(config: Config) -> Self {
        Self { config, is_as_stated: false, has_tcp_links: false, has_two_phases: false, view_factor: NonZeroU8::MIN }
    }
}

impl Setup {
    /// A guess at its cost.
    pub(super) fn weight(&self) -> u64 {
        let Workload { peers, iterations, .. } = self.config.workload;
        (peers as f64).powf(1.5) as u64 * (20 + u64::from(iterations))
    }

    pub(super) fn simulate(&self) -> Run {
        let started = ThreadTime::now();
        let mut simulation = self.start();
        let (mut iterations, mut saturated) = (Vec::new(), false);
        while simulation.now() < simulation.end() && !saturated {
            let iteration = self.measure_iteration(&mut simulation);
            let asr = Duration::from_secs_f64(iteration.asr.unwrap_or(0.0) / 1e3);
            saturated = asr.max(simulation.traffic().worst_lag) > SATURATION_LIMIT;
            iterations.push(iteration);
        }

        let mut run = Run::from(simulation.finish());
        let mean =
            |pick: fn(&PeriodFigures) -> _| MeanAndRange::of(iterations.iter().filter_map(pick)).map(|it| it.mean);
        (run.whole.load, run.whole.tripped) = (mean(|period| period.load), mean(|period| period.tripped));
        run.whole.neighbours = mean(|period| period.neighbours);
        run.whole.papers_awareness = mean(|period| period.papers_awareness);
        let cpu_time = started.elapsed();
        debug!(?cpu_time, saturated, self.is_as_stated, "{}", self.config.command());
        Run { iterations, saturated, cpu_time, ..run }
    }

    /// The run just before its first move. The papers' clients start with their neighbours in place, so joining is no
    /// part of the load, and uses all that the released methods have.
    fn start(&self) -> Simulation {
        let mut config = Config { cpu: Cpu { peers: self.config.cpu.peers, ..Cpu::FREE }, ..self.config.clone() };
        config.scoring.graces.push(FIRST_PHASE * config.workload.period.as_secs_f64());
        if self.has_two_phases {
            config.plan = Some(in_lockstep(config.workload.plan(&config.world)));
        }
        let mut simulation = Simulation::new(config);
        simulation.run_until(Workload::START);
        for number in simulation.peers().map(|(number, ..)| number).collect::<Vec<_>>() {
            simulation.with_peer(number, |peer, _| {
                peer.take_listed_positions();
                if self.has_tcp_links {
                    peer.use_tcp_links();
                }
                if self.is_as_stated {
                    peer.switch_to_stated_form();
                }
            });
        }
        simulation.set_cpu(self.config.cpu);
        simulation.multiply_views(self.view_factor);
        simulation
    }

    fn measure_iteration(&self, simulation: &mut Simulation) -> PeriodFigures {
        let Workload { peers, period, .. } = self.config.workload;
        let (start, busy) = (simulation.now(), simulation.traffic().busy);
        let mut figures: Figures = simulation.measure_until(start + period.mul_f64(FIRST_PHASE));
        let second_phase = simulation.measure_until(start + period);
        figures += &second_phase;

        let mut iteration = PeriodFigures::from(&figures.tally);
        if self.has_two_phases {
            iteration.papers_awareness = PeriodFigures::from(&second_phase.tally).awareness;
        }
        let capacity = period * peers.div_ceil(self.config.cpu.peers) as u32;
        let tripped = simulation.peers().filter(|(_, peer, now)| peer.stats(*now).saturated).count();
        PeriodFigures {
            load: Some(100.0 * (simulation.traffic().busy - busy).div_duration_f64(capacity)),
            tripped: Some(100.0 * tripped as f64 / peers as f64),
            neighbours: Some(figures.tally.scores[0].due / period.as_secs_f64() / peers as f64),
            ..iteration
        }
    }
}

/// The same moves, each brought forward to the start of its cycle.
fn in_lockstep(plan: Plan) -> Plan {
    let gather = |script: &Script| {
        let mut walk = script.clone();
        let moves = (0..).zip(std::iter::from_fn(|| walk.next_move())).map(|(cycle, waypoint)| {
            let start = Workload::START + plan.period * cycle;
            (start + MOVE_SPREAD.mul_f64((waypoint.at - start).div_duration_f64(plan.period)), waypoint.position)
        });
        script.clone().with_moves(moves)
    };
    Plan { scripts: plan.scripts.iter().map(gather).collect(), ..plan }
}

#[cfg(test)]
mod tests {
    use nearmesh_overlay::{Method, Shedding};

    use super::*;

    fn small() -> Config {
        let mut config = Config::default();
        (config.world.size, config.workload.peers, config.workload.iterations) = (5.0, 8, 10);
        config
    }

    #[test]
    fn a_run_that_saturates_stops_and_says_so() {
        let mut config = small();
        (config.world.method, config.peer.shedding) = (Method::Cover, Shedding::Off);
        (config.workload.iterations, config.cpu.update) = (400, Duration::from_millis(200));
        let run = Setup { has_tcp_links: true, ..config.into() }.simulate();
        assert!(run.saturated && run.iterations.len() < 400);
    }

    #[test]
    fn the_load_is_the_share_of_the_time_that_the_processors_work() {
        let mut config = small();
        config.cpu = Cpu { peers: 2, update: Duration::from_millis(10), ..Cpu::FREE };
        let run = Setup::from(config).simulate();
        // Two peers are each handed seven updates in 500 ms.
        let PeriodFigures { load, neighbours, .. } = run.iterations[5];
        assert!((load.unwrap() - 28.0).abs() < 1.0 && (neighbours.unwrap() - 7.0).abs() < 1e-6, "{load:?}");
    }

    #[test]
    fn in_lockstep_all_move_at_the_start_of_each_cycle() {
        let config = small();
        for mut script in in_lockstep(config.workload.plan(&config.world)).scripts {
            for cycle in 0..10 {
                let start = Workload::START + config.workload.period * cycle;
                assert!((start..=start + MOVE_SPREAD).contains(&script.next_move().unwrap().at));
            }
        }
    }
}
