//! The grid robot on published maps, with the defaults of the paper's room.

use anyhow::Result;
use experiments::Table;
use experiments::stats::rounded;
use mdp_core::Budget;
use qlambda::{Request, Session};

use super::Study;
use super::robot::{ADVISED_STEPS, build_cases, build_plot, compute_speedup, format_mean};

/// Each map's file under `maps/`, its start and its goal. A quick run takes only the first two.
const MAPS: [(&str, [f64; 2], [f64; 2]); 6] = [
    ("ros/tb3_sandbox.yaml", [-1.975, -0.475], [1.825, 0.575]),
    ("movingai/room-32-32-4.map", [1.0, 1.0], [31.0, 31.0]),
    ("ros/depot.yaml", [1.525, 13.525], [28.525, 1.525]),
    ("movingai/maze-32-32-2.map", [1.0, 1.0], [31.0, 31.0]),
    ("movingai/room-64-64-8.map", [1.0, 1.0], [63.0, 63.0]),
    ("ros/building_31.yaml", [-13.375, -6.975], [4.425, 16.625]),
];

pub fn run(study: &mut Study) -> Result<()> {
    let Some(data) = study.data.clone() else {
        study.report.text("This part needs the maps: give --data DIR.");
        return Ok(());
    };
    let (mut rows, mut plots, mut min_speedup) = (Vec::new(), Vec::new(), f64::INFINITY);
    for (file, start, goal) in MAPS.into_iter().take(study.size(MAPS.len(), 2)) {
        let path = data.join("maps").join(file);
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let mut request = Request::new(path.to_string_lossy());
        request.settings.set("problem.start", start)?;
        request.settings.set("problem.goal", goal)?;
        let mut example = Session::new(&request)?;
        example.train(Some(Budget::Episodes(5)))?;
        plots.push(build_plot(&example, "next-episode")?);

        let results = study.run(&name, study.size(30, 2), build_cases(&name, &request))?;
        let (unadvised, advised) = (&results.groups[0], &results.groups[1]);
        let [unadvised_steps, advised_steps] =
            [unadvised, advised].map(|group| format_mean(group, ADVISED_STEPS));
        rows.push([
            name.into_owned(),
            unadvised_steps,
            advised_steps,
            rounded(compute_speedup(unadvised, advised)),
        ]);
        min_speedup = min_speedup.min(compute_speedup(unadvised, advised));
    }
    study
        .report
        .text(
            "The mean steps in episodes 6–10, with the same defaults as in the paper's room. The ROS maps are \
             from navigation2 and MIT's racecar simulator, and the others from the Moving AI Lab's benchmarks (Stern et al., 2019).",
        )
        .table(Table::new(["map", "Q-learning", "HAQL", "times fewer"]).rows(rows));
    for plot in plots {
        study.report.plot(plot);
    }
    let evidence =
        format!("{} times fewer {ADVISED_STEPS} on the map where the ratio is lowest", rounded(min_speedup));
    study.verdict("On other maps HAQL needs at most a twentieth of the steps", min_speedup >= 20.0, evidence);
    Ok(())
}
