//! The expected values are SciPy 1.18's.

use experiments::stats::{
    Estimate, Outcome, Summary, Test, compare_paired, compare_survival, interquartile_mean, mean, median,
    quantile, success_rate, welch,
};
use mdp_core::Stream;
use rand::RngExt;
use rand_distr::StandardNormal;

const SKEWED: [f64; 10] = [12.1, 9.4, 15.8, 11.0, 30.2, 8.7, 13.3, 10.9, 14.6, 12.8];
const PAIRED: [f64; 10] = [18.2, 11.7, 16.4, 25.9, 29.3, 12.8, 17.5, 10.9, 21.0, 19.4];
const OTHER: [f64; 7] = [18.2, 21.7, 16.4, 25.9, 19.3, 22.8, 17.5];

#[track_caller]
fn assert_close<const N: usize>(actual: [f64; N], expected: [f64; N], relative: f64) {
    let close = actual.iter().zip(expected).all(|(a, b)| (a - b).abs() <= relative * b.abs());
    assert!(close, "{actual:?} is not {expected:?}");
}

#[test]
fn the_mean_has_students_interval() {
    assert_close(mean(&SKEWED).unwrap().interval.unwrap(), [9.487711186399537, 18.272288813600465], 1e-9);
    assert_close(mean(&[1.0, 2.0, 3.0]).unwrap().interval.unwrap(), [2.0 - 2.4841, 2.0 + 2.4841], 1e-4);
}

/// `n` values of ±1 have mean 0 and `s/√n = 1/√(n − 1)`.
#[test]
fn critical_values_hold_at_every_size() {
    for (n, t) in [(2, 12.706204736174694), (30, 2.045229642132703), (100_000, 1.9599877077718442)] {
        let sample: Vec<f64> = [1.0, -1.0].into_iter().cycle().take(n).collect();
        let [_, high] = mean(&sample).unwrap().interval.unwrap();
        assert_close([high * (n as f64 - 1.0).sqrt()], [t], 1e-8);
    }
}

#[test]
fn order_statistics_match() {
    let quartiles = [quantile(&SKEWED, 0.25), median(&SKEWED), quantile(&SKEWED, 0.75)].map(Option::unwrap);
    assert_close(quartiles, [10.925, 12.45, 14.275], 1e-12);
    let [skewed, other] = [&SKEWED[..], &OTHER].map(|sample| interquartile_mean(sample).unwrap());
    assert_close([skewed.value, other.value], [12.45, 19.9], 1e-12);
    // `mstats.trimmed_mean_ci(SKEWED, (0.25, 0.25), alpha=0.02)` winsorizes as we do, but approximates
    // the factor √((n − 1)/(h(h − 1))) = √0.3 by 1/(0.5√n) = √0.4.
    let [_, high] = skewed.interval.unwrap();
    assert_close([high - 12.45], [(15.92535716 - 12.45) * 0.75_f64.sqrt()], 1e-8);
}

#[test]
fn success_rates_have_wilsons_interval() {
    let interval = |successes, runs| success_rate(successes, runs).unwrap().interval.unwrap();
    assert_close(interval(5, 5), [0.5655175352168251, 1.0], 1e-9);
    assert_close(interval(0, 5), [0.0, 0.43448246478317476], 1e-9);
    assert_close(interval(29, 30), [0.8332960900859083, 0.9940914096183875], 1e-9);
}

#[test]
fn welchs_test_matches_far_into_the_tail() {
    let test = welch(&SKEWED, &OTHER).unwrap();
    assert_close([test.t, test.freedom, test.p], [-2.746979890119, 14.40561522656, 0.0154148473505], 1e-9);
    assert_close([welch(&SKEWED.map(|value| value + 1000.0), &OTHER).unwrap().p], [5.648391318e-31], 1e-8);
}

#[test]
fn tiny_and_invalid_samples_give_no_estimate_rather_than_nan() {
    let one = Summary::of([4.0]).unwrap();
    assert_eq!(one.mean.to_string(), "4.000 (no interval)");
    assert_eq!(one.interquartile_mean.interval, None);
    assert_eq!((mean(&[]), median(&[1.0, f64::NAN]), success_rate(0, 0)), (None, None, None));
    assert_eq!((welch(&[1.0], &OTHER), welch(&[0.1; 3], &[0.7; 3])), (None, None));
}

#[test]
fn censoring_marks_only_the_estimates_that_it_could_move() {
    let bounds = |reached: usize| {
        let runs = (0..8).map(|run| Outcome::new((run < reached).then_some(run as f64), 100.0));
        let summary = Summary::of(runs).unwrap();
        assert_eq!((summary.runs, summary.censored), (8, 8 - reached));
        [summary.mean, summary.interquartile_mean, summary.median].map(|estimate| estimate.at_least)
    };
    assert_eq!(bounds(8), [false, false, false]);
    assert_eq!(bounds(6), [true, false, false]);
    assert_eq!(bounds(5), [true, true, false]);
    assert_eq!(bounds(4), [true, true, true]);
    assert_eq!(Summary::of([Outcome::Censored(9.0); 6]).unwrap().mean.to_string(), "≥ 9.000 (no interval)");
}

