//! From the names in a request to a typed, validated configuration.

use std::any::Any;
use std::marker::PhantomData;
use std::path::Path;
use std::sync::Arc;

use files::Manifest;
use formats::saved;
use itertools::Itertools;
use mdp_core::{Cancellation, Note};

use crate::environment::{Spaces, VectorEnvironment};
use crate::error::{Error, Result};
use crate::family::{
    ChoiceProblem, Control, External, Family, ForceProblem, GridRobotFamily, Listing, NavigationFamily,
    OnGrid, OnModel, Simulation, Soccer, TourFamily,
};
use crate::initial_values::load_initial_run;
use crate::inputs::InputCache;
use crate::settings::{Resolver, Settings};
use crate::setup::{Request, Setup};
use crate::suggestion::describe_unknown;
use crate::training::{ALGORITHM_REVISION, AnyFamily, FamilyState, Identity, Record, TrainingState};

/// Every family. Where several take the same problem, the first one provides its default agent.
const FAMILIES: &[&dyn FamilyEntry] = &[
    &Entry::<Control<Vec<f64>>>(PhantomData),
    &Entry::<Control<usize>>(PhantomData),
    &Entry::<OnModel>(PhantomData),
    &Entry::<OnGrid<ForceProblem>>(PhantomData),
    &Entry::<OnGrid<ChoiceProblem>>(PhantomData),
    &Entry::<GridRobotFamily>(PhantomData),
    &Entry::<NavigationFamily>(PhantomData),
    &Entry::<TourFamily>(PhantomData),
    &Entry::<Soccer>(PhantomData),
    EXTERNAL,
];
const EXTERNAL: &dyn FamilyEntry = &Entry::<External>(PhantomData);

/// Every kind of problem that can be named in a [`Request`].
pub fn list_families() -> impl Iterator<Item = Listing> {
    FAMILIES.iter().map(|family| family.get_listing())
}

/// Builds the problem that `request` names as an environment, without an agent.
pub fn build_environment(request: &Request) -> Result<Box<dyn VectorEnvironment + Send>> {
    Ok(Catalogue::default().configure(request)?.build_simulation()?.environment)
}

/// Validates requests. It parses each input file once, and shares the result between configurations.
///
/// ```
/// use mdp_core::{Budget, Cancellation};
/// use session::{Catalogue, Request};
///
/// let config = Catalogue::default().configure(&Request::new("cliffwalking-v1"))?;
/// assert_eq!((config.get_problem(), config.get_agent()), ("CliffWalking-v1", "q-learning"));
/// for seed in 0..3 {
///     assert_eq!(config.build(seed, &Cancellation::default())?.train(None)?.solved, Some(true));
/// }
/// # Ok::<(), session::Error>(())
/// ```
#[derive(Default)]
pub struct Catalogue {
    cache: InputCache,
    cancellation: Cancellation,
}

impl Catalogue {
    /// A catalogue that stops reading files when `cancellation` is set.
    pub fn new(cancellation: Cancellation) -> Self {
        Self { cache: InputCache::default(), cancellation }
    }

    /// Finds the problem and the agent of `request`, reads its files and validates its settings. The
    /// request's seed is not used.
    pub fn configure(&self, request: &Request) -> Result<RunConfig> {
        let (problem, families) = find_problem(&request.problem)?;
        let agents = families.into_iter().flat_map(|family| {
            family.get_listing().agents.into_iter().map(move |(agent, _)| (agent, family))
        });
        self.configure_agent(problem, agents.collect(), request, None)
    }

    /// As [`configure`](Self::configure), for an environment of your own with these `spaces`. The
    /// request's problem is only a label.
    pub fn configure_external(&self, request: &Request, spaces: &Spaces) -> Result<RunConfig> {
        let agents = External::list_agents(spaces).into_iter().map(|(agent, _)| (agent, EXTERNAL));
        self.configure_agent(&request.problem, agents.collect(), request, Some(spaces))
    }

