//! The arguments that `options.js` and `data.js` have checked, as Rust values.

use js_sys::{Array, Function, Promise, Uint8Array};
use nearmesh::{
    Data, DataKind, IceServer, MAX_MESSAGE, MAX_STATE, Options, Position, SendError, Shedding, StateError,
    internal::{self, Settings},
};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

use crate::errors::Fault;

#[wasm_bindgen]
extern "C" {
    /// The options of `join`.
    pub type JoinOptions;
    #[wasm_bindgen(method, getter)]
    pub(crate) fn server(this: &JoinOptions) -> String;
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
    #[wasm_bindgen(method, getter, js_name = iceServers)]
    fn ice_servers(this: &JoinOptions) -> JsValue;
    #[wasm_bindgen(method, getter, js_name = askToken)]
    fn ask_token(this: &JoinOptions) -> Option<Function>;
    #[wasm_bindgen(method, getter, js_name = askIceServers)]
    fn ask_ice_servers(this: &JoinOptions) -> Option<Function>;

    #[wasm_bindgen(js_name = reasonOf)]
    fn reason_of(error: &JsValue) -> String;

    type Server;
    #[wasm_bindgen(method, getter)]
    fn urls(this: &Server) -> Vec<String>;
    #[wasm_bindgen(method, getter)]
    fn username(this: &Server) -> String;
    #[wasm_bindgen(method, getter)]
    fn credential(this: &Server) -> String;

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

    pub(crate) fn to_state(&self) -> Result<Data, Fault> {
        Ok(self.within(MAX_STATE).map_err(StateError::TooLarge)?)
    }

    pub(crate) fn to_message(&self) -> Result<Data, Fault> {
        Ok(self.within(MAX_MESSAGE).map_err(SendError::TooLarge)?)
    }
}

impl JoinOptions {
    pub(crate) fn read(&self) -> Result<Options, Fault> {
        let mut settings = Settings { token: self.token(), aoi: self.aoi(), ..Settings::default() };
        settings.world = self.world().unwrap_or(settings.world);
        settings.position = position(self.position());
        settings.shedding = self.shedding().map_or(Ok(settings.shedding), |name| shedding(&name))?;
        let budgets = &mut settings.budgets;
        budgets.max_links = self.max_links().map_or(budgets.max_links, |links| links as u32);
        budgets.max_opens = self.max_opens().unwrap_or(budgets.max_opens);
        budgets.max_upload_kbps = self.max_upload().unwrap_or(budgets.max_upload_kbps);
        let mut options = internal::options(settings).ice_servers(ice_servers(self.ice_servers()));
        if let Some(function) = self.ask_token() {
            options = options.token_with(move || ask(&function, |token| token.as_string().unwrap_or_default()));
        }
        if let Some(function) = self.ask_ice_servers() {
            options = options.ice_servers_with(move || ask(&function, ice_servers));
        }
        Ok(match self.state() {
            Some(state) => options.state(state.to_state()?),
            None => options,
        })
    }
}

pub(crate) fn position(coordinates: Option<Vec<f64>>) -> Option<Position> {
    let [x, y, z] = coordinates?[..] else { return None };
    Some(Position::new(x, y, z))
}

pub(crate) fn shedding(name: &str) -> Result<Shedding, Fault> {
    name.parse().map_err(|expected| Fault::new("bad-argument", &format_args!("shedding: {expected}")))
}

/// Calls a function that `renewable` made. The error is the message of what the application's function threw.
fn ask<T>(function: &Function, read: fn(JsValue) -> T) -> impl Future<Output = Result<T, String>> + use<T> {
    let answer = JsFuture::from(function.call0(&JsValue::NULL).unwrap_throw().unchecked_into::<Promise>());
    async move { answer.await.map(read).map_err(|error| reason_of(&error)) }
}

fn ice_servers(list: JsValue) -> Vec<IceServer> {
    let read = |server: Server| IceServer {
        urls: server.urls(),
        username: server.username(),
        credential: server.credential(),
    };
    list.unchecked_into::<Array>().iter().map(|server| read(server.unchecked_into())).collect()
}
