//! The default rule for advice: a prior on the greedy policy, which evidence overrules.

use envs::textbook::cliff_walking;
use mdp_core::Status::Terminated;
use mdp_core::finite::{Builder, FiniteMdp, Names, Outcome, Simulator};
use mdp_core::{Agent, Budget, Legal, Policy, Rule, Status, rollout, train};
use proptest::prelude::*;
use tabular::exact;
use tabular::learn::*;

use crate::support::*;

/// Action 1 advances and action 0 retreats. Each step has this `reward`.
fn build_chain(reward: f64) -> FiniteMdp {
    let mut builder = Builder::with(Names::numbered(10), Names::numbered(2));
    for state in 0..10_usize {
        builder.add(state, 0, Outcome::new(state.saturating_sub(1), 1.0, reward));
        builder.add(
            state,
            1,
            Outcome { terminal: state == 9, ..Outcome::new((state + 1) % 10, 1.0, reward) },
        );
    }
    builder.start(0, 1.0);
    builder.build().unwrap()
}

#[test]
fn correct_advice_gives_the_optimal_policy_after_every_episode_at_any_reward_scale() {
    for (seed, reward) in (0..).zip([-1e-6, -1.0, -1e6]) {
        for settings in [Settings::default(), Settings::textbook()].into_iter().flat_map(list_method_settings)
        {
            let mut chain = Simulator::new(build_chain(reward), seed).with_time_limit(1000);
            let learner = Learner::new(&chain, settings, seed).unwrap();
            let heuristic = |_: &usize, action: usize| action as f64 * -reward;
            let mut learner = learner.advised(heuristic, Advice::default()).unwrap();
            for episode in 0..200 {
                train(&mut learner, &mut chain, Budget::Episodes(1)).unwrap();
                let path = rollout(&mut learner.table().unwrap(), &mut chain, 50, |_| ()).unwrap();
                assert_eq!(
                    (path.steps, path.status),
                    (10, Status::Terminated),
                    "{settings:?}, episode {episode}"
                );
            }
        }
    }
}

#[test]
fn a_detour_is_followed_and_then_replaced_by_the_shortest_path() {
    let mut cliff = Simulator::new(cliff_walking(), 7);
    let detour = Rule::new(|&cell: &usize| match (cell / 12, cell % 12) {
        (_, 11) => 2,
        (0, _) => 1,
        _ => 0,
    });
    let advice =
        Advice { fade: Schedule::Linear { start: 1.0, end: 0.0, steps: 5_000 }, ..Advice::default() };
    let learner = Learner::new(&cliff, Settings::default(), 7).unwrap();
    let mut learner = learner.advised(Follow::new(detour), advice).unwrap();
    assert!(train(&mut learner, &mut cliff, Budget::Episodes(1_000)).unwrap()[0].steps < 40);
    assert_eq!(rollout(&mut learner, &mut cliff, 100, |_| ()).unwrap().steps, 13);
}

/// The advised action has the rewards ±1, and the other always 0.5. With `n` samples of each, the
/// standard error is about `1 / √n`, so the advantage of 0.5 is significant from about 25 on.
#[test]
fn advice_is_replaced_only_by_a_significant_advantage() {
    let learner = Learner::with_states(Dense(1), 2, Settings::textbook(), 0).unwrap();
    let mut learner = learner.advised(Follow::new(PartialPolicy(vec![Some(0)])), Advice::default()).unwrap();
    learner.preload_advice(&0, Legal::All).unwrap();
    let mut observe_samples = |sample_count: usize| {
        let log = [(0, 1.0), (0, -1.0), (1, 0.5), (1, 0.5)]
            .map(|(action, reward)| (0, action, reward, 0, Terminated));
        replay_log(&mut learner, &log.repeat(sample_count / 2));
        let action = *learner.greedy(&0).unwrap();
        assert_eq!(learner.table().unwrap().greedy(&0), Ok(&action));
        action
    };
    assert_eq!([24, 4].map(&mut observe_samples), [0, 1]);
}

/// After one sample, the action values never select the initial greedy action again.
#[test]
fn an_incumbent_that_the_values_abandon_is_still_tested() {
    let exploration = Exploration::EpsilonGreedy(0.0.into());
    let mut learner =
        Learner::with_states(Dense(1), 2, Settings { exploration, ..Settings::default() }, 0).unwrap();
    learner.set_initial_values(&0, &[1.0, 0.5]).unwrap();
    for noise in [0.1, -0.1].repeat(30) {
        let action = *learner.act(&0).unwrap();
        replay_log(&mut learner, &[(0, action, [-1.0, 0.5][action] + noise, 0, Terminated)]);
    }
    assert_eq!(learner.greedy(&0), Ok(&1));
}

#[test]
fn a_closure_can_be_removed_for_saving_and_replaced() {
    let learner = Learner::with_states(Dense(1), 3, Settings::textbook(), 0).unwrap();
    let advise = |advised: usize| move |_: &usize, action: usize| f64::from(action == advised);
    let mut learner = learner.advised(advise(2), Advice::default()).unwrap();
    learner.act(&0).unwrap();
    let bytes = postcard::to_vec(&learner.into_unadvised()).unwrap();
    let mut loaded: Learner = postcard::from_bytes(&bytes).unwrap();
    assert_eq!(loaded.greedy(&0), Ok(&2));
    let mut replaced = loaded.advised(advise(1), Advice::default()).unwrap();
    replaced.act(&0).unwrap();
    assert_eq!(replaced.greedy(&0), Ok(&1));
}

proptest! {
    #![proptest_config(configure_cases(8))]

    /// Even if it never fades, and covers only some states.
    #[test]
    fn arbitrary_advice_ends_in_a_near_optimal_policy(seed: u64, actions: [Option<u8>; 5]) {
        let mdp = sample_mdp(seed);
        let policy = PartialPolicy(actions.map(|action| Some(usize::from(action?) % 3)).into());
        let mut simulator = Simulator::new(&mdp, seed);
        let learner = Learner::new(&simulator, Settings::for_model(Method::QLearning, 0.0, &mdp, 0.9), seed).unwrap();
        let mut learner = learner.advised(Follow::new(policy), Advice { fade: 1.0.into(), ..Advice::default() }).unwrap();
        train(&mut learner, &mut simulator, Budget::Steps(100_000)).unwrap();
        let get_action = |state| learner.greedy_among(&state, Legal::Only(mdp.legal_actions(state))).ok().copied();
        let policy: Vec<_> = (0..5).map(get_action).collect();
        let values = exact::evaluate_policy(&mdp, &policy, exact::Settings::new(0.9)).unwrap().values;
        let optimal = exact::solve(&mdp, exact::Settings::new(0.9)).unwrap().values;
        // A few thousand samples of each action resolve advantages of about 0.03, over some 4 steps.
        prop_assert!(compute_max_distance(&values, &optimal) < 0.12);
    }
}
