//! Requests to a guard, over HTTP on this machine.

use std::path::{Path, PathBuf};
use std::time::Duration;

use parking_lot::Mutex;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, StatusCode, Url, redirect};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::address::{GuardAddress, not_running};
use super::protocol::{AGENT_PATH, Envelope, Failure, PROTOCOL, Request};
use crate::{Error, Result, codes, http_client};

/// The detail that marks a failure after which the guard may have acted.
const MAY_HAVE_ARRIVED: &str = "mayHaveArrived";

/// A connection to the guard that an address file names. It follows the guard across restarts.
#[derive(Debug)]
#[doc(hidden)]
pub struct GuardClient {
    file: PathBuf,
    address: GuardAddress,
    route: Mutex<Option<Route>>,
}

#[derive(Clone)]
struct Route {
    http: Client,
    url: Url,
    token: String,
}

impl std::fmt::Debug for Route {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Route")
            .field("url", &self.url)
            .finish_non_exhaustive()
    }
}

impl GuardClient {
    /// Reads the address file of `place`, and dials nothing.
    pub fn new(place: &Path) -> Result<Self> {
        let file = GuardAddress::file_of(place);
        Ok(Self {
            address: GuardAddress::read(&file)?,
            file,
            route: Mutex::default(),
        })
    }

    /// The address as it was at first.
    pub fn address(&self) -> &GuardAddress {
        &self.address
    }

    pub(crate) async fn ask<T: DeserializeOwned>(
        &self,
        agent: &str,
        request: Request,
    ) -> Result<T> {
        let envelope = Envelope {
            protocol: PROTOCOL,
            agent: agent.to_owned(),
            request,
        };
        self.post(AGENT_PATH, &envelope).await
    }

    /// Whether the guard may have acted on a request that ended with `error`.
    pub fn may_have_acted(error: &Error) -> bool {
        error.details().contains_key(MAY_HAVE_ARRIVED)
    }

    /// Sends `body` to one of the guard's routes.
    pub async fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T> {
        let body = bytes::Bytes::from(serde_json::to_vec(body)?);
        let known = self.route.lock().clone();
        let mut reply = None;
        if let Some(route) = known {
            reply = self.send(&route, path, body.clone()).await?;
        }
        if reply.is_none() {
            reply = self.send(&self.find()?, path, body).await?;
        }
        let reply = reply.ok_or_else(|| not_running(&self.file))?;
        let answer: Result<T, Failure> =
            serde_json::from_slice(&reply).map_err(|error| self.lost().with_cause(error))?;
        answer.map_err(Error::from)
    }

    /// `None` if no guard there has taken the request.
    async fn send(
        &self,
        route: &Route,
        path: &str,
        body: bytes::Bytes,
    ) -> Result<Option<bytes::Bytes>> {
        let mut url = route.url.clone();
        url.set_path(path);
        let request = route.http.post(url).bearer_auth(&route.token);
        let response = match request
            .header(CONTENT_TYPE, "application/json")
            .body(body)
            .send()
            .await
        {
            Ok(response) => response,
            Err(error) if error.is_connect() => return Ok(None),
            Err(error) => return Err(self.lost().with_cause(error)),
        };
        match response.status() {
            StatusCode::PAYLOAD_TOO_LARGE => {
                Err(Error::invalid("the call is too large for the guard"))
            }
            status if status.is_client_error() => Ok(None),
            _ => (response.bytes().await.map(Some)).map_err(|error| self.lost().with_cause(error)),
        }
    }

    fn find(&self) -> Result<Route> {
        let address = GuardAddress::read(&self.file)?;
        if (&address.network, address.account) != (&self.address.network, self.address.account) {
            return Err(Error::config(format!(
                "{} now names another network or account; restart this program",
                self.file.display()
            )));
        }
        let listening = address
            .listening
            .and_then(|(url, token)| Some((Url::parse(&url).ok()?, token)));
        let (url, token) = listening.ok_or_else(|| not_running(&self.file))?;
        let http = http_client(&url)?
            .no_proxy()
            .redirect(redirect::Policy::none())
            .connect_timeout(Duration::from_secs(3))
            // Shorter than the guard keeps a connection, so that no request meets one as it closes.
            .pool_idle_timeout(Duration::from_secs(30))
            .build()
            .map_err(|error| not_running(&self.file).with_cause(error))?;
        Ok(self.route.lock().insert(Route { http, url, token }).clone())
    }

    fn lost(&self) -> Error {
        let folder = self.file.parent().unwrap_or(&self.file).display();
        let message = format!(
            "the guard of {folder} stopped before it answered. The owner must start it again with `hak serve`"
        );
        Error::new(codes::GUARD_UNAVAILABLE, message).with_detail(MAY_HAVE_ARRIVED, true)
    }
}
