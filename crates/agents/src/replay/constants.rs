//! The tuned constants of the replay learner. Durations count steps of the plant unless stated.
//!
//! A *half-life* `h` stands for the harmonic decay `h / (h + steps)`.

/// The defaults of the [`Settings`](super::Settings) that depend on the head.
#[derive(Clone, Copy, Debug)]
pub struct Defaults {
    pub discount: f64,
    pub trace_decay: f64,
    pub trace_cut: f64,
    pub step_size: f64,
    pub exploration: f64,
    pub optimism: f64,
    pub updates_per_step: f64,
}

/// What all heads share.
pub mod shared {
    /// The number of consecutive frames along which λ-returns are computed.
    pub const SEQUENCE_LENGTH: usize = 16;
    /// The number of updates over which the step size rises from zero.
    pub const STEP_SIZE_RAMP_UPDATES: f32 = 64.0;
    /// The greedy policy averages the weights over a fraction of all updates so far, this many at most.
    pub const MAX_AVERAGED_UPDATES: f32 = 10_000.0;
    /// The number of updates between additions to that average.
    pub const AVERAGING_INTERVAL: u64 = 4;
    /// The maximum magnitude of an input before a head sets its own.
    pub const INPUT_LIMIT: f32 = 10.0;
    /// The number of first steps of an episode that count as its start.
    pub const EPISODE_START_STEPS: u64 = 8;
    /// The quantile of a feature's distances from its mean there that counts toward its spread.
    pub const SPREAD_QUANTILE: f32 = 0.125;

    /// `ξ` of new advice, on the scale of `values::RETURN_MAGNITUDE`.
    pub const ADVICE_MARGIN: f32 = 2.0;
    /// The factor on the exploration noise of an advised action.
    pub const ADVISED_NOISE_FACTOR: f32 = 0.45;
    /// The extra updates for each usual one under new advice, whose steps say little about other actions.
    pub const ADVISED_EXTRA_UPDATES: f32 = 3.0;
    /// The fraction by which new advice reduces `trace_cut`.
    pub const ADVISED_CUT_REDUCTION: f32 = 0.6;
}

/// The choice of the head.
pub mod selection {
    /// The choice is reviewed at this step, then at doubling steps, with intervals up to the maximum.
    pub const FIRST_REVIEW_STEP: u64 = 256;
    pub const MAX_REVIEW_INTERVAL: u64 = 4096;
    /// Wire-fitting can hand over to the actor-critic from the first of these steps to the second.
    pub const MIN_HANDOVER_STEP: u64 = 1024;
    pub const MAX_HANDOVER_STEP: u64 = 16_384;
    /// Rewards are *graded* if they occupy this many of 64 equal levels, apart from the cost of the action.
    pub const MIN_GRADED_LEVELS: u32 = 5;
    /// Observations are *confined* if they cover the first fraction of their declared ranges on average,
    /// each covers the second, and at most the third fraction of them lies outside.
    pub const MIN_MEAN_COVERAGE: f64 = 0.5;
    pub const MIN_COVERAGE: f64 = 0.1;
    pub const MAX_OUTSIDE_FRACTION: f64 = 0.01;
    /// Rewards are costs if no more than this many are positive.
    pub const MAX_POSITIVE_REWARDS: usize = 2;
    /// Without terminations they are costs too if their median is within this fraction of their range from the top.
    pub const MAX_MEDIAN_DEPTH: f64 = 0.2;
    /// The first review at which exploration restarts if no reward has depended on the state.
    pub const MIN_RESTART_STEP: u64 = 2048;
}

/// Wire-fitting and discrete action values.
pub mod values {
    use super::Defaults;

    pub const DEFAULTS: Defaults = Defaults {
        discount: 0.988,
        trace_decay: 0.88,
        trace_cut: 2.5,
        step_size: 0.017,
        exploration: 0.6,
        optimism: 0.6,
        updates_per_step: 1.5,
    };
    pub const WARM_UP_STEPS: u64 = 64;
    /// What the typical return counts as. Every constant here that is a value is on this scale.
    pub const RETURN_MAGNITUDE: f32 = 27.0;

