//! PostgreSQL, for several replicas.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use postgres::config::{Host, SslMode};
use postgres::types::{ToSql, Type};
use postgres::{Client, Config, NoTls, Statement};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use threadfold_core::{Error, Result};

use super::sql::{Access, Cell, Connection, Param, Row};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// The advisory lock that writers share, and that migrations and erasures take alone.
const LOCK: i64 = 0x7468_7265_6164;

pub struct Postgres {
    client: Client,
    statements: HashMap<String, Statement>,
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
        let root = query.split('&').find_map(|option| option.strip_prefix("sslrootcert="));
        let options = query.split('&').filter(|option| !option.is_empty() && !option.starts_with("sslrootcert="));
        let options: Vec<&str> = options
            .map(|option| if option.starts_with("sslmode=verify-") { "sslmode=require" } else { option })
            .collect();
        let mut config: Config =
            format!("{address}?{}", options.join("&")).trim_end_matches('?').parse().map_err(failed)?;
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(CONNECT_TIMEOUT);
        }
        config.tcp_user_timeout(2 * CONNECT_TIMEOUT);
        let is_local = |host: &Host| !matches!(host, Host::Tcp(name) if name != "localhost" && !name.parse::<std::net::IpAddr>().is_ok_and(|address| address.is_loopback()));
        let is_plain = match config.get_ssl_mode() {
            SslMode::Prefer => {
                config.get_hosts().iter().all(is_local) && config.get_hostaddrs().is_empty() && root.is_none()
            }
            mode => mode == SslMode::Disable,
        };
        let client = if is_plain {
            config.ssl_mode(SslMode::Disable).connect(NoTls)
        } else {
            config.ssl_mode(SslMode::Require).connect(tokio_postgres_rustls::MakeRustlsConnect::new(tls(root)?))
        };
        Ok(Self { client: client.map_err(failed)?, statements: HashMap::new() })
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
            self.statements.insert(sql.to_owned(), self.client.prepare_typed(sql, &types).map_err(failed)?);
        }
        let cell = |row: &postgres::Row, column: usize| match *row.columns()[column].type_() {
            Type::INT8 => row.try_get::<_, Option<i64>>(column).map(|number| number.map(Cell::Number)),
            Type::BYTEA => row.try_get::<_, Option<Vec<u8>>>(column).map(|bytes| bytes.map(Cell::Bytes)),
            _ => row.try_get::<_, Option<String>>(column).map(|text| text.map(Cell::Text)),
        };
        let read = |row: postgres::Row| {
            let cells = (0..row.len()).map(|column| cell(&row, column).map(Option::unwrap_or_default).map_err(failed));
            Ok(Row(cells.collect::<Result<Vec<Cell>>>()?.into_iter()))
        };
        self.client.query(&self.statements[sql], &values).map_err(failed)?.into_iter().map(read).collect()
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        self.client.batch_execute(sql).map_err(failed)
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
        self.script("VACUUM threadfold_messages, threadfold_events, threadfold_states, threadfold_folds")
    }
}
