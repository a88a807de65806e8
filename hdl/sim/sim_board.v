// sim_board: a shell with the pins of every link, of which `link` picks one.
// So one Verilator model serves all images of a core. The front ends share the
// shell's clock here; their benches give them unrelated ones.
`default_nettype none
module sim_board (
    input  wire         clk,
    input  wire         rst,
    // These four are constant.
    input  wire [1:0]   link,
    input  wire [223:0] build,
    input  wire [7:0]   memory_bits,
    input  wire [15:0]  clocks_per_bit,
    output wire         active,

    input  wire [7:0]   ft_data_in,
    output reg  [7:0]   ft_data_out,
    output reg          ft_drive,
    input  wire         ft_rxf_n,
    input  wire         ft_txe_n,
    output reg          ft_oe_n,
    output reg          ft_rd_n,
    output reg          ft_wr_n,
    output reg          ft_siwu_n,

    input  wire         uart_rx,
    output wire         uart_tx,

    input  wire [127:0] h2c_tdata,
    input  wire [15:0]  h2c_tkeep,
    input  wire         h2c_tvalid,
    output wire         h2c_tready,
    output wire [127:0] c2h_tdata,
    output wire [15:0]  c2h_tkeep,
    output wire         c2h_tlast,
    output wire         c2h_tvalid
);
    localparam [1:0] FIFO = 0, UART = 1, AXIS = 2;

    // Logic that hangs on an input is evaluated at both edges, so none does.
    reg [1:0] chosen;
    reg [7:0] data_in;
    reg       rxf, txe;

    wire [15:0] fifo_credit, uart_credit, axis_credit;
    wire [7:0]  fifo_data, uart_data, axis_data, tx_data, data_out;
    wire        fifo_valid, uart_valid, axis_valid, fifo_ready, uart_ready, axis_ready;
    wire        rx_ready, tx_last, tx_valid, drive, oe, rd, wr, siwu;

    always @(posedge clk) begin
        chosen      <= link;
        data_in     <= ft_data_in;
        rxf         <= !ft_rxf_n;
        txe         <= !ft_txe_n;
        ft_data_out <= data_out;
        ft_drive    <= drive;
        ft_oe_n     <= !oe;
        ft_rd_n     <= !rd;
        ft_wr_n     <= !wr;
        ft_siwu_n   <= !siwu;
    end

    ft232h_link fifo (
        .link_clk(clk), .rxf(rxf), .txe(txe), .data_in(data_in), .data_out(data_out),
        .drive(drive), .oe(oe), .rd(rd), .wr(wr), .siwu(siwu), .clk(clk), .credit(fifo_credit),
        .rx_data(fifo_data), .rx_valid(fifo_valid), .rx_ready(rx_ready),
        .tx_data(tx_data), .tx_valid(tx_valid && chosen == FIFO), .tx_ready(fifo_ready)
    );

    uart_link uart (
        .clk(clk), .rst(rst), .clocks_per_bit(clocks_per_bit), .uart_rx(uart_rx), .uart_tx(uart_tx), .credit(uart_credit),
        .rx_data(uart_data), .rx_valid(uart_valid), .rx_ready(rx_ready),
        .tx_data(tx_data), .tx_valid(tx_valid && chosen == UART), .tx_ready(uart_ready)
    );

    axis_link axis (
        .clk(clk), .rst(rst), .credit(axis_credit),
        .h2c_tdata(h2c_tdata), .h2c_tkeep(h2c_tkeep), .h2c_tvalid(h2c_tvalid), .h2c_tready(h2c_tready),
        .c2h_tdata(c2h_tdata), .c2h_tkeep(c2h_tkeep), .c2h_tlast(c2h_tlast), .c2h_tvalid(c2h_tvalid), .c2h_tready(1'b1),
        .rx_data(axis_data), .rx_valid(axis_valid), .rx_ready(rx_ready),
        .tx_data(tx_data), .tx_last(tx_last), .tx_valid(tx_valid && chosen == AXIS), .tx_ready(axis_ready)
    );

    // The host keeps within the memory that the shell reports.
    shell #(.ADDR_BITS(16)) shell (
        .clk(clk), .rst(rst), .build(build), .memory_bits(memory_bits), .active(active),
        .credit(chosen == FIFO ? fifo_credit : chosen == UART ? uart_credit : axis_credit),
        .rx_data(chosen == FIFO ? fifo_data : chosen == UART ? uart_data : axis_data),
        .rx_valid(fifo_valid || uart_valid || axis_valid), .rx_ready(rx_ready),
        .tx_data(tx_data), .tx_last(tx_last), .tx_valid(tx_valid),
        .tx_ready(chosen == FIFO ? fifo_ready : chosen == UART ? uart_ready : axis_ready)
    );
endmodule
`default_nettype wire
