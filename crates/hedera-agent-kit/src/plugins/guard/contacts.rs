//! `list_contacts_tool`

use hak_core::{
    Address, Context, CoreAction, Names, Output, Result, Tool, ToolSpec, async_trait, tool_names,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const PAGE: usize = 100;

pub(super) struct ListContacts;

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Params {
    /// Part of a name, or a whole id.
    search: Option<String>,
    /// Names to skip.
    skip: Option<u32>,
}

#[async_trait]
impl Tool for ListContacts {
    type Params = Params;
    type Normalised = Params;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about =
            "Lists the owner's names for accounts and tokens. Use a name in place of its id.";
        ToolSpec::query(tool_names::LIST_CONTACTS_TOOL, "List Contacts", about)
    }

    async fn normalize_params(&self, params: Params, _: &Context) -> Result<Params> {
        Ok(params)
    }

    async fn core_action(&self, params: &Params, cx: &Context) -> Result<CoreAction> {
        let (names, search) = (cx.names(), params.search.as_deref().unwrap_or_default());
        let (id, has_part) = (search.parse::<Address>().ok(), Names::search(search));
        // The few tokens come first, so that the first page has them.
        let tokens = names.tokens().map(|(name, id)| (true, name, id.into()));
        let contacts = names.contacts().map(|(name, id)| (false, name, id));
        let found: Vec<_> = (tokens.chain(contacts))
            .filter(|(_, name, address)| id == Some(*address) || has_part(name))
            .collect();

        let skip = params.skip.map_or(0, |it| it as usize).min(found.len());
        let page = &found[skip..found.len().min(skip + PAGE)];
        let rows = |of_tokens: bool, key: &str| -> Vec<Value> {
            let rows = page.iter().filter(|(is_token, ..)| *is_token == of_tokens);
            rows.map(|(_, name, id)| json!({ "name": name, key: id }))
                .collect()
        };
        let (contacts, tokens) = (rows(false, "accountId"), rows(true, "tokenId"));
        let next = Some(skip + page.len()).filter(|next| *next < found.len());
        let mut lines = Vec::new();
        for (of_tokens, heading) in [(true, "Tokens"), (false, "Contacts")] {
            let rows = page.iter().filter(|(is_token, ..)| *is_token == of_tokens);
            let rows: Vec<_> = rows.map(|(_, name, id)| format!("{name} ({id})")).collect();
            lines.extend((!rows.is_empty()).then(|| format!("{heading}: {}.", rows.join(", "))));
        }
        lines.extend(match next {
            Some(next) => Some(format!(
                "There are {} more. Narrow the search, or repeat the call with skip set to {next}.",
                found.len() - next
            )),
            None if names.is_empty() => Some("The owner has named no accounts or tokens.".into()),
            None if found.is_empty() => Some("No contact or token matches.".into()),
            None if page.is_empty() => Some(format!(
                "skip is past the end of the list, whose length is {}.",
                found.len()
            )),
            None => None,
        });
        Ok(Output::new(lines.join("\n"))
            .with("contacts", contacts)
            .with("tokens", tokens)
            .with("total", found.len())
            .with("nextSkip", next)
            .into())
    }
}
