//! A request that has been read and measured.

use std::borrow::Cow;
use std::sync::OnceLock;

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;

use crate::error::{Error, Result};
use crate::identity::Key;
use crate::measure::{Field, Measure, Measures, Recollection};
use crate::redact::Redactor;
use crate::settings::Settings;
use crate::time;
use crate::tokens::{Counter, PER_REQUEST, Usage};
use crate::wire::{Format, Message, Persistence, Request, Role};
use crate::{models, parallel};

pub struct History<'a> {
    pub(crate) request: Request<'a>,
    pub format: Format,
    pub model: Option<String>,
    pub counter: Counter,
    /// How many system messages open it.
    pub(crate) lead: usize,
    pub(crate) measures: Vec<Measure>,
    /// The tokens of the system prompt and tools that stand outside the messages.
    pub(crate) outside: Usage,
    zone: Option<TimeZone>,
    is_shadow: bool,
    recollection: Recollection<'a>,
    views: Vec<OnceLock<Box<Message<'a>>>>,
    pub(crate) redactor: Redactor,
    /// The turns that masking changes. Made at the first use, since most requests need none.
    masked: OnceLock<Vec<OnceLock<Option<Box<Message<'a>>>>>>,
}

impl<'a> History<'a> {
    /// Reads a JSON array of messages or a request body. With `known`, each message is counted once across calls.
    pub fn read(source: &'a str, settings: &Settings, known: Option<&'a Measures>) -> Result<Self> {
        let request = Request::read(source)?;
        let model = settings.model.clone().or_else(|| request.model().map(Cow::into_owned));
        let stated = settings.format.or(request.dialect());
        let counter = models::counter(model.as_deref(), stated);
        let mut history = Self {
            format: Format::Chat,
            model,
            counter,
            lead: 0,
            is_shadow: settings.shadow,
            redactor: Redactor::default(),
            masked: OnceLock::new(),
            zone: time::zone(settings.time_zone.as_deref())?,
            measures: Vec::new(),
            outside: Usage::default(),
            recollection: Recollection::new(known, &counter),
            views: request.messages.iter().map(|_| OnceLock::new()).collect(),
            request,
        };
        history.measures = history.measure_turns()?;
        history.lead = history.measures.iter().take_while(|measure| measure.role == Role::System).count();
        history.format = settings.format.unwrap_or_else(|| history.recognise(stated));
        history.outside = history.measure_outside();
        Ok(history)
    }

    fn measure_turns(&self) -> Result<Vec<Measure>> {
        let known: Vec<Option<Measure>> = self.request.messages.iter().map(|raw| self.recollection.find(raw)).collect();
        let new: Vec<usize> = (0..self.len()).filter(|&turn| known[turn].is_none()).collect();
        let bytes = new.iter().map(|&turn| self.raw(turn).len()).sum();
        let mut measured = parallel::map(bytes, &new, &|&turn| self.first_measure(turn)).into_iter();
        let placed =
            |turn: usize, cause| Error::at(self.request.source, self.raw(turn), format!("message {turn} {cause}"));
        let all = known.into_iter().filter_map(|known| known.map(Ok).or_else(|| measured.next()));
        all.enumerate().map(|(turn, measure)| measure.map_err(|cause| placed(turn, cause))).collect()
    }

    fn first_measure(&self, turn: usize) -> std::result::Result<Measure, String> {
        self.recollection.message(self.raw(turn), |is_remembered| {
            let message = Message::read(self.raw(turn))?;
            Ok(Measure::of(self.views[turn].get_or_init(|| Box::new(message)), &self.counter, is_remembered))
        })
    }

    fn recognise(&self, stated: Option<Format>) -> Format {
        let is_claude = self.lead == 0 && self.model.as_deref().is_some_and(|model| model.starts_with("claude"));
        let shown = self.measures.iter().filter_map(|measure| measure.dialect).chain(stated).min();
        shown.unwrap_or(if is_claude && self.request.is_body() { Format::Anthropic } else { Format::Chat })
    }

    /// The format that the request's shape shows, if that rules out the stated one. Plain text suits them all.
    pub fn contrary_format(&self) -> Option<Format> {
        let shown = || self.measures.iter().filter_map(|measure| measure.dialect);
        let found = shown().chain(self.request.dialect()).min()?;
        (found != self.format && !shown().any(|format| format == self.format)).then_some(found)
    }

