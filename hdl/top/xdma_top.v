// xdma_top: a shell on each of one or two channels of Xilinx's XDMA, which
// xdma.tcl generates as xdma_0. The build defines the macros.
// It is linted against the ports of that module, but was never built or run.
`default_nettype none
module xdma_top (
    input  wire       pcie_clk_p,
    input  wire       pcie_clk_n,
    input  wire       pcie_rst_n,
    output wire       pcie_clkreq_n,
    input  wire [3:0] pcie_rx_p,
    input  wire [3:0] pcie_rx_n,
    output wire [3:0] pcie_tx_p,
    output wire [3:0] pcie_tx_n,
    output wire       active  // for an LED
);
    localparam N = `CHANNELS;

    wire [128*N-1:0] h2c_tdata, c2h_tdata;
    wire [16*N-1:0]  h2c_tkeep, c2h_tkeep;
    wire [N-1:0]     h2c_tvalid, h2c_tready, c2h_tlast, c2h_tvalid, c2h_tready, actives;
    wire             pcie_clk, clk, rst_n;

    assign pcie_clkreq_n = 0;
    assign active        = |actives;

    /* verilator lint_off PINMISSING */
    IBUFDS_GTE2 clk_pad (.I(pcie_clk_p), .IB(pcie_clk_n), .CEB(1'b0), .O(pcie_clk));

    xdma_0 xdma (
        .m_axis_h2c_tdata_0(h2c_tdata[0+:128]), .m_axis_h2c_tkeep_0(h2c_tkeep[0+:16]),
        .m_axis_h2c_tvalid_0(h2c_tvalid[0]), .m_axis_h2c_tready_0(h2c_tready[0]),
        .s_axis_c2h_tdata_0(c2h_tdata[0+:128]), .s_axis_c2h_tkeep_0(c2h_tkeep[0+:16]), .s_axis_c2h_tlast_0(c2h_tlast[0]),
        .s_axis_c2h_tvalid_0(c2h_tvalid[0]), .s_axis_c2h_tready_0(c2h_tready[0]),
`ifdef SECOND_CHANNEL
        .m_axis_h2c_tdata_1(h2c_tdata[128+:128]), .m_axis_h2c_tkeep_1(h2c_tkeep[16+:16]),
        .m_axis_h2c_tvalid_1(h2c_tvalid[1]), .m_axis_h2c_tready_1(h2c_tready[1]),
        .s_axis_c2h_tdata_1(c2h_tdata[128+:128]), .s_axis_c2h_tkeep_1(c2h_tkeep[16+:16]), .s_axis_c2h_tlast_1(c2h_tlast[1]),
        .s_axis_c2h_tvalid_1(c2h_tvalid[1]), .s_axis_c2h_tready_1(c2h_tready[1]),
`endif
        .sys_clk(pcie_clk), .sys_rst_n(pcie_rst_n), .axi_aclk(clk), .axi_aresetn(rst_n), .usr_irq_req(1'b0),
        .pci_exp_rxp(pcie_rx_p), .pci_exp_rxn(pcie_rx_n), .pci_exp_txp(pcie_tx_p), .pci_exp_txn(pcie_tx_n)
    );
    /* verilator lint_on PINMISSING */

    genvar i;
    generate
        for (i = 0; i < N; i = i + 1) begin : channel
            wire [15:0] credit;
            wire [7:0]  rx_data, tx_data;
            wire        rx_valid, rx_ready, tx_last, tx_valid, tx_ready;

            axis_link link (
                .clk(clk), .rst(!rst_n), .credit(credit),
                .h2c_tdata(h2c_tdata[128*i+:128]), .h2c_tkeep(h2c_tkeep[16*i+:16]),
                .h2c_tvalid(h2c_tvalid[i]), .h2c_tready(h2c_tready[i]),
                .c2h_tdata(c2h_tdata[128*i+:128]), .c2h_tkeep(c2h_tkeep[16*i+:16]), .c2h_tlast(c2h_tlast[i]),
                .c2h_tvalid(c2h_tvalid[i]), .c2h_tready(c2h_tready[i]),
                .rx_data(rx_data), .rx_valid(rx_valid), .rx_ready(rx_ready),
                .tx_data(tx_data), .tx_last(tx_last), .tx_valid(tx_valid), .tx_ready(tx_ready)
            );

            shell #(.ADDR_BITS(`ADDR_BITS)) shell (
                .clk(clk), .rst(!rst_n), .build(`BUILD), .credit(credit), .memory_bits(`ADDR_BITS), .active(actives[i]),
                .rx_data(rx_data), .rx_valid(rx_valid), .rx_ready(rx_ready),
                .tx_data(tx_data), .tx_last(tx_last), .tx_valid(tx_valid), .tx_ready(tx_ready)
            );
        end
    endgenerate
endmodule
`default_nettype wire
