//! A model in compressed sparse row form, as `numpy.savez` writes it.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use files::Loader;
use mdp_core::finite::{Arrays, Rewards, format_name_list};
use mdp_core::{Cancellation, Note};
use zip::ZipArchive;

use super::npy::read_array;
use super::parsed::{MAX_TRANSITIONS, ParsedModel, check_discount};
use super::terminal_names::{TerminalName, classify_terminal_name};
use crate::input::{ParseError, ParseResult, Quoted, reject};

const MAX_BYTES: u64 = 8 << 30;

pub(super) fn read_model(
    path: &Path,
    loader: &Loader,
    cancellation: &Cancellation,
) -> ParseResult<ParsedModel> {
    // A zip archive needs random access, so it is opened beside the loader, which only hashes it. Holding
    // it in memory instead would double the peak.
    loader.read_with(path, MAX_BYTES, |_| read_archive(File::open(path)?, cancellation))?
}

fn read_archive(file: File, cancellation: &Cancellation) -> ParseResult<ParsedModel> {
    let zip = ZipArchive::new(BufReader::new(file));
    let zip = zip.map_err(|error| ParseError::new(format_args!("not a NumPy archive: {error}")))?;
    let unread_names = (0..zip.len())
        .filter_map(|index| Some(zip.name_for_index(index)?.ok()?.strip_suffix(".npy")?.to_owned()))
        .collect();
    let mut archive = Archive { zip, unread_names, cancellation };

    let state_count = archive.read_array("n_states", &[1], convert_to_index)?[0] as usize;
    let action_count = archive.read_array("n_actions", &[1], convert_to_index)?[0] as usize;
    let row_count = state_count.saturating_mul(action_count);
    if !(1..=MAX_TRANSITIONS).contains(&row_count) {
        reject!(
            "{state_count} states × {action_count} actions must be from 1 to the limit of {MAX_TRANSITIONS}"
        );
    }
    let offsets = archive.read_array("indptr", &[row_count + 1], convert_to_index)?;
    let transition_count = offsets[row_count] as usize;
    if transition_count > MAX_TRANSITIONS {
        reject!("{transition_count} transitions are above the limit of {MAX_TRANSITIONS}");
    }
    let successors = archive.read_array("indices", &[transition_count], convert_to_index)?;
    let probabilities = archive.read_array("probs", &[transition_count], Some)?;
    let rewards = Rewards::PerChoice(archive.read_array("rewards", &[state_count, action_count], Some)?);
    let discount = match ["gamma", "discount"]
        .into_iter()
        .find(|name| archive.unread_names.iter().any(|known| known == name))
    {
        Some(name) => Some(check_discount(archive.read_array(name, &[1], Some)?[0])?),
        None => None,
    };
    let mut notes = Vec::new();
    let mut arrays = Arrays::new(state_count, action_count, offsets, successors, probabilities, rewards);
    arrays.terminal = archive.read_terminal_flags(transition_count, &mut notes)?;
    if !archive.unread_names.is_empty() {
        notes.push(Note::new(
            "ignored_arrays",
            format!("ignored arrays: {}", format_name_list(archive.unread_names)),
        ));
    }
    Ok(ParsedModel { arrays, discount, notes })
}

#[inline]
fn convert_to_index(number: f64) -> Option<u32> {
    Some(number as u32).filter(|&index| f64::from(index) == number)
}

struct Archive<'a> {
    zip: ZipArchive<BufReader<File>>,
    unread_names: Vec<String>,
    cancellation: &'a Cancellation,
}

impl Archive<'_> {
    fn read_array<T: Copy + Default>(
        &mut self,
        name: &str,
        shape: &[usize],
        convert: impl Fn(f64) -> Option<T>,
    ) -> ParseResult<Vec<T>> {
        let Some(index) = self.unread_names.iter().position(|known| known == name) else {
            reject!(
                "the array `{name}` is missing; a model has `indptr`, `indices`, `probs`, `rewards`, `n_states`, \
                 `n_actions` and optionally `gamma` and `terminal`"
            );
        };
        self.unread_names.remove(index);
        let entry = self.zip.by_name(&format!("{name}.npy")).map_err(ParseError::new);
        entry
            .and_then(|entry| read_array(entry, shape, self.cancellation, convert))
            .map_err(|error| error.add_context(format_args!("cannot read the array {}", Quoted(name))))
    }

    /// Reads `terminal`, or else the one array whose name is a synonym. It has a flag for each transition.
    fn read_terminal_flags(
        &mut self,
        transition_count: usize,
        notes: &mut Vec<Note>,
    ) -> ParseResult<Vec<bool>> {
        let mut names = self.unread_names.clone();
        if names.iter().any(|name| name == "terminal") {
            names = vec!["terminal".into()];
        }
        names.retain(|name| classify_terminal_name(name) == Some(TerminalName::Synonym));
        let name = match &names[..] {
            [] => return Ok(Vec::new()),
            [name] => name,
            _ => reject!(
                "the arrays {} all mark termination; name one of them `terminal`",
                format_name_list(names)
            ),
        };
        let convert_to_flag =
            |number| convert_to_index(number).filter(|&flag| flag <= 1).map(|flag| flag == 1);
        let flags = self.read_array(name, &[transition_count], convert_to_flag).map_err(|error| {
            error.add_context("termination needs one Boolean for each transition, in the order of `probs`")
        })?;
        if name != "terminal" {
            notes.push(Note::new(
                "terminal_column",
                format!("the array {} is read as `terminal`", Quoted(name)),
            ));
        }
        Ok(flags)
    }
}
