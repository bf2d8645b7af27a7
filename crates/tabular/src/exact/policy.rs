//! Evaluation and improvement of a given policy.

use mdp_core::Cancellation;
use mdp_core::finite::{Builder, FiniteMdp, Names, Outcome};

use super::error::{SolveError, find_choice};
use super::query::Query;
use super::settings::Settings;
use super::shorthand::solve;
use super::solution::Solution;
use super::solve::solve_query;
use super::sparse::SparseModel;

/// The values of following `policy`, which gives an action for every state that offers one
/// (Arruda 2012, Algorithm 1).
///
/// ```
/// use mdp_core::finite::{Builder, Outcome};
/// use tabular::exact::{Settings, evaluate_policy, improve_policy};
///
/// let mut builder = Builder::new();
/// builder.add_named("tree", "fell", Outcome::terminal("tree", 1.0, 8.0));
/// builder.add_named("tree", "pick", Outcome::new("tree", 1.0, 1.0));
/// let mdp = builder.build()?;
///
/// let felling = evaluate_policy(&mdp, &[Some(0)], Settings::new(0.9))?;
/// assert_eq!(felling.values, [8.0]);
/// assert_eq!(improve_policy(&mdp, 0.9, &felling.values), [Some(1)]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn evaluate_policy(
    mdp: &FiniteMdp,
    policy: &[Option<usize>],
    settings: Settings,
) -> Result<Solution, SolveError> {
    solve_query(mdp, &Query { policy: Some(policy.to_vec()), ..settings.into() }, &Cancellation::default())
}

/// The values of taking each legal action with `probability(state, action)`. The solution's
/// policy is the greedy one for those values.
pub fn evaluate_stochastic(
    mdp: &FiniteMdp,
    probability: impl Fn(usize, usize) -> f64,
    settings: Settings,
) -> Result<Solution, SolveError> {
    let mut builder = Builder::with(mdp.state_names().clone(), Names::from_iter(["as the policy chooses"]));
    for state in 0..mdp.states() {
        for choice in mdp.choices(state) {
            add_choice(&mut builder, mdp, (state, 0), choice, probability(state, mdp.action(choice)));
        }
    }
    let solution = solve(&builder.build()?, settings)?;
    Ok(Solution { policy: improve_policy(mdp, settings.discount, &solution.values), ..solution })
}

/// The model in which each state offers only the action that `policy` takes. Solving it, under
/// any criterion, evaluates the policy.
pub fn follow(mdp: &FiniteMdp, policy: &[Option<usize>]) -> Result<FiniteMdp, SolveError> {
    mdp_core::setting::check("the policy's length", policy.len(), mdp.states()..=mdp.states())?;
    let mut builder = Builder::with(mdp.state_names().clone(), mdp.action_names().clone());
    for (state, &action) in policy.iter().enumerate().filter(|&(state, _)| !mdp.choices(state).is_empty()) {
        let choice = find_choice(mdp, state, action)?;
        add_choice(&mut builder, mdp, (state, mdp.action(choice)), choice, 1.0);
    }
    for (state, probability) in mdp.start() {
        builder.start(state, probability);
    }
    Ok(builder.build()?)
}

fn add_choice(
    builder: &mut Builder,
    mdp: &FiniteMdp,
    (state, action): (usize, usize),
    choice: usize,
    weight: f64,
) {
    builder.objective(mdp.objective());
    for outcome in mdp.outcomes(choice) {
        let (probability, reward) = (weight * outcome.probability, mdp.objective().convert(outcome.reward));
        builder.add(state, action, Outcome { probability, reward, ..outcome });
    }
}

/// `Q(s, a) = Σ p (r + γ V(s′))` for every [choice](FiniteMdp::choice), as a reward or a cost like the values.
///
/// # Panics
///
/// Unless there is one value for each state.
pub fn action_values(mdp: &FiniteMdp, discount: f64, values: &[f64]) -> Vec<f64> {
    let values = convert_values(mdp, values);
    SparseModel::new(mdp)
        .iter_rows()
        .map(|row| mdp.objective().convert(row.compute_backup(discount, &values)))
        .collect()
}

/// The policy that is greedy for `values`; ties go to the lowest action (Arruda 2012, Algorithm 2).
///
/// # Panics
///
/// Unless there is one value for each state.
pub fn improve_policy(mdp: &FiniteMdp, discount: f64, values: &[f64]) -> Vec<Option<usize>> {
    let values = convert_values(mdp, values);
    let offsets = SparseModel::new(mdp).select_policy(|_, row| row.compute_backup(discount, &values));
    offsets
        .iter()
        .enumerate()
        .map(|(state, &offset)| mdp.legal_actions(state).get(offset as usize).copied())
        .collect()
}

/// Negates the values of a model of costs.
fn convert_values(mdp: &FiniteMdp, values: &[f64]) -> Vec<f64> {
    assert_eq!(values.len(), mdp.states(), "there must be one value for each state");
    values.iter().map(|&value| mdp.objective().convert(value)).collect()
}
