// ice40_clock: the shell's clock from the board's oscillator, and a reset that
// lasts until it has been steady for 256 clocks, when block RAM is usable too.
`default_nettype none
module ice40_clock #(
    // clk = osc * (DIVF + 1) / (DIVR + 1) / 2^DIVQ. With a DIVQ of 0, clk is osc.
    parameter [3:0] DIVR   = 0,
    parameter [6:0] DIVF   = 0,
    parameter [2:0] DIVQ   = 0,
    parameter [2:0] FILTER = 1,
    parameter       PAD    = 0   // osc is the PLL's own pin
) (
    input  wire osc,
    output wire clk,
    output wire rst
);
    wire locked;

    generate
        if (DIVQ == 0) begin : direct
            assign clk    = osc;
            assign locked = 1;
        end else if (PAD != 0) begin : from_pad
            SB_PLL40_PAD #(.FEEDBACK_PATH("SIMPLE"), .DIVR(DIVR), .DIVF(DIVF), .DIVQ(DIVQ), .FILTER_RANGE(FILTER)) pll (
                .PACKAGEPIN(osc), .PLLOUTGLOBAL(clk), .LOCK(locked), .RESETB(1'b1), .BYPASS(1'b0)
            );
        end else begin : from_fabric
            SB_PLL40_CORE #(.FEEDBACK_PATH("SIMPLE"), .DIVR(DIVR), .DIVF(DIVF), .DIVQ(DIVQ), .FILTER_RANGE(FILTER)) pll (
                .REFERENCECLK(osc), .PLLOUTGLOBAL(clk), .LOCK(locked), .RESETB(1'b1), .BYPASS(1'b0)
            );
        end
    endgenerate

    reg [1:0] lock_sync = 0;
    reg [8:0] steady = 0;

    assign rst = !steady[8];

    always @(posedge clk) begin
        lock_sync <= {lock_sync[0], locked};
        if (!lock_sync[1]) steady <= 0;
        else if (rst) steady <= steady + 1'b1;
    end
endmodule
`default_nettype wire
