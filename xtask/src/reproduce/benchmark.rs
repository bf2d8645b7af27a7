//! Finite problems with their exact solutions, and the learning curve of a greedy policy on them.

use anyhow::Result;
use envs::textbook::{LAKE_8X8, cliff_walking, frozen_lake, taxi};
use mdp_core::finite::{Builder, FiniteMdp, Names, Outcome, Simulator};
use mdp_core::select::{Dense, Selector};
use mdp_core::{Agent, Policy, Stream, Trainer};
use rand::RngExt;
use tabular::exact;
use tabular::learn::{Learner, Method, PartialPolicy, Settings};

const DISCOUNT: f64 = 0.99;
const TIME_LIMIT: u64 = 200;
/// The relative gap from the optimal value within which a policy counts as learned.
const TOLERANCE: f64 = 0.05;
/// The number of rows and of columns of the grids.
const GRID_SIDE: usize = 20;

pub struct Benchmark {
    pub name: &'static str,
    mdp: FiniteMdp,
    optimal_values: Vec<f64>,
    /// The length of a run.
    pub max_steps: u64,
}

/// The relative gap of the greedy policy at each checkpoint, with the steps so far.
pub struct GapCurve(pub Vec<(u64, f64)>);

impl GapCurve {
    /// The first checkpoint from which the gap stays within the tolerance.
    pub fn find_settling_step(&self) -> Option<u64> {
        self.0.iter().rev().take_while(|&&(_, gap)| gap <= TOLERANCE).last().map(|&(step, _)| step)
    }
}

impl Benchmark {
    fn new(name: &'static str, mdp: FiniteMdp, max_steps: u64) -> Result<Self> {
        let optimal_values = exact::solve(&mdp, exact::Settings::new(DISCOUNT))?.values;
        Ok(Self { name, mdp, optimal_values, max_steps })
    }

    /// The problems on which advice and sharing are measured.
    pub fn list_all() -> Result<[Self; 4]> {
        Ok([
            Self::new("Taxi-v4", taxi(), 400_000)?,
            Self::new("CliffWalking-v1", cliff_walking(), 20_000)?,
            Self::new("FrozenLake8x8-v1", frozen_lake(&LAKE_8X8, true)?, 3_000_000)?,
            Self::new("slippery grid", build_grid(|_, _| false)?, 1_500_000)?,
        ])
    }

    /// The slippery grid, divided by a wall that has a door in the given row.
    pub fn build_rooms(door_row: usize) -> Result<Self> {
        let is_wall = |row, column| column == GRID_SIDE / 2 && row != door_row;
        Self::new("two rooms", build_grid(is_wall)?, 1_500_000)
    }

    /// Q-learning with the defaults for the model.
    pub fn build_learner(&self, seed: u64) -> Result<Learner> {
        let settings = Settings::for_model(Method::QLearning, 0.0, &self.mdp, DISCOUNT);
        Ok(Learner::new(&Simulator::new(&self.mdp, seed), settings, seed)?)
    }

    /// The optimal policy, with a uniformly random action in `random_fraction` of the states.
    pub fn build_optimal_policy(&self, random_fraction: f64, seed: u64) -> PartialPolicy {
        let mut generator = Stream::Evaluation.generator(seed);
        let mut policy = self.select_actions(1.0);
        for action in &mut policy.0 {
            if generator.random_bool(random_fraction) {
                *action = Some(generator.random_range(0..self.mdp.actions()));
            }
        }
        policy
    }

    /// The action of lowest optimal value in each state.
    pub fn build_worst_policy(&self) -> PartialPolicy {
        self.select_actions(-1.0)
    }

    fn select_actions(&self, sign: f64) -> PartialPolicy {
        let values = exact::action_values(&self.mdp, DISCOUNT, &self.optimal_values);
        let select =
            |row: &[f64]| (0..row.len()).max_by(|&a, &b| (sign * row[a]).total_cmp(&(sign * row[b])));
        PartialPolicy(values.chunks(self.mdp.actions()).map(select).collect())
    }

    /// Trains on `stream_count` copies of the problem, and evaluates the greedy policy exactly whenever
    /// the steps have grown by a tenth. Steps are counted per copy.
    pub fn measure_gaps<X: Selector<usize>>(
        &self,
        learner: &mut Learner<Dense, X>,
        stream_count: u64,
        seed: u64,
    ) -> Result<GapCurve> {
        let build_stream = |index| {
            let simulator = Simulator::new(&self.mdp, Stream::Instance(index).seed(seed));
            (simulator.with_time_limit(TIME_LIMIT), Trainer::new())
        };
        let mut streams: Vec<_> = (0..stream_count).map(build_stream).collect();
        let (mut curve, mut last_policy, mut gap) = (Vec::new(), Vec::new(), f64::INFINITY);
        let mut checkpoint = 10;
        for step in 1..=self.max_steps / stream_count {
            for (index, (simulator, trainer)) in streams.iter_mut().enumerate() {
                learner.select_stream(Some(index))?;
                trainer.advance(learner, simulator, 1, |_| ())?;
            }
            if step == checkpoint {
                let policy: Vec<_> =
                    (0..self.mdp.states()).map(|state| learner.greedy(&state).ok().copied()).collect();
                if policy != last_policy {
                    gap = self.compute_gap(&policy)?;
                    last_policy = policy;
                }
                curve.push((step, gap));
                checkpoint += checkpoint / 10;
            }
        }
        Ok(GapCurve(curve))
    }

    fn compute_gap(&self, policy: &[Option<usize>]) -> Result<f64> {
        let compute_start_value = |values: &[f64]| {
            self.mdp.start().iter().map(|&(state, weight)| weight * values[state]).sum::<f64>()
        };
        let values = exact::evaluate_policy(&self.mdp, policy, exact::Settings::new(DISCOUNT))?.values;
        let optimum = compute_start_value(&self.optimal_values);
        Ok((optimum - compute_start_value(&values)) / optimum.abs())
    }
}

/// A walk from the top left to the bottom right corner, with a reward of −1 per step. A move slips to
/// each side with probability 0.1.
fn build_grid(is_wall: impl Fn(usize, usize) -> bool) -> Result<FiniteMdp> {
    const MOVES: [(isize, isize); 4] = [(-1, 0), (0, 1), (1, 0), (0, -1)];
    let state_count = GRID_SIDE * GRID_SIDE;
    let mut builder = Builder::with(Names::numbered(state_count), Names::numbered(MOVES.len()));
    for state in 0..state_count {
        for action in 0..MOVES.len() {
            for (turn, probability) in [(0, 0.8), (1, 0.1), (3, 0.1)] {
                let (down, right) = MOVES[(action + turn) % MOVES.len()];
                let row = (state / GRID_SIDE).saturating_add_signed(down).min(GRID_SIDE - 1);
                let column = (state % GRID_SIDE).saturating_add_signed(right).min(GRID_SIDE - 1);
                let next = if is_wall(row, column) { state } else { row * GRID_SIDE + column };
                builder.add(
                    state,
                    action,
                    Outcome { next, probability, reward: -1.0, terminal: next == state_count - 1 },
                );
            }
        }
    }
    builder.start(0, 1.0);
    Ok(builder.build()?)
}
