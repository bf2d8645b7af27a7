//! A directory of finished runs.
//!
//! `experiment.json` identifies the experiment, and is never rewritten. Each run is one file in
//! `runs/`, written atomically. Processes therefore need no lock to share a directory.
//!
//! Format 2 adds the provenance to `experiment.json` and a checksum to each run.

use std::borrow::Cow;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::directory::create_directory;
use crate::error::Error;
use crate::group::Run;
use crate::options::Provenance;
use crate::record::Record;
use crate::results::{OUTPUT_NAMES, Results};
use crate::variant::Variant;

const FORMAT: u64 = 2;
const HEADER_NAME: &str = "experiment.json";

/// The contents of `experiment.json`.
#[derive(Serialize, Deserialize)]
struct Header {
    format: u64,
    #[serde(default)]
    provenance: Provenance,
    specification: Value,
}

/// The `specification` in the header of an experiment.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Design {
    pub seed: u64,
    pub runs: usize,
    pub variants: Vec<Variant>,
}

impl Design {
    /// Run `index` of every variant has the same seed.
    pub fn derive_seed(&self, index: RunIndex) -> u64 {
        mdp_core::Stream::Run(index.run as u64).seed(self.seed)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct RunIndex {
    pub variant: usize,
    pub run: usize,
}

/// The contents of `runs/VARIANT-RUN.json`.
#[derive(Serialize, Deserialize)]
struct StoredRun<'a> {
    format: u64,
    variant: Cow<'a, Variant>,
    seed: u64,
    record: Cow<'a, Result<Record, String>>,
    checksum: Option<String>,
}

pub(crate) struct Store {
    directory: PathBuf,
    header: Header,
}

impl Store {
    /// Opens `directory` if it is new, or was created for the same `specification` and `provenance`.
    pub fn claim(directory: &Path, specification: Value, provenance: &Provenance) -> Result<Self, Error> {
        let reject = |reason: String| Err(Error::Occupied { path: directory.into(), reason });
        if directory.is_file() {
            return reject("is a file".into());
        }
        let expected = Header { format: FORMAT, provenance: provenance.clone(), specification };
        let path = directory.join(HEADER_NAME);

        // Outputs are checked before the header, because a concurrent shard writes the header first.
        let existing = OUTPUT_NAMES.into_iter().chain(["runs"]).find(|name| directory.join(name).exists());
        if !path.exists() {
            if let Some(name) = existing {
                return reject(format!("already holds `{name}`, but no `{HEADER_NAME}`"));
            }
            create_directory(directory)?;
            files::create_new(&path, &serde_json::to_vec_pretty(&expected).expect("a header is valid JSON"))?;
        }
        let store = Self::open(directory)?;
        if let Some(reason) = describe_conflict(&store.header, &expected) {
            return reject(reason);
        }
        create_directory(&directory.join("runs"))?;
        Ok(store)
    }

    fn open(directory: &Path) -> Result<Self, Error> {
        let reason = match serde_json::from_slice::<Header>(&read_or_empty(&directory.join(HEADER_NAME))?) {
            Ok(header @ Header { format: 1..=FORMAT, .. }) => {
                return Ok(Self { directory: directory.into(), header });
            }
            Ok(Header { format, .. }) => {
                format!("is in format {format}, but this version reads formats 1 to {FORMAT}")
            }
            Err(_) => format!("holds an `{HEADER_NAME}` that is damaged or not from an experiment"),
        };
        Err(Error::Occupied { path: directory.into(), reason })
    }

    /// Returns `None` if the run is missing or damaged. Its seed gives the same run again.
    pub fn load_run(&self, design: &Design, index: RunIndex) -> Result<Option<Run>, Error> {
        let path = self.build_path(index);
        let Ok(stored) = serde_json::from_slice::<StoredRun<'_>>(&read_or_empty(&path)?) else {
            return Ok(None);
        };
        let predates_checksums = self.header.format == 1 && stored.format == 1;
        if !predates_checksums && stored.checksum != Some(self.compute_checksum(&stored)) {
            return Ok(None);
        }
        if *stored.variant != design.variants[index.variant] || stored.seed != design.derive_seed(index) {
            return Err(Error::Occupied { path, reason: "is a run of a different specification".into() });
        }
        Ok(Some(Run { seed: stored.seed, record: stored.record.into_owned() }))
    }

