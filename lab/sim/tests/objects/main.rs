//! Objects through whole peers and a loader. `NEARMESH_FULL=1` runs all seeds, and `--nocapture` prints the worst figures.

mod cost;
mod ownership;
mod random_faults;
mod rules;
mod storage;

use std::{collections::BTreeMap, time::Duration};

use nearmesh_overlay::{
    Event, NewObject, Object, ObjectChange, ObjectError, ObjectEvent, ObjectRequest, Peer, Position, Time,
    store::ObjectRules,
};
use nearmesh_sim::{Config, Plan, Script, Simulation, seconds};

const STEP: Duration = Duration::from_millis(5);
/// By then everyone has joined and settled.
const SETTLED: f64 = 8.0;
const STORING: ObjectRules = ObjectRules { max_stored: 10_000, max_each: 1000, open: true };

type Outcome = Result<Object, ObjectError>;

fn is_full() -> bool {
    std::env::var_os("NEARMESH_FULL").is_some()
}

fn seeds() -> std::ops::RangeInclusive<u64> {
    1..=if is_full() { 20 } else { 2 }
}

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

fn at(x: f64) -> Position {
    Position::new(x, 50.0, 0.0)
}

fn thing(id: &str, x: f64) -> NewObject {
    NewObject { id: Some(id.into()), position: at(x), ..NewObject::default() }
}

fn note(id: &str, x: f64) -> NewObject {
    NewObject { persistent: true, state: Some(b"first"[..].into()), ..thing(id, x) }
}

fn stating(state: &[u8]) -> ObjectChange {
    ObjectChange { state: Some(state.into()), ..ObjectChange::default() }
}

fn moving(x: f64) -> ObjectChange {
    ObjectChange { position: Some(at(x)), ..ObjectChange::default() }
}

/// Avatars that join one after the other, and stand in a row.
fn row(xs: &[f64], seed: u64) -> Config {
    let scripts = xs.iter().enumerate().map(|(index, &x)| Script::new(index, seconds(0.1 * index as f64), at(x)));
    let mut config =
        Config { plan: Some(Plan::new(scripts.collect(), Time::NEVER)), object_rules: STORING, ..Config::default() };
    config.workload.seed = seed;
    config
}

/// A simulation whose peers' requests can be awaited.
struct Scene {
    simulation: Simulation,
    outcomes: BTreeMap<(usize, ObjectRequest), Outcome>,
    /// All else that each peer was told of objects.
    news: Vec<(usize, ObjectEvent)>,
}

impl Scene {
    fn new(config: Config) -> Self {
        let mut scene = Self { simulation: Simulation::new(config), outcomes: BTreeMap::new(), news: Vec::new() };
        scene.simulation.run_until(seconds(SETTLED));
        scene
    }

    fn numbers(&self) -> Vec<usize> {
        self.simulation.peers().map(|(number, ..)| number).collect()
    }

    fn run_for(&mut self, duration: Duration) {
        self.simulation.run_for(duration);
        for number in self.numbers() {
            for (_, event) in self.simulation.take_events(number) {
                match event {
                    Event::Object(ObjectEvent::Done(request, outcome)) => {
                        assert!(
                            self.outcomes.insert((number, request), outcome).is_none(),
                            "a request has one outcome"
                        );
                    }
                    Event::Object(news) => self.news.push((number, news)),
                    _ => {}
                }
            }
        }
    }

    /// Returns how long it took.
    #[track_caller]
    fn wait(&mut self, longest: Duration, holds: impl Fn(&Self) -> bool) -> Duration {
        let began = self.simulation.now();
        while !holds(self) {
            assert!(self.simulation.now() < began + longest, "it took over {longest:?}");
            self.run_for(STEP);
        }
        self.simulation.now() - began
    }

    #[track_caller]
    fn outcome(&mut self, peer: usize, request: Result<ObjectRequest, ObjectError>) -> Outcome {
        let key = (peer, request?);
        self.wait(ms(130_000), |scene| scene.outcomes.contains_key(&key));
        self.outcomes[&key].clone()
    }

    #[track_caller]
    fn ask(
        &mut self,
        peer: usize,
        verb: impl FnOnce(&mut Peer, Time) -> Result<ObjectRequest, ObjectError>,
    ) -> Outcome {
        let request = self.simulation.with_peer(peer, verb);
        self.outcome(peer, request)
    }

    #[track_caller]
    fn create(&mut self, peer: usize, new: NewObject) -> Outcome {
        self.ask(peer, |peer, now| peer.create_object(now, new))
    }

    #[track_caller]
    fn claim(&mut self, peer: usize, id: &str) -> Outcome {
        self.ask(peer, |peer, now| peer.claim_object(now, id, false))
    }

    #[track_caller]
    fn save(&mut self, peer: usize, id: &str) -> Outcome {
        self.ask(peer, |peer, now| peer.save_object(now, id))
    }

    #[track_caller]
    fn remove(&mut self, peer: usize, id: &str) -> Outcome {
        self.ask(peer, |peer, now| peer.remove_object(now, id))
    }

    fn update(&mut self, peer: usize, id: &str, change: ObjectChange) -> Result<(), ObjectError> {
        self.simulation.with_peer(peer, |peer, now| peer.update_object(now, id, change))
    }

    fn seen(&self, peer: usize, id: &str) -> Option<Object> {
        self.simulation.peer(peer)?.nearby_objects().into_iter().find(|object| &*object.id == id)
    }

    /// The owner's number, if all of `viewers` see the object alike and that peer is there.
    fn agreed_owner(&self, viewers: &[usize], id: &str) -> Option<usize> {
        let first = self.seen(viewers[0], id)?;
        let owner = self.simulation.number_of(first.owner?).filter(|&owner| self.simulation.peer(owner).is_some());
        owner.filter(|_| viewers.iter().all(|&viewer| self.seen(viewer, id).as_ref() == Some(&first)))
    }

    #[track_caller]
    fn wait_for_owner(&mut self, viewers: &[usize], id: &str, owner: usize) {
        self.wait(ms(3000), |scene| scene.agreed_owner(viewers, id) == Some(owner));
    }

    fn join(&mut self, x: f64) -> usize {
        self.simulation.add(Script::new("newcomer", self.simulation.now(), at(x)))
    }

    fn stored_state(&self, id: &str) -> Option<Vec<u8>> {
        Some(self.simulation.stored_objects().find(|object| &*object.id == id)?.state.as_deref()?.to_vec())
    }
}
