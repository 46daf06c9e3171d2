//! What the commands that use the store have in common.

use anyhow::{Context, Result, bail};
use etcetera::BaseStrategy;
use jiff::{Span, Timestamp, Zoned, civil, tz::TimeZone};
use serde::Serialize;
use threadfold::Settings;
use threadfold::store::{Filter, Store};

use crate::output;

pub fn default_location() -> Result<String> {
    let folder =
        etcetera::choose_base_strategy().context("no data folder was found; set --store or --no-store")?.data_dir();
    Ok(folder.join("threadfold").join("store.db").to_string_lossy().into_owned())
}

/// The settings of a command that folds, with the store that it archives to.
#[derive(clap::Args)]
pub struct Folding {
    #[command(flatten, next_help_heading = "Settings")]
    settings: Settings,

    /// Archive nothing
    #[arg(long, env = "THREADFOLD_NO_STORE", help_heading = "Archive and review", value_parser = clap::builder::FalseyValueParser::new())]
    no_store: bool,
}

impl Folding {
    pub fn settings(&self) -> Result<Settings> {
        let stated = self.settings.store.clone().map(Ok);
        let store = (!self.no_store).then(|| stated.unwrap_or_else(default_location)).transpose()?;
        Ok(Settings { store, ..self.settings.clone() })
    }
}

/// The store at `location`, or the default one, for a command that only makes sense if it is there.
pub fn open(location: Option<&str>) -> Result<Store> {
    let store = Store::new(&location.map_or_else(default_location, |location| Ok(location.to_owned()))?)?;
    if !store.exists() {
        bail!("there is no store at {}; the first fold makes it", store.name());
    }
    Ok(store)
}

#[derive(clap::Args)]
pub struct Reading {
    /// A SQLite file or a postgres:// URL [default: a private file in your data folder]
    #[arg(long, env = "THREADFOLD_STORE", value_name = "PATH|URL", hide_env_values = true, global = true)]
    store: Option<String>,

    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

impl Reading {
    pub fn store(&self) -> Result<Store> {
        open(self.store.as_deref())
    }

    pub fn print(&self, value: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        output::json_or(self.json, value, text)
    }
}

#[derive(clap::Args)]
pub struct Whose {
    /// Only this tenant's folds
    #[arg(long)]
    tenant: Option<String>,

    /// Only the folds with this label
    #[arg(long)]
    label: Option<String>,
}

impl Whose {
    pub fn filter(&self) -> Filter {
        Filter { tenant: self.tenant.clone(), label: self.label.clone(), ..Filter::default() }
    }
}

/// A moment: an age such as `7d` or `12h`, a date in UTC, or an ISO 8601 time.
pub fn moment(text: &str) -> Result<Timestamp, String> {
    let ago = || Zoned::now().checked_sub(text.parse::<Span>().ok()?.abs()).ok();
    let day = || text.parse::<civil::DateTime>().ok()?.to_zoned(TimeZone::UTC).ok();
    let moment = text.parse().ok().or_else(|| day().or_else(ago).map(|zoned| zoned.timestamp()));
    moment.ok_or("expected an age such as 7d or 12h, a date such as 2027-01-31, or an ISO 8601 time".into())
}
