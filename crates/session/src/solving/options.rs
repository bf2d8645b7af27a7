//! A user's options, and the query that they mean.

use std::borrow::Cow;

use formats::model::ModelFile;
use mdp_core::finite::{FiniteMdp, Objective};
use tabular::exact::{Constraint, Criterion, Direction, Goal, Query};

use crate::error::{Error, Result};

/// The options of `qlambda solve`. A set of states is the union of the listed labels and state names.
#[derive(Clone, Debug, Default)]
pub struct SolveOptions {
    /// The default is 1 with `reach` or `until`; otherwise the file's own, or 1 with `horizon`.
    pub discount: Option<f64>,
    /// The number of stages.
    pub horizon: Option<usize>,
    /// Optimises the reward per step in the long run.
    pub average: bool,
    /// Optimises the probability of reaching these states.
    pub reach: Vec<String>,
    /// With `reach`, the states that count as failure.
    pub avoid: Vec<String>,
    /// Optimises the expected total until these states are reached.
    pub until: Vec<String>,
    /// The name of the reward to optimise.
    pub objective: Option<String>,
    /// The default follows from the name of the objective.
    pub direction: Option<Direction>,
    /// A limit on the expected total of a reward, such as `cost<=5000`.
    pub constraint: Option<String>,
    /// Equally likely start states. Implies `explain`.
    pub start: Vec<String>,
    /// A policy to evaluate beside the optimal one, with an action for each state that needs one.
    pub policy: Option<Vec<Option<usize>>>,
    /// Adds action values, margins, visits and totals.
    pub explain: bool,
    /// The largest acceptable error of any value.
    pub tolerance: Option<f64>,
    /// The name of the numerical method.
    pub method: Option<String>,
}

impl SolveOptions {
    /// Returns the query for the optimum, and the model with a label for each set of several names.
    pub(super) fn build_query<'a>(&self, model: &'a ModelFile) -> Result<(Query, Cow<'a, FiniteMdp>)> {
        let mut mdp = Cow::Borrowed(&model.mdp);
        let mut resolve = |names| resolve_label(&mut mdp, names);
        let goal = match (resolve(&self.reach)?, resolve(&self.avoid)?, resolve(&self.until)?) {
            (None, None, None) => None,
            (Some(target), avoid, None) => Some(Goal::Reach { target, avoid }),
            (None, None, Some(target)) => Some(Goal::Until { target }),
            (Some(_), _, Some(_)) => {
                return Err(Error::setting("until", "`reach` and `until` cannot be combined"));
            }
            (None, Some(_), _) => return Err(Error::setting("avoid", "`avoid` needs `reach`")),
        };
        let start = resolve(&self.start)?;
        let constraint = self.constraint.as_deref().map(str::parse::<Constraint>).transpose()?;
        let constraint =
            constraint.map(|given| Constraint { reward: match_reward_name(&mdp, &given.reward), ..given });
        let objective = match (&self.objective, &goal) {
            (Some(name), _) => Some(match_reward_name(&mdp, name)),
            (None, Some(Goal::Reach { .. })) => None,
            (None, _) => select_objective(&mdp, constraint.as_ref(), goal.is_some()),
        };
        let defaults =
            Query::new(self.select_criterion(if goal.is_some() { Some(1.0) } else { model.discount })?);
        let query = Query {
            goal,
            objective,
            direction: self.direction,
            constraint,
            explain: self.explain || start.is_some(),
            start,
            tolerance: self.tolerance.unwrap_or(defaults.tolerance),
            method: self
                .method
                .as_ref()
                .map_or(Ok(defaults.method), |name| name.replace('_', "-").parse())?,
            ..defaults
        };
        Ok((query, mdp))
    }

    fn select_criterion(&self, default_discount: Option<f64>) -> Result<Criterion> {
        match (self.average, self.horizon, self.discount.or(default_discount)) {
            (true, Some(_), _) => {
                Err(Error::setting("horizon", "`average` and `horizon` cannot be combined"))
            }
            (true, ..) if self.discount.is_some_and(|discount| discount != 1.0) => Err(Error::setting(
                "discount",
                "`average` weights all steps equally, so it takes no `discount`",
            )),
            (true, ..) => Ok(Criterion::Average),
            (_, Some(stage_count), discount) => {
                Ok(Criterion::Horizon { discount: discount.unwrap_or(1.0), stage_count })
            }
            (_, None, Some(discount)) => Ok(Criterion::Total { discount }),
            (_, None, None) => Err(Error::setting(
                "discount",
                "the model states no discount: give a `discount`, such as 0.99, or one of `horizon`, `average`, \
                 `reach` and `until`",
            )),
        }
    }
}

/// The label that stands for the union of `names`, which is added to `mdp` if there are several.
fn resolve_label(mdp: &mut Cow<'_, FiniteMdp>, names: &[String]) -> Result<Option<String>> {
    if names.len() < 2 {
        return Ok(names.first().cloned());
    }
    let label = names.join(" | ");
    if mdp.label_names().all(|known| known != label) {
        let sets = names
            .iter()
            .map(|name| mdp.find_states(name))
            .collect::<Result<Vec<_>, _>>()
            .map_err(Error::input)?;
        mdp.to_mut().add_label(&label, sets.into_iter().flatten()).map_err(Error::input)?;
    }
    Ok(Some(label))
}

/// The model's spelling of a reward's name, which may differ in letter case.
fn match_reward_name(mdp: &FiniteMdp, name: &str) -> String {
    let exact = mdp.reward_names().find(|&known| known == name);
    let folded = || mdp.reward_names().find(|known| known.to_lowercase() == name.to_lowercase());
    exact.or_else(folded).unwrap_or(name).into()
}

/// The default reward or else, among those that are not constrained, the only `reward` or `cost`, or the
/// only one at all. A model without rewards counts the steps to a goal.
fn select_objective(mdp: &FiniteMdp, constraint: Option<&Constraint>, has_goal: bool) -> Option<String> {
    let candidates =
        mdp.reward_names().filter(|&name| constraint.is_none_or(|constraint| constraint.reward != name));
    let candidates: Vec<&str> = candidates.collect();
    let standard_names = [Objective::Reward, Objective::Cost].map(Objective::name);
    let standard: Vec<&str> =
        candidates.iter().copied().filter(|name| standard_names.contains(name)).collect();
    let inferred = match (&standard[..], &candidates[..]) {
        (&[name], _) | (_, &[name]) => Some(name),
        (_, []) if has_goal => Some("steps"),
        _ => None,
    };
    mdp.reward_name().or(inferred).map(String::from)
}
