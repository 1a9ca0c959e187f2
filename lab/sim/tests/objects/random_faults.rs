//! Random creates, claims, changes, saves and removals under overlapping faults, after which all must agree.
//!
//! A state is the list of the changes that led to it, each a number. The first names the creation.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use nearmesh_overlay::{NewObject, Object, ObjectChange, ObjectEvent, ObjectRequest};
use nearmesh_sim::{Config, Fault, seconds};
use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use crate::{STORING, Scene, is_full, ms};

const FAULTS: [f64; 2] = [20.0, 45.0];
const JUDGED: f64 = 80.0;
const IDS: u32 = 12;
/// In these the store's word comes late, an id is used again, a create is repeated, an owner begins again at a lower epoch, or a link loses its first frames.
const HARD_SEEDS: [u64; 16] = [61, 71, 108, 110, 165, 192, 204, 216, 225, 260, 264, 334, 353, 376, 381, 395];

type History = Vec<u16>;

enum Asked {
    /// A persistent create, or a save, of this history.
    Store(History),
    Removal(u16),
}

#[derive(Default)]
struct Ledger {
    changes: u16,
    asked: BTreeMap<(usize, ObjectRequest), (Arc<str>, Asked)>,
    /// By creation: who has asked to remove it, and whether that resolved.
    removals: BTreeMap<u16, Vec<(usize, bool)>>,
    saved: Vec<(Arc<str>, History)>,
    /// Who has seen a removal take effect.
    witnesses: BTreeSet<(u16, usize)>,
}

fn history(state: Option<&[u8]>) -> History {
    state.unwrap().chunks(2).map(|pair| u16::from_le_bytes([pair[0], pair[1]])).collect()
}

fn history_of(object: &Object) -> History {
    history(object.state.as_deref())
}

/// In every other world all see all. The rest are large enough to walk away in.
fn is_small(seed: u64) -> bool {
    seed.is_multiple_of(2)
}

fn config(seed: u64) -> Config {
    let mut config = Config { object_rules: STORING, ..Config::default() };
    (config.world.size, config.workload.step) = if is_small(seed) { (7.0, Some(0.5)) } else { (45.0, Some(1.0)) };
    (config.workload.peers, config.workload.seed, config.workload.iterations) = (12, seed, 60);
    config.mixed_faults = Some(seconds(FAULTS[0])..seconds(FAULTS[1]));
    // Every run has a partition and a restart, beside those that the seed draws.
    config.faults.push((seconds(21.0 + (seed % 11) as f64), Fault::Partition(ms(1000 * (3 + seed % 9)))));
    config.faults.push((seconds(22.0 + (seed % 19) as f64), Fault::LoaderUp { same_key: !seed.is_multiple_of(5) }));
    config.network.loss = if seed.is_multiple_of(3) { 0.02 } else { 0.0 };
    config
}

impl Ledger {
    fn extended(&mut self, mut history: History) -> (History, Option<Arc<[u8]>>) {
        self.changes += 1;
        history.push(self.changes);
        let bytes = history.iter().flat_map(|change| change.to_le_bytes()).collect();
        (history, Some(bytes))
    }

    fn act(&mut self, scene: &mut Scene, rng: &mut ChaCha8Rng) {
        let Some(&number) = scene.numbers().choose(rng) else { return };
        let asked = scene.simulation.with_peer(number, |peer, now| {
            let (nearby, position) = (peer.nearby_objects(), peer.position());
            let own: Vec<_> = nearby.iter().filter(|object| object.owner == Some(peer.id())).collect();
            match (rng.random_range(0..20), nearby.choose(rng), own.choose(rng)) {
                (0..2, ..) => {
                    let (name, (history, state)) = (rng.random_range(0..IDS), self.extended(Vec::new()));
                    let (id, persistent) = (name.to_string(), name % 2 == 0);
                    let new = NewObject { id: Some(id.clone()), position, state, persistent, ..NewObject::default() };
                    Some((peer.create_object(now, new).ok().filter(|_| persistent)?, id.into(), Asked::Store(history)))
                }
                (2, Some(object), _) => {
                    let request = peer.remove_object(now, &object.id).ok()?;
                    self.removals.entry(history_of(object)[0]).or_default().push((number, false));
                    Some((request, object.id.clone(), Asked::Removal(history_of(object)[0])))
                }
                (3..9, Some(object), _) => peer.claim_object(now, &object.id, rng.random_bool(0.2)).ok().and(None),
                (9..13, _, Some(object)) => {
                    let change =
                        ObjectChange { position: Some(position), locked: Some(false), ..ObjectChange::default() };
                    peer.update_object(now, &object.id, change).ok().and(None)
                }
                (choice, _, Some(object)) => {
                    let (history, state) = self.extended(history_of(object));
                    peer.update_object(now, &object.id, ObjectChange { state, ..ObjectChange::default() }).unwrap();
                    let request = (choice % 2 == 0).then(|| peer.save_object(now, &object.id).ok())??;
                    Some((request, object.id.clone(), Asked::Store(history)))
                }
                _ => None,
            }
        });
        self.asked.extend(asked.map(|(request, id, asked)| ((number, request), (id, asked))));
    }

