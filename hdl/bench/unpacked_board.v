// sim_board around `chip`, which icebox_vlog makes from a bitstream with the FIFO
// link. Only its pins are connected, and the harness's other signals mean nothing.
module sim_board (
    input  wire         clk, rst, ft_rxf_n, ft_txe_n, uart_rx, h2c_tvalid,
    input  wire [1:0]   link,
    input  wire [7:0]   memory_bits, ft_data_in,
    input  wire [15:0]  clocks_per_bit, h2c_tkeep,
    input  wire [127:0] h2c_tdata,
    input  wire [223:0] build,
    output wire         active, ft_drive, ft_oe_n, ft_rd_n, ft_wr_n, ft_siwu_n, uart_tx, h2c_tready, c2h_tlast, c2h_tvalid,
    output wire [7:0]   ft_data_out,
    output wire [15:0]  c2h_tkeep,
    output wire [127:0] c2h_tdata
);
    wire [7:0] bus = ft_oe_n ? 8'bz : ft_data_in;

    assign ft_data_out = bus;
    assign ft_drive    = !ft_wr_n;  // if it does not, the data is wrong

    chip chip (
        .osc(clk), .active(active), .ft_clk(clk), .ft_rxf_n(ft_rxf_n), .ft_txe_n(ft_txe_n),
        .ft_oe_n(ft_oe_n), .ft_rd_n(ft_rd_n), .ft_wr_n(ft_wr_n), .ft_siwu_n(ft_siwu_n),
        .\ft_data[0] (bus[0]), .\ft_data[1] (bus[1]), .\ft_data[2] (bus[2]), .\ft_data[3] (bus[3]),
        .\ft_data[4] (bus[4]), .\ft_data[5] (bus[5]), .\ft_data[6] (bus[6]), .\ft_data[7] (bus[7])
    );
endmodule

// The harness gives the clock that the PLL would make. The test checks its dividers.
module SB_PLL40_CORE #(
    parameter FEEDBACK_PATH = "", DELAY_ADJUSTMENT_MODE_FEEDBACK = "", DELAY_ADJUSTMENT_MODE_RELATIVE = "", PLLOUT_SELECT = "",
              SHIFTREG_DIV_MODE = 0, FDA_FEEDBACK = 0, FDA_RELATIVE = 0, DIVR = 0, DIVF = 0, DIVQ = 0, FILTER_RANGE = 0,
              ENABLE_ICEGATE = 0, TEST_MODE = 0
) (
    input  wire       REFERENCECLK, EXTFEEDBACK, BYPASS, RESETB, LATCHINPUTVALUE, SDI, SCLK,
    input  wire [7:0] DYNAMICDELAY,
    output wire       PLLOUTCORE, PLLOUTGLOBAL, LOCK, SDO
);
    assign PLLOUTGLOBAL = REFERENCECLK;
    assign LOCK         = RESETB && !BYPASS;
endmodule
