// SPDX-License-Identifier: MIT
pragma solidity ^0.8.30;

/// As much of an ERC-721 as shows who may move its tokens. It has an owner too.
contract Collection {
    event Transfer(address indexed from, address indexed to, uint256 indexed id);
    event ApprovalForAll(address indexed holder, address indexed operator, bool approved);
    event OwnershipTransferred(address indexed previousOwner, address indexed newOwner);

    string public constant symbol = "PASS";
    address public owner;
    mapping(uint256 => address) public ownerOf;
    mapping(address => uint256) public balanceOf;
    mapping(address => mapping(address => bool)) public isApprovedForAll;

    /// The first owner holds the tokens 1 to 3.
    constructor(address first) {
        owner = first;
        balanceOf[first] = 3;
        for (uint256 id = 1; id <= 3; id++) ownerOf[id] = first;
    }

    function transferOwnership(address newOwner) external {
        require(msg.sender == owner, "not the owner");
        emit OwnershipTransferred(owner, newOwner);
        owner = newOwner;
    }

    function setApprovalForAll(address operator, bool approved) external {
        isApprovedForAll[msg.sender][operator] = approved;
        emit ApprovalForAll(msg.sender, operator, approved);
    }

    function transferFrom(address from, address to, uint256 id) external {
        require(ownerOf[id] == from && (msg.sender == from || isApprovedForAll[from][msg.sender]), "not allowed");
        ownerOf[id] = to;
        balanceOf[from]--;
        balanceOf[to]++;
        emit Transfer(from, to, id);
    }
}

/// A token whose balances grow by a millionth a second, with no log.
contract Savings {
    event Transfer(address indexed from, address indexed to, uint256 value);

    string public constant symbol = "SAVE";
    uint8 public constant decimals = 6;
    mapping(address => uint256) private principal;
    mapping(address => uint256) private since;

    function balanceOf(address holder) public view returns (uint256) {
        return principal[holder] + principal[holder] * (block.timestamp - since[holder]) / 1e6;
    }

    function mint(address to, uint256 value) external {
        (principal[to], since[to]) = (balanceOf(to) + value, block.timestamp);
        emit Transfer(address(0), to, value);
    }
}

/// It passes ether on to a payee that no calldata and no log names.
contract Annuity {
    address payable private payee;

    constructor(address payable payee_) { payee = payee_; }

    function pay() external payable {
        (bool ok,) = payee.call{value: msg.value}("");
        require(ok);
    }
}
