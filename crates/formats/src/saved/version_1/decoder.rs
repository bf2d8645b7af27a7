//! Decoding postcard bytes by the schema.

use alloc::string::String;
use alloc::vec::Vec;

use serde::Deserialize;
use serde::de::Error as _;
use serde::de::value::Error;

use super::node::{Node, Result};
use super::schema::{Schema, Type};
use super::upgrade::upgrade_node;

/// The bytes that remain to be decoded.
pub struct Decoder<'de> {
    pub schema: &'de Schema,
    pub bytes: &'de [u8],
}

impl<'de> Decoder<'de> {
    /// Reads a value whose encoding postcard alone decides.
    pub fn read_primitive<T: Deserialize<'de>>(&mut self) -> Result<T> {
        let (value, rest) = postcard::take_from_bytes(self.bytes).map_err(Error::custom)?;
        self.bytes = rest;
        Ok(value)
    }

    /// Reads a value of type `stored`, and upgrades each part of it, the innermost first.
    pub fn read_node(&mut self, stored: &Type) -> Result<Node> {
        Ok(match stored {
            Type::Named(name, arguments) => self.read_named(name, arguments)?,
            Type::Tuple(elements) if elements.is_empty() => Node::Null,
            Type::Tuple(elements) => self.read_list(elements.iter())?,
            Type::Array(element, length) => self.read_list(core::iter::repeat_n(&**element, *length))?,
            Type::Struct(fields) => {
                let read_field = |(name, field): &(_, Type)| Ok((*name, self.read_node(field)?));
                Node::Struct(fields.iter().map(read_field).collect::<Result<_>>()?)
            }
            Type::Enum(variants) => {
                let index: usize = self.read_primitive()?;
                let (name, payload) = variants.get(index).ok_or_else(|| Error::custom("unknown variant"))?;
                Node::build_variant(name, self.read_node(payload)?)
            }
            Type::Unknown => return Err(Error::custom("the type did not exist in format version 1")),
        })
    }

    fn read_named(&mut self, name: &str, arguments: &[Type]) -> Result<Node> {
        Ok(match (name, arguments) {
            ("bool", _) => self.read_primitive::<bool>()?.into(),
            ("u8", _) => u64::from(self.read_primitive::<u8>()?).into(),
            ("u16" | "u32" | "u64" | "usize", _) => self.read_primitive::<u64>()?.into(),
            ("i8", _) => i64::from(self.read_primitive::<i8>()?).into(),
            ("i16" | "i32" | "i64" | "isize", _) => self.read_primitive::<i64>()?.into(),
            ("f32", _) => self.read_primitive::<f32>()?.into(),
            ("f64", _) => self.read_primitive::<f64>()?.into(),
            ("String", _) => self.read_primitive::<String>()?.into(),
            ("Option", [inner]) if self.read_primitive()? => self.read_node(inner)?,
            ("Option", _) => Node::Null,
            ("Vec", [element]) => {
                let length: usize = self.read_primitive()?;
                (length <= self.bytes.len()).ok_or_else(|| Error::custom("a length exceeds the data"))?;
                self.read_list(core::iter::repeat_n(element, length))?
            }
            _ => {
                let mut node =
                    self.read_node(&self.schema.instantiate(name, arguments).unwrap_or(Type::Unknown))?;
                upgrade_node(name, &mut node)?;
                node
            }
        })
    }

    fn read_list<'a>(&mut self, elements: impl Iterator<Item = &'a Type>) -> Result<Node> {
        elements.map(|element| self.read_node(element)).collect::<Result<Vec<_>>>().map(Node::List)
    }
}