    pub const WIRE_COUNT: usize = 5;
    /// Wire-fitting's `c` and `ε`.
    pub const WIRE_SMOOTHING: f64 = 0.034;
    pub const WIRE_EPSILON: f64 = 0.0037;
    /// The L2 coefficient of a wire's distance from its initial position. It keeps wires off the bounds.
    pub const WIRE_POSITION_PENALTY: f32 = 0.0012;
    /// The standard deviation of the first layer's initial sums.
    pub const FIRST_LAYER_STD: f32 = 1.36;

    pub const BATCH_SIZE: usize = 32;
    pub const TARGET_CAPACITY: usize = 512;
    /// The Huber threshold.
    pub const MAX_ERROR: f32 = 0.8;
    /// Advantage learning (Baird, 1995): this fraction of an action's gap to the greedy one is subtracted
    /// from its target. The greedy action and its value are unchanged, and stand further out of the noise.
    pub const ACTION_GAP: f32 = 0.87;
    /// The squared distance between discrete actions in the trace cut.
    pub const DISCRETE_DISTANCE: f32 = 0.08;
    pub const STEP_SIZE_HALF_LIFE: f32 = 2500.0;
    pub const MIN_STEP_SIZE_FRACTION: f32 = 0.015;
    pub const WEIGHT_DECAY: f32 = 0.008;
    /// The greedy policy averages the network over this fraction of its updates.
    pub const AVERAGED_FRACTION: f32 = 0.06;

    /// The initial probability that an update adds optimistic samples, with up to two observations.
    pub const OPTIMISTIC_SAMPLE_PROBABILITY: f32 = 0.64;
    pub const OPTIMISM_HALF_LIFE: f32 = 6000.0;
    /// The maximum magnitude of an optimistic sample's inputs.
    pub const OPTIMISTIC_INPUT_LIMIT: f64 = 1.6;

    /// The mean number of steps before the noise level is resampled.
    pub const NOISE_LEVEL_INTERVAL: f32 = 200.0;
    /// The noise level scales the noise by 1 ± this, and sets its correlation to the mean ± the spread.
    pub const NOISE_SPREAD: f32 = 0.9;
    pub const MEAN_NOISE_CORRELATION: f32 = 0.79;
    pub const NOISE_CORRELATION_SPREAD: f32 = 0.11;
    /// The noise decays to this fraction of `exploration`.
    pub const FINAL_NOISE_FRACTION: f32 = 0.38;
    pub const NOISE_HALF_LIFE: f32 = 4300.0;
    /// The probability of a random discrete action, per unit of noise.
    pub const DISCRETE_NOISE_FACTOR: f32 = 0.45;
    /// The loss of value that exploration accepts at the median noise level.
    pub const LOSS_TOLERANCE: f32 = 0.13;
    pub const LOSS_TOLERANCE_HALF_LIFE: f32 = 10_000.0;
}

/// The actor-critic.
pub mod actor_critic {
    /// The constants that differ between kinds of problem.
    #[derive(Clone, Copy, Debug)]
    pub struct Recipe {
        /// The default `discount` rises from the first to the second over `DISCOUNT_RAMP_STEPS`.
        pub initial_discount: f64,
        pub final_discount: f64,
        pub trace_decay: f64,
        pub trace_cut: f64,
        pub updates_per_step: f64,
        /// A state's value is the critics' mean, less this multiple of their difference.
        pub pessimism: f32,
        /// The target entropy falls by this multiple of `ln(1 + steps / ENTROPY_DECAY_STEPS)`.
        pub entropy_decay: f32,
        /// The ratio of the actor's step size to the critics' is this over the product of the number of
        /// action dimensions and `updates_per_step`, and `MAX_ACTOR_STEP_RATIO` at most.
        pub actor_step_coefficient: f32,
        pub weight_decay: f32,
        /// The greedy policy averages the actor over this fraction of its updates.
        pub averaged_fraction: f32,
    }

