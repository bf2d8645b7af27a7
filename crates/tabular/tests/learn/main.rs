//! The tabular learners against hand-worked steps, textbook loops and exact solutions.

mod advice;
mod by_hand;
mod convergence;
mod equivalence;
mod games;
mod prior;
mod reuse;
mod streams;
mod structure;
mod support;
mod tours;
mod usage;
