//! Parsed input files, shared between runs.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use files::{Loader, Manifest};

use crate::error::Result;

type Entry = (Arc<dyn Any + Send + Sync>, Manifest);

/// The result of each parse, with the files that it read, by key and result type.
#[derive(Default)]
pub(crate) struct InputCache(Mutex<HashMap<(String, TypeId), Entry>>);

impl InputCache {
    /// Returns the cached result for `key`, or calls `parse`. An error is not cached.
    pub fn get_or_parse<T: Any + Send + Sync>(
        &self,
        key: &str,
        parse: impl FnOnce(&Loader) -> Result<T>,
    ) -> Result<(Arc<T>, Manifest)> {
        // The lock is held while parsing, so that concurrent runs wait for one parse.
        let mut entries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (key.to_owned(), TypeId::of::<T>());
        if !entries.contains_key(&key) {
            let loader = Loader::default();
            entries.insert(key.clone(), (Arc::new(parse(&loader)?), loader.get_manifest()));
        }
        let (parsed, manifest) = entries[&key].clone();
        Ok((parsed.downcast().expect("the key includes the type"), manifest))
    }
}
