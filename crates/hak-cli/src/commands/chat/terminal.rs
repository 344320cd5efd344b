//! The person's side of `hak chat`.

use std::io::{IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use hedera_agent_kit::{Call, Decision, Result, Status, ToolResult, Toolkit};
use serde_json::{Value, json};
use tokio::sync::{Mutex, mpsc};

use crate::commands::call::describe_with;
use crate::ui;
use crate::ui::style::{FAINT, NAME, STRONG, WARN, paint};

pub(super) struct Terminal {
    lines: Mutex<mpsc::UnboundedReceiver<String>>,
    /// Print an event to a line, as JSON.
    json: bool,
    /// The model's text has not ended its line.
    mid_line: AtomicBool,
}

impl Terminal {
    pub(super) fn new(json: bool) -> Self {
        let (sender, lines) = mpsc::unbounded_channel();
        std::thread::spawn(move || {
            std::io::stdin()
                .lines()
                .map_while(std::io::Result::ok)
                .try_for_each(|line| sender.send(line))
        });
        Self {
            lines: Mutex::new(lines),
            json,
            mid_line: AtomicBool::new(false),
        }
    }

    /// The next line, trimmed, or `None` at the end of the input.
    pub(super) async fn read(&self, prompt: &str) -> Option<String> {
        if std::io::stdin().is_terminal() {
            let _ = write!(anstream::stderr(), "{}", paint(STRONG, prompt));
        }
        self.lines
            .lock()
            .await
            .recv()
            .await
            .map(|line| line.trim().to_owned())
    }

    pub(super) fn say(&self, text: &str) -> Result<()> {
        if self.json {
            return ui::print_json(&json!({ "type": "text", "text": text }));
        }
        if !text.is_empty() {
            self.mid_line
                .store(!text.ends_with('\n'), Ordering::Relaxed);
        }
        ui::print_bytes(ui::clean(&text.replace('\t', "    ")).as_bytes())
    }

    pub(super) fn end_line(&self) {
        if self.mid_line.swap(false, Ordering::Relaxed) {
            let _ = ui::print_bytes(b"\n");
        }
    }

    /// Makes one of the model's calls in plain view, and asks for an approval if it needs one.
    pub(super) async fn call(&self, kit: &Toolkit, tool: &str, params: &Value) -> ToolResult {
        self.show(
            &format!(
                "{} {}",
                paint(NAME, &format!("→ {tool}")),
                paint(FAINT, &params.to_string())
            ),
            json!({ "type": "call", "tool": tool, "params": params }),
        );
        // rig tells a tool no id, and a chat is never replayed. This one ties the call to its repeat
        // after an approval.
        let call = Call::new(tool, params.to_string())
            .call_id(format!("chat:{:032x}", rand::random::<u128>()));
        let mut result = kit.run(call.clone()).await;
        if let (Status::PendingApproval, Some(id)) = (result.status(), result.text("approvalId")) {
            match self.decide(kit, id).await {
                Ok(true) => result = kit.run(call).await,
                Ok(false) => {}
                Err(error) => ui::report(&error),
            }
        }
        self.show(
            &describe_with(&result, result.human_message()),
            json!({ "type": "result", "tool": tool, "result": result }),
        );
        result
    }

    /// Whether the person decided. Any answer but yes or no leaves the approval waiting.
    async fn decide(&self, kit: &Toolkit, id: &str) -> Result<bool> {
        let approval = kit.approval(id).await?;
        let facts: Vec<_> = approval
            .summary
            .iter()
            .chain(&approval.asks)
            .map(|line| ui::one_line(line))
            .collect();
        self.show(
            &format!(
                "{}\n  {}",
                paint(WARN, "? This needs your approval:"),
                facts.join("\n  ")
            ),
            json!({ "type": "approval", "approval": approval }),
        );
        if std::io::stdin().is_terminal() {
            // What was typed before the question is no answer to it.
            let mut lines = self.lines.lock().await;
            while lines.try_recv().is_ok() {}
        }
        let decision = match self
            .read("Approve? [y]es, [n]o, or Enter to decide later: ")
            .await
            .unwrap_or_default()
            .to_lowercase()
            .as_str()
        {
            "y" | "yes" => Decision::Approve,
            "n" | "no" => Decision::Deny,
            _ => return Ok(false),
        };
        kit.decide(id, decision, "hak chat").await.map(|_| true)
    }

    /// A call goes on if it cannot be shown; the model's next words then end the chat.
    fn show(&self, text: &str, event: Value) {
        self.end_line();
        let _ = if self.json {
            ui::print_json(&event)
        } else {
            ui::print(text)
        };
    }
}
