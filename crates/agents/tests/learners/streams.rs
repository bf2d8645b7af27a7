//! Interleaved streams of experience, and updates that run separately from `observe`.

use agents::{HeadKind, NeuralQ, Settings};
use envs::control::Pendulum;
use mdp_core::{Agent, Budget, Environment, Space, Status, Transition, train};

use crate::{assert_near, create_line, create_transition, serialise};

#[test]
fn returns_propagate_along_interleaved_episodes_with_rounded_observations() {
    // Two streams pass through the same states, with final rewards of 0 and 8 after three steps. Only the
    // first state tells them apart, so its value needs the whole episode: bootstrapping would give 4.
    let settings = Settings { discount: 1.0, trace_decay: 1.0, optimism: 0.0, ..Settings::default() };
    let mut agent = NeuralQ::new(&create_line::<usize>(Space::Discrete(1)), settings, 0).unwrap();
    let episodes = [([0.0, 2.1, 3.1, 4.0], 0.0), ([1.0, 2.1, 3.1, 4.0], 8.0)];
    for step in (0..3).cycle().take(3000) {
        for (stream, (states, final_reward)) in episodes.iter().enumerate() {
            let (reward, status) =
                if step == 2 { (*final_reward, Status::Terminated) } else { (0.0, Status::Running) };
            let rounded = [f64::from(states[step] as f32)];
            agent.select_stream(Some(stream)).unwrap();
            agent.observe(create_transition(&rounded, &0, reward, &[states[step + 1]], status)).unwrap();
        }
    }
    // A sequence that is cut short bootstraps, which moves the values a little toward 4.
    assert_near(agent.policy().value(&[0.0]).unwrap(), 0.0, 1.0);
    assert_near(agent.policy().value(&[1.0]).unwrap(), 8.0, 1.0);
}

#[test]
fn updates_on_another_thread_give_the_same_learner() {
    let settings = Settings { head: Some(HeadKind::ActorCritic), hidden: vec![16], ..Settings::default() };
    let mut pendulum = Pendulum::new(0);
    let mut sequential = NeuralQ::new(&pendulum, settings, 0).unwrap();
    let mut overlapped = sequential.clone();
    train(&mut sequential, &mut pendulum.clone(), Budget::Episodes(3)).unwrap();
    for _ in 0..3 {
        let mut observation = pendulum.reset().unwrap().to_vec();
        for _ in 0..200 {
            let action = overlapped.act(&observation).unwrap().to_vec();
            let step = std::thread::scope(|scope| {
                scope.spawn(|| overlapped.run_pending_updates().unwrap());
                pendulum.step(&action).unwrap()
            });
            let transition = Transition::new(&observation[..], &action[..], step);
            overlapped.record_transition(transition).unwrap();
            observation = transition.next_observation.to_vec();
        }
    }
    assert!(serialise(&overlapped) == serialise(&sequential));
}