    /// Rewards, with episodes that can terminate. A short horizon makes a fall cheap enough to risk
    /// leaving a safe pose, and a long one then teaches not to fall.
    pub const EPISODIC: Recipe = Recipe {
        initial_discount: 0.98,
        final_discount: 0.995,
        trace_decay: 0.82,
        trace_cut: 0.5,
        updates_per_step: 1.0,
        pessimism: 0.4,
        entropy_decay: 0.2,
        actor_step_coefficient: 2.4,
        weight_decay: 0.008,
        averaged_fraction: 0.03,
    };
    /// Rewards, without terminations.
    pub const CONTINUING: Recipe = Recipe {
        initial_discount: 0.99,
        final_discount: 0.99,
        trace_decay: 0.5,
        updates_per_step: 2.0,
        pessimism: 0.0,
        actor_step_coefficient: 4.8,
        ..EPISODIC
    };
    /// Costs, on the logarithmic value scale.
    pub const COSTS: Recipe =
        Recipe { trace_decay: 0.75, updates_per_step: 1.0, entropy_decay: 0.5, ..CONTINUING };
    /// Improving on a baseline or on a log. The effect of a small change of the action is weak and
    /// delayed, so traces are long and are not cut, and the actor moves slowly.
    pub const REFINEMENT: Recipe = Recipe {
        initial_discount: 0.98,
        final_discount: 0.98,
        trace_decay: 0.85,
        trace_cut: 0.0,
        actor_step_coefficient: 0.3,
        weight_decay: 0.15,
        averaged_fraction: 0.15,
        ..COSTS
    };
    /// From this many action dimensions on, `updates_per_step` is the second constant in every recipe.
    pub const MANY_ACTIONS: usize = 8;
    pub const MANY_ACTIONS_UPDATES_PER_STEP: f64 = 2.0;
    /// The defaults of `step_size` and `exploration`.
    pub const STEP_SIZE: f64 = 0.002;
    pub const EXPLORATION: f64 = 0.5;
    /// Only the steps of episodes that have terminated count here.
    pub const DISCOUNT_RAMP_STEPS: core::ops::Range<f64> = 2000.0..18_000.0;
    pub const WARM_UP_STEPS: u64 = 512;

    pub const HIDDEN_SIZE: usize = 64;
    /// The standard deviation of the first layer's initial biases.
    pub const FIRST_BIAS_STD: f32 = 0.5;
    pub const BATCH_SIZE: usize = 64;
    pub const TARGET_CAPACITY: usize = 2048;
    /// The Huber threshold.
    pub const MAX_ERROR: f32 = 1.0;
    /// The step size decays as the square root of a harmonic decay with this half-life.
    pub const STEP_SIZE_HALF_LIFE: f32 = 20_000.0;
    /// The number of critic updates for each of the actor.
    pub const ACTOR_INTERVAL: u64 = 2;
    pub const MAX_ACTOR_STEP_RATIO: f32 = 0.4;
    /// The weight of the actor's imitation term under new advice.
    pub const ADVICE_IMITATION_WEIGHT: f32 = 3.0;

    /// `ln σ = LOG_STD_CENTRE + LOG_STD_HALF_RANGE · tanh(output + LOG_STD_BIAS)`, initially `ln 0.32`.
    pub const LOG_STD_CENTRE: f32 = -2.0;
    pub const LOG_STD_HALF_RANGE: f32 = 3.0;
    pub const LOG_STD_BIAS: f32 = 0.3;
    /// The entropy coefficient `α` starts here. `ln α` moves at the given rate times the entropy's deficit.
    pub const INITIAL_TEMPERATURE: f32 = 0.01;
    pub const TEMPERATURE_RATE: f32 = 0.002;
    /// The initial target of the policy's entropy, for each action dimension.
    pub const TARGET_ENTROPY: f32 = -0.4;
    pub const ENTROPY_DECAY_STEPS: f32 = 5000.0;

