//! Non-dominated sorting with a k-d tree, so that neither many ties nor a wide frontier make it
//! quadratic.

use std::cmp::Ordering;

/// A complete binary tree in heap order, with a distinct point in each of the first leaves.
struct Tree<T> {
    leaves: usize,
    coordinates: usize,
    /// For each node, the highest value of each coordinate among its points that have a layer.
    corners: Vec<T>,
    /// For each node, 1 more than the deepest layer of those points; 0 while there are none.
    depths: Vec<usize>,
}

impl<T: PartialOrd + Copy> Tree<T> {
    /// Raises `depth` to that of the deepest point under `node` that covers `point`, or at least to
    /// `enough`.
    fn search(&self, node: usize, point: &[T], depth: &mut usize, enough: usize) {
        let corner = &self.corners[node * self.coordinates..][..self.coordinates];
        if *depth >= enough.min(self.depths[node])
            || corner
                .iter()
                .zip(point)
                .any(|(highest, value)| highest < value)
        {
            return;
        }
        if node >= self.leaves {
            *depth = self.depths[node];
            return;
        }
        let deeper = 2 * node + usize::from(self.depths[2 * node + 1] > self.depths[2 * node]);
        [deeper, deeper ^ 1]
            .into_iter()
            .for_each(|child| self.search(child, point, depth, enough));
    }

    fn insert(&mut self, leaf: usize, point: &[T], layer: usize) {
        for node in std::iter::successors(Some(self.leaves + leaf), |&node| {
            (node > 1).then_some(node / 2)
        }) {
            let corner = &mut self.corners[node * self.coordinates..][..self.coordinates];
            for (highest, value) in corner.iter_mut().zip(point) {
                if self.depths[node] == 0 || *value > *highest {
                    *highest = *value;
                }
            }
            self.depths[node] = self.depths[node].max(layer + 1);
        }
    }
}

/// Orders `members` as the leaves of a subtree with `leaves` places, splitting by each coordinate
/// in turn.
fn arrange<T: PartialOrd>(members: &mut [usize], points: &[&[T]], leaves: usize, level: usize) {
    if members.len() < 2 {
        return;
    }
    let half = members.len().min(leaves / 2);
    let coordinate = level % points[0].len();
    if half < members.len() {
        let by_coordinate =
            |&a: &usize, &b: &usize| points[b][coordinate].partial_cmp(&points[a][coordinate]);
        members.select_nth_unstable_by(half, |a, b| {
            by_coordinate(a, b)
                .unwrap_or(Ordering::Equal)
                .then(a.cmp(b))
        });
    }
    let (higher, lower) = members.split_at_mut(half);
    [higher, lower]
        .into_iter()
        .for_each(|part| arrange(part, points, leaves / 2, level + 1));
}

/// Each point's layer, where all layers from `last` on count as `last`.
pub fn layers_up_to<T: PartialOrd + Copy, P: AsRef<[T]>>(points: &[P], last: usize) -> Vec<usize> {
    let point = |index: usize| points[index].as_ref();
    let mut order: Vec<usize> = (0..points.len()).collect();
    // In this order no point dominates an earlier one, and equal points are neighbours.
    order.sort_unstable_by(|&a, &b| point(b).partial_cmp(point(a)).unwrap_or(Ordering::Equal));
    let ties = || order.chunk_by(|&a, &b| point(a) == point(b));
    let distinct: Vec<&[T]> = ties().map(|equal| point(equal[0])).collect();
    let Some(first) = distinct.first() else {
        return Vec::new();
    };

    let leaves = distinct.len().next_power_of_two();
    let mut by_leaf: Vec<usize> = (0..distinct.len()).collect();
    arrange(&mut by_leaf, &distinct, leaves, 0);
    let mut leaf_of = vec![0; distinct.len()];
    by_leaf
        .into_iter()
        .enumerate()
        .for_each(|(leaf, member)| leaf_of[member] = leaf);

    let mut tree = Tree {
        leaves,
        coordinates: first.len(),
        corners: first.repeat(2 * leaves),
        depths: vec![0; 2 * leaves],
    };
    let mut layers = vec![0; points.len()];
    for (equal, leaf) in ties().zip(leaf_of) {
        let mut layer = 0;
        tree.search(1, point(equal[0]), &mut layer, last);
        // What a point of the last layer dominates is dominated from an earlier layer too.
        if layer < last {
            tree.insert(leaf, point(equal[0]), layer);
        }
        equal.iter().for_each(|&index| layers[index] = layer);
    }
    layers
}
