//! Updating the generated regions of docs/reproduction.md.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::study::Figure;

/// Puts `markdown` and `figures` between the page's `<!-- begin name -->` and `<!-- end name -->`.
pub fn update_region(name: &str, markdown: &str, figures: &[Figure]) -> Result<()> {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("docs");
    let mut region = markdown.to_owned();
    for Figure { path, plot } in figures {
        plot.save(directory.join(path))?;
        region += &format!("\n![{}]({path})\n", plot.title());
    }
    let path = directory.join("reproduction.md");
    let page = fs::read_to_string(&path).with_context(|| path.display().to_string())?;
    let page = replace_region(&page, name, &region)
        .with_context(|| format!("{} has no region `{name}`", path.display()))?;
    Ok(files::write(path, page.as_bytes())?)
}

fn replace_region(page: &str, name: &str, region: &str) -> Option<String> {
    let (begin, end) = (format!("<!-- begin {name} -->"), format!("<!-- end {name} -->"));
    let (before, rest) = page.split_once(&begin)?;
    let (_, after) = rest.split_once(&end)?;
    Some(format!("{before}{begin}\n\n{region}\n{end}{after}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_part_has_a_region_and_the_prose_around_it_is_kept() {
        let page = include_str!("../../../docs/reproduction.md");
        for name in crate::reproduce::PARTS.iter().map(|part| part.0).chain(["verdicts"]) {
            let once = replace_region(page, name, "new\n").unwrap_or_else(|| panic!("no region `{name}`"));
            assert_eq!(replace_region(&once, name, "new\n").unwrap(), once);
            assert_eq!(once.matches("<!--").count(), page.matches("<!--").count());
        }
    }
}
