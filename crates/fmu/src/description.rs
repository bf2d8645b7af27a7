//! What an FMU declares about itself.

use serde::Serialize;

/// The version of the standard that an FMU follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum FmiVersion {
    /// FMI 2.0.
    #[serde(rename = "2.0")]
    Two,
    /// FMI 3.0.
    #[serde(rename = "3.0")]
    Three,
}

/// The contents of `modelDescription.xml`, and the platforms that the FMU has binaries for.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ModelDescription {
    /// The version of the standard.
    pub fmi_version: FmiVersion,
    /// The name of the model.
    pub model_name: String,
    /// The stem of the library's file name, if the FMU supports co-simulation.
    pub co_simulation_identifier: Option<String>,
    /// The directories under `binaries/`.
    pub platforms: Vec<String>,
    /// The step size of the default experiment, in seconds.
    pub default_step_size: Option<f64>,
    /// The stop time of the default experiment, in seconds.
    pub default_stop_time: Option<f64>,
    /// The variables and their aliases, in the order of declaration.
    pub variables: Vec<Variable>,
    /// The GUID or instantiation token.
    #[serde(skip)]
    pub(crate) token: String,
}

/// A variable of the model.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Variable {
    /// Its name.
    pub name: String,
    /// `input`, `output`, `parameter`, `local` or another causality of the standard.
    pub causality: String,
    /// `continuous`, `discrete`, `tunable`, `fixed` or `constant`.
    pub variability: String,
    /// The type of its elements, or `None` for a string, a binary or a clock.
    #[serde(rename = "type")]
    pub scalar_type: Option<ScalarType>,
    /// The length of each dimension of an array. It is empty for a scalar.
    pub shape: Vec<usize>,
    /// Its unit.
    pub unit: Option<String>,
    /// Its declared minimum.
    pub min: Option<f64>,
    /// Its declared maximum.
    pub max: Option<f64>,
    /// Its start value, or those of an array's elements.
    pub start: Vec<f64>,
    /// The author's description.
    pub description: String,
    #[serde(skip)]
    pub(crate) value_reference: u32,
}

impl Variable {
    /// Whether it can be set before initialisation. Exactly those variables have a start value.
    pub(crate) fn is_initialisable(&self) -> bool {
        !self.start.is_empty() && self.variability != "constant" && self.causality != "structuralParameter"
    }

    /// Whether it can be set between steps.
    pub(crate) fn is_tunable(&self) -> bool {
        self.causality == "input" || self.causality == "parameter" && self.variability == "tunable"
    }
}

macro_rules! define_scalar_types {
    ($($name:ident: $native:ty,)*) => {
        /// A numeric type of FMI 3.0. FMI 2.0's `Real` is `Float64`, and its `Integer` is `Int32`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
        #[expect(missing_docs, reason = "the names are the standard's")]
        pub enum ScalarType { $($name,)* Boolean }

        impl ScalarType {
            pub(crate) fn from_name(name: &str) -> Option<Self> {
                match name {
                    $(stringify!($name) => Some(Self::$name),)*
                    "Boolean" => Some(Self::Boolean),
                    _ => None,
                }
            }

            /// Writes `values` in the C representation, rounded if the type is an integer.
            pub(crate) fn encode(self, version: FmiVersion, values: &[f64], bytes: &mut [u8]) {
                for (index, &value) in values.iter().enumerate() {
                    let value = match self {
                        Self::Float32 | Self::Float64 => value,
                        Self::Boolean => f64::from(value >= 0.5),
                        _ => value.round(),
                    };
                    match self.get_storage(version) {
                        $(Self::$name => bytes.as_chunks_mut().0[index] = (value as $native).to_ne_bytes(),)*
                        Self::Boolean => unreachable!("a Boolean is stored as an integer"),
                    }
                }
            }

            /// Reads `values` from the C representation.
            pub(crate) fn decode(self, version: FmiVersion, bytes: &[u8], values: &mut [f64]) {
                for (index, value) in values.iter_mut().enumerate() {
                    *value = match self.get_storage(version) {
                        $(Self::$name => <$native>::from_ne_bytes(bytes.as_chunks().0[index]) as f64,)*
                        Self::Boolean => unreachable!("a Boolean is stored as an integer"),
                    };
                }
            }

            fn get_storage(self, version: FmiVersion) -> Self {
                match (self, version) {
                    (Self::Boolean, FmiVersion::Two) => Self::Int32,
                    (Self::Boolean, FmiVersion::Three) => Self::UInt8,
                    _ => self,
                }
            }
        }
    };
}

define_scalar_types! {
    Float32: f32, Float64: f64, Int8: i8, UInt8: u8, Int16: i16, UInt16: u16, Int32: i32, UInt32: u32,
    Int64: i64, UInt64: u64,
}
