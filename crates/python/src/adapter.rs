//! What Python adds to a session: the Gymnasium spaces, and the use of masks and wrappers.

use mdp_core::{Legal, Space};
use pyo3::prelude::*;
use serde::{Deserialize, Serialize};
use session::{AdvisedAction, Spaces};

use crate::codec::{Encoding, SpaceCodec};
use crate::convert::{Object, session_error, value_error};
use crate::layout::Layout;

/// The codecs of an agent's two spaces.
#[derive(Clone)]
pub struct Codecs {
    pub observation: SpaceCodec,
    pub action: SpaceCodec,
}

impl Codecs {
    /// The codecs for a new tabular or neural learner.
    pub fn new(observation: Layout, action: Layout, is_tabular: bool) -> PyResult<Self> {
        let encodings = if is_tabular {
            (Encoding::Index, Encoding::Index)
        } else {
            (Encoding::ObservationVector, Encoding::select_for_actions(&action))
        };
        Self::with_encodings(observation, action, encodings)
    }

    /// The codecs of other layouts under the same encodings, if they encode the same members alike.
    pub fn replace_layouts(&self, observation: Layout, action: Layout) -> Option<Self> {
        let other = Self::with_encodings(observation, action, self.get_encodings()).ok()?;
        (self.observation.is_equivalent(&other.observation) && self.action.is_equivalent(&other.action))
            .then_some(other)
    }

    /// The codecs whose members are those of the learner's own `spaces`.
    pub fn from_spaces(spaces: &Spaces) -> PyResult<Self> {
        Ok(Self {
            observation: SpaceCodec::from_space(
                "observation_space",
                &spaces.observation,
                Encoding::ObservationVector,
            )?,
            action: SpaceCodec::from_space("action_space", &spaces.action, Encoding::ActionVector)?,
        })
    }

    fn with_encodings(
        observation: Layout,
        action: Layout,
        encodings: (Encoding, Encoding),
    ) -> PyResult<Self> {
        Ok(Self {
            observation: SpaceCodec::new("observation_space", observation, encodings.0)?,
            action: SpaceCodec::new("action_space", action, encodings.1)?,
        })
    }

    fn get_encodings(&self) -> (Encoding, Encoding) {
        (self.observation.get_encoding(), self.action.get_encoding())
    }

    /// Both layouts, in the form of `qlambda._spaces.Layout`.
    pub fn describe_layouts<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        Ok(pythonize::pythonize(py, &[self.observation.get_layout(), self.action.get_layout()])?)
    }

    pub fn is_tabular(&self) -> bool {
        self.observation.get_encoding() == Encoding::Index
    }

    /// The spaces that the learner sees.
    pub fn build_spaces(&self) -> Spaces {
        Spaces { observation: self.observation.build_space(), action: self.action.build_space() }
    }

    /// Converts what `qlambda._adviser.Adviser.advise` returns.
    pub fn read_advice(&self, advice: Option<(Object<'_>, f64)>) -> PyResult<Option<AdvisedAction>> {
        let Some((value, weight)) = advice else { return Ok(None) };
        let mut action = Vec::new();
        self.action.encode("advice", &value, &mut action)?;
        Ok(Some(AdvisedAction { action, weight }))
    }

    /// The indices of the actions that `mask` allows, or `None` without a mask.
    pub fn read_mask(&self, name: &str, mask: Option<&Object<'_>>) -> PyResult<Option<Vec<usize>>> {
        mask.map(|mask| self.action.read_mask(name, mask)).transpose()
    }
}

/// The conversions between Python and one session or policy. It is stored as the session's attachment.
#[derive(Clone)]
pub struct Adapter {
    pub codecs: Codecs,
    pub options: AdapterOptions,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(default)]
pub struct AdapterOptions {
    /// Whether the agent learned under action masks throughout. `None` before the first transition.
    pub is_masked: Option<bool>,
    /// Whether the agent learns from the observations that a `NormalizeObservation` wrapper receives.
    pub inverts_normalization: bool,
    /// The fields of `qlambda._normalization.Statistics`.
    pub statistics: Option<serde_json::Value>,
}

impl Default for AdapterOptions {
    fn default() -> Self {
        Self { is_masked: None, inverts_normalization: true, statistics: None }
    }
}

