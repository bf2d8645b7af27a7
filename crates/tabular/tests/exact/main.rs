//! The exact solvers, against mathematics.

mod cases;
mod enumeration;
mod large;
mod linear_program;
mod properties;
mod queries;
mod shapes;
mod support;
