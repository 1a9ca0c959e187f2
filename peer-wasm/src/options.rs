//! How to join.

use nearmesh_overlay::Settings;

use crate::{Data, Position, Shedding};

/// How a peer joins and what it may spend. Every setting has a default.
///
/// ```
/// use nearmesh::{Options, Position};
///
/// let options = Options::new().world("arena").position(Position::new(5.0, 5.0, 0.0)).aoi(25.0).state("Ada");
/// ```
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Options {
    pub(crate) settings: Settings,
    pub(crate) state: Option<Data>,
}

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The world to join. Default `main`.
    pub fn world(mut self, name: impl Into<String>) -> Self {
        self.settings.world = name.into();
        self
    }

    /// Where to start. By default the world picks a place among others.
    pub fn position(mut self, position: Position) -> Self {
        self.settings.position = Some(position);
        self
    }

    /// The radius of the area of interest, in metres. By default the world's.
    pub fn aoi(mut self, radius: f64) -> Self {
        self.settings.aoi = Some(radius);
        self
    }

    /// The avatar's first state, of up to [`MAX_STATE`](crate::MAX_STATE) bytes. By default it has none.
    pub fn state(mut self, state: impl Into<Data>) -> Self {
        self.state = Some(state.into());
        self
    }

    /// The JWT that your application issued, for a world that asks for one.
    pub fn token(mut self, token: impl Into<String>) -> Self {
        self.settings.token = Some(token.into());
        self
    }

    /// What to do with waiting position updates when the event loop is saturated. Default [`Shedding::Latest`].
    pub fn shedding(mut self, shedding: Shedding) -> Self {
        self.settings.shedding = shedding;
        self
    }

    /// The most links that are open or opening. Default 32, and never under 4. With fewer, more avatars are relayed.
    pub fn max_links(mut self, links: u32) -> Self {
        self.settings.budgets.max_links = links;
        self
    }

    /// Links opened a second, sustained. Default 2, and never under 0.1. Each costs a browser 30-50 ms of CPU.
    pub fn max_opens(mut self, per_second: f64) -> Self {
        self.settings.budgets.max_opens = per_second;
        self
    }

    /// Upload in kbit/s. Default 1000, and never under 64. With less, messages take longer and a crowd grows staler.
    pub fn max_upload(mut self, kbps: f64) -> Self {
        self.settings.budgets.max_upload_kbps = kbps;
        self
    }
}
