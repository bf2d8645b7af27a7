//! The interface between the online learners and a parametrised function.

/// A differentiable function of a vector of parameters `θ`. Inputs are scaled to about ±1.
///
/// ```
/// use approx_fn::Approximator;
///
/// /// `y = θ₀ + θ₁ x`.
/// struct Line { parameters: [f32; 2], input: f32, output: [f32; 1] }
///
/// impl Approximator for Line {
///     fn inputs(&self) -> usize { 1 }
///     fn outputs(&self) -> usize { 1 }
///     fn parameters(&self) -> &[f32] { &self.parameters }
///     fn parameters_mut(&mut self) -> &mut [f32] { &mut self.parameters }
///
///     fn forward(&mut self, input: &[f32]) -> &[f32] {
///         self.input = input[0];
///         self.output = [self.parameters[0] + self.parameters[1] * self.input];
///         &self.output
///     }
///
///     fn backward(&mut self, weights: &[f32], mut block: impl FnMut(usize, &[f32])) {
///         block(0, &[weights[0], weights[0] * self.input]);
///     }
/// }
///
/// let mut line = Line { parameters: [1.0, 2.0], input: 0.0, output: [0.0] };
/// assert_eq!(line.forward(&[3.0]), [7.0]);
/// ```
pub trait Approximator {
    /// The length of an input.
    fn inputs(&self) -> usize;

    /// The length of an output.
    fn outputs(&self) -> usize;

    /// The parameters `θ`.
    fn parameters(&self) -> &[f32];

    /// The parameters `θ`, mutably.
    fn parameters_mut(&mut self) -> &mut [f32];

    /// The outputs at `input`, which must have [`inputs`](Self::inputs) entries.
    fn forward(&mut self, input: &[f32]) -> &[f32];

    /// The gradient in `θ` of `weights · outputs`, at the last input given to
    /// [`forward`](Self::forward).
    ///
    /// `block` receives each nonzero block of the gradient with the index of its first parameter, so
    /// that the cost of a sparse function follows its active parameters. The partition into blocks
    /// must be fixed, and a call must pass each block at most once.
    fn backward(&mut self, weights: &[f32], block: impl FnMut(usize, &[f32]));
}
