//! Asks an OpenAI-compatible or an Anthropic endpoint to word a draft better.

use std::time::Duration;

use deskside_protocol::recording::Cost;
use deskside_protocol::teach::Draft;
use reqwest::StatusCode;
use serde_json::{Value, json};
use url::Url;

use super::rewording::{self, Nonsense, TASK};
use crate::http::outbound::{self, describe};

const MAX_ANSWER_BYTES: usize = 1 << 20;
/// Enough for the longest draft, or for a short one after some thought.
const MAX_TOKENS: u32 = 8192;
const ANTHROPIC_VERSION: &str = "2023-06-01";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ModelApi {
    #[default]
    OpenAi,
    Anthropic,
}

/// There is a model once `url` and `name` are set.
#[derive(Clone, Default)]
pub struct ModelConfig {
    /// Up to and including the version, as in `http://127.0.0.1:8080/v1`.
    pub url: Option<Url>,
    pub name: Option<String>,
    pub api: ModelApi,
    pub key: Option<String>,
    /// US dollars for a million tokens.
    pub input_price: Option<f64>,
    pub output_price: Option<f64>,
}

impl std::fmt::Debug for ModelConfig {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ModelConfig").field("name", &self.name).finish_non_exhaustive()
    }
}

/// It never holds the model's words, which could repeat a page's.
#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    #[error("the model did not answer in time: raise model_timeout_seconds, or use a faster one")]
    TimedOut,
    #[error("cannot reach the model: {0}. Check model_url")]
    Unreachable(String),
    #[error(
        "the model's server answered {0}. Check model_url, model_api, model_name and model_key"
    )]
    Refused(StatusCode),
    #[error("the model's answer was refused, as {0}. If that goes on, use a larger model")]
    Nonsense(#[from] Nonsense),
}

pub struct Model {
    pub name: String,
    endpoint: Url,
    config: ModelConfig,
    client: Result<reqwest::Client, String>,
}

impl Model {
    pub fn new(config: ModelConfig, patience: Duration) -> Option<Self> {
        let (mut endpoint, name) = (config.url.clone()?, config.name.clone()?);
        let (base, route) = match (endpoint.path().trim_end_matches('/'), config.api) {
            ("", ModelApi::OpenAi) => ("/v1", "/chat/completions"),
            ("", ModelApi::Anthropic) => ("/v1", "/messages"),
            (base, ModelApi::OpenAi) => (base, "/chat/completions"),
            (base, ModelApi::Anthropic) => (base, "/messages"),
        };
        endpoint.set_path(&format!("{}{route}", base.trim_end_matches(route)));
        Some(Self { client: outbound::client(&endpoint, patience), name, endpoint, config })
    }

    /// An answer that is refused has a cost too.
    pub async fn improve(&self, draft: &Draft) -> (Cost, Result<Draft, ModelError>) {
        let answer = match self.ask(self.request(draft, true)).await {
            // Not every compatible server takes a schema.
            Err(ModelError::Refused(
                StatusCode::BAD_REQUEST | StatusCode::UNPROCESSABLE_ENTITY,
            )) if self.config.api == ModelApi::OpenAi => self.ask(self.request(draft, false)).await,
            answer => answer,
        };
        let cost = self.cost(answer.as_ref().map_or(&Value::Null, |answer| &answer["usage"]));
        let better = answer.and_then(|answer| Ok(rewording::accept(draft, &words(&answer))?));
        (cost, better.map(|better| Draft { model: Some(self.name.clone()), ..better }))
    }

    fn request(&self, draft: &Draft, with_schema: bool) -> Value {
        let user = json!({ "role": "user", "content": rewording::question(draft) });
        let both = json!([{ "role": "system", "content": TASK }, user]);
        let model = &self.name;
        match self.config.api {
            ModelApi::Anthropic => json!({
                "model": model, "max_tokens": MAX_TOKENS, "system": TASK, "messages": [user],
            }),
            ModelApi::OpenAi if with_schema => json!({
                "model": model, "max_completion_tokens": MAX_TOKENS, "messages": both,
                "response_format": {
                    "type": "json_schema",
                    "json_schema": { "name": "skill", "schema": rewording::schema(draft) },
                },
            }),
            ModelApi::OpenAi => json!({ "model": model, "messages": both }),
        }
    }

    async fn ask(&self, body: Value) -> Result<Value, ModelError> {
        let client = self.client.as_ref().map_err(|why| ModelError::Unreachable(why.clone()))?;
        let mut request = client.post(self.endpoint.clone()).json(&body);
        if self.config.api == ModelApi::Anthropic {
            request = request.header("anthropic-version", ANTHROPIC_VERSION);
        }
        request = match (&self.config.key, self.config.api) {
            (Some(key), ModelApi::OpenAi) => request.bearer_auth(key),
            (Some(key), ModelApi::Anthropic) => request.header("x-api-key", key),
            (None, _) => request,
        };
        let failed = |error: reqwest::Error| match error.is_timeout() {
            true => ModelError::TimedOut,
            false => ModelError::Unreachable(describe(error)),
        };
        let mut response = request.send().await.map_err(failed)?;
        if !response.status().is_success() {
            return Err(ModelError::Refused(response.status()));
        }
        let body = outbound::body(&mut response, MAX_ANSWER_BYTES).await.map_err(failed)?;
        Ok(body.and_then(|body| serde_json::from_slice(&body).ok()).ok_or(Nonsense::Shape)?)
    }

    fn cost(&self, usage: &Value) -> Cost {
        let count = |names: [&str; 2]| {
            let count = names.into_iter().find_map(|name| usage[name].as_u64());
            count.map_or(0, |count| u32::try_from(count).unwrap_or(u32::MAX))
        };
        let input_tokens = count(["prompt_tokens", "input_tokens"]);
        let output_tokens = count(["completion_tokens", "output_tokens"]);
        let usd = self.config.input_price.zip(self.config.output_price).map(|(input, output)| {
            (input * f64::from(input_tokens) + output * f64::from(output_tokens)) / 1e6
        });
        Cost { model: Some(self.name.clone()), input_tokens, output_tokens, usd }
    }
}

/// The text of either kind of answer.
fn words(answer: &Value) -> String {
    let blocks = answer["content"].as_array().into_iter().flatten().map(|block| &block["text"]);
    blocks.chain([&answer["choices"][0]["message"]["content"]]).filter_map(Value::as_str).collect()
}
