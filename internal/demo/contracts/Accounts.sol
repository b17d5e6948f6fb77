// SPDX-License-Identifier: MIT
pragma solidity ^0.8.30;

import {Signed, callOrRevert} from "./Signed.sol";

struct Operation {
    address sender; uint256 nonce; bytes initCode; bytes callData; bytes32 gasLimits;
    uint256 preVerificationGas; bytes32 gasFees; bytes paymasterAndData; bytes signature;
}

/// ERC-4337's bundle loop and events, with no gas accounting.
contract EntryPoint {
    event BeforeExecution();
    event UserOperationEvent(bytes32 indexed hash, address indexed sender, address indexed paymaster, uint256 nonce, bool success, uint256 cost, uint256 gas);
    event UserOperationRevertReason(bytes32 indexed hash, address indexed sender, uint256 nonce, bytes reason);
    error FailedOp(uint256 index, string reason);

    mapping(address => mapping(uint192 => uint256)) public getNonce;

    function getUserOpHash(Operation calldata op) public view returns (bytes32) {
        return keccak256(abi.encode(op.sender, op.nonce, op.callData, address(this), block.chainid));
    }

    function handleOps(Operation[] calldata ops, address) external {
        for (uint256 i; i < ops.length; i++) {
            require(ops[i].nonce == getNonce[ops[i].sender][0]++, FailedOp(i, "wrong nonce"));
            require(Signed.signer(getUserOpHash(ops[i]), ops[i].signature) == Account(payable(ops[i].sender)).owner(), FailedOp(i, "wrong signature"));
        }
        emit BeforeExecution();
        for (uint256 i; i < ops.length; i++) {
            Operation calldata op = ops[i];
            bool wantsWhole = bytes4(op.callData) == Account.executeUserOp.selector;
            (bool ok, bytes memory reason) = op.sender.call(wantsWhole ? abi.encodeCall(Account.executeUserOp, (op, getUserOpHash(op))) : op.callData);
            if (!ok && reason.length > 0) emit UserOperationRevertReason(getUserOpHash(op), op.sender, op.nonce, reason);
            emit UserOperationEvent(getUserOpHash(op), op.sender, address(0), op.nonce, ok, 0, 0);
        }
    }
}

/// A smart account that obeys its owner and one EntryPoint.
contract Account {
    address public owner;
    address private entryPoint;

    constructor(address owner_, address entryPoint_) { (owner, entryPoint) = (owner_, entryPoint_); }

    receive() external payable {}

    function execute(address to, uint256 value, bytes calldata data) public {
        require(msg.sender == entryPoint || msg.sender == owner || msg.sender == address(this), "not allowed");
        callOrRevert(to, value, data);
    }

    /// As in Alchemy's Modular Account, the operation's calldata goes on with a call to the account.
    function executeUserOp(Operation calldata op, bytes32) external {
        require(msg.sender == entryPoint, "not allowed");
        callOrRevert(address(this), 0, op.callData[4:]);
    }

    function isValidSignature(bytes32 hash, bytes calldata signature) external view returns (bytes4) {
        return Signed.signer(hash, signature) == owner ? msg.sig : bytes4(0);
    }

    function executeBatch(address[] calldata to, uint256[] calldata value, bytes[] calldata data) external {
        for (uint256 i; i < to.length; i++) execute(to[i], value[i], data[i]);
    }
}

/// A wallet with one owner, and a Safe's calls and events.
contract Vault {
    event ExecutionSuccess(bytes32 indexed hash, uint256 payment);
    event ExecutionFailure(bytes32 indexed hash, uint256 payment);
    event ExecutionFromModuleSuccess(address indexed module);
    event ExecutionFromModuleFailure(address indexed module);

    uint256 public nonce;
    address private owner;
    mapping(address => bool) private modules;

    constructor(address owner_) { owner = owner_; }

    receive() external payable {}

    function enableModule(address module) external {
        require(msg.sender == address(this), "not allowed");
        modules[module] = true;
    }

    function getTransactionHash(
        address to, uint256 value, bytes calldata data, uint8 operation, uint256 innerGas, uint256, uint256, address, address, uint256 nonce_
    ) public view returns (bytes32) {
        return keccak256(abi.encode(to, value, data, operation, innerGas, nonce_, address(this), block.chainid));
    }

    /// With innerGas above zero, a failed call is logged and the transaction succeeds.
    function execTransaction(
        address to, uint256 value, bytes calldata data, uint8 operation, uint256 innerGas, uint256, uint256, address, address, bytes calldata signature
    ) external returns (bool ok) {
        bytes32 hash = getTransactionHash(to, value, data, operation, innerGas, 0, 0, address(0), address(0), nonce++);
        require(Signed.signer(hash, signature) == owner, "not the owner's signature");
        ok = run(to, value, data, operation);
        require(ok || innerGas > 0, "the call failed");
        if (ok) emit ExecutionSuccess(hash, 0);
        else emit ExecutionFailure(hash, 0);
    }

    function execTransactionFromModule(address to, uint256 value, bytes calldata data, uint8 operation) external returns (bool ok) {
        require(modules[msg.sender], "not a module");
        ok = run(to, value, data, operation);
        if (ok) emit ExecutionFromModuleSuccess(msg.sender);
        else emit ExecutionFromModuleFailure(msg.sender);
    }

    function run(address to, uint256 value, bytes calldata data, uint8 operation) private returns (bool ok) {
        (ok,) = operation == 0 ? to.call{value: value}(data) : to.delegatecall(data);
    }
}
