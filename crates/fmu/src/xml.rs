//! The parser of `modelDescription.xml`.

use std::collections::HashMap;

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use crate::description::{FmiVersion, ModelDescription, ScalarType, Variable};

type Attributes = HashMap<String, String>;

/// An element under `ModelVariables` or `TypeDefinitions`, with what its children add.
struct Declaration {
    type_name: String,
    attributes: Attributes,
    dimensions: Vec<Attributes>,
    aliases: Vec<String>,
}

/// The elements that matter, before their attributes are interpreted.
#[derive(Default)]
struct Document {
    /// The root element and its children, by name.
    sections: HashMap<String, Attributes>,
    current_section: String,
    types: Vec<Declaration>,
    variables: Vec<Declaration>,
}

/// Parses `text`. The error is a message without the file's name.
pub fn parse_description(text: &str, platforms: Vec<String>) -> Result<ModelDescription, String> {
    let mut reader = Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let mut document = Document::default();
    let mut depth = 0_usize;
    loop {
        let result = match reader.read_event() {
            Ok(Event::Start(element)) => {
                depth += 1;
                document.add_element(&element, depth)
            }
            Ok(Event::End(_)) => {
                depth = depth.saturating_sub(1);
                Ok(())
            }
            Ok(Event::Eof) if depth > 0 => return Err("the document ends inside an element".into()),
            Ok(Event::Eof) => return document.into_description(platforms),
            other => other.map(drop),
        };
        result.map_err(|error| {
            let preceding = text.bytes().take(reader.buffer_position() as usize);
            format!("line {}: {error}", preceding.filter(|&byte| byte == b'\n').count() + 1)
        })?;
    }
}

impl Document {
    fn add_element(&mut self, element: &BytesStart, depth: usize) -> quick_xml::Result<()> {
        let name = element.name().0.to_owned();
        let mut attributes = Attributes::new();
        for attribute in element.attributes().with_checks(false) {
            let attribute = attribute?;
            attributes
                .insert(attribute.key.0.into(), attribute.normalized_value(XmlVersion::Implicit1_0)?.into());
        }
        if depth <= 2 {
            self.current_section.clone_from(&name);
            self.sections.insert(name, attributes);
            return Ok(());
        }
        let declarations = match self.current_section.as_str() {
            "ModelVariables" => &mut self.variables,
            "TypeDefinitions" => &mut self.types,
            _ => return Ok(()),
        };
        match (depth, declarations.last_mut(), name.as_str()) {
            (3, ..) => {
                declarations.push(Declaration {
                    type_name: name,
                    attributes,
                    dimensions: vec![],
                    aliases: vec![],
                });
            }
            (4, Some(parent), "Dimension") => parent.dimensions.push(attributes),
            (4, Some(parent), "Alias") => parent.aliases.extend(attributes.remove("name")),
            // FMI 2.0 states the type, the unit and the range in a child element.
            (4, Some(parent), "Real" | "Integer" | "Boolean" | "Enumeration" | "String") => {
                parent.type_name = name;
                parent.attributes.extend(attributes);
            }
            _ => {}
        }
        Ok(())
    }

    fn into_description(self, platforms: Vec<String>) -> Result<ModelDescription, String> {
        let get_attribute = |section: &str, name: &str| self.sections.get(section)?.get(name).cloned();
        let version = get_attribute("fmiModelDescription", "fmiVersion").ok_or("`fmiVersion` is missing")?;
        let (fmi_version, token_name) = match version.split('.').next() {
            Some("2") => (FmiVersion::Two, "guid"),
            Some("3") => (FmiVersion::Three, "instantiationToken"),
            _ => return Err(format!("`fmiVersion` is {version:?}, but must be 2.0 or 3.0")),
        };
        let types = index_by(&self.types, "name");
        let by_reference = index_by(&self.variables, "valueReference");
        let mut variables = Vec::new();
        for declaration in &self.variables {
            let variable = declaration.build_variable(fmi_version, &types, &by_reference)?;
            variables.push(variable.clone());
            variables.extend(
                declaration.aliases.iter().map(|name| Variable { name: name.clone(), ..variable.clone() }),
            );
        }
        let get_default = |name| get_attribute("DefaultExperiment", name)?.trim().parse().ok();
        Ok(ModelDescription {
            fmi_version,
            model_name: get_attribute("fmiModelDescription", "modelName").unwrap_or_default(),
            co_simulation_identifier: get_attribute("CoSimulation", "modelIdentifier"),
            platforms,
            default_step_size: get_default("stepSize"),
            default_stop_time: get_default("stopTime"),
            variables,
            token: get_attribute("fmiModelDescription", token_name).unwrap_or_default(),
        })
    }
}

