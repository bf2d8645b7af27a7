//! Plants on `lag.c`, whose exact solution is known, in both versions of the standard.
#![cfg(unix)]

use std::env::consts::{ARCH, DLL_SUFFIX, OS};
use std::fs::{self, File};
use std::io::Write;
use std::process::Command;
use std::sync::LazyLock;

use files::Loader;
use fmu::{Error, Plant, PlantDefinition};
use mdp_core::{Environment, Status};
use tempfile::{TempDir, tempdir};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

const FMI_2: &str = r#"<fmiModelDescription fmiVersion="2.0" modelName="Lag" guid="{lag}">
  <CoSimulation modelIdentifier="lag" canBeInstantiatedOnlyOncePerProcess="true"/>
  <TypeDefinitions><SimpleType name="Voltage"><Real unit="V" min="-10" max="10"/></SimpleType></TypeDefinitions>
  <ModelVariables>
    <ScalarVariable name="drive.u" valueReference="0" causality="input"><Real declaredType="Voltage" start="0"/></ScalarVariable>
    <ScalarVariable name="x" valueReference="1" causality="output" initial="exact"><Real start="0"/></ScalarVariable>
    <ScalarVariable name="gain" valueReference="2" causality="parameter" variability="fixed"><Real start="1"/></ScalarVariable>
    <ScalarVariable name="fault" valueReference="3" causality="parameter" variability="fixed"><Integer start="0"/></ScalarVariable>
    <ScalarVariable name="sign[1]" valueReference="4" causality="output"><Boolean/></ScalarVariable>
    <ScalarVariable name="resource" valueReference="5"><Real/></ScalarVariable>
  </ModelVariables>
</fmiModelDescription>"#;

const FMI_3: &str = r#"<fmiModelDescription fmiVersion="3.0" modelName="Lag" instantiationToken="{lag}">
  <CoSimulation modelIdentifier="lag"/>
  <TypeDefinitions><Float64Type name="Voltage" unit="V" min="-10" max="10"/></TypeDefinitions>
  <ModelVariables>
    <Float64 name="drive.u" valueReference="0" causality="input" declaredType="Voltage" start="0"/>
    <Float64 name="x" valueReference="1" causality="output" initial="exact" start="0"/>
    <Float64 name="gain" valueReference="2" causality="parameter" start="1"/>
    <Int32 name="fault" valueReference="3" causality="parameter" start="0"/>
    <Boolean name="positive" valueReference="4" causality="output"><Alias name="sign[1]"/></Boolean>
    <Float64 name="resource" valueReference="5"/>
    <Float32 name="matrix" valueReference="6" causality="parameter" variability="tunable" start="1 2 3 4">
      <Dimension start="2"/><Dimension valueReference="7"/>
    </Float32>
    <UInt64 name="columns" valueReference="7" causality="structuralParameter" start="2"/>
  </ModelVariables>
</fmiModelDescription>"#;

const PLANT: &str = r#"fmu = "lag.fmu"
sample_time = 0.5
episode_duration = 5
reward = "-(setpoint - x)^2"
[actions]
drive.u = [-2, 2]
[observations]
x = { value = "x", range = [-4, 4] }
flag = "sign[1]"
"clock" = { value = "time + resource" }
[randomization]
setpoint = 1
gain = 3
fault = 0
"#;

static LIBRARY: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let directory = tempdir().unwrap();
    let (source, output) =
        (concat!(env!("CARGO_MANIFEST_DIR"), "/tests/lag.c"), directory.path().join("lag"));
    assert!(
        Command::new("cc")
            .args(["-shared", "-fPIC", source, "-lm", "-o"])
            .arg(&output)
            .status()
            .unwrap()
            .success()
    );
    fs::read(output).unwrap()
});

