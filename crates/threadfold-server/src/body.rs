//! Reads a request's body, within limits of size, time and memory.

use std::borrow::Cow;
use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use bytes::Bytes;
use http_body_util::BodyExt;
use threadfold::{Error, MAX_BYTES};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::failure::Failure;

const READ_TIMEOUT: Duration = Duration::from_secs(120);
/// The kilobytes of request bodies that may be in memory at once; further requests wait.
const MOST_KILOBYTES: usize = 1 << 20;
/// The most that is set aside for a body before it has arrived.
const MOST_RESERVED_BYTES: usize = 8 << 20;

pub struct Allowance(Arc<Semaphore>);

impl Default for Allowance {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(MOST_KILOBYTES)))
    }
}

impl Allowance {
    /// A body, with the share of memory that is its own until that is dropped.
    pub async fn read(&self, mut body: Body) -> Result<(Bytes, OwnedSemaphorePermit), Failure> {
        let too_large = || Failure::from(Error::too_many_bytes(MAX_BYTES));
        let stated =
            usize::try_from(body.size_hint().lower()).ok().filter(|&size| size <= MAX_BYTES).ok_or_else(too_large)?;
        let reading = async {
            let take = async |kilobytes: usize| {
                self.0.clone().acquire_many_owned(kilobytes as u32).await.expect("it is never closed")
            };
            let (mut bytes, mut share) = (Vec::with_capacity(stated.min(MOST_RESERVED_BYTES)), take(0).await);
            while let Some(frame) = body.frame().await {
                let Ok(data) = frame.map_err(|_| Failure::bad_request("the body was cut off"))?.into_data() else {
                    continue;
                };
                if bytes.len() + data.len() > MAX_BYTES {
                    return Err(too_large());
                }
                share.merge(take((bytes.len() + data.len()).div_ceil(1024) - share.num_permits()).await);
                bytes.extend_from_slice(&data);
            }
            Ok((bytes.into(), share))
        };
        let timed_out =
            |_| Err(Failure::new(StatusCode::REQUEST_TIMEOUT, "timeout", "the body took too long to arrive"));
        tokio::time::timeout(READ_TIMEOUT, reading).await.unwrap_or_else(timed_out)
    }
}

/// The body as text; an input error if it is not UTF-8 in a known content encoding.
pub fn text<'b>(bytes: &'b [u8], encoding: Option<&str>) -> Result<Cow<'b, str>, Error> {
    let unreadable = || Error::Input {
        line: 1,
        column: 1,
        cause: "the body is not UTF-8 text, plain or in gzip, deflate or zstd".into(),
    };
    let decoder: Box<dyn Read> = match encoding.map(str::to_ascii_lowercase).as_deref() {
        None | Some("identity") => return str::from_utf8(bytes).map(Cow::Borrowed).map_err(|_| unreadable()),
        Some("gzip" | "x-gzip") => Box::new(flate2::read::MultiGzDecoder::new(bytes)),
        Some("deflate") => Box::new(flate2::read::ZlibDecoder::new(bytes)),
        Some("zstd") => Box::new(ruzstd::decoding::StreamingDecoder::new(bytes).map_err(|_| unreadable())?),
        Some(_) => return Err(unreadable()),
    };
    let mut decoded = Vec::new();
    if decoder.take(MAX_BYTES as u64 + 1).read_to_end(&mut decoded).map_err(|_| unreadable())? > MAX_BYTES {
        return Err(Error::too_many_bytes(MAX_BYTES));
    }
    String::from_utf8(decoded).map(Cow::Owned).map_err(|_| unreadable())
}
