//! One numeric array in NumPy's `.npy` format.

use std::io::{self, Read};

use mdp_core::Cancellation;
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

use super::binary::read_elements;
use crate::input::{ParseResult, peek_bytes, reject};

/// Reads an array that is flat or has this `shape`, in row-major order. Its size is checked before
/// it is decompressed. `convert` returns `None` for a number that is not a valid index or flag.
pub(super) fn read_array<T: Copy + Default>(
    entry: impl Read,
    shape: &[usize],
    cancellation: &Cancellation,
    convert: impl Fn(f64) -> Option<T>,
) -> ParseResult<Vec<T>> {
    let (head, mut reader) = peek_bytes(entry, 512)?;
    if !has_plain_header(&head) {
        reject!("its header is not that of a plain array of a sensible size");
    }
    let header = NpyHeader::from_reader(&mut reader)?;
    let length = header.len();
    let expected_length: usize = shape.iter().product();
    if length != expected_length as u64 {
        reject!("it has {length} numbers, but should have {expected_length}");
    }
    let is_flat = header.shape().is_empty() || header.shape().contains(&length);
    if !is_flat && !header.shape().iter().copied().eq(shape.iter().map(|&side| side as u64)) {
        reject!("its shape is {:?}, but should be {shape:?}", header.shape());
    }
    let DType::Plain(element) = header.dtype() else { reject!("its type is not a real number") };
    let (reader, length) = (&mut reader as &mut dyn Read, length as usize);
    macro_rules! read_as {
        ($($kind:ident $size:literal $stored:ty),*) => {
            match (element.type_char(), element.size_field(), element.endianness()) {
                // A single-precision scalar, such as a discount of 0.9, stands for the decimal that it displays.
                (TypeChar::Float, 4, Endianness::Little) if length == 1 => read_elements(reader, 1, cancellation, |bytes| {
                    convert(f32::from_le_bytes(bytes).to_string().parse().ok()?)
                }),
                $((TypeChar::$kind, $size, Endianness::Big) => {
                    read_elements(reader, length, cancellation, |bytes| convert(<$stored>::from_be_bytes(bytes) as f64))
                }
                (TypeChar::$kind, $size, _) => {
                    read_elements(reader, length, cancellation, |bytes| convert(<$stored>::from_le_bytes(bytes) as f64))
                })*
                _ => reject!("its type {element} is not a real number of 64 bits or fewer, or is half precision"),
            }
        };
    }
    let numbers = read_as!(
        Float 8 f64, Float 4 f32, Int 8 i64, Int 4 i32, Int 2 i16, Int 1 i8,
        Uint 8 u64, Uint 4 u32, Uint 2 u16, Uint 1 u8, Bool 1 u8
    )?;
    // The archive verifies its checksum on reaching the end.
    if io::copy(&mut reader.take(1), &mut io::sink())? > 0 {
        reject!("it is longer than its header says");
    }
    if is_flat || header.order() == Order::C {
        return Ok(numbers);
    }
    let height = header.shape()[0] as usize;
    Ok((0..height).flat_map(|row| numbers[row..].iter().step_by(height).copied()).collect())
}

/// Whether the header is short and flat, with a shape whose product fits in 64 bits. The parser of
/// Python literals behind `npyz` sets no limits of its own.
fn has_plain_header(head: &[u8]) -> bool {
    let header = match *head {
        [_, _, _, _, _, _, 1, _, low, high, ref rest @ ..]
        | [_, _, _, _, _, _, 2 | 3, _, low, high, 0, 0, ref rest @ ..] => {
            rest.get(..usize::from(u16::from_le_bytes([low, high])))
        }
        _ => None,
    };
    header.is_some_and(|header| {
        let count = |symbols: &[u8]| header.iter().filter(|byte| symbols.contains(byte)).count();
        count(b"([{") <= 2 && count(b"0123456789") <= 19
    })
}