    fn measure_outside(&self) -> Usage {
        let tools = ["tools", "functions"].iter().filter_map(|key| self.request.field(key)).map(|raw| {
            self.recollection.field(raw, Field::Tools(self.format), || {
                self.counter.tools(&crate::json::array(raw).unwrap_or_default(), self.format)
            })
        });
        let schema = self
            .request
            .reply_schema()
            .map(|raw| self.recollection.field(raw, Field::Schema, || self.counter.text(raw)));
        Usage {
            system: PER_REQUEST + self.request.system().map_or(0, |raw| self.system_tokens(raw)),
            tools: tools.chain(schema).sum(),
            ..Usage::default()
        }
    }

    pub(crate) fn system_tokens(&self, raw: &str) -> usize {
        self.recollection
            .field(raw, Field::System, || self.counter.message(&Message::from_content(raw, Role::System)).total())
    }

    /// The tokens of a message that threadfold wrote or edited.
    pub(crate) fn tokens_of(&self, raw: &str) -> usize {
        let measure =
            |is_remembered| Message::read(raw).map(|message| Measure::of(&message, &self.counter, is_remembered));
        self.recollection.message(raw, measure).map_or(raw.len(), |measure| measure.tokens.total())
    }

    pub fn len(&self) -> usize {
        self.request.messages.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A turn's JSON, exactly as it came.
    pub fn raw(&self, turn: usize) -> &'a str {
        self.request.messages[turn]
    }

    pub fn message(&self, turn: usize) -> &Message<'a> {
        self.views[turn]
            .get_or_init(|| Box::new(Message::read(self.raw(turn)).expect("it was read when it was measured")))
    }

    /// Masks with this in place of the default, which masks credentials only.
    pub fn with_redactor(self, redactor: Redactor) -> Self {
        Self { redactor, masked: OnceLock::new(), ..self }
    }

    /// A turn as memory, recall and summarizers see it.
    pub(crate) fn masked(&self, turn: usize) -> &Message<'a> {
        let masked = self.masked.get_or_init(|| (0..self.len()).map(|_| OnceLock::new()).collect());
        masked[turn]
            .get_or_init(|| self.redactor.mask_message(self.message(turn)).map(Box::new))
            .as_deref()
            .unwrap_or(self.message(turn))
    }

    /// How much text there is to share between threads that mask it. A caller's detector stays on the caller's thread.
    pub(crate) fn shareable_bytes(&self) -> usize {
        if self.redactor.has_detector() { 0 } else { self.request.source.len() }
    }

    /// How many system messages open it.
    pub fn lead(&self) -> usize {
        self.lead
    }

    /// The day on which a turn was sent.
    pub fn date(&self, turn: usize) -> Option<Date> {
        self.time(turn).map(|time| time.date())
    }

    pub(crate) fn time(&self, turn: usize) -> Option<DateTime> {
        time::local(self.message(turn), self.zone.as_ref())
    }

    pub fn role(&self, turn: usize) -> Role {
        self.measures[turn].role
    }

    pub fn tokens(&self, turn: usize) -> usize {
        self.measures[turn].tokens.total()
    }

    pub fn usage(&self) -> Usage {
        let mut usage = self.outside;
        self.measures.iter().for_each(|measure| usage.add(measure.role, measure.tokens));
        usage
    }

    /// The tokens of the system prompt and the tools.
    pub fn fixed_tokens(&self) -> usize {
        self.outside.total() + (0..self.lead).map(|turn| self.tokens(turn)).sum::<usize>()
    }

    /// Whether part of the conversation is on the provider's server, out of threadfold's reach.
    pub fn is_server_held(&self) -> bool {
        self.request.is_server_held()
            || self.measures.iter().any(|measure| measure.persistence == Persistence::ServerHeld)
    }

    /// The last turn that holds the provider's own summary.
    pub(crate) fn last_compaction(&self) -> Option<usize> {
        self.measures.iter().rposition(Measure::is_compaction)
    }

    /// For each turn, the key of the conversation up to and including it. What the leading system messages
    /// say is left out, since apps put today's date there.
    pub fn chain(&self, tenant: &str) -> Vec<Key> {
        // What a shadow folds was never sent, so its states must not be taken for a real conversation's.
        let mut key = if self.is_shadow { Key::root(tenant).then(b"shadow") } else { Key::root(tenant) };
        let link = |turn: usize| {
            let digest = || self.measures[turn].digest.unwrap_or_else(|| Key::of_message(self.raw(turn)));
            key = key.then(&if turn < self.lead { Key::default() } else { digest() }.0);
            key
        };
        (0..self.len()).map(link).collect()
    }
}
