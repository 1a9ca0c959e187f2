//! The loaders of one world, as this one knows them.

use std::collections::HashMap;

use nearmesh_lobby::LoaderId;
use nearmesh_overlay::{Axis, Time, World};
use nearmesh_signaling::{Door, now};
use serde::{Deserialize, Serialize};
use tracing::{error, info};

use super::{Line, Message};
use crate::monitor::{Company, Monitor};

/// A sibling is gone once this many of this loader's own beats have come back with none of its. They take the same
/// way, so a stall of Redis or of this loader is not held against it.
pub(super) const MISSED_BEATS: u32 = 5;
/// After this many on a new connection, every sibling has had time to be found.
const SETTLING_BEATS: u32 = 3;

/// Who a loader is, on one connection to Redis.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Identity {
    pub(super) id: LoaderId,
    /// Where it listens.
    pub(super) address: String,
    pub(super) since: Time,
    /// Until then it may still refuse to start.
    pub(super) is_serving: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Beat {
    sender: Identity,
    /// The settings that all loaders of a world must share, by their keys.
    rules: Vec<(String, String)>,
    has_monitor: bool,
}

struct Sibling {
    address: String,
    missed: u32,
    scores: bool,
    /// It has told this loader of all its members.
    is_met: bool,
}

pub(crate) struct Circle {
    world: World,
    door: Door,
    monitor: Monitor,
    line: Line,
    siblings: HashMap<LoaderId, Sibling>,
    /// How a loader that came first disagrees with this one, and how many of its beats are missed.
    dispute: Option<(String, u32)>,
    echoes: u32,
    /// As the monitor was last told.
    company: Company,
}

impl Circle {
    pub(crate) fn new(world: World, door: Door, monitor: Monitor, line: Line) -> Self {
        let (siblings, dispute, echoes) = Default::default();
        Self { world, door, monitor, line, siblings, dispute, echoes, company: Company::CUT_OFF }
    }

    pub(super) fn name(&self) -> &str {
        &self.world.name
    }

    pub(super) fn dispute(&self) -> Option<&str> {
        self.dispute.as_ref().map(|(dispute, _)| dispute.as_str())
    }

    pub(super) fn met(&self) -> usize {
        self.siblings.values().filter(|sibling| sibling.is_met).count()
    }

    pub(super) fn beat(&mut self, own: &Identity) {
        self.line.send(None, Message::Beat(self.own_beat(own)), false);
        self.regroup(own);
    }

    pub(super) fn say_goodbye(&self) {
        self.line.send(None, Message::Goodbye, false);
    }

    /// The connection to Redis has ended.
    pub(super) fn handle_closed(&mut self) {
        self.door.with_lobby(|lobby, _| {
            lobby.set_siblings_reachable(false);
            self.siblings.drain().for_each(|(loader, _)| lobby.handle_sibling_lost(loader));
        });
        (self.echoes, self.company) = (0, Company::CUT_OFF);
        self.monitor.handle_company(now(), Company::CUT_OFF);
    }

    pub(super) fn handle(&mut self, own: &Identity, from: LoaderId, message: Message) {
        match message {
            Message::Beat(_) if from == own.id => self.handle_echo(own),
            Message::Beat(beat) => self.handle_beat(own, from, *beat),
            Message::Meet(beat) => {
                self.handle_beat(own, from, *beat);
                if self.siblings.contains_key(&from) {
                    self.door.with_lobby(|lobby, _| lobby.handle_sibling_found(from));
                    self.line.send(Some(from), Message::Met, false);
                }
            }
            _ if !self.siblings.contains_key(&from) => {}
            Message::Met => _ = self.siblings.entry(from).and_modify(|sibling| sibling.is_met = true),
            Message::Goodbye => self.part(own, from),
            Message::Written => self.line.written.notify_one(),
            Message::Lobby(note) => self.door.with_lobby(|lobby, now| lobby.handle_note(now, from, &note)),
            Message::Monitor(post) => self.monitor.handle_post(now(), from, post.into_vec()),
        }
    }

