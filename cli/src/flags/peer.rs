//! The PEER flags.

use std::time::Duration;

use nearmesh_overlay::{Budgets, Settings, Shedding};

use super::values::{duration, within};

#[derive(clap::Args)]
#[command(next_help_heading = "Peer")]
pub(crate) struct PeerFlags {
    /// What a saturated peer does with waiting updates: off, dpmess (as published) or latest
    #[arg(long, value_name = "POLICY", default_value_t)]
    shedding: Shedding,
    /// CPU that the application spends on each position update it is handed
    #[arg(long, value_name = "D", default_value = "0ms", value_parser = duration)]
    pub(crate) update_cost: Duration,
    /// Hard cap on a peer's open and opening links
    #[arg(long, value_name = "N", default_value_t = Budgets::default().max_links)]
    #[arg(value_parser = within(Budgets::LEAST.max_links..=1_000_000))]
    max_links: u32,
    /// Links that a peer opens a second, sustained
    #[arg(long, value_name = "N", default_value_t = Budgets::default().max_opens)]
    #[arg(value_parser = within(Budgets::LEAST.max_opens..=1e6))]
    max_opens: f64,
    /// A peer's upload in kbit/s
    #[arg(long, value_name = "KBIT", default_value_t = Budgets::default().max_upload_kbps)]
    #[arg(value_parser = within(Budgets::LEAST.max_upload_kbps..=1e9))]
    max_upload: f64,
    /// Lift every budget, so that each contact gets a direct link, as in the papers
    #[arg(long, conflicts_with_all = ["max_links", "max_opens", "max_upload"])]
    unlimited: bool,
}

impl PeerFlags {
    pub(crate) fn settings(&self) -> Settings {
        let chosen = Budgets { max_links: self.max_links, max_opens: self.max_opens, max_upload_kbps: self.max_upload };
        let budgets = if self.unlimited { Budgets::UNLIMITED } else { chosen };
        Settings { shedding: self.shedding, budgets, ..Settings::default() }
    }
}
