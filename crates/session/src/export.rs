//! The file formats of exported policies.

use std::path::{Path, PathBuf};

use agents::Action;
use export::{CSource, Program, SignalNames};
use formats::saved;

use crate::error::{Error, Result};
use crate::learner::{ControlPolicy, TypedPolicy};

/// The kind of a saved policy is `continuous` or `discrete`, a space, and one of these.
const NETWORK: &str = "controller";
const PROCESS: &str = "process controller";
const TILES: &str = "tile controller";

/// Extensions of other programs' formats. A file in qlambda's binary format must not have one.
const FOREIGN_EXTENSIONS: &str = "c h cc cpp cxx hpp ino rs py ipynb m slx mo js st so dll a o wasm fmu \
    onnx ort pt pth pb tflite keras h5 hdf5 safetensors pkl pickle joblib npy npz mat \
    csv tsv txt json jsonl toml yaml yml xml html md xls xlsx ods parquet mdp pomdp umb tsp atsp map \
    svg png jpg jpeg pgm bmp pdf zip gz xz tar";

/// Fails if `path` has the extension of another format than that of qlambda's saved files.
pub fn check_saved_extension(path: &Path) -> Result<()> {
    let extension = get_extension(path);
    if is_foreign_extension(&extension) {
        return Err(Error::Unsupported(format!(
            "cannot write `{}`: the content would be in qlambda's own format, not `.{extension}`; \
             use `.qlambda` for a session and `.policy` for a policy",
            path.display()
        )));
    }
    Ok(())
}

/// The path and content of each file of an export.
pub type ExportFiles = Vec<(PathBuf, Vec<u8>)>;

/// The files that export `policy` to `path`, in the format that its extension names.
pub(crate) fn encode_policy(
    policy: Option<&TypedPolicy>,
    names: SignalNames,
    path: &Path,
) -> Result<ExportFiles> {
    match policy {
        Some(TypedPolicy::Continuous(policy)) => encode_controller(policy, "continuous", names, path),
        Some(TypedPolicy::Discrete(policy)) => encode_controller(policy, "discrete", names, path),
        Some(TypedPolicy::Tabular(_)) | None => Err(Error::Unsupported(
            "only the policies of neural-q, online-tiles, online-mlp and linear-sarsa can be exported".into(),
        )),
    }
}

/// The exported policy in the saved file `bytes`, or `None` if the file has another kind.
pub(crate) fn decode_policy(bytes: &[u8]) -> Result<Option<TypedPolicy>, saved::Error> {
    let kind = saved::kind(bytes)?;
    Ok(match kind.split_once(' ') {
        Some(("continuous", form)) => decode_controller(form, kind, bytes)?.map(TypedPolicy::Continuous),
        Some(("discrete", form)) => decode_controller(form, kind, bytes)?.map(TypedPolicy::Discrete),
        _ => None,
    })
}

fn decode_controller<A: Action>(
    form: &str,
    kind: &str,
    bytes: &[u8],
) -> Result<Option<ControlPolicy<A>>, saved::Error> {
    Ok(Some(match form {
        NETWORK => ControlPolicy::Network(saved::from_library_bytes(kind, bytes)?),
        PROCESS => ControlPolicy::Process(saved::from_library_bytes(kind, bytes)?),
        TILES => ControlPolicy::Tiles(saved::from_library_bytes(kind, bytes)?),
        _ => return Ok(None),
    }))
}

fn encode_controller<A: Action>(
    policy: &ControlPolicy<A>,
    action_kind: &str,
    names: SignalNames,
    path: &Path,
) -> Result<ExportFiles> {
    let build_program = || {
        let program = match policy {
            ControlPolicy::Network(controller) => Program::from_controller(controller, names),
            ControlPolicy::Process(controller) => Program::from_process(controller, names),
            ControlPolicy::Tiles(controller) => Program::from_controller(controller, names),
        };
        program.map_err(Error::output)
    };
    let encode_saved = || match policy {
        ControlPolicy::Network(controller) => {
            saved::to_bytes(&format!("{action_kind} {NETWORK}"), controller)
        }
        ControlPolicy::Process(controller) => {
            saved::to_bytes(&format!("{action_kind} {PROCESS}"), controller)
        }
        ControlPolicy::Tiles(controller) => saved::to_bytes(&format!("{action_kind} {TILES}"), controller),
    };
    match get_extension(path).as_str() {
        "c" => {
            let stem = path.file_stem().unwrap_or_default().to_string_lossy();
            let CSource { source, header } = build_program()?.format_c(&stem).map_err(Error::input)?;
            let header_path = path.with_extension("h");
            check_generated_header(&header_path)?;
            Ok(vec![(path.into(), source.into()), (header_path, header.into())])
        }
        "onnx" => Ok(vec![(path.into(), build_program()?.encode_onnx())]),
        extension if is_foreign_extension(extension) => Err(Error::Unsupported(format!(
            "cannot write `{}`: a controller is exported as `.c` (with its `.h`), `.onnx` or `.policy`, not `.{extension}`",
            path.display()
        ))),
        _ => Ok(vec![(path.into(), encode_saved().map_err(Error::output)?)]),
    }
}

/// The user did not name the header, so only one from an earlier export may be replaced.
fn check_generated_header(path: &Path) -> Result<()> {
    let is_generated = || {
        files::Loader::default()
            .read_text(path, 1 << 24)
            .is_ok_and(|text| text.starts_with(CSource::SIGNATURE))
    };
    if path.is_file() && !is_generated() {
        return Err(Error::Unsupported(format!(
            "cannot write `{}`: it exists, and qlambda did not generate it",
            path.display()
        )));
    }
    Ok(())
}

fn is_foreign_extension(extension: &str) -> bool {
    FOREIGN_EXTENSIONS.split(' ').any(|foreign| foreign == extension)
}

/// In lower case, and empty if there is none.
pub(crate) fn get_extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}
