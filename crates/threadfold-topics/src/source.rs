//! Finds a model's files in a folder or in the Hugging Face cache, which it shares with the Python clients.
//!
//! The `hf-hub` crate would bring a second HTTP or TLS stack for these two kinds of request.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs, io};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::de::DeserializeOwned;
use ureq::config::RedirectAuthHeaders;
use ureq::http::Response;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body, RequestBuilder, typestate::WithoutBody};

use crate::{DEFAULT_MODEL, Error};

pub(crate) enum Source {
    Folder(PathBuf),
    Hub(Repo),
}

impl Source {
    pub fn open(name: &str) -> Result<Self, Error> {
        if Path::new(name).is_dir() {
            return Ok(Self::Folder(name.into()));
        }
        if !is_plain_path(name) || name.matches('/').count() > 1 {
            return Err(Error::new(
                format!("the embedding model `{name}` is neither a folder nor a Hugging Face name"),
                format!("give a folder that exists or a name such as {DEFAULT_MODEL}"),
            ));
        }
        // sentence-transformers also accepts its own models without their owner.
        let name = if name.contains('/') { name.to_owned() } else { format!("sentence-transformers/{name}") };
        let folder = cache()?.join(format!("models--{}", name.replace('/', "--")));
        Ok(Self::Hub(Repo { name, folder, commit: OnceCell::new(), agent: OnceCell::new() }))
    }

    pub fn find(&self, file: &str) -> Result<Option<PathBuf>, Error> {
        self.locate(file, true)
    }

    fn locate(&self, file: &str, optional: bool) -> Result<Option<PathBuf>, Error> {
        // Some names come from the model's own files, and must not lead out of its folder.
        if !is_plain_path(file) {
            return Err(Error::unsupported(format!("refers to the path `{file}`")));
        }
        match self {
            Self::Folder(folder) => Ok(Some(folder.join(file)).filter(|path| path.is_file())),
            Self::Hub(repo) => repo.find(file, optional),
        }
    }

    pub fn require(&self, file: &str) -> Result<PathBuf, Error> {
        self.locate(file, false)?.ok_or_else(|| Error::unsupported(format!("has no {file}")))
    }
}

pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    let bytes = fs::read(path).map_err(|e| Error::unreadable(path, e))?;
    serde_json::from_slice(&bytes).map_err(|e| Error::unreadable(path, e))
}

pub(crate) struct Repo {
    name: String,
    folder: PathBuf,
    commit: OnceCell<String>,
    agent: OnceCell<Agent>,
}

impl Repo {
    fn find(&self, file: &str, optional: bool) -> Result<Option<PathBuf>, Error> {
        let commit = self.commit()?;
        let path = self.folder.join("snapshots").join(commit).join(file);
        // Absence is cached too, or each optional file would cost a request on every run.
        let absent = self.folder.join(".no_exist").join(commit).join(file);
        if path.is_file() {
            return Ok(Some(path));
        }
        if optional && absent.is_file() {
            return Ok(None);
        }
        let url = format!("{}/{}/resolve/{commit}/{file}", endpoint(), self.name);
        let response = authorize(self.agent()?.get(&url)).call().map_err(|e| self.unreachable(e))?;
        if response.status() == 404 {
            if optional {
                self.store(&absent, io::empty())?;
            }
            return Ok(None);
        }
        if response.status() != 200 {
            return Err(self.refused(&response));
        }
        let bar = progress(file, response.body().content_length());
        self.store(&path, bar.wrap_read(response.into_body().into_reader()))?;
        Ok(Some(path))
    }

    /// The revision that every file is taken from, so that an update cannot mix two of them.
    fn commit(&self) -> Result<&str, Error> {
        if let Some(commit) = self.commit.get() {
            return Ok(commit);
        }
        let path = self.folder.join("refs").join("main");
        let commit = match fs::read_to_string(&path) {
            Ok(text) if is_commit(text.trim()) => text.trim().to_owned(),
            _ => {
                let commit = self.latest_commit()?;
                self.store(&path, commit.as_bytes())?;
                commit
            }
        };
        Ok(self.commit.get_or_init(|| commit))
    }

    fn latest_commit(&self) -> Result<String, Error> {
        let mut url = format!("{}/{}/resolve/main/config.json", endpoint(), self.name);
        // The header is on the hub's own answer, not on that of the file server it redirects to.
        for _ in 0..5 {
            let request = authorize(self.agent()?.head(&url)).config().max_redirects(0).build();
            let response = request.call().map_err(|e| self.unreachable(e))?;
            if response.status().as_u16() >= 400 {
                return Err(self.refused(&response));
            }
            match (header(&response, "x-repo-commit"), header(&response, "location")) {
                (Some(commit), _) if is_commit(commit) => return Ok(commit.to_owned()),
                (_, Some(renamed)) if renamed.starts_with('/') => url = format!("{}{renamed}", endpoint()),
                _ => break,
            }
        }
        Err(self.unreachable("the server did not answer as a Hugging Face hub does"))
    }

