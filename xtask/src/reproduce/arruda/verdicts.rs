//! The paper's claims, as tests fixed before the runs.

use experiments::Group;

use super::count::GREEDY_METRIC;
use super::{Problem, Study, TRACE_DECAYS};
use crate::reproduce::study::Evidence;

/// The indices in `TRACE_DECAYS` of `λ = 0`, of `λ = 0.9`, and of the values that count as near 0.9.
const NO_TRACES_INDEX: usize = 0;
const CLAIMED_INDEX: usize = 3;
const NEAR_CLAIMED_INDICES: [usize; 2] = [2, 3];

/// Holds if, in each cell, every run passed and the paper's mean lies in or above our interval.
pub fn check_published_table<P: Problem>(study: &mut Study, rows: &[&[Group]]) {
    let groups = || rows.iter().copied().flatten();
    let summaries = || groups().map(|group| group.summary(GREEDY_METRIC));
    let matches = summaries().zip(P::PUBLISHED.as_flattened()).filter(|&(summary, &published)| {
        summary.is_some_and(|summary| {
            summary.censored == 0
                && summary.mean.interval.map_or(summary.mean.value, |[low, _]| low) <= published
        })
    });
    let match_count = matches.count();
    let cell_count = groups().count();
    let pass_count: usize = summaries().flatten().map(|summary| summary.runs - summary.censored).sum();
    let run_count: usize = groups().map(|group| group.runs.len()).sum();
    study.verdict(
        format!("The printed settings give {}", P::TABLE),
        match_count == cell_count,
        format!("{match_count} of {cell_count} cells are as good as the paper's; {pass_count} of {run_count} runs passed"),
    );
}

/// Tests the three claims on one form of the learner: its off-policy row, then any on-policy row.
pub fn check_claims(study: &mut Study, form: &str, rows: &[&[Group]]) {
    let off_policy = rows[0];
    let compare_with_no_traces =
        |index: usize| Evidence::from_groups(GREEDY_METRIC, &off_policy[index], &off_policy[NO_TRACES_INDEX]);
    let evidence = compare_with_no_traces(CLAIMED_INDEX);
    let text = format!("episodes at λ = 0.9 and 0: {}", evidence.text);
    study.verdict(format!("Traces help ({form})"), evidence.is_significant(), text);

    let summaries = off_policy.iter().map(|group| group.summary(GREEDY_METRIC));
    let means: Vec<f64> =
        summaries.map(|summary| summary.map_or(f64::INFINITY, |all| all.mean.value)).collect();
    let best = (0..means.len()).min_by(|&a, &b| means[a].total_cmp(&means[b])).unwrap_or(NO_TRACES_INDEX);
    let evidence = compare_with_no_traces(best);
    let holds = NEAR_CLAIMED_INDICES.contains(&best) && evidence.is_significant_among(TRACE_DECAYS.len() - 1);
    let text = match best {
        _ if means.iter().all(|&mean| mean == means[best]) => "no λ differs from another".into(),
        NO_TRACES_INDEX => "the lowest mean is at λ = 0".into(),
        _ => format!(
            "the lowest mean is at λ = {}; episodes there and at 0: {}",
            TRACE_DECAYS[best], evidence.text
        ),
    };
    study.verdict(format!("λ near 0.9 is best ({form})"), holds, text);

    if let [off_policy, on_policy] = rows {
        study.compare_samples(
            format!("Off-policy beats on-policy ({form})"),
            "episodes to pass or to the limit, averaged over λ",
            &average_by_seed(off_policy),
            &average_by_seed(on_policy),
        );
    }
}

/// Each seed's mean over a row. Runs with one seed are not independent, so they count as one value.
/// All runs of a form have the same limit, so censored runs can count at it.
fn average_by_seed(row: &[Group]) -> Vec<f64> {
    let columns: Vec<Vec<f64>> = row.iter().map(|group| group.values(GREEDY_METRIC)).collect();
    let seed_count = columns.iter().map(Vec::len).min().unwrap_or(0);
    (0..seed_count)
        .map(|seed| columns.iter().map(|column| column[seed]).sum::<f64>() / row.len() as f64)
        .collect()
}
