//! What the papers' loader does for the published methods: it names a newcomer's first neighbours and supernode.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::roster::Member;
use crate::{Method, PeerId, Position, Time, World};

/// Kawahara's active entities. The other methods need fewer.
const FEWEST: usize = 20;
pub(super) const MOST: usize = 1024;
/// What the loader knows is a little old, so it takes an AOI to be this much wider.
const SLACK: f64 = 1.5;
const TELLING_GAP: Duration = Duration::from_millis(500);

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Whereabouts {
    pub(super) position: Position,
    pub(super) aoi: f64,
}

impl Whereabouts {
    pub(super) fn is_welcome_in(self, world: &World) -> bool {
        world.method != Method::CoverPlus
            && world.check_position(self.position).is_ok()
            && world.check_aoi(self.aoi).is_ok()
    }
}

/// The loader's answer to a newcomer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Neighbours {
    /// Nearest first: all that may be in range, and at least twenty if there are so many.
    pub(crate) nearest: Vec<PeerId>,
    /// How many of those may be in range.
    pub(crate) in_range: usize,
    /// The member that has been there longest and still answers, perhaps the newcomer itself.
    pub(crate) first_supernode: PeerId,
}

impl Neighbours {
    pub(super) fn of(now: Time, asker: PeerId, place: Whereabouts, members: &[Member]) -> Self {
        let placed = || members.iter().filter_map(|member| Some((member, member.whereabouts?)));
        let mut others: Vec<_> = placed()
            .filter(|(member, _)| member.id != asker)
            .map(|(member, there)| {
                let distance = there.position.distance(place.position);
                (distance > SLACK * there.aoi.max(place.aoi), distance, member.id)
            })
            .collect();
        others.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let in_range = others.partition_point(|&(beyond, ..)| !beyond).min(MOST);
        let oldest =
            placed().map(|(member, _)| member).min_by_key(|member| (member.is_quiet(now), member.placed, member.id));
        Self {
            nearest: others.iter().take(in_range.max(FEWEST)).map(|&(.., id)| id).collect(),
            in_range,
            first_supernode: oldest.map_or(asker, |member| member.id),
        }
    }
}

/// Decides when a peer tells the loader where it is.
#[derive(Default)]
pub(super) struct Teller {
    told: Option<(Time, Whereabouts)>,
}

impl Teller {
    pub(super) fn note(&mut self, now: Time, place: Whereabouts) {
        self.told = Some((now, place));
    }

    /// Only once the peer has asked for neighbours, and has strayed from what the loader knows.
    pub(super) fn is_due(&self, now: Time, place: Whereabouts) -> bool {
        self.told.is_some_and(|(at, told)| {
            let strayed = told.position.distance(place.position) > place.aoi / 4.0 || told.aoi != place.aoi;
            strayed && now - at >= TELLING_GAP
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        Action, Settings,
        identity::Identity,
        rendezvous::{ConnectionId, Lobby, LobbyOutput, Notice, Session},
    };

    /// Lets a peer in and has it ask at `x`. Returns its id, the frames that the question took, and the answer.
    fn ask(lobby: &mut Lobby, number: u8, x: f64) -> (PeerId, usize, Option<Neighbours>) {
        let now = Time::from_micros(number.into());
        let (mut session, mut identity) = (Session::new(&Settings::default(), 0, now), Identity::new([number; 32]));
        let mut exchange = |session: &mut Session| {
            let mut frames = 0;
            while let Some(action) = session.poll_action() {
                if let Action::SendLoader(bytes) = action {
                    frames += 1;
                    lobby.handle_frame(now, ConnectionId(number.into()), &bytes);
                }
                while let Some(output) = lobby.poll_output() {
                    if let LobbyOutput::Send { bytes, .. } = output {
                        session.handle_frame(now, &mut identity, &bytes);
                    }
                }
            }
            frames
        };
        session.handle_open(now);
        exchange(&mut session);
        session.request_neighbours(now, Position::new(x, 0.0, 0.0), 10.0);
        session.tell_whereabouts(now + TELLING_GAP, Position::new(x + 5.0, 0.0, 0.0), 10.0);
        let frames = exchange(&mut session);
        let answer = std::iter::from_fn(|| session.poll_notice()).find_map(|notice| match notice {
            Notice::Neighbours(neighbours) => Some(neighbours),
            _ => None,
        });
        (identity.id(), frames, answer)
    }

    fn lobby(method: Method) -> Lobby {
        Lobby::new(World { method, ..World::default() }, [1; 32], [2; 32])
    }

    #[test]
    fn a_newcomer_learns_who_is_nearest_now_and_the_first_supernode() {
        let mut lobby = lobby(Method::Cover);
        let (first, _, answer) = ask(&mut lobby, 1, 100.0);
        assert_eq!(answer, Some(Neighbours { nearest: vec![], in_range: 0, first_supernode: first }));
        let (second, ..) = ask(&mut lobby, 2, 2.0);
        let (.., answer) = ask(&mut lobby, 3, 20.0);
        assert_eq!(answer, Some(Neighbours { nearest: vec![second, first], in_range: 1, first_supernode: first }));
    }

    #[test]
    fn under_cover_plus_no_position_is_sent() {
        let (_, frames, answer) = ask(&mut lobby(Method::CoverPlus), 1, 100.0);
        assert_eq!((frames, answer), (0, None));
    }
}
