//! Which model `hak chat` talks to.

use hedera_agent_kit::config::Environment;
use hedera_agent_kit::{Error, Result};
use rig_agent::AgentBuilder;
use rig_core::providers::anthropic::AnthropicConfig;
use rig_core::providers::openai::OpenAIConfig;
use rig_core::providers::openai::wire::{LLAMACPP, OLLAMA};

/// Anthropic wants a limit on each reply.
const MAX_TOKENS: u64 = 4096;

const HOW_TO_CHOOSE: &str = "Pass --model, or set HAK_MODEL, to one of:
  ollama:NAME      a model in Ollama on this machine
  llamacpp         the model of llama-server on this machine
  anthropic:NAME   with ANTHROPIC_API_KEY set
  openai:NAME      with OPENAI_API_KEY set, or --base-url for any OpenAI-compatible server";

/// The flags that choose a model.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub(super) struct ModelArgs {
    /// ollama:NAME, llamacpp, anthropic:NAME or openai:NAME [default: $HAK_MODEL]
    #[arg(long, value_name = "PROVIDER:NAME")]
    model: Option<String>,

    /// The provider's address, such as http://127.0.0.1:8080/v1 [default: $HAK_MODEL_URL]
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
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
        let chat = |config: OpenAIConfig, url: Option<String>| {
            let config = url.into_iter().fold(config, |config, url| {
                config.with_base_url(url.trim().trim_end_matches('/'))
            });
            AgentBuilder::new(config.client().chat(name))
        };

        let agent = match (provider.as_str(), name.is_empty()) {
            ("llamacpp" | "llama.cpp", _) => chat(OpenAIConfig::with_key(&LLAMACPP, ""), url),
            ("ollama", false) => chat(OpenAIConfig::with_key(&OLLAMA, ""), url),
            ("openai", false) => {
                let (key, url) = hosted("OPENAI")?;
                chat(OpenAIConfig::new(key), url)
            }
            ("anthropic", false) => {
                let (key, url) = hosted("ANTHROPIC")?;
                let config = url
                    .into_iter()
                    .fold(AnthropicConfig::new(key), AnthropicConfig::with_base_url);
                AgentBuilder::new(config.client().completion(name)).max_tokens(MAX_TOKENS)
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