#[test]
fn the_paired_test_matches_ttest_rel() {
    let test = compare_paired(&SKEWED, &PAIRED).unwrap();
    assert_close([test.statistic, test.p], [-3.061846251638143, 0.013531168880453385], 1e-9);
    let shifted = compare_paired(&SKEWED.map(|value| value + 1000.0), &PAIRED).unwrap();
    assert_close([shifted.p], [1.4722242687398734e-22], 1e-8);
    assert_eq!((compare_paired(&SKEWED, &OTHER), compare_paired(&[1.0], &[2.0])), (None, None));
}

#[test]
fn equal_differences_take_the_sign_test() {
    let test = compare_paired(&SKEWED.map(|value| value - 0.1), &SKEWED).unwrap();
    assert_eq!((test.test, test.statistic, test.p), (Test::Sign, -10.0, 2.0 / 1024.0));
    assert_eq!(compare_paired(&SKEWED, &SKEWED).unwrap().p, 1.0);
}

fn censor_time(time: f64, limit: f64) -> Outcome {
    Outcome::new((time <= limit).then_some(time), limit)
}

/// The reference is the observed minus the expected number of events, divided by its standard deviation
/// over all 1,024 swaps in `permutation_test(permutation_type="samples")`. The unpaired `logrank`
/// gives z = 2.289.
#[test]
fn the_survival_test_matches_the_permutation_distribution_of_the_log_rank_statistic() {
    let [first, second] = [SKEWED, PAIRED].map(|times| times.map(|time| censor_time(time, 18.0)));
    let test = compare_survival(&first, &second).unwrap();
    assert_close([test.statistic, test.p], [-2.3414101498915243, 0.019211049428785654], 1e-8);
}

/// The fraction of 4,000 seeded trials in which `trial` is true. It receives a source of standard
/// normal numbers. Near 5% or 95% the standard error is 0.0035.
fn estimate_probability(trial: impl Fn(&mut dyn FnMut() -> f64) -> bool) -> f64 {
    const TRIAL_COUNT: usize = 4000;
    let mut generator = Stream::Environment.generator(0);
    let count = (0..TRIAL_COUNT).filter(|_| trial(&mut || generator.sample(StandardNormal))).count();
    count as f64 / TRIAL_COUNT as f64
}

/// Lognormal times of two identical variants. `shared_weight` scales the part that the seed decides.
fn sample_pairs(normal: &mut dyn FnMut() -> f64, count: usize, shared_weight: f64) -> (Vec<f64>, Vec<f64>) {
    let sample_pair = |_| {
        let shared = shared_weight * normal();
        let mut sample_time = || ((shared + normal()) / shared_weight.hypot(1.0)).exp();
        (sample_time(), sample_time())
    };
    (0..count).map(sample_pair).unzip()
}

#[test]
fn identical_variants_differ_about_five_percent_of_the_time() {
    // The limits censor 0%, 50% and 80% of the runs. With few runs or events, the tests are conservative.
    for (runs, min_rate) in [(30, 0.03), (10, 0.0), (5, 0.0)] {
        for shared_weight in [0.0, 1.0] {
            for limit in [f64::MAX, 1.0, 0.431] {
                let rate = estimate_probability(|normal| {
                    let (first, second) = sample_pairs(normal, runs, shared_weight);
                    let [first, second] = [first, second].map(|times| {
                        times.into_iter().map(|time| censor_time(time, limit)).collect::<Vec<_>>()
                    });
                    compare_survival(&first, &second).unwrap().p < 0.05
                });
                println!("log-rank, {runs} runs, shared weight {shared_weight}, limit {limit:.2e}: {rate}");
                assert!((min_rate..0.06).contains(&rate));
            }
            let rate = estimate_probability(|normal| {
                let (first, second) = sample_pairs(normal, runs, shared_weight);
                compare_paired(&first, &second).unwrap().p < 0.05
            });
            println!("paired t, {runs} runs, shared weight {shared_weight}: {rate}");
            assert!((min_rate..0.06).contains(&rate));
        }
    }
}

#[test]
fn intervals_cover_at_five_runs() {
    let normal: fn(f64) -> f64 = |z| z;
    // The lognormal's interquartile mean is 2√e (Φ(z − 1) − Φ(−z − 1)), where Φ(z) = 0.75.
    for (transform, true_mean, true_iqm) in [(normal, 0.0, 0.0), (f64::exp, 0.5_f64.exp(), 1.073)] {
        let covers = |estimate: Estimate, value| {
            estimate.interval.is_some_and(|[low, high]| (low..high).contains(&value))
        };
        let sample = |normal: &mut dyn FnMut() -> f64| [(); 5].map(|()| transform(normal()));
        let coverages = [
            estimate_probability(|normal| covers(Summary::of(sample(normal)).unwrap().mean, true_mean)),
            estimate_probability(|normal| {
                covers(Summary::of_scores(sample(normal).map(|cost| -cost)).unwrap().mean, -true_mean)
            }),
            estimate_probability(|normal| covers(interquartile_mean(&sample(normal)).unwrap(), true_iqm)),
        ];
        println!("{coverages:?}");
        assert!(coverages.iter().all(|coverage| (0.95..0.985).contains(coverage)));
    }
}
