//! Recipients whom a token contract would accept, although nobody could mean them.

use alloy_primitives::Address as EvmAddress;
use alloy_sol_types::{SolInterface, sol};
use hak_core::{Address, Context, Result};

use super::{Contract, evm_address, is_token};
use crate::plugins::draft::{check_recipient, recipient};

sol! {
    interface Token {
        function transfer(address to, uint256 value);
        function transferFrom(address from, address to, uint256 value);
        function safeTransferFrom(address from, address to, uint256 value);
        function safeTransferFrom(address from, address to, uint256 value, bytes data);
        function approve(address to, uint256 value);
        function increaseAllowance(address to, uint256 value);
        function setApprovalForAll(address to, bool isApproved);
        function mint(address to, uint256 value);
        function safeMint(address to);
    }
}

impl Contract {
    /// Refuses this contract itself, the zero address and `sender`, however they are spelled.
    pub(crate) async fn check_recipient(
        self,
        field: &str,
        to: Address,
        sender: Option<Address>,
        cx: &Context,
    ) -> Result<()> {
        let to = match to == self.address {
            true => self.id.into(),
            false => recipient(to, cx).await?,
        };
        let sender = match sender {
            Some(sender) => Some(recipient(sender, cx).await?),
            None => None,
        };
        check_recipient(field, to, sender, Some(self.id))
    }

    /// The same when the sender is the payer.
    pub(crate) async fn check_other(self, field: &str, to: Address, cx: &Context) -> Result<()> {
        let payer = cx.payer()?.into();
        self.check_recipient(field, to, Some(payer), cx).await
    }

    /// The same for a call of any function, if it is one of the token standards'.
    pub(crate) async fn check_call(self, data: &[u8], cx: &Context) -> Result<()> {
        use Token::TokenCalls as Call;
        let address = |address: EvmAddress| Address::from_evm(address.into());
        let caller = cx.payer()?.into();
        let (field, to, sender) = match Call::abi_decode(data) {
            // Taking an approval back can lose nothing, and the zero address is how ERC-721 does it.
            Ok(Call::approve(it)) if it.to.is_zero() => return Ok(()),
            Ok(Call::approve(it)) if it.value.is_zero() && self.is_fungible(cx).await? => {
                return Ok(());
            }
            Ok(Call::setApprovalForAll(it)) if !it.isApproved => return Ok(()),
            // A wallet contract has a `transfer` too, with which its owner withdraws.
            Ok(Call::transfer(it)) => (
                "args[0]",
                it.to,
                self.is_fungible(cx).await?.then_some(caller),
            ),
            Ok(
                Call::approve(Token::approveCall { to, .. })
                | Call::increaseAllowance(Token::increaseAllowanceCall { to, .. })
                | Call::setApprovalForAll(Token::setApprovalForAllCall { to, .. }),
            ) => ("args[0]", to, Some(caller)),
            Ok(
                Call::transferFrom(Token::transferFromCall { from, to, .. })
                | Call::safeTransferFrom_0(Token::safeTransferFrom_0Call { from, to, .. })
                | Call::safeTransferFrom_1(Token::safeTransferFrom_1Call { from, to, .. }),
            ) => ("args[1]", to, Some(address(from))),
            Ok(
                Call::mint(Token::mintCall { to, .. }) | Call::safeMint(Token::safeMintCall { to }),
            ) => ("args[0]", to, None),
            Err(_) => return Ok(()),
        };
        self.check_recipient(field, address(to), sender, cx).await?;
        // What goes to a number that no account has is lost as well.
        evm_address(cx, address(to)).await.map(drop)
    }

    async fn is_fungible(self, cx: &Context) -> Result<bool> {
        if is_token(cx, self.address).await? {
            return Ok(!cx.mirror().is_nft(self.id).await?);
        }
        Ok(cx
            .mirror()
            .erc20_decimals(self.evm_address().into())
            .await?
            .is_some())
    }
}
