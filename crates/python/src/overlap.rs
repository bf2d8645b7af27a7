//! Runs a learner's updates on a second thread while the environment steps, whenever that is faster.
//!
//! The two computations share no state, so the choice affects the elapsed time and never the result.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rayon::{ThreadPool, ThreadPoolBuilder};

/// The steps between two comparisons of the sequential and the parallel schedule.
const COMPARISON_INTERVAL: u64 = 1024;
/// The steps for which each schedule is timed in a comparison.
const SAMPLE_SIZE: u64 = 24;
/// The least saving per step that can repay handing work to another thread.
const MIN_SAVING: Duration = Duration::from_micros(15);
/// How long to poll for the end of the updates before blocking, which adds latency.
const MAX_POLL_DURATION: Duration = Duration::from_millis(1);

/// Selects between the two schedules by timing both. Other processes may occupy the second core.
#[derive(Default)]
pub struct Overlap {
    step_count: u64,
    sequential_duration: Duration,
    parallel_duration: Duration,
    /// The time that a perfect overlap would have saved in the sequential sample.
    possible_saving: Duration,
    worker: Option<Worker>,
}

impl Overlap {
    /// Calls `step` on this thread and `update` on either thread, and returns the result of `step`.
    pub fn run<T>(&mut self, step: impl FnOnce() -> T, update: &mut (dyn FnMut() + Send)) -> T {
        let phase = self.step_count % COMPARISON_INTERVAL / SAMPLE_SIZE;
        if self.step_count.is_multiple_of(COMPARISON_INTERVAL) {
            *self = Self { step_count: self.step_count, worker: self.worker.take(), ..Self::default() };
        }
        self.step_count += 1;
        let is_parallel = phase > 0
            && self.possible_saving > MIN_SAVING * SAMPLE_SIZE as u32
            && (phase == 1 || self.parallel_duration < self.sequential_duration);
        if is_parallel && self.worker.is_none() {
            self.worker = Worker::start();
        }
        let start = Instant::now();
        if is_parallel && let Some(worker) = &self.worker {
            let result = worker.run(step, update);
            if phase == 1 {
                self.parallel_duration += start.elapsed();
            }
            return result;
        }
        let result = step();
        if phase == 0 {
            let step_duration = start.elapsed();
            update();
            let duration = start.elapsed();
            self.sequential_duration += duration;
            self.possible_saving += step_duration.min(duration - step_duration);
        } else {
            update();
        }
        result
    }
}

/// A pool of one thread. The fields drop in order: the pool ends the thread, which is then joined.
struct Worker {
    pool: ThreadPool,
    _thread: JoinOnDrop,
}

struct JoinOnDrop(Option<JoinHandle<()>>);

impl Worker {
    /// Returns `None` if the thread cannot be started.
    fn start() -> Option<Self> {
        let mut handle = None;
        let builder = ThreadPoolBuilder::new().num_threads(1).spawn_handler(|worker| {
            handle = Some(thread::Builder::new().name("qlambda-updates".into()).spawn(|| worker.run())?);
            Ok(())
        });
        let pool = builder.build().ok()?;
        Some(Self { pool, _thread: JoinOnDrop(handle) })
    }

    fn run<T>(&self, step: impl FnOnce() -> T, update: &mut (dyn FnMut() + Send)) -> T {
        let is_finished = AtomicBool::new(false);
        self.pool.in_place_scope(|scope| {
            scope.spawn(|_| {
                update();
                is_finished.store(true, Ordering::Relaxed);
            });
            let result = step();
            let start = Instant::now();
            while !is_finished.load(Ordering::Relaxed) && start.elapsed() < MAX_POLL_DURATION {
                thread::yield_now();
            }
            result
        })
    }
}

impl Drop for JoinOnDrop {
    fn drop(&mut self) {
        // The scope has already propagated any panic of the updates.
        self.0.take().map(JoinHandle::join);
    }
}
