//! A minimal firmware: it loads an exported policy and runs it, with no standard library.
//!
//! `std` brings its own panic handler, so this fails to build if any dependency links `std`.

#![cfg_attr(not(test), no_std)]

use agents::Controller;
use formats::saved;
use mdp_core::{AgentError, Policy};

/// The sensors and the motor.
pub trait Board {
    /// Waits for the next sample and reads the sensors. `None` switches the controller off.
    fn read_sensors(&mut self) -> Option<[f64; 3]>;
    /// Sets the torque.
    fn set_torque(&mut self, torque: f64);
}

/// Why the control loop stopped.
#[derive(Debug)]
pub enum ControlError {
    /// The policy's bytes are damaged, or have another format.
    Policy(saved::Error),
    /// A reading was not a finite number.
    Reading(AgentError),
}

/// Controls a pendulum with the `policy` that `qlambda train Pendulum-v1 --export FILE` wrote.
pub fn run_control_loop(policy: &[u8], board: &mut dyn Board) -> Result<(), ControlError> {
    let mut controller: Controller =
        saved::from_bytes("continuous controller", policy).map_err(ControlError::Policy)?;
    while let Some(observation) = board.read_sensors() {
        board.set_torque(controller.greedy(&observation).map_err(ControlError::Reading)?[0]);
    }
    Ok(())
}

/// What a board's own runtime would provide.
#[cfg(not(test))]
mod runtime {
    use super::{Board, ControlError, run_control_loop};

    /// Keeps the controller's code in the library, as a call from `main` would.
    #[used]
    static ENTRY: fn(&[u8], &mut dyn Board) -> Result<(), ControlError> = run_control_loop;

    #[global_allocator]
    static HEAP: emballoc::Allocator<{ 64 * 1024 }> = emballoc::Allocator::new();

    #[panic_handler]
    fn handle_panic(_: &core::panic::PanicInfo) -> ! {
        loop {
            core::hint::spin_loop();
        }
    }
}

#[cfg(test)]
mod tests {
    use envs::control::Pendulum;
    use mdp_core::Environment;

    use super::*;

    struct SimulatedBoard {
        pendulum: Pendulum,
        reading: [f64; 3],
        step_count: u32,
    }

    impl Board for SimulatedBoard {
        fn read_sensors(&mut self) -> Option<[f64; 3]> {
            self.step_count += 1;
            (self.step_count <= 200).then_some(self.reading)
        }

        fn set_torque(&mut self, torque: f64) {
            self.reading.copy_from_slice(self.pendulum.step(&[torque]).unwrap().observation);
        }
    }

    #[test]
    fn an_exported_policy_swings_the_pendulum_up() {
        let path = std::env::var("POLICY").expect("POLICY names a policy exported for Pendulum-v1");
        let mut pendulum = Pendulum::new(0);
        pendulum.start_next_at([3.0, 0.0]).unwrap();
        let reading = pendulum.reset().unwrap().try_into().unwrap();
        let mut board = SimulatedBoard { pendulum, reading, step_count: 0 };
        run_control_loop(&std::fs::read(path).unwrap(), &mut board).unwrap();
        assert!(board.reading[0] > 0.9, "cos θ ended at {}", board.reading[0]);
    }
}