    fn configure_agent(
        &self,
        problem: &str,
        agents: Vec<(&'static str, &dyn FamilyEntry)>,
        request: &Request,
        spaces: Option<&Spaces>,
    ) -> Result<RunConfig> {
        let requested = request.agent.as_deref();
        let is_requested =
            |agent: &str| requested.is_none_or(|requested| requested.eq_ignore_ascii_case(agent));
        let Some(&(agent, family)) = agents.iter().find(|(agent, _)| is_requested(agent)) else {
            let names = agents.iter().map(|(agent, _)| agent);
            let message = describe_unknown("agent", requested.unwrap_or_default(), names);
            return Err(Error::Agent(format!("{problem}: {message}")));
        };
        let mut setup = Setup {
            problem,
            agent,
            spaces,
            cancellation: &self.cancellation,
            cache: &self.cache,
            resolver: Resolver::new(&request.settings),
            initial_table: None,
            inputs: Manifest::default(),
            notes: Vec::new(),
        };
        let initial_run = load_initial_run(&mut setup)?;
        let config = family.configure(&mut setup).map_err(|error| setup.resolver.qualify_error(error));
        self.cancellation.check()?;
        let config = config?;
        if let Some(path) = &setup.initial_table {
            let message =
                format!("`initial_values`: {path} is a table, but {problem} can only start from a saved run");
            return Err(Error::setting("initial_values", message));
        }
        let identity = Identity {
            problem: problem.into(),
            agent: agent.into(),
            seed: 0,
            settings: setup.resolver.finish()?,
            inputs: setup.inputs,
            algorithm_revision: ALGORITHM_REVISION,
            notes: setup.notes,
        };
        Ok(RunConfig { identity, config, is_external: spaces.is_some(), initial_run })
    }
}

/// The canonical spelling of a built-in problem's `name`.
pub(crate) fn find_built_in(name: &str) -> Option<&'static str> {
    list_built_ins().find(|problem| problem.eq_ignore_ascii_case(name))
}

fn list_built_ins() -> impl Iterator<Item = &'static str> {
    list_families().flat_map(|listing| listing.problems).map(|(problem, _)| problem)
}

/// The canonical name of a problem, and the families that take it.
fn find_problem(name: &str) -> Result<(&str, Vec<&'static dyn FamilyEntry>)> {
    let built_in = find_built_in(name);
    let lower_case = name.to_lowercase().replace(".umb.xz", ".umb");
    let extension = Path::new(lower_case.trim_suffix(".gz")).extension().unwrap_or_default();
    let takes_problem = |listing: Listing| match built_in {
        Some(built_in) => listing.problems.iter().any(|&(problem, _)| problem == built_in),
        None => listing.extensions.iter().any(|&listed| listed == extension),
    };
    let families =
        FAMILIES.iter().copied().filter(|family| takes_problem(family.get_listing())).collect_vec();
    if !families.is_empty() {
        Ok((built_in.unwrap_or(name), families))
    } else if extension == "fmu" {
        Err(Error::Problem(format!(
            "{name}: an FMU needs a plant file; start with `qlambda inspect {name} --out plant.toml`"
        )))
    } else if Path::new(name).is_file() {
        let extensions = list_families().flat_map(|listing| listing.extensions).unique().join(", .");
        Err(Error::Problem(format!("{name}: the name of a problem file ends in .{extensions}")))
    } else {
        Err(Error::Problem(describe_unknown("problem", name, list_built_ins())))
    }
}

/// A validated request without its seed: the parsed problem, the agent and their settings.
#[derive(Clone)]
pub struct RunConfig {
    identity: Identity,
    config: Arc<dyn AnyConfig>,
    /// Whether it is for an environment that the user provides.
    pub(crate) is_external: bool,
    /// The saved run that each session starts from.
    initial_run: Option<Arc<Vec<u8>>>,
}

impl RunConfig {
    /// The problem's canonical name, or its path.
    pub fn get_problem(&self) -> &str {
        &self.identity.problem
    }

