//! The operator's announcements, kept briefly for peers that were reconnecting just then.

use std::{collections::VecDeque, time::Duration};

use ed25519_dalek::SigningKey;
use nearmesh_overlay::{
    Time,
    limits::MAX_ANNOUNCEMENT,
    rendezvous::{Bucket, Directive, SignedDirective},
};

use crate::OperatorError;

const A_SECOND: f64 = 1.0;
const BURST: usize = 20;
pub(crate) const ANNOUNCEMENT_LIFETIME: Duration = Duration::from_secs(60);

pub(crate) struct Announcements {
    /// Oldest first, and at most a burst.
    recent: VecDeque<(Time, SignedDirective)>,
    allowance: Bucket,
}

impl Default for Announcements {
    fn default() -> Self {
        Self { recent: VecDeque::new(), allowance: Bucket::new(A_SECOND, BURST as f64) }
    }
}

impl Announcements {
    /// The time that the next one is to bear.
    pub(crate) fn draft(&mut self, now: Time, json: &[u8]) -> Result<Time, OperatorError> {
        if json.len() > MAX_ANNOUNCEMENT {
            return Err(OperatorError::AnnouncementTooLarge);
        } else if !self.allowance.take(now, 1.0) {
            return Err(OperatorError::RateLimited);
        }
        // A peer takes only what is later than the last one, and than its welcome.
        Ok(self.recent.back().map_or(now, |&(last, _)| last.max(now)) + Duration::from_micros(1))
    }

    /// Signs and keeps one, unless it is too old or no later than the last.
    pub(crate) fn issue(
        &mut self,
        now: Time,
        key: &SigningKey,
        world: &str,
        issued: Time,
        json: &[u8],
    ) -> Option<SignedDirective> {
        if now >= issued + ANNOUNCEMENT_LIFETIME || self.recent.back().is_some_and(|&(last, _)| last >= issued) {
            return None;
        }
        let signed = SignedDirective::new(key, world, &Directive::Announcement { issued, json: json.to_vec().into() });
        if self.recent.len() == BURST {
            self.recent.pop_front();
        }
        self.recent.push_back((issued, signed.clone()));
        Some(signed)
    }

    pub(crate) fn recent(&self, now: Time) -> impl Iterator<Item = &SignedDirective> {
        self.recent.iter().filter(move |&&(issued, _)| now < issued + ANNOUNCEMENT_LIFETIME).map(|(_, signed)| signed)
    }
}
