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

    /// Asks a wallet that has code, by ERC-1271, about a signature that is not its key's.
    function by(address wallet, bytes32 hash, bytes calldata signature) internal view returns (bool) {
        if (signature.length == 65 && signer(hash, signature) == wallet) return true;
        (bool ok, bytes memory answer) = wallet.staticcall(abi.encodeWithSelector(0x1626ba7e, hash, signature));
        return ok && bytes4(answer) == 0x1626ba7e;
    }
}

function callOrRevert(address to, uint256 value, bytes memory data) {
    (bool ok, bytes memory reason) = to.call{value: value}(data);
    if (!ok) {
        assembly { revert(add(reason, 32), mload(reason)) }
    }
}
