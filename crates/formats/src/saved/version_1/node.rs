//! A decoded value with named fields, which the upgrades edit and any type can be deserialised from.

use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;

use serde::de::value::{Error, MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{DeserializeOwned, Deserializer, Error as _, IntoDeserializer, Visitor};

/// The result of decoding or upgrading.
pub type Result<T = ()> = core::result::Result<T, Error>;

/// A value in serde's data model. `Some(x)` and a newtype are the value inside.
#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    /// `None` or a unit.
    Null,
    Bool(bool),
    Unsigned(u64),
    Signed(i64),
    Float(f64),
    Text(String),
    /// A sequence, a tuple or an array.
    List(Vec<Node>),
    Struct(Vec<(&'static str, Node)>),
    /// A variant of an enum, with [`Null`](Self::Null) as the payload of a unit variant.
    Variant(&'static str, Box<Node>),
}

/// Builds a [`Node::Struct`] from `field: value` pairs, where each value converts to a [`Node`].
macro_rules! build_struct {
    ($($field:ident: $value:expr),* $(,)?) => {
        Node::Struct(alloc::vec![$((stringify!($field), Node::from($value))),*])
    };
}
pub(super) use build_struct;

impl Node {
    /// Builds the variant `name` of an enum. The `payload` of a unit variant is `()`.
    pub fn build_variant(name: &'static str, payload: impl Into<Self>) -> Self {
        Self::Variant(name, Box::new(payload.into()))
    }

    /// The field `name` of a struct.
    pub fn get_field(&mut self, name: &str) -> Result<&mut Self> {
        let index = self.find_field(name)?;
        Ok(&mut self.get_fields()?[index].1)
    }

    /// Removes the field `name` of a struct, and returns it.
    pub fn take_field(&mut self, name: &str) -> Result<Self> {
        let index = self.find_field(name)?;
        Ok(self.get_fields()?.remove(index).1)
    }

    /// A copy of the field `name` of a struct, as a `T`.
    pub fn read_field<T: DeserializeOwned>(&mut self, name: &str) -> Result<T> {
        T::deserialize(self.get_field(name)?.clone())
    }

    /// Adds or replaces the field `name` of a struct.
    pub fn set_field(&mut self, name: &'static str, value: impl Into<Self>) -> Result {
        let fields = self.get_fields()?;
        fields.retain(|(field, _)| *field != name);
        fields.push((name, value.into()));
        Ok(())
    }

    /// Renames fields of a struct, or the variant of an enum, by pairs of (old, new) names.
    pub fn rename_members(&mut self, pairs: &[(&str, &'static str)]) -> Result {
        let rename = |name: &mut &'static str| {
            *name = pairs.iter().find(|(old, _)| old == name).map_or(*name, |(_, new)| new);
        };
        match self {
            Self::Variant(name, _) => rename(name),
            _ => self.get_fields()?.iter_mut().for_each(|(name, _)| rename(name)),
        }
        Ok(())
    }

    /// Takes the value out, and leaves [`Null`](Self::Null).
    pub fn take(&mut self) -> Self {
        core::mem::replace(self, Self::Null)
    }

    /// The name and the payload of a variant.
    pub fn into_variant(self) -> Result<(&'static str, Self)> {
        match self {
            Self::Variant(name, payload) => Ok((name, *payload)),
            _ => Err(Error::custom("expected an enum")),
        }
    }

    /// The elements of a list.
    pub fn into_list(self) -> Result<Vec<Self>> {
        match self {
            Self::List(elements) => Ok(elements),
            _ => Err(Error::custom("expected a list")),
        }
    }

    /// The fields of a struct.
    pub fn get_fields(&mut self) -> Result<&mut Vec<(&'static str, Self)>> {
        match self {
            Self::Struct(fields) => Ok(fields),
            _ => Err(Error::custom("expected a struct")),
        }
    }

    fn find_field(&mut self, name: &str) -> Result<usize> {
        let index = self.get_fields()?.iter().position(|(field, _)| *field == name);
        index.ok_or_else(|| Error::custom(format_args!("missing field `{name}`")))
    }
}

macro_rules! implement_from {
    ($($source:ty => $convert:expr,)*) => {$(
        impl From<$source> for Node {
            fn from(value: $source) -> Self {
                ($convert)(value)
            }
        }
    )*};
}

implement_from! {
    () => |()| Node::Null,
    bool => Node::Bool,
    u64 => Node::Unsigned,
    usize => |value| Node::Unsigned(value as u64),
    i64 => Node::Signed,
    f64 => Node::Float,
    f32 => |value| Node::Float(f64::from(value)),
    String => Node::Text,
    &str => |value: &str| Node::Text(value.into()),
}

impl<T: Into<Node>> From<Vec<T>> for Node {
    fn from(elements: Vec<T>) -> Self {
        Self::List(elements.into_iter().map(T::into).collect())
    }
}

impl<T: Into<Node>> From<Option<T>> for Node {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, T::into)
    }
}

impl IntoDeserializer<'_, Error> for Node {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for Node {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self {
            Self::Null => visitor.visit_unit(),
            Self::Bool(value) => visitor.visit_bool(value),
            Self::Unsigned(value) => visitor.visit_u64(value),
            Self::Signed(value) => visitor.visit_i64(value),
            Self::Float(value) => visitor.visit_f64(value),
            Self::Text(value) => visitor.visit_string(value),
            Self::List(elements) => SeqDeserializer::new(elements.into_iter()).deserialize_any(visitor),
            Self::Struct(fields) => MapDeserializer::new(fields.into_iter()).deserialize_any(visitor),
            Self::Variant(name, payload) if *payload == Self::Null => visitor.visit_str(name),
            Self::Variant(name, payload) => {
                Self::Struct(Vec::from([(name, *payload)])).deserialize_any(visitor)
            }
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self == Self::Null { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value> {
        let entry = core::iter::once(self.into_variant()?);
        visitor.visit_enum(MapAccessDeserializer::new(MapDeserializer::new(entry)))
    }

    fn is_human_readable(&self) -> bool {
        false
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit unit_struct seq
        tuple tuple_struct map struct identifier ignored_any
    }
}
