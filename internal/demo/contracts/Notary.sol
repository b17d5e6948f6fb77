// SPDX-License-Identifier: MIT
pragma solidity ^0.8.30;

// The part of EAS's interface that anchoring uses. It is its own schema registry.
contract Notary {
    struct Schema { bytes32 id; address resolver; bool revocable; string text; }
    struct Terms { address recipient; uint64 expires; bool revocable; bytes32 refersTo; bytes data; uint256 value; }
    struct Request { bytes32 schema; Terms terms; }
    struct Entry {
        bytes32 id; bytes32 schema; uint64 time; uint64 expires; uint64 revoked; bytes32 refersTo;
        address recipient; address attester; bool revocable; bytes data;
    }

    event Attested(address indexed recipient, address indexed attester, bytes32 id, bytes32 indexed schema);

    mapping(bytes32 => Schema) private schemas;
    mapping(bytes32 => Entry) private entries;

    function getSchemaRegistry() external view returns (address) { return address(this); }
    function getSchema(bytes32 id) external view returns (Schema memory) { return schemas[id]; }
    function getAttestation(bytes32 id) external view returns (Entry memory) { return entries[id]; }

    function register(string calldata text, address resolver, bool revocable) external returns (bytes32 id) {
        id = keccak256(abi.encodePacked(text, resolver, revocable));
        require(schemas[id].id == 0, "registered before");
        schemas[id] = Schema(id, resolver, revocable, text);
    }

    function attest(Request calldata r) external returns (bytes32 id) {
        require(schemas[r.schema].id != 0, "no such schema");
        Terms calldata t = r.terms;
        uint64 time = uint64(block.timestamp);
        bytes memory content = abi.encodePacked(r.schema, t.recipient, msg.sender, time, t.expires, t.revocable, t.refersTo, t.data);
        uint32 twins;
        do { id = keccak256(abi.encodePacked(content, twins++)); } while (entries[id].id != 0);
        entries[id] = Entry(id, r.schema, time, t.expires, 0, t.refersTo, t.recipient, msg.sender, t.revocable, t.data);
        emit Attested(t.recipient, msg.sender, id, r.schema);
    }
}
