use nearmesh_overlay::Position;

use super::*;

fn paths(workload: Workload) -> Vec<Vec<Position>> {
    let path = |mut script: Script| {
        let start = script.join.position;
        std::iter::once(start).chain(std::iter::from_fn(|| Some(script.next_move()?.position))).collect()
    };
    workload.plan(&World::default()).scripts.into_iter().map(path).collect()
}

#[test]
fn every_workload_stays_in_the_world_and_takes_whole_steps() {
    let world = World::default();
    for (distribution, pattern) in Distribution::ALL.into_iter().flat_map(|d| Pattern::ALL.map(|p| (d, p))) {
        for path in paths(Workload { distribution, pattern, ..Workload::default() }) {
            assert_eq!(path.len(), 101);
            assert!(path.iter().all(|&position| world.check_position(position).is_ok()));
            let mut lengths: Vec<_> = path.array_windows().map(|[from, to]| from.distance(*to)).collect();
            lengths.sort_by(f64::total_cmp);
            let step = world.size / 141.0;
            assert!(lengths[5] > step - 0.01 && lengths[99] < step + 0.01, "{distribution} {pattern}");
        }
    }
}

#[test]
fn skewed_puts_three_in_five_in_the_corner_and_hpa_brings_all_to_the_centre() {
    let workload = Workload { distribution: Distribution::Skewed, pattern: Pattern::Hpa, ..Workload::default() };
    let paths = paths(workload);
    let in_corner = paths.iter().filter(|path| path[0].x <= 80.0 && path[0].y <= 80.0).count();
    assert!((60..75).contains(&in_corner), "{in_corner}");
    assert!(paths.iter().all(|path| path[100].distance(Position::new(100.0, 100.0, 0.0)) <= 3.0));
}
