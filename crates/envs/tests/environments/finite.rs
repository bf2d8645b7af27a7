//! The textbook models, the discretiser and least-visited starts.

use std::f64::consts::PI;

use envs::control::{CartPole, MountainCar};
use envs::discretise::{self, Discretised, Grid};
use envs::starts::LeastVisited;
use envs::textbook::*;
use mdp_core::finite::{FiniteMdp, Simulator};
use mdp_core::{Dimension, Environment, Space, Status, Step};
use proptest::prelude::*;

fn assert_equals_recording(mdp: &FiniteMdp, recording: &str, start_count: usize) {
    let path = format!("{}/tests/gymnasium/{recording}.csv", env!("CARGO_MANIFEST_DIR"));
    let rows: Vec<(usize, usize, usize, f64, f64, u8)> =
        csv::Reader::from_path(path).unwrap().deserialize().map(Result::unwrap).collect();
    assert_eq!((mdp.transitions(), mdp.start().len()), (rows.len(), start_count));
    for recorded in rows.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
        let outcomes = mdp.outcomes(mdp.choice(recorded[0].0, recorded[0].1).unwrap());
        assert_eq!(outcomes.len(), recorded.len());
        for (actual, row @ &(_, _, next, probability, reward, terminal)) in outcomes.zip(recorded) {
            assert_eq!((actual.next, actual.terminal), (next, terminal == 1), "{row:?}");
            assert!(
                (actual.probability - probability).abs() + (actual.reward - reward).abs() < 1e-12,
                "{row:?}"
            );
        }
    }
}

#[test]
fn the_tables_are_those_of_gymnasium() {
    assert_equals_recording(&frozen_lake(&LAKE_4X4, true).unwrap(), "FrozenLake-v1-4x4", 1);
    assert_equals_recording(&frozen_lake(&LAKE_8X8, true).unwrap(), "FrozenLake-v1-8x8", 1);
    assert_equals_recording(&cliff_walking(), "CliffWalking-v1", 1);
    assert_equals_recording(&taxi(), "Taxi-v4", 300);
}

#[test]
fn a_lake_may_be_rectangular_and_ignores_case_and_whitespace() {
    let lake = frozen_lake(&["hsg ", "", "FFS"], false).unwrap();
    assert_eq!(lake, frozen_lake(&["HSG", "FFS"], false).unwrap());
    assert_eq!(lake.start(), [(1, 0.5), (5, 0.5)]);
    let up = lake.outcomes(lake.choice(5, 3).unwrap()).next().unwrap();
    assert_eq!((up.next, up.probability, up.reward, up.terminal), (2, 1.0, 1.0, true));
}

#[test]
fn a_bad_lake_is_rejected_by_row() {
    let field = |map: &[&str]| frozen_lake(map, true).unwrap_err().field().to_owned();
    assert_eq!([field(&["SF", "G"]), field(&["SÉ", "FFG"]), field(&["FG"])], ["map[1]", "map[0]", "map"]);
    assert!(frozen_lake(&[""], true).is_err() && random_walk(0).is_err() && random_walk(usize::MAX).is_err());
}

#[test]
fn only_a_low_battery_can_be_recharged() {
    let robot = recycling_robot(RecyclingSettings::default()).unwrap();
    assert_eq!((robot.legal_actions(0), robot.legal_actions(1)), (&[0, 1][..], &[0, 1, 2][..]));
    assert!((robot.rewards()[robot.choice(1, 0).unwrap()] - (0.4 * 2.0 - 0.6 * 3.0)).abs() < 1e-12);
    assert!(recycling_robot(RecyclingSettings { stays_low: 1.5, ..Default::default() }).is_err());
}

#[test]
fn every_state_is_started_in_although_the_policy_never_moves() {
    let mut cliff = LeastVisited::new(Simulator::new(cliff_walking(), 0)).unwrap();
    let mut starts: Vec<usize> = (0..96).map(|_| *cliff.reset().unwrap()).collect();
    starts.sort_unstable();
    assert!(starts.iter().enumerate().all(|(rank, &state)| state == rank / 2));
}

