//! Wire-fitting: a function of a continuous action whose maximum is known in closed form.

use mdp_core::SettingError;
use mdp_core::setting::{POSITIVE, check};
use serde::{Deserialize, Serialize};

use crate::simd::Real;

/// The factor on a position's tanh. It exceeds 1 so that wires can reach the bounds ±1.
const REACH: f32 = 1.1;
/// The initial tanh of the outermost wires. They start past the bounds, and give saturated actions.
const OUTERMOST: f32 = 0.965;

/// Interpolates between *wires*, points `(uᵢ, qᵢ)` that an approximator outputs; Baird and Klopf
/// (1993), Arruda (2012), §4.3.
///
/// `Q(a) = Σ wᵢqᵢ / Σ wᵢ`, where `1/wᵢ = ‖a − uᵢ‖² + c (q_max − qᵢ) + ε`. Arruda's eq. 4.4 has `ε`
/// outside the sum, where it does not prevent a division by zero at the best wire.
///
/// Actions are scaled to ±1. A wire takes its value `qᵢ` from one output and its position from the
/// next ones, as `uᵢ = 1.1 tanh(output)`. Each action dimension has wires of its own and their
/// curves are averaged (§6.2.2), unless the wires are joint ([`into_joint`](Self::into_joint)).
///
/// ```
/// let wires = approx_fn::WireFitting::new(1, 2, 1.0, 1e-6)?;
/// let outputs = [3.0, 0.0, 1.0, 0.8]; // A wire of value 3 at 0, and one of value 1 further right.
/// let (mut action, mut gradient) = ([f64::NAN], [0.0; 4]);
/// assert_eq!((wires.find_best(&outputs, &mut action), action), (3.0, [0.0]));
/// assert!((wires.compute_value(&outputs, &action, &mut gradient) - 3.0).abs() < 1e-5);
/// # Ok::<(), mdp_core::SettingError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct WireFitting {
    /// The number of sets of wires, whose curves are averaged.
    pub set_count: usize,
    /// The number of action dimensions in a set.
    pub span: usize,
    /// The number of wires in a set. Each takes one output for its value, then `span` for its position.
    pub wire_count: usize,
    /// A wire's position is `reach · tanh(output)`.
    pub reach: f32,
    /// `c`.
    pub smoothing: f32,
    /// `ε`.
    pub epsilon: f32,
}

impl WireFitting {
    /// A set of `wire_count` wires for each of `dimension_count` action dimensions.
    pub fn new(
        dimension_count: usize,
        wire_count: usize,
        smoothing: f64,
        epsilon: f64,
    ) -> Result<Self, SettingError> {
        let wires = Self {
            set_count: dimension_count,
            span: 1,
            wire_count,
            reach: REACH,
            smoothing: smoothing as f32,
            epsilon: epsilon as f32,
        };
        wires.validate().map(|()| wires)
    }

    /// Fails on the first field that is out of range.
    pub fn validate(&self) -> Result<(), SettingError> {
        check("action dimensions", self.set_count.saturating_mul(self.span), 1..=1024)?;
        check("wires", self.wire_count, 2..=1024)?;
        check("reach", self.reach.into(), POSITIVE)?;
        check("smoothing", self.smoothing.into(), POSITIVE)?;
        check("epsilon", self.epsilon, 1e-12..=1e12)
    }

    /// Merges the sets into one, whose wires each span all dimensions.
    #[must_use]
    pub fn into_joint(self) -> Self {
        Self { set_count: 1, span: self.set_count * self.span, ..self }
    }

    /// The number of outputs that the wires take.
    #[inline(always)]
    pub fn count_outputs(&self) -> usize {
        self.set_count * self.count_set_outputs()
    }

    /// For each output, `None` if it is a value. If it is a position, the initial output that spaces
    /// the wires evenly from bound to bound.
    pub fn list_initial_positions(&self) -> impl Iterator<Item = Option<f32>> + use<> {
        let Self { span, wire_count, .. } = *self;
        (0..self.count_outputs()).map(move |output| {
            let wire = output / (span + 1);
            let dimension = (output % (span + 1)).checked_sub(1)?;
            // Joint wires are permuted differently in each dimension.
            let rank = (wire * (2 * dimension + 1) + dimension) % wire_count;
            Some(libm::atanhf(OUTERMOST * (2.0 * rank as f32 / (wire_count - 1) as f32 - 1.0)))
        })
    }

