//! `nearmesh sim`.

use crate::flags::WorldFlags;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    world: WorldFlags,
}

pub(crate) fn run(args: Args) -> anyhow::Result<()> {
    args.world.world()?;
    anyhow::bail!("the simulator is not built yet")
}