    fn observe(&mut self, scene: &mut Scene, seed: u64) -> Result<(), String> {
        for (peer, news) in scene.news.drain(..) {
            match news {
                // Where all see all, an object exits only if it was removed.
                ObjectEvent::Exit(object) if is_small(seed) => {
                    _ = self.witnesses.insert((history_of(&object)[0], peer))
                }
                ObjectEvent::Enter(object) | ObjectEvent::Update(object)
                    if self.witnesses.contains(&(history_of(&object)[0], peer)) =>
                {
                    return Err(format!("removed, and back at peer {peer}: {object:?}"));
                }
                _ => {}
            }
        }
        for (key, outcome) in std::mem::take(&mut scene.outcomes) {
            match (self.asked.remove(&key), outcome) {
                (Some((id, Asked::Store(history))), Ok(object))
                    if history.len() > 1 || history_of(&object)[0] == history[0] =>
                {
                    self.saved.push((id, history));
                }
                (Some((_, Asked::Removal(creation))), Ok(_)) => {
                    self.removals.entry(creation).or_default().push((key.0, true));
                    self.witnesses.insert((creation, key.0));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn judge(&self, scene: &Scene, seed: u64) -> Result<(), String> {
        let is_removed =
            |creation| self.removals.get(&creation).is_some_and(|tries| tries.iter().any(|&(_, resolved)| resolved));
        for (id, saved) in self.saved.iter().filter(|(_, saved)| !self.removals.contains_key(&saved[0])) {
            let stored = scene.stored_state(id).map(|state| history(Some(&state)));
            if !stored.as_ref().is_some_and(|stored| stored.starts_with(saved)) {
                return Err(format!("object {id} was saved as {saved:?}, and is stored as {stored:?}"));
            }
        }
        let world = scene.simulation.peers().next().map(|(_, peer, _)| peer.aoi());
        let viewers = |position| -> Vec<usize> {
            let near =
                scene.simulation.peers().filter(|(_, peer, _)| Some(peer.position().distance(position)) <= world);
            near.map(|(number, ..)| number).collect()
        };
        for stored in scene.simulation.stored_objects() {
            let differs = |&viewer: &usize| {
                scene
                    .seen(viewer, &stored.id)
                    .is_none_or(|seen| (seen.position, seen.state) != (stored.position, stored.state.clone()))
            };
            if is_removed(history(stored.state.as_deref())[0]) || viewers(stored.position).iter().any(differs) {
                let views: Vec<_> =
                    viewers(stored.position).into_iter().map(|at| (at, scene.seen(at, &stored.id))).collect();
                return Err(format!("stored, but removed or not seen so: {stored:?}, {views:?}"));
            }
        }
        for (number, peer, _) in scene.simulation.peers() {
            for object in peer.nearby_objects() {
                let (creation, mut all) = (history_of(&object)[0], viewers(object.position));
                all.push(number);
                // Two places far apart may each have an object of one id that is not persistent.
                all.retain(|&viewer| {
                    is_small(seed)
                        || scene
                            .seen(viewer, &object.id)
                            .is_none_or(|seen| seen.persistent || history_of(&seen)[0] == creation)
                });
                if scene.agreed_owner(&all, &object.id).is_none() {
                    let views: Vec<_> = all.iter().map(|&viewer| (viewer, scene.seen(viewer, &object.id))).collect();
                    return Err(format!("no one owner and value: {views:?}"));
                }
                let is_witnessed = is_small(seed)
                    && scene.numbers().iter().any(|&witness| self.witnesses.contains(&(creation, witness)));
                if is_witnessed
                    || (object.persistent && scene.stored_state(&object.id).as_deref() != object.state.as_deref())
                {
                    return Err(format!("peer {number} sees what was removed, or is not stored: {object:?}"));
                }
            }
        }
        Ok(())
    }
}

/// Returns how many saves and removals resolved.
fn check(seed: u64) -> Result<[usize; 2], String> {
    let (mut scene, mut ledger, mut rng) =
        (Scene::new(config(seed)), Ledger::default(), ChaCha8Rng::seed_from_u64(seed));
    scene.simulation.run_until(seconds(15.0));
    while scene.simulation.now() < seconds(JUDGED) {
        if scene.simulation.now() < seconds(FAULTS[1]) {
            ledger.act(&mut scene, &mut rng);
        }
        scene.run_for(ms(30));
        ledger
            .observe(&mut scene, seed)
            .map_err(|flaw| format!("at {} s, {flaw}", scene.simulation.now().as_secs_f64()))?;
    }
    ledger.judge(&scene, seed)?;
    Ok([ledger.saved.len(), ledger.removals.values().flatten().filter(|(_, resolved)| *resolved).count()])
}

#[test]
fn every_schedule_ends_with_one_owner_and_one_value_and_loses_no_save() {
    let seeds: Vec<u64> = if is_full() { (1..=400).collect() } else { (1..=16).chain(HARD_SEEDS).collect() };
    let schedules = seeds.len();
    let results: Vec<_> =
        seeds.into_par_iter().map(|seed| check(seed).map_err(|flaw| format!("seed {seed}: {flaw}"))).collect();
    let flaws: Vec<_> = results.iter().filter_map(|result| result.clone().err()).collect();
    let [saves, removals] = [0, 1].map(|kind| results.iter().flatten().map(|counts| counts[kind]).sum::<usize>());
    println!("{} of {schedules} schedules have a flaw; {saves} saves and {removals} removals resolved", flaws.len());
    assert!(flaws.is_empty(), "{}", flaws.join("\n"));
    assert!(saves > 10 * schedules && removals > 5 * schedules, "the faults left too little to judge");
}
