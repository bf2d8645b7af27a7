//! The parser of `schema.txt`, and of the names that the compiler gives to types.

use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

/// The crates whose types the schema describes.
const LIBRARY_CRATES: [&str; 5] = ["agents", "approx_fn", "envs", "mdp_core", "tabular"];

/// The built-in types that the decoder reads.
const PRIMITIVES: [&str; 16] = [
    "bool", "u8", "u16", "u32", "u64", "usize", "i8", "i16", "i32", "i64", "isize", "f32", "f64", "String",
    "Vec", "Option",
];

/// Public types that have been renamed, as (current name, name in the schema).
const RENAMED_TYPES: &[(&str, &str)] = &[
    ("AcrobotPlant", "Links"),
    ("CartPolePlant", "Cart"),
    ("ContinuousCarPlant", "Throttled"),
    ("DiscreteCarPlant", "Switched"),
    ("OccupancyGrid", "Floor"),
    ("PendulumPlant", "Rod"),
    ("TestResult", "Verdict"),
];

/// A type expression.
#[derive(Clone, Debug)]
pub enum Type {
    /// A primitive, a type parameter or a [`Definition`], with its type arguments.
    Named(String, Vec<Type>),
    Tuple(Vec<Type>),
    Array(Box<Type>, usize),
    Struct(Vec<(&'static str, Type)>),
    /// The variants. A unit variant has the empty tuple.
    Enum(Vec<(&'static str, Type)>),
    /// A type that the schema does not describe, such as a user's own.
    Unknown,
}

/// A named type of the schema.
pub struct Definition {
    /// Each type parameter and its default.
    parameters: Vec<(&'static str, Type)>,
    body: Type,
}

/// Every definition, by name.
pub struct Schema(BTreeMap<&'static str, Definition>);

impl Schema {
    /// Parses `schema.txt`.
    pub fn load() -> Self {
        let mut parser = Parser(include_str!("schema.txt"));
        let mut definitions = BTreeMap::new();
        while let keyword @ ("struct" | "enum" | "type") = parser.take_token() {
            let name = parser.take_token();
            let parameters = parser.parse_list("<", ">", |parser| {
                let name = parser.take_token();
                (name, if parser.skip_token("=") { parser.parse_type() } else { Type::Unknown })
            });
            let body = match keyword {
                "enum" => Type::Enum(parser.parse_list("{", "}", Parser::parse_variant)),
                _ => {
                    parser.skip_token("=");
                    parser.parse_type()
                }
            };
            parser.skip_token(";");
            definitions.insert(name, Definition { parameters, body });
        }
        Self(definitions)
    }

    /// The body of the definition `name`, with `arguments` in place of its parameters.
    pub fn instantiate(&self, name: &str, arguments: &[Type]) -> Option<Type> {
        let Definition { parameters, body } = self.0.get(name)?;
        let bindings: Vec<_> = parameters
            .iter()
            .enumerate()
            .map(|(index, (parameter, default))| (*parameter, arguments.get(index).unwrap_or(default)))
            .collect();
        Some(substitute(body, &bindings))
    }

    /// The type that a result of [`core::any::type_name`] stands for, if it involves a library type.
    pub fn find_rust_type(&self, type_name: &'static str) -> Option<Type> {
        let involves_library = type_name.split(['<', '(', '[', ' ']).any(is_library_path);
        involves_library.then(|| self.translate_paths(&parse_type(type_name)))
    }

    fn translate_paths(&self, rust_type: &Type) -> Type {
        let Type::Named(path, arguments) = rust_type else {
            return rust_type.map_children(|child| self.translate_paths(child));
        };
        let mut arguments: Vec<Type> = arguments.iter().map(|child| self.translate_paths(child)).collect();
        let segments: Vec<&str> = path.split("::").collect();
        let (crate_name, name) = (segments[0], segments[segments.len() - 1]);
        if is_library_path(path) {
            let name =
                RENAMED_TYPES.iter().find(|(current, _)| *current == name).map_or(name, |(_, old)| old);
            let candidates = [
                format!("{crate_name}::{}::{name}", segments[1]),
                format!("{crate_name}::{name}"),
                name.into(),
            ];
            let found = candidates.into_iter().find(|candidate| self.0.contains_key(candidate.as_str()));
            return found.map_or(Type::Unknown, |name| Type::Named(name, arguments));
        }
        let is_built_in = segments.len() == 1 || ["alloc", "core"].contains(&crate_name);
        match name {
            "Box" | "Arc" | "Rc" if is_built_in => arguments.swap_remove(0),
            _ if is_built_in && PRIMITIVES.contains(&name) => Type::Named(name.into(), arguments),
            _ => Type::Unknown,
        }
    }
}

impl Type {
    /// Whether no part of the type is [`Unknown`](Self::Unknown).
    pub fn is_known(&self) -> bool {
        match self {
            Self::Named(_, children) | Self::Tuple(children) => children.iter().all(Self::is_known),
            Self::Array(element, _) => element.is_known(),
            Self::Struct(members) | Self::Enum(members) => {
                members.iter().all(|(_, member)| member.is_known())
            }
            Self::Unknown => false,
        }
    }

    fn map_children(&self, convert: impl Fn(&Self) -> Self) -> Self {
        let convert_members =
            |members: &[(_, Self)]| members.iter().map(|(name, member)| (*name, convert(member))).collect();
        match self {
            Self::Named(name, arguments) => {
                Self::Named(name.clone(), arguments.iter().map(&convert).collect())
            }
            Self::Tuple(elements) => Self::Tuple(elements.iter().map(&convert).collect()),
            Self::Array(element, length) => Self::Array(Box::new(convert(element)), *length),
            Self::Struct(fields) => Self::Struct(convert_members(fields)),
            Self::Enum(variants) => Self::Enum(convert_members(variants)),
            Self::Unknown => Self::Unknown,
        }
    }
}

/// Parses one type expression.
pub fn parse_type(text: &'static str) -> Type {
    Parser(text).parse_type()
}

fn is_library_path(path: &str) -> bool {
    path.split_once("::").is_some_and(|(crate_name, _)| LIBRARY_CRATES.contains(&crate_name))
}

/// Replaces each parameter `P`, and the `P` of each associated type `P::State`, by its binding.
fn substitute(body: &Type, bindings: &[(&str, &Type)]) -> Type {
    if let Type::Named(path, _) = body {
        let (head, associated) = path.split_at(path.find("::").unwrap_or(path.len()));
        match bindings.iter().find(|(parameter, _)| *parameter == head) {
            Some((_, Type::Named(name, arguments))) => {
                return Type::Named(format!("{name}{associated}"), arguments.clone());
            }
            Some((_, binding)) => return (*binding).clone(),
            None => {}
        }
    }
    body.map_children(|child| substitute(child, bindings))
}

/// The text that remains to be parsed.
#[derive(Clone, Copy)]
struct Parser(&'static str);

impl Parser {
    /// The next path, number or punctuation mark; empty at the end.
    fn take_token(&mut self) -> &'static str {
        let mut text = self.0.trim_start();
        while text.starts_with("//") {
            text = text.split_once('\n').map_or("", |(_, rest)| rest.trim_start());
        }
        let is_in_path = |symbol: char| symbol.is_alphanumeric() || "_-:".contains(symbol);
        let path =
            text[..text.find(|symbol| !is_in_path(symbol)).unwrap_or(text.len())].trim_end_matches(':');
        let length = if path.is_empty() { text.ceil_char_boundary(1) } else { path.len() };
        let (token, rest) = text.split_at(length);
        self.0 = rest;
        token
    }

    fn peek_token(mut self) -> &'static str {
        self.take_token()
    }

    /// Takes the next token if it is `expected`.
    fn skip_token(&mut self, expected: &str) -> bool {
        let is_next = self.peek_token() == expected;
        if is_next {
            self.take_token();
        }
        is_next
    }

    /// The comma-separated items between `open` and `close`, or none if `open` does not follow.
    fn parse_list<T>(&mut self, open: &str, close: &str, parse_item: impl Fn(&mut Self) -> T) -> Vec<T> {
        let mut items = Vec::new();
        if self.skip_token(open) {
            while !self.skip_token(close) && !self.0.is_empty() {
                items.push(parse_item(self));
                self.skip_token(",");
            }
        }
        items
    }

    fn parse_type(&mut self) -> Type {
        match self.peek_token() {
            "(" => Type::Tuple(self.parse_list("(", ")", Self::parse_type)),
            "{" => Type::Struct(self.parse_list("{", "}", |parser| {
                let name = parser.take_token();
                parser.skip_token(":");
                (name, parser.parse_type())
            })),
            "[" => {
                self.take_token();
                let element = self.parse_type();
                let length = self.skip_token(";").then(|| self.take_token().parse().unwrap_or(0));
                self.skip_token("]");
                match length {
                    Some(length) => Type::Array(Box::new(element), length),
                    None => Type::Named("Vec".into(), Vec::from([element])),
                }
            }
            _ => Type::Named(self.take_token().into(), self.parse_list("<", ">", Self::parse_type)),
        }
    }

    fn parse_variant(&mut self) -> (&'static str, Type) {
        let name = self.take_token();
        let has_payload = matches!(self.peek_token(), "(" | "{");
        match if has_payload { self.parse_type() } else { Type::Tuple(Vec::new()) } {
            Type::Tuple(mut elements) if elements.len() == 1 => (name, elements.swap_remove(0)),
            payload => (name, payload),
        }
    }
}
