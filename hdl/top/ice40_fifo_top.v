// ice40_fifo_top: a shell on an iCE40, reached through an FT232H. The build defines the macros.
`default_nettype none
module ice40_fifo_top (
    input  wire       osc,
    output wire       active,  // for an LED
    input  wire       ft_clk,  // on a pin with a global buffer
    inout  wire [7:0] ft_data,
    input  wire       ft_rxf_n,
    input  wire       ft_txe_n,
    output wire       ft_oe_n,
    output wire       ft_rd_n,
    output wire       ft_wr_n,
    output wire       ft_siwu_n
);
    // PIN_TYPE is {output, input}. Pad registers start at 0, so a strobe is
    // inverted after its register, and rests high while ft_clk is absent.
    localparam [5:0] PLAIN_IN = 6'b0000_01, REGISTERED_IN = 6'b0000_00,
                     INVERTED_OUT = 6'b0111_01, REGISTERED_BOTH = 6'b1101_00;

    wire [15:0] credit;
    wire [7:0]  data_in, data_out, rx_data, tx_data;
    wire        link_clk, rxf_n, txe_n, drive, oe, rd, wr, siwu;
    wire        clk, rst, rx_valid, rx_ready, tx_valid, tx_ready, unused_last;

    ice40_clock #(`PLL) clock (.osc(osc), .clk(clk), .rst(rst));

    // A pad's pin is an inout, whichever way it is used.
    /* verilator lint_off ASSIGNIN */
    /* verilator lint_off PINMISSING */
    SB_GB_IO #(.PIN_TYPE(PLAIN_IN)) clk_pad (.PACKAGE_PIN(ft_clk), .GLOBAL_BUFFER_OUTPUT(link_clk));
    SB_IO #(.PIN_TYPE(REGISTERED_IN), .PULLUP(1'b1)) flag_pads[1:0] (
        .PACKAGE_PIN({ft_rxf_n, ft_txe_n}), .INPUT_CLK(link_clk), .OUTPUT_CLK(link_clk), .D_IN_0({rxf_n, txe_n})
    );
    SB_IO #(.PIN_TYPE(INVERTED_OUT)) strobe_pads[3:0] (
        .PACKAGE_PIN({ft_oe_n, ft_rd_n, ft_wr_n, ft_siwu_n}), .INPUT_CLK(link_clk), .OUTPUT_CLK(link_clk),
        .D_OUT_0({oe, rd, wr, siwu})
    );
    SB_IO #(.PIN_TYPE(REGISTERED_BOTH)) data_pads[7:0] (
        .PACKAGE_PIN(ft_data), .INPUT_CLK(link_clk), .OUTPUT_CLK(link_clk),
        .OUTPUT_ENABLE(drive), .D_OUT_0(data_out), .D_IN_0(data_in)
    );
    /* verilator lint_on PINMISSING */
    /* verilator lint_on ASSIGNIN */

    ft232h_link link (
        .link_clk(link_clk), .rxf(!rxf_n), .txe(!txe_n), .data_in(data_in), .data_out(data_out),
        .drive(drive), .oe(oe), .rd(rd), .wr(wr), .siwu(siwu), .clk(clk), .credit(credit),
        .rx_data(rx_data), .rx_valid(rx_valid), .rx_ready(rx_ready),
        .tx_data(tx_data), .tx_valid(tx_valid), .tx_ready(tx_ready)
    );

    shell #(.ADDR_BITS(`ADDR_BITS)) shell (
        .clk(clk), .rst(rst), .build(`BUILD), .credit(credit), .memory_bits(`ADDR_BITS), .active(active),
        .rx_data(rx_data), .rx_valid(rx_valid), .rx_ready(rx_ready),
        .tx_data(tx_data), .tx_last(unused_last), .tx_valid(tx_valid), .tx_ready(tx_ready)
    );
endmodule
`default_nettype wire
