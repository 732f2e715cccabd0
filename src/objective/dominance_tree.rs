//! This file sorts points into non-dominated layers. It uses a k-d tree, so that neither many ties
//! nor a wide frontier make the time quadratic.

use std::cmp::Ordering;

/// This is a complete binary tree in heap order, with a distinct point in each of its first leaves.
struct DominanceTree<T> {
    leaves: usize,
    coordinates: usize,
    /// Each node has here the highest value of each coordinate among its points that have a layer.
    corners: Vec<T>,
    /// Each node has here 1 more than the deepest layer of its points, or 0 while none has a layer.
    depths: Vec<usize>,
}

impl<T: PartialOrd + Copy> DominanceTree<T> {
    /// Raises `depth` to 1 more than the deepest layer of the points under `node` that are at least
    /// as good as `point` in every coordinate. The search stops once `depth` reaches `enough`.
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
        let shallower = deeper ^ 1;
        self.search(deeper, point, depth, enough);
        self.search(shallower, point, depth, enough);
    }

    fn insert(&mut self, leaf: usize, point: &[T], layer: usize) {
        let mut node = self.leaves + leaf;
        while node > 0 {
            let corner = &mut self.corners[node * self.coordinates..][..self.coordinates];
            for (highest, value) in corner.iter_mut().zip(point) {
                if self.depths[node] == 0 || *value > *highest {
                    *highest = *value;
                }
            }
            self.depths[node] = self.depths[node].max(layer + 1);
            node /= 2;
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
    arrange(higher, points, leaves / 2, level + 1);
    arrange(lower, points, leaves / 2, level + 1);
}

/// Returns each point's layer, where all layers from `last` on count as `last`.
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
    for (leaf, member) in by_leaf.into_iter().enumerate() {
        leaf_of[member] = leaf;
    }

    let mut tree = DominanceTree {
        leaves,
        coordinates: first.len(),
        corners: first.repeat(2 * leaves),
        depths: vec![0; 2 * leaves],
    };
    let mut layers = vec![0; points.len()];
    for (equal, leaf) in ties().zip(leaf_of) {
        let mut layer = 0;
        tree.search(1, point(equal[0]), &mut layer, last);
        // A point of the last layer need not go into the tree. Whatever it dominates is also
        // dominated by a point of the layer before, and so lands in the last layer anyway.
        if layer < last {
            tree.insert(leaf, point(equal[0]), layer);
        }
        for &index in equal {
            layers[index] = layer;
        }
    }
    layers
}
