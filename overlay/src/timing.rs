//! The timeouts that depend on each other, each derived from the period that it must outlast.
//!
//! A duration that matters to one file alone stays in that file.

use std::time::Duration;

const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// At most 20 moves a second are sent.
pub(crate) const MIN_MOVE_GAP: Duration = ms(50);

/// An avatar that stands still makes a new card this often. It is a little over the 2.1 s between moves in the papers'
/// workloads, so that their avatars send no heartbeats.
pub(crate) const HEARTBEAT: Duration = ms(2200);

/// A subscriber that predicts an avatar from its course gets the next card at this age, so that no heartbeat is held back.
pub(crate) const CARD_REFRESH: Duration = HEARTBEAT.saturating_sub(ms(100));
/// No course is followed further than this, as a newer card is due by then.
pub(crate) const COURSE_HORIZON: Duration = HEARTBEAT.saturating_add(ms(200));
/// A feed with no card for this long has missed a heartbeat, and looks for another source.
pub(crate) const FEED_TIMEOUT: Duration = HEARTBEAT.saturating_add(ms(700));
/// A contact with no card for this long has missed two heartbeats, and is taken to have crashed.
pub(crate) const CONTACT_TIMEOUT: Duration = HEARTBEAT.saturating_mul(2).saturating_add(ms(100));

/// How long a frame that is not urgent waits to be piggybacked, which a heartbeat does in time.
pub(crate) const PIGGYBACK_WAIT: Duration = HEARTBEAT.saturating_add(ms(100));
/// The same for an ack, and how long its sender then waits before it retransmits.
pub(crate) const DELAYED_ACK: Duration = HEARTBEAT.saturating_add(ms(200));
pub(crate) const DELAYED_ACK_TIMEOUT: Duration = DELAYED_ACK.saturating_add(ms(800));
/// A link in use is probed after this much silence.
pub(crate) const PROBE_AFTER: Duration = HEARTBEAT.saturating_add(ms(400));
/// A link that is silent for this long is closed, if it has also left a probe unanswered.
pub(crate) const LINK_TIMEOUT: Duration = CONTACT_TIMEOUT;

/// An avatar that keeps its course reports to its supernode with its first card after this long, so that both share a
/// packet.
pub(crate) const REPORT_INTERVAL: Duration = HEARTBEAT.saturating_sub(ms(400));
/// It reports after this long with or without a card.
pub(crate) const MAX_REPORT_INTERVAL: Duration = HEARTBEAT.saturating_add(ms(400));
/// A supernode forgets an avatar that has not reported for this long.
pub(crate) const REGISTRATION_LIFETIME: Duration = MAX_REPORT_INTERVAL.saturating_add(ms(1200));
/// A supernode is asked to confirm a report this often, and may take that long to do so.
pub(crate) const CONFIRM_INTERVAL: Duration = ms(4500);
pub(crate) const CONFIRM_TIMEOUT: Duration = ms(1500);

/// How often a supernode renews its lease. The lease outlasts one lost renewal.
pub(crate) const LEASE_RENEWAL: Duration = ms(2000);
pub(crate) const LEASE: Duration = LEASE_RENEWAL.saturating_mul(2).saturating_add(ms(200));

/// How long a connection may take before its link falls back on the loader, where it may.
pub(crate) const FALLBACK_AFTER: Duration = ms(3000);

/// The longest that an unreliable message waits for upload, at its sender or at a relay. A later one is of no use.
pub(crate) const UNRELIABLE_WAIT: Duration = ms(250);

/// How long a dial waits for its connection to open.
pub(crate) const OPEN_TIMEOUT: Duration = ms(10_000);
/// How long a native peer keeps an idle link under a baseline, which is blind while a link opens.
#[cfg(feature = "published")]
pub(crate) const BASELINE_LINGER: Duration = OPEN_TIMEOUT.saturating_mul(2);
/// A link that closes this soon after `cover` sent on it has failed. One that closes later was idle.
#[cfg(feature = "published")]
pub(crate) const BASELINE_FAILURE_WINDOW: Duration = BASELINE_LINGER.saturating_sub(ms(5000));

/// How often a peer pings the loader: well under a proxy's idle limit.
pub(crate) const PING_INTERVAL: Duration = ms(10_000);
/// A member that is silent for this long has missed a ping, and has probably crashed.
pub const MEMBER_QUIET_AFTER: Duration = PING_INTERVAL.saturating_add(ms(2000));
/// The loader closes the connection of one that has missed three.
pub const MEMBER_TIMEOUT: Duration = PING_INTERVAL.saturating_mul(3).saturating_add(ms(5000));
