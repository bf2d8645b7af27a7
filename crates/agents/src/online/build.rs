//! Constructors of an online learner on tiles, on a network, or on the user's own approximator.

use alloc::borrow::ToOwned;
use alloc::vec;
use alloc::vec::Vec;

use approx_fn::{Approximator, Mlp, TileCoding, WireFitting};
use mdp_core::{Environment, Generator, SettingError, Stream};

use super::learner::Learner;
use super::settings::{Settings, Update};
use super::state::State;
use super::traces::Traces;
use crate::action::{Action, ActionSpace};
use crate::description::Description;
use crate::encoder::{AngleEncoding, Encoder};
use crate::head::{Shape, ValueHead};
use crate::noise::CorrelatedNoise;
use crate::statistics::{FeatureStatistics, ReturnStatistics};

/// The maximum magnitude of an input.
const INPUT_LIMIT: f32 = 10.0;

impl<A: Action> Learner<A, TileCoding> {
    /// A learner on tiles, which do far better than a network in a few dimensions.
    pub fn tiles<E>(environment: &E, settings: Settings, seed: u64) -> Result<Self, SettingError>
    where
        E: Environment<Observation = [f64], Action: ToOwned<Owned = A>> + ?Sized,
    {
        Self::build(
            environment,
            AngleEncoding::Wrapped,
            settings,
            seed,
            |settings, encoder, initial_outputs, _| {
                let periodic: Vec<bool> =
                    encoder.dimensions.iter().map(|dimension| dimension.periodic).collect();
                TileCoding::new(&periodic, settings.tilings, settings.tiles, initial_outputs)
            },
        )
    }
}

impl<A: Action> Learner<A, Mlp> {
    /// A learner on a network; start from [`Settings::network`]. With a plain update an angle is one
    /// input, as in the paper; otherwise it is its sine and cosine.
    pub fn network<E>(environment: &E, settings: Settings, seed: u64) -> Result<Self, SettingError>
    where
        E: Environment<Observation = [f64], Action: ToOwned<Owned = A>> + ?Sized,
    {
        let is_plain = settings.update == Update::Plain;
        let angle_encoding = if is_plain { AngleEncoding::Wrapped } else { AngleEncoding::SineCosine };
        Self::build(environment, angle_encoding, settings, seed, create_network)
    }
}

impl<A: Action, F: Approximator> Learner<A, F> {
    /// A learner on the approximator that `create` returns, given the number of inputs and the
    /// initial outputs. An angle is two inputs, its sine and cosine.
    pub fn with_approximator<E>(
        environment: &E,
        settings: Settings,
        seed: u64,
        create: impl FnOnce(usize, &[f32]) -> F,
    ) -> Result<Self, SettingError>
    where
        E: Environment<Observation = [f64], Action: ToOwned<Owned = A>> + ?Sized,
    {
        Self::build(
            environment,
            AngleEncoding::SineCosine,
            settings,
            seed,
            |_, encoder, initial_outputs, _| Ok(create(encoder.count_features(), initial_outputs)),
        )
    }

    fn build<E: Environment + ?Sized>(
        environment: &E,
        angle_encoding: AngleEncoding,
        settings: Settings,
        seed: u64,
        create: impl FnOnce(&Settings, &Encoder, &[f32], &mut Generator) -> Result<F, SettingError>,
    ) -> Result<Self, SettingError> {
        settings.validate()?;
        let encoder = Encoder::new(&environment.observation_space(), angle_encoding, INPUT_LIMIT)?;
        let actions = A::convert_space(&environment.action_space())?;
        let Settings { wires, smoothing, initial_value, .. } = settings;
        let shape = match &actions {
            ActionSpace::Continuous { bounds } => {
                Shape::Wires(WireFitting::new(bounds.len(), wires, smoothing, smoothing / 10.0)?)
            }
            ActionSpace::Discrete { count } => Shape::Discrete(*count),
        };
        let head = ValueHead { shape, has_state_value: false };
        let initial_outputs: Vec<f32> = head
            .list_initial_positions()
            .iter()
            .map(|position| position.unwrap_or(initial_value as f32))
            .collect();
        let mut generator = Stream::Agent.generator(seed);
        let function = create(&settings, &encoder, &initial_outputs, &mut generator)?;
        Self::try_from(State {
            traces: Traces::new(function.parameters().len(), settings.update),
            statistics: FeatureStatistics::new(encoder.count_features()),
            returns: ReturnStatistics::without_offset(),
            episode: Default::default(),
            episode_return: Default::default(),
            action_mask: vec![0.0; actions.get_mask_length()],
            pending_error: None,
            noise: CorrelatedNoise::new(&actions, &mut generator),
            policy: Description::new(encoder, function, head.into(), actions),
            settings,
            generator,
        })
    }
}

/// A network whose outputs start near `initial_outputs`.
fn create_network(
    settings: &Settings,
    encoder: &Encoder,
    initial_outputs: &[f32],
    generator: &mut Generator,
) -> Result<Mlp, SettingError> {
    let sizes = [&[encoder.count_features()], &settings.hidden[..], &[initial_outputs.len()]].concat();
    let mut network = Mlp::new(&sizes, settings.activation, generator)?;
    let output_layer = settings.hidden.len();
    let std = settings.initial_weights as f32;
    for layer in 0..output_layer {
        network.randomise_layer(layer, std, std, generator);
    }
    network.randomise_layer(output_layer, 0.1 / sizes[output_layer] as f32, 0.0, generator);
    network.layer_mut(output_layer).column_mut(sizes[output_layer]).copy_from_slice(initial_outputs);
    Ok(if settings.update == Update::Plain { network } else { network.with_normalisation() })
}
