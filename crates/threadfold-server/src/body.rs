//! Reads and decompresses a request's body, within limits of size, time and memory.

use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::header::CONTENT_ENCODING;
use axum::http::{HeaderMap, StatusCode};
use bytes::Bytes;
use http_body_util::BodyExt;
use ruzstd::decoding::StreamingDecoder;
use threadfold::{Error, MAX_BYTES};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};

use crate::failure::Failure;

const READ_TIMEOUT: Duration = Duration::from_secs(120);
/// The bodies that may be in memory at once, as they came and decompressed; further requests wait.
const MOST_ARRIVED_BYTES: usize = 1 << 30;
const MOST_DECODED_BYTES: usize = 512 << 20;
/// The most that is set aside for a body before it has arrived.
const MOST_RESERVED_BYTES: usize = 8 << 20;
/// Bodies from this size on take turns, two for each core. More at once would be no faster, and take more memory.
const LARGE_BYTES: usize = 256 << 10;

/// Memory to share, counted in kilobytes.
struct Pool(Arc<Semaphore>);

impl Pool {
    fn new(bytes: usize) -> Self {
        Self(Arc::new(Semaphore::new(bytes >> 10)))
    }

    async fn take(&self, kilobytes: usize) -> OwnedSemaphorePermit {
        self.0.clone().acquire_many_owned(kilobytes as u32).await.expect("it is never closed")
    }
}

/// A body with its share of a pool. Work on it goes on after its client has gone, so the share goes with the bytes.
struct Held {
    bytes: Vec<u8>,
    share: OwnedSemaphorePermit,
}

impl Held {
    /// Gives back what the bytes do not take of the share.
    fn settle(mut self) -> Bytes {
        drop(self.share.split(self.share.num_permits().saturating_sub(self.bytes.len().div_ceil(1024))));
        Bytes::from_owner(self)
    }
}

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

pub struct Allowance {
    /// Taken as bytes arrive, so that a slow client holds no more than it has sent.
    arriving: Pool,
    /// Room for a whole body. Without it, half-read bodies could fill the first pool and wait for each other.
    last_resort: Pool,
    decoded: Pool,
    turns: Semaphore,
}

impl Default for Allowance {
    fn default() -> Self {
        Self {
            arriving: Pool::new(MOST_ARRIVED_BYTES - 2 * MAX_BYTES),
            last_resort: Pool::new(2 * MAX_BYTES),
            decoded: Pool::new(MOST_DECODED_BYTES),
            turns: Semaphore::new(2 * crate::cores()),
        }
    }
}

impl Allowance {
    pub async fn read(&self, mut body: Body) -> Result<Bytes, Failure> {
        let too_large = || Failure::from(Error::too_many_bytes(MAX_BYTES));
        let stated =
            usize::try_from(body.size_hint().lower()).ok().filter(|&size| size <= MAX_BYTES).ok_or_else(too_large)?;
        let reading = async {
            let bytes = Vec::with_capacity(stated.min(MOST_RESERVED_BYTES));
            let mut held = Held { bytes, share: self.arriving.take(0).await };
            while let Some(frame) = body.frame().await {
                let Ok(data) = frame.map_err(|_| Failure::bad_request("the body was cut off"))?.into_data() else {
                    continue;
                };
                let size = held.bytes.len() + data.len();
                if size > MAX_BYTES {
                    return Err(too_large());
                }
                if let Some(more @ 1..) = size.div_ceil(1024).checked_sub(held.share.num_permits()) {
                    tokio::select! {
                        biased;
                        more = self.arriving.take(more) => held.share.merge(more),
                        whole = self.last_resort.take(MAX_BYTES >> 10) => held.share = whole,
                    }
                }
                held.bytes.extend_from_slice(&data);
            }
            Ok(held.settle())
        };
        let timed_out =
            |_| Err(Failure::new(StatusCode::REQUEST_TIMEOUT, "timeout", "the body took too long to arrive"));
        tokio::time::timeout(READ_TIMEOUT, reading).await.unwrap_or_else(timed_out)
    }

    /// Waits until this body may be worked on. A small one never waits.
    pub async fn turn(&self, body: &[u8]) -> Option<SemaphorePermit<'_>> {
        if body.len() < LARGE_BYTES { None } else { self.turns.acquire().await.ok() }
    }

    /// The body out of its content encoding; an input error if that is not known or the body is not in it.
    pub async fn decode(&self, body: Bytes, headers: &HeaderMap) -> Result<Bytes, Error> {
        let encoding = headers.get(CONTENT_ENCODING).map(|encoding| encoding.as_bytes().to_ascii_lowercase());
        let Some(encoding) = encoding.filter(|encoding| encoding != b"identity") else { return Ok(body) };
        // Its size is not known until it is done, and a zstd decoder keeps a copy of its own.
        let share = self.decoded.take((2 * MAX_BYTES) >> 10).await;
        let decoding = move || Ok(Held { bytes: decompress(&body, &encoding)?, share }.settle());
        tokio::task::spawn_blocking(decoding).await.unwrap_or_else(|_| Err(unreadable()))
    }
}

fn unreadable() -> Error {
    Error::Input { line: 1, column: 1, cause: "the body is not UTF-8 text, plain or in gzip, deflate or zstd".into() }
}

fn decompress(bytes: &[u8], encoding: &[u8]) -> Result<Vec<u8>, Error> {
    let decoder: Box<dyn Read> = match encoding {
        b"gzip" | b"x-gzip" => Box::new(flate2::read::MultiGzDecoder::new(bytes)),
        b"deflate" => Box::new(flate2::read::ZlibDecoder::new(bytes)),
        b"zstd" => {
            Box::new(StreamingDecoder::new_with_max_window_size(bytes, MAX_BYTES as u64).map_err(|_| unreadable())?)
        }
        _ => return Err(unreadable()),
    };
    let mut decoded = Vec::new();
    if decoder.take(MAX_BYTES as u64 + 1).read_to_end(&mut decoded).map_err(|_| unreadable())? > MAX_BYTES {
        return Err(Error::too_many_bytes(MAX_BYTES));
    }
    Ok(decoded)
}

/// A decoded body as text; an input error if it is not UTF-8.
pub fn text(decoded: &[u8]) -> Result<&str, Error> {
    str::from_utf8(decoded).map_err(|_| unreadable())
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn free(pool: &Pool) -> usize {
        pool.0.available_permits() << 10
    }

    #[tokio::test]
    async fn a_decompressed_body_counts_for_as_long_as_anything_holds_it() {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(&[b' '; 1 << 16]).unwrap();
        let headers = HeaderMap::from_iter([(CONTENT_ENCODING, "gzip".parse().unwrap())]);
        let allowance = Allowance::default();
        let decoded = allowance.decode(encoder.finish().unwrap().into(), &headers).await.unwrap();
        let in_use = decoded.clone();
        drop(decoded);
        assert_eq!(free(&allowance.decoded), MOST_DECODED_BYTES - (1 << 16));
        drop(in_use);
        assert_eq!(free(&allowance.decoded), MOST_DECODED_BYTES);
    }

    #[tokio::test]
    async fn a_body_is_read_while_half_read_ones_fill_the_pool() {
        let allowance = Allowance::default();
        let _half_read = allowance.arriving.take(free(&allowance.arriving) >> 10).await;
        let body = allowance.read(vec![b' '; 4096].into()).await.unwrap();
        assert_eq!((body.len(), free(&allowance.last_resort)), (4096, 2 * MAX_BYTES - 4096));
    }
}
