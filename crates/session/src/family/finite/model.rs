//! A tabular learner on a finite model, tested against the exact solution.

use std::cell::RefCell;
use std::iter::repeat_with;
use std::path::Path;
use std::sync::OnceLock;

use mdp_core::finite::{FiniteMdp, Simulator};
use mdp_core::select::Choice;
use mdp_core::setting::{NON_NEGATIVE, UNIT, check};
use mdp_core::{Budget, Cancellation, Environment, Episode, Legal, Trainer, rollout, validate_on_load};
use serde::{Deserialize, Serialize};
use tabular::learn::{Advice, PartialPolicy, RaggedTable, Settings, Similarity, compute_horizon};

use super::environment::TrainingEnvironment;
use super::knowledge::{InitialValues, get_sign, load_advice, resolve_similarity};
use super::optimum::Optimum;
use super::problem::{ModelName, Problem, load_problem};
use crate::environment::{SingleStream, Spaces};
use crate::error::{Error, Result};
use crate::evaluation::{Criterion, EvaluationOptions, Evaluator, Protocol, Schedule, Test, Trial};
use crate::family::interface::{Family, Listing, Simulation};
use crate::learner::{
    LearnerMut, TableRow, TabularAgent, TabularConfig, TabularLearner, TypedPolicy, encode_table,
};
use crate::names::Named;
use crate::report::Metric;
use crate::setup::Setup;

/// The maximum number of transitions of a model that can be tested after every episode.
const MAX_TRANSITIONS_FOR_EPISODE_TESTS: usize = 4096;
const MAX_TIME_LIMIT: u64 = 1_000_000_000;
const REPORT_EPISODES: usize = 100;

#[derive(Serialize, Deserialize)]
#[serde(remote = "Self")]
pub(crate) struct OnModel {
    environment: TrainingEnvironment,
    learner: TabularLearner,
    trainer: Trainer<usize, usize>,
    optimum: Optimum,
    time_limit: u64,
    /// The largest gap that passes the success test.
    max_gap: f64,
    /// The actions last scored, and their score. The greedy policy changes less often than it is tested.
    #[serde(skip)]
    last_score: RefCell<(Vec<Option<usize>>, f64)>,
}

validate_on_load!(OnModel);

pub(crate) struct Config {
    environment: TrainingEnvironment,
    learner: TabularConfig,
    initial_values: Option<InitialValues>,
    similarity: Option<Similarity>,
    problem: ProblemSettings,
    /// Computed by the first build.
    optimum: OnceLock<Optimum>,
}

#[derive(Serialize, Deserialize)]
struct DiscountSetting {
    discount: f64,
}

/// The settings under `problem` that every model has.
#[derive(Serialize, Deserialize)]
struct ProblemSettings {
    /// The number of steps after which an episode is truncated.
    time_limit: u64,
    /// Whether training episodes start in the least visited state.
    least_visited_starts: bool,
    /// The largest gap that passes the success test.
    tolerance: f64,
    /// The discount of the success test. By default it is the learner's.
    discount: f64,
}

impl ProblemSettings {
    fn resolve(setup: &mut Setup, learner_discount: f64, time_limit: Option<u64>) -> Result<Self> {
        let DiscountSetting { discount } =
            setup.resolve("problem", DiscountSetting { discount: learner_discount })?;
        check("problem.discount", discount, UNIT)?;
        let time_limit = time_limit.unwrap_or((2.0 * compute_horizon(discount)).round().max(200.0) as u64);
        let settings = setup.resolve(
            "problem",
            Self { time_limit, least_visited_starts: false, tolerance: 0.01, discount },
        )?;
        check("problem.time_limit", settings.time_limit, 1..=MAX_TIME_LIMIT)?;
        check("problem.tolerance", settings.tolerance, NON_NEGATIVE)?;
        Ok(settings)
    }
}

impl Family for OnModel {
    type Config = Config;
    type Policy = RaggedTable;

