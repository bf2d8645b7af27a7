//! Development tasks, run as `cargo xtask`.

mod bench;
mod reproduce;

use std::io::{self, Write};

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Time qlambda, and other libraries beside it
    Bench(bench::Options),
    /// Reproduce the tables and figures of both papers
    Reproduce(reproduce::Options),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Bench(options) => bench::run(&options),
        Task::Reproduce(options) => reproduce::run(&options),
    }
}

/// Prints a line. A closed pipe, as after `head`, is not an error.
fn print_line(text: &str) {
    let _ = writeln!(io::stdout(), "{text}");
}
