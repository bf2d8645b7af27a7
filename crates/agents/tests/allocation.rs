//! `act` and `observe` allocate nothing after warm-up. The allocator counts for the whole process,
//! so this file holds one test.

use std::alloc::System;

use agents::online::{self, Learner};
use agents::{HeadKind, NeuralQ, Settings};
use envs::control::{CartPole, Pendulum};
use mdp_core::{Agent, Budget, Environment, Trainer};
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

fn count_allocations<E: Environment<Error: std::fmt::Debug>>(
    mut agent: impl Agent<E::Observation, E::Action>,
    mut environment: E,
) -> usize {
    let mut trainer = Trainer::new();
    trainer.train(&mut agent, &mut environment, Budget::Steps(1000), drop).unwrap();
    let region = Region::new(ALLOCATOR);
    trainer.train(&mut agent, &mut environment, Budget::Steps(5000), drop).unwrap();
    region.change().allocations + region.change().reallocations
}

#[test]
fn learning_steps_allocate_nothing() {
    let (pendulum, cart, settings) =
        (Pendulum::new(0), CartPole::new(0), Settings { memory: 4000, ..Default::default() });
    let actor_critic = Settings { head: Some(HeadKind::ActorCritic), hidden: vec![8], ..settings.clone() };
    let counts = [
        count_allocations(NeuralQ::new(&pendulum, actor_critic, 0).unwrap(), pendulum.clone()),
        count_allocations(NeuralQ::new(&pendulum, settings.clone(), 0).unwrap(), pendulum.clone()),
        count_allocations(NeuralQ::new(&cart, settings, 0).unwrap(), cart.clone()),
        count_allocations(
            Learner::tiles(&pendulum, online::Settings::default(), 0).unwrap(),
            pendulum.clone(),
        ),
        count_allocations(Learner::network(&pendulum, online::Settings::network(), 0).unwrap(), pendulum),
        count_allocations(Learner::tiles(&cart, online::Settings::sarsa(), 0).unwrap(), cart),
    ];
    assert_eq!(counts, [0; 6]);
}
