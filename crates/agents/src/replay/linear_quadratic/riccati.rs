//! The discrete algebraic Riccati equation.

use nalgebra::DMatrix;

/// Each iteration doubles the horizon, so this many reach 16 million steps.
const DOUBLING_COUNT: usize = 24;

pub struct Solution {
    /// The optimal action is `gain · x`.
    pub gain: DMatrix<f64>,
    /// The optimal discounted cost is `xᵀ cost_to_go x`.
    pub cost_to_go: DMatrix<f64>,
}

/// Minimises the discounted sum of `zᵀ cost z`, where `z = [x; a]` and `x′ = dynamics · z`, by the
/// structure-preserving doubling algorithm (Chu, Fan, Lin and Wang, 2004). Returns `None` if that
/// sum has no finite minimum.
pub fn solve_riccati(dynamics: &DMatrix<f64>, cost: &DMatrix<f64>, discount: f64) -> Option<Solution> {
    let state_count = dynamics.nrows();
    let action_count = dynamics.ncols() - state_count;
    let discounted = dynamics * libm::sqrt(discount);
    let (a, b) = (discounted.columns(0, state_count), discounted.columns(state_count, action_count));
    let state_cost = cost.view((0, 0), (state_count, state_count));
    let cross_cost = cost.view((state_count, 0), (action_count, state_count));
    let action_cost = cost.view((state_count, state_count), (action_count, action_count));

    // The paper's A, G and H, after a change of the action that removes the cross term.
    let inverse_action_cost = action_cost.try_inverse()?;
    let mut transition = a - b * &inverse_action_cost * cross_cost;
    let mut gramian = b * &inverse_action_cost * b.transpose();
    let mut cost_to_go = state_cost - cross_cost.transpose() * &inverse_action_cost * cross_cost;
    for _ in 0..DOUBLING_COUNT {
        let factors = (DMatrix::identity(state_count, state_count) + &gramian * &cost_to_go).lu();
        let solved_transition = factors.solve(&transition)?;
        gramian += &transition * factors.solve(&gramian)? * transition.transpose();
        cost_to_go += transition.transpose() * &cost_to_go * &solved_transition;
        transition *= solved_transition;
    }

    let weighted_b = b.transpose() * &cost_to_go;
    let gain = -(action_cost + &weighted_b * b).lu().solve(&(cross_cost + &weighted_b * a))?;
    (gain.sum() + cost_to_go.sum()).is_finite().then_some(Solution { gain, cost_to_go })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scalar_plant_gives_the_golden_ratio() {
        // With x′ = x + a and the cost x² + a², P = 1 + P / (1 + P), so P = φ and the gain is −1 / φ.
        let solution =
            solve_riccati(&DMatrix::from_row_slice(1, 2, &[1.0, 1.0]), &DMatrix::identity(2, 2), 1.0)
                .unwrap();
        assert!((solution.cost_to_go[0] - core::f64::consts::GOLDEN_RATIO).abs() < 1e-12);
        assert!((solution.gain[0] + 1.0 / core::f64::consts::GOLDEN_RATIO).abs() < 1e-12);
    }

    #[test]
    fn the_solution_satisfies_the_bellman_equation() {
        let dynamics = DMatrix::from_row_slice(2, 3, &[1.1, 0.3, 0.0, -0.2, 1.05, 0.5]);
        let cost = DMatrix::from_row_slice(3, 3, &[2.0, 0.1, 0.3, 0.1, 1.0, -0.2, 0.3, -0.2, 0.5]);
        let Solution { gain, cost_to_go } = solve_riccati(&dynamics, &cost, 0.9).unwrap();
        let action_values = cost + 0.9 * dynamics.transpose() * &cost_to_go * &dynamics;
        let closed_loop = DMatrix::from_row_slice(3, 2, &[1.0, 0.0, 0.0, 1.0, gain[0], gain[1]]);
        assert!((closed_loop.transpose() * &action_values * &closed_loop - cost_to_go).amax() < 1e-10);
        assert!((action_values.row(2) * closed_loop).amax() < 1e-10, "the gain is not greedy");
    }

    #[test]
    fn an_unstable_mode_that_no_action_reaches_has_no_solution() {
        assert!(
            solve_riccati(&DMatrix::from_row_slice(1, 2, &[2.0, 0.0]), &DMatrix::identity(2, 2), 1.0)
                .is_none()
        );
    }
}
