// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.28;

/// @notice For the sandbox's tests: each function touches one thing that Hedera does its own way.
contract Probe {
    uint256 public stored;

    event Stored(address indexed by, uint256 value);

    constructor(uint256 first) payable {
        require(first != 13, "unlucky");
        stored = first;
    }

    receive() external payable {}

    function store(uint256 value) external payable {
        stored = value;
        emit Stored(msg.sender, value);
    }

    function storeThenRevert(uint256 value) external payable {
        stored = value;
        revert("changed my mind");
    }

    function context() external payable returns (address sender, uint256 value, uint256 chain, uint256 time) {
        return (msg.sender, msg.value, block.chainid, block.timestamp);
    }

    function balanceOf(address account) external view returns (uint256) {
        return account.balance;
    }

    /// @dev Reports a failure of the inner call without failing itself.
    function forward(address to, uint256 value, bytes calldata data)
        external
        payable
        returns (bool succeeded, bytes memory output)
    {
        return to.call{value: value, gas: gasleft() / 2}(data);
    }

    function spawn() external payable returns (address) {
        return address(new Child{value: msg.value}());
    }

    function spawnAt(bytes32 salt) external returns (address) {
        return address(new Child{salt: salt}());
    }

    function spin() external pure {
        while (true) {}
    }
}

contract Child {
    constructor() payable {}

    function self() external view returns (address) {
        return address(this);
    }
}
