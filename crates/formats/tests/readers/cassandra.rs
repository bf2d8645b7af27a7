use formats::ReadError;
use formats::model::{self, ModelFile};
use mdp_core::finite::{FiniteMdp, Objective};

use crate::{assert_rejected, get_reference_path, read_temporary_file};

pub const EVERY_FORM: &str = "# A comment: T: nothing
discount : 0.5 values: cost states: a b c
actions: stay go observations: 2
start exclude: a
T:* uniform
T:stay identity
T: go : a
0.25 0
7.5e-1
T: go : 1 reset
T: go : c : * 0
T: 1 : c : a 1
O: * uniform
O: go : c 0.75 0.25
R: * : * : * : * + 1
R: go : a : c 4 8
R: go : c
- 2 -2 0 0 0 0
";

fn read_text(text: &str) -> Result<ModelFile, ReadError> {
    read_temporary_file("model.pomdp", text, model::read)
}

fn list_rows(mdp: &FiniteMdp) -> Vec<Vec<(usize, f64)>> {
    let row = |choice| mdp.outcomes(choice).map(|outcome| (outcome.next, outcome.probability)).collect();
    (0..mdp.rewards().len()).map(row).collect()
}

#[test]
fn later_statements_override_earlier_ones() {
    let ModelFile { mdp, discount, notes } = read_text(EVERY_FORM).unwrap();
    assert_eq!(
        (discount, mdp.objective(), mdp.start()),
        (Some(0.5), Objective::Cost, vec![(1, 0.5), (2, 0.5)])
    );
    let expected: [&[_]; 6] =
        [&[(0, 1.0)], &[(0, 0.25), (2, 0.75)], &[(1, 1.0)], &[(1, 0.5), (2, 0.5)], &[(2, 1.0)], &[(0, 1.0)]];
    assert_eq!(list_rows(&mdp), expected);
    // `go` in `a` costs 0.25 × 1 + 0.75 × (0.75 × 4 + 0.25 × 8).
    assert_eq!(mdp.rewards(), [-1.0, -4.0, -1.0, -1.0, -1.0, 2.0]);
    assert!(notes[0].message.contains("fully observed"));
}

#[test]
fn an_mdp_has_rewards_without_observations() {
    let file = read_text("states: 2 actions: 3 T: * 0.5 0.5 0 1 R: 0 2 4 6 8 R: 1 : 0 10 20 R: 2 : * : 1 2")
        .unwrap();
    assert_eq!(file.mdp.rewards(), [3.0, 15.0, 1.0, 8.0, 0.0, 2.0]);
    assert_eq!((file.discount, file.notes.len()), (None, 0));
}

#[test]
fn every_form_of_start_is_read() {
    let start =
        |form| read_text(&format!("states: a b actions: 1 start{form} T: * identity")).unwrap().mdp.start();
    for form in [": b", ": 1", ": 0 1", ":\n0.0 1.0", " include: b", " exclude : 0"] {
        assert_eq!(start(form), [(1, 1.0)], "{form}");
    }
    assert_eq!(start(": uniform"), start(" include: a b"));
}

#[test]
fn errors_name_their_line_and_cause() {
    let read_invalid = |body| read_text(&format!("states: up down\nactions: go\n{body}"));
    assert_rejected(
        read_invalid("T: go : dwon uniform"),
        "line 3: there is no state `dwon`; did you mean `down`?",
    );
    assert_rejected(read_invalid("T: go : 2 uniform"), "there is no state 2");
    assert_rejected(read_invalid("T: go 1 0 1\nR: go 1"), "expected 4 numbers, but found `R` after 3");
    assert_rejected(read_invalid("T: go 1 0 1 0\n0"), "line 4: the number `0` is one more");
    assert_rejected(read_invalid("T: go : up 1 0"), "state `down`, action `go` sum to 0,");
    assert_rejected(read_invalid("T: go : * 0.7 0.2"), "sum to 0.9,");
    assert_rejected(read_invalid("discount: 1.5"), "`discount` is 1.5");
    assert_rejected(
        read_invalid("observations: 2 T: * identity R: * : * : * : 1 5"),
        "observations for action `go`",
    );
    assert_rejected(read_text("states: a a"), "`a` is listed twice");
}

