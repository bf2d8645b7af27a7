//! The environments against recordings, hand-worked steps and geometric properties.

mod control;
mod finite;
mod grid_robot;
mod navigation;

/// Asserts equality within `tolerance`, which is relative for values above 1.
#[track_caller]
fn assert_close(actual: &[f64], expected: &[f64], tolerance: f64) {
    let is_close = |(a, b): (&f64, &f64)| (a - b).abs() <= tolerance * b.abs().max(1.0);
    assert!(
        actual.len() == expected.len() && actual.iter().zip(expected).all(is_close),
        "{actual:?} {expected:?}"
    );
}
