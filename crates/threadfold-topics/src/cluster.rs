use linfa::DatasetBase;
use linfa::traits::{Fit, Predict};
use linfa_clustering::KMeans;
use linfa_nn::distance::Distance;
use ndarray::{Array1, Array2, ArrayView, Axis, Dimension};
use rand_xoshiro::Xoshiro256Plus;
use rand_xoshiro::rand_core::{RngCore, SeedableRng};
use rayon::prelude::*;

const SEED: u64 = 42;
const RESTARTS: usize = 3;
const MAX_AUTOMATIC: usize = 8;
/// The silhouette is quadratic, so it is taken on this many vectors at most.
const SAMPLE: usize = 500;
/// A split that scores no better is one topic. Low, because a chat on many topics scores only about 0.1.
const MIN_SILHOUETTE: f32 = 0.03;

/// Groups vectors by direction with seeded k-means, and gives each its group's label.
///
/// Labels count from 0 in order of first appearance, with no gaps. There are at most `count` of them, and no more
/// than there are distinct vectors; 0 is taken as 1. With `None`, the silhouette chooses between 1 and 8.
pub fn cluster(vectors: &[Vec<f32>], count: Option<usize>) -> Vec<usize> {
    let one_group = vec![0; vectors.len()];
    let points = directions(vectors);
    if points.is_empty() {
        return one_group;
    }
    if let Some(count) = count {
        return k_means(&points, count.clamp(1, vectors.len()));
    }
    let sample = Sample::new(&points);
    let candidates: Vec<_> =
        (2..vectors.len().min(MAX_AUTOMATIC + 1)).into_par_iter().map(|count| k_means(&points, count)).collect();
    let scored = candidates.into_iter().map(|labels| (sample.silhouette(&labels), labels));
    scored.fold((MIN_SILHOUETTE, one_group), |best, next| if next.0 > best.0 { next } else { best }).1
}

/// Unit vectors, since not every model normalises and meaning lies in the angle.
fn directions(vectors: &[Vec<f32>]) -> Array2<f32> {
    let mut points = Array2::zeros((vectors.len(), vectors.iter().map(Vec::len).max().unwrap_or(0)));
    for (mut point, vector) in points.rows_mut().into_iter().zip(vectors) {
        let length = vector.iter().map(|x| x * x).sum::<f32>().sqrt();
        if length.is_normal() {
            point.iter_mut().zip(vector).for_each(|(to, x)| *to = x / length);
        }
    }
    points
}

fn k_means(points: &Array2<f32>, count: usize) -> Vec<usize> {
    let model = KMeans::params_with(count, Xoshiro256Plus::seed_from_u64(SEED), Euclidean)
        .n_runs(RESTARTS)
        .tolerance(1e-3)
        .max_n_iterations(100)
        .fit(&DatasetBase::from(points.view()))
        .expect("the points are finite and there are at least as many as clusters");
    let labels: Array1<usize> = model.predict(points);
    let mut renamed = vec![None; count];
    let mut unused = 0..;
    labels.iter().map(|&label| *renamed[label].get_or_insert_with(|| unused.next().unwrap_or(0))).collect()
}

/// linfa's own distance adds one term at a time, which the compiler may not vectorise.
#[derive(Clone)]
struct Euclidean;

impl Distance<f32> for Euclidean {
    fn distance<D: Dimension>(&self, a: ArrayView<f32, D>, b: ArrayView<f32, D>) -> f32 {
        self.rdistance(a, b).sqrt()
    }

    fn rdistance<D: Dimension>(&self, a: ArrayView<f32, D>, b: ArrayView<f32, D>) -> f32 {
        let square = |(x, y): (&f32, &f32)| (x - y) * (x - y);
        let (Some(a), Some(b)) = (a.as_slice(), b.as_slice()) else { return a.iter().zip(&b).map(square).sum() };
        let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<16>(), b.as_chunks::<16>());
        let mut lanes = [0.0; 16];
        for (a, b) in a.iter().zip(b) {
            lanes.iter_mut().zip(a.iter().zip(b)).for_each(|(sum, pair)| *sum += square(pair));
        }
        lanes.into_iter().chain(a_rest.iter().zip(b_rest).map(square)).sum()
    }

    fn rdist_to_dist(&self, squared: f32) -> f32 {
        squared.sqrt()
    }

    fn dist_to_rdist(&self, distance: f32) -> f32 {
        distance * distance
    }
}