#[test]
fn wildcards_are_limited_by_what_they_expand_to() {
    assert_rejected(read_text("states: 99999999999999999999"), "limit of 10000000");
    assert_rejected(read_text("states: 1000000 actions: 1000"), "above the limit");
    assert_rejected(
        read_text("states: 1000000 actions: 1 T: * uniform"),
        "`T` expands to more than the limit",
    );
    let sparse = read_text("states: 50000 actions: 1 T: * : * : * 0 T: * : * : 7 1 R: * : * : * 1").unwrap();
    assert_eq!(sparse.mdp.transitions(), 50_000);
}

/// The reference values are a fixed point of the Bellman operator of the model as read.
#[test]
#[ignore = "needs the reference data"]
fn reference_models_have_the_reference_values() {
    let cassandra = ["test12.mdp", "tiger.original.pomdp", "4x3.pomdp", "hallway.original.pomdp"]
        .map(|name| (get_reference_path(&format!("mdp/{name}")), "values.csv"));
    let tables = ["FrozenLake-v1-4x4", "FrozenLake-v1-8x8", "CliffWalking-v1", "Taxi-v4"]
        .map(|name| (get_reference_path(&format!("gymnasium/{name}.csv")), "values-0.99.csv"));
    for (path, extension) in cassandra.into_iter().chain(tables) {
        let ModelFile { mdp, discount, .. } = model::read(&path).unwrap();
        let text = std::fs::read_to_string(path.with_extension(extension)).unwrap();
        let value = |line: &str| line.split_once(',').unwrap().1.parse().unwrap();
        let values: Vec<f64> = text.lines().skip(1).map(value).collect();
        assert_eq!(values.len(), mdp.states());
        for (state, value) in values.iter().enumerate() {
            let backup = |choice| {
                let continuing = mdp.outcomes(choice).filter(|outcome| !outcome.terminal);
                let next_value: f64 =
                    continuing.map(|outcome| outcome.probability * values[outcome.next]).sum();
                mdp.rewards()[choice] + discount.unwrap_or(0.99) * next_value
            };
            let best = mdp.choices(state).map(backup).fold(f64::MIN, f64::max);
            assert!((best - value).abs() < 1e-10, "{path:?}, state {state}: {best} and {value}");
        }
    }
}

#[test]
fn without_a_start_a_reset_leads_anywhere() {
    let reset = |states| {
        read_temporary_file("a.mdp", format!("states: {states} actions: 1 T: * : * reset"), model::read)
    };
    let mdp = reset(4).unwrap().mdp;
    assert_eq!(mdp.outcomes(0).map(|outcome| outcome.probability).collect::<Vec<_>>(), [0.25; 4]);
    assert_rejected(reset(10_000), "more than the limit");
}

#[test]
fn a_state_may_be_a_keyword_in_another_case() {
    let mdp =
        read_text("states: Uniform s actions: a start: Uniform T: a : * reset R: a : s : * 1").unwrap().mdp;
    assert_eq!(list_rows(&mdp), [[(0, 1.0)], [(0, 1.0)]]);
}

#[test]
fn the_discount_cannot_change_after_the_preamble() {
    assert_rejected(
        read_text("discount: 0.9 states: 1 actions: 1 T: * identity\ndiscount: 0.5"),
        "line 2: `discount:`",
    );
}

#[test]
fn compact_and_julia_forms_are_read() {
    let text = "states: a b actions: x start include: * T: x : a : a : 1.0 T: x : b : * : 0.5";
    for rewards in ["R: x : 0 : *-2", "R: x : a : a : -2", "R: x : a : 0-2", "R: x : a -2+0", "R:x:a:*:*-2"] {
        let mdp = read_text(&format!("{text} {rewards}")).unwrap().mdp;
        assert_eq!((mdp.rewards(), mdp.start().len()), (&[-2.0, 0.0][..], 2), "{rewards}");
    }
}

#[test]
fn an_overridden_uniform_does_not_count_towards_the_limit() {
    let file = read_text("states: 20000 actions: 1 T: * uniform T: 0 identity").unwrap();
    assert_eq!(file.mdp.transitions(), 20_000);
}
