//! The genetic operators. A genome holds one number in [0, 1] for each setting.

use mdp_core::Generator;
use rand::RngExt;
use rand::seq::SliceRandom;
use rand_distr::StandardNormal;

pub(super) type Genome = Vec<f64>;

/// A Latin hypercube: each gene takes one value from each of `size` equal strata of its range.
pub(super) fn sample_population(size: usize, gene_count: usize, generator: &mut Generator) -> Vec<Genome> {
    let mut population = vec![Genome::new(); size];
    for _ in 0..gene_count {
        population.shuffle(generator);
        for (stratum, genome) in population.iter_mut().enumerate() {
            genome.push((stratum as f64 + generator.random::<f64>()) / size as f64);
        }
    }
    population
}

/// The number of genomes that are copied unchanged to the next generation.
pub(super) fn count_elites(population_size: usize) -> usize {
    population_size.div_ceil(4)
}

/// Breeds the generation that follows one `ranked` from best to worst.
///
/// The best quarter are kept. Each of the others is a blend of two parents from the better half
/// (BLX-α, Eshelman and Schaffer 1993), with Gaussian mutation of standard deviation `mutation`.
pub(super) fn breed_generation(ranked: &[Genome], mutation: f64, generator: &mut Generator) -> Vec<Genome> {
    const BLEND_ALPHA: f64 = 0.3;
    let half = ranked.len().div_ceil(2);
    let mut generation = ranked[..count_elites(ranked.len())].to_vec();
    while generation.len() < ranked.len() {
        // A tournament of two.
        let mut select_parent =
            || &ranked[generator.random_range(0..half).min(generator.random_range(0..half))];
        let (first, second) = (select_parent(), select_parent());
        let child = first.iter().zip(second).map(|(a, b)| {
            let blend = a + (b - a) * generator.random_range(-BLEND_ALPHA..1.0 + BLEND_ALPHA);
            (blend + mutation * generator.sample::<f64, _>(StandardNormal)).clamp(0.0, 1.0)
        });
        generation.push(child.collect());
    }
    generation
}
