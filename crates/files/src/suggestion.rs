//! The known name that a misspelt one stands for.

/// Longer names are not compared, because the time is proportional to the product of the lengths.
const MAX_NAME_LENGTH: usize = 100;
const MAX_COMPARISONS: usize = 100_000;

/// The first of the `known_names` that is nearest to `name`, if it is within one edit for every four of its
/// characters. An edit inserts, deletes or replaces a character, or swaps two. Letter case is ignored.
///
/// ```
/// assert_eq!(files::find_nearest_name("Dwon", ["up", "down"]), Some("down"));
/// assert_eq!(files::find_nearest_name("left", ["up", "down"]), None);
/// ```
pub fn find_nearest_name<S: AsRef<str>>(name: &str, known_names: impl IntoIterator<Item = S>) -> Option<S> {
    let name = name.to_lowercase();
    let length = name.chars().count();
    let add_distance = |known: S| {
        let known_length = known.as_ref().chars().count();
        let max_distance = known_length / 4;
        if known_length > MAX_NAME_LENGTH || length.abs_diff(known_length) > max_distance {
            return None;
        }
        let distance = strsim::osa_distance(&name, &known.as_ref().to_lowercase());
        (distance <= max_distance).then_some((distance, known))
    };
    let candidates = known_names.into_iter().take(MAX_COMPARISONS).filter_map(add_distance);
    candidates.min_by_key(|&(distance, _)| distance).map(|(_, known)| known)
}
