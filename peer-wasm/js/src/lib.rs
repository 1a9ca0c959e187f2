//! The wasm half of the JavaScript module. `wrapper.js` checks the types of all arguments before they come here.
#![cfg(target_arch = "wasm32")]

mod errors;
mod views;

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use errors::Fault;
use js_sys::{Array, Function, Promise, Uint8Array};
use nearmesh::{
    Data, DataKind, Delivery, Event, MAX_MESSAGE, MAX_STATE, Options, Peer, PeerId, Position, SendError, Shedding,
    StateError,
    internal::{self, Hooks, Settings},
};
use views::{Views, decode, plain};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::future_to_promise;

#[wasm_bindgen]
extern "C" {
    /// The options of `join`.
    pub type JoinOptions;
    #[wasm_bindgen(method, getter)]
    fn server(this: &JoinOptions) -> String;
    #[wasm_bindgen(method, getter)]
    fn world(this: &JoinOptions) -> Option<String>;
    #[wasm_bindgen(method, getter)]
    fn token(this: &JoinOptions) -> Option<String>;
    #[wasm_bindgen(method, getter)]
    fn position(this: &JoinOptions) -> Option<Vec<f64>>;
    #[wasm_bindgen(method, getter)]
    fn aoi(this: &JoinOptions) -> Option<f64>;
    #[wasm_bindgen(method, getter)]
    fn state(this: &JoinOptions) -> Option<Encoded>;
    #[wasm_bindgen(method, getter)]
    fn shedding(this: &JoinOptions) -> Option<String>;
    #[wasm_bindgen(method, getter, js_name = maxLinks)]
    fn max_links(this: &JoinOptions) -> Option<f64>;
    #[wasm_bindgen(method, getter, js_name = maxOpens)]
    fn max_opens(this: &JoinOptions) -> Option<f64>;
    #[wasm_bindgen(method, getter, js_name = maxUpload)]
    fn max_upload(this: &JoinOptions) -> Option<f64>;

    /// A message or a state, as `encode` makes it.
    pub type Encoded;
    #[wasm_bindgen(method, getter)]
    fn kind(this: &Encoded) -> u8;
    #[wasm_bindgen(method, getter)]
    fn bytes(this: &Encoded) -> Uint8Array;
}

impl Encoded {
    /// Measured before it is copied, as wasm memory never shrinks. The error is its size.
    fn within(&self, limit: usize) -> Result<Data, usize> {
        let bytes = self.bytes();
        let kind = [DataKind::Text, DataKind::Json].into_iter().find(|&kind| kind as u8 == self.kind());
        match bytes.length() as usize {
            size if size > limit => Err(size),
            _ => Ok(internal::data(kind.unwrap_or(DataKind::Bytes), &bytes.to_vec())),
        }
    }

    fn to_state(&self) -> Result<Data, Fault> {
        Ok(self.within(MAX_STATE).map_err(StateError::TooLarge)?)
    }

    fn to_message(&self) -> Result<Data, Fault> {
        Ok(self.within(MAX_MESSAGE).map_err(SendError::TooLarge)?)
    }
}

impl JoinOptions {
    fn read(&self) -> Result<Options, Fault> {
        let mut settings = Settings { token: self.token(), aoi: self.aoi(), ..Settings::default() };
        settings.world = self.world().unwrap_or(settings.world);
        settings.position =
            self.position().and_then(|xyz| xyz.try_into().ok()).map(|[x, y, z]: [f64; 3]| Position::new(x, y, z));
        settings.shedding = self.shedding().map_or(Ok(settings.shedding), |name| shedding(&name))?;
        let budgets = &mut settings.budgets;
        budgets.max_links = self.max_links().map_or(budgets.max_links, |links| links as u32);
        budgets.max_opens = self.max_opens().unwrap_or(budgets.max_opens);
        budgets.max_upload_kbps = self.max_upload().unwrap_or(budgets.max_upload_kbps);
        let options = internal::options(settings);
        Ok(match self.state() {
            Some(state) => options.state(state.to_state()?),
            None => options,
        })
    }
}

fn shedding(name: &str) -> Result<Shedding, Fault> {
    name.parse().map_err(|expected| Fault::new("bad-argument", &format_args!("shedding: {expected}")))
}

fn delivery(reliable: bool) -> Delivery {
    if reliable { Delivery::Reliable } else { Delivery::Unreliable }
}

/// One peer. `nearmesh.d.ts` describes what each method does.
#[wasm_bindgen]
pub struct Handle {
    peer: Peer,
    joined: Promise,
    views: Rc<RefCell<Views>>,
    wants_updates: Rc<Cell<bool>>,
}

