// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.28;

/// @notice For the sandbox's tests: makes any series of calls, and reports how each one ended.
contract Runner {
    enum Kind {
        Call,
        StaticCall,
        DelegateCall,
        Create2,
        Balance,
        CodeSize,
        Revert
    }

    struct Step {
        Kind kind;
        address to;
        uint256 value;
        bytes data;
    }

    struct Ending {
        bool succeeded;
        bytes output;
    }

    constructor(Step[] memory steps) payable {
        run(steps);
    }

    receive() external payable {}

    function run(Step[] memory steps) public payable returns (Ending[] memory endings) {
        endings = new Ending[](steps.length);
        for (uint256 i; i < steps.length; i++) {
            (endings[i].succeeded, endings[i].output) = take(steps[i]);
        }
    }

    /// @dev A call that halts uses all its gas, so each gets only half of what is left.
    function take(Step memory step) private returns (bool, bytes memory) {
        uint256 share = gasleft() / 2;
        if (step.kind == Kind.Call) return step.to.call{value: step.value, gas: share}(step.data);
        if (step.kind == Kind.StaticCall) return step.to.staticcall{gas: share}(step.data);
        if (step.kind == Kind.DelegateCall) return step.to.delegatecall{gas: share}(step.data);
        if (step.kind == Kind.Balance) return (true, abi.encode(step.to.balance));
        if (step.kind == Kind.CodeSize) return (true, abi.encode(step.to.code.length));
        require(step.kind == Kind.Create2, "changed my mind");
        bytes memory code = step.data;
        address made;
        assembly ("memory-safe") {
            made := create2(0, add(code, 32), mload(code), 0)
        }
        return (made != address(0), abi.encode(made));
    }
}
