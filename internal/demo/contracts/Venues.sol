// SPDX-License-Identifier: MIT
pragma solidity ^0.8.30;

import {Signed, callOrRevert} from "./Signed.sol";
import {PERMIT2, Payout, Permit, Permitted} from "./Permits.sol";
import {Token} from "./Token.sol";

// Each of these fills whole orders at their limits, with the calls, events and order of transfers of a well-known venue.

/// CoW's settlement of sell orders. It pays from what it holds.
contract Settlement {
    struct Order {
        uint256 sell; uint256 buy; address receiver; uint256 sellAmount; uint256 buyAmount; uint32 validTo;
        bytes32 appData; uint256 fee; uint256 flags; uint256 executed; bytes signature;
    }
    struct Step { address to; uint256 value; bytes data; }

    event Trade(address indexed owner, Token sold, Token bought, uint256 soldAmount, uint256 boughtAmount, uint256 fee, bytes uid);

    mapping(bytes => bool) private filled;

    receive() external payable {}

    function vaultRelayer() external view returns (address) { return address(this); }

    function settle(Token[] calldata tokens, uint256[] calldata, Order[] calldata orders, Step[][3] calldata) external {
        address[] memory owners = new address[](orders.length);
        for (uint256 i; i < orders.length; i++) owners[i] = accept(orders[i], tokens[orders[i].sell], tokens[orders[i].buy]);
        for (uint256 i; i < orders.length; i++) tokens[orders[i].sell].transferFrom(owners[i], address(this), orders[i].sellAmount);
        for (uint256 i; i < orders.length; i++) {
            Order calldata o = orders[i];
            address to = o.receiver == address(0) ? owners[i] : o.receiver;
            if (address(tokens[o.buy]) == 0xEeeeeEeeeEeEeeEeEeEeeEEEeeeeEeeeeeeeEEeE) callOrRevert(to, o.buyAmount, "");
            else tokens[o.buy].transfer(to, o.buyAmount);
        }
    }

    function accept(Order calldata o, Token sold, Token bought) private returns (address owner) {
        bytes32 hash = Signed.digest("Gnosis Protocol", "v2", keccak256(bytes.concat(
            keccak256("Order(address sellToken,address buyToken,address receiver,uint256 sellAmount,uint256 buyAmount,uint32 validTo,bytes32 appData,uint256 feeAmount,string kind,bool partiallyFillable,string sellTokenBalance,string buyTokenBalance)"),
            abi.encode(sold, bought, o.receiver, o.sellAmount, o.buyAmount, o.validTo, o.appData, o.fee),
            abi.encode(keccak256("sell"), false, keccak256("erc20"), keccak256("erc20")))));
        // A contract's signature starts with its address.
        owner = o.flags == 0 ? Signed.signer(hash, o.signature) : address(bytes20(o.signature));
        require(o.flags == 0 || Signed.by(owner, hash, o.signature[20:]), "not the owner's signature");
        bytes memory uid = abi.encodePacked(hash, owner, o.validTo);
        require(!filled[uid], "order is filled");
        filled[uid] = true;
        emit Trade(owner, sold, bought, o.sellAmount, o.buyAmount, 0, uid);
    }
}

/// CoW's owner of orders that are paid in ether. It is given their hashes, and sells tokens that it was given.
contract EtherOrders {
    mapping(bytes32 => address) public orders;

    function place(bytes32 hash, Token wrapped, address spender) external payable {
        orders[hash] = msg.sender;
        wrapped.approve(spender, type(uint256).max);
    }

    function isValidSignature(bytes32 hash, bytes calldata) external view returns (bytes4) {
        return orders[hash] == address(0) ? bytes4(0) : msg.sig;
    }
}

