// The ports that the iCE40 top levels use of the chip's primitives, for lint.
module SB_PLL40_CORE #(parameter FEEDBACK_PATH = "", DIVR = 0, DIVF = 0, DIVQ = 0, FILTER_RANGE = 0) (
    input REFERENCECLK, RESETB, BYPASS, output PLLOUTGLOBAL, LOCK
);
endmodule

module SB_PLL40_PAD #(parameter FEEDBACK_PATH = "", DIVR = 0, DIVF = 0, DIVQ = 0, FILTER_RANGE = 0) (
    input PACKAGEPIN, RESETB, BYPASS, output PLLOUTGLOBAL, LOCK
);
endmodule

module SB_GB_IO #(parameter PIN_TYPE = 0) (input PACKAGE_PIN, output GLOBAL_BUFFER_OUTPUT);
endmodule

module SB_IO #(parameter PIN_TYPE = 0, PULLUP = 0) (
    inout PACKAGE_PIN, input INPUT_CLK, OUTPUT_CLK, OUTPUT_ENABLE, D_OUT_0, output D_IN_0
);
endmodule

// The ports that xdma_top uses of what Vivado supplies, for lint.
module IBUFDS_GTE2 (input I, IB, CEB, output O);
endmodule

module xdma_0 (
    input          sys_clk, sys_rst_n, usr_irq_req,
    output         axi_aclk, axi_aresetn,
    input  [3:0]   pci_exp_rxp, pci_exp_rxn,
    output [3:0]   pci_exp_txp, pci_exp_txn,
    output [127:0] m_axis_h2c_tdata_0, m_axis_h2c_tdata_1,
    output [15:0]  m_axis_h2c_tkeep_0, m_axis_h2c_tkeep_1,
    output         m_axis_h2c_tvalid_0, m_axis_h2c_tvalid_1, s_axis_c2h_tready_0, s_axis_c2h_tready_1,
    input          m_axis_h2c_tready_0, m_axis_h2c_tready_1,
    input  [127:0] s_axis_c2h_tdata_0, s_axis_c2h_tdata_1,
    input  [15:0]  s_axis_c2h_tkeep_0, s_axis_c2h_tkeep_1,
    input          s_axis_c2h_tlast_0, s_axis_c2h_tlast_1, s_axis_c2h_tvalid_0, s_axis_c2h_tvalid_1
);
endmodule
