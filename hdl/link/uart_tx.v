// uart_tx: sends 8N1 bytes, with no gap between them. Bench: uart_link_tb.v.
`default_nettype none
module uart_tx (
    input  wire        clk,
    input  wire        rst,
    input  wire [15:0] clocks_per_bit,  // constant
    input  wire [7:0]  s_data,
    input  wire        s_valid,
    output wire        s_ready,
    output wire        line
);
    reg [15:0] timer;
    reg [3:0]  left;          // bits after the one on the line
    reg [8:0]  inverted = 0;  // so that the line is high from configuration on

    assign line    = !inverted[0];
    assign s_ready = timer == 1 && left == 0;

    always @(posedge clk)
        if (rst) {timer, left, inverted} <= {16'd1, 4'd0, 9'd0};
        else if (timer != 1) timer <= timer - 1'b1;
        else if (left != 0) {timer, left, inverted} <= {clocks_per_bit, left - 1'b1, inverted >> 1};
        else if (s_valid) {timer, left, inverted} <= {clocks_per_bit, 4'd9, ~s_data, 1'b1};
endmodule
`default_nettype wire
