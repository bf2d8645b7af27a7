//! A value that may be right-censored.

/// The value of one metric in one run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    /// The value itself.
    Observed(f64),
    /// The run stopped at this many steps, episodes or seconds without reaching its goal.
    Censored(f64),
}

impl Outcome {
    /// The time at which a goal was `reached`, or else the `limit` at which the run stopped.
    pub fn new(reached: Option<f64>, limit: f64) -> Self {
        reached.map_or(Self::Censored(limit), Self::Observed)
    }

    /// The value, or the limit that it would have exceeded.
    pub fn value(self) -> f64 {
        let (Self::Observed(value) | Self::Censored(value)) = self;
        value
    }

    /// Whether the run never reached its goal.
    pub fn is_censored(self) -> bool {
        matches!(self, Self::Censored(_))
    }
}

impl From<f64> for Outcome {
    fn from(value: f64) -> Self {
        Self::Observed(value)
    }
}
