//! PostgreSQL, for several replicas.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use threadfold_core::{Error, Result};
use tokio::runtime::Runtime;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Config, Statement};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::sql::{Access, Cell, Connection, Param, Row};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// A server or pooler can hang with its connections open, which TCP never notices.
const REPLY_TIMEOUT: Duration = Duration::from_secs(12);
const VACUUM_TIMEOUT: Duration = Duration::from_secs(3600);
/// The options of a URL that the client does not know.
const ROOT: &str = "sslrootcert=";
const TIMEOUT: &str = "reply_timeout=";
/// The advisory lock that writers share, and that migrations and erasures take alone.
const LOCK: i64 = 0x7468_7265_6164;

pub struct Postgres {
    client: Client,
    statements: HashMap<String, Statement>,
    waiter: Waiter,
    reply_timeout: Duration,
}

/// Waits for the server. The blocking client of the same authors would wait for ever.
struct Waiter {
    runtime: Runtime,
    has_given_up: bool,
}

impl Waiter {
    fn new() -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(failed)?;
        Ok(Self { runtime, has_given_up: false })
    }

    fn wait<T>(
        &mut self,
        most: Duration,
        reply: impl Future<Output = std::result::Result<T, tokio_postgres::Error>>,
    ) -> Result<T> {
        let waiting = async { tokio::time::timeout(most, reply).await.ok() };
        let reply = (!self.has_given_up).then(|| self.runtime.block_on(waiting)).flatten();
        self.has_given_up = reply.is_none();
        reply.ok_or_else(|| Error::Store(format!("no answer in {} s", most.as_secs())))?.map_err(failed)
    }
}

/// The error with its causes, since the outermost says only "db error".
fn failed(error: impl std::error::Error) -> Error {
    let causes = std::iter::successors(error.source(), |cause| cause.source());
    // A server's DETAIL line can quote the row.
    let first_line = |cause: &dyn std::error::Error| cause.to_string().lines().next().unwrap_or_default().to_owned();
    Error::Store(causes.fold(first_line(&error), |text, cause| format!("{text}: {}", first_line(cause))))
}

impl Postgres {
    /// TLS is always verified. It is required unless the server is on this machine or `sslmode=disable` says not.
    pub fn connect(url: &str) -> Result<Self> {
        let (address, query) = url.split_once('?').unwrap_or((url, ""));
        let (own, options): (Vec<&str>, Vec<&str>) = query
            .split('&')
            .filter(|option| !option.is_empty())
            .partition(|option| option.starts_with(ROOT) || option.starts_with(TIMEOUT));
        let own = |name: &str| own.iter().find_map(|option| option.strip_prefix(name));
        let seconds = |text: &str| text.parse().ok().filter(|&seconds| seconds > 0).map(Duration::from_secs);
        let reply_timeout = own(TIMEOUT).map_or(Some(REPLY_TIMEOUT), seconds);
        let reply_timeout = reply_timeout.ok_or(Error::Settings("reply_timeout is in whole seconds, from 1".into()))?;
        let options: Vec<&str> = options
            .into_iter()
            .map(|option| if option.starts_with("sslmode=verify-") { "sslmode=require" } else { option })
            .collect();
        let mut config: Config =
            format!("{address}?{}", options.join("&")).trim_end_matches('?').parse().map_err(failed)?;
        let connect_timeout = config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT);
        config.connect_timeout(connect_timeout).tcp_user_timeout(2 * CONNECT_TIMEOUT);
        let is_local = |host: &Host| !matches!(host, Host::Tcp(name) if name != "localhost" && !name.parse::<std::net::IpAddr>().is_ok_and(|address| address.is_loopback()));
        let is_plain = match config.get_ssl_mode() {
            SslMode::Prefer => {
                config.get_hosts().iter().all(is_local) && config.get_hostaddrs().is_empty() && own(ROOT).is_none()
            }
            mode => mode == SslMode::Disable,
        };
        // That timeout is for each host, and ends before the handshake.
        let most = connect_timeout.saturating_mul(config.get_hosts().len() as u32).saturating_add(reply_timeout);
        let mut waiter = Waiter::new()?;
        let client = if is_plain {
            let (client, traffic) =
                waiter.wait(most, config.ssl_mode(SslMode::Disable).connect(tokio_postgres::NoTls))?;
            waiter.runtime.spawn(traffic);
            client
        } else {
            let tls = MakeRustlsConnect::new(tls(own(ROOT))?);
            let (client, traffic) = waiter.wait(most, config.ssl_mode(SslMode::Require).connect(tls))?;
            waiter.runtime.spawn(traffic);
            client
        };
        Ok(Self { client, statements: HashMap::new(), waiter, reply_timeout })
    }
}

