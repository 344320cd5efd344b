// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.28;

import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";

/// Takes deposits and gives them back, for the tests of described contracts.
contract LendingPool {
    mapping(IERC20 asset => mapping(address holder => uint256)) public deposits;

    function deposit(IERC20 asset, uint256 amount, address onBehalfOf, uint16) external {
        require(asset.transferFrom(msg.sender, address(this), amount));
        deposits[asset][onBehalfOf] += amount;
    }

    /// The largest amount stands for the whole deposit.
    function withdraw(IERC20 asset, uint256 amount, address to) external {
        if (amount == type(uint256).max) amount = deposits[asset][msg.sender];
        deposits[asset][msg.sender] -= amount;
        require(asset.transfer(to, amount));
    }
}