    /// The agent's canonical name.
    pub fn get_agent(&self) -> &str {
        &self.identity.agent
    }

    /// Every setting in force, defaults included.
    pub fn get_settings(&self) -> &Settings {
        &self.identity.settings
    }

    /// The files that this configuration was read from.
    pub fn get_inputs(&self) -> &Manifest {
        &self.identity.inputs
    }

    /// Qualifications of the input.
    pub fn get_notes(&self) -> &[Note] {
        &self.identity.notes
    }

    pub(crate) fn build_state(&self, seed: u64, cancellation: &Cancellation) -> Result<TrainingState> {
        let record = Record { identity: Identity { seed, ..self.identity.clone() }, ..Record::default() };
        let mut family = self.config.build(seed, cancellation)?;
        if let Some(bytes) = &self.initial_run {
            decode_state(bytes)
                .and_then(|source| family.initialize_from(&*source.family, source.get_selected_policy()))
                .map_err(|error| Error::setting("initial_values", format!("`initial_values`: {error}")))?;
        }
        Ok(TrainingState::new(record, family))
    }

    pub(crate) fn build_simulation(&self) -> Result<Simulation> {
        self.config.build_simulation()?.ok_or_else(|| {
            Error::Problem(format!("{} can only be used with its own agents", self.identity.problem))
        })
    }

    pub(crate) fn has_same_problem(&self, family: &dyn AnyFamily) -> bool {
        family.has_same_problem(self.config.as_any())
    }
}

/// Decodes a saved session of any family.
pub(crate) fn decode_state(bytes: &[u8]) -> Result<TrainingState> {
    let kind = saved::kind(bytes).map_err(Error::input)?;
    let Some(family) = FAMILIES.iter().find(|family| family.get_saved_kind() == kind) else {
        return Err(Error::input(format!("holds a saved `{kind}`, not a training session")));
    };
    let (record, family) = family.decode(bytes)?;
    Ok(TrainingState::new(record, family))
}

/// The associated functions of a [`Family`].
trait FamilyEntry {
    fn get_listing(&self) -> Listing;
    fn get_saved_kind(&self) -> String;
    fn configure(&self, setup: &mut Setup) -> Result<Arc<dyn AnyConfig>>;
    fn decode(&self, bytes: &[u8]) -> Result<(Record, Box<dyn AnyFamily>)>;
}

struct Entry<F>(PhantomData<F>);

impl<F: Family> FamilyEntry for Entry<F> {
    fn get_listing(&self) -> Listing {
        F::get_listing()
    }

    fn get_saved_kind(&self) -> String {
        FamilyState::<F>::get_saved_kind()
    }

    fn configure(&self, setup: &mut Setup) -> Result<Arc<dyn AnyConfig>> {
        Ok(Arc::new(FamilyConfig::<F>(F::configure(setup)?)))
    }

    fn decode(&self, bytes: &[u8]) -> Result<(Record, Box<dyn AnyFamily>)> {
        FamilyState::<F>::decode(bytes)
    }
}

/// The [`Family::Config`] of any family.
trait AnyConfig: Send + Sync {
    fn build(&self, seed: u64, cancellation: &Cancellation) -> Result<Box<dyn AnyFamily>>;
    fn build_simulation(&self) -> Result<Option<Simulation>>;
    fn as_any(&self) -> &dyn Any;
}

struct FamilyConfig<F: Family>(F::Config);

impl<F: Family> AnyConfig for FamilyConfig<F> {
    fn build(&self, seed: u64, cancellation: &Cancellation) -> Result<Box<dyn AnyFamily>> {
        Ok(Box::new(FamilyState::new(F::build(&self.0, seed, cancellation)?)))
    }

    fn build_simulation(&self) -> Result<Option<Simulation>> {
        F::build_simulation(&self.0)
    }

    fn as_any(&self) -> &dyn Any {
        &self.0
    }
}
