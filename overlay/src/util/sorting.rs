//! One heapsort for all. The standard library's sort would add a kilobyte or two to a browser's download for each type.

use std::collections::BinaryHeap;

#[inline(never)]
pub(crate) fn sorted(numbers: Vec<u64>) -> Vec<u64> {
    BinaryHeap::from(numbers).into_sorted_vec()
}

/// Sorts by a distance, which must not be negative. Ties keep their order.
pub(crate) fn nearest_first<T: Copy>(items: Vec<(f32, T)>) -> Vec<(f32, T)> {
    let keys = items.iter().zip(0..).map(|((distance, _), index)| u64::from(distance.to_bits()) << 32 | index);
    sorted(keys.collect()).into_iter().map(|key| items[key as u32 as usize]).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_nearest_come_first_and_ties_keep_their_order() {
        let sorted = super::nearest_first(vec![(f32::INFINITY, 'e'), (2.5, 'c'), (0.0, 'a'), (2.5, 'd'), (0.1, 'b')]);
        assert_eq!(sorted.into_iter().map(|(_, name)| name).collect::<String>(), "abcde");
    }
}
