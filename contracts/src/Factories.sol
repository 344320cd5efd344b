// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.28;

import {Collection} from "./Collection.sol";
import {FungibleToken} from "./FungibleToken.sol";

/// @dev A factory has no constructor and no storage, so the sandbox installs its runtime code directly.
abstract contract Factory {
    event TokenDeployed(address indexed creator, address tokenAddress);

    function announce(address token) internal returns (address) {
        emit TokenDeployed(msg.sender, token);
        return token;
    }
}

/// @notice Deploys ERC-20 tokens whose supply goes to the caller.
contract FungibleTokenFactory is Factory {
    function deployToken(string calldata title, string calldata ticker, uint8 places, uint256 wholeTokens)
        external
        returns (address)
    {
        return announce(address(new FungibleToken(title, ticker, places, wholeTokens, msg.sender)));
    }
}

/// @notice Deploys ERC-721 collections that the caller owns.
contract CollectionFactory is Factory {
    function deployToken(string calldata title, string calldata ticker, string calldata prefix)
        external
        returns (address)
    {
        return announce(address(new Collection(title, ticker, prefix, msg.sender)));
    }
}
