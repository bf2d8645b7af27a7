use experiments::plot::{Grid, Plot};
use experiments::stats::mean;

/// Every kind of layer, on the given coordinates.
fn build_plot_with_every_layer(text: &str, values: &[f64]) -> Plot {
    let points = || values.iter().map(|&value| (value, value));
    Plot::new(text, text, text)
        .heat_map(text, Grid::new([0.0, 1.0], [0.0, 1.0], [values.len(), 1], |column, _| values[column]))
        .line(text, points())
        .band(text, values.iter().filter_map(|&value| Some((value, mean(&[value, 1.0])?))))
        .points(text, points())
        .histogram(text, values)
        .arrows(text, points().map(|point| [(0.0, 0.0), point]))
}

#[test]
fn text_is_escaped() {
    let svg = build_plot_with_every_layer("<script>&\u{1}", &[1.0]).svg();
    assert!(!svg.contains("<script") && !svg.contains('\u{1}'));
    assert_eq!(svg.matches("&lt;script&gt;&amp;").count(), 5, "title, two axes, colour bar and legend");
}

#[test]
fn extreme_numbers_are_drawn_or_omitted() {
    let samples: [&[f64]; 7] = [
        &[],
        &[0.0],
        &[5.0, 5.0],
        &[f64::NAN, f64::INFINITY, -1.0],
        &[1e300, -1e300, f64::MAX, f64::MIN],
        &[5e-324, 0.0],
        &[1e15, 1e15 + 0.125],
    ];
    for plot in samples.map(|values| build_plot_with_every_layer("label", values)) {
        for svg in [plot.svg(), plot.clone().log_y().svg(), plot.equal_axes().flip_y().svg()] {
            assert!(!svg.contains("NaN") && !svg.contains("inf") && svg.ends_with("</svg>\n"), "{svg}");
        }
    }
}

#[test]
fn large_data_make_small_files() {
    let curve = (0..300_000).map(f64::from).map(|x| (x, x.sin()));
    assert!(Plot::new("", "", "").line("", curve).svg().len() < 40_000);
    let map = Grid::new([0.0, 1.0], [0.0, 1.0], [2000, 1000], |column, _| f64::from(column == 1001));
    let svg = Plot::new("", "", "").walls(map).svg();
    assert!(svg.len() < 20_000 && svg.contains("M320 639h1"), "the thin wall is drawn");
}
