//! Identification of linear dynamics and a quadratic cost from the replay memory.

use alloc::vec::Vec;

use mdp_core::Generator;
use nalgebra::{DMatrix, DVector};
use rand::RngExt;
use rand::seq::SliceRandom;

use super::regression::fit_robustly;
use crate::encoder::{Encoder, FeatureRange, Scale};
use crate::replay::constants::linear_quadratic as constants;
use crate::replay::experience::Experience;
use crate::replay::memory::{Memory, StepOutcome};
use crate::replay::sequences::RewardMap;

/// A model over `z = [x; 1; a]`, where `x` is the scaled features and `a` the encoded action.
pub struct Model {
    pub scales: Vec<Scale>,
    /// `[x′; 1] = dynamics · z`.
    pub dynamics: DMatrix<f64>,
    /// Whether the dynamics have process noise.
    pub is_noisy: bool,
    /// The reward is `rewards.offset − rewards.scale · zᵀ cost z`.
    pub cost: DMatrix<f64>,
    pub rewards: RewardMap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FitError {
    /// The transitions so far do not determine a model.
    Undetermined,
    /// They contradict linear dynamics, or a quadratic cost of the state.
    Mismatch,
}

/// One transition. It is weighted by the inverse of its size, so that a divergent episode does not
/// dominate the fit.
struct Row {
    /// `z`, times `weight`.
    variables: DVector<f64>,
    /// `x′ − x`, times `weight`.
    change: DVector<f64>,
    reward: f64,
    weight: f64,
    /// The index of the frame of `x′`.
    next_index: usize,
}

/// Fits a model whose residuals are white noise or within the fraction `tolerance` of what they predict.
/// If none fits all transitions, it tries those within the declared bounds, beyond which a plant may saturate.
pub fn identify_model(
    experience: &Experience,
    encoder: &Encoder,
    tolerance: f64,
    generator: &mut Generator,
) -> Result<Model, FitError> {
    let memory = &experience.memory;
    let scales: Vec<Scale> = (experience.start_features.moments.iter().enumerate())
        .map(|(feature, start)| Scale::new(start.mean, experience.estimate_spread(feature, generator)))
        .collect();
    let is_within_bounds = |index: usize| {
        memory.get_features(index).iter().zip(encoder.list_feature_ranges()).all(|(&feature, range)| {
            match range {
                FeatureRange::Bounded { low, high } => low < feature && feature < high,
                FeatureRange::Angle | FeatureRange::Unbounded => true,
            }
        })
    };
    let sample = sample_indices(memory, generator);
    let mut fit = |must_be_within_bounds: bool| {
        let accept = |index, row: &Row| {
            !must_be_within_bounds || (is_within_bounds(index) && is_within_bounds(row.next_index))
        };
        let mut rows: Vec<Row> = sample
            .iter()
            .filter_map(|&index| Row::new(memory, index, &scales).filter(|row| accept(index, row)))
            .collect();
        rows.shuffle(generator);
        let (dynamics, is_noisy) = fit_dynamics(&rows, memory, &scales, tolerance)?;
        let (cost, rewards) = fit_cost(&rows, tolerance)?;
        let cost = make_convex(cost, scales.len())?;
        Ok(Model { scales: scales.clone(), dynamics, is_noisy, cost, rewards })
    };
    fit(false).or_else(|_: FitError| fit(true))
}

/// [`Model::dynamics`] alone, on the given `scales`.
pub fn identify_dynamics(
    memory: &Memory,
    scales: &[Scale],
    tolerance: f64,
    generator: &mut Generator,
) -> Option<DMatrix<f64>> {
    let sample = sample_indices(memory, generator);
    let rows: Vec<Row> = sample.iter().filter_map(|&index| Row::new(memory, index, scales)).collect();
    fit_dynamics(&rows, memory, scales, tolerance).ok().map(|(dynamics, _)| dynamics)
}

/// The indices of about `DYNAMICS_SAMPLE_SIZE` random frames, or of all.
fn sample_indices(memory: &Memory, generator: &mut Generator) -> Vec<usize> {
    let probability = constants::DYNAMICS_SAMPLE_SIZE as f64 / memory.count_frames() as f64;
    (0..memory.count_frames()).filter(|_| generator.random::<f64>() < probability).collect()
}

impl Row {
    /// The transition from the frame at `index`, if there is one that does not terminate.
    fn new(memory: &Memory, index: usize, scales: &[Scale]) -> Option<Self> {
        let (frame, next) =
            memory.get_transition(index).filter(|(_, next)| next.outcome != StepOutcome::Terminal)?;
        let scale_features =
            |features: &[f64]| DVector::from_fn(scales.len(), |row, _| scales[row].apply(features[row]));
        let (state, next_state) = (scale_features(frame.features), scale_features(next.features));
        let action = frame.action.iter().map(|&value| f64::from(value));
        let variables = DVector::from_vec(state.iter().copied().chain([1.0]).chain(action).collect());
        let weight = 1.0 / libm::sqrt(variables.norm_squared() + next_state.norm_squared());
        Some(Self {
            variables: variables * weight,
            change: (next_state - state) * weight,
            reward: frame.reward,
            weight,
            next_index: memory.find_following_index(index),
        })
    }
}

/// Returns [`Model::dynamics`] and [`Model::is_noisy`].
fn fit_dynamics(
    rows: &[Row],
    memory: &Memory,
    scales: &[Scale],
    tolerance: f64,
) -> Result<(DMatrix<f64>, bool), FitError> {
    let state_count = scales.len();
    let variable_count = rows.first().ok_or(FitError::Undetermined)?.variables.len();
    let regressors = DMatrix::from_fn(rows.len(), variable_count, |row, column| rows[row].variables[column]);
    let changes = DMatrix::from_fn(rows.len(), state_count, |row, column| rows[row].change[column]);
    let fit = fit_robustly(regressors, changes).ok_or(FitError::Undetermined)?;

    let is_noisy = fit.relative_residuals.max() > constants::MAX_RELATIVE_RESIDUAL;
    if fit.relative_residuals.max() > tolerance {
        let is_white = test_whiteness(rows, memory, scales, &fit.coefficients);
        let mut features = fit.relative_residuals.iter().zip(is_white);
        features.all(|(&residual, is_white)| residual <= tolerance || is_white).ok_or(FitError::Mismatch)?;
    }
    let has_action = |column| rows.iter().any(|row| row.variables[column] != 0.0);
    let is_excited =
        |column| has_action(column) && fit.independent_fractions[column] >= constants::MIN_EXCITATION;
    (state_count + 1..variable_count).all(is_excited).ok_or(FitError::Undetermined)?;

    let mut dynamics = DMatrix::identity(state_count + 1, variable_count);
    let mut state_rows = dynamics.rows_mut(0, state_count);
    state_rows += fit.coefficients.transpose();
    Ok((dynamics, is_noisy))
}

/// For each feature, whether the sign of its residual is uncorrelated, within three standard errors, with
/// that of its previous residual and with those of the changes of the action.
fn test_whiteness(rows: &[Row], memory: &Memory, scales: &[Scale], coefficients: &DMatrix<f64>) -> Vec<bool> {
    let get_sign = |value: f64| if value == 0.0 { 0.0 } else { value.signum() };
    let compute_signs = |row: &Row| (&row.change - coefficients.tr_mul(&row.variables)).map(get_sign);
    let get_action = |row: &Row| row.variables.rows_range(scales.len() + 1..) / row.weight;
    let mut residual_products = DVector::zeros(scales.len());
    let mut action_products = DMatrix::zeros(scales.len(), coefficients.nrows() - scales.len() - 1);
    let mut pair_count = 0.0;
    for row in rows {
        if let Some(next) = Row::new(memory, row.next_index, scales) {
            let signs = compute_signs(&next);
            residual_products += signs.component_mul(&compute_signs(row));
            action_products += signs * (get_action(&next) - get_action(row)).map(get_sign).transpose();
            pair_count += 1.0;
        }
    }
    let limit = constants::MAX_SIGN_CORRELATION * pair_count + 3.0 * libm::sqrt(pair_count);
    let features = residual_products.iter().zip(action_products.row_iter());
    features
        .map(|(residual_product, action_products)| {
            action_products.amax().max(f64::abs(*residual_product)) < limit
        })
        .collect()
}

/// Returns [`Model::cost`], which may not be convex, and [`Model::rewards`]. `rows` are in random order.
fn fit_cost(rows: &[Row], tolerance: f64) -> Result<(DMatrix<f64>, RewardMap), FitError> {
    let size = rows[0].variables.len();
    let sample_size =
        constants::MIN_COST_SAMPLE_SIZE.max(constants::MAX_ROWS_PER_COEFFICIENT * size * (size + 1) / 2);
    let rows = &rows[..rows.len().min(sample_size)];
    let offset = rows
        .iter()
        .max_by(|a, b| a.weight.total_cmp(&b.weight))
        .map_or(0.0, |central_row| central_row.reward);
    let costs = DMatrix::from_fn(rows.len(), 1, |row, _| {
        (offset - rows[row].reward) * rows[row].weight * rows[row].weight
    });
    let scale = costs.amax();
    (scale > 0.0).ok_or(FitError::Mismatch)?;
    Ok((fit_quadratic_form(rows, costs / scale, tolerance)?, RewardMap::without_limits(offset, scale)))
}

/// The symmetric `M` for which `zᵀ M z` best fits `costs`.
fn fit_quadratic_form(rows: &[Row], costs: DMatrix<f64>, tolerance: f64) -> Result<DMatrix<f64>, FitError> {
    let size = rows[0].variables.len();
    let pairs: Vec<(usize, usize)> = (0..size).flat_map(|i| (0..=i).map(move |j| (i, j))).collect();
    let products = DMatrix::from_fn(rows.len(), pairs.len(), |row, column| {
        let (i, j) = pairs[column];
        rows[row].variables[i] * rows[row].variables[j]
    });
    let fit = fit_robustly(products, costs).ok_or(FitError::Undetermined)?;
    (fit.relative_residuals[0] <= tolerance).ok_or(FitError::Mismatch)?;
    let mut matrix = DMatrix::zeros(size, size);
    for (&(i, j), coefficient) in pairs.iter().zip(&fit.coefficients) {
        matrix[(i, j)] += 0.5 * coefficient;
        matrix[(j, i)] += 0.5 * coefficient;
    }
    Ok(matrix)
}

/// Makes the curvature of `cost` positive definite, so that the Riccati equation has a solution.
fn make_convex(mut cost: DMatrix<f64>, state_count: usize) -> Result<DMatrix<f64>, FitError> {
    // Index `state_count` is the constant 1, which has no curvature.
    let curvature = cost.clone().remove_row(state_count).remove_column(state_count);
    let has_state_cost = curvature.view((0, 0), (state_count, state_count)).trace() > 1e-6 * curvature.amax();
    has_state_cost.ok_or(FitError::Mismatch)?;
    let mut eigen = curvature.try_symmetric_eigen(f64::EPSILON, 10_000).ok_or(FitError::Undetermined)?;
    let max_eigenvalue = eigen.eigenvalues.max();
    (eigen.eigenvalues.min() >= -0.01 * max_eigenvalue).ok_or(FitError::Undetermined)?;
    eigen.eigenvalues.apply(|eigenvalue| *eigenvalue = eigenvalue.max(1e-10 * max_eigenvalue));
    let convex = eigen.recompose();
    let skip_constant = |index: usize| index + usize::from(index >= state_count);
    for (row, values) in convex.row_iter().enumerate() {
        for (column, &value) in values.iter().enumerate() {
            cost[(skip_constant(row), skip_constant(column))] = value;
        }
    }
    Ok(cost)
}
