// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.28;

import {Ownable} from "@openzeppelin/contracts/access/Ownable.sol";
import {ERC721} from "@openzeppelin/contracts/token/ERC721/ERC721.sol";

/// @notice An ERC-721 collection in which only the owner mints. Token ids count up from 0.
contract Collection is ERC721, Ownable {
    string private uriPrefix;
    uint256 private minted;

    /// @param prefix What a token's URI starts with; its id follows.
    constructor(string memory title, string memory ticker, string memory prefix, address minter)
        ERC721(title, ticker)
        Ownable(minter)
    {
        uriPrefix = prefix;
    }

    /// @notice Mints the next token. A contract must accept it through `onERC721Received`.
    function safeMint(address recipient) external onlyOwner returns (uint256 id) {
        // Counted before the recipient is called, since it may call back.
        id = minted;
        unchecked {
            minted = id + 1;
        }
        _safeMint(recipient, id);
    }

    /// @dev Answers as OpenZeppelin's does. Its number formatting is faster but larger, and would
    /// push the creation code out of a single Hedera transaction.
    function tokenURI(uint256 id) public view override returns (string memory uri) {
        _requireOwned(id);
        string memory prefix = uriPrefix;
        if (bytes(prefix).length == 0) return prefix;
        do {
            uri = string(abi.encodePacked(uint8(id % 10) | 0x30, uri));
            id /= 10;
        } while (id != 0);
        return string.concat(prefix, uri);
    }
}
