//! The answer as JSON, serialised directly from the solver's arrays.

use mdp_core::finite::FiniteMdp;
use serde::ser::{Serialize, SerializeMap, Serializer};
use session::solving::Answer;
use tabular::exact::{Criterion, Goal, Solution, Stage};

pub struct JsonAnswer<'a>(pub &'a Answer<'a>);

impl Serialize for JsonAnswer<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Answer { mdp, query, optimal, current, seconds, notes } = self.0;
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry("objective", query.objective.as_deref().unwrap_or("probability"))?;
        object.serialize_entry("direction", &optimal.direction)?;
        object.serialize_entry(
            "discount",
            &(query.criterion != Criterion::Average).then(|| query.criterion.get_discount()),
        )?;
        object.serialize_entry("horizon", &Some(optimal.stages.len()).filter(|&count| count > 0))?;
        match &query.goal {
            Some(Goal::Reach { target, avoid }) => {
                object.serialize_entry("reach", target)?;
                object.serialize_entry("avoid", avoid)?;
            }
            Some(Goal::Until { target }) => object.serialize_entry("until", target)?,
            None => {}
        }
        if let Some(constraint) = &query.constraint {
            object.serialize_entry("constraint", &constraint.to_string())?;
        }
        object.serialize_entry("seconds", seconds)?;
        JsonSolution(self.0, optimal).add_entries(&mut object)?;
        let terminal_states: Vec<_> =
            mdp.terminal_states().map(|state| mdp.state_names().name(state)).collect();
        object.serialize_entry("terminal_states", &terminal_states)?;
        if let Some(current) = current {
            object.serialize_entry("current", &JsonSolution(self.0, current))?;
        }
        object.serialize_entry("notes", notes)?;
        object.end()
    }
}

struct JsonSolution<'a>(&'a Answer<'a>, &'a Solution);

impl JsonSolution<'_> {
    fn add_entries<M: SerializeMap>(&self, object: &mut M) -> Result<(), M::Error> {
        let Self(answer, solution) = *self;
        let mdp = answer.mdp;
        object.serialize_entry("values", &map_state_numbers(mdp, &solution.values))?;
        object.serialize_entry("policy", &map_policy(mdp, &solution.policy))?;
        object.serialize_entry("error_bound", &Number(solution.error_bound))?;
        object.serialize_entry("method", answer.get_method_name(solution))?;
        if answer.has_start() {
            object.serialize_entry("start_value", &solution.start_value.map(Number))?;
        }
        if let Some(gains) = &solution.gains {
            object.serialize_entry("gain", &answer.get_gain(solution))?;
            object.serialize_entry("gains", &map_state_numbers(mdp, gains))?;
        }
        if !solution.stages.is_empty() {
            let stages: Vec<_> =
                solution.stages.iter().map(|stage| JsonPolicy::from_stage(mdp, stage)).collect();
            object.serialize_entry("stages", &stages)?;
        }
        if let Some(constrained) = &solution.constrained {
            object.serialize_entry("shadow_price", &Number(constrained.shadow_price))?;
            object.serialize_entry("constraint_total", &Number(constrained.total))?;
            let probabilities = constrained
                .probabilities
                .as_ref()
                .map(|probabilities| map_choice_numbers(mdp, probabilities));
            object.serialize_entry("action_probabilities", &probabilities)?;
            let mixture = constrained.mixture.iter().map(|(probability, policy)| JsonPolicy {
                mdp,
                policy,
                values: None,
                probability: Some(*probability),
            });
            object.serialize_entry("mixture", &mixture.collect::<Vec<_>>())?;
        }
        if let Some(explanation) = &solution.explanation {
            object.serialize_entry("action_values", &map_choice_numbers(mdp, &explanation.action_values))?;
            object.serialize_entry(
                "margins",
                &map_states(mdp, |state| explanation.margins[state].map(Number)),
            )?;
            object.serialize_entry("visits", &map_state_numbers(mdp, &explanation.visits))?;
            object.serialize_entry(
                "totals",
                &Object(explanation.totals.iter().map(|(name, total)| (name, Number(*total)))),
            )?;
        }
        Ok(())
    }
}

impl Serialize for JsonSolution<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        self.add_entries(&mut object)?;
        object.end()
    }
}

/// A stage with its values, or a member of a mixture with its probability.
struct JsonPolicy<'a> {
    mdp: &'a FiniteMdp,
    policy: &'a [Option<usize>],
    values: Option<&'a [f64]>,
    probability: Option<f64>,
}

impl<'a> JsonPolicy<'a> {
    fn from_stage(mdp: &'a FiniteMdp, stage: &'a Stage) -> Self {
        Self { mdp, policy: &stage.policy, values: Some(&stage.values), probability: None }
    }
}

impl Serialize for JsonPolicy<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        if let Some(probability) = self.probability {
            object.serialize_entry("probability", &probability)?;
        }
        if let Some(values) = self.values {
            object.serialize_entry("values", &map_state_numbers(self.mdp, values))?;
        }
        object.serialize_entry("policy", &map_policy(self.mdp, self.policy))?;
        object.end()
    }
}

/// A number, `"inf"`, `"-inf"`, or null for NaN.
struct Number(f64);

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.0.is_infinite() { serializer.collect_str(&self.0) } else { serializer.serialize_f64(self.0) }
    }
}

/// An object whose entries an iterator yields.
struct Object<I>(I);

impl<K: Serialize, V: Serialize, I: Iterator<Item = (K, V)> + Clone> Serialize for Object<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.clone())
    }
}

fn map_states<T: Serialize>(mdp: &FiniteMdp, get_entry: impl Fn(usize) -> T + Clone) -> impl Serialize {
    Object(mdp.state_names().iter().enumerate().map(move |(state, name)| (name, get_entry(state))))
}

fn map_state_numbers(mdp: &FiniteMdp, numbers: &[f64]) -> impl Serialize {
    map_states(mdp, |state| Number(numbers[state]))
}

fn map_policy(mdp: &FiniteMdp, policy: &[Option<usize>]) -> impl Serialize {
    map_states(mdp, |state| policy[state].map(|action| mdp.action_names().name(action)))
}

/// An object for each state, with a number for each of its actions.
fn map_choice_numbers(mdp: &FiniteMdp, numbers: &[f64]) -> impl Serialize {
    let get_entry =
        move |choice: usize| (mdp.action_names().name(mdp.action(choice)), Number(numbers[choice]));
    map_states(mdp, move |state| Object(mdp.choices(state).map(get_entry)))
}
