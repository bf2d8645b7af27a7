//! Generated files of every format, at any size.

use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use mdp_core::Stream;
use mdp_core::finite::{FiniteMdp, Outcome};
use npyz::{AutoSerialize, WriteOptions, WriterBuilder};
use rand::RngExt;
use rand::seq::SliceRandom;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

/// Every state, action and outcome.
fn iter_outcomes(mdp: &FiniteMdp) -> impl Iterator<Item = (usize, usize, Outcome)> {
    let choices =
        (0..mdp.states()).flat_map(move |state| mdp.choices(state).map(move |choice| (state, choice)));
    choices.flat_map(move |(state, choice)| {
        mdp.outcomes(choice).map(move |outcome| (state, mdp.action(choice), outcome))
    })
}

/// Writes a model that has no terminal transitions as a transition table.
pub fn write_csv(path: &Path, mdp: &FiniteMdp, shuffled: bool) -> Result<()> {
    let mut rows: Vec<_> = iter_outcomes(mdp).collect();
    if shuffled {
        rows.shuffle(&mut Stream::Environment.generator(0));
    }
    let mut file = BufWriter::new(File::create(path)?);
    writeln!(file, "state,action,next_state,probability,reward")?;
    for (state, action, outcome) in rows {
        writeln!(file, "s{state},a{action},s{},{},{}", outcome.next, outcome.probability, outcome.reward)?;
    }
    Ok(file.flush()?)
}

/// Writes one file of each kind into `directory`, with sizes in proportion to `scale`.
pub fn write_all(directory: &Path, scale: usize) -> Result<()> {
    fs::create_dir_all(directory)?;
    let scale_side = |small: f64| (small * (scale as f64).sqrt()) as usize;
    write_csv(&directory.join("grid.csv"), &super::shapes::build_slippery_grid(scale_side(40.0)), false)?;
    write_csv(&directory.join("queue.csv"), &super::shapes::build_queue(2000 * scale), false)?;
    write_csv(&directory.join("garnet.csv"), &super::shapes::build_garnet(2000 * scale, 4, 5), false)?;
    let policy = (0..2000 * scale).map(|state| format!("s{state},a0\n"));
    fs::write(directory.join("policy.csv"), format!("state,action\n{}", policy.collect::<String>()))?;
    fs::write(directory.join("ring.mdp"), format_ring(5000 * scale)?)?;

    let cells = scale_side(100.0);
    let is_wall = |cell: usize| cell % cells % 8 == 4 && cell / cells % 8 == 4;
    let row = |y: usize| {
        (0..cells).map(|x| if is_wall(y * cells + x) { '@' } else { '.' }).chain(['\n']).collect::<String>()
    };
    let header = format!("type octile\nheight {cells}\nwidth {cells}\nmap\n");
    fs::write(directory.join("pillars.map"), header + &(0..cells).map(row).collect::<String>())?;
    let pixels = (0..cells * cells).map(|cell| if is_wall(cell) { 0 } else { 254 });
    fs::write(
        directory.join("pillars.pgm"),
        format!("P5\n{cells} {cells}\n255\n").bytes().chain(pixels).collect::<Vec<_>>(),
    )?;
    let thresholds = "negate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n";
    fs::write(
        directory.join("pillars.yaml"),
        format!("image: pillars.pgm\nresolution: 0.5\norigin: [0, 0, 0]\n{thresholds}"),
    )?;

    fs::write(directory.join("few.tsp"), format_cities(40)?)?;
    fs::write(directory.join("many.tsp"), format_cities(5000 * scale)?)?;
    write_ring_arrays(&directory.join("ring.npz"), 50_000 * scale)?;
    let episodes = 20 * scale;
    let search =
        format!("problem = \"CliffWalking-v1\"\nepisodes = {episodes}\n[ranges]\nstep_size = [0.1, 1]\n");
    fs::write(directory.join("search.toml"), search)?;
    let runs = 8 * scale;
    Ok(fs::write(
        directory.join("study.toml"),
        format!("problem = \"CliffWalking-v1\"\nruns = {runs}\nepisodes = 200\n"),
    )?)
}

/// A ring of states with one action, as NumPy arrays.
fn write_ring_arrays(path: &Path, states: usize) -> Result<()> {
    fn add_array<T: AutoSerialize>(
        archive: &mut ZipWriter<fs::File>,
        name: &str,
        shape: &[u64],
        values: impl IntoIterator<Item = T>,
    ) -> Result<()> {
        archive.start_file(
            format!("{name}.npy"),
            SimpleFileOptions::default().compression_method(CompressionMethod::Stored),
        )?;
        let mut array =
            WriteOptions::new().default_dtype().shape(shape).writer(BufWriter::new(archive)).begin_nd()?;
        array.extend(values)?;
        Ok(array.finish()?)
    }
    let (mut archive, count) = (ZipWriter::new(fs::File::create(path)?), states as u64);
    add_array(&mut archive, "indptr", &[count + 1], 0..=states as i32)?;
    add_array(&mut archive, "indices", &[count], (1..states as i32).chain([0]))?;
    add_array(&mut archive, "probs", &[count], vec![1.0_f64; states])?;
    add_array(&mut archive, "rewards", &[count], (0..states).map(|state| (state % 7) as f64))?;
    add_array(&mut archive, "n_states", &[], [states as i64])?;
    add_array(&mut archive, "n_actions", &[], [1_i64])?;
    Ok(archive.finish().map(drop)?)
}

/// A ring of states in Cassandra's format.
fn format_ring(states: usize) -> Result<String> {
    let mut text = format!("discount: 0.9\nvalues: reward\nstates: {states}\nactions: 2\n");
    for (state, action) in (0..states).flat_map(|state| [(state, 0), (state, 1)]) {
        writeln!(text, "T: {action} : {state} : {} 1.0", (state + action + 1) % states)?;
        writeln!(text, "R: {action} : {state} : * {}", (state + action) % 7)?;
    }
    Ok(text)
}

fn format_cities(count: usize) -> Result<String> {
    let mut generator = Stream::Environment.generator(0);
    let mut text = format!("TYPE: TSP\nDIMENSION: {count}\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n");
    for city in 1..=count {
        writeln!(text, "{city} {} {}", generator.random_range(0..10_000), generator.random_range(0..10_000))?;
    }
    Ok(text)
}