    /// The number of updates between adaptations of the scales.
    pub const SCALE_INTERVAL: u64 = 100;
    /// Linear scale: what the largest return counts as.
    pub const RETURN_MAGNITUDE: f32 = 4.0;
    /// Linear scale: a feature is divided by the larger of its standard deviation and this fraction of its range.
    pub const RANGE_FRACTION: f64 = 0.33;
    pub const INPUT_LIMIT: f32 = 4.0;
    /// Linear scale: an input's weight is the square of its autocorrelation over the first constant,
    /// and lies between the second and 1.
    pub const SMOOTH_AUTOCORRELATION: f64 = 0.8;
    pub const MIN_INPUT_WEIGHT: f64 = 0.05;

    /// Logarithmic scale: the actor weights a state by this power of its cost relative to the batch's.
    /// At 0 the entropy term would keep actions off their bounds in the transients, where the cost arises.
    pub const COST_WEIGHT_EXPONENT: f32 = 0.7;
    /// Logarithmic scale: the limit of the logarithm of that relative cost.
    pub const MAX_LOG_RELATIVE_COST: f32 = 2.0;
    /// Logarithmic scale: the number of frames from which the scales are estimated.
    pub const SCALE_SAMPLE_SIZE: usize = 256;
    /// Logarithmic scale: this quantile of the costs, received for ever, counts as `REFERENCE_VALUE`.
    pub const REFERENCE_QUANTILE: f64 = 0.1;
    pub const REFERENCE_VALUE: f64 = 10.0;
    /// Logarithmic scale: the maximum scaled reward of a step that is not terminal.
    pub const MAX_SCALED_REWARD: f32 = 100.0;
    /// Logarithmic scale: a termination whose cost exceeds this multiple of the mean step's is a failure.
    pub const FAILURE_COST_RATIO: f64 = 3.0;
    /// Logarithmic scale: the RMS of the inputs, and the parameters of their compression.
    pub const INPUT_RMS: f64 = 0.25;
    pub const COMPRESSION_LIMIT: f32 = 12.0;
    pub const COMPRESSION_KNEE: f32 = 3.0;
    /// Logarithmic scale: an action scale is this multiple of the RMS of recent actions, and 1 at most.
    pub const ACTION_SCALE_RATIO: f64 = 2.5;
    /// Logarithmic scale: the fractions by which the logarithms of the scales move in one adaptation.
    pub const INPUT_SCALE_RATE: f64 = 0.02;
    pub const ACTION_SCALE_RATE: f64 = 0.08;
    pub const REWARD_SCALE_RATE: f64 = 0.05;
    /// Logarithmic scale: the operating range extends this many spreads from the mean start of an episode.
    pub const OPERATING_RANGE_SPREADS: f64 = 4.0;
    /// Logarithmic scale: the probability of skipping a sequence that starts outside the operating range.
    pub const OUTSIDE_SKIP_PROBABILITY: f32 = 0.9;
}

/// The linear-quadratic head.
pub mod linear_quadratic {
    use super::Defaults;

