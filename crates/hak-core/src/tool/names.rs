//! The method names of the built-in tools. A policy may name one that is not loaded.

macro_rules! tool_names {
    ($($constant:ident = $method:literal,)*) => {
        $(#[doc = concat!("`", $method, "`")]
        pub const $constant: &str = $method;)*

        /// Every built-in tool.
        pub const ALL: &[&str] = &[$($constant),*];
    };
}

tool_names! {
    TRANSFER_HBAR_TOOL = "transfer_hbar_tool",
    APPROVE_HBAR_ALLOWANCE_TOOL = "approve_hbar_allowance_tool",
    DELETE_HBAR_ALLOWANCE_TOOL = "delete_hbar_allowance_tool",
    DELETE_ACCOUNT_TOOL = "delete_account_tool",
    UPDATE_ACCOUNT_TOOL = "update_account_tool",
    CREATE_ACCOUNT_TOOL = "create_account_tool",
    SIGN_SCHEDULE_TRANSACTION_TOOL = "sign_schedule_transaction_tool",
    SCHEDULE_DELETE_TOOL = "schedule_delete_tool",
    APPROVE_TOKEN_ALLOWANCE_TOOL = "approve_token_allowance_tool",
    TRANSFER_HBAR_WITH_ALLOWANCE_TOOL = "transfer_hbar_with_allowance_tool",
    DELETE_TOKEN_ALLOWANCE_TOOL = "delete_token_allowance_tool",
    CREATE_FUNGIBLE_TOKEN_TOOL = "create_fungible_token_tool",
    MINT_FUNGIBLE_TOKEN_TOOL = "mint_fungible_token_tool",
    CREATE_NON_FUNGIBLE_TOKEN_TOOL = "create_non_fungible_token_tool",
    AIRDROP_FUNGIBLE_TOKEN_TOOL = "airdrop_fungible_token_tool",
    MINT_NON_FUNGIBLE_TOKEN_TOOL = "mint_non_fungible_token_tool",
    APPROVE_NFT_ALLOWANCE_TOOL = "approve_nft_allowance_tool",
    DELETE_NON_FUNGIBLE_TOKEN_ALLOWANCE_TOOL = "delete_non_fungible_token_allowance_tool",
    UPDATE_TOKEN_TOOL = "update_token_tool",
    DISSOCIATE_TOKEN_TOOL = "dissociate_token_tool",
    ASSOCIATE_TOKEN_TOOL = "associate_token_tool",
    TRANSFER_NON_FUNGIBLE_TOKEN_WITH_ALLOWANCE_TOOL = "transfer_non_fungible_token_with_allowance_tool",
    TRANSFER_NON_FUNGIBLE_TOKEN_TOOL = "transfer_non_fungible_token_tool",
    TRANSFER_FUNGIBLE_TOKEN_TOOL = "transfer_fungible_token_tool",
    TRANSFER_FUNGIBLE_TOKEN_WITH_ALLOWANCE_TOOL = "transfer_fungible_token_with_allowance_tool",
    CREATE_TOPIC_TOOL = "create_topic_tool",
    SUBMIT_TOPIC_MESSAGE_TOOL = "submit_topic_message_tool",
    DELETE_TOPIC_TOOL = "delete_topic_tool",
    UPDATE_TOPIC_TOOL = "update_topic_tool",
    CREATE_ERC20_TOOL = "create_erc20_tool",
    TRANSFER_ERC20_TOOL = "transfer_erc20_tool",
    TRANSFER_ERC721_TOOL = "transfer_erc721_tool",
    MINT_ERC721_TOOL = "mint_erc721_tool",
    CREATE_ERC721_TOOL = "create_erc721_tool",
    GET_HBAR_BALANCE_QUERY_TOOL = "get_hbar_balance_query_tool",
    GET_ACCOUNT_QUERY_TOOL = "get_account_query_tool",
    GET_ACCOUNT_TOKEN_BALANCES_QUERY_TOOL = "get_account_token_balances_query_tool",
    GET_TOKEN_INFO_QUERY_TOOL = "get_token_info_query_tool",
    GET_PENDING_AIRDROP_TOOL = "get_pending_airdrop_tool",
    GET_TOPIC_MESSAGES_QUERY_TOOL = "get_topic_messages_query_tool",
    GET_TOPIC_INFO_QUERY_TOOL = "get_topic_info_query_tool",
    GET_CONTRACT_INFO_QUERY_TOOL = "get_contract_info_query_tool",
    GET_EXCHANGE_RATE_TOOL = "get_exchange_rate_tool",
    GET_TRANSACTION_RECORD_QUERY_TOOL = "get_transaction_record_query_tool",
}
