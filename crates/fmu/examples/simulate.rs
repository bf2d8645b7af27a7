//! Drives a plant with a sine wave, and prints the first episode's observations and the step rate.
//!
//! Usage: `simulate PLANT.toml STEP_COUNT`

use std::time::Instant;

use mdp_core::Environment;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, path, step_count] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: simulate PLANT.toml STEP_COUNT".into());
    };
    let definition = fmu::PlantDefinition::load(path, &files::Loader::default())?;
    let mut plant = definition.instantiate(0)?;
    let mut action = vec![0.0; definition.get_action_names().len()];
    let mut observations = vec![plant.reset()?.to_vec()];
    let mut is_first_episode = true;

    let step_count: u32 = step_count.parse()?;
    let start = Instant::now();
    for step_index in 0..step_count {
        action.fill((0.1 * f64::from(step_index)).sin());
        let step = plant.step(&action)?;
        if is_first_episode {
            observations.push(step.observation.to_vec());
        }
        if step.status.is_over() {
            is_first_episode = false;
            plant.reset()?;
        }
    }
    let step_rate = f64::from(step_count) / start.elapsed().as_secs_f64();
    println!(r#"{{"steps_per_second": {step_rate}, "observations": {observations:?}}}"#);
    Ok(())
}