/// Some of the points and the distances between them, shared by every candidate count.
struct Sample {
    members: Vec<usize>,
    distances: Array2<f32>,
}

impl Sample {
    fn new(points: &Array2<f32>) -> Self {
        // Not every nth point, which would miss topics that take turns.
        let mut rng = Xoshiro256Plus::seed_from_u64(SEED);
        let mut members: Vec<usize> = (0..points.nrows()).collect();
        members.sort_by_cached_key(|_| rng.next_u64());
        members.truncate(SAMPLE);
        let points = points.select(Axis(0), &members);
        let distance = |(i, j)| Euclidean.distance(points.row(i), points.row(j));
        Self { distances: Array2::from_shape_fn((members.len(), members.len()), distance), members }
    }

    fn silhouette(&self, labels: &[usize]) -> f32 {
        let labels: Vec<usize> = self.members.iter().map(|&member| labels[member]).collect();
        let mut sizes = [0.0; MAX_AUTOMATIC];
        labels.iter().for_each(|&label| sizes[label] += 1.0);
        let mut total = 0.0;
        for (distances, &own) in self.distances.rows().into_iter().zip(&labels) {
            let mut sums = [0.0; MAX_AUTOMATIC];
            distances.iter().zip(&labels).for_each(|(distance, &label)| sums[label] += distance);
            let others = (0..MAX_AUTOMATIC).filter(|&label| label != own && sizes[label] > 0.0);
            // A point alone in its group, or with no other group, scores 0.
            if let Some(outside) = others.map(|label| sums[label] / sizes[label]).reduce(f32::min)
                && sizes[own] > 1.0
            {
                let inside = sums[own] / (sizes[own] - 1.0);
                total += (outside - inside) / outside.max(inside).max(f32::EPSILON);
            }
        }
        total / labels.len() as f32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Vector `i` lies near axis `i % groups`.
    fn blobs(groups: usize, total: usize) -> Vec<Vec<f32>> {
        let mut rng = Xoshiro256Plus::seed_from_u64(1);
        let mut noise = || (rng.next_u32() as f32 / u32::MAX as f32 - 0.5) * 0.03;
        (0..total).map(|i| (0..100).map(|axis| f32::from(axis == i % groups) + noise()).collect()).collect()
    }

    #[test]
    fn finds_the_groups_with_or_without_a_count() {
        for (groups, total) in [(1, 200), (2, 6), (3, 60), (8, 80), (4, 2 * SAMPLE)] {
            let expected: Vec<_> = (0..total).map(|i| i % groups).collect();
            assert_eq!(cluster(&blobs(groups, total), Some(groups)), expected);
            assert_eq!(cluster(&blobs(groups, total), None), expected);
        }
    }

    #[test]
    fn chooses_at_most_eight() {
        assert_eq!(cluster(&blobs(12, 120), None).into_iter().max(), Some(7));
    }

    #[test]
    fn repeats_itself_on_any_number_of_threads() {
        let on = |threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| cluster(&blobs(1, 300), Some(5)))
        };
        assert_eq!(on(1), on(3));
    }

    #[test]
    fn ignores_length() {
        assert_eq!(cluster(&[vec![1.0, 0.0], vec![0.0, 1.0], vec![90.0, 0.0]], Some(2)), [0, 1, 0]);
    }

    #[test]
    fn survives_degenerate_input() {
        for count in [None, Some(0), Some(1), Some(3), Some(usize::MAX)] {
            assert!(cluster(&[], count).is_empty());
            assert_eq!(cluster(&[vec![1.0]], count), [0]);
            assert_eq!(cluster(&[vec![], vec![]], count), [0, 0]);
            assert_eq!(cluster(&vec![vec![0.3, 0.7]; 20], count), [0; 20]);
            assert_eq!(cluster(&[vec![f32::NAN], vec![0.0, 0.0], vec![f32::INFINITY, 1.0]], count), [0; 3]);
        }
        assert_eq!(cluster(&blobs(3, 3), Some(9)), [0, 1, 2]);
    }
}
