// SPDX-License-Identifier: MIT
pragma solidity ^0.8.30;

// These contracts exist to stage reckon's demo and tests. They share the
// interfaces of well-known ones, and are not fit to hold value.

library Signed {
    function digest(string memory name, string memory version, bytes32 message) internal view returns (bytes32) {
        bytes32 domain = keccak256(abi.encode(
            keccak256("EIP712Domain(string name,string version,uint256 chainId,address verifyingContract)"),
            keccak256(bytes(name)), keccak256(bytes(version)), block.chainid, address(this)));
        return keccak256(abi.encodePacked(hex"1901", domain, message));
    }

    function signer(bytes32 hash, bytes calldata signature) internal pure returns (address) {
        return ecrecover(hash, uint8(signature[64]), bytes32(signature[:32]), bytes32(signature[32:64]));
    }
}

function callOrRevert(address to, uint256 value, bytes memory data) {
    (bool ok, bytes memory reason) = to.call{value: value}(data);
    if (!ok) {
        assembly { revert(add(reason, 32), mload(reason)) }
    }
}
