//! The wasm half of `objects.js`.

use js_sys::{Array, Promise};
use nearmesh::{NewObject, Object, ObjectChange, ObjectError, Outcome};
use wasm_bindgen::prelude::*;

use crate::{
    Handle,
    arguments::{Encoded, position},
    errors::Fault,
    promise,
};

#[wasm_bindgen]
extern "C" {
    /// The argument of `create` or `update`, as `checkFields` makes it.
    pub type Fields;
    #[wasm_bindgen(method, getter)]
    fn position(this: &Fields) -> Option<Vec<f64>>;
    #[wasm_bindgen(method, getter)]
    fn pose(this: &Fields) -> Option<Vec<u8>>;
    #[wasm_bindgen(method, getter)]
    fn state(this: &Fields) -> Option<Encoded>;
    #[wasm_bindgen(method, getter)]
    fn locked(this: &Fields) -> Option<bool>;
}

#[allow(missing_docs)]
#[wasm_bindgen]
impl Handle {
    pub fn objects(&self, smooth: bool) -> Array {
        let nearby = if smooth { self.peer.objects().nearby_smooth() } else { self.peer.objects().nearby() };
        nearby.iter().map(|object| self.views.borrow_mut().show_object(object)).collect()
    }

    pub fn object(&self, id: &str) -> JsValue {
        let object = self.peer.objects().get(id);
        object.map_or(JsValue::UNDEFINED, |object| self.views.borrow_mut().show_any_object(&object))
    }

    pub fn create(&self, id: Option<String>, fields: &Fields, persistent: bool) -> Result<Promise, Fault> {
        let mut new = NewObject::at(position(fields.position()).unwrap_or_default())
            .pose(fields.pose().unwrap_or_default())
            .persistent(persistent)
            .locked(fields.locked() == Some(true));
        if let Some(id) = id {
            new = new.id(id);
        }
        if let Some(state) = fields.state() {
            new = new.state(state.to_state()?);
        }
        Ok(self.promise_object(self.peer.objects().create(new)))
    }

    pub fn update(&self, id: &str, fields: &Fields) -> Result<(), Fault> {
        let mut change = ObjectChange::new();
        if let Some(position) = position(fields.position()) {
            change = change.position(position);
        }
        if let Some(pose) = fields.pose() {
            change = change.pose(pose);
        }
        if let Some(state) = fields.state() {
            change = change.state(state.to_state()?);
        }
        if let Some(locked) = fields.locked() {
            change = change.locked(locked);
        }
        Ok(self.peer.objects().update(id, change)?)
    }

    pub fn claim(&self, id: &str, locked: bool) -> Promise {
        let objects = self.peer.objects();
        self.promise_object(if locked { objects.claim_locked(id) } else { objects.claim(id) })
    }

    pub fn save(&self, id: &str) -> Promise {
        self.promise_object(self.peer.objects().save(id))
    }

    pub fn remove(&self, id: &str) -> Promise {
        self.promise_object(self.peer.objects().remove(id))
    }

    fn promise_object(&self, outcome: Outcome<Result<Object, ObjectError>>) -> Promise {
        let views = self.views.clone();
        promise(outcome, move |object| views.borrow_mut().show_any_object(&object))
    }
}