#[test]
fn angles_wrap_and_other_values_are_clamped() {
    let grid = |dimension| Grid::new(&Space::from([dimension]), &[4]).unwrap();
    let cells =
        |dimension, values: [f64; 3]| values.map(|value| grid(dimension).find_cell(&[value]).unwrap());
    assert_eq!(cells(Dimension::angle(), [-4.0, 0.1, 0.1 + 6.0 * PI]), [3, 2, 2]);
    assert_eq!(cells(Dimension::new(2.0, 10.0), [-1e300, 4.0, 10.0]), [0, 1, 3]);
    assert_eq!(cells(Dimension::unbounded(), [-1e300, 0.9, 1.1]), [0, 2, 3]);
    assert_eq!(cells(Dimension::new(0.0, f64::INFINITY), [0.1, 1.1, 1e9]), [0, 2, 3]);
    assert!(grid(Dimension::angle()).find_cell(&[f64::NAN]).is_err());
    assert!(grid(Dimension::angle()).find_cell(&[0.0, 0.0]).is_err());
}

proptest! {
    #[test]
    fn a_centre_lies_in_its_own_cell(bins in prop::array::uniform3(1..12_usize), index: prop::sample::Index) {
        let space = Space::from([Dimension::angle(), Dimension::unbounded(), Dimension::new(-3.0, -1.0)]);
        let grid = Grid::new(&space, &bins).unwrap();
        let cell = index.index(grid.get_cell_count());
        prop_assert_eq!(grid.find_cell(&grid.get_centre(cell)), Ok(cell));
    }
}

#[test]
fn invalid_grids_are_rejected() {
    let discretise_with = |bins: &[usize]| {
        Discretised::new(CartPole::new(0), &discretise::Settings { bins: bins.into(), levels: 3 })
    };
    assert!([&[0][..], &[usize::MAX], &[1000], &[4, 4]].iter().all(|bins| discretise_with(bins).is_err()));
    assert_eq!(discretise_with(&[]).unwrap().observation_space(), Space::Discrete(10_000));
}

#[test]
fn the_limit_on_actions_counts_their_dimensions() {
    let settings = discretise::Settings { bins: vec![3], levels: 1 << 12 };
    assert_eq!(Discretised::new(Echo::default(), &settings).err().unwrap().field(), "the number of actions");
}

#[test]
fn discrete_actions_pass_through() {
    let (mut plain, mut car) =
        (MountainCar::new(3), Discretised::new(MountainCar::new(3), &Default::default()).unwrap());
    let grid = car.get_grid().clone();
    assert_eq!(Ok(*car.reset().unwrap()), grid.find_cell(plain.reset().unwrap()));
    for action in [2; 30].into_iter().chain([0; 30]) {
        assert_eq!(
            Ok(*car.step(&action).unwrap().observation),
            grid.find_cell(plain.step(&action).unwrap().observation)
        );
    }
    assert!(car.step(&3).is_err());
}

/// Returns each action as the observation, and records it.
#[derive(Default)]
struct Echo(Vec<Vec<f64>>);

impl Environment for Echo {
    type Observation = [f64];
    type Action = [f64];
    type Error = !;

    fn reset(&mut self) -> Result<&[f64], !> {
        Ok(&[2.0, -3.0])
    }

    fn step(&mut self, action: &[f64]) -> Result<Step<'_, [f64]>, !> {
        self.0.push(action.into());
        Ok(Step { observation: &self.0[self.0.len() - 1], reward: 0.0, status: Status::Running })
    }

    fn observation_space(&self) -> Space {
        self.action_space()
    }

    fn action_space(&self) -> Space {
        Space::from([Dimension::new(2.0, 10.0), Dimension::new(-3.0, -1.0)])
    }
}

#[test]
fn continuous_actions_become_every_combination_of_levels() {
    let mut echo =
        Discretised::new(Echo::default(), &discretise::Settings { bins: vec![3], levels: 3 }).unwrap();
    assert!((0..9).all(|action| *echo.step(&action).unwrap().observation == action));
    assert_eq!(echo.get_inner().0[..4], [[2.0, -3.0], [2.0, -2.0], [2.0, -1.0], [6.0, -3.0]]);
}

#[test]
fn a_stored_grid_without_bins_is_rejected() {
    let grid = Grid::new(&Space::from([Dimension::angle()]), &[4]).unwrap();
    let mut stored = serde_json::to_value(grid).unwrap();
    stored["axes"][0]["bin_count"] = 0.into();
    assert!(serde_json::from_value::<Grid>(stored).is_err());
}
