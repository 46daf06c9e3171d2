//! Runs a fold's requests against a model: a few at a time, with one retry each, and with a pause after repeated failure.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use threadfold_core::summary::{Answer, Digest, Job, Run};

use crate::model::{ModelError, ModelRequest, Summarizer};

/// After this many folds have failed in a row, the model is left alone for a while, twice as long each time.
const FAILURES_BEFORE_PAUSE: u32 = 2;
const FIRST_PAUSE: Duration = Duration::from_secs(15);
const LONGEST_PAUSE: Duration = Duration::from_secs(900);

pub struct Runner {
    pub summarizer: Arc<dyn Summarizer>,
    concurrency: usize,
    /// The window that the server has shown to be its own; 0 until it refuses a request as too long.
    learned_window: AtomicUsize,
    failures: Mutex<Option<Failures>>,
}

struct Failures {
    count: u32,
    last: ModelError,
    at: Instant,
}

impl Runner {
    pub fn new(summarizer: Arc<dyn Summarizer>, concurrency: usize) -> Self {
        Self { summarizer, concurrency, learned_window: AtomicUsize::new(0), failures: Mutex::new(None) }
    }

    pub fn learned_window(&self) -> Option<usize> {
        Some(self.learned_window.load(Relaxed)).filter(|&window| window > 0)
    }

    /// The failure that the model is being left alone for.
    pub fn pause(&self) -> Option<ModelError> {
        let failures = self.failures.lock().unwrap_or_else(PoisonError::into_inner);
        let Failures { count, last, at } = failures.as_ref()?;
        let pause = FIRST_PAUSE * (1 << count.checked_sub(FAILURES_BEFORE_PAUSE)?.min(8));
        (at.elapsed() < pause.min(LONGEST_PAUSE)).then(|| last.clone())
    }

    /// The digest that a job gives. One request that fails twice fails it all: a part of a summary is none.
    pub fn run(&self, job: &Job) -> Result<Digest, ModelError> {
        let (started, run) = (Instant::now(), Mutex::new(Run::default()));
        let (next, has_failed) = (AtomicUsize::new(0), AtomicBool::new(false));
        let work = || {
            let indices = std::iter::repeat_with(|| next.fetch_add(1, Relaxed))
                .take_while(|&index| index < job.len() && !has_failed.load(Relaxed));
            indices
                .map(|index| (index, self.answer(job, index, &run).inspect_err(|_| has_failed.store(true, Relaxed))))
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
        let answers: Result<Vec<Answer>, ModelError> = answers.into_iter().map(|(_, answer)| answer).collect();

        let mut failures = self.failures.lock().unwrap_or_else(PoisonError::into_inner);
        let count = failures.as_ref().map_or(1, |failures| failures.count + 1);
        *failures = answers.as_ref().err().map(|error| Failures { count, last: error.clone(), at: Instant::now() });
        let mut run = run.into_inner().unwrap_or_else(PoisonError::into_inner);
        run.latency_ms = started.elapsed().as_millis() as u64;
        Ok(job.finish(answers?, run))
    }

    fn answer(&self, job: &Job, index: usize, run: &Mutex<Run>) -> Result<Answer, ModelError> {
        match self.attempt(job, index, None, run) {
            Err(ModelError::BadReply(reason)) => self.attempt(job, index, Some(&reason), run),
            answer => answer,
        }
    }

    fn attempt(
        &self,
        job: &Job,
        index: usize,
        rejection: Option<&str>,
        run: &Mutex<Run>,
    ) -> Result<Answer, ModelError> {
        let ask = job.ask(index, rejection);
        let input_tokens = ask.input_tokens();
        let request = ModelRequest {
            system: ask.system,
            prompt: ask.prompt,
            schema: ask.schema,
            max_tokens: ask.max_tokens,
            input_tokens,
        };
        let reply = self.summarizer.complete(&request);
        let mut run = run.lock().unwrap_or_else(PoisonError::into_inner);
        run.requests += 1;
        if matches!(reply, Err(ModelError::TooLong(_))) {
            self.learned_window.store(input_tokens * 3 / 4 + request.max_tokens, Relaxed);
        }
        let reply = reply?;
        run.input_tokens += reply.input_tokens.unwrap_or(input_tokens);
        run.output_tokens += reply.output_tokens.unwrap_or(0);
        run.model_version = reply.model.or(run.model_version.take());
        drop(run);
        job.accept(index, &reply.text).map_err(ModelError::BadReply)
    }
}
