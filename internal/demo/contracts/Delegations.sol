// SPDX-License-Identifier: MIT
pragma solidity ^0.8.30;

import {Signed, callOrRevert} from "./Signed.sol";
import {Call} from "./Station.sol";

/// MetaMask's manager, for delegations with one link and no caveats.
contract DelegationManager {
    struct Caveat { address enforcer; bytes terms; bytes args; }
    struct Delegation { address delegate; address delegator; bytes32 authority; Caveat[] caveats; uint256 salt; bytes signature; }

    event RedeemedDelegation(address indexed delegator, address indexed redeemer, Delegation delegation);

    function redeemDelegations(bytes[] calldata chains, bytes32[] calldata modes, bytes[] calldata executions) external {
        for (uint256 i; i < chains.length; i++) {
            Delegation memory d = abi.decode(chains[i], (Delegation[]))[0];
            bytes32 digest = Signed.digest("DelegationManager", "1", keccak256(abi.encode(
                keccak256("Delegation(address delegate,address delegator,bytes32 authority,Caveat[] caveats,uint256 salt)Caveat(address enforcer,bytes terms)"),
                d.delegate, d.delegator, d.authority, keccak256(""), d.salt)));
            Wallet wallet = Wallet(payable(d.delegator));
            require(d.delegate == msg.sender && wallet.signed(digest, d.signature), "not delegated");
            wallet.executeFromExecutor(modes[i], executions[i]);
        }
        for (uint256 i; i < chains.length; i++) {
            Delegation memory d = abi.decode(chains[i], (Delegation[]))[0];
            emit RedeemedDelegation(d.delegator, msg.sender, d);
        }
    }
}

/// EIP-7702 code that obeys the manager, and any sponsor that brings the wallet's signature. It logs nothing.
contract Wallet {
    uint256 public orders;

    /// As in several real ones, any other call succeeds and does nothing.
    fallback() external payable {}

    function signed(bytes32 digest, bytes calldata signature) public view returns (bool) {
        return Signed.signer(digest, signature) == address(this);
    }

    function execute(Call[] calldata calls, bytes calldata signature) external {
        require(signed(keccak256(abi.encode(orders++, calls)), signature), "not the wallet's signature");
        for (uint256 i; i < calls.length; i++) callOrRevert(calls[i].to, calls[i].value, calls[i].data);
    }

    /// Makes one call, whose failure is ignored if the mode's second byte is set.
    function executeFromExecutor(bytes32 mode, bytes calldata packed) external {
        require(msg.sender == 0xdb9B1e94B5b69Df7e401DDbedE43491141047dB3, "not the manager");
        (bool ok,) = address(bytes20(packed)).call{value: uint256(bytes32(packed[20:52]))}(packed[52:]);
        require(ok || mode[1] != 0, "the call failed");
    }
}
