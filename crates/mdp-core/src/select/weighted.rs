//! A random draw among weighted items.

/// The first item whose cumulative weight exceeds `point`. No weight may be negative.
///
/// A `point` that is uniform between 0 and their sum draws each item in proportion to its weight.
/// A remainder due to rounding selects the last item of positive weight, so the result is `None` only
/// if all weights are zero.
///
/// ```
/// use mdp_core::select::weighted;
///
/// let forecast = [("sun", 0.7), ("rain", 0.3), ("snow", 0.0)];
/// assert_eq!([0.5, 0.8, 1.0].map(|point| weighted(forecast, point).unwrap()), ["sun", "rain", "rain"]);
/// assert_eq!(weighted([("snow", 0.0)], 0.0), None);
/// ```
#[inline]
pub fn weighted<T>(items: impl IntoIterator<Item = (T, f64)>, mut point: f64) -> Option<T> {
    let mut drawn = None;
    for (item, weight) in items {
        point -= weight;
        if point < 0.0 {
            return Some(item);
        }
        if weight > 0.0 {
            drawn = Some(item);
        }
    }
    drawn
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sum_short_by_rounding_gives_the_rest_to_the_last_possible_item() {
        let highest_draw = 1.0 - f64::EPSILON / 2.0;
        assert_eq!(weighted((0..).zip([0.7, 0.2, 0.1, 0.0]), highest_draw), Some(2));
        assert_eq!(weighted((0..).zip([0.0, 1.0]), 0.0), Some(1));
    }
}
