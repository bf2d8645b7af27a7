//! Selecting a reader by the file's extension.

use std::path::Path;

/// What a file describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A finite model: `.csv`, `.tsv`, `.txt`, `.mdp`, `.pomdp`, `.npz` or `.umb`.
    Model,
    /// An occupancy map: `.yaml`, `.yml` or `.map`.
    Map,
    /// A travelling salesman problem: `.tsp` or `.atsp`.
    Tsplib,
}

impl Kind {
    /// Selects by the extension, in any letter case, and ignoring a final `.gz`, or `.xz` after `.umb`.
    pub fn of(path: impl AsRef<Path>) -> Option<Self> {
        match get_extension(path.as_ref()).as_str() {
            "csv" | "tsv" | "txt" | "mdp" | "pomdp" | "npz" | "umb" => Some(Self::Model),
            "yaml" | "yml" | "map" => Some(Self::Map),
            "tsp" | "atsp" => Some(Self::Tsplib),
            _ => None,
        }
    }
}

/// The extension before that of the compression, in lower case. It is empty if there is none.
pub(crate) fn get_extension(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let name = if name.ends_with(".umb.xz") { name.trim_suffix(".xz") } else { name.trim_suffix(".gz") };
    name.rsplit_once('.').map_or_default(|(_, extension)| extension.into())
}
