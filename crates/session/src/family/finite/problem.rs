//! From a name or a file to a finite model.

use envs::textbook::{self, LAKE_4X4, LAKE_8X8, RecyclingSettings};
use formats::model::ReadOptions;
use mdp_core::finite::FiniteMdp;
use serde::{Deserialize, Serialize};
use strum::{EnumIter, EnumMessage, IntoEnumIterator, IntoStaticStr};

use crate::error::{Error, Result};
use crate::names::Named;
use crate::settings::{Resolver, Settings};
use crate::setup::Setup;

#[derive(Clone, Copy, EnumIter, EnumMessage, IntoStaticStr)]
pub(super) enum ModelName {
    /// Gymnasium's slippery 4 × 4 lake, or any `problem.map`
    #[strum(serialize = "FrozenLake-v1")]
    FrozenLake,
    /// Gymnasium's slippery 8 × 8 lake
    #[strum(serialize = "FrozenLake8x8-v1")]
    FrozenLake8x8,
    /// Gymnasium's walk along a cliff
    #[strum(serialize = "CliffWalking-v1")]
    CliffWalking,
    /// Gymnasium's taxi
    #[strum(serialize = "Taxi-v4")]
    Taxi,
    /// Sutton and Barto's robot: search, wait or recharge
    #[strum(serialize = "recycling-robot")]
    RecyclingRobot,
    /// Sutton and Barto's walk, with values to learn but nothing to choose
    #[strum(serialize = "random-walk")]
    RandomWalk,
}

/// A model, with the discount and time limit that its source specifies.
pub(super) struct Problem {
    pub mdp: FiniteMdp,
    pub discount: Option<f64>,
    pub time_limit: Option<u64>,
}

#[derive(Serialize, Deserialize)]
struct LakeSettings {
    map: Vec<String>,
    slippery: bool,
}

#[derive(Serialize, Deserialize)]
struct WalkSettings {
    states: usize,
}

#[derive(Default, Serialize, Deserialize)]
struct FileSettings {
    /// Whether probabilities with any positive sum are rescaled to sum to 1.
    rescale: bool,
}

/// Builds the built-in model `name` with its default settings, if there is one.
pub(crate) fn build_model(name: &str) -> Option<Result<FiniteMdp>> {
    let name = ModelName::iter().find(|&model| name.eq_ignore_ascii_case(model.into()))?;
    Some(name.build(&mut Resolver::new(&Settings::default())).map(|problem| problem.mdp))
}

pub(super) fn load_problem(setup: &mut Setup) -> Result<Problem> {
    if let Some(name) = ModelName::find(setup.problem) {
        return name.build(&mut setup.resolver);
    }
    let path = setup.problem;
    let FileSettings { rescale } = setup.resolve("problem", FileSettings::default())?;
    let options = ReadOptions { rescale, cancellation: setup.cancellation.clone() };
    let file = setup.read_input(&format!("{path} {rescale}"), |loader| {
        formats::model::load(path, loader, &options).map_err(Error::input)
    })?;
    if file.mdp.reward_name().is_none() {
        let message =
            "training needs exactly one reward named `reward` or `cost`; rename the one to optimise";
        return Err(Error::input(format!("{path}: {message}")));
    }
    setup.notes.extend(file.notes.iter().cloned().chain(file.describe_terminal_states()));
    Ok(Problem { mdp: file.mdp.clone(), discount: file.discount, time_limit: None })
}

impl ModelName {
    fn build(self, resolver: &mut Resolver) -> Result<Problem> {
        let mut build_lake = |map: &[&str]| -> Result<FiniteMdp> {
            let defaults = LakeSettings { map: map.iter().map(|&row| row.into()).collect(), slippery: true };
            let LakeSettings { map, slippery } = resolver.resolve("problem", defaults)?;
            Ok(textbook::frozen_lake(&map, slippery)?)
        };
        let (mdp, time_limit) = match self {
            Self::FrozenLake => (build_lake(&LAKE_4X4)?, Some(100)),
            Self::FrozenLake8x8 => (build_lake(&LAKE_8X8)?, Some(200)),
            Self::CliffWalking => (textbook::cliff_walking(), None),
            Self::Taxi => (textbook::taxi(), Some(200)),
            Self::RecyclingRobot => {
                (textbook::recycling_robot(resolver.resolve("problem", RecyclingSettings::default())?)?, None)
            }
            Self::RandomWalk => (
                textbook::random_walk(resolver.resolve("problem", WalkSettings { states: 5 })?.states)?,
                None,
            ),
        };
        // Gymnasium's limit is for its own map. A larger map takes longer to cross.
        let time_limit = time_limit.map(|limit: u64| limit.max(mdp.states() as u64 / 3));
        Ok(Problem { mdp, discount: None, time_limit })
    }
}
