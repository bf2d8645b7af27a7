//! The binary entries: little-endian arrays without headers.

use std::io::Read;

use mdp_core::Cancellation;

use super::index::ValueType;
use crate::input::{ParseResult, Quoted, read_all, reject};
use crate::model::binary::read_elements;

/// Larger numerators and denominators overflow double precision.
const MAX_RATIONAL_BITS: usize = 2048;

/// One file of the archive.
pub(super) struct Entry<'a> {
    pub reader: &'a mut dyn Read,
    pub byte_count: u64,
    pub cancellation: &'a Cancellation,
}

impl Entry<'_> {
    /// Reads `count` indices below `limit`.
    pub(super) fn read_indices(self, count: usize, limit: usize) -> ParseResult<Vec<u32>> {
        self.read_words(count, |word| (word < limit as u64).then_some(word as u32))
    }

    /// Reads `count` indices of 32 bits below `limit`.
    pub(super) fn read_short_indices(self, count: usize, limit: usize) -> ParseResult<Vec<u32>> {
        self.read_array(count, |bytes| {
            Some(u32::from_le_bytes(bytes)).filter(|&index| (index as usize) < limit)
        })
    }

    pub(super) fn read_bytes(self, max_count: usize) -> ParseResult<Vec<u8>> {
        if self.byte_count > max_count as u64 {
            reject!("it has {} bytes, above the limit of {max_count}", self.byte_count);
        }
        read_all(self.reader, self.cancellation)
    }

    /// Reads the offsets of `count` consecutive ranges that cover `0..total`.
    pub(super) fn read_offsets(self, count: usize, total: usize) -> ParseResult<Vec<u32>> {
        let offsets = self.read_indices(count + 1, total + 1)?;
        if offsets[0] != 0 || !offsets.is_sorted() || offsets[count] as usize != total {
            reject!("the offsets must increase from 0 to {total}");
        }
        Ok(offsets)
    }

    /// Reads a set of `count` bits, and returns the indices of those that are set.
    pub(super) fn read_bit_set(self, count: usize) -> ParseResult<Vec<u32>> {
        let words = self.read_words(count.div_ceil(64), Some)?;
        Ok((0..count as u32).filter(|&index| words[index as usize / 64] >> (index % 64) & 1 == 1).collect())
    }

    pub(super) fn read_numbers(self, count: usize, value_type: &ValueType) -> ParseResult<Vec<f64>> {
        match (value_type.name.as_str(), value_type.size) {
            ("double", None | Some(64)) => self.read_words(count, |word| Some(f64::from_bits(word))),
            ("rational", size)
                if let bits @ 128..=MAX_RATIONAL_BITS = size.unwrap_or(128)
                    && bits % 128 == 0 =>
            {
                let words = self.read_words(count * (bits / 64), Some)?;
                Ok(words.chunks(bits / 64).map(convert_rational).collect())
            }
            (name, _) => reject!(
                "its type is {}, but must be `double`, or `rational` of at most {MAX_RATIONAL_BITS} bits",
                Quoted(name)
            ),
        }
    }

    fn read_words<T: Default>(self, count: usize, decode: impl Fn(u64) -> Option<T>) -> ParseResult<Vec<T>> {
        self.read_array(count, |bytes| decode(u64::from_le_bytes(bytes)))
    }

    fn read_array<const SIZE: usize, T: Default>(
        self,
        count: usize,
        decode: impl Fn([u8; SIZE]) -> Option<T>,
    ) -> ParseResult<Vec<T>> {
        let expected = SIZE as u64 * count as u64;
        if self.byte_count != expected {
            reject!("it has {} bytes, but `index.json` implies {expected}", self.byte_count);
        }
        read_elements(self.reader, count, self.cancellation, decode)
    }
}

/// Divides a numerator in two's complement by an unsigned denominator, each least significant word first.
fn convert_rational(words: &[u64]) -> f64 {
    let (numerator, denominator) = words.split_at(words.len() / 2);
    let convert = |words: &[u64], mask: u64| {
        words.iter().rfold(0.0, |high, word| high * 2_f64.powi(64) + (word ^ mask) as f64)
    };
    let is_negative = numerator[numerator.len() - 1].cast_signed() < 0;
    let numerator = if is_negative { -(convert(numerator, u64::MAX) + 1.0) } else { convert(numerator, 0) };
    numerator / convert(denominator, 0)
}
