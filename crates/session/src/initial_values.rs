//! The setting `initial_values`: the path of a saved run, or of a table of values.

use std::sync::Arc;

use formats::saved;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::setup::Setup;

const TABLE_EXTENSIONS: [&str; 3] = [".csv", ".tsv", ".txt"];

#[derive(Default, Serialize, Deserialize)]
struct InitialValuesSetting {
    initial_values: Option<String>,
}

/// Reads the saved run that the setting names. The path of a table is left in `setup` for the family.
pub(crate) fn load_initial_run(setup: &mut Setup) -> Result<Option<Arc<Vec<u8>>>> {
    if !setup.resolver.is_given("initial_values") {
        return Ok(None);
    }
    let Some(path) = setup.resolve("", InitialValuesSetting::default())?.initial_values else {
        return Ok(None);
    };
    let name = path.to_lowercase();
    if TABLE_EXTENSIONS.iter().any(|extension| name.trim_suffix(".gz").ends_with(extension)) {
        setup.initial_table = Some(path);
        return Ok(None);
    }
    let bytes = setup.read_input(&path, |loader| {
        saved::read(&path, loader).map_err(|error| {
            Error::input(format!("{error}; `initial_values` takes a saved run or a `.csv` table"))
        })
    })?;
    Ok(Some(bytes))
}
