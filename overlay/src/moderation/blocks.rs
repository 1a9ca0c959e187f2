//! Those whose messages the application does not want.

use crate::{BlockError, BlockTarget, PeerId, limits::MAX_BLOCKED, wire::loader::MAX_SUBJECT};

#[derive(Default)]
pub(crate) struct Blocks(Vec<BlockTarget>);

impl Blocks {
    pub(crate) fn add(&mut self, target: BlockTarget) -> Result<(), BlockError> {
        let is_nobody = matches!(&target, BlockTarget::Subject(subject) if subject.len() > MAX_SUBJECT);
        if !is_nobody && !self.0.contains(&target) {
            if self.0.len() == MAX_BLOCKED {
                return Err(BlockError);
            }
            self.0.push(target);
        }
        Ok(())
    }

    pub(crate) fn remove(&mut self, target: &BlockTarget) {
        self.0.retain(|blocked| blocked != target);
    }

    pub(crate) fn covers(&self, id: PeerId, subject: Option<&str>) -> bool {
        self.0.iter().any(|blocked| match blocked {
            BlockTarget::Id(blocked) => *blocked == id,
            BlockTarget::Subject(blocked) => Some(blocked.as_str()) == subject,
        })
    }
}
