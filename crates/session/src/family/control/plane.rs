//! Plots of a control problem on the plane of two of its state variables.

use std::f64::consts::PI;

use experiments::plot::{Grid, Plot};
use mdp_core::{AgentError, Dimension};

use self::Source::{CosineAndSine, Direct, Within};

const GRID_SIZE: [usize; 2] = [80, 60];

pub const SWING_UP: Plane = Plane {
    axes: [("angle from upright (rad)", Direct(0)), ("angular speed (rad/s)", Direct(1))],
    origin: &[0.0; 2],
};
pub const PENDULUM: Plane = Plane {
    axes: [("angle from upright (rad)", CosineAndSine(0)), ("angular speed (rad/s)", Direct(2))],
    origin: &[0.0; 3],
};
pub const CAR: Plane =
    Plane { axes: [("position", Direct(0)), ("speed (per step)", Direct(1))], origin: &[0.0; 2] };
pub const CART_POLE: Plane = Plane {
    axes: [("pole angle (rad)", Within(2, 0.21)), ("pole speed (rad/s)", Within(3, 2.0))],
    origin: &[0.0; 4],
};
pub const ACROBOT: Plane = Plane {
    axes: [("upper link's angle (rad)", CosineAndSine(0)), ("upper link's speed (rad/s)", Direct(4))],
    origin: &[0.0, 0.0, 1.0, 0.0, 0.0, 0.0],
};

/// Two state variables, each with its label.
pub struct Plane {
    axes: [(&'static str, Source); 2],
    /// An observation in which all other state variables are zero.
    origin: &'static [f64],
}

/// The location of a state variable in an observation.
#[derive(Clone, Copy)]
enum Source {
    /// At this index, over the range that its space declares.
    Direct(usize),
    /// At this index, over plus or minus this limit.
    Within(usize, f64),
    /// As its cosine at this index and its sine at the next.
    CosineAndSine(usize),
}

impl Source {
    fn read_value(self, observation: &[f64]) -> f64 {
        match self {
            Direct(index) | Within(index, _) => observation[index],
            CosineAndSine(index) => observation[index + 1].atan2(observation[index]),
        }
    }

    fn write_value(self, observation: &mut [f64], value: f64) {
        match self {
            Direct(index) | Within(index, _) => observation[index] = value,
            CosineAndSine(index) => (observation[index + 1], observation[index]) = value.sin_cos(),
        }
    }

    fn get_range(self, dimensions: &[Dimension]) -> [f64; 2] {
        match self {
            Direct(index) => [dimensions[index].low, dimensions[index].high],
            Within(_, limit) => [-limit, limit],
            CosineAndSine(_) => [-PI, PI],
        }
    }
}

impl Plane {
    /// The coordinates of `observation` in the plane.
    pub fn project_observation(&self, observation: &[f64]) -> (f64, f64) {
        self.axes.map(|(_, source)| source.read_value(observation)).into()
    }

    /// A heat map of `quantity`, which is blank wherever that fails.
    pub fn plot_map(
        &self,
        dimensions: &[Dimension],
        title: &str,
        label: &str,
        mut quantity: impl FnMut(&[f64]) -> Result<f64, AgentError>,
    ) -> Plot {
        let [(_, horizontal), (_, vertical)] = self.axes;
        let mut observation = self.origin.to_vec();
        let grid = Grid::sample(
            horizontal.get_range(dimensions),
            vertical.get_range(dimensions),
            GRID_SIZE,
            |x, y| {
                horizontal.write_value(&mut observation, x);
                vertical.write_value(&mut observation, y);
                quantity(&observation).unwrap_or(f64::NAN)
            },
        );
        let slice = if self.origin.len() > 3 { ", with the other state variables at 0" } else { "" };
        self.create_plot(format!("{title}{slice}")).heat_map(label, grid)
    }

    /// The `path` of one episode, broken where an angle wraps around.
    pub fn plot_trajectory(&self, dimensions: &[Dimension], path: &[(f64, f64)]) -> Plot {
        let [low, high] = self.axes[0].1.get_range(dimensions);
        path.chunk_by(|from, to| (to.0 - from.0).abs() < (high - low) / 2.0)
            .fold(self.create_plot("One greedy episode".into()), |plot, segment| {
                plot.line("path", segment.iter().copied())
            })
            .points("start", path.first().copied())
            .points("end", path.last().copied())
    }

    fn create_plot(&self, title: String) -> Plot {
        Plot::new(title, self.axes[0].0, self.axes[1].0)
    }
}
