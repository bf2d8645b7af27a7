//! A query with its names resolved, as a model whose rewards are maximised.

use std::borrow::Cow;

use mdp_core::SettingError;
use mdp_core::finite::{Csr, FiniteMdp, Objective, Quoted};

use super::error::{SolveError, find_choice};
use super::query::{Criterion, Direction, Goal, Query};
use super::sparse::{EXIT, Estimate, SparseModel};
use super::submodel::SubmodelBuilder;
use super::total::NonTermination;

/// What the query's goal makes of a state.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Ordinary,
    Target,
    Avoided,
}

pub struct Task<'a> {
    pub mdp: &'a FiniteMdp,
    /// Has the states and choices of `mdp`. A transition into a state at which the goal stops the
    /// process is an exit, and so is every transition from such a state, with reward 0.
    pub model: SparseModel<'a>,
    pub direction: Direction,
    pub non_termination: NonTermination,
    /// The start states with their probabilities.
    pub start: Vec<(usize, f64)>,
    /// Empty without a goal.
    roles: Vec<Role>,
    /// The values of the target states, and of the other states at which the process stops.
    target_value: f64,
    failure_value: f64,
}

impl<'a> Task<'a> {
    pub fn new(mdp: &'a FiniteMdp, query: &Query) -> Result<Self, SolveError> {
        let (direction, rewards) = resolve_objective(mdp, query)?;
        let start = match &query.start {
            None => mdp.start(),
            Some(label) => {
                let states = mdp.find_states(label)?;
                let problem = || SettingError::new("start", Quoted(label), "a label that some state has");
                (!states.is_empty()).ok_or_else(problem)?;
                states.iter().map(|&state| (state, 1.0 / states.len() as f64)).collect()
            }
        };
        let mut task = Self {
            mdp,
            model: SparseModel { rewards, ..SparseModel::new(mdp) },
            direction,
            non_termination: NonTermination::ALLOWED,
            start,
            roles: Vec::new(),
            target_value: 0.0,
            failure_value: 0.0,
        };
        match &query.goal {
            None => return Ok(task),
            Some(Goal::Reach { target, avoid }) => {
                task.assign_roles(target, avoid.as_deref())?;
                task.target_value = direction.convert(1.0);
            }
            Some(Goal::Until { target }) => {
                task.assign_roles(target, None)?;
                if query.criterion == (Criterion::Total { discount: 1.0 }) {
                    (task.non_termination, task.failure_value) =
                        if direction == Direction::Minimise || query.constraint.is_some() {
                            (NonTermination::Forbidden, f64::NEG_INFINITY)
                        } else {
                            (NonTermination::Infinite, f64::INFINITY)
                        };
                }
            }
        }
        task.stop_at_goal(query.criterion.get_discount());
        Ok(task)
    }

    fn assign_roles(&mut self, target: &str, avoid: Option<&str>) -> Result<(), SolveError> {
        self.roles = vec![Role::Ordinary; self.mdp.states()];
        for (label, role) in
            avoid.map(|label| (label, Role::Avoided)).into_iter().chain([(target, Role::Target)])
        {
            self.mdp.find_states(label)?.into_iter().for_each(|state| self.roles[state] = role);
        }
        Ok(())
    }

    /// Turns the transitions at which the process stops into exits, and adds the discounted value
    /// of stopping there to the reward.
    fn stop_at_goal(&mut self, discount: f64) {
        let csr = self.mdp.as_csr();
        let mut rewards = std::mem::take(&mut self.model.rewards).into_owned();
        let mut successors = csr.successors.to_vec();
        for state in (0..self.roles.len()).filter(|&state| self.roles[state] != Role::Ordinary) {
            let choices = self.model.get_choices(state);
            successors[self.model.get_outcomes(choices.clone())].fill(EXIT);
            rewards[choices].fill(0.0);
        }
        let mut choice = 0;
        for (outcome, successor) in successors.iter_mut().enumerate() {
            if *successor == EXIT || self.roles.get(*successor as usize) == Some(&Role::Ordinary) {
                continue;
            }
            while csr.first_outcome[choice + 1] as usize <= outcome {
                choice += 1;
            }
            let stop_value = self.get_stop_value((*successor & !Csr::TERMINAL_BIT) as usize);
            rewards[choice] += discount * csr.probabilities[outcome] * stop_value;
            *successor = EXIT;
        }
        self.model.rewards = rewards.into();
        self.model.successors = successors.into();
    }

