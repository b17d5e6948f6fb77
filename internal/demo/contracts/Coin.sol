// SPDX-License-Identifier: MIT
pragma solidity ^0.8.30;

import {Signed} from "./Signed.sol";

/// A token with EIP-3009's whole life: an authorization expires, can be cancelled, and shows whether it is used.
contract Coin {
    event Transfer(address indexed from, address indexed to, uint256 value);
    event AuthorizationUsed(address indexed authorizer, bytes32 indexed nonce);
    event AuthorizationCanceled(address indexed authorizer, bytes32 indexed nonce);

    string public constant name = "Coin";
    string public constant version = "2";
    mapping(address => uint256) public balanceOf;
    mapping(address => mapping(bytes32 => bool)) public authorizationState;

    function mint(address to, uint256 value) external { balanceOf[to] += value; }

    function transfer(address to, uint256 value) external { move(msg.sender, to, value); }

    function transferWithAuthorization(
        address from, address to, uint256 value, uint256 validAfter, uint256 validBefore, bytes32 nonce, bytes calldata signature
    ) external {
        require(validAfter < block.timestamp && block.timestamp < validBefore, "not valid now");
        spend(from, nonce, signature, keccak256(abi.encode(
            keccak256("TransferWithAuthorization(address from,address to,uint256 value,uint256 validAfter,uint256 validBefore,bytes32 nonce)"),
            from, to, value, validAfter, validBefore, nonce)));
        emit AuthorizationUsed(from, nonce);
        move(from, to, value);
    }

    function cancelAuthorization(address from, bytes32 nonce, bytes calldata signature) external {
        spend(from, nonce, signature, keccak256(abi.encode(keccak256("CancelAuthorization(address authorizer,bytes32 nonce)"), from, nonce)));
        emit AuthorizationCanceled(from, nonce);
    }

    function spend(address from, bytes32 nonce, bytes calldata signature, bytes32 message) private {
        require(Signed.by(from, Signed.digest(name, version, message), signature), "not the payer's signature");
        require(!authorizationState[from][nonce], "authorization is used");
        authorizationState[from][nonce] = true;
    }

    function move(address from, address to, uint256 value) private {
        require(balanceOf[from] >= value, "balance too low");
        balanceOf[from] -= value;
        balanceOf[to] += value;
        emit Transfer(from, to, value);
    }
}
