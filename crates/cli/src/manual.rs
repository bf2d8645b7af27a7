//! The pages of the manual, so that their Rust blocks run as doctests.

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {
        $(
            #[cfg(doctest)]
            #[doc = include_str!(concat!("../../../", $path))]
            mod $name {}
        )*

        #[cfg(test)]
        const PAGES: &[&str] = &[$($path),*];
    };
}

pages! {
    readme: "README.md",
    cli: "docs/cli.md",
    controllers: "docs/controllers.md",
    embedding: "docs/embedding.md",
    robots: "docs/robots.md",
    saved_files: "docs/saved-files.md",
    solving: "docs/solving.md",
    experiments: "docs/experiments.md",
    heuristics: "docs/heuristics.md",
    tabular: "docs/tabular.md",
    own_environment: "docs/own-environment.md",
}

#[test]
fn every_page_with_rust_in_it_is_listed() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let docs = root.join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    for path in docs.chain([root.join("README.md")]) {
        let has_rust = std::fs::read_to_string(&path).is_ok_and(|text| text.contains("```rust"));
        assert!(
            !has_rust || PAGES.iter().any(|page| path.ends_with(page)),
            "add {} to `pages!`",
            path.display()
        );
    }
}