#[derive(Serialize, Deserialize)]
struct Attachment {
    observation_layout: Layout,
    action_layout: Layout,
    options: AdapterOptions,
}

impl Adapter {
    /// Decodes an `attachment` for a learner in `spaces`. That of a session of the command is empty.
    pub fn decode(attachment: &[u8], spaces: &Spaces) -> PyResult<Self> {
        let plain = Codecs::from_spaces(spaces)?;
        if attachment.is_empty() {
            return Ok(Self { codecs: plain, options: AdapterOptions::default() });
        }
        let Attachment { observation_layout, action_layout, options } =
            cbor4ii::serde::from_slice(attachment).map_err(value_error)?;
        let codecs = Codecs::with_encodings(observation_layout, action_layout, plain.get_encodings())?;
        let get_sizes = |spaces: &Spaces| {
            [&spaces.observation, &spaces.action].map(|space| match space {
                Space::Discrete(count) => *count,
                Space::Continuous(dimensions) => dimensions.len(),
                Space::Opaque => 0,
            })
        };
        if get_sizes(&codecs.build_spaces()) != get_sizes(spaces) {
            return Err(value_error("the saved spaces do not match the saved learner"));
        }
        Ok(Self { codecs, options })
    }

    pub fn encode(&self) -> PyResult<Vec<u8>> {
        let attachment = Attachment {
            observation_layout: self.codecs.observation.get_layout().clone(),
            action_layout: self.codecs.action.get_layout().clone(),
            options: self.options.clone(),
        };
        cbor4ii::serde::to_vec(Vec::new(), &attachment).map_err(value_error)
    }

    /// The indices of the actions that `mask` allows. An agent that learned under masks needs one.
    pub fn read_required_mask(&self, mask: Option<&Object<'_>>) -> PyResult<Option<Vec<usize>>> {
        if mask.is_none() && self.options.is_masked == Some(true) {
            return Err(value_error(
                "the agent learned under action masks and has no values for illegal actions, so `mask` is required",
            ));
        }
        self.codecs.read_mask("mask", mask)
    }

    /// The greedy action of `session` for `observation`, or a batch of actions for a batch.
    /// `encoded` is scratch space.
    pub fn predict<'py>(
        &self,
        session: &mut session::Session,
        observation: &Object<'py>,
        mask: Option<&Object<'py>>,
        encoded: &mut Vec<f64>,
    ) -> PyResult<Object<'py>> {
        let Codecs { observation: observation_codec, action: action_codec } = &self.codecs;
        let py = observation.py();
        let single_error = match observation_codec.encode("observation", observation, encoded) {
            Ok(false) => {
                let legal = self.read_required_mask(mask)?;
                return action_codec
                    .decode(py, session.predict(encoded, to_legal(&legal)).map_err(session_error)?);
            }
            Ok(true) => None,
            Err(error) => Some(error),
        };
        let rows = observation_codec.get_layout().split_batch(observation).unwrap_or_default();
        let is_batch = match rows.first() {
            Some(row) => observation_codec.get_layout().read("observation", row, encoded).is_ok(),
            None => observation.len().is_ok_and(|length| length == 0),
        };
        if let Some(error) = single_error.filter(|_| !is_batch) {
            return Err(error);
        }
        let masks: Option<Vec<_>> =
            mask.map(|masks| masks.try_iter()?.collect::<PyResult<_>>()).transpose()?;
        if let Some(masks) = masks.as_ref().filter(|masks| masks.len() != rows.len()) {
            let (length, expected) = (masks.len(), rows.len());
            return Err(value_error(format_args!("`mask` has {length} rows, but the batch has {expected}")));
        }
        let mut components = Vec::new();
        for (index, row) in rows.iter().enumerate() {
            py.check_signals()?;
            observation_codec.encode("observation", row, encoded)?;
            let legal = self.read_required_mask(masks.as_ref().map(|masks| &masks[index]))?;
            let action = session.predict(encoded, to_legal(&legal)).map_err(session_error)?;
            action_codec.append_components(action, &mut components);
        }
        action_codec.build_batch(py, &components, rows.len())
    }
}

pub fn to_legal(actions: &Option<Vec<usize>>) -> Legal<'_> {
    actions.as_deref().map_or(Legal::All, Legal::Only)
}
