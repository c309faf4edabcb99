//! Nomad's HTTP API. Whatever may pass by itself, and whatever Nomad refuses, is an [`Outage`].

mod exec;
mod jobs;

use std::{path::Path, time::Duration};

use color_eyre::{
    Result,
    eyre::{OptionExt, WrapErr, eyre},
};
pub use jobs::{Life, Placing, Wish};
use reqwest::{Certificate, Identity, Method, RequestBuilder, Response, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use crate::{
    model::{Outage, text},
    system::{Environment, http},
};

/// Variables whose names start so are Nomad's. No run gets them, since a token runs any program on any node.
pub const PREFIX: &str = "NOMAD_";
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Nomad {
    address: Url,
    /// The namespace and the region.
    scope: Vec<(&'static str, String)>,
    token: Option<String>,
    client: reqwest::Client,
}

fn read(variable: &str, path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).wrap_err_with(|| format!("cannot read {}. Give {variable} as an absolute path", path.display()))
}

fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}

impl Nomad {
    /// From the variables that the `nomad` command reads. It sends nothing.
    pub fn new(variables: &Environment) -> Result<Self> {
        let get = |name: &str| variables.get(name).map(String::as_str).filter(|value| !value.is_empty());
        let written = get("NOMAD_ADDR").unwrap_or("http://127.0.0.1:4646");
        let address = Url::parse(written).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let mut address =
            address.ok_or_else(|| eyre!("NOMAD_ADDR is {written:?}. Write it as https://nomad.example:4646"))?;
        // Each call has a runtime of its own, which its connection cannot outlive.
        let mut client = http::builder().http1_only().pool_max_idle_per_host(0);
        client = client.redirect(reqwest::redirect::Policy::none());
        let authorities = match (get("NOMAD_CACERT"), get("NOMAD_CAPATH")) {
            _ if address.scheme() == "http" => Some(Vec::new()),
            (Some(file), _) => Some(read("NOMAD_CACERT", file.as_ref())?),
            (None, Some(folder)) => {
                let entries = walkdir::WalkDir::new(folder).follow_links(true).into_iter();
                let entries = entries.collect::<Result<Vec<_>, _>>().wrap_err("cannot read NOMAD_CAPATH")?;
                let files = entries.iter().filter(|entry| entry.file_type().is_file());
                Some(files.map(|file| read("NOMAD_CAPATH", file.path())).collect::<Result<Vec<_>>>()?.join(&b'\n'))
            }
            (None, None) => None,
        };
        if let Some(pem) = authorities {
            client = client.tls_certs_only(Certificate::from_pem_bundle(&pem).wrap_err("Nomad's CA is not PEM")?);
        }
        if let Some(certificate) = get("NOMAD_CLIENT_CERT") {
            let key = get("NOMAD_CLIENT_KEY").ok_or_eyre("NOMAD_CLIENT_CERT needs NOMAD_CLIENT_KEY beside it")?;
            let pem = [read("NOMAD_CLIENT_CERT", certificate.as_ref())?, read("NOMAD_CLIENT_KEY", key.as_ref())?];
            let identity = Identity::from_pem(&pem.join(&b'\n'));
            client = client.identity(identity.wrap_err("NOMAD_CLIENT_CERT or NOMAD_CLIENT_KEY is not plain PEM")?);
        }
        if let Some(name) = get("NOMAD_TLS_SERVER_NAME").filter(|_| address.scheme() == "https") {
            let found =
                address.socket_addrs(|| None).map_err(|error| Outage::passing(format!("{written}: {error}")))?;
            client = client.resolve_to_addrs(name, &found).no_proxy();
            address.set_host(Some(name)).wrap_err("NOMAD_TLS_SERVER_NAME is no host name")?;
        }
        let unverified =
            get("NOMAD_SKIP_VERIFY").is_some_and(|word| ["1", "t", "true"].contains(&&*word.to_lowercase()));
        let scope = [("namespace", "NOMAD_NAMESPACE"), ("region", "NOMAD_REGION")];
        Ok(Self {
            address,
            scope: scope.into_iter().filter_map(|(key, name)| Some((key, get(name)?.to_owned()))).collect(),
            token: get("NOMAD_TOKEN").map(String::from),
            client: client.tls_danger_accept_invalid_certs(unverified).build()?,
        })
    }

    fn request(&self, method: Method, path: &str, query: &[(&str, &str)]) -> RequestBuilder {
        let mut url = self.address.clone();
        url.set_path(&format!("{}/v1/{path}", self.address.path().trim_end_matches('/')));
        url.query_pairs_mut().extend_pairs(&self.scope).extend_pairs(query);
        let request = self.client.request(method, url).timeout(PATIENCE);
        self.token.iter().fold(request, |request, token| request.header("X-Nomad-Token", token))
    }

    /// None if there is no such thing.
    async fn send(&self, request: RequestBuilder) -> Result<Option<Response>, Outage> {
        let response = request.send().await.map_err(|error| self.unreachable(error))?;
        let status = response.status();
        if status.is_success() || status.is_informational() || status == StatusCode::NOT_FOUND {
            return Ok((status != StatusCode::NOT_FOUND).then_some(response));
        }
        let said = response.text().await.unwrap_or_default();
        let advice =
            if status == StatusCode::FORBIDDEN { ". Check NOMAD_TOKEN, then run `swarmdeck start`" } else { "" };
        let why = format!("Nomad says: {}{advice}", text::head(said.trim(), 600));
        Err(Outage {
            needs_human: !status.is_server_error() && status != StatusCode::TOO_MANY_REQUESTS,
            ..Outage::passing(why)
        })
    }

    fn unreachable(&self, error: reqwest::Error) -> Outage {
        let cause = color_eyre::Report::from(error.without_url()).root_cause().to_string();
        Outage::passing(format!("Nomad does not answer at {}: {cause}", self.address.origin().ascii_serialization()))
    }

    fn call<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<Option<T>> {
        Ok(runtime()?.block_on(async {
            let Some(response) = self.send(request).await? else { return Ok(None) };
            response.json().await.map(Some).map_err(|error| self.unreachable(error))
        })?)
    }

    fn get<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>> {
        self.call(self.request(Method::GET, path, &[]))
    }

    fn post(&self, path: &str, body: &Value) -> Result<Value> {
        self.call(self.request(Method::POST, path, &[]).json(body))?.ok_or_eyre("NOMAD_ADDR is not Nomad's address")
    }
}
