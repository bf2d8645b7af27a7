//! How much should a shop order each week? The model is written as a successor function, and its
//! optimal policy turns out to be of the classic form "below s, order up to S".

use mdp_core::finite::{Objective, Outcome, enumerate};
use tabular::exact::{follow, solve_average};

const CAPACITY: u32 = 20;
/// The probability of a demand of 0, 1, 2, … units in a week.
const DEMAND: [f64; 6] = [0.1, 0.2, 0.3, 0.2, 0.1, 0.1];

/// Every order that fits on the shelf, with the stock and the cost that each demand leaves.
fn list_outcomes(&stock: &u32) -> Vec<(u32, Outcome<u32>)> {
    let mut outcomes = Vec::new();
    for order in 0..=CAPACITY - stock {
        for (demand, probability) in (0_u32..).zip(DEMAND) {
            let (left, unmet) =
                ((stock + order).saturating_sub(demand), demand.saturating_sub(stock + order));
            let delivery = if order > 0 { 12.0 } else { 0.0 };
            let cost = delivery + 0.4 * f64::from(left) + 9.0 * f64::from(unmet);
            outcomes.push((order, Outcome::new(left, probability, cost)));
        }
    }
    outcomes
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let shop = enumerate(0..=CAPACITY, Objective::Cost, 1000, list_outcomes)?;
    let best = solve_average(&shop.mdp, 1e-9)?;
    for (stock, action) in shop.states.iter().zip(&best.policy) {
        if let Some(order) = action.map(|action| shop.actions[action]).filter(|&order| order > 0) {
            println!("With {stock} in stock, order {order}.");
        }
    }

    // A state's last action is its largest order.
    let largest_orders: Vec<_> =
        (0..shop.mdp.states()).map(|state| shop.mdp.legal_actions(state).last().copied()).collect();
    let baseline = solve_average(&follow(&shop.mdp, &largest_orders)?, 1e-9)?;
    println!("That costs {:.2} a week. Filling the shelf every week costs {:.2}.", best.gain, baseline.gain);
    Ok(())
}
