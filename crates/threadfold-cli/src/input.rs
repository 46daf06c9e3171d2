//! Reads a transcript from a file or standard input.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::Path;

use anyhow::{Context, Result, bail};
use threadfold::{Error, MAX_BYTES};

pub struct Input {
    /// What messages call it.
    pub name: String,
    pub text: String,
}

impl Input {
    /// No path, or `-`, is standard input.
    pub fn read(path: Option<&Path>) -> Result<Self> {
        Self::read_up_to(path, MAX_BYTES)
    }

    pub fn read_up_to(path: Option<&Path>, most_bytes: usize) -> Result<Self> {
        if path.is_none() && io::stdin().is_terminal() {
            bail!("name a transcript file, or pipe one in");
        }
        let file = path.filter(|path| *path != Path::new("-"));
        let name = file.map_or("standard input".into(), |path| path.display().to_string());
        let text = read_text(file, most_bytes).with_context(|| name.clone())?;
        Ok(Self { name, text })
    }

    /// Names this input in an error that is about it.
    pub fn blame(&self, error: Error) -> anyhow::Error {
        match error {
            Error::Input { .. } | Error::TooLarge(_) | Error::CannotFit { .. } => {
                anyhow::Error::new(error).context(self.name.clone())
            }
            _ => error.into(),
        }
    }
}

fn read_text(path: Option<&Path>, most_bytes: usize) -> Result<String> {
    let reader: Box<dyn Read> = match path {
        Some(path) if path.extension().is_some_and(|extension| extension == "xz") => {
            Box::new(lzma_rust2::XzReader::new(io::BufReader::new(File::open(path)?), true))
        }
        Some(path) => Box::new(File::open(path)?),
        None => Box::new(io::stdin().lock()),
    };
    let mut bytes = Vec::new();
    reader.take(most_bytes as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > most_bytes {
        return Err(Error::too_many_bytes(most_bytes).into());
    }
    decode(&bytes)
}

/// UTF-8, or whatever a byte order mark names.
pub fn decode(bytes: &[u8]) -> Result<String> {
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if let Some(at) = text.find(['\0', if is_malformed { '\u{fffd}' } else { '\0' }]) {
        bail!("line {}: not {} text; save the file as UTF-8", text[..at].matches('\n').count() + 1, encoding.name());
    }
    Ok(text.into_owned())
}
