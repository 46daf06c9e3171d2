//! Reads a transcript from a file or standard input.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::Path;

use anyhow::{Context, Result, bail};
use threadfold::Error;
use threadfold_import::MAX_FILE_BYTES;

const ZIP: &[u8] = b"PK\x03\x04";

/// A header can ask for a dictionary of 4 GB. `xz -9` needs 65 MB.
const MOST_XZ_KILOBYTES: u32 = 256 << 10;

pub struct Input {
    /// What messages call it.
    pub name: String,
    pub text: String,
}

impl Input {
    /// No path, or `-`, is standard input.
    pub fn read(path: Option<&Path>) -> Result<Self> {
        if path.is_none() && io::stdin().is_terminal() {
            bail!(
                "name a transcript file, such as chat.json, or pipe one in; to paste one here, give - as the file \
                 and end with Ctrl-D"
            );
        }
        let file = path.filter(|path| *path != Path::new("-"));
        let name = file.map_or("standard input".into(), |path| path.display().to_string());
        let text = read_text(file).with_context(|| name.clone())?;
        Ok(Self { name, text })
    }
}

/// Names an input in an error that is about it.
pub fn blame(name: &str, error: Error) -> anyhow::Error {
    match error {
        Error::Input { .. } | Error::TooLarge(_) | Error::CannotFit { .. } => {
            anyhow::Error::new(error).context(name.to_owned())
        }
        _ if threadfold::is_mismatch(&error) => anyhow::Error::new(error).context(name.to_owned()),
        _ => error.into(),
    }
}

/// Whether the input was not a request, or not one alone, so that it may be a file of saved chats.
pub fn is_unreadable(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(Error::Input { .. } | Error::TooLarge(_)))
}

fn open(path: &Path) -> Result<Box<dyn Read>> {
    let file = File::open(path)?;
    if file.metadata()?.len() > MAX_FILE_BYTES as u64 {
        return Err(Error::too_many_bytes(MAX_FILE_BYTES).into());
    }
    Ok(match path.extension().map(|extension| extension.to_ascii_lowercase()).as_ref().and_then(|end| end.to_str()) {
        Some("xz") => Box::new(lzma_rust2::XzReader::new_mem_limit(io::BufReader::new(file), true, MOST_XZ_KILOBYTES)),
        Some("zst") => Box::new(ruzstd::decoding::StreamingDecoder::new(io::BufReader::new(file))?),
        _ => Box::new(file),
    })
}

fn read_text(path: Option<&Path>) -> Result<String> {
    let reader = path.map_or_else(|| Ok(Box::new(io::stdin().lock()) as _), open)?;
    let mut bytes = Vec::new();
    reader.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_FILE_BYTES {
        return Err(Error::too_many_bytes(MAX_FILE_BYTES).into());
    }
    if bytes.starts_with(ZIP) {
        bail!("this is a ZIP archive; unpack it, and name the conversations.json inside");
    }
    decode(&bytes)
}

/// UTF-8, or whatever a byte order mark names.
pub fn decode(bytes: &[u8]) -> Result<String> {
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if let Some(at) = if is_malformed { text.find(['\0', '\u{fffd}']) } else { text.find('\0') } {
        bail!("line {}: not {} text; save the file as UTF-8", text[..at].matches('\n').count() + 1, encoding.name());
    }
    Ok(text.into_owned())
}