    fn get_stop_value(&self, state: usize) -> f64 {
        if self.roles.get(state) == Some(&Role::Target) { self.target_value } else { self.failure_value }
    }

    /// Whether the process takes no action in `state`.
    pub fn is_stopped(&self, state: usize) -> bool {
        self.roles.get(state).is_some_and(|&role| role != Role::Ordinary)
            || self.model.get_choices(state).is_empty()
    }

    /// The amounts of the reward `name` as stated, and 0 where the process has stopped.
    pub fn find_amounts(&self, name: &str) -> Result<Vec<f64>, SolveError> {
        let mut amounts = self.mdp.find_rewards(name)?.into_owned();
        for state in (0..self.roles.len()).filter(|&state| self.is_stopped(state)) {
            amounts[self.model.get_choices(state)].fill(0.0);
        }
        Ok(amounts)
    }

    /// The probability of starting in each state.
    pub fn build_start_vector(&self) -> Vec<f64> {
        let mut start = vec![0.0; self.mdp.states()];
        self.start.iter().for_each(|&(state, probability)| start[state] += probability);
        start
    }

    /// Converts a policy of actions to one of choice offsets.
    pub fn import_policy(&self, actions: &[Option<usize>]) -> Result<Vec<u32>, SolveError> {
        let import = |(state, &action): (usize, &Option<usize>)| match self.is_stopped(state) {
            true => Ok(0),
            false => Ok(self.model.get_offset(state, find_choice(self.mdp, state, action)?)),
        };
        actions.iter().enumerate().map(import).collect()
    }

    /// The model in which each state has only the choice of `policy`.
    pub fn restrict_model(&self, policy: &[u32]) -> SparseModel<'static> {
        let model = &self.model;
        let mut builder = SubmodelBuilder::with_capacity(policy.len(), policy.len(), 0);
        for state in 0..policy.len() {
            if let Some(choice) = model.get_choice(policy, state) {
                let row = model.get_row(choice);
                row.iter().for_each(|(next, probability)| builder.add_outcome(next as u32, probability));
                builder.finish_choice(choice as u32, row.reward);
            }
            builder.finish_state();
        }
        builder.build().model
    }

    pub fn export_policy(&self, policy: &[u32]) -> Vec<Option<usize>> {
        let export = |(state, &offset): (usize, &u32)| {
            let is_ordinary = self.roles.get(state).is_none_or(|&role| role == Role::Ordinary);
            self.mdp.legal_actions(state).get(offset as usize).copied().filter(|_| is_ordinary)
        };
        policy.iter().enumerate().map(export).collect()
    }

    /// The values in the terms of the query.
    pub fn export_values(&self, Estimate { values, .. }: &Estimate) -> Vec<f64> {
        let mut exported: Vec<f64> = values.iter().map(|&value| self.direction.convert(value)).collect();
        for state in (0..self.roles.len()).filter(|&state| self.is_stopped(state)) {
            exported[state] = self.direction.convert(self.get_stop_value(state));
        }
        exported
    }
}

/// The direction of the query, and the amounts whose maximum it asks for.
fn resolve_objective<'a>(
    mdp: &'a FiniteMdp,
    query: &Query,
) -> Result<(Direction, Cow<'a, [f64]>), SolveError> {
    let get_direction =
        |objective| if objective == Objective::Cost { Direction::Minimise } else { Direction::Maximise };
    if let Some(Goal::Reach { .. }) = query.goal {
        return Ok((query.direction.unwrap_or(Direction::Maximise), vec![0.0; mdp.choice_count()].into()));
    }
    // `stored` is the direction in which `amounts` are already to be maximised.
    let (amounts, stored, default) = match &query.objective {
        None => {
            mdp.check_default_reward()?;
            let direction = get_direction(mdp.objective());
            (mdp.rewards().into(), direction, Some(direction))
        }
        Some(name) => {
            (mdp.find_rewards(name)?, Direction::Maximise, Objective::from_name(name).map(get_direction))
        }
    };
    let direction = query.direction.or(default).ok_or_else(|| {
        let name = query.objective.as_deref().unwrap_or_default();
        SettingError::new(
            "objective",
            Quoted(name),
            "given with `minimise` or `maximise`, as its name implies neither",
        )
    })?;
    let mut amounts: Cow<'a, [f64]> = amounts;
    if direction != stored {
        amounts.to_mut().iter_mut().for_each(|amount| *amount = 0.0 - *amount);
    }
    Ok((direction, amounts))
}
