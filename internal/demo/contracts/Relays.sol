// SPDX-License-Identifier: MIT
pragma solidity ^0.8.30;

import {Signed, callOrRevert} from "./Signed.sol";

/// An ERC-2771 forwarder with the calls and event of OpenZeppelin's.
contract Forwarder {
    struct Request { address from; address to; uint256 value; uint256 gas; uint48 deadline; bytes data; bytes signature; }

    event ExecutedForwardRequest(address indexed signer, uint256 nonce, bool success);

    mapping(address => uint256) public nonces;
    string private name;

    constructor(string memory name_) { name = name_; }

    function eip712Domain() external view returns (bytes1, string memory, string memory, uint256, address, bytes32, uint256[] memory) {
        return (0x0f, name, "1", block.chainid, address(this), 0, new uint256[](0));
    }

    function execute(Request calldata r) external payable {
        require(valid(r), "not the signer's request");
        require(run(r), "the call failed");
    }

    /// An invalid request is skipped without a trace.
    function executeBatch(Request[] calldata requests, address) external payable {
        for (uint256 i; i < requests.length; i++) {
            if (valid(requests[i])) run(requests[i]);
        }
    }

    function valid(Request calldata r) private view returns (bool) {
        bytes32 message = keccak256(abi.encode(
            keccak256("ForwardRequest(address from,address to,uint256 value,uint256 gas,uint256 nonce,uint48 deadline,bytes data)"),
            r.from, r.to, r.value, r.gas, nonces[r.from], r.deadline, keccak256(r.data)));
        return Signed.signer(Signed.digest(name, "1", message), r.signature) == r.from;
    }

    function run(Request calldata r) private returns (bool ok) {
        uint256 nonce = nonces[r.from]++;
        (ok,) = r.to.call{value: r.value, gas: r.gas}(abi.encodePacked(r.data, r.from));
        emit ExecutedForwardRequest(r.from, nonce, ok);
    }
}

/// Multicall3's aggregate3Value, and a Safe's multiSend.
contract Batcher {
    struct Call { address to; bool mayFail; uint256 value; bytes data; }

    function aggregate3Value(Call[] calldata calls) external payable {
        for (uint256 i; i < calls.length; i++) {
            (bool ok,) = calls[i].to.call{value: calls[i].value}(calls[i].data);
            require(ok || calls[i].mayFail, "a call failed");
        }
    }

    function multiSend(bytes calldata packed) external {
        while (packed.length > 0) {
            uint256 end = 85 + uint256(bytes32(packed[53:85]));
            callOrRevert(address(bytes20(packed[1:21])), uint256(bytes32(packed[21:53])), packed[85:end]);
            packed = packed[end:];
        }
    }
}

/// A contract that reckon knows nothing of.
contract Stranger {
    /// Takes any calldata, and does nothing.
    fallback() external {}

    function relay(address, address to, bytes calldata data) external { callOrRevert(to, 0, data); }

    function passOn(address to) external payable { callOrRevert(to, msg.value, ""); }

    function imitate(bytes32[] calldata topics, bytes memory data) external {
        bytes32[4] memory t;
        for (uint256 i; i < topics.length; i++) t[i] = topics[i];
        (bytes32 a, bytes32 b, bytes32 c, bytes32 d) = (t[0], t[1], t[2], t[3]);
        assembly {
            switch topics.length
            case 1 { log1(add(data, 32), mload(data), a) }
            case 2 { log2(add(data, 32), mload(data), a, b) }
            case 3 { log3(add(data, 32), mload(data), a, b, c) }
            default { log4(add(data, 32), mload(data), a, b, c, d) }
        }
    }
}