/// Trusts the certificates in the file `root`, or else the system's.
fn tls(root: Option<&str>) -> Result<rustls::ClientConfig> {
    #[allow(deprecated)] // ring needs no C toolchain beyond cc, and ureq uses it already.
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder =
        rustls::ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions().map_err(failed)?;
    let builder = match root.filter(|&root| root != "system") {
        Some(path) => {
            let mut roots = rustls::RootCertStore::empty();
            let certificates = CertificateDer::pem_file_iter(path)
                .map_err(|error| Error::Store(format!("sslrootcert {path}: {error}")))?;
            roots.add_parsable_certificates(certificates.flatten());
            builder.with_root_certificates(roots)
        }
        None => rustls_platform_verifier::BuilderVerifierExt::with_platform_verifier(builder).map_err(failed)?,
    };
    Ok(builder.with_no_client_auth())
}

impl Connection for Postgres {
    fn query(&mut self, sql: &str, params: &[Param]) -> Result<Vec<Row>> {
        let (values, types): (Vec<&(dyn ToSql + Sync)>, Vec<Type>) = params
            .iter()
            .map(|param| match param {
                Param::Number(number) => (number as &(dyn ToSql + Sync), Type::INT8),
                Param::Text(text) => (text as _, Type::TEXT),
                Param::Bytes(bytes) => (bytes as _, Type::BYTEA),
            })
            .unzip();
        if !self.statements.contains_key(sql) {
            let statement = self.waiter.wait(self.reply_timeout, self.client.prepare_typed(sql, &types))?;
            self.statements.insert(sql.to_owned(), statement);
        }
        let cell = |row: &tokio_postgres::Row, column: usize| match *row.columns()[column].type_() {
            Type::INT8 => row.try_get::<_, Option<i64>>(column).map(|number| number.map(Cell::Number)),
            Type::BYTEA => row.try_get::<_, Option<Vec<u8>>>(column).map(|bytes| bytes.map(Cell::Bytes)),
            _ => row.try_get::<_, Option<String>>(column).map(|text| text.map(Cell::Text)),
        };
        let read = |row: tokio_postgres::Row| {
            let cells = (0..row.len()).map(|column| cell(&row, column).map(Option::unwrap_or_default).map_err(failed));
            Ok(Row(cells.collect::<Result<Vec<Cell>>>()?.into_iter()))
        };
        let rows = self.waiter.wait(self.reply_timeout, self.client.query(&self.statements[sql], &values))?;
        rows.into_iter().map(read).collect()
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        self.waiter.wait(self.reply_timeout, self.client.batch_execute(sql))
    }

    fn begin(&mut self, access: Access) -> Result<()> {
        self.script(&match access {
            Access::Read => "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY".into(),
            Access::Write => {
                format!("BEGIN; SET LOCAL statement_timeout = '10s'; SELECT pg_advisory_xact_lock_shared({LOCK})")
            }
            Access::Exclusive => format!("BEGIN; SELECT pg_advisory_xact_lock({LOCK})"),
        })
    }

    fn has_table(&mut self, name: &str) -> Result<bool> {
        // A query, unlike to_regclass, sees a table made while this transaction waited for its lock.
        let sql = "SELECT tablename::text FROM pg_tables WHERE tablename = $1 AND schemaname = current_schema()";
        Ok(!self.query(sql, &[name.into()])?.is_empty())
    }

    fn types(&self) -> (&'static str, &'static str) {
        ("BYTEA", "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY")
    }

    fn configure(&mut self) -> Result<()> {
        Ok(())
    }

    fn scrub(&mut self) -> Result<()> {
        let sql = "VACUUM threadfold_messages, threadfold_events, threadfold_states, threadfold_folds";
        self.waiter.wait(VACUUM_TIMEOUT, self.client.batch_execute(sql))
    }
}
