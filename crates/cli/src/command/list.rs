//! `qlambda list`.

use anyhow::Result;

use super::output;

pub fn run() -> Result<()> {
    output::print(|out| {
        for listing in qlambda::list_families() {
            writeln!(out, "{}", listing.title)?;
            let mut rows = Vec::new();
            for (heading, entries) in [("problems", &listing.problems), ("agents", &listing.agents)] {
                for (index, &(name, description)) in entries.iter().enumerate() {
                    let heading = if index == 0 { heading } else { "" };
                    rows.push(["", heading, name, description].map(String::from).to_vec());
                }
            }
            output::write_table(out, &rows, &[])?;
            if !listing.extensions.is_empty() {
                writeln!(out, "  files     *.{}", listing.extensions.join(", *."))?;
            }
            writeln!(out)?;
        }
        writeln!(out, "A problem's default agent is the first one listed with it.")
    })
}
