// SPDX-License-Identifier: MIT
pragma solidity ^0.8.30;

import {Signed} from "./Signed.sol";
import {Token} from "./Token.sol";

struct Permitted { Token token; uint256 amount; }
struct Permit { Permitted permitted; uint256 nonce; uint256 deadline; }
struct Payout { address to; uint256 amount; }

Permits constant PERMIT2 = Permits(0x000000000022D473030F116dDEE9F6B43aC78BA3);

/// Permit2's two calls for a single signed transfer.
contract Permits {
    mapping(address => mapping(uint256 => uint256)) public nonceBitmap;

    function permitTransferFrom(Permit calldata p, Payout calldata payout, address owner, bytes calldata signature) external {
        bytes32 kind = keccak256("PermitTransferFrom(TokenPermissions permitted,address spender,uint256 nonce,uint256 deadline)TokenPermissions(address token,uint256 amount)");
        spend(p, payout, owner, signature, keccak256(message(kind, p)));
    }

    function permitWitnessTransferFrom(
        Permit calldata p, Payout calldata payout, address owner, bytes32 witness, string calldata witnessType, bytes calldata signature
    ) external {
        bytes32 kind = keccak256(abi.encodePacked("PermitWitnessTransferFrom(TokenPermissions permitted,address spender,uint256 nonce,uint256 deadline,", witnessType));
        spend(p, payout, owner, signature, keccak256(bytes.concat(message(kind, p), witness)));
    }

    function message(bytes32 kind, Permit calldata p) private view returns (bytes memory) {
        bytes32 permitted = keccak256(abi.encode(keccak256("TokenPermissions(address token,uint256 amount)"), p.permitted));
        return abi.encode(kind, permitted, msg.sender, p.nonce, p.deadline);
    }

    function spend(Permit calldata p, Payout calldata payout, address owner, bytes calldata signature, bytes32 signed) private {
        bytes32 domain = keccak256(abi.encode(
            keccak256("EIP712Domain(string name,uint256 chainId,address verifyingContract)"), keccak256("Permit2"), block.chainid, this));
        require(Signed.by(owner, keccak256(abi.encodePacked(hex"1901", domain, signed)), signature), "not the owner's signature");
        uint256 bit = 1 << p.nonce % 256;
        require(payout.amount <= p.permitted.amount && nonceBitmap[owner][p.nonce / 256] & bit == 0, "permit is used");
        nonceBitmap[owner][p.nonce / 256] |= bit;
        require(p.permitted.token.transferFrom(owner, payout.to, payout.amount), "the token refused");
    }
}

/// x402's spender for exact payments.
contract ExactSpender {
    struct Terms { address to; uint256 validAfter; }

    function settle(Permit calldata p, address owner, Terms calldata terms, bytes calldata signature) external {
        PERMIT2.permitWitnessTransferFrom(
            p, Payout(terms.to, p.permitted.amount), owner, keccak256(abi.encode(keccak256("Witness(address to,uint256 validAfter)"), terms)),
            "Witness witness)TokenPermissions(address token,uint256 amount)Witness(address to,uint256 validAfter)", signature);
    }
}
