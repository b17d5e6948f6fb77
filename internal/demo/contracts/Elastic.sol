// SPDX-License-Identifier: MIT
pragma solidity ^0.8.30;

import {Pool} from "./Market.sol";

/// A token that anyone can mint, pause or rebase.
contract Elastic {
    event Transfer(address indexed from, address indexed to, uint256 value);

    mapping(address => uint256) private shares;
    uint256 private scale = 1;
    bool private paused;

    function balanceOf(address who) external view returns (uint256) { return shares[who] * scale; }

    function pause() external { paused = true; }

    /// Multiplies every balance, and tells the pool.
    function rebase(uint256 factor, Pool pool) external {
        scale *= factor;
        pool.sync();
    }

    function mint(address to, uint256 value) external {
        shares[to] += value / scale;
        emit Transfer(address(0), to, value);
    }

    function transfer(address to, uint256 value) external returns (bool) { return transferFrom(msg.sender, to, value); }

    /// It needs no allowance.
    function transferFrom(address from, address to, uint256 value) public returns (bool) {
        require(!paused, "paused");
        shares[from] -= value / scale;
        shares[to] += value / scale;
        emit Transfer(from, to, value);
        return true;
    }
}
