//! Runs a fold's requests against a model: a few at a time, with one retry each, and with a pause after repeated failure.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use quick_cache::sync::Cache;
use threadfold_core::Key;
use threadfold_core::summary::{Answer, Ask, Digest, Job, Run};

use crate::ahead::Finished;
use crate::model::{ModelError, ModelRequest, Summarizer};

/// After this many folds have failed in a row, the model is left alone for a while, twice as long each time.
const FAILURES_BEFORE_PAUSE: u32 = 2;
const MOST_RECENT: usize = 256;
const FIRST_PAUSE: Duration = Duration::from_secs(15);
const LONGEST_PAUSE: Duration = Duration::from_secs(900);

type JobForWindow<'j> = dyn Fn(Option<usize>) -> threadfold_core::Result<Job> + 'j;

pub struct Runner {
    pub summarizer: Arc<dyn Summarizer>,
    concurrency: usize,
    /// The window that the server has shown to be its own; 0 while the assumed one serves.
    learned_window: AtomicUsize,
    failures: Mutex<Option<Failures>>,
    recent: Cache<Key, Arc<Digest>>,
}

struct Failures {
    count: u32,
    last: ModelError,
    at: Instant,
}

impl From<Ask> for ModelRequest {
    fn from(ask: Ask) -> Self {
        let input_tokens = ask.input_tokens();
        Self { system: ask.system, prompt: ask.prompt, schema: ask.schema, max_tokens: ask.max_tokens, input_tokens }
    }
}

impl Runner {
    pub fn new(summarizer: Arc<dyn Summarizer>, concurrency: usize) -> Self {
        Self {
            summarizer,
            concurrency,
            learned_window: AtomicUsize::new(0),
            failures: Mutex::new(None),
            recent: Cache::new(MOST_RECENT),
        }
    }

    /// Runs the job that `job` makes for a window, unless the model is being left alone.
    pub fn digest(&self, window: Option<usize>, job: &JobForWindow) -> Result<Digest, ModelError> {
        if let Some(error) = self.pause() {
            return Err(error);
        }
        let digest = self.fit_and_run(window.or(self.summarizer.window()), job);
        // A fold that asked nothing says nothing of the model's health.
        if !digest.as_ref().is_ok_and(|digest| digest.run.requests == 0) {
            let mut failures = self.failures.lock().unwrap_or_else(PoisonError::into_inner);
            let count = failures.as_ref().map_or(1, |failures| failures.count + 1);
            *failures = digest.as_ref().err().map(|error| Failures { count, last: error.clone(), at: Instant::now() });
        }
        digest
    }

    /// Runs `digest` once for all the turns that need this prefix summarized at about the same time.
    pub fn shared(&self, prefix: Key, digest: impl FnOnce() -> Finished) -> Finished {
        self.recent.get_or_insert_with(&prefix, digest)
    }

    /// Halves the requests for as long as the server finds them too long. Only a size that worked is remembered.
    fn fit_and_run(&self, assumed: Option<usize>, job: &JobForWindow) -> Result<Digest, ModelError> {
        let learned = Some(self.learned_window.load(Relaxed)).filter(|&window| window > 0);
        let mut current = learned
            .and_then(|window| job(Some(window)).ok())
            .map_or_else(|| job(assumed), Ok)
            .map_err(|error| ModelError::Misconfigured(error.to_string()))?;
        let (started, run) = (Instant::now(), Mutex::new(Run::default()));
        let mut resized = None;
        let answers = loop {
            match self.answers(&current, &run) {
                Err(error @ ModelError::TooLong(_)) => {
                    current = job(Some(*resized.insert(current.smaller_window()))).map_err(|_| error)?;
                }
                answers => break answers?,
            }
        };
        resized.inspect(|&window| self.learned_window.store(window, Relaxed));
        let mut run = run.into_inner().unwrap_or_else(PoisonError::into_inner);
        run.latency_ms = started.elapsed().as_millis() as u64;
        Ok(current.finish(answers, run))
    }

    /// The failure that the model is being left alone for.
    fn pause(&self) -> Option<ModelError> {
        let failures = self.failures.lock().unwrap_or_else(PoisonError::into_inner);
        let Failures { count, last, at } = failures.as_ref()?;
        let pause = FIRST_PAUSE * (1 << count.checked_sub(FAILURES_BEFORE_PAUSE)?.min(8));
        (at.elapsed() < pause.min(LONGEST_PAUSE)).then(|| last.clone())
    }

    /// One request that fails twice fails them all: a part of a summary is none.
    fn answers(&self, job: &Job, run: &Mutex<Run>) -> Result<Vec<Answer>, ModelError> {
        let (next, has_failed) = (AtomicUsize::new(0), AtomicBool::new(false));
        let stand_in = self.summarizer.for_this_thread();
        let model = stand_in.as_deref().unwrap_or(&*self.summarizer);
        let work = || {
            let indices = std::iter::repeat_with(|| next.fetch_add(1, Relaxed))
                .take_while(|&index| index < job.len() && !has_failed.load(Relaxed));
            indices
                .map(|index| (index, answer(model, job, index, run).inspect_err(|_| has_failed.store(true, Relaxed))))
                .collect::<Vec<_>>()
        };
        let mut answers = std::thread::scope(|scope| {
            let helpers: Vec<_> = (1..self.concurrency.min(job.len())).map(|_| scope.spawn(work)).collect();
            let mut answers = work();
            answers.extend(
                helpers
                    .into_iter()
                    .flat_map(|helper| helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))),
            );
            answers
        });
        answers.sort_by_key(|(index, _)| *index);
        answers.into_iter().map(|(_, answer)| answer).collect()
    }
}

fn answer(model: &dyn Summarizer, job: &Job, index: usize, run: &Mutex<Run>) -> Result<Answer, ModelError> {
    match attempt(model, job, index, None, run) {
        Err(ModelError::BadReply(reason)) => attempt(model, job, index, Some(&reason), run),
        answer => answer,
    }
}

fn attempt(
    model: &dyn Summarizer,
    job: &Job,
    index: usize,
    rejection: Option<&str>,
    run: &Mutex<Run>,
) -> Result<Answer, ModelError> {
    let request = ModelRequest::from(job.ask(index, rejection));
    let reply = model.complete(&request);
    let mut run = run.lock().unwrap_or_else(PoisonError::into_inner);
    run.requests += 1;
    let reply = reply?;
    run.input_tokens += reply.input_tokens.unwrap_or(request.input_tokens);
    run.output_tokens += reply.output_tokens.unwrap_or(0);
    run.model_version = reply.model.or(run.model_version.take());
    drop(run);
    job.accept(index, &reply.text).map_err(ModelError::BadReply)
}
