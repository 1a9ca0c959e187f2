//! Avatars that stroll about, so that a visitor is never alone.

use std::{f64::consts::TAU, time::Duration};

use nearmesh::{
    JoinError, Options, Position, World,
    internal::{self, Hooks},
};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tokio::{sync::watch, task::JoinSet, time};

use crate::Driver;

const NAMES: [&str; 32] = [
    "Alder", "Birch", "Cedar", "Clover", "Dune", "Ember", "Fern", "Flint", "Gorse", "Hazel", "Heath", "Iris",
    "Juniper", "Kelp", "Larch", "Linden", "Maple", "Moss", "Nettle", "Olive", "Pebble", "Poppy", "Quince", "Reed",
    "Rowan", "Sage", "Sorrel", "Thyme", "Umber", "Vetch", "Willow", "Yarrow",
];
const STEP_PERIOD: Duration = Duration::from_millis(200);
const JOIN_GAP: Duration = Duration::from_millis(50);
/// One bot in this many never leaves the centre, where newcomers appear.
const HOSTS: usize = 6;

/// Keeps `count` named bots walking in `world` until `stop`, and then lets them say goodbye.
///
/// If one cannot join, all leave and that is the error.
pub async fn bots(server: String, world: World, count: usize, stop: impl Future<Output = ()>) -> Result<(), JoinError> {
    let (tell, told) = watch::channel(());
    let mut walkers = JoinSet::new();
    for number in 0..count {
        walkers.spawn(walk(server.clone(), Stroll::new(&world, number), number, told.clone()));
    }
    let outcome = tokio::select! {
        () = stop => Ok(()),
        Some(Ok(Err(error))) = walkers.join_next() => Err(error),
    };
    drop(tell);
    walkers.join_all().await;
    outcome
}

fn name(number: usize) -> String {
    match number / NAMES.len() {
        0 => format!("{} (bot)", NAMES[number]),
        round => format!("{} {} (bot)", NAMES[number % NAMES.len()], round + 1),
    }
}

async fn walk(
    server: String,
    mut stroll: Stroll,
    number: usize,
    mut stop: watch::Receiver<()>,
) -> Result<(), JoinError> {
    if time::timeout(JOIN_GAP * number as u32, stop.changed()).await.is_ok() {
        return Ok(());
    }
    let state = serde_json::json!({ "name": name(number) });
    let options = Options::new().world(&stroll.world.name).position(stroll.position()).state(state);
    let hooks = Hooks { on_event: Some(Box::new(drop)), hub: None, stack: Driver::Lean.stack() };
    let (peer, joined) = internal::start(&server, options, hooks)?;
    let life = async {
        joined.await?;
        let mut steps = time::interval(STEP_PERIOD);
        steps.set_missed_tick_behavior(time::MissedTickBehavior::Delay);
        loop {
            steps.tick().await;
            if let Some(position) = stroll.step() {
                peer.move_to(position)?;
            }
        }
    };
    let outcome = tokio::select! {
        outcome = life => outcome,
        _ = stop.changed() => Ok(()),
    };
    peer.leave().await;
    outcome
}

/// Curves from one goal to the next, with a rest now and then. Points are in metres from the world's origin.
struct Stroll {
    world: World,
    rng: ChaCha8Rng,
    /// How far from the centre its goals lie, along each axis.
    range: f64,
    stride: f64,
    place: [f64; 2],
    goal: [f64; 2],
    heading: f64,
    rest: u32,
}

impl Stroll {
    fn new(world: &World, number: usize) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(number as u64);
        let range =
            if number.is_multiple_of(HOSTS) { 0.35 * world.aoi } else { rng.random_range(2.0..5.0) * world.aoi };
        // A walking pace in a world with the usual AOI of 10 m.
        let stride = rng.random_range(0.12..0.28) * world.aoi.min(world.size) * STEP_PERIOD.as_secs_f64();
        let (world, range, origin) = (world.clone(), range.min(0.47 * world.size), [0.0; 2]);
        let mut stroll = Self { world, rng, range, stride, place: origin, goal: origin, heading: 0.0, rest: 0 };
        (stroll.place, stroll.goal) = (stroll.somewhere(), stroll.somewhere());
        stroll
    }

    fn somewhere(&mut self) -> [f64; 2] {
        [(); 2].map(|()| self.world.size / 2.0 + self.rng.random_range(-self.range..self.range))
    }

    fn position(&self) -> Position {
        self.world.from_local([self.place[0], self.place[1], 0.0])
    }

    /// `None` while it rests.
    fn step(&mut self) -> Option<Position> {
        if self.rest > 0 {
            self.rest -= 1;
            return None;
        }
        let [east, north] = [0, 1].map(|axis| self.goal[axis] - self.place[axis]);
        if east.hypot(north) < 3.0 * self.stride {
            self.goal = self.somewhere();
            self.rest = self.rng.random_range(0..30_u32).saturating_sub(15);
        }
        let turn = (north.atan2(east) - self.heading + TAU / 2.0).rem_euclid(TAU) - TAU / 2.0;
        self.heading += turn.clamp(-0.5, 0.5) + self.rng.random_range(-0.15..0.15);
        let (along, edge) = ([self.heading.cos(), self.heading.sin()], 0.01 * self.world.size);
        self.place =
            [0, 1].map(|axis| (self.place[axis] + self.stride * along[axis]).clamp(edge, self.world.size - edge));
        Some(self.position())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bots_keep_walking_inside_any_world_and_a_host_stays_in_sight_of_the_centre() {
        for (size, aoi) in [(1.0, 10.0), (70.0, 10.0), (5000.0, 0.5)] {
            let mut world = World::default();
            (world.size, world.aoi, world.origin) = (size, aoi, [-30.0, 7.5]);
            let centre = world.from_local([size / 2.0, size / 2.0, 0.0]);
            for number in 0..12 {
                let mut stroll = Stroll::new(&world, number);
                let path: Vec<_> = (0..2000).filter_map(|_| stroll.step()).collect();
                assert!(path.len() > 300);
                assert!(path.iter().all(|&position| world.check_position(position).is_ok()));
                assert!(number % HOSTS > 0 || path.iter().all(|position| position.distance(centre) < 0.7 * aoi));
            }
        }
    }
}
