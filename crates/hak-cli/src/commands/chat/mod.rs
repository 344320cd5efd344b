//! `hak chat`.

mod model;
mod terminal;
mod transport;

use std::sync::Arc;

use futures_util::StreamExt;
use hedera_agent_kit::config::Environment;
use hedera_agent_kit::{Error, Result, Toolkit};
use parking_lot::Mutex;
use rig_agent::agent::{
    CompletionCallAction, CompletionCallEvent, InvalidToolCallAction, InvalidToolCallContext,
    MultiTurnStreamItem,
};
use rig_agent::completion::PromptError;
use rig_agent::streaming::{Item, StreamEvent};
use rig_agent::{Agent, AgentHook, HookContext};
use rig_core::completion::FinishReason;
use rig_core::message::Message;

use self::model::ModelArgs;
use self::terminal::Terminal;
use crate::args::ToolkitArgs;
use crate::exit::Exit;
use crate::setup::Setup;
use crate::signal::Stop;
use crate::ui;

/// Replies of the model to one request.
const MAX_TURNS: usize = 20;
const MODEL_FAILED: &str = "MODEL_FAILED";

/// Talk to an agent that has the tools, in the terminal
///
/// Each tool call and its verdict is shown, and you are asked when a policy wants approval.
/// To leave, type `exit` or press Ctrl-D or Ctrl-C. Any payment under way finishes first.
#[derive(clap::Args)]
#[command(after_help = ui::examples(&[
    ("hak chat --model ollama:qwen3", "With a model on this machine"),
    ("hak chat --model anthropic:claude-sonnet-4-6", "With ANTHROPIC_API_KEY set"),
    ("hak chat --model llamacpp --tools transfer_hbar,get_hbar_balance_query", "A small model does better with few tools"),
]))]
pub(crate) struct Args {
    /// Answer this one request and exit, instead of holding a conversation
    prompt: Option<String>,

    #[command(flatten)]
    model: ModelArgs,

    #[command(flatten)]
    toolkit: ToolkitArgs,
}

impl Args {
    pub(crate) async fn run(self, setup: &Setup) -> Result<Exit> {
        let environment = setup.sources()?.environment;
        let (_, model) = self.model.agent(&environment)?;
        let kit = match setup.agent_client(&self.toolkit, true).await? {
            Some(kit) => kit.current(),
            None => setup.toolkit(&setup.config(&self.toolkit)?).await?,
        };
        kit.keep_sweeping();
        ui::note(&format!(
            "{model} has {}, on the network {}.",
            ui::count(kit.tools().count(), "tool"),
            kit.context().network().name()
        ));
        let chat = Chat {
            model: self.model,
            environment,
            kit: kit.clone(),
            terminal: Arc::new(Terminal::new(setup.json)),
            history: History::default(),
        };

        let talk = async {
            match &self.prompt {
                Some(prompt) => chat.answer(prompt).await.map(|()| Exit::Success),
                None => chat.converse().await,
            }
        };
        let exit = tokio::select! {
            exit = talk => exit,
            () = Stop::listen()?.first() => Ok(Exit::Success),
        };
        chat.terminal.end_line();
        kit.shutdown().await;
        exit
    }
}

struct Chat {
    model: ModelArgs,
    environment: Environment,
    kit: Toolkit,
    terminal: Arc<Terminal>,
    history: History,
}

impl Chat {
    /// Ends in failure if the model failed on the last request.
    async fn converse(&self) -> Result<Exit> {
        let mut exit = Exit::Success;
        while let Some(line) = self.terminal.read("> ").await {
            exit = match line.as_str() {
                "" => continue,
                "exit" | "quit" | "/exit" | "/quit" => break,
                prompt => match self.answer(prompt).await {
                    Ok(()) => Exit::Success,
                    Err(error) if error.code() == MODEL_FAILED => {
                        ui::report(&error);
                        Exit::Failure
                    }
                    Err(error) => return Err(error),
                },
            };
        }
        Ok(exit)
    }

    /// An agent that is offered the tools of this moment. Each call is judged by the rules of its own.
    fn agent(&self) -> Result<Agent> {
        let (kit, terminal) = (self.kit.clone(), self.terminal.clone());
        let tools = hak_rig::tools_with(&self.kit.current(), move |_, tool, params| {
            let (kit, terminal) = (kit.clone(), terminal.clone());
            async move { terminal.call(&kit, &tool, &params).await }
        });
        let (agent, _) = self.model.agent(&self.environment)?;
        let agent = agent.preamble(self.kit.instructions());
        Ok(agent.dynamic_tools(tools).build())
    }

    async fn answer(&self, prompt: &str) -> Result<()> {
        let mut history = self.history.0.lock().clone();
        let agent = self.agent()?;
        let run = agent
            .prompt(prompt)
            .history(history.clone())
            .max_turns(MAX_TURNS)
            .tool_concurrency(1);
        let mut events = run.add_hook(self.history.clone()).stream();
        let mut cut_off = None;
        while let Some(event) = events.next().await {
            match event {
                Ok(MultiTurnStreamItem::CompletionCall(reply)) => {
                    cut_off = reply.finish_reason.filter(FinishReason::truncated_output);
                }
                // Its parameters may lack their end, such as a payee or the last digits of an amount.
                Ok(MultiTurnStreamItem::ToolCall { .. }) if cut_off.is_some() => break,
                Ok(MultiTurnStreamItem::StreamAssistantItem(Item::Event(StreamEvent::Text {
                    text,
                    ..
                }))) => self.terminal.say(&text)?,
                Ok(MultiTurnStreamItem::FinalResponse(response)) => {
                    history.extend_from_slice(response.messages());
                    self.history.0.lock().clone_from(&history);
                }
                Ok(_) => {}
                Err(_) if cut_off.is_some() => break,
                Err(error) => {
                    self.terminal.end_line();
                    if let PromptError::MaxTurns { chat_history, .. } = &error {
                        self.history.0.lock().clone_from(chat_history);
                    }
                    return Err(
                        Error::new(MODEL_FAILED, "the model gave no answer").with_cause(error)
                    );
                }
            }
        }
        self.terminal.end_line();
        let cause = match cut_off {
            None => return Ok(()),
            Some(FinishReason::Length) => "at its length limit",
            Some(_) => "by its provider's filter",
        };
        let message =
            format!("the model's reply was cut off {cause}; no call in that reply was made");
        Err(Error::new(MODEL_FAILED, message))
    }
}

/// The conversation, kept before each request to the model: if one fails after a payment, the
/// model must still know of that payment when it is asked to try again.
#[derive(Clone, Default)]
struct History(Arc<Mutex<Vec<Message>>>);

impl AgentHook for History {
    async fn on_completion_call(
        &self,
        _: &HookContext,
        event: CompletionCallEvent<'_>,
    ) -> CompletionCallAction {
        if event.turn > 1 {
            *self.0.lock() = event
                .history
                .iter()
                .chain([event.prompt])
                .cloned()
                .collect();
        }
        CompletionCallAction::Continue
    }

    async fn on_invalid_tool_call(
        &self,
        _: &HookContext,
        call: &InvalidToolCallContext,
    ) -> Option<InvalidToolCallAction> {
        let unknown = !call.available_tools.contains(&call.tool_name);
        unknown.then(|| InvalidToolCallAction::Skip {
            reason: format!(
                "There is no tool named {}. Nothing was done.",
                call.tool_name
            ),
        })
    }
}
