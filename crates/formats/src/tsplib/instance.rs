//! Cities and their distances.

use mdp_core::Note;

use super::metric::Metric;

/// The approximate number of distances that [`is_rounding_destructive`] computes.
const SAMPLE_BUDGET: usize = 1 << 20;

/// Cities, indexed from 0 in the order of their numbers in the file, and the distances between them.
#[derive(Clone, Debug, PartialEq)]
pub struct Instance {
    name: String,
    /// Empty if the file gives no coordinates.
    nodes: Vec<Node>,
    distances: Distances,
    notes: Vec<Note>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Node {
    pub number: usize,
    pub position: [f64; 3],
}

#[derive(Clone, Debug, PartialEq)]
enum Distances {
    Computed { metric: Metric, is_rounded: bool },
    Explicit { city_count: usize, matrix: Vec<f64> },
}

impl Instance {
    pub(super) fn from_matrix(name: String, nodes: Vec<Node>, city_count: usize, matrix: Vec<f64>) -> Self {
        Self { name, nodes, distances: Distances::Explicit { city_count, matrix }, notes: Vec::new() }
    }

    pub(super) fn from_coordinates(name: String, nodes: Vec<Node>, metric: Metric) -> Self {
        let mut notes = Vec::new();
        let is_rounded = !is_rounding_destructive(&nodes, metric);
        if !is_rounded {
            let message =
                "many cities are less than 1 apart, so distances are not rounded to integers as in TSPLIB";
            notes.push(Note::new("distances_not_rounded", message));
        }
        let has_invalid_minutes =
            |node: &&Node| node.position.iter().any(|degrees| degrees.fract().abs() > 0.605);
        if metric == Metric::Geographical
            && let Some(Node { number, .. }) = nodes.iter().find(has_invalid_minutes)
        {
            let message = format!(
                "GEO coordinates are read as degrees.minutes, not decimal degrees, and city {number} has more than \
                 60 minutes"
            );
            notes.push(Note::new("invalid_geo_minutes", message));
        }
        Self { name, nodes, distances: Distances::Computed { metric, is_rounded }, notes }
    }

    /// Returns the file's `NAME`, or an empty string.
    pub fn get_name(&self) -> &str {
        &self.name
    }

    /// Returns the facts that qualify the distances.
    pub fn get_notes(&self) -> &[Note] {
        &self.notes
    }

    /// Returns the number of cities.
    pub fn get_city_count(&self) -> usize {
        match self.distances {
            Distances::Computed { .. } => self.nodes.len(),
            Distances::Explicit { city_count, .. } => city_count,
        }
    }

    /// Returns the file's number for the index `city`, which is usually `city + 1`.
    pub fn get_city_number(&self, city: usize) -> usize {
        self.nodes.get(city).map_or(city + 1, |node| node.number)
    }

    /// Returns the length of an edge, which is 0 from a city to itself.
    ///
    /// It is rounded as TSPLIB prescribes, unless a quarter of the cities are less than 1 from another.
    ///
    /// # Panics
    ///
    /// If either city does not exist.
    #[inline]
    pub fn get_distance(&self, from: usize, to: usize) -> f64 {
        match &self.distances {
            Distances::Computed { .. } if from == to => 0.0,
            Distances::Computed { metric, is_rounded } => {
                let distance = metric.compute_distance(self.nodes[from].position, self.nodes[to].position);
                if *is_rounded { metric.round_distance(distance) } else { distance }
            }
            Distances::Explicit { city_count, matrix } => matrix[from * city_count..][..*city_count][to],
        }
    }

    /// Whether every edge has the same length in both directions.
    pub fn is_symmetric(&self) -> bool {
        let is_symmetric_edge = |from, to| self.get_distance(from, to) == self.get_distance(to, from);
        matches!(self.distances, Distances::Computed { .. })
            || (0..self.get_city_count()).all(|from| (0..from).all(|to| is_symmetric_edge(from, to)))
    }

    /// Returns the positions at which to plot the cities, if the file gives any. For `GEO` they are
    /// `[longitude, latitude]`.
    pub fn list_positions(&self) -> Option<Vec<[f64; 2]>> {
        let is_geographical =
            matches!(self.distances, Distances::Computed { metric: Metric::Geographical, .. });
        let project =
            |&Node { position: [x, y, _], .. }: &Node| if is_geographical { [y, x] } else { [x, y] };
        (!self.nodes.is_empty()).then(|| self.nodes.iter().map(project).collect())
    }
}

/// Whether at least a quarter of the cities are less than 1 from a city at another position. Integer
/// distances could then not distinguish good tours from bad ones. Large instances are sampled.
fn is_rounding_destructive(nodes: &[Node], metric: Metric) -> bool {
    // Integer coordinates are written for integer distances, whatever the metric.
    if nodes.iter().flat_map(|node| node.position).all(|coordinate| coordinate.fract() == 0.0) {
        return false;
    }
    let sample_size = (SAMPLE_BUDGET / nodes.len()).max(5);
    let sample = nodes.iter().step_by(nodes.len().div_ceil(sample_size));
    let has_close_neighbour = |node: &&Node| {
        let is_close = |other: &Node| metric.compute_distance(node.position, other.position) < 1.0;
        nodes.iter().any(|other| is_close(other) && other.position != node.position)
    };
    4 * sample.clone().filter(has_close_neighbour).count() >= sample.len()
}
