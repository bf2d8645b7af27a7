//! Figures 4.2, 4.3, 4.7 and 5.3 to 5.10.

use agents::{Controller, NeuralQ, Settings, online};

use anyhow::{Context, Result};
use approx_fn::WireFitting;
use envs::control::{HillCar, SwingUp, Task};
use experiments::plot::{Grid, Plot};
use experiments::stats::{mean, rounded};
use mdp_core::{Policy, Trainer, rollout};

use super::{Problem, Study};

/// The paper counts a step of either problem as a tenth of a second.
const STEPS_PER_SECOND: f64 = 10.0;
const CAPTION: &str = "The figures show 500 episodes of the replay learner, with its defaults and seed 0.";

pub fn plot_wire_fitting(study: &mut Study) -> Result<()> {
    let actions = |bound: f64| (-200..=200).map(move |step| bound * f64::from(step) / 200.0);
    let fitting = WireFitting::new(1, 4, 1.0, 1e-6)?;
    for (file, figure, last_value) in [
        ("wires", "4.2: wire-fitting with four wires", 0.9),
        ("wires-lowered", "4.3: the fourth wire, lowered", 0.2),
    ] {
        // Each wire is a value, then a position before its tanh.
        let outputs = [0.5, -0.9, 0.75, -0.25, 0.45, 0.25, last_value, 0.9];
        let wire = |wire: &[f64]| {
            let mut action = [0.0];
            let value = fitting.find_best(&wire.repeat(4), &mut action);
            (action[0], value)
        };
        let curve =
            actions(1.0).map(|action| (action, fitting.compute_value(&outputs, &[action], &mut [0.0; 8])));
        let plot = Plot::new(format!("Figure {figure}"), "action", "value").line("interpolation", curve);
        study.feature(file, plot.cover_y([0.0, 1.0]).points("wires", outputs.chunks(2).map(wire)));
    }
    let sharpness = online::Settings::printed(1.0).trace_cut;
    let plot = Plot::new(
        format!("Figure 4.7: the trace cut at β = {sharpness}"),
        "a* − a′",
        "fraction of the trace kept",
    );
    study
        .report
        .plot(plot.line("", actions(0.3).map(|difference| (difference, (-sharpness * difference * difference).exp()))))
        .text("A wire-fitted curve peaks at the highest wire and need not pass through the others. The paper gives no coordinates for its wires.");
    Ok(())
}

pub fn plot_swing_up(study: &mut Study) -> Result<()> {
    const BURN_IN_EPISODES: usize = 300;
    let mut run = TrainedAgent::train::<SwingUp>()?;
    let balanced: Vec<f64> =
        run.episodes.iter().map(|episode| episode.rewarded_steps / STEPS_PER_SECOND).collect();
    let average = mean(&balanced[BURN_IN_EPISODES..]).context("no episode was recorded")?.value;
    let values = run.plot_values::<SwingUp>("Figure 5.3: the value of each state")?;
    let path = run.plot_path::<SwingUp>("Figure 5.4: a greedy episode over the values")?;
    study.report.text(CAPTION).plot(values);
    study.feature("swing-up-path", path);
    study
        .report
        .plot(plot_by_episode("Figure 5.5: time balanced while learning", "time balanced (s)", &balanced))
        .plot(
            Plot::new(
                format!("Figure 5.6: time balanced after {BURN_IN_EPISODES} episodes"),
                "time balanced (s)",
                "episodes",
            )
            .histogram("episodes", &balanced[BURN_IN_EPISODES..])
            .rule(format!("mean, {} s", rounded(average)), average),
        )
        .plot(run.plot_actions::<SwingUp>("Figure 5.7: the greedy action")?);
    Ok(())
}

pub fn plot_hill_car(study: &mut Study) -> Result<()> {
    let mut run = TrainedAgent::train::<HillCar>()?;
    let limit = HillCar::default().get_time_limit() as f64;
    let steps = |episode: &EpisodeCounts| if episode.rewarded_steps > 0.0 { episode.steps } else { limit };
    let times: Vec<f64> = run.episodes.iter().map(|episode| steps(episode) / STEPS_PER_SECOND).collect();
    study
        .report
        .text(CAPTION)
        .plot(run.plot_path::<HillCar>("Figure 5.8: the value of each state, and a greedy episode")?)
        .plot(run.plot_actions::<HillCar>("Figure 5.9: the greedy action")?)
        .plot(plot_by_episode(
            "Figure 5.10: time to the hilltop while learning",
            "time (s); 20 if it never arrives",
            &times,
        ));
    Ok(())
}

/// A learner after the paper's 500 episodes.
struct TrainedAgent {
    policy: Controller,
    episodes: Vec<EpisodeCounts>,
}

/// The steps of one episode, and how many of them were rewarded.
#[derive(Default)]
struct EpisodeCounts {
    steps: f64,
    rewarded_steps: f64,
}

impl TrainedAgent {
    fn train<P: Problem>() -> Result<Self> {
        let (mut problem, mut trainer) = (P::default(), Trainer::new());
        let mut agent = NeuralQ::new(&problem, Settings::default(), 0)?;
        let episode = |_| {
            let mut counts = EpisodeCounts::default();
            trainer.advance(&mut agent, &mut problem, u64::MAX, |step| {
                counts.steps += 1.0;
                counts.rewarded_steps += f64::from(step.reward > 0.0);
            })?;
            Ok(counts)
        };
        let episodes = (0..500).map(episode).collect::<Result<_>>()?;
        Ok(Self { policy: agent.policy(), episodes })
    }

    fn plot_values<P: Problem>(&mut self, title: &str) -> Result<Plot> {
        plot_map::<P>(title, "value of the best action", |state| self.policy.value(state).ok())
    }

    fn plot_actions<P: Problem>(&mut self, title: &str) -> Result<Plot> {
        plot_map::<P>(title, P::LABELS[2], |state| Some(self.policy.greedy(state).ok()?[0]))
    }

    fn plot_path<P: Problem>(&mut self, title: &str) -> Result<Plot> {
        let mut states = Vec::new();
        rollout(&mut self.policy, &mut P::default(), u64::MAX, |step| {
            states.push((step.observation[0], step.observation[1]));
        })?;
        let has_not_wrapped =
            |from: &(f64, f64), to: &(f64, f64)| (to.0 - from.0).abs() < std::f64::consts::PI;
        let segments = states.chunk_by(has_not_wrapped);
        let plot =
            segments.fold(self.plot_values::<P>(title)?, |plot, segment| plot.line("path", segment.to_vec()));
        Ok(plot.points("start", states.first().copied()).points("end", states.last().copied()))
    }
}

fn plot_map<P: Problem>(
    title: &str,
    label: &str,
    mut quantity: impl FnMut(&[f64]) -> Option<f64>,
) -> Result<Plot> {
    let space = P::default().observation_space();
    let dimensions = space.bounded_dimensions("observation_space")?;
    let [x, y] = [0, 1].map(|axis| [dimensions[axis].low, dimensions[axis].high]);
    let grid = Grid::sample(x, y, [80, 60], |x, y| quantity(&[x, y]).unwrap_or(f64::NAN));
    Ok(Plot::new(title, P::LABELS[0], P::LABELS[1]).heat_map(label, grid))
}

fn plot_by_episode(title: &str, label: &str, values: &[f64]) -> Plot {
    Plot::new(title, "training episode", label)
        .cover_y([0.0, 20.0])
        .points("", (1..).map(f64::from).zip(values.iter().copied()))
}
