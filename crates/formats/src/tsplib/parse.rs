//! The keys and sections of a TSPLIB file.

use mdp_core::Cancellation;

use super::instance::{Instance, Node};
use super::layout;
use super::metric::Metric;
use crate::input::{self, ParseResult, Quoted, reject};

const MAX_CITY_COUNT: usize = 1_000_000;
const MAX_EXPLICIT_CITY_COUNT: usize = 10_000;
/// The maximum magnitude of a number, which keeps every distance finite.
const MAX_MAGNITUDE: f64 = 1e100;

#[derive(Clone, Copy, Default, PartialEq)]
enum Section {
    #[default]
    None,
    Coordinates,
    Display,
    Weights,
    FixedEdges,
    Ignored,
    End,
}

/// The contents parsed so far. Keys and sections may come in any order.
#[derive(Default)]
struct ParserState {
    section: Section,
    name: String,
    city_count: Option<usize>,
    weight_type: Option<String>,
    weight_format: Option<String>,
    /// The number of coordinates of each city.
    axis_count: Option<usize>,
    coordinates: Vec<Node>,
    display: Vec<Node>,
    weights: Vec<f64>,
}

pub(super) fn parse_instance(text: &str, cancellation: &Cancellation) -> ParseResult<Instance> {
    let mut state = ParserState::default();
    for (line_number, line) in input::split_lines(text) {
        cancellation.check()?;
        let is_data = line.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first));
        if is_data { state.parse_data(line) } else { state.parse_key(line) }
            .map_err(|error| error.at_line(line_number))?;
        if state.section == Section::End {
            break;
        }
    }
    state.build_instance()
}

impl ParserState {
    fn parse_key(&mut self, line: &str) -> ParseResult<()> {
        let is_separator = |symbol: char| symbol == ':' || symbol.is_whitespace();
        let (key, value) = line.split_once(is_separator).unwrap_or((line, ""));
        let value = value.trim_start_matches(is_separator);
        let word = value.split_whitespace().next().unwrap_or_default().to_uppercase();
        self.section = match key.to_uppercase().as_str() {
            "NODE_COORD_SECTION" => Section::Coordinates,
            "DISPLAY_DATA_SECTION" => Section::Display,
            "EDGE_WEIGHT_SECTION" => Section::Weights,
            "FIXED_EDGES_SECTION" => Section::FixedEdges,
            "TOUR_SECTION" => Section::Ignored,
            "EOF" => Section::End,
            "COMMENT" => return Ok(()),
            key => return self.parse_specification(key, value, word),
        };
        if value.is_empty() { Ok(()) } else { self.parse_data(value) }
    }

    fn parse_specification(&mut self, key: &str, value: &str, word: String) -> ParseResult<()> {
        match key {
            "NAME" => self.name = value.to_owned(),
            "TYPE" if word == "TSP" || word == "ATSP" => {}
            "TYPE" => reject!("the TYPE is {}, but only TSP and ATSP can be read", Quoted(value)),
            "DIMENSION" => self.city_count = Some(input::parse_size("the DIMENSION", value, MAX_CITY_COUNT)?),
            "EDGE_WEIGHT_TYPE" if word == "EXPLICIT" => self.weight_type = Some(word),
            "EDGE_WEIGHT_TYPE" => self.weight_type = Some(Metric::from_name(&word).map(|_| word)?),
            "EDGE_WEIGHT_FORMAT" => self.weight_format = Some(word),
            "NODE_COORD_TYPE" | "DISPLAY_DATA_TYPE" | "CAPACITY" => {}
            _ if key.starts_with('#') => {}
            _ => reject!("{} is not a key or section of a TSP or ATSP file", Quoted(key)),
        }
        if self.weight_type.as_deref() == Some("EXPLICIT") && self.city_count > Some(MAX_EXPLICIT_CITY_COUNT)
        {
            reject!("the DIMENSION is above the limit of {MAX_EXPLICIT_CITY_COUNT} for EXPLICIT weights");
        }
        Ok(())
    }

    fn parse_data(&mut self, line: &str) -> ParseResult<()> {
        match self.section {
            Section::Coordinates => {
                let (node, axis_count) = parse_node(line)?;
                if *self.axis_count.get_or_insert(axis_count) != axis_count {
                    reject!("this city has {axis_count} coordinates, unlike the first");
                }
                self.coordinates.push(node);
            }
            Section::Display => self.display.push(parse_node(line)?.0),
            Section::Weights => {
                for field in line.split_whitespace() {
                    self.weights.push(parse_number(field)?);
                }
            }
            Section::FixedEdges if line != "-1" => {
                reject!("FIXED_EDGES_SECTION (edges that a tour must use) is not supported")
            }
            Section::None => reject!("there are numbers before any section, such as NODE_COORD_SECTION"),
            Section::FixedEdges | Section::Ignored | Section::End => {}
        }
        Ok(())
    }

    fn build_instance(self) -> ParseResult<Instance> {
        let Some(city_count) = self.city_count else { reject!("the DIMENSION is missing") };
        let Some(weight_type) = self.weight_type else { reject!("the EDGE_WEIGHT_TYPE is missing") };
        if weight_type == "EXPLICIT" {
            let Some(format) = self.weight_format else { reject!("the EDGE_WEIGHT_FORMAT is missing") };
            let matrix = layout::build_matrix(&format, city_count, self.weights)?;
            let nodes = if self.display.is_empty() { self.coordinates } else { self.display };
            let nodes = if nodes.is_empty() { nodes } else { sort_nodes(nodes, city_count)? };
            return Ok(Instance::from_matrix(self.name, nodes, city_count, matrix));
        }
        let (metric, axis_count) = Metric::from_name(&weight_type)?;
        if self.axis_count.is_some_and(|actual_count| actual_count != axis_count) {
            reject!("{weight_type} needs {axis_count} coordinates for each city");
        }
        Ok(Instance::from_coordinates(self.name, sort_nodes(self.coordinates, city_count)?, metric))
    }
}

/// Parses a city's line. Also returns its number of coordinates.
fn parse_node(line: &str) -> ParseResult<(Node, usize)> {
    let fields: Vec<&str> = line.split_whitespace().take(5).collect();
    let (Ok(city), 3 | 4) = (fields[0].parse(), fields.len()) else {
        reject!("expected a city's number and its coordinates, but found {}", Quoted(line));
    };
    let mut position = [0.0; 3];
    for (coordinate, field) in position.iter_mut().zip(&fields[1..]) {
        *coordinate = parse_number(field)?;
    }
    Ok((Node { number: city, position }, fields.len() - 1))
}

fn parse_number(field: &str) -> ParseResult<f64> {
    match field.parse::<f64>() {
        Ok(number) if number.abs() <= MAX_MAGNITUDE => Ok(number),
        _ => reject!("{} is not a number within ±{MAX_MAGNITUDE:e}", Quoted(field)),
    }
}

fn sort_nodes(mut nodes: Vec<Node>, city_count: usize) -> ParseResult<Vec<Node>> {
    nodes.sort_by_key(|node| node.number);
    if let Some([node, _]) = nodes.array_windows().find(|[first, second]| first.number == second.number) {
        reject!("city {} is listed twice", node.number);
    }
    if nodes.len() != city_count {
        reject!("{} cities have coordinates, but the DIMENSION is {city_count}", nodes.len());
    }
    Ok(nodes)
}