    /// It has no network, so only `discount` and `exploration` have an effect.
    pub const DEFAULTS: Defaults = Defaults {
        discount: 0.9999,
        trace_decay: 0.0,
        trace_cut: 0.0,
        step_size: 1.0,
        exploration: 0.01,
        optimism: 0.0,
        updates_per_step: 1.0,
    };
    /// The noise on the actions of a plant with process noise, which their effect must stand out from.
    pub const NOISY_EXPLORATION: f64 = 0.1;
    /// The noise before the first fit, where the user has set this head.
    pub const INITIAL_EXPLORATION: f64 = 0.3;
    /// The maximum number of features and action dimensions together. A fit costs their sixth power.
    pub const MAX_VARIABLE_COUNT: usize = 40;
    /// A fit needs the first of these numbers of transitions for each coefficient. That of the cost uses the second.
    pub const MIN_ROWS_PER_COEFFICIENT: f64 = 1.5;
    pub const MAX_ROWS_PER_COEFFICIENT: usize = 4;
    /// If the memory has them, the cost is fitted to at least the first of these numbers of transitions,
    /// and the dynamics, which may be noisy, to the second.
    pub const MIN_COST_SAMPLE_SIZE: usize = 1024;
    pub const DYNAMICS_SAMPLE_SIZE: usize = 32_768;
    /// The maximum RMS of a fit's residuals, as a fraction of that of its targets.
    pub const MAX_RELATIVE_RESIDUAL: f64 = 0.02;
    /// Larger residuals of the dynamics are process noise if the correlation of their signs with the
    /// previous step is below this. A nonlinearity, a delay or a hidden state makes it higher.
    pub const MAX_SIGN_CORRELATION: f64 = 0.08;
    /// A fit is repeated this many times, each without this fraction of the rows, the worst ones.
    pub const TRIMMING_ROUNDS: usize = 2;
    pub const TRIMMED_FRACTION: f64 = 0.005;
    /// The minimum RMS of the part of an action that the state does not explain, as a fraction of its RMS.
    pub const MIN_EXCITATION: f64 = 1e-3;
    /// The search for a model ends at this step.
    pub const MAX_ADOPTION_STEP: u64 = 32_768;
    /// The model ignores action limits and terminations. After this many steps in force, it is given up
    /// if an episode terminates, too many actions are saturated, or too many of them are so in states that
    /// have diverged to `DIVERGED_SPREADS` times a feature's spread.
    pub const TRIAL_STEPS: u64 = 2048;
    pub const MAX_SATURATED_FRACTION: f64 = 0.5;
    pub const MAX_DIVERGED_FRACTION: f64 = 0.02;
    pub const DIVERGED_SPREADS: f64 = 30.0;
    /// `MAX_RELATIVE_RESIDUAL` for the recovery of a plant that is never reset, which needs only stability.
    pub const MAX_RECOVERY_RESIDUAL: f64 = 0.3;
    /// The recovery's cost of a feature at one spread from its target, relative to that of a saturated action.
    pub const RECOVERY_STATE_COST: f64 = 0.1;
}

/// What differs when the actor-critic improves on a good controller: a baseline, or that of a log.
pub mod refinement {
    /// The initial weight of the actor's imitation term.
    pub const INITIAL_WEIGHT: f32 = 30.0;
    /// The plant does not diverge, so nearly every state is in the operating range, and values are compressed less.
    pub const OPERATING_RANGE_SPREADS: f64 = 100.0;
    pub const REFERENCE_VALUE: f64 = 1.0;
}

/// Learning from a log.
pub mod fitting {
    /// The minimum number of decisions in the memory.
    pub const MIN_FRAME_COUNT: usize = 64;
    /// A fit has one update for each frame, within these limits, times `updates_per_step`.
    pub const MIN_UPDATE_COUNT: usize = 8000;
    pub const MAX_UPDATE_COUNT: usize = 50_000;
    /// The factor on `step_size` during a fit, and the ratio of the actor's step size to the critics'.
    pub const STEP_SIZE_FACTOR: f64 = 0.6;
    pub const ACTOR_STEP_RATIO: f32 = 0.08;
    /// In this first fraction of them, the actor only imitates.
    pub const IMITATION_FRACTION: f64 = 0.4;
    /// The number of frames from which the variation of the logged action is estimated.
    pub const VARIATION_SAMPLE_SIZE: usize = 4096;
    /// The weight of imitation is this, over the square of that variation.
    pub const IMITATION_COEFFICIENT: f32 = 0.07;
    /// The maximum weight during a fit, and after it.
    pub const MAX_OFFLINE_WEIGHT: f32 = 1e6;
    pub const MAX_ONLINE_WEIGHT: f32 = 100.0;
    /// After a fit, the weight decays by this fraction in each update of the actor, down to the minimum.
    pub const IMITATION_DECAY_RATE: f32 = 0.0005;
    pub const MIN_WEIGHT: f32 = 0.01;
    /// `α` during and after a fit.
    pub const TEMPERATURE: f32 = 1e-4;
    /// The `ln σ` of exploration after a fit, and the weight of that target.
    pub const LOG_STD: f32 = -3.5;
    pub const LOG_STD_WEIGHT: f32 = 0.001;
}
