//! Rust values as JavaScript objects.

use nearmesh::{Avatar, Data, Member, Object, internal::Entity};
use rustc_hash::FxHashMap;
use serde::Serialize;
use wasm_bindgen::prelude::*;

// Functions of the JavaScript half, which shares one module with the generated bindings. Slices are views of wasm memory.
#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_name = decode)]
    fn decode_bytes(kind: u8, bytes: &[u8]) -> JsValue;
    #[wasm_bindgen(js_name = parseClaims)]
    fn parse_claims(json: &str) -> JsValue;
    #[wasm_bindgen(js_name = makeAvatar)]
    fn make_avatar(
        id: &JsValue,
        x: f64,
        y: f64,
        z: f64,
        direct: bool,
        age: f64,
        pose: Option<&[u8]>,
        state: &JsValue,
        subject: Option<&str>,
        claims: &JsValue,
    ) -> JsValue;
    #[wasm_bindgen(js_name = makeObject)]
    fn make_object(
        id: &JsValue,
        x: f64,
        y: f64,
        z: f64,
        pose: &[u8],
        state: &JsValue,
        owner: JsValue,
        creator: &str,
        persistent: bool,
        locked: bool,
    ) -> JsValue;
    #[wasm_bindgen(js_name = makeMember)]
    fn make_member(id: JsValue, subject: Option<&str>, position: JsValue) -> JsValue;
    #[wasm_bindgen(js_name = makeMessage)]
    pub(crate) fn message(from: JsValue, data: JsValue, subject: Option<&str>) -> JsValue;
}

pub(crate) fn decode(data: &Data) -> JsValue {
    decode_bytes(data.kind() as u8, data.as_bytes())
}

pub(crate) fn plain(value: &impl Serialize) -> JsValue {
    value.serialize(&serde_wasm_bindgen::Serializer::json_compatible()).unwrap_or_default()
}

pub(crate) fn member(member: &Member) -> JsValue {
    let position = member.position.as_ref().map_or(JsValue::UNDEFINED, plain);
    make_member(crate::id(member.id), member.subject.as_deref(), position)
}

#[derive(Default)]
struct View {
    id: JsValue,
    state: Option<Data>,
    decoded_state: JsValue,
    claims: Option<String>,
    parsed_claims: JsValue,
}

/// Keeps the id, decoded state and claims of each nearby avatar and object, as a render loop asks for them every frame.
#[derive(Default)]
pub(crate) struct Views(FxHashMap<Entity, View>);

impl Views {
    fn view(&mut self, entity: Entity, state: &Option<Data>) -> &mut View {
        let view = self.0.entry(entity).or_insert_with_key(|entity| {
            let id = match entity {
                Entity::Avatar(id) => crate::id(*id),
                Entity::Object(id) => JsValue::from_str(id),
            };
            View { id, ..View::default() }
        });
        let place = |state: &Option<Data>| state.as_ref().map(|state| state.as_bytes().as_ptr());
        if place(&view.state) != place(state) {
            if view.state != *state {
                view.decoded_state = state.as_ref().map_or(JsValue::UNDEFINED, decode);
            }
            view.state.clone_from(state);
        }
        view
    }

    pub(crate) fn show(&mut self, avatar: &Avatar) -> JsValue {
        let Avatar { id, position, direct, age, pose, state, subject, .. } = avatar;
        let view = self.view(Entity::Avatar(*id), state);
        if view.claims.as_deref() != avatar.claims_json() {
            view.claims = avatar.claims_json().map(Into::into);
            view.parsed_claims = avatar.claims_json().map_or(JsValue::UNDEFINED, parse_claims);
        }
        let (age, pose) = (age.as_secs_f64() * 1000.0, (!pose.is_empty()).then_some(pose.as_slice()));
        let (x, y, z) = (position.x, position.y, position.z);
        make_avatar(&view.id, x, y, z, *direct, age, pose, &view.decoded_state, subject.as_deref(), &view.parsed_claims)
    }

    pub(crate) fn show_last(&mut self, avatar: &Avatar) -> JsValue {
        let shown = self.show(avatar);
        self.0.remove(&Entity::Avatar(avatar.id));
        shown
    }

    pub(crate) fn show_object(&mut self, object: &Object) -> JsValue {
        let Object { id, position: at, pose, state, owner, creator, persistent, locked, .. } = object;
        let (view, owner) = (self.view(Entity::Object(id.clone()), state), owner.map_or(JsValue::UNDEFINED, crate::id));
        make_object(&view.id, at.x, at.y, at.z, pose, &view.decoded_state, owner, creator, *persistent, *locked)
    }

    pub(crate) fn show_last_object(&mut self, object: &Object) -> JsValue {
        let shown = self.show_object(object);
        self.0.remove(&Entity::Object(object.id.clone()));
        shown
    }

    /// For one that may not be nearby, so that no exit would end its view.
    pub(crate) fn show_any_object(&mut self, object: &Object) -> JsValue {
        let is_nearby = self.0.contains_key(&Entity::Object(object.id.clone()));
        if is_nearby { self.show_object(object) } else { self.show_last_object(object) }
    }
}
