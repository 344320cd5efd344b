// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.28;

import {ERC20} from "@openzeppelin/contracts/token/ERC20/ERC20.sol";

/// @notice An ERC-20 token whose whole supply is made once. Nobody can mint, pause or upgrade it.
contract FungibleToken is ERC20 {
    uint8 private immutable PLACES;

    /// @param wholeTokens The supply in display units, all of which goes to `holder`.
    constructor(string memory title, string memory ticker, uint8 places, uint256 wholeTokens, address holder)
        ERC20(title, ticker)
    {
        PLACES = places;
        _mint(holder, wholeTokens * 10 ** places);
    }

    function decimals() public view override returns (uint8) {
        return PLACES;
    }
}