/// Writes `lag.fmu` with its library under the name `library_entry`.
fn write_archive(description: &str, library_entry: &str) -> TempDir {
    let directory = tempdir().unwrap();
    let mut archive = ZipWriter::new(File::create(directory.path().join("lag.fmu")).unwrap());
    let entries = [
        ("modelDescription.xml", description.as_bytes()),
        ("resources/number.txt", b"40"),
        (library_entry, &LIBRARY),
    ];
    for (name, bytes) in entries {
        archive.start_file(name, SimpleFileOptions::default()).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap();
    directory
}

fn write_fmu(description: &str) -> TempDir {
    write_archive(description, &format!("binaries/{ARCH}-{}/lag{DLL_SUFFIX}", OS.replace("macos", "darwin")))
}

fn load_definition(directory: &TempDir, plant_text: &str) -> Result<PlantDefinition, Error> {
    let path = directory.path().join("plant.toml");
    fs::write(&path, plant_text).unwrap();
    PlantDefinition::load(path, &Loader::default())
}

fn start_plant(description: &str, plant_text: &str) -> Plant {
    let mut plant = load_definition(&write_fmu(description), plant_text).unwrap().instantiate(0).unwrap();
    plant.reset().unwrap();
    plant
}

#[test]
fn the_step_response_is_the_exact_solution_in_every_episode_and_instance() {
    for description in [FMI_2, FMI_3] {
        let definition = load_definition(&write_fmu(description), PLANT).unwrap();
        let mut plants = [0, 1].map(|seed| definition.instantiate(seed).unwrap());
        for index in [0, 1, 0] {
            assert_eq!(plants[index].reset().unwrap(), [0.0, 0.0, 40.0]);
            for step_count in 1..=10 {
                let time = 0.5 * f64::from(step_count);
                let expected = 3.0 * 2.0 * (1.0 - (-time).exp());
                let step = plants[index].step(&[7.0]).unwrap(); // Limited to 2.
                assert!((step.observation[0] - expected).abs() < 1e-12);
                assert_eq!(step.observation[1..], [1.0, 40.0 + time]);
                assert!((step.reward + (1.0 - expected).powi(2)).abs() < 1e-12);
                assert_eq!(step.status, Status::new(false, step_count == 10));
            }
        }
    }
}

#[test]
fn array_elements_are_read_and_set_in_row_major_order() {
    let text = PLANT.replace("\"sign[1]\"", "\"matrix[2,1] * 10 + matrix[1, 2]\"") + "\"matrix[1,2]\" = 7";
    assert_eq!(start_plant(FMI_3, &text).step(&[0.0]).unwrap().observation[1], 37.0);
}

#[test]
fn the_seed_decides_the_randomization() {
    let mut plant = start_plant(FMI_2, &format!("{PLANT}x = [1, 2]"));
    let mut sample_start = |seed| {
        plant.reseed(seed);
        plant.reset().unwrap()[0]
    };
    let starts = [1, 2, 1].map(&mut sample_start);
    assert!(
        starts[0] == starts[2] && starts[0] != starts[1] && starts.iter().all(|x| (1.0..2.0).contains(x))
    );
}

#[test]
fn failing_costs_the_lowest_reward_of_the_declared_ranges() {
    let mut plant = start_plant(FMI_2, &format!("failure_condition = 'x > 1'\n{PLANT}"));
    let step = plant.step(&[1.0]).unwrap();
    // The lowest reward is -(1 + 4)², at x = -4. It applies to 200 steps.
    assert!((step.reward + (1.0 - step.observation[0]).powi(2) + 200.0 * 25.0).abs() < 1e-9);
    assert_eq!(step.status, Status::Terminated);
}

#[test]
fn a_simulation_error_names_its_cause() {
    for (description, prefix) in [(FMI_2, "fmi2"), (FMI_3, "fmi3")] {
        let run_until_fault = |fault: u8| {
            let mut plant =
                start_plant(description, &PLANT.replace("fault = 0", &format!("fault = {fault}")));
            for _ in 0..4 {
                plant.step(&[1.0]).unwrap();
            }
            let result = plant.step(&[1.0]).map(|step| step.status).map_err(|error| error.to_string());
            (result, plant.reset().is_ok())
        };
        let (result, can_reset) = run_until_fault(1);
        let expected = format!("at time 2: `{prefix}DoStep` returned Error; the FMU logged: stiff at t = 2");
        assert!(result.unwrap_err().ends_with(&expected) && can_reset);
        assert!(run_until_fault(2).0.unwrap_err().ends_with("`x` is NaN, which is not finite (x = NaN)"));
        assert_eq!(run_until_fault(3), (Ok(Status::Terminated), true));
        // After `Fatal`, any further call would abort the test.
        let (result, can_reset) = run_until_fault(4);
        assert!(result.unwrap_err().contains("returned Fatal") && !can_reset);
    }
}

#[test]
fn an_invalid_plant_file_is_rejected_with_its_line() {
    let directory = write_fmu(FMI_3);
    for (valid, invalid, expected) in [
        (
            "setpoint - x",
            "setpiont - x",
            "line 4: `reward`: the FMU has no variable `setpiont`; did you mean `setpoint`?",
        ),
        (
            "drive.u",
            "drive.v",
            "line 6: `drive.v`: the FMU has no variable `drive.v`; did you mean `drive.u`?",
        ),
        ("drive.u", "gain", "line 6: `gain`: an action must be an input"),
        ("[-2, 2]", "[2, -2]", "line 6: `drive.u`: [2, -2] must be a finite range"),
        ("[-2, 2]", "[-20, 2]", "outside the allowed range, [-10, 10]"),
        (
            "gain = 3",
            "gian = 3",
            "line 13: `gian`: no expression uses it, and the FMU has no variable `gian`; did you mean `gain`?",
        ),
        ("[-2, 2]", "[0,5, 1,5]", "must be two numbers"),
        ("[-4, 4]", "[0,5, 1,5]", "must be two numbers"),
        ("flag = \"sign[1]\"", "flag = {}", "line 9: `flag`: the FMU has no variable `flag`"),
        ("gain = 3", "resource = 3", "cannot be set"),
        ("sign[1]", "matrix[3,1]", "whose shape is [2, 2]"),
        ("range =", "rnage =", "line 8: `x`: unknown field `rnage`"),
        ("sample_time = 0.5", "sample_time = 0", "line 2: `sample_time`: is 0, but must be positive"),
        ("sample_time = 0.5", "step = 0.5", "line 2: `step`: unknown key"),
        ("sample_time = 0.5", "", "`sample_time` is missing"),
        ("^2", "^", "line 4: `reward`: an operand is missing"),
    ] {
        let message = load_definition(&directory, &PLANT.replace(valid, invalid)).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn an_unusable_fmu_is_rejected_with_the_cause() {
    for (directory, expected) in [
        (write_fmu(&FMI_2.replace("CoSimulation", "ModelExchange")), "does not support co-simulation"),
        (write_archive(FMI_2, "binaries/win64/lag.dll"), "it has binaries for [\"win64\"]"),
        (write_fmu(&FMI_2.replace("\"2.0\"", "\"1.0\"")), "must be 2.0 or 3.0"),
        (write_fmu(&FMI_2.replace("</ModelVariables>", "</Other>")), "modelDescription.xml: line 11"),
        (write_fmu(&FMI_2.replace("\"lag\"", "\"../../lag\"")), "not an identifier"),
        (write_fmu(&FMI_2.replace("{lag}", "{other}")), "instantiation failed"),
        (write_archive(FMI_2, &format!("binaries/{ARCH}-{OS}/../../../lag")), "leads out of the archive"),
    ] {
        let result = load_definition(&directory, PLANT).and_then(|definition| definition.instantiate(0));
        let message = result.err().unwrap().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn the_starter_plant_file_runs() {
    for description in [FMI_2, FMI_3] {
        let directory = write_fmu(description);
        let model = fmu::inspect(directory.path().join("lag.fmu"), &Loader::default()).unwrap();
        let input = &model.variables[0];
        assert_eq!((input.unit.as_deref(), input.min, input.max), (Some("V"), Some(-10.0), Some(10.0)));

        let mut plant = start_plant(description, &fmu::format_starter_plant(&model, "lag.fmu"));
        assert!((plant.step(&[10.0]).unwrap().reward + 10.0 * (1.0 - (-0.1_f64).exp())).abs() < 1e-12);
    }
}
