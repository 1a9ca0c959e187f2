//! The objects of `--objects`: stored ones, spread evenly over the world. Whoever owns one of every tenth moves it.

use std::f64::consts::TAU;

use nearmesh_lobby::StoredObject;
use nearmesh_overlay::{Event, Object, ObjectChange, ObjectEvent, Position, Time, World};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{SimEvent, Simulation};
use crate::streams;

const MOVING_EVERY: usize = 10;
/// A moving object turns by up to this much at each step, in radians.
const MAX_TURN: f64 = 0.5;
/// As much as a short note or a few properties take.
const STATE_SIZE: usize = 32;

pub(super) struct Furniture {
    /// Of each moving object, in radians.
    headings: Vec<f64>,
    rng: ChaCha8Rng,
}

impl Simulation {
    /// Objects are named by their numbers.
    pub(super) fn furnish(&mut self, count: usize, seed: u64) {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        rng.set_stream(streams::OBJECTS);
        let (world, score) = (&self.world, self.recorder.score_objects(seed));
        let objects = (0..count).map(|number| {
            let position = world.from_local([rng.random::<f64>() * world.size, rng.random::<f64>() * world.size, 0.0]);
            score.add(number, position, world.aoi);
            let state = Some(vec![0; STATE_SIZE].into());
            StoredObject { id: number.to_string().into(), position, state, ..StoredObject::default() }
        });
        let objects = objects.collect();
        let headings = (0..count.div_ceil(MOVING_EVERY)).map(|_| rng.random::<f64>() * TAU).collect();
        self.furniture = Some(Furniture { headings, rng });
        self.import_objects(objects);
    }

    /// With each of its avatar's moves, an application moves its moving objects as far.
    pub(super) fn move_furniture(&mut self, number: usize, step: f64) {
        let host = &mut self.hosts[number];
        let clock = host.clock(self.now);
        let (Some(Furniture { headings, rng }), Some(peer)) = (&mut self.furniture, &mut host.peer) else { return };
        for Object { id, position, owner, .. } in peer.nearby_objects() {
            let moving = id.parse().ok().filter(|object: &usize| object.is_multiple_of(MOVING_EVERY));
            let Some(object) = moving.filter(|_| owner == Some(peer.id())) else { continue };
            let heading = &mut headings[object / MOVING_EVERY];
            *heading += rng.random_range(-MAX_TURN..MAX_TURN);
            let position = advance(&self.world, position, heading, step);
            let change = ObjectChange { position: Some(position), ..ObjectChange::default() };
            peer.update_object(clock, &id, change).expect("it owns the object, and stays in the world");
            self.recorder.objects().into_iter().for_each(|score| score.note_move(self.now, object, position));
        }
    }

    /// Whether the event is about a piece of furniture.
    pub(super) fn notes_furniture(&mut self, now: Time, observer: usize, event: &Event) -> bool {
        let (object, listed) = match event {
            Event::Object(ObjectEvent::Enter(object)) => (object, Some(true)),
            Event::Object(ObjectEvent::Update(object)) => (object, None),
            Event::Object(ObjectEvent::Exit(object)) => (object, Some(false)),
            _ => return false,
        };
        let Some(object) = object.id.parse().ok().filter(|_| self.furniture.is_some()) else { return false };
        if let Some(listed) = listed {
            self.queue.push(now, SimEvent::ObjectListed { observer: observer as u32, object, listed });
        }
        true
    }

    pub(super) fn view_furniture(&mut self) {
        let shown = |observer: usize, object: usize| {
            Some(self.hosts[observer].peer.as_ref()?.object(&object.to_string())?.position)
        };
        if let Some(score) = self.recorder.objects() {
            score.take_view(self.now, shown);
        }
    }
}

/// It turns back at the world's edge.
fn advance(world: &World, from: Position, heading: &mut f64, step: f64) -> Position {
    let [first, second, height] = world.to_local(from);
    let ahead = [first + step * heading.cos(), second + step * heading.sin()];
    if ahead.iter().any(|along| !(0.0..=world.size).contains(along)) {
        *heading += TAU / 2.0;
    }
    let [first, second] = ahead.map(|along| along.clamp(0.001, world.size - 0.001));
    world.from_local([first, second, height])
}
