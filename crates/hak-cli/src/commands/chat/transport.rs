//! Requests to a model's server, which may be busy or fall silent.
//!
//! A request is sent again only if none of its reply was read, so no tool call is made twice.

use std::io;
use std::time::Duration;

use axum::body::Bytes;
use backon::{ExponentialBuilder, Retryable};
use futures_util::{StreamExt, stream};
use hedera_agent_kit::jiff::Timestamp;
use hedera_agent_kit::jiff::fmt::rfc2822::DateTimeParser;
use rig_core::driver::Model;
use rig_core::error::transient_transport;
use rig_core::http_client::{
    BoxedStream, DynHttpClient, Error, HttpClientExt, LazyBody, MultipartForm, Request, Response,
    Result, StreamingResponse,
};

use crate::ui;

const RETRIES: usize = 3;
const FIRST_WAIT: Duration = Duration::from_millis(500);
/// If a server asks for more, the person is told and can choose.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// `model`, with retries, and giving up once its server has sent nothing for `timeout`.
pub(super) fn patient<W>(model: Model<W>, timeout: Duration) -> Model<W> {
    let inner = model.transport;
    Model::new(model.wire, DynHttpClient::new(Patient { inner, timeout }))
}

struct Patient {
    inner: DynHttpClient,
    timeout: Duration,
}

/// A chat only streams, so the other requests pass as they are.
impl HttpClientExt for Patient {
    fn send<T, U>(
        &self,
        request: Request<T>,
    ) -> impl Future<Output = Result<Response<LazyBody<U>>>> + Send + 'static
    where
        T: Into<Bytes> + Send,
        U: From<Bytes> + Send + 'static,
    {
        self.inner.send(request)
    }

    fn send_multipart<U>(
        &self,
        request: Request<MultipartForm>,
    ) -> impl Future<Output = Result<Response<LazyBody<U>>>> + Send + 'static
    where
        U: From<Bytes> + Send + 'static,
    {
        self.inner.send_multipart(request)
    }

    async fn send_streaming<T>(&self, request: Request<T>) -> Result<StreamingResponse>
    where
        T: Into<Bytes> + Send,
    {
        let (request, timeout) = (request.map(Into::<Bytes>::into), self.timeout);
        let attempt = || async {
            // The outer error is a silence, which has cost too long to be tried again.
            match tokio::time::timeout(timeout, self.inner.send_streaming(request.clone())).await {
                Ok(response) => response.map(Ok),
                Err(_) => Ok(Err(silence(timeout))),
            }
        };
        let waits = ExponentialBuilder::new()
            .with_min_delay(FIRST_WAIT)
            .with_max_times(RETRIES)
            .with_jitter();
        let response = (attempt.retry(waits).when(transient_transport))
            .adjust(wait_after)
            .notify(tell_of_retry)
            .await??;
        Ok(response.map(|body| until_silent(body, timeout)))
    }
}

/// The wait that the server asks for, or else the `planned` one. `None` gives up.
fn wait_after(error: &Error, planned: Option<Duration>) -> Option<Duration> {
    let planned = planned?;
    match retry_after(error) {
        Some(asked) if asked > LONGEST_WAIT => {
            let seconds = asked.as_secs();
            ui::warn(&format!(
                "the model's server asks you to wait {seconds} seconds"
            ));
            None
        }
        asked => asked.or(Some(planned)),
    }
}

/// `Retry-After`, which is a number of seconds or a date.
fn retry_after(error: &Error) -> Option<Duration> {
    let header = error.non_success_headers()?.get("retry-after")?;
    let text = header.to_str().ok()?.trim();
    if let Ok(seconds) = text.parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let date = DateTimeParser::new().parse_timestamp(text).ok()?;
    Timestamp::now().duration_until(date).try_into().ok()
}

fn tell_of_retry(error: &Error, wait: Duration) {
    let problem = match error.non_success_status() {
        Some(status) => format!("answered {}", status.as_u16()),
        None => "could not be reached".to_owned(),
    };
    ui::note(&format!(
        "The model's server {problem}. Trying again in {:.1} s.",
        wait.as_secs_f32()
    ));
}

fn until_silent(body: BoxedStream, timeout: Duration) -> BoxedStream {
    Box::pin(stream::unfold(Some(body), move |body| async move {
        let mut body = body?;
        match tokio::time::timeout(timeout, body.next()).await {
            Ok(chunk) => Some((chunk?, Some(body))),
            Err(_) => Some((Err(silence(timeout)), None)),
        }
    }))
}

fn silence(timeout: Duration) -> Error {
    let seconds = timeout.as_secs();
    let message =
        format!("the server sent nothing for {seconds} s; raise --timeout to wait longer");
    Error::instance(io::Error::new(io::ErrorKind::TimedOut, message))
}