    /// Returns `q_max`, and writes the position of the best wire, within ±1, to `action`.
    ///
    /// `min q ≤ Q ≤ q_max` everywhere, and with `n` wires, `Q` at that wire falls short of `q_max` by
    /// `(n − 1) ε / c` at most.
    #[inline(always)]
    pub fn find_best<T: Real>(&self, outputs: &[T], action: &mut [T]) -> T {
        let mut total = T::splat(0.0);
        for set in 0..self.set_count {
            let wires = &outputs[set * self.count_set_outputs()..][..self.count_set_outputs()];
            for dimension in 0..self.span {
                let (mut max_value, mut position) = (wires[0], wires[1 + dimension]);
                for wire in 1..self.wire_count {
                    let wire = &wires[wire * (self.span + 1)..];
                    position = max_value.select_if_less(wire[0], wire[1 + dimension], position);
                    max_value = max_value.max(wire[0]);
                }
                action[set * self.span + dimension] = (position.tanh() * T::splat(self.reach)).clip(1.0);
            }
            total = total + self.find_max_value(wires);
        }
        total / T::splat(self.set_count as f32)
    }

    /// Returns `Q(action)`, and writes its derivatives in the `outputs` to `gradient`.
    #[inline(always)]
    pub fn compute_value<T: Real>(&self, outputs: &[T], action: &[T], gradient: &mut [T]) -> T {
        let (length, mut total) = (self.count_set_outputs(), T::splat(0.0));
        for set in 0..self.set_count {
            let (wires, gradient) =
                (&outputs[set * length..][..length], &mut gradient[set * length..][..length]);
            total = total + self.interpolate(wires, &action[set * self.span..][..self.span], gradient);
        }
        total / T::splat(self.set_count as f32)
    }

    #[inline(always)]
    fn count_set_outputs(&self) -> usize {
        self.wire_count * (self.span + 1)
    }

    #[inline(always)]
    fn find_max_value<T: Real>(&self, wires: &[T]) -> T {
        let mut max_value = wires[0];
        for wire in 1..self.wire_count {
            max_value = max_value.max(wires[wire * (self.span + 1)]);
        }
        max_value
    }

    /// One set's curve. With `W = Σ wᵢ` and `sᵢ = wᵢ² (qᵢ − Q) / W`,
    /// `∂Q/∂uᵢ = 2 sᵢ (a − uᵢ)` and `∂Q/∂qᵢ = wᵢ / W + c sᵢ − [i is best] c Σ sⱼ`.
    #[inline(always)]
    fn interpolate<T: Real>(&self, wires: &[T], action: &[T], gradient: &mut [T]) -> T {
        let (zero, one, smoothing) = (T::splat(0.0), T::splat(1.0), T::splat(self.smoothing));
        let (max_value, stride) = (self.find_max_value(wires), self.span + 1);

        let (mut weights, mut deficit) = (zero, zero);
        for wire in 0..self.wire_count {
            let (first, gap) = (wire * stride, max_value - wires[wire * stride]);
            let mut distance = smoothing * gap + T::splat(self.epsilon);
            for (dimension, &action) in action.iter().enumerate() {
                let squashed = wires[first + 1 + dimension].tanh();
                let offset = action - T::splat(self.reach) * squashed;
                distance = distance + offset * offset;
                gradient[first + 1 + dimension] =
                    T::splat(2.0 * self.reach) * offset * (one - squashed * squashed);
            }
            gradient[first] = one / distance;
            weights = weights + gradient[first];
            deficit = deficit + gradient[first] * gap;
        }
        let normaliser = one / weights;
        let (deficit, normaliser) =
            (deficit * normaliser, normaliser * T::splat(1.0 / self.set_count as f32));

        let mut max_gradient = zero;
        for wire in 0..self.wire_count {
            let first = wire * stride;
            let fraction = gradient[first] * normaliser;
            let sensitivity = fraction * gradient[first] * (wires[first] - max_value + deficit);
            gradient[first] = fraction + smoothing * sensitivity;
            max_gradient = max_gradient + smoothing * sensitivity;
            for position in &mut gradient[first + 1..first + stride] {
                *position = *position * sensitivity;
            }
        }
        for wire in 0..self.wire_count {
            // Among tied wires the first counts as the best.
            let assigned = wires[wire * stride].select_if_less(max_value, zero, max_gradient);
            gradient[wire * stride] = gradient[wire * stride] - assigned;
            max_gradient = max_gradient - assigned;
        }
        max_value - deficit
    }
}
