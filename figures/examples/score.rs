//! Scores a trace: `cargo run --release -p nearmesh-figures --example score -- [GRACE...] < trace.jsonl`.

use std::{collections::HashMap, error::Error, io};

use nearmesh_figures::{Event, EventKind, Rules, Scorer};
use nearmesh_overlay::Position;
use serde::Deserialize;
use serde_json::json;

#[derive(Deserialize)]
struct Line {
    t: f64,
    event: String,
    id: String,
    other: Option<String>,
    x: Option<f64>,
    y: Option<f64>,
    z: Option<f64>,
    aoi: Option<f64>,
}

fn event(line: Line, ids: &mut HashMap<String, u64>) -> Option<Event> {
    let mut number = |name| {
        let next = ids.len() as u64;
        *ids.entry(name).or_insert(next)
    };
    let (id, other) = (number(line.id), line.other.map(number));
    let position = line.x.zip(line.y).map(|(x, y)| Position::new(x, y, line.z.unwrap_or(0.0)));
    let kind = match line.event.as_str() {
        "join" => EventKind::Join { position: position?, aoi: line.aoi? },
        "move" => EventKind::Move { position: position?, aoi: line.aoi },
        "enter" => EventKind::Enter(other?),
        "exit" => EventKind::Exit(other?),
        "view" => EventKind::View { other: other?, position: position? },
        "quit" => EventKind::Quit,
        "crash" => EventKind::Crash,
        _ => return None,
    };
    Some(Event { t: line.t, id, kind })
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut rules = Rules::default();
    if std::env::args().len() > 1 {
        rules.graces = std::env::args().skip(1).map(|grace| grace.parse()).collect::<Result<_, _>>()?;
    }
    let (mut events, mut ids) = (Vec::new(), HashMap::new());
    for line in serde_json::Deserializer::from_reader(io::stdin().lock()).into_iter::<Line>() {
        let line = line?;
        rules.jump = rules.jump.min(line.aoi.unwrap_or(f64::INFINITY));
        events
            .push(event(line, &mut ids).ok_or_else(|| format!("event {} is unknown or incomplete", events.len() + 1))?);
    }
    events.sort_by(|a, b| a.t.total_cmp(&b.t));

    let mut scorer = Scorer::new(rules.clone());
    events.iter().for_each(|event| _ = scorer.handle(event));
    let tally = scorer.finish(events.last().ok_or("the trace is empty")?.t);
    for (grace, score) in rules.graces.iter().zip(&tally.scores) {
        let figures = json!({
            "grace": grace,
            "awareness": score.awareness(),
            "ghost": score.ghost(),
            "due_pair_seconds": score.due,
            "awareness_delay_ms": score.delay.quantiles(),
            "arrival_delay_ms": score.arrival_delay.quantiles(),
            "staleness_ms": tally.staleness.quantiles(),
            "never_listed": score.never_listed,
            "longest_miss_seconds": score.longest_miss.map(|miss| miss.seconds),
        });
        println!("{figures}");
    }
    Ok(())
}
