//! The fixed-size start of an envelope, which is the same in every version.
//!
//! | Bytes | Content, little-endian |
//! |---|---|
//! | 8 | `qlambda` and a zero byte |
//! | 4 | The format version |
//! | 8 | The length of the body |
//! | 4 | The CRC-32 of the body |
//!
//! The body follows: the kind and then the value, as two CBOR items (RFC 8949).

use alloc::vec::Vec;

use super::error::Error;

/// The format version that is written, and the newest that can be read.
pub const VERSION: u32 = 2;

const MAGIC: [u8; 8] = *b"qlambda\0";

pub struct Header {
    version: u32,
    pub body_length: u64,
    checksum: u32,
}

impl Header {
    pub const SIZE: usize = 24;

    /// The header of `body` in the current version.
    pub fn describe_body(body: &[u8]) -> Self {
        Self { version: VERSION, body_length: body.len() as u64, checksum: crc32fast::hash(body) }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let Self { version, body_length, checksum } = self;
        [&MAGIC[..], &version.to_le_bytes(), &body_length.to_le_bytes(), &checksum.to_le_bytes()].concat()
    }

    /// Returns the header of `bytes` and what follows it.
    pub fn parse(bytes: &[u8]) -> Result<(Self, &[u8]), Error> {
        let mismatch = if MAGIC.starts_with(bytes) { Error::Truncated } else { Error::Foreign };
        let rest = bytes.strip_prefix(&MAGIC).ok_or(mismatch)?;
        let (&version, rest) = rest.split_first_chunk().ok_or(Error::Truncated)?;
        let version = u32::from_le_bytes(version);
        (1..=VERSION).contains(&version).ok_or(Error::Version(version))?;
        let (&body_length, rest) = rest.split_first_chunk().ok_or(Error::Truncated)?;
        let (&checksum, body) = rest.split_first_chunk().ok_or(Error::Truncated)?;
        Ok((
            Self {
                version,
                body_length: u64::from_le_bytes(body_length),
                checksum: u32::from_le_bytes(checksum),
            },
            body,
        ))
    }

    /// Checks the length and the checksum of an envelope, and returns its version and its body.
    pub fn verify(bytes: &[u8]) -> Result<(u32, &[u8]), Error> {
        let (header, body) = Self::parse(bytes)?;
        if (body.len() as u64) < header.body_length {
            return Err(Error::Truncated);
        }
        if body.len() as u64 > header.body_length || crc32fast::hash(body) != header.checksum {
            return Err(Error::Altered);
        }
        Ok((header.version, body))
    }
}
