//! Values that a Rust program saved under a kind of its own.
//!
//! Only the requested type tells their layout. The program's own types are read by position, as
//! postcard reads them. A library type within them is recognised by its name, and read by the schema.

use core::any::type_name;

use serde::de::value::{Error, MapAccessDeserializer, MapDeserializer};
use serde::de::{
    DeserializeSeed, Deserializer, EnumAccess, Error as _, IntoDeserializer, MapAccess, SeqAccess,
    VariantAccess, Visitor,
};

use super::decoder::Decoder;
use super::node::{Node, Result};
use super::schema::Type;
use super::upgrade::upgrade_node;

impl<'de> Decoder<'de> {
    /// Reads the value that `seed` asks for.
    pub fn read_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        let stored = self.schema.find_rust_type(type_name::<S::Value>()).unwrap_or(Type::Unknown);
        if stored.is_known() {
            return seed.deserialize(self.read_node(&stored)?);
        }
        if let Type::Named(name, arguments) = &stored
            && let Some(Type::Struct(fields)) = self.schema.instantiate(name, arguments)
            && let [(first_field, _), other_fields @ ..] = &fields[..]
            && let other_fields = Type::Struct(other_fields.into())
            && other_fields.is_known()
        {
            let access = GenericStruct { decoder: self, name, first_field, other_fields, upgraded: None };
            return seed.deserialize(MapAccessDeserializer::new(access));
        }
        seed.deserialize(self)
    }
}

/// A library struct whose first field holds a user's type, such as the states of a `Learner<Hashed<S>>`.
struct GenericStruct<'a, 'de> {
    decoder: &'a mut Decoder<'de>,
    name: &'a str,
    first_field: &'static str,
    other_fields: Type,
    /// The other fields, once the first has been read.
    upgraded: Option<MapDeserializer<'de, alloc::vec::IntoIter<(&'static str, Node)>, Error>>,
}

impl<'de> MapAccess<'de> for GenericStruct<'_, 'de> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        match &mut self.upgraded {
            Some(fields) => fields.next_key_seed(seed),
            None => seed.deserialize(Node::from(self.first_field)).map(Some),
        }
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        if let Some(fields) = &mut self.upgraded {
            return fields.next_value_seed(seed);
        }
        let value = self.decoder.read_seed(seed)?;
        let mut node = self.decoder.read_node(&self.other_fields)?;
        upgrade_node(self.name, &mut node)?;
        self.upgraded = Some(MapDeserializer::new(core::mem::take(node.get_fields()?).into_iter()));
        Ok(value)
    }
}

macro_rules! deserialize_primitives {
    ($($method:ident => $visit:ident,)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            visitor.$visit(self.read_primitive()?)
        }
    )*};
}

impl<'de> Deserializer<'de> for &mut Decoder<'de> {
    type Error = Error;

    deserialize_primitives! {
        deserialize_bool => visit_bool, deserialize_char => visit_char,
        deserialize_u8 => visit_u8, deserialize_u16 => visit_u16, deserialize_u32 => visit_u32,
        deserialize_u64 => visit_u64, deserialize_u128 => visit_u128,
        deserialize_i8 => visit_i8, deserialize_i16 => visit_i16, deserialize_i32 => visit_i32,
        deserialize_i64 => visit_i64, deserialize_i128 => visit_i128,
        deserialize_f32 => visit_f32, deserialize_f64 => visit_f64,
        deserialize_str => visit_borrowed_str, deserialize_string => visit_borrowed_str,
        deserialize_bytes => visit_borrowed_bytes, deserialize_byte_buf => visit_borrowed_bytes,
    }

    serde::forward_to_deserialize_any! { identifier ignored_any }

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value> {
        Err(Error::custom("format version 1 stores no field names"))
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.read_primitive()? { visitor.visit_some(self) } else { visitor.visit_none() }
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        self.deserialize_tuple(1, visitor)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let length = self.read_primitive()?;
        self.deserialize_tuple(length, visitor)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value> {
        visitor.visit_seq(Elements { decoder: self, remaining: length })
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        length: usize,
        visitor: V,
    ) -> Result<V::Value> {
        self.deserialize_tuple(length, visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let remaining = self.read_primitive()?;
        visitor.visit_map(Elements { decoder: self, remaining })
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, fields: &[&str], visitor: V) -> Result<V::Value> {
        self.deserialize_tuple(fields.len(), visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value> {
        visitor.visit_enum(self)
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

/// The elements of a sequence, or the entries of a map.
struct Elements<'a, 'de> {
    decoder: &'a mut Decoder<'de>,
    remaining: usize,
}

impl<'de> SeqAccess<'de> for Elements<'_, 'de> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let Some(remaining) = self.remaining.checked_sub(1) else { return Ok(None) };
        self.remaining = remaining;
        self.decoder.read_seed(seed).map(Some)
    }
}

impl<'de> MapAccess<'de> for Elements<'_, 'de> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.next_element_seed(seed)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        self.decoder.read_seed(seed)
    }
}

impl<'de> EnumAccess<'de> for &mut Decoder<'de> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self)> {
        let index: u32 = self.read_primitive()?;
        Ok((seed.deserialize(IntoDeserializer::<Error>::into_deserializer(index))?, self))
    }
}

impl<'de> VariantAccess<'de> for &mut Decoder<'de> {
    type Error = Error;

    fn unit_variant(self) -> Result {
        Ok(())
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value> {
        self.read_seed(seed)
    }

    fn tuple_variant<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value> {
        self.deserialize_tuple(length, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, fields: &[&str], visitor: V) -> Result<V::Value> {
        self.deserialize_tuple(fields.len(), visitor)
    }
}
