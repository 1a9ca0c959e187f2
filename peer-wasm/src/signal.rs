//! What two drivers tell each other to open a link, one signal a line.
//!
//! Of a session description only the five values that differ between connections travel. That is a third of the
//! bytes, and a stranger cannot put media sections before the WebRTC stack.
#![cfg_attr(target_arch = "wasm32", allow(unreachable_pub, reason = "only a native `LinkStack` needs these"))]

use std::{fmt, time::Duration};

use nearmesh_overlay::{LinkId, Time, limits::MAX_SIGNAL};

/// The most signals that one link takes from its other end.
pub const MAX_SIGNALS: usize = 32;
/// How long a description waits for a first candidate, and a candidate for more. Each batch costs a signature.
const DESCRIPTION_WAIT: Duration = Duration::from_millis(60);
const CANDIDATE_WAIT: Duration = Duration::from_millis(3);

/// One step of opening a link.
#[derive(Debug, Clone, PartialEq)]
pub enum WebRtcSignal {
    /// An offer or an answer: DTLS role, ICE name and password, hash function and fingerprint.
    Description([String; 5]),
    /// An ICE candidate, without its `candidate:` prefix.
    Candidate(String),
}

impl WebRtcSignal {
    pub(crate) fn description(sdp: &str) -> Option<Self> {
        let attribute = |name: &str| sdp.lines().find_map(|line| line.strip_prefix(name));
        let (hash, fingerprint) = attribute("a=fingerprint:")?.split_once(' ')?;
        let values = [attribute("a=setup:")?, attribute("a=ice-ufrag:")?, attribute("a=ice-pwd:")?, hash, fingerprint];
        Some(Self::Description(values.map(String::from)))
    }

    /// `None` for the end of candidates and for TCP ones, which no peer listens for.
    pub(crate) fn candidate(line: &str) -> Option<Self> {
        let line = line.strip_prefix("candidate:").unwrap_or(line);
        let line = line.split_once(" generation ").map_or(line, |(essentials, _)| essentials);
        line.split(' ').nth(2)?.eq_ignore_ascii_case("udp").then(|| Self::Candidate(line.into()))
    }

    /// The well-formed signals in a text from the other end.
    pub(crate) fn parse(text: &str) -> impl Iterator<Item = Self> {
        let printable = |line: &&str| line.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic());
        text.lines().filter(printable).filter_map(|line| match line.split_once(' ')? {
            ("d", values) => {
                values.split(' ').map(String::from).collect::<Vec<_>>().try_into().ok().map(Self::Description)
            }
            ("c", candidate) => Self::candidate(candidate),
            _ => None,
        })
    }
}

impl fmt::Display for WebRtcSignal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Description(values) => writeln!(f, "d {}", values.join(" ")),
            Self::Candidate(candidate) => writeln!(f, "c {candidate}"),
        }
    }
}

/// The session description of a connection that has data channels and nothing else.
pub(crate) fn sdp([setup, name, password, hash, fingerprint]: &[String; 5]) -> String {
    format!(
        "v=0\r\no=- 1 1 IN IP4 0.0.0.0\r\ns=-\r\nt=0 0\r\na=group:BUNDLE 0\r\n\
         m=application 9 UDP/DTLS/SCTP webrtc-datachannel\r\nc=IN IP4 0.0.0.0\r\na=mid:0\r\n\
         a=ice-ufrag:{name}\r\na=ice-pwd:{password}\r\na=ice-options:trickle\r\n\
         a=fingerprint:{hash} {fingerprint}\r\na=setup:{setup}\r\na=sctp-port:5000\r\na=max-message-size:65536\r\n"
    )
}

struct Batch {
    link: LinkId,
    due: Time,
    text: String,
}

/// Gathers each link's signals for a moment. It never waits for a STUN or TURN server.
#[derive(Default)]
pub(crate) struct Outgoing(Vec<Batch>);

impl Outgoing {
    pub(crate) fn push(&mut self, now: Time, link: LinkId, signal: &WebRtcSignal) {
        let line = signal.to_string();
        let due = now + if matches!(signal, WebRtcSignal::Description(_)) { DESCRIPTION_WAIT } else { CANDIDATE_WAIT };
        match self.0.iter_mut().rfind(|batch| batch.link == link) {
            Some(batch) if batch.text.len() + line.len() <= MAX_SIGNAL => {
                batch.due = batch.due.min(due);
                batch.text.push_str(&line);
            }
            _ => self.0.push(Batch { link, due, text: line }),
        }
    }

    pub(crate) fn pop_due(&mut self, now: Time) -> Option<(LinkId, String)> {
        let batch = self.0.remove(self.0.iter().position(|batch| batch.due <= now)?);
        Some((batch.link, batch.text))
    }

    pub(crate) fn next_due(&self) -> Time {
        self.0.iter().map(|batch| batch.due).min().unwrap_or(Time::NEVER)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CANDIDATE: &str = "1 1 udp 2113937151 5a1e.local 50000 typ host";

    fn values() -> [String; 5] {
        ["actpass", "name", "pass+word/", "sha-256", "AB:CD"].map(String::from)
    }

    #[test]
    fn a_description_and_its_first_candidate_travel_together() {
        let description = WebRtcSignal::description(&sdp(&values())).unwrap();
        let candidate = WebRtcSignal::candidate(&format!("candidate:{CANDIDATE} generation 0 ufrag name")).unwrap();
        let mut outgoing = Outgoing::default();
        outgoing.push(Time::ZERO, LinkId(1), &description);
        outgoing.push(Time::ZERO + CANDIDATE_WAIT, LinkId(1), &candidate);
        assert_eq!(outgoing.pop_due(Time::ZERO + CANDIDATE_WAIT), None);
        let (_, text) = outgoing.pop_due(Time::ZERO + CANDIDATE_WAIT * 2).unwrap();
        let received: Vec<_> = WebRtcSignal::parse(&text).collect();
        assert_eq!(received, [WebRtcSignal::Description(values()), WebRtcSignal::Candidate(CANDIDATE.into())]);
        assert_eq!(outgoing.next_due(), Time::NEVER);
    }

    #[test]
    fn malformed_lines_add_nothing_to_a_description() {
        let text = "d a b c\nd a b c d e\rm=audio\nc 1 1 tcp 1 10.0.0.1 9 typ host\nc\nx y\n\n";
        assert_eq!(WebRtcSignal::parse(text).count(), 0);
    }
}
