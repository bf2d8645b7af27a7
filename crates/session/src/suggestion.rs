//! Error messages that suggest the valid name nearest to a mistyped one.

use itertools::Itertools;

/// Names that the literature and other libraries use, each with the corresponding setting.
const SYNONYMS: [(&str, &str); 6] = [
    ("alpha", "step_size"),
    ("epsilon", "exploration"),
    ("gamma", "discount"),
    ("lambda", "trace_decay"),
    ("learning_rate", "step_size"),
    ("lr", "step_size"),
];

/// The message for a `name` that is not among the `valid` names of a `category`.
///
/// ```
/// let message = session::describe_unknown("agent", "sarza", ["q-learning", "sarsa"]);
/// assert!(message.starts_with("unknown agent `sarza`; did you mean `sarsa`?"));
/// ```
pub fn describe_unknown(category: &str, name: &str, valid: impl IntoIterator<Item: AsRef<str>>) -> String {
    let names = valid.into_iter().map(|name| name.as_ref().to_owned()).unique().collect_vec();
    if names.is_empty() {
        return format!("unknown {category} `{name}`; there are none to choose from here");
    }
    let find_by_spelling = || {
        let nearest = files::find_nearest_name(name, names.iter().flat_map(|valid| list_spellings(valid)))?;
        names.iter().find(|valid| list_spellings(valid).contains(&nearest))
    };
    let hint = files::find_nearest_name(name, &names)
        .or_else(find_by_spelling)
        .map_or_default(|valid| format!("; did you mean `{valid}`?"));
    format!("unknown {category} `{name}`{hint}\nThe choices are: {}", names.join(", "))
}

/// The other names that stand for `valid`: its synonyms, `mass` for `problem.mass`, and `Taxi` for `Taxi-v4`.
fn list_spellings(valid: &str) -> impl Iterator<Item = &str> {
    let synonyms = SYNONYMS.iter().filter(move |(_, setting)| valid.split('.').next() == Some(setting));
    let abbreviations = valid.rsplit('.').take(1).chain(valid.split("-v").take(1));
    abbreviations.chain(synonyms.map(|&(synonym, _)| synonym))
}