    const NAME: &str = "finite";

    fn get_listing() -> Listing {
        Listing {
            title: "Finite models",
            problems: ModelName::list_all(),
            extensions: vec!["csv", "tsv", "txt", "mdp", "pomdp", "npz", "umb"],
            agents: TabularAgent::list_where(|agent| !agent.is_advised()),
        }
    }

    fn configure(setup: &mut Setup) -> Result<Config> {
        let Problem { mdp, discount, time_limit } = load_problem(setup)?;
        let discount = discount.unwrap_or(Settings::default().discount);
        let DiscountSetting { discount } = setup.resolve("", DiscountSetting { discount })?;
        check("discount", discount, UNIT)?;
        let problem = ProblemSettings::resolve(setup, discount, time_limit)?;

        let (method, trace_decay) = setup.parse_agent::<TabularAgent>()?.get_method();
        let mut learner =
            TabularConfig::resolve_settings(setup, Settings::for_model(method, trace_decay, &mdp, discount))?;
        let initial_values = InitialValues::load(setup, &mdp)?;
        let similarity = resolve_similarity(setup, &mdp)?;
        let simulator = Simulator::new(mdp, 0).with_time_limit(problem.time_limit);
        let environment = TrainingEnvironment::new(simulator, problem.least_visited_starts)?;
        let source = load_advice(setup, &environment)?;
        if source.is_some() || setup.resolver.is_given("advice") {
            learner = learner.with_advice(setup, source, Advice::default())?;
        }
        Ok(Config { environment, learner, initial_values, similarity, problem, optimum: OnceLock::new() })
    }

    fn build(config: &Config, seed: u64, cancellation: &Cancellation) -> Result<Self> {
        let mdp = config.environment.get_mdp();
        let optimum = match config.optimum.get() {
            Some(optimum) => optimum,
            None => {
                let optimum = Optimum::compute(mdp, config.problem.discount, cancellation)?;
                config.optimum.get_or_init(|| optimum)
            }
        };
        let mut environment = config.environment.clone();
        environment.reseed(seed);
        let mut learner = config.learner.build_ragged(&environment.count_actions(), seed)?;
        if let Some(similarity) = &config.similarity {
            learner.set_similarity(similarity.clone())?;
        }
        if let Some(initial_values) = &config.initial_values {
            initial_values.apply(mdp, &mut learner)?;
        }
        Ok(Self {
            environment,
            learner,
            trainer: Trainer::new(),
            optimum: optimum.clone(),
            time_limit: config.problem.time_limit,
            max_gap: config.problem.tolerance,
            last_score: RefCell::default(),
        })
    }

    fn build_simulation(config: &Config) -> Result<Option<Simulation>> {
        let time_limit = config.problem.time_limit;
        let evaluation =
            EvaluationOptions { report_episodes: REPORT_EPISODES, time_limit, ..Default::default() };
        Ok(Some(Simulation { environment: Box::new(SingleStream(config.environment.clone())), evaluation }))
    }

    fn has_same_problem(&self, config: &Config) -> bool {
        self.get_mdp() == config.environment.get_mdp()
    }

    fn initialize_from(&mut self, source: &Self, policy: &RaggedTable) -> Result<()> {
        let mdp = self.environment.get_mdp();
        InitialValues::transfer(source.get_mdp(), policy, mdp)?.apply(mdp, &mut self.learner)
    }

    fn get_default_budget(&self) -> Budget {
        Budget::Steps((2000 * self.get_mdp().choice_count() as u64).clamp(20_000_000, 200_000_000))
    }

    fn get_protocol(&self) -> Protocol {
        let transition_count = self.get_mdp().transitions();
        let criterion = Criterion {
            description: format!("an exact value within {}% of optimal", 100.0 * self.max_gap),
            threshold: -self.max_gap,
        };
        let schedule = Schedule {
            initial_interval: (transition_count <= MAX_TRANSITIONS_FOR_EPISODE_TESTS)
                .then_some(Budget::Episodes(1)),
            ..Schedule::new(Budget::Steps((10 * transition_count as u64).clamp(1000, 10_000_000)))
        };
        let test = Test { evaluator: Evaluator::Exact, criterion: Some(criterion), schedule };
        Protocol { report_episodes: REPORT_EPISODES, test: Some(test) }
    }

