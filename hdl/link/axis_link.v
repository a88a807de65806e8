// axis_link: byte streams over one channel of XDMA, as 128-bit AXI-Stream.
// From the host, any beat may be partial, with its bytes packed low, and packets
// mean nothing. To the host, tx_last ends a packet, and only its last beat is
// partial. Bench: axis_link_tb.v.
`default_nettype none
module axis_link (
    input  wire         clk,
    input  wire         rst,
    input  wire [127:0] h2c_tdata,
    input  wire [15:0]  h2c_tkeep,
    input  wire         h2c_tvalid,
    output wire         h2c_tready,
    output reg  [127:0] c2h_tdata,
    output reg  [15:0]  c2h_tkeep,
    output reg          c2h_tlast,
    output reg          c2h_tvalid,
    input  wire         c2h_tready,

    output wire [15:0]  credit,
    output wire [7:0]   rx_data,
    output wire         rx_valid,
    input  wire         rx_ready,
    input  wire [7:0]   tx_data,
    input  wire         tx_last,
    input  wire         tx_valid,
    output wire         tx_ready
);
    // XDMA holds back what does not fit, so this only covers its latency.
    assign credit = 16'd32768;

    reg [127:0] beat;
    reg [15:0]  kept;

    assign rx_data    = beat[7:0];
    assign rx_valid   = kept[0];
    assign h2c_tready = !kept[0] || !kept[1] && rx_ready;

    always @(posedge clk) begin
        if (h2c_tready && h2c_tvalid) begin
            beat <= h2c_tdata;
            kept <= h2c_tkeep;
        end else if (rx_valid && rx_ready) begin
            beat <= beat >> 8;
            kept <= kept >> 1;
        end
        if (rst) kept <= 0;
    end

    reg [3:0] filled;

    assign tx_ready = !c2h_tvalid || c2h_tready;

    always @(posedge clk) begin
        if (c2h_tready) c2h_tvalid <= 0;
        if (tx_valid && tx_ready) begin
            c2h_tdata[8*filled+:8] <= tx_data;
            c2h_tkeep  <= filled == 0 ? 16'd1 : {c2h_tkeep[14:0], 1'b1};
            c2h_tlast  <= tx_last;
            c2h_tvalid <= tx_last || filled == 15;
            filled     <= tx_last ? 4'd0 : filled + 1'b1;
        end
        if (rst) {c2h_tvalid, filled} <= 0;
    end
endmodule
`default_nettype wire
