// SPDX-License-Identifier: MIT
pragma solidity ^0.8.30;

import {Token} from "./Token.sol";

/// A constant-product pool with the calls and events of a Uniswap v2 pair.
contract Pool {
    event Sync(uint112 reserve0, uint112 reserve1);
    event Swap(address indexed sender, uint256 in0, uint256 in1, uint256 out0, uint256 out1, address indexed to);

    Token public token0;
    Token public token1;
    uint112 private held0;
    uint112 private held1;

    constructor(Token a, Token b) { (token0, token1) = address(a) < address(b) ? (a, b) : (b, a); }

    function getReserves() external view returns (uint112, uint112, uint32) { return (held0, held1, 0); }

    function sync() public {
        (held0, held1) = (uint112(token0.balanceOf(address(this))), uint112(token1.balanceOf(address(this))));
        emit Sync(held0, held1);
    }

    function swap(uint256 out0, uint256 out1, address to, bytes calldata) external {
        (uint256 was0, uint256 was1) = (held0, held1);
        (out0 > 0 ? token0 : token1).transfer(to, out0 + out1);
        sync();
        require(uint256(held0) * held1 >= was0 * was1, "paid too little");
        emit Swap(msg.sender, held0 + out0 - was0, held1 + out1 - was1, out0, out1, to);
    }
}

interface V3Pool {
    function swap(address to, bool zeroForOne, int256 amount, uint160 limit, bytes calldata data) external returns (int256, int256);
    function mint(address owner, int24 lower, int24 upper, uint128 amount, bytes calldata data) external;
    function burn(int24 lower, int24 upper, uint128 amount) external;
    function collect(address to, int24 lower, int24 upper, uint128 most0, uint128 most1) external;
}

/// One router for everyone, through a v2 or a v3 pool. It holds nothing.
contract Router {
    function swap(address pool, bool v3, Token tokenIn, uint256 amountIn, uint256 leastOut) public returns (uint256 out) {
        bool zeroForOne = tokenIn == Pool(pool).token0();
        if (v3) {
            uint160 limit = zeroForOne ? 2 ** 33 : 2 ** 159;
            (int256 a, int256 b) = V3Pool(pool).swap(msg.sender, zeroForOne, int256(amountIn), limit, abi.encode(msg.sender));
            out = uint256(-(zeroForOne ? b : a));
        } else {
            (uint256 r0, uint256 r1,) = Pool(pool).getReserves();
            (uint256 rIn, uint256 rOut) = zeroForOne ? (r0, r1) : (r1, r0);
            out = amountIn * 997 * rOut / (rIn * 1000 + amountIn * 997);
            tokenIn.transferFrom(msg.sender, pool, amountIn);
            Pool(pool).swap(zeroForOne ? 0 : out, zeroForOne ? out : 0, msg.sender, "");
        }
        require(out >= leastOut, "too little received");
    }

    /// Buys in one pool and sells in another, and reverts unless that gains.
    function arbitrage(address cheap, address dear, bool v3, Token cash, Token goods, uint256 amount) external {
        swap(dear, v3, goods, swap(cheap, v3, cash, amount, 0), amount);
    }

    /// Adds v3 liquidity within so many ticks of par, or with a negative amount takes it out.
    function provide(V3Pool pool, int24 ticks, int128 amount) external {
        if (amount > 0) return pool.mint(address(this), -ticks, ticks, uint128(amount), abi.encode(msg.sender));
        pool.burn(-ticks, ticks, uint128(-amount));
        pool.collect(msg.sender, -ticks, ticks, type(uint128).max, type(uint128).max);
    }

    function uniswapV3SwapCallback(int256 owed0, int256 owed1, bytes calldata payer) public {
        if (owed0 > 0) Pool(msg.sender).token0().transferFrom(abi.decode(payer, (address)), msg.sender, uint256(owed0));
        if (owed1 > 0) Pool(msg.sender).token1().transferFrom(abi.decode(payer, (address)), msg.sender, uint256(owed1));
    }

    function uniswapV3MintCallback(uint256 owed0, uint256 owed1, bytes calldata payer) external {
        uniswapV3SwapCallback(int256(owed0), int256(owed1), payer);
    }
}
