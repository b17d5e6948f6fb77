// SPDX-License-Identifier: MIT
pragma solidity ^0.8.30;

import {Signed} from "./Signed.sol";

/// An ERC-20 that anyone can mint, with EIP-3009 and ERC-2771.
contract Token {
    event Transfer(address indexed from, address indexed to, uint256 value);
    event Approval(address indexed owner, address indexed spender, uint256 value);
    event AuthorizationUsed(address indexed authorizer, bytes32 indexed nonce);

    string public name;
    string public symbol;
    string public constant version = "2";
    uint8 public constant decimals = 6;
    mapping(address => uint256) public balanceOf;
    mapping(address => mapping(address => uint256)) public allowance;
    mapping(address => mapping(bytes32 => bool)) private used;
    address private forwarder;
    /// A quiet token returns false where others revert.
    bool private quiet;
    uint256 private taxPercent;

    constructor(string memory symbol_, address forwarder_, bool quiet_) {
        (name, symbol, forwarder, quiet) = (symbol_, symbol_, forwarder_, quiet_);
    }

    function isTrustedForwarder(address who) external view returns (bool) { return who == forwarder; }

    /// From now on the token keeps this share of each transfer.
    function setTax(uint256 percent) external { taxPercent = percent; }

    function mint(address to, uint256 value) external {
        balanceOf[to] += value;
        emit Transfer(address(0), to, value);
    }

    function transfer(address to, uint256 value) external returns (bool) { return move(sender(), to, value); }

    function transferFrom(address from, address to, uint256 value) external returns (bool) {
        allowance[from][sender()] -= value;
        return move(from, to, value);
    }

    function approve(address spender, uint256 value) external returns (bool) {
        require(spender != address(0), "no spender");
        allowance[sender()][spender] = value;
        emit Approval(sender(), spender, value);
        return true;
    }

    function transferWithAuthorization(
        address from, address to, uint256 value, uint256 validAfter, uint256 validBefore, bytes32 nonce, uint8 v, bytes32 r, bytes32 s
    ) external {
        this.transferWithAuthorization(from, to, value, validAfter, validBefore, nonce, abi.encodePacked(r, s, v));
    }

    function transferWithAuthorization(
        address from, address to, uint256 value, uint256 validAfter, uint256 validBefore, bytes32 nonce, bytes calldata signature
    ) external {
        bytes32 message = keccak256(abi.encode(
            keccak256("TransferWithAuthorization(address from,address to,uint256 value,uint256 validAfter,uint256 validBefore,bytes32 nonce)"),
            from, to, value, validAfter, validBefore, nonce));
        require(Signed.by(from, Signed.digest(name, version, message), signature), "not the payer's signature");
        require(!used[from][nonce], "authorization is used");
        used[from][nonce] = true;
        emit AuthorizationUsed(from, nonce);
        move(from, to, value);
    }

    function move(address from, address to, uint256 value) private returns (bool) {
        if (balanceOf[from] < value) {
            require(quiet, "balance too low");
            return false;
        }
        balanceOf[from] -= value;
        uint256 tax = value * taxPercent / 100;
        if (tax > 0) emit Transfer(from, address(this), tax);
        balanceOf[to] += value - tax;
        emit Transfer(from, to, value - tax);
        return true;
    }

    function sender() private view returns (address) {
        return msg.sender == forwarder ? address(bytes20(msg.data[msg.data.length - 20:])) : msg.sender;
    }
}
