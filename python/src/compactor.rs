//! The compactor and its result.

use std::sync::OnceLock;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use threadfold::{Error, Feedback, Format, Options, Receipt, Report, Settings, State, Strategy};

use crate::encode::Json;
use crate::errors::{InputError, SettingsError, to_python};
use crate::hooks::{self, PythonSummarizer, detached};
use crate::settings;

#[pyclass(frozen)]
pub struct Compactor {
    /// `None` only while it is being dropped.
    engine: Option<threadfold::Compactor>,
    /// The process that made it. A forked child must neither use nor close its parent's connections.
    #[pyo3(get)]
    process: u32,
}

impl Drop for Compactor {
    fn drop(&mut self) {
        if self.process != std::process::id() {
            std::mem::forget(self.engine.take());
        }
    }
}

impl Compactor {
    /// The embedding model's thread pool does not survive a fork, and a child would wait for it for ever.
    fn claim_threads(&self) -> PyResult<()> {
        static OWNER: OnceLock<u32> = OnceLock::new();
        let embeds = self.engine().settings().strategy == Some(Strategy::Topics);
        if embeds && *OWNER.get_or_init(|| self.process) != self.process {
            let cause = "topics cannot run in a fork of a process that has used it; start workers with \"spawn\"";
            return Err(SettingsError::new_err(cause));
        }
        Ok(())
    }

    fn engine(&self) -> &threadfold::Compactor {
        self.engine.as_ref().expect("it has not been dropped")
    }
}

#[pymethods]
impl Compactor {
    #[new]
    fn new(
        settings: &Bound<PyDict>,
        summarizer: Option<Py<PyAny>>,
        scorer: Option<Py<PyAny>>,
        detector: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        let mut engine = threadfold::Compactor::new(settings::read(settings)?).map_err(to_python)?;
        if let Some(summarizer) = summarizer {
            engine = engine.with_summarizer(PythonSummarizer(summarizer));
        }
        if let Some(scorer) = scorer {
            engine = engine.with_scorer(move |role, text| hooks::score(&scorer, role, text));
        }
        if let Some(detector) = detector {
            engine = engine.with_detector(move |text| hooks::detect(&detector, text));
        }
        Ok(Self { engine: Some(engine), process: std::process::id() })
    }

    fn run(&self, request: &Json, is_live: bool, state: Option<&Json>, changes: &Bound<PyDict>) -> PyResult<Compacted> {
        self.claim_threads()?;
        let not_a_state = |_| InputError::new_err("state is not the state of an earlier result");
        let state: Option<State> =
            state.map(|state| serde_json::from_str(&state.0)).transpose().map_err(not_a_state)?;
        let read = settings::read(changes)?;
        let options = Options { state: state.as_ref(), ..options(&read) };
        let run = if is_live { threadfold::Compactor::prepare_with } else { threadfold::Compactor::compact_with };
        detached(changes.py(), || run(self.engine(), &request.0, options).map(Compacted::from))
    }

    fn recall(&self, request: &Json, tool: &str, arguments: &str, changes: &Bound<PyDict>) -> PyResult<String> {
        let read = settings::read(changes)?;
        detached(changes.py(), || match self.engine().recall(&request.0, tool, arguments, options(&read)) {
            // The model's own mistake, in words for the model.
            Err(Error::NotFound(advice)) => Ok(advice),
            answer => answer,
        })
    }

    fn observe(&self, result: &Compacted, input_tokens: usize) {
        self.engine().observe(&result.receipt, Feedback::Usage(input_tokens));
    }

    fn observe_overflow(&self, result: &Compacted, window: Option<usize>) {
        self.engine().observe(&result.receipt, Feedback::Overflow { window });
    }

    fn warm_up(&self, py: Python) -> PyResult<()> {
        self.claim_threads()?;
        detached(py, || self.engine().warm_up())
    }
}

fn options(changes: &Settings) -> Options<'_> {
    let (tenant, label, model) = (changes.tenant.as_deref(), changes.label.as_deref(), changes.model.as_deref());
    Options { tenant, label, model, format: changes.format, ..Options::default() }
}

#[pyclass(frozen)]
pub struct Compacted {
    #[pyo3(get)]
    messages: Option<Vec<(Option<usize>, Option<String>)>>,
    #[pyo3(get)]
    system: Option<String>,
    #[pyo3(get)]
    awaiting_review: Option<String>,
    #[pyo3(get)]
    warnings: Vec<String>,
    format: Format,
    report: Option<Report>,
    state: Option<State>,
    receipt: Receipt,
}

impl From<threadfold::Compacted<'_>> for Compacted {
    fn from(result: threadfold::Compacted) -> Self {
        let threadfold::Compacted { edits, awaiting_review, warnings, format, report, state, receipt, .. } = result;
        let (messages, system) = edits.map(|edits| (edits.messages, edits.system)).unzip();
        Self { messages, system: system.flatten(), awaiting_review, warnings, format, report, state, receipt }
    }
}

#[pymethods]
impl Compacted {
    #[getter]
    fn tokens_before(&self) -> usize {
        self.receipt.tokens_before
    }

    #[getter]
    fn tokens_after(&self) -> usize {
        self.receipt.tokens_after
    }

    fn format_json(&self) -> String {
        to_json(&self.format)
    }

    fn report_json(&self) -> String {
        to_json(&self.report)
    }

    fn state_json(&self) -> String {
        to_json(&self.state)
    }
}

#[pyfunction]
pub fn count(request: &Json, settings: &Bound<PyDict>) -> PyResult<String> {
    let read = settings::read(settings)?;
    detached(settings.py(), || threadfold::count(&request.0, &read).map(|count| to_json(&count)))
}

#[pyfunction]
pub fn recall_tools() -> String {
    to_json(&threadfold::recall::tools())
}

fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("the engine's types serialize")
}
