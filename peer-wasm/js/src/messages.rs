//! The wasm half of `messages.js`.

use js_sys::{Array, Promise};
use nearmesh::{BlockTarget, Data, Delivery, PeerId, SendError, internal};
use wasm_bindgen::prelude::*;

use crate::{Handle, arguments::Encoded, errors::Fault, id, promise};

fn delivery(reliable: bool) -> Delivery {
    if reliable { Delivery::Reliable } else { Delivery::Unreliable }
}

fn message(data: &Encoded, topic: Option<String>) -> Result<Data, Fault> {
    let data = data.to_message()?;
    Ok(if let Some(topic) = topic { internal::on_topic(&data, &topic)? } else { data })
}

#[allow(missing_docs)]
#[wasm_bindgen]
impl Handle {
    pub fn send(
        &self,
        to: &str,
        data: &Encoded,
        topic: Option<String>,
        reliable: bool,
        far: bool,
    ) -> Result<Promise, Fault> {
        let (data, delivery) = (message(data, topic)?, delivery(reliable));
        let to = to.parse().map_err(|_| SendError::NotNearby)?;
        let sent = if far { self.peer.send_far(to, data, delivery) } else { self.peer.send_with(to, data, delivery) };
        Ok(promise(sent, |()| JsValue::UNDEFINED))
    }

    /// Resolves to `[delivered, failed]`. Whatever in `to` is no id is in neither.
    pub fn broadcast(
        &self,
        data: &Encoded,
        topic: Option<String>,
        reliable: bool,
        receipts: bool,
        to: Option<Array>,
    ) -> Result<Promise, Fault> {
        let (data, delivery) = (message(data, topic)?, delivery(reliable));
        let sent = match to {
            Some(to) => {
                let to: Vec<PeerId> = to.iter().filter_map(|id| id.as_string()?.parse().ok()).collect();
                self.peer.broadcast_to(&to, data, delivery)
            }
            None if reliable && !receipts => self.peer.multicast(data),
            None => self.peer.broadcast_with(data, delivery),
        };
        Ok(promise(sent, |broadcast| {
            let delivered: Array = broadcast.delivered.into_iter().map(id).collect();
            let failed: Array = broadcast.failed.into_iter().map(|(to, _)| id(to)).collect();
            Array::of2(&delivered, &failed).into()
        }))
    }

    pub fn reserve_upload(&self, kbps: f64) {
        self.peer.reserve_upload(kbps);
    }

    /// A subject can look like an id, so such a name counts as both.
    pub fn set_blocked(&self, name: &str, blocked: bool) -> Result<(), Fault> {
        for target in name.parse().ok().map(BlockTarget::Id).into_iter().chain([name.into()]) {
            if blocked { self.peer.block(target)? } else { self.peer.unblock(target) }
        }
        Ok(())
    }

    pub fn is_blocked(&self, id: &str) -> bool {
        id.parse().is_ok_and(|id| self.peer.is_blocked(id))
    }
}