    fn handle_beat(&mut self, own: &Identity, from: LoaderId, Beat { sender, rules, has_monitor }: Beat) {
        let Identity { address, since, is_serving, .. } = sender;
        if let Some(differences) = differences(&rules_of(&self.world), &rules) {
            if is_serving || (!own.is_serving && since < own.since) {
                let world = self.name();
                let dispute = format!("the loader at {address} serves the world {world} by other rules: {differences}");
                if self.dispute.is_none() && own.is_serving {
                    error!("{dispute}. Their peers do not meet; stop one of the two");
                }
                self.set_dispute(Some((dispute, 0)));
            }
            return;
        }
        let known = self.siblings.get(&from).map(|sibling| sibling.is_met);
        if known.is_none() {
            info!(world = self.name(), address, "found a loader");
            self.line.send(Some(from), Message::Meet(self.own_beat(own)), false);
        }
        let (scores, is_met) = (has_monitor && is_serving, known == Some(true));
        self.siblings.insert(from, Sibling { address, missed: 0, scores, is_met });
        self.regroup(own);
    }

    fn handle_echo(&mut self, own: &Identity) {
        self.echoes = self.echoes.saturating_add(1);
        if self.echoes == SETTLING_BEATS {
            self.door.with_lobby(|lobby, _| lobby.set_siblings_reachable(true));
        }
        let dispute = self.dispute.take().map(|(dispute, missed)| (dispute, missed + 1));
        self.set_dispute(dispute.filter(|&(_, missed)| missed <= MISSED_BEATS));
        self.siblings.values_mut().for_each(|sibling| sibling.missed += 1);
        let gone = self.siblings.iter().filter(|(_, sibling)| sibling.missed > MISSED_BEATS);
        gone.map(|(&loader, _)| loader).collect::<Vec<_>>().into_iter().for_each(|loader| self.part(own, loader));
    }

    fn part(&mut self, own: &Identity, loader: LoaderId) {
        if let Some(Sibling { address, .. }) = self.siblings.remove(&loader) {
            info!(world = self.name(), address, "lost a loader");
            self.door.with_lobby(|lobby, _| lobby.handle_sibling_lost(loader));
            self.regroup(own);
        }
    }

    fn regroup(&mut self, own: &Identity) {
        let mut siblings: Vec<_> = self.siblings.keys().copied().collect();
        siblings.sort_unstable();
        let scorers = siblings.iter().copied().filter(|loader| self.siblings[loader].scores);
        let scorers = scorers.chain(self.world.monitor.then_some(own.id)).collect();
        let company = Company { own: own.id, siblings, scorers, is_connected: true };
        if company != self.company {
            self.monitor.handle_company(now(), company.clone());
            self.company = company;
        }
    }

    fn set_dispute(&mut self, dispute: Option<(String, u32)>) {
        self.dispute = dispute;
        *self.line.dispute.lock().expect("setting it does not panic") = self.dispute().map(Into::into);
    }

    fn own_beat(&self, own: &Identity) -> Box<Beat> {
        Box::new(Beat { sender: own.clone(), rules: rules_of(&self.world), has_monitor: self.world.monitor })
    }
}

/// Peers keep these from their first welcome, and peers that differ in them misread each other.
fn rules_of(world: &World) -> Vec<(String, String)> {
    // Adding zero turns -0 into 0.
    let [x, y] = world.origin.map(|corner| corner + 0.0);
    let rules = [
        ("size", world.size.to_string()),
        ("origin", format!("[{x}, {y}]")),
        ("up", if world.up == Axis::Y { "y" } else { "z" }.into()),
        ("aoi", world.aoi.to_string()),
        ("max_aoi", world.max_aoi.to_string()),
        ("method", world.method.to_string()),
    ];
    rules.map(|(key, value)| (key.into(), value)).into()
}

fn differences(own: &[(String, String)], theirs: &[(String, String)]) -> Option<String> {
    let differing = own.iter().filter_map(|(key, here)| {
        let (_, there) = theirs.iter().find(|(name, there)| name == key && there != here)?;
        Some(format!("{key} is {there} there and {here} here"))
    });
    differing.reduce(|list, next| format!("{list}, {next}"))
}