    fn agent(&self) -> Result<&Agent, Error> {
        if flag("HF_HUB_OFFLINE") {
            return Err(Error::new(
                format!("the embedding model {} is not fully cached and HF_HUB_OFFLINE is set", self.name),
                "unset it for one run, or give a folder that holds the model",
            ));
        }
        Ok(self.agent.get_or_init(|| {
            let seconds = var("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|text| text.parse::<u32>().ok()).unwrap_or(30);
            let timeout = Some(Duration::from_secs(seconds.into()));
            #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds far sooner than aws-lc")]
            let provider = Arc::new(rustls::crypto::ring::default_provider());
            let tls = TlsConfig::builder()
                .root_certs(RootCerts::PlatformVerifier)
                .unversioned_rustls_crypto_provider(provider);
            Agent::config_builder()
                .tls_config(tls.build())
                .user_agent(concat!("threadfold/", env!("CARGO_PKG_VERSION")))
                .http_status_as_error(false)
                .redirect_auth_headers(RedirectAuthHeaders::SameHost)
                .timeout_connect(timeout)
                .timeout_recv_response(timeout)
                // This bounds the whole body, so it has to allow for a large model on a slow line.
                .timeout_recv_body(Some(Duration::from_secs(3600)))
                .build()
                .into()
        }))
    }

    /// Writes beside `path` and renames, so that no other run sees a partial file.
    fn store(&self, path: &Path, mut content: impl io::Read) -> Result<(), Error> {
        let mut write = || -> io::Result<()> {
            let folder = path.parent().unwrap_or(&self.folder);
            fs::create_dir_all(folder)?;
            // The usual permissions, not a temporary file's private ones: caches get shared.
            let mut file = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
            io::copy(&mut content, &mut file)?;
            file.persist(path)?;
            Ok(())
        };
        write().map_err(|e| {
            Error::new(
                format!("cannot download the embedding model to {}: {e}", path.display()),
                "check the connection and the free space, or set HF_HOME to a writable folder",
            )
        })
    }

    fn unreachable(&self, cause: impl std::fmt::Display) -> Error {
        Error::new(
            format!("cannot download the embedding model {}: {cause}", self.name),
            "check the connection and HF_ENDPOINT, or give a folder that holds the model",
        )
    }

    fn refused(&self, response: &Response<Body>) -> Error {
        let fix = match response.status().as_u16() {
            401 | 403 | 404 => "check the name, and set HF_TOKEN if the model is private or gated",
            _ => "try again later, or give a folder that holds the model",
        };
        Error::new(format!("cannot download the embedding model {}: HTTP {}", self.name, response.status()), fix)
    }
}

fn authorize(request: RequestBuilder<WithoutBody>) -> RequestBuilder<WithoutBody> {
    let saved = || {
        let path = var("HF_TOKEN_PATH").map(PathBuf::from).or_else(|| Some(home()?.join("token")))?;
        fs::read_to_string(path).ok()
    };
    let token = if flag("HF_HUB_DISABLE_IMPLICIT_TOKEN") { None } else { var("HF_TOKEN").or_else(saved) };
    match token.as_deref().map(str::trim) {
        Some(token) if !token.is_empty() => request.header("authorization", format!("Bearer {token}")),
        _ => request,
    }
}

/// indicatif draws nothing unless standard error is a terminal.
fn progress(file: &str, bytes: Option<u64>) -> ProgressBar {
    if flag("HF_HUB_DISABLE_PROGRESS_BARS") {
        return ProgressBar::hidden();
    }
    let (bar, template) = match bytes {
        Some(bytes) => (ProgressBar::new(bytes), "Downloading {msg} {wide_bar} {bytes}/{total_bytes} {eta}"),
        None => (ProgressBar::no_length(), "Downloading {msg} {bytes}"),
    };
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    bar.with_style(style).with_message(file.to_owned()).with_finish(ProgressFinish::AndClear)
}

fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

fn is_commit(text: &str) -> bool {
    text.len() == 40 && text.bytes().all(|b| b.is_ascii_hexdigit())
}

fn is_plain_path(path: &str) -> bool {
    path.split('/').all(|part| {
        !matches!(part, "" | "." | "..") && part.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b))
    })
}

fn var(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn flag(name: &str) -> bool {
    var(name).is_some_and(|value| matches!(value.to_ascii_lowercase().as_str(), "1" | "on" | "yes" | "true"))
}

fn endpoint() -> String {
    var("HF_ENDPOINT").as_deref().unwrap_or("https://huggingface.co").trim_end_matches('/').to_owned()
}

fn home() -> Option<PathBuf> {
    var("HF_HOME").map(PathBuf::from).or_else(|| {
        let caches = var("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cache")))?;
        Some(caches.join("huggingface"))
    })
}

fn cache() -> Result<PathBuf, Error> {
    var("HF_HUB_CACHE")
        .or_else(|| var("HUGGINGFACE_HUB_CACHE"))
        .map(PathBuf::from)
        .or_else(|| Some(home()?.join("hub")))
        .ok_or_else(|| Error::new("there is no home folder to cache the embedding model in", "set HF_HOME"))
}