/// UniswapX's first reactor, for a filler that pays from its own balance.
contract Reactor {
    struct Info { address reactor; address swapper; uint256 nonce; uint256 deadline; address validator; bytes validation; }
    struct Input { Token token; uint256 start; uint256 end; }
    struct Output { Token token; uint256 start; uint256 end; address to; }
    struct Order { Info info; uint256 decayStart; uint256 decayEnd; address filler; uint256 premium; Input input; Output[] outputs; }
    struct Sealed { bytes order; bytes signature; }

    event Fill(bytes32 indexed hash, address indexed filler, address indexed swapper, uint256 nonce);

    string private constant OUTPUT = "DutchOutput(address token,uint256 startAmount,uint256 endAmount,address recipient)";
    string private constant ORDER = "ExclusiveDutchOrder(OrderInfo info,uint256 decayStartTime,uint256 decayEndTime,address exclusiveFiller,uint256 exclusivityOverrideBps,address inputToken,uint256 inputStartAmount,uint256 inputEndAmount,DutchOutput[] outputs)";
    string private constant INFO = "OrderInfo(address reactor,address swapper,uint256 nonce,uint256 deadline,address additionalValidationContract,bytes additionalValidationData)";

    function executeBatch(Sealed[] calldata batch) external payable {
        string memory witnessType = string.concat("ExclusiveDutchOrder witness)", OUTPUT, ORDER, INFO, "TokenPermissions(address token,uint256 amount)");
        for (uint256 i; i < batch.length; i++) {
            Order memory o = abi.decode(batch[i].order, (Order));
            Permit memory p = Permit(Permitted(o.input.token, o.input.end), o.info.nonce, o.info.deadline);
            PERMIT2.permitWitnessTransferFrom(p, Payout(msg.sender, o.input.end), o.info.swapper, hashOf(o), witnessType, batch[i].signature);
        }
        for (uint256 i; i < batch.length; i++) {
            Order memory o = abi.decode(batch[i].order, (Order));
            o.outputs[0].token.transferFrom(msg.sender, o.outputs[0].to, o.outputs[0].end);
            emit Fill(hashOf(o), msg.sender, o.info.swapper, o.info.nonce);
        }
    }

    function hashOf(Order memory o) private pure returns (bytes32) {
        Info memory n = o.info;
        bytes32 info = keccak256(abi.encode(keccak256(bytes(INFO)), n.reactor, n.swapper, n.nonce, n.deadline, n.validator, keccak256(n.validation)));
        bytes32 outputs = keccak256(bytes.concat(keccak256(abi.encode(keccak256(bytes(OUTPUT)), o.outputs[0]))));
        return keccak256(abi.encode(keccak256(abi.encodePacked(ORDER, OUTPUT, INFO)), info, o.decayStart, o.decayEnd, o.filler, o.premium, o.input, outputs));
    }
}

/// The limit orders of 1inch's router 6.
contract LimitOrders {
    struct Order { uint256 salt; uint256 maker; uint256 receiver; uint256 sold; uint256 bought; uint256 making; uint256 taking; uint256 traits; }

    event OrderFilled(bytes32 hash, uint256 remaining);

    mapping(bytes32 => bool) private filled;

    function fillOrder(Order calldata o, bytes32 r, bytes32 vs, uint256, uint256) external {
        bytes32 hash = Signed.digest("1inch Aggregation Router", "6", keccak256(abi.encode(
            keccak256("Order(uint256 salt,address maker,address receiver,address makerAsset,address takerAsset,uint256 makingAmount,uint256 takingAmount,uint256 makerTraits)"), o)));
        address maker = at(o.maker);
        require(ecrecover(hash, 27 + uint8(uint256(vs) >> 255), r, vs << 1 >> 1) == maker && !filled[hash], "order is not open");
        filled[hash] = true;
        Token(at(o.sold)).transferFrom(maker, msg.sender, o.making);
        Token(at(o.bought)).transferFrom(msg.sender, o.receiver == 0 ? maker : at(o.receiver), o.taking);
        emit OrderFilled(hash, 0);
    }

    function at(uint256 word) private pure returns (address) { return address(uint160(word)); }
}

/// 0x's Settler for gasless trades, with one step that takes the token. It pays from what it holds.
contract Settler {
    struct Limit { address to; Token token; uint256 least; }

    string private constant TERMS = "SlippageAndActions(address recipient,address buyToken,uint256 minAmountOut,bytes[] actions)";

    function executeMetaTxn(Limit calldata limit, bytes[] calldata steps, bytes32, address owner, bytes calldata signature) external {
        (address to, Permit memory p) = abi.decode(steps[0][4:], (address, Permit));
        bytes32 witness = keccak256(abi.encode(keccak256(bytes(TERMS)), limit, keccak256(bytes.concat(keccak256(steps[0])))));
        string memory witnessType = string.concat("SlippageAndActions slippageAndActions)", TERMS, "TokenPermissions(address token,uint256 amount)");
        PERMIT2.permitWitnessTransferFrom(p, Payout(to, p.permitted.amount), owner, witness, witnessType, signature);
        limit.token.transfer(limit.to, limit.least);
    }
}
