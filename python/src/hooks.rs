//! The caller's Python functions as the engine's summarizer, scorer and detector.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::thread::{self, ThreadId};
use std::time::Duration;

use pyo3::exceptions::{PyException, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use threadfold::Role;
use threadfold::model::{ModelError, ModelReply, ModelRequest, Summarizer};
use threadfold_core::Redactor;

use crate::errors::to_python;

static RUNNING_HOOKS: AtomicUsize = AtomicUsize::new(0);
/// The thread that is shutting Python down. Any other that ran Python code now would be killed in mid-call.
static EXITING_THREAD: OnceLock<ThreadId> = OnceLock::new();

/// Waits for the hooks that are running, and lets no other thread start one.
#[pyfunction]
pub fn close_hooks(py: Python) -> PyResult<()> {
    EXITING_THREAD.get_or_init(|| thread::current().id());
    while RUNNING_HOOKS.load(SeqCst) > 0 {
        py.detach(|| thread::sleep(Duration::from_millis(1)));
        py.check_signals()?;
    }
    Ok(())
}

/// Their threads do not exist in a forked child.
#[pyfunction]
pub fn forget_running_hooks() {
    RUNNING_HOOKS.store(0, SeqCst);
}

/// Runs the engine without the GIL. An exception that a hook let through is raised here.
pub fn detached<T: Send>(py: Python, work: impl FnOnce() -> threadfold::Result<T> + Send) -> PyResult<T> {
    match py.detach(|| catch_unwind(AssertUnwindSafe(work))) {
        Ok(done) => done.map_err(to_python),
        Err(payload) => Err(*payload.downcast::<PyErr>().unwrap_or_else(|panic| resume_unwind(panic))),
    }
}

/// Hooks cannot fail, so an exception unwinds to [`detached`]. Nothing that a broken detector missed is then stored.
fn attached<T>(hook: impl FnOnce(Python) -> PyResult<T>) -> T {
    RUNNING_HOOKS.fetch_add(1, SeqCst);
    let may_run = EXITING_THREAD.get().is_none_or(|&exiting| exiting == thread::current().id());
    let done = may_run.then(|| Python::try_attach(hook)).flatten();
    RUNNING_HOOKS.fetch_sub(1, SeqCst);
    done.unwrap_or_else(|| Err(PyRuntimeError::new_err("Python is exiting")))
        .unwrap_or_else(|error| resume_unwind(Box::new(error)))
}

/// Holds a `threadfold._summarizer.Summarizer`.
pub struct PythonSummarizer(pub Py<PyAny>);

impl Summarizer for PythonSummarizer {
    fn name(&self) -> String {
        "function".into()
    }

    fn for_this_thread(&self) -> Option<Arc<dyn Summarizer>> {
        Some(Arc::new(Self(attached(|py| self.0.call_method0(py, "for_this_thread")))))
    }

    fn complete(&self, request: &ModelRequest) -> Result<ModelReply, ModelError> {
        let arguments = (&request.system, &request.prompt, request.schema.to_string(), request.max_tokens);
        attached(|py| match self.0.call_method1(py, "ask", arguments).and_then(|text| text.extract::<String>(py)) {
            Ok(text) => Ok(Ok(text.into())),
            // The words go into the report and the store, and an SDK's error may quote a key.
            Err(error) if error.is_instance_of::<PyException>(py) => {
                Ok(Err(ModelError::Unavailable(Redactor::default().mask(&error.to_string()).into_owned())))
            }
            Err(interruption) => Err(interruption),
        })
    }
}

pub fn score(scorer: &Py<PyAny>, role: Role, text: &str) -> f32 {
    let role = match role {
        Role::System => "system",
        Role::User => "user",
        Role::Assistant => "assistant",
        Role::Tool => "tool",
    };
    attached(|py| match scorer.call1(py, (role, text))?.extract(py)? {
        score @ 0.0..=1.0 => Ok(score),
        score => Err(PyValueError::new_err(format!("the scorer gave {score}, not a number from 0 to 1"))),
    })
}

/// Python counts characters, and the engine counts bytes.
pub fn detect(detector: &Py<PyAny>, text: &str) -> Vec<Range<usize>> {
    attached(|py| {
        let mut offsets = None;
        let in_bytes = |span: PyResult<Bound<PyAny>>| {
            let offsets: &Vec<usize> =
                offsets.get_or_insert_with(|| text.char_indices().map(|(at, _)| at).chain([text.len()]).collect());
            let [start, end]: [usize; 2] = span?.extract()?;
            let outside =
                || PyValueError::new_err(format!("the detector gave ({start}, {end}), not a span of its text"));
            (start <= end && end < offsets.len()).then(|| offsets[start]..offsets[end]).ok_or_else(outside)
        };
        detector.bind(py).call1((text,))?.try_iter()?.map(in_bytes).collect()
    })
}