#[allow(missing_docs)]
#[wasm_bindgen]
impl Handle {
    /// `emit` is called with each event's name and value, inside the drain.
    #[wasm_bindgen(constructor)]
    pub fn new(options: &JoinOptions, emit: Function) -> Result<Handle, Fault> {
        let (views, wants_updates) = (Rc::new(RefCell::new(Views::default())), Rc::new(Cell::new(false)));
        let names = ["enter", "update", "exit", "message", "status"].map(JsValue::from_str);
        let on_event = Box::new({
            let (views, wants_updates) = (views.clone(), wants_updates.clone());
            move |event| {
                let [enter, update, exit, message, status] = &names;
                let (name, value) = match event {
                    Event::Enter(avatar) => (enter, views.borrow_mut().show(&avatar)),
                    Event::Update(avatar) if wants_updates.get() => (update, views.borrow_mut().show(&avatar)),
                    Event::Exit(avatar) => (exit, views.borrow_mut().show_last(&avatar)),
                    Event::Message { from, data } => (message, views::message(id(from), decode(&data))),
                    Event::Status(now) => (status, plain(&now)),
                    _ => return,
                };
                emit.call2(&JsValue::NULL, name, &value).ok();
            }
        });
        let (peer, joined) = internal::start(&options.server(), options.read()?, Hooks { on_event: Some(on_event) })?;
        Ok(Self { peer, joined: promise(joined, |()| JsValue::UNDEFINED), views, wants_updates })
    }

    pub fn joined(&self) -> Promise {
        self.joined.clone()
    }

    pub fn want_updates(&self, wanted: bool) {
        self.wants_updates.set(wanted);
    }

    pub fn id(&self) -> JsValue {
        id(self.peer.id())
    }

    pub fn world(&self) -> JsValue {
        plain(&self.peer.world())
    }

    pub fn position(&self) -> JsValue {
        plain(&self.peer.position())
    }

    pub fn aoi(&self) -> f64 {
        self.peer.aoi()
    }

    pub fn status(&self) -> JsValue {
        plain(&self.peer.status())
    }

    pub fn stats(&self) -> JsValue {
        plain(&self.peer.stats())
    }

    pub fn insight(&self) -> JsValue {
        plain(&self.peer.insight())
    }

    pub fn nearby(&self, smooth: bool) -> Array {
        let nearby = if smooth { self.peer.nearby_smooth() } else { self.peer.nearby() };
        nearby.iter().map(|avatar| self.views.borrow_mut().show(avatar)).collect()
    }

    pub fn move_to(&self, x: f64, y: f64, z: f64, pose: &[u8]) -> Result<(), Fault> {
        Ok(self.peer.move_with_pose(Position::new(x, y, z), pose)?)
    }

    pub fn set_aoi(&self, radius: f64) -> Result<(), Fault> {
        Ok(self.peer.set_aoi(radius)?)
    }

    pub fn set_state(&self, state: &Encoded) -> Result<(), Fault> {
        Ok(self.peer.set_state(state.to_state()?)?)
    }

    pub fn set_shedding(&self, name: &str) -> Result<(), Fault> {
        shedding(name).map(|policy| self.peer.set_shedding(policy))
    }

    pub fn send(&self, to: &str, data: &Encoded, reliable: bool) -> Result<Promise, Fault> {
        let data = data.to_message()?;
        let to = to.parse().map_err(|_| SendError::NotNearby)?;
        Ok(promise(self.peer.send_with(to, data, delivery(reliable)), |()| JsValue::UNDEFINED))
    }

    /// Resolves to `[delivered, failed]`.
    pub fn broadcast(&self, data: &Encoded, reliable: bool) -> Result<Promise, Fault> {
        Ok(promise(self.peer.broadcast_with(data.to_message()?, delivery(reliable)), |broadcast| {
            let delivered: Array = broadcast.delivered.into_iter().map(id).collect();
            let failed: Array = broadcast.failed.into_iter().map(|(to, _)| id(to)).collect();
            Array::of2(&delivered, &failed).into()
        }))
    }

    pub fn leave(&self) {
        self.peer.leave();
    }
}

fn id(id: PeerId) -> JsValue {
    id.to_string().into()
}

fn promise<T: 'static, E: Into<Fault> + 'static>(
    outcome: nearmesh::Outcome<Result<T, E>>,
    show: fn(T) -> JsValue,
) -> Promise {
    future_to_promise(async move { outcome.await.map(show).map_err(|error| error.into().into()) })
}
