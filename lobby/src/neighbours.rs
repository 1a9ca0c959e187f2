//! What the papers' loader does for the baselines: it names a newcomer's first neighbours and supernode.
//!
//! Entry points, which `cover-plus` uses instead, are chosen in `roster.rs`.

use nearmesh_overlay::{
    Method, PeerId, Time, World,
    rendezvous::{FirstNeighbours, MAX_NEIGHBOURS, Whereabouts},
};

use crate::roster::Roster;

/// As many as Kawahara's method has active entities. The other methods need fewer.
const MIN_NEIGHBOURS: usize = 20;
/// The loader's positions are a little old, so it widens each AOI by this factor.
const SLACK: f64 = 1.5;

/// Whether a peer in `world` may say that it is at `place`.
pub(crate) fn accepts(world: &World, place: Whereabouts) -> bool {
    world.method != Method::CoverPlus && place.fits(world) && world.check_aoi(place.aoi).is_ok()
}

pub(crate) fn around(now: Time, asker: PeerId, place: Whereabouts, roster: &Roster) -> FirstNeighbours {
    let placed = || roster.members().filter_map(|member| Some((member, member.record.whereabouts?)));
    let mut others: Vec<_> = placed()
        .filter(|(member, _)| member.record.id != asker)
        .map(|(member, there)| {
            let distance = there.position.distance(place.position);
            (distance > SLACK * there.aoi.max(place.aoi), distance, member.record.id)
        })
        .collect();
    others.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
    let in_range = others.partition_point(|&(beyond, ..)| !beyond).min(MAX_NEIGHBOURS);
    let oldest = placed()
        .map(|(member, _)| member)
        .min_by_key(|member| (member.is_quiet(now), member.record.placed, member.record.id));
    FirstNeighbours {
        nearest: others.iter().take(in_range.max(MIN_NEIGHBOURS)).map(|&(.., id)| id).collect(),
        in_range,
        first_supernode: oldest.map_or(asker, |member| member.record.id),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::Duration;

    use nearmesh_overlay::{
        Action, Position, Settings,
        rendezvous::{Identity, Notice, Session},
    };

    use crate::{ConnectionId, Lobby, LobbyOutput};

    /// Lets a peer in and has it ask at `x`. Returns its id, the frames that the question took, and the answer.
    fn ask(lobby: &mut Lobby, number: u8, x: f64) -> (PeerId, usize, Option<FirstNeighbours>) {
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
        session.tell_whereabouts(now + Duration::from_secs(1), Position::new(x + 5.0, 0.0, 0.0), 10.0);
        let frames = exchange(&mut session);
        let answer = std::iter::from_fn(|| session.poll_notice()).find_map(|notice| match notice {
            Notice::Neighbours(neighbours) => Some(neighbours),
            _ => None,
        });
        (identity.id(), frames, answer)
    }

    fn lobby(method: Method) -> Lobby {
        Lobby::new(crate::tests::world_with(|world| world.method = method), [1; 32], [2; 32])
    }

    #[test]
    fn a_newcomer_learns_who_is_nearest_now_and_the_first_supernode() {
        let mut lobby = lobby(Method::Cover);
        let (first, _, answer) = ask(&mut lobby, 1, 100.0);
        assert_eq!(answer, Some(FirstNeighbours { nearest: vec![], in_range: 0, first_supernode: first }));
        let (second, ..) = ask(&mut lobby, 2, 2.0);
        let (.., answer) = ask(&mut lobby, 3, 20.0);
        assert_eq!(answer, Some(FirstNeighbours { nearest: vec![second, first], in_range: 1, first_supernode: first }));
    }

    #[test]
    fn under_cover_plus_no_position_is_sent() {
        let (_, frames, answer) = ask(&mut lobby(Method::CoverPlus), 1, 100.0);
        assert_eq!((frames, answer), (0, None));
    }
}
