//! A versioned envelope for anything saved: an agent, an environment, a policy.
//!
//! Any serialisable value can be stored, under a *kind* that names what it is. Fields are stored by
//! name, and floats keep every bit. A file that is truncated, altered, newer, of another format or of
//! another kind is rejected. A file of an earlier version is migrated as it is read.
//!
//! ```
//! use formats::saved;
//!
//! let bytes = saved::to_bytes("gains", &[0.1, -0.0])?;
//! assert_eq!(saved::from_bytes::<[f64; 2]>("gains", &bytes)?, [0.1, -0.0]);
//! assert!(saved::from_bytes::<[f64; 2]>("policy", &bytes).is_err());
//! # Ok::<(), saved::Error>(())
//! ```

mod error;
#[cfg(feature = "std")]
mod file;
mod header;
mod version_1;

use alloc::vec::Vec;

use cbor4ii::core::utils::SliceReader;
use cbor4ii::serde::Deserializer;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use self::error::Error;
#[cfg(feature = "std")]
pub use self::file::{FileError, load, read, save};
use self::header::Header;
pub use self::header::VERSION;

/// Wraps `value` in an envelope that is labelled `kind`.
pub fn to_bytes<T: Serialize + ?Sized>(kind: &str, value: &T) -> Result<Vec<u8>, Error> {
    let bytes = cbor4ii::serde::to_vec(Vec::from([0; Header::SIZE]), &kind).map_err(Error::from_encoding)?;
    let mut bytes = cbor4ii::serde::to_vec(bytes, &value).map_err(Error::from_encoding)?;
    let (header, body) = bytes.split_at_mut(Header::SIZE);
    header.copy_from_slice(&Header::describe_body(body).to_bytes());
    Ok(bytes)
}

/// Takes the value out of an envelope, which must be labelled `kind`.
pub fn from_bytes<T: DeserializeOwned>(kind: &str, bytes: &[u8]) -> Result<T, Error> {
    decode(kind, bytes, version_1::read_any_value)
}

/// As [`from_bytes`], for a session or another value that consists of qlambda's own types alone.
/// It generates half as much code.
pub fn from_library_bytes<T: DeserializeOwned>(kind: &str, bytes: &[u8]) -> Result<T, Error> {
    decode(kind, bytes, version_1::read_library_value)
}

fn decode<T: DeserializeOwned>(
    kind: &str,
    bytes: &[u8],
    migrate: fn(&[u8]) -> Result<T, serde::de::value::Error>,
) -> Result<T, Error> {
    let (version, body) = Header::verify(bytes)?;
    let found = read_kind(version, body)?;
    if found != kind {
        return Err(Error::Kind { expected: kind.into(), found: found.into() });
    }
    if version == 1 {
        return migrate(body).map_err(Error::from_encoding);
    }
    let mut deserializer = Deserializer::new(SliceReader::new(body));
    <&str>::deserialize(&mut deserializer)
        .and_then(|_| T::deserialize(&mut deserializer))
        .map_err(Error::from_cbor)
}

/// The label of an envelope, for a program that can read several kinds.
pub fn kind(bytes: &[u8]) -> Result<&str, Error> {
    let (version, body) = Header::verify(bytes)?;
    read_kind(version, body)
}

fn read_kind(version: u32, body: &[u8]) -> Result<&str, Error> {
    match version {
        1 => version_1::read_kind(body).map_err(Error::from_encoding),
        _ => cbor4ii::serde::from_slice(body).map_err(Error::from_cbor),
    }
}

#[cfg(test)]
mod tests {
    use core::assert_matches;

    use mdp_core::Stream;
    use rand::RngExt;

    use super::*;

    #[test]
    fn floats_and_seeds_keep_every_bit() {
        let mut generator = Stream::Agent.generator(0);
        let mut floats: Vec<f64> = (0..100_000).map(|_| f64::from_bits(generator.random())).collect();
        floats.extend([-0.0, 5e-324]);
        let bytes = to_bytes("numbers", &(&floats, 9_007_199_254_740_993_u64)).unwrap();
        let (loaded, seed): (Vec<f64>, u64) = from_bytes("numbers", &bytes).unwrap();
        assert!(loaded.iter().map(|float| float.to_bits()).eq(floats.iter().map(|float| float.to_bits())));
        assert_eq!(seed, 9_007_199_254_740_993);
    }

    #[test]
    fn every_truncation_and_every_flipped_bit_is_rejected() {
        let bytes = to_bytes("gains", &[1.0, 2.0]).unwrap();
        for length in 0..bytes.len() {
            assert_eq!(kind(&bytes[..length]), Err(Error::Truncated));
        }
        for bit in 0..bytes.len() * 8 {
            let mut altered = bytes.clone();
            altered[bit / 8] ^= 1 << (bit % 8);
            assert!(kind(&altered).is_err(), "bit {bit}");
        }
        assert_eq!(kind(&[&bytes[..], b"\n"].concat()), Err(Error::Altered));
    }

    #[test]
    fn other_formats_versions_kinds_and_types_have_distinct_errors() {
        let mut bytes = to_bytes("gains", &[1.0, 2.0]).unwrap();
        assert_eq!(kind(b"state,action"), Err(Error::Foreign));
        assert_matches!(from_bytes::<[f64; 2]>("policy", &bytes), Err(Error::Kind { .. }));
        assert_matches!(from_bytes::<f64>("gains", &bytes), Err(Error::Encoding(_)));
        bytes[8] = 3;
        assert_eq!(kind(&bytes), Err(Error::Version(3)));
    }

    #[test]
    fn fields_can_be_added_and_reordered() {
        #[derive(Serialize)]
        struct Earlier {
            proportional: f64,
            integral: f64,
        }
        #[derive(Debug, PartialEq, Deserialize)]
        struct Later {
            #[serde(default)]
            derivative: f64,
            integral: f64,
            proportional: f64,
        }
        let bytes = to_bytes("gains", &Earlier { proportional: 1.0, integral: 2.0 }).unwrap();
        assert_eq!(
            from_bytes("gains", &bytes),
            Ok(Later { derivative: 0.0, integral: 2.0, proportional: 1.0 })
        );
    }
}
