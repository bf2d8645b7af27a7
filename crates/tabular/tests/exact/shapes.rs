//! Families of models that stress solvers in different ways.

use mdp_core::Stream;
use mdp_core::finite::{Builder, FiniteMdp, Names, Outcome};
use rand::RngExt;
use rand::seq::SliceRandom;

/// A model whose `outcomes(state, action)` are listed by a function.
pub fn tabulate_model(
    state_count: usize,
    action_count: usize,
    mut outcomes: impl FnMut(usize, usize) -> Vec<Outcome>,
) -> FiniteMdp {
    let mut builder = Builder::with(Names::numbered(state_count), Names::numbered(action_count));
    for state in 0..state_count {
        for action in 0..action_count {
            for outcome in outcomes(state, action) {
                builder.add(state, action, outcome);
            }
        }
    }
    builder.build().unwrap()
}

/// Random successors and rewards, so that the process mixes quickly.
pub fn build_garnet(state_count: usize, action_count: usize, branching: usize) -> FiniteMdp {
    let mut generator = Stream::Environment.generator(0);
    tabulate_model(state_count, action_count, |_, _| {
        let weights: Vec<f64> = (0..branching).map(|_| -generator.random_range(1e-9..1.0_f64).ln()).collect();
        let (total, reward) = (weights.iter().sum::<f64>(), generator.random());
        weights
            .iter()
            .map(|weight| Outcome::new(generator.random_range(0..state_count), weight / total, reward))
            .collect()
    })
}

/// A square on which a move slips to either side one time in ten, and the last cell absorbs.
pub fn build_slippery_grid(side: usize) -> FiniteMdp {
    tabulate_model(side * side, 4, |state, action| {
        if state == side * side - 1 {
            return vec![Outcome::new(state, 1.0, 0.0)];
        }
        let (x, y, last) = (state % side, state / side, side - 1);
        let cells = [(x, y.max(1) - 1), ((x + 1).min(last), y), (x, (y + 1).min(last)), (x.max(1) - 1, y)];
        let slip = |(turn, probability): (usize, f64)| {
            let (x, y) = cells[(action + turn) % 4];
            Outcome::new(y * side + x, probability, -1.0)
        };
        [(0, 0.8), (1, 0.1), (3, 0.1)].map(slip).to_vec()
    })
}

/// A queue whose server can work faster at a price.
pub fn build_queue(capacity: usize) -> FiniteMdp {
    tabulate_model(capacity, 4, |length, speed| {
        let (arrival, service) = (0.3, 0.15 + 0.1 * speed as f64);
        let reward = -(length as f64 / capacity as f64) - 0.02 * (speed * speed) as f64;
        vec![
            Outcome::new((length + 1).min(capacity - 1), arrival, reward),
            Outcome::new(length.max(1) - 1, service, reward),
            Outcome::new(length, 1.0 - arrival - service, reward),
        ]
    })
}

/// Stock that is ordered at a fixed and a unit price, and sold to a uniform demand.
pub fn build_inventory(capacity: usize, orders: usize, demands: usize) -> FiniteMdp {
    tabulate_model(capacity + 1, orders, |stock, order| {
        let held = stock + order;
        let cost = f64::from(order > 0) * 20.0 + order as f64 + 0.05 * held as f64;
        let sell = |demand: usize| {
            let sold = demand.min(held);
            Outcome::new(held - sold, 1.0 / demands as f64, 3.0 * sold as f64 - cost)
        };
        if held > capacity { Vec::new() } else { (0..demands).map(sell).collect() }
    })
}

/// A line with an exit at its far end. One action advances for certain; the cheaper one may slip back.
pub fn build_chain(length: usize) -> FiniteMdp {
    tabulate_model(length, 2, |state, action| {
        let onward = |probability, reward| Outcome {
            terminal: state + 1 == length,
            ..Outcome::new((state + 1).min(length - 1), probability, reward)
        };
        match action {
            0 => vec![onward(1.0, -1.0 - (state % 7) as f64)],
            _ => vec![onward(0.6, -1.0), Outcome::new(state.max(1) - 1, 0.4, -1.0)],
        }
    })
}

/// The same model with its states renumbered at random, and each old state's new index.
pub fn shuffle_states(mdp: &FiniteMdp) -> (FiniteMdp, Vec<usize>) {
    let mut indices: Vec<usize> = (0..mdp.states()).collect();
    indices.shuffle(&mut Stream::Environment.generator(1));
    let mut builder = Builder::with(Names::numbered(mdp.states()), mdp.action_names().clone());
    for (state, &index) in indices.iter().enumerate() {
        for choice in mdp.choices(state) {
            for outcome in mdp.outcomes(choice) {
                builder.add(index, mdp.action(choice), outcome.map(|next| indices[next]));
            }
        }
    }
    (builder.build().unwrap(), indices)
}
