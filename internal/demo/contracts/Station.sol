// SPDX-License-Identifier: MIT
pragma solidity ^0.8.30;

import {Signed} from "./Signed.sol";

struct Call { address to; uint256 value; bytes data; }

/// The code that a wallet takes on by EIP-7702. An order is a signature (65
/// bytes), a nonce (16), a deadline (4), and then any calldata.
contract Delegate {
    uint128 public nonce;

    receive() external payable {}

    function execute(address to, uint256 value, bytes calldata order) external {
        accept(order, keccak256(abi.encode(
            keccak256("Execution(uint128 nonce,uint32 deadline,address to,uint256 value,bytes data)"),
            nonce, deadline(order), to, value, keccak256(order[85:]))));
        run(to, value, order[85:]);
    }

    function executeBatch(Call[] calldata calls, bytes calldata order) external {
        bytes memory hashes;
        for (uint256 i; i < calls.length; i++) {
            hashes = bytes.concat(hashes, keccak256(abi.encode(
                keccak256("Call(address to,uint256 value,bytes data)"), calls[i].to, calls[i].value, keccak256(calls[i].data))));
        }
        accept(order, keccak256(abi.encode(
            keccak256("BatchExecution(uint128 nonce,uint32 deadline,Call[] calls)Call(address to,uint256 value,bytes data)"),
            nonce, deadline(order), keccak256(hashes))));
        for (uint256 i; i < calls.length; i++) run(calls[i].to, calls[i].value, calls[i].data);
    }

    function approveThenExecute(address to, uint256 value, address token, address spender, uint256 amount, bytes calldata order) external {
        accept(order, keccak256(abi.encode(
            keccak256("ApproveThenExecute(uint128 nonce,uint32 deadline,address erc20Contract,address spender,uint256 approveAmount,address to,uint256 value,bytes data)"),
            nonce, deadline(order), token, spender, amount, to, value, keccak256(order[85:]))));
        run(token, 0, abi.encodeWithSignature("approve(address,uint256)", spender, amount));
        run(to, value, order[85:]);
    }

    function deadline(bytes calldata order) private pure returns (uint32) { return uint32(bytes4(order[81:85])); }

    function accept(bytes calldata order, bytes32 message) private {
        require(uint128(bytes16(order[65:81])) == nonce++, "order is used");
        require(block.timestamp <= deadline(order), "order has expired");
        require(Signed.signer(Signed.digest("TKGasDelegate", "1.1", message), order[:65]) == address(this), "not the wallet's signature");
    }

    /// As in the original, a failure reverts with no reason, and a return value is ignored.
    function run(address to, uint256 value, bytes memory data) private {
        (bool ok,) = to.call{value: value}(data);
        require(ok);
    }
}

/// Passes a relayer's call on to the wallet that it names. It logs nothing.
contract Station {
    function execute(Delegate wallet, address to, uint256 value, bytes calldata order) external {
        wallet.execute(to, value, order);
    }

    function executeBatch(Delegate wallet, Call[] calldata calls, bytes calldata order) external {
        wallet.executeBatch(calls, order);
    }

    function approveThenExecute(Delegate wallet, address to, uint256 value, address token, address spender, uint256 amount, bytes calldata order) external {
        wallet.approveThenExecute(to, value, token, spender, amount, order);
    }

    function getNonce(Delegate wallet) external view returns (uint128) { return wallet.nonce(); }
}