    pub fn save_run(&self, design: &Design, index: RunIndex, run: &Run) -> Result<(), Error> {
        let mut stored = StoredRun {
            format: FORMAT,
            variant: Cow::Borrowed(&design.variants[index.variant]),
            seed: run.seed,
            record: Cow::Borrowed(&run.record),
            checksum: None,
        };
        stored.checksum = Some(self.compute_checksum(&stored));
        Ok(files::write_with(self.build_path(index), |writer| Ok(serde_json::to_writer(writer, &stored)?))?)
    }

    /// Covers the provenance too, so that a run copied from other inputs or code counts as damaged.
    fn compute_checksum(&self, run: &StoredRun<'_>) -> String {
        let Provenance { algorithm_revision, manifest } = &self.header.provenance;
        let hashes: Vec<&String> = manifest.inputs.iter().map(|input| &input.hash).collect();
        let contents = (algorithm_revision, hashes, &run.variant, run.seed, &run.record);
        files::compute_hash(&serde_json::to_vec(&contents).expect("a run is valid JSON"))
    }

    fn build_path(&self, index: RunIndex) -> PathBuf {
        self.directory.join(format!("runs/{}-{}.json", index.variant, index.run))
    }
}

/// The directory of an experiment, opened for reading without its cases.
pub struct StoredExperiment {
    store: Store,
    design: Design,
}

impl StoredExperiment {
    /// Opens what [`Experiment::run_in`](crate::Experiment::run_in) wrote, in any format.
    pub fn open(directory: impl AsRef<Path>) -> Result<Self, Error> {
        let store = Store::open(directory.as_ref())?;
        match Design::deserialize(&store.header.specification) {
            Ok(design) => Ok(Self { store, design }),
            Err(_) => Err(Error::Occupied { path: store.directory, reason: "holds no experiment".into() }),
        }
    }

    /// The version of the stored format.
    pub fn format(&self) -> u64 {
        self.store.header.format
    }

    /// Reads every run, and fails if one is missing or damaged.
    pub fn load_results(&self, title: &str) -> Result<Results, Error> {
        let mut runs = Vec::new();
        for variant in 0..self.design.variants.len() {
            for run in 0..self.design.runs {
                let index = RunIndex { variant, run };
                runs.push(self.store.load_run(&self.design, index)?.ok_or_else(|| Error::Occupied {
                    path: self.store.build_path(index),
                    reason: "is missing or damaged, so the stored experiment is incomplete".into(),
                })?);
            }
        }
        Ok(Results::new(title, self.design.variants.clone(), runs))
    }
}

/// A missing file reads as empty, which is not valid JSON.
fn read_or_empty(path: &Path) -> Result<Vec<u8>, files::Error> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        contents => contents.map_err(files::Error::add_path(path)),
    }
}

/// Describes why runs stored under `stored` cannot be used for `expected`.
fn describe_conflict(stored: &Header, expected: &Header) -> Option<String> {
    let (old, new) = (&stored.provenance, &expected.provenance);
    if old.algorithm_revision != new.algorithm_revision {
        return Some("holds runs of another revision of the algorithms".into());
    }
    let mut inputs = old.manifest.inputs.iter().zip(&new.manifest.inputs);
    if let Some((_, input)) = inputs.find(|(old, new)| old.hash != new.hash) {
        return Some(format!("holds runs for other contents of `{}`", input.path.display()));
    }
    if let Some(difference) = describe_difference("", &stored.specification, &expected.specification) {
        return Some(format!("belongs to a different specification ({difference})"));
    }
    (!old.manifest.has_same_contents(&new.manifest)).then(|| "holds runs for other input files".into())
}

/// Describes the first value below `key` in which two JSON trees differ.
fn describe_difference(key: &str, old: &Value, new: &Value) -> Option<String> {
    match (old, new) {
        (Value::Object(old_fields), Value::Object(new_fields)) => {
            (new_fields.keys().chain(old_fields.keys()))
                .find_map(|key| describe_difference(key, &old[key], &new[key]))
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            old.iter().zip(new).find_map(|(old, new)| describe_difference(key, old, new))
        }
        (Value::Array(old), Value::Array(new)) => {
            Some(format!("`{key}` had {} entries and now has {}", old.len(), new.len()))
        }
        _ => (old != new).then(|| format!("`{key}` was {old} and is now {new}")),
    }
}
