//! Arrays of fixed-size binary elements.

use std::io::Read;

use mdp_core::Cancellation;

use crate::input::{ParseError, ParseResult, reject};

/// Reads `count` elements of `SIZE` bytes. `decode` returns `None` for one that is out of range.
pub(super) fn read_elements<const SIZE: usize, T: Default>(
    reader: &mut dyn Read,
    count: usize,
    cancellation: &Cancellation,
    decode: impl Fn([u8; SIZE]) -> Option<T>,
) -> ParseResult<Vec<T>> {
    const BLOCK_LENGTH: usize = 1 << 13;
    let mut elements = Vec::new();
    elements.try_reserve_exact(count).map_err(ParseError::new)?;
    let mut buffer = vec![[0; SIZE]; BLOCK_LENGTH.min(count)];
    while elements.len() < count {
        cancellation.check()?;
        let block = &mut buffer[..BLOCK_LENGTH.min(count - elements.len())];
        reader.read_exact(block.as_flattened_mut())?;
        let mut is_valid = true;
        elements.extend(block.iter().map(|&bytes| {
            let element = decode(bytes);
            is_valid &= element.is_some();
            element.unwrap_or_default()
        }));
        if !is_valid {
            reject!("it holds a number that is negative, fractional or too large");
        }
    }
    Ok(elements)
}
