//! The functions that the tests call.

alloy_sol_types::sol! {
    interface Erc20 {
        function balanceOf(address holder) returns (uint256);
        function allowance(address owner, address spender) returns (uint256);
        function approve(address spender, uint256 amount) returns (bool);
        function transfer(address to, uint256 amount) returns (bool);
    }

    interface Wrapped {
        function deposit();
    }

    interface V2 {
        function swapExactTokensForTokens(uint256 amountIn, uint256 amountOutMin, address[] path, address to, uint256 deadline);
        function swapTokensForExactTokens(uint256 amountOut, uint256 amountInMax, address[] path, address to, uint256 deadline);
        function swapExactETHForTokens(uint256 amountOutMin, address[] path, address to, uint256 deadline);
        function swapETHForExactTokens(uint256 amountOut, address[] path, address to, uint256 deadline);
        function swapExactTokensForETH(uint256 amountIn, uint256 amountOutMin, address[] path, address to, uint256 deadline);
        function swapTokensForExactETH(uint256 amountOut, uint256 amountInMax, address[] path, address to, uint256 deadline);
        function swapExactTokensForTokensSupportingFeeOnTransferTokens(uint256 amountIn, uint256 amountOutMin, address[] path, address to, uint256 deadline);
        function swapExactETHForTokensSupportingFeeOnTransferTokens(uint256 amountOutMin, address[] path, address to, uint256 deadline);
        function swapExactTokensForETHSupportingFeeOnTransferTokens(uint256 amountIn, uint256 amountOutMin, address[] path, address to, uint256 deadline);
        function getAmountsOut(uint256 amountIn, address[] path) returns (uint256[]);
        function getAmountsIn(uint256 amountOut, address[] path) returns (uint256[]);
    }

    interface V3 {
        struct ExactInput { bytes path; address recipient; uint256 deadline; uint256 amountIn; uint256 amountOutMinimum; }
        struct ExactOutput { bytes path; address recipient; uint256 deadline; uint256 amountOut; uint256 amountInMaximum; }
        struct ExactInputSingle { address tokenIn; address tokenOut; uint24 fee; address recipient; uint256 deadline; uint256 amountIn; uint256 amountOutMinimum; uint160 sqrtPriceLimitX96; }
        struct ExactOutputSingle { address tokenIn; address tokenOut; uint24 fee; address recipient; uint256 deadline; uint256 amountOut; uint256 amountInMaximum; uint160 sqrtPriceLimitX96; }

        function exactInput(ExactInput params);
        function exactOutput(ExactOutput params);
        function exactInputSingle(ExactInputSingle params);
        function exactOutputSingle(ExactOutputSingle params);
        function multicall(bytes[] data);
        function unwrapWETH9(uint256 amountMinimum, address recipient);
        function sweepToken(address token, uint256 amountMinimum, address recipient);
        function refundETH();
    }

    /// The first word of the answer is the same from both quoters.
    interface Quoter {
        function quoteExactInput(bytes path, uint256 amountIn) returns (uint256);
        function quoteExactOutput(bytes path, uint256 amountOut) returns (uint256);
    }
}