fn index_by<'a>(declarations: &'a [Declaration], key: &str) -> HashMap<&'a str, &'a Declaration> {
    declarations
        .iter()
        .filter_map(|declaration| Some((declaration.get_attribute(key)?, declaration)))
        .collect()
}

impl Declaration {
    fn get_attribute(&self, name: &str) -> Option<&str> {
        self.attributes.get(name).map(String::as_str)
    }

    fn build_variable(
        &self,
        version: FmiVersion,
        types: &HashMap<&str, &Self>,
        by_reference: &HashMap<&str, &Self>,
    ) -> Result<Variable, String> {
        let name = self.get_attribute("name").ok_or("a variable has no `name`")?;
        let reject = |attribute: &str| format!("variable {name:?} has no valid `{attribute}`");
        let declared_type = self.get_attribute("declaredType").and_then(|name| types.get(name));
        let get_inherited = |key| self.get_attribute(key).or_else(|| declared_type?.get_attribute(key));
        let scalar_type = match (self.type_name.as_str(), version) {
            ("Real", _) => Some(ScalarType::Float64),
            ("Integer" | "Enumeration", FmiVersion::Two) => Some(ScalarType::Int32),
            ("Enumeration", FmiVersion::Three) => Some(ScalarType::Int64),
            (other, _) => ScalarType::from_name(other),
        };
        // A dimension is a constant, or refers to the variable whose start value it is.
        let parse_length = |dimension: &Attributes| match dimension.get("valueReference") {
            Some(reference) => {
                by_reference.get(reference.as_str())?.get_attribute("start")?.trim().parse().ok()
            }
            None => dimension.get("start")?.trim().parse().ok(),
        };
        let parse_start = |text: &str| match text {
            "true" => Some(1.0),
            "false" => Some(0.0),
            _ => text.parse().ok(),
        };
        let is_float = matches!(scalar_type, Some(ScalarType::Float32 | ScalarType::Float64));
        let causality = self.get_attribute("causality").unwrap_or("local");
        let default_variability = match causality {
            "parameter" | "structuralParameter" | "calculatedParameter" => "fixed",
            _ if is_float => "continuous",
            _ => "discrete",
        };
        let reference = self.get_attribute("valueReference").and_then(|text| text.trim().parse().ok());
        Ok(Variable {
            name: name.into(),
            causality: causality.into(),
            variability: self.get_attribute("variability").unwrap_or(default_variability).into(),
            scalar_type,
            shape: self
                .dimensions
                .iter()
                .map(parse_length)
                .collect::<Option<_>>()
                .ok_or_else(|| reject("Dimension"))?,
            unit: get_inherited("unit").filter(|unit| !unit.is_empty()).map(String::from),
            min: get_inherited("min").and_then(|text| text.trim().parse().ok()),
            max: get_inherited("max").and_then(|text| text.trim().parse().ok()),
            start: self
                .get_attribute("start")
                .unwrap_or("")
                .split_whitespace()
                .filter_map(parse_start)
                .collect(),
            description: self.get_attribute("description").unwrap_or_default().into(),
            value_reference: reference.ok_or_else(|| reject("valueReference"))?,
        })
    }
}
