//! `get_swap_quote_query_tool`

use hak_core::{Context, CoreAction, Result, Tool, ToolSpec, async_trait, tool_names};

use super::order::Params;
use super::quote::Quote;

pub(super) struct GetSwapQuote;

#[async_trait]
impl Tool for GetSwapQuote {
    type Params = Params;
    type Normalised = Params;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about = "Shows what a swap would give or cost now: the best route, its price and price impact, and the limit that swap_tool would set.";
        ToolSpec::query(
            tool_names::GET_SWAP_QUOTE_QUERY_TOOL,
            "Get swap quote",
            about,
        )
    }

    async fn normalize_params(&self, params: Params, _: &Context) -> Result<Params> {
        Ok(params)
    }

    async fn core_action(&self, params: &Params, cx: &Context) -> Result<CoreAction> {
        let quote = Quote::new(params.read(cx).await?, cx).await?;
        Ok(CoreAction::Output(quote.report()))
    }
}
