//! Staleness by distance in a crowd far beyond the link budget.

use std::{num::NonZeroU8, time::Duration};

use nearmesh_figures::Quantiles;
use nearmesh_sim::Config;

use crate::{
    document::{Cell, Chart, Content, Exhibit, FigureTable, Scale, Section, Series},
    lab::{Lab, Need, Setup},
    runs::FigureColumn,
    spread::MeanAndRange,
};

const PERIOD: Duration = Duration::from_millis(150);
const METRES_A_SECOND: f64 = 1.0;
/// The innermost ring holds one pair in a hundred, which would leave it about twenty views.
const VIEW_FACTOR: NonZeroU8 = NonZeroU8::new(100).unwrap();

pub(super) fn section(lab: &Lab) -> Section {
    let peers = lab.effort.crowd_peers;
    let mut config = Config::default();
    (config.world.size, config.workload.peers) = ((peers as f64).sqrt(), peers);
    (config.workload.period, config.workload.step) = (PERIOD, Some(METRES_A_SECOND * PERIOD.as_secs_f64()));
    config.workload.iterations = lab.effort.crowd_moves;
    let setup = Setup { view_factor: VIEW_FACTOR, ..config.clone().into() };
    let runs = lab.runs(setup, if lab.effort.is_quick { Need::Always } else { Need::FullOnce });

    let series = |name: &str, at: fn(&Quantiles) -> Option<f64>| {
        let point = |metre: usize| {
            let values = runs.0.iter().filter_map(|run| run.staleness_by_distance.get(metre).and_then(at));
            Some((metre as f64 + 0.5, MeanAndRange::of(values)?))
        };
        let points = (0..config.world.aoi as usize).filter_map(point).collect();
        Series { name: name.into(), points, saturated: runs.saturated() }
    };
    let chart = Chart {
        title: format!("{peers} avatars, one a square metre (simulated)"),
        x_label: "distance, m",
        y_label: "staleness, ms",
        scale: Scale::FromZero,
        series: vec![series("median", |it| it.p50), series("p95", |it| it.p95)],
    };
    let columns = [
        FigureColumn::AWARENESS,
        FigureColumn::GHOST,
        FigureColumn::STALENESS,
        FigureColumn::MOST_LINKS,
        FigureColumn::UPLOAD,
    ];
    let totals = FigureTable {
        head: ["Method"].into_iter().chain(columns.map(|column| column.name)).map(String::from).collect(),
        rows: vec![
            [Cell::text(config.world.method)].into_iter().chain(columns.map(|column| runs.cell(column))).collect(),
        ],
    };
    let text = format!(
        "{peers} avatars at one a square metre walk at 1 m/s on the wide-area network, under `cover-plus` with every \
         default. Each has {} others in its AOI on average and at most {} links, and the other positions reach it \
         through relays. They make {} moves {PERIOD:?} apart.",
        runs.show(FigureColumn::NEIGHBOURS),
        runs.show(FigureColumn::MOST_LINKS),
        lab.effort.crowd_moves
    );
    Section {
        id: "large-crowd",
        title: "A crowd beyond the link budget",
        text: vec![text],
        exhibits: vec![
            Exhibit::simulated(
                "crowd",
                "Staleness by distance",
                "Each point is a ring one metre wide.",
                Content::Charts(vec![chart]),
            ),
            Exhibit::simulated(
                "crowd-totals",
                "The crowd as a whole",
                "With the grace of 250 ms.",
                Content::Table(totals),
            ),
        ],
        claims: Vec::new(),
    }
}