    fn advance(&mut self, max_steps: u64) -> Result<Option<Episode>> {
        Ok(self.trainer.advance(&mut self.learner.0, &mut self.environment, max_steps, |_| ())?)
    }

    fn copy_policy(&self) -> Result<RaggedTable> {
        Ok(self.learner.0.ragged_table()?)
    }

    fn run_trials(&self, policy: &mut RaggedTable, seed: u64) -> impl Iterator<Item = Result<Trial>> {
        let mut policy = PartialPolicy(self.select_actions(policy));
        let mut simulator = Simulator::new(self.get_mdp(), seed);
        repeat_with(move || Ok(rollout(&mut policy, &mut simulator, self.time_limit, |_| ())?.into()))
    }

    fn compute_score(&self, policy: &mut RaggedTable, cancellation: &Cancellation) -> Result<f64> {
        let actions = self.select_actions(policy);
        let mut last_score = self.last_score.borrow_mut();
        if last_score.0 != actions {
            let score = self.optimum.compute_score(self.get_mdp(), &actions, self.max_gap, cancellation)?;
            *last_score = (actions, score);
        }
        Ok(last_score.1)
    }

    fn compute_metrics(&self, policy: &mut RaggedTable, cancellation: &Cancellation) -> Result<Vec<Metric>> {
        self.optimum.compute_metrics(self.get_mdp(), &self.select_actions(policy), self.max_gap, cancellation)
    }

    fn encode_policy(&self, policy: &mut RaggedTable, path: &Path) -> Result<Option<Vec<u8>>> {
        let (mdp, policy) = (self.get_mdp(), &*policy);
        let rows = (0..mdp.states()).map(|state| TableRow {
            state: mdp.state_names().name(state),
            actions: mdp.legal_actions(state).iter().map(|&action| mdp.action_names().name(action)).collect(),
            values: self.get_values(policy, state),
        });
        encode_table(rows, get_sign(mdp), path).map(Some)
    }

    fn get_spaces(&self) -> Option<Spaces> {
        Some(Spaces::of(&self.environment))
    }

    fn get_learner(&mut self) -> Option<LearnerMut<'_>> {
        Some(LearnerMut::Tabular(&mut self.learner))
    }

    fn convert_policy(policy: RaggedTable) -> Option<TypedPolicy> {
        Some(TypedPolicy::Tabular(policy.to_table()))
    }
}

impl OnModel {
    fn validate(&self) -> Result<()> {
        check("time_limit", self.time_limit, 1..=MAX_TIME_LIMIT)?;
        self.optimum.fits(self.get_mdp()).ok_or_else(|| Error::input("the optimum does not fit the model"))
    }

    fn get_mdp(&self) -> &FiniteMdp {
        self.environment.get_mdp()
    }

    /// The values of the actions of `state`, without padding. Empty if `table` does not fit the model.
    fn get_values<'a>(&self, table: &'a RaggedTable, state: usize) -> &'a [f64] {
        table
            .get_row(state)
            .ok()
            .and_then(|row| row.get(..self.get_mdp().choices(state).len()))
            .unwrap_or_default()
    }

    /// The greedy action of each state, by the model's own indices.
    fn select_actions(&self, table: &RaggedTable) -> Vec<Option<usize>> {
        let mdp = self.get_mdp();
        let select_action = |state| {
            let choice = Choice { values: self.get_values(table, state), legal: Legal::All, step: 0 };
            (!choice.values.is_empty()).then(|| mdp.legal_actions(state)[choice.first_best()])
        };
        (0..mdp.states()).map(select_action).collect()
    }
}
