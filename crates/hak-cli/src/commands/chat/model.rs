//! Which model `hak chat` talks to.

use std::time::Duration;

use hedera_agent_kit::config::Environment;
use hedera_agent_kit::{Error, Result};
use rig_agent::AgentBuilder;
use rig_core::providers::anthropic::AnthropicConfig;
use rig_core::providers::openai::OpenAIConfig;
use rig_core::providers::openai::wire::{LLAMACPP, OLLAMA};
use serde_json::json;
use url::Url;

use super::transport::patient;

/// Anthropic wants a limit on each reply.
const MAX_TOKENS: u64 = 4096;
/// How many seconds a server may be silent. A model on this machine can take minutes to read the tools.
const HOSTED_TIMEOUT: u64 = 120;
const LOCAL_TIMEOUT: u64 = 600;

const HOW_TO_CHOOSE: &str = "Pass --model, or set HAK_MODEL, to one of:
  ollama:NAME      a model in Ollama on this machine
  llamacpp         the model of llama-server on this machine
  anthropic:NAME   with ANTHROPIC_API_KEY set
  openai:NAME      with OPENAI_API_KEY set, or --base-url for any OpenAI-compatible server
  openai-responses:NAME   the same, for a --base-url that has the Responses API";

/// The flags that choose a model.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub(super) struct ModelArgs {
    /// ollama:NAME, llamacpp, anthropic:NAME, openai:NAME or openai-responses:NAME [default: $HAK_MODEL]
    #[arg(long, value_name = "PROVIDER:NAME")]
    model: Option<String>,

    /// The provider's address, such as http://127.0.0.1:8080/v1 [default: $HAK_MODEL_URL]
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,

    /// Give up on a server that sends nothing for this long [default: 120, or 600 for ollama and llamacpp]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..=86_400))]
    timeout: Option<u64>,
}

impl ModelArgs {
    /// An agent on the model, and the model's name.
    pub(super) fn agent(&self, environment: &Environment) -> Result<(AgentBuilder, String)> {
        let model = self.model.clone().or(environment.get("HAK_MODEL")?);
        let model =
            model.ok_or_else(|| Error::config(format!("no model is set. {HOW_TO_CHOOSE}")))?;
        let (provider, name) = model.split_once(':').unwrap_or((&model, ""));
        let (provider, name) = (provider.trim().to_ascii_lowercase(), name.trim());

        let url = self.base_url.clone().or(environment.get("HAK_MODEL_URL")?);
        let hosted = |prefix: &str| {
            let url = url
                .clone()
                .or(environment.get(&format!("{prefix}_BASE_URL"))?);
            match environment.get(&format!("{prefix}_API_KEY"))? {
                None if url.is_none() => Err(Error::config(format!(
                    "set {prefix}_API_KEY, or --base-url for a server that needs no key"
                ))),
                key => Ok((key.unwrap_or_default(), url)),
            }
        };
        let timeout = |default| Duration::from_secs(self.timeout.unwrap_or(default));
        let client = |config: OpenAIConfig, url: Option<String>| {
            let config = url.into_iter().fold(config, |config, url| {
                config.with_base_url(url.trim().trim_end_matches('/'))
            });
            config.client()
        };
        let local = |config: OpenAIConfig| {
            let model = client(config, url.clone()).chat(name);
            AgentBuilder::new(patient(model, timeout(LOCAL_TIMEOUT)))
        };

        let agent = match (provider.as_str(), name.is_empty()) {
            ("llamacpp" | "llama.cpp", _) => local(OpenAIConfig::with_key(&LLAMACPP, "")),
            ("ollama", false) => local(OpenAIConfig::with_key(&OLLAMA, "")),
            ("openai" | "openai-responses", false) => {
                let (key, url) = hosted("OPENAI")?;
                let is_responses = provider != "openai" || needs_responses(name, url.as_deref());
                let client = client(OpenAIConfig::new(key), url);
                match is_responses {
                    // Unless it is told not to, this API keeps the conversation.
                    true => {
                        AgentBuilder::new(patient(client.responses(name), timeout(HOSTED_TIMEOUT)))
                            .additional_params(json!({ "store": false }))
                    }
                    false => AgentBuilder::new(patient(client.chat(name), timeout(HOSTED_TIMEOUT))),
                }
            }
            ("anthropic", false) => {
                let (key, url) = hosted("ANTHROPIC")?;
                let config = url
                    .into_iter()
                    .fold(AnthropicConfig::new(key), AnthropicConfig::with_base_url);
                let mut model = config.client().completion(name);
                model.wire = model.wire.with_prompt_caching();
                AgentBuilder::new(patient(model, timeout(HOSTED_TIMEOUT))).max_tokens(MAX_TOKENS)
            }
            _ => {
                return Err(Error::config(format!(
                    "the model is not written PROVIDER:NAME. {HOW_TO_CHOOSE}"
                )));
            }
        };
        Ok((agent, model))
    }
}

/// OpenAI's models that reason take tools through Responses. Other servers copy Chat Completions,
/// and the models up to GPT-4 stay there too: rig asks Responses for reasoning, which they lack.
fn needs_responses(name: &str, url: Option<&str>) -> bool {
    let is_openai = url.is_none_or(|url| {
        let url = Url::parse(url.trim()).ok();
        let host = url.as_ref().and_then(Url::host_str).unwrap_or_default();
        format!(".{host}").ends_with(".api.openai.com")
    });
    let base = name.trim_start_matches("ft:");
    is_openai && !base.starts_with("gpt-3") && !base.starts_with("gpt-4")
}

#[cfg(test)]
mod tests {
    use super::needs_responses;

    #[test]
    fn openai_itself_is_asked_through_responses() {
        for (name, url, expected) in [
            ("gpt-5.6", None, true),
            ("o3", Some(" https://API.openai.com/v1/"), true),
            ("gpt-6-sol", Some("https://eu.api.openai.com/v1"), true),
            ("gpt-4o", None, false),
            ("ft:gpt-4.1:acme::1", None, false),
            ("gpt-5.6", Some("http://127.0.0.1:8080/v1"), false),
            ("gpt-5.6", Some("https://api.openai.com.example/v1"), false),
        ] {
            assert_eq!(needs_responses(name, url), expected, "{name} {url:?}");
        }
    }
}
