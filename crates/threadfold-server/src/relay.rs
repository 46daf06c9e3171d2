//! Passes a response on as it arrives, keeping a copy of its first and last bytes for what they say of the request.

use std::collections::VecDeque;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::body::Body;
use axum::http::Response;
use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::{Body as HttpBody, Frame, Incoming, SizeHint};
use tokio::time::{Instant, Sleep};

use crate::upstream::{SILENCE_TIMEOUT, remove_hop_by_hop};

/// Usage and errors stand at one end of a response or the other.
const EDGE_BYTES: usize = 16 << 10;

pub type Finish = Box<dyn FnOnce(&[u8]) + Send>;

pub struct Relay {
    body: Incoming,
    /// What was read ahead and is not yet passed on.
    ahead: VecDeque<Result<Frame<Bytes>, hyper::Error>>,
    edges: Vec<u8>,
    silence: Pin<Box<Sleep>>,
    finish: Option<Finish>,
}

impl Relay {
    pub fn new(response: Response<Incoming>) -> Response<Self> {
        let silence = Box::pin(tokio::time::sleep(SILENCE_TIMEOUT));
        let mut response =
            response.map(|body| Self { body, ahead: VecDeque::new(), edges: Vec::new(), silence, finish: None });
        remove_hop_by_hop(response.headers_mut());
        *response.version_mut() = axum::http::Version::HTTP_11;
        response
    }

    /// The start of the body: as much as comes within `patience`, up to `frames` parts. It is still passed on.
    pub async fn peek(&mut self, frames: usize, patience: Duration) -> &[u8] {
        let reading = async {
            while self.ahead.len() < frames
                && self.edges.len() < EDGE_BYTES
                && self.ahead.back().is_none_or(Result::is_ok)
            {
                let Some(frame) = self.body.frame().await else { break };
                self.note(&frame);
                self.ahead.push_back(frame);
            }
        };
        let _ = tokio::time::timeout(patience, reading).await;
        &self.edges
    }

    /// The body to send. `finish` gets its edges once it has ended or been abandoned.
    pub fn into_body(mut self, finish: Option<Finish>) -> Body {
        self.finish = finish;
        Body::new(self)
    }

    fn note(&mut self, frame: &Result<Frame<Bytes>, hyper::Error>) {
        self.edges.extend_from_slice(frame.as_ref().ok().and_then(Frame::data_ref).map_or(&[], |data| data));
        if self.edges.len() > 4 * EDGE_BYTES {
            self.edges.drain(EDGE_BYTES..self.edges.len() - EDGE_BYTES);
        }
    }

    fn end(&mut self) {
        if let Some(finish) = self.finish.take() {
            finish(&self.edges);
        }
    }
}

impl HttpBody for Relay {
    type Data = Bytes;
    type Error = axum::BoxError;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<Result<Frame<Bytes>, Self::Error>>> {
        if let Some(frame) = self.ahead.pop_front() {
            return Poll::Ready(Some(frame.map_err(Into::into)));
        }
        let Poll::Ready(frame) = Pin::new(&mut self.body).poll_frame(context) else {
            ready!(self.silence.as_mut().poll(context));
            return Poll::Ready(Some(Err("the upstream fell silent".into())));
        };
        self.silence.as_mut().reset(Instant::now() + SILENCE_TIMEOUT);
        if let Some(frame) = frame.as_ref().filter(|_| self.finish.is_some()) {
            self.note(frame);
        }
        // Before the client has the last byte, since its next request may follow at once.
        if frame.is_none() || self.body.is_end_stream() {
            self.end();
        }
        Poll::Ready(frame.map(|frame| frame.map_err(Into::into)))
    }

    fn is_end_stream(&self) -> bool {
        self.ahead.is_empty() && self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        if self.ahead.is_empty() { self.body.size_hint() } else { SizeHint::default() }
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.end();
    }
}
