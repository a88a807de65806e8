// uart_rx: receives 8N1 bytes, sampling the middle of each bit. valid lasts one
// clock. A byte with no stop bit is dropped. Bench: uart_link_tb.v.
`default_nettype none
module uart_rx (
    input  wire        clk,
    input  wire        rst,
    input  wire [15:0] clocks_per_bit,  // constant; at least 4
    input  wire        line,            // asynchronous
    output reg  [7:0]  data,
    output reg         valid
);
    (* ASYNC_REG = "TRUE" *) reg [1:0] sync;
    reg [15:0] timer;
    reg [3:0]  left;  // bits, with the start and the stop

    wire level = sync[1];

    always @(posedge clk) begin
        sync  <= {sync[0], line};
        valid <= 0;
        if (left == 0) begin
            // The edge is on average half a clock old when it is seen.
            timer <= (clocks_per_bit - 1'b1) >> 1;
            if (!level) left <= 10;
        end else if (timer != 1) timer <= timer - 1'b1;
        else begin
            timer <= clocks_per_bit;
            left  <= left == 10 && level ? 4'd0 : left - 1'b1;
            if (left == 1) valid <= level;
            else data <= {level, data[7:1]};
        end
        if (rst) {sync, left, valid} <= {2'b11, 4'd0, 1'b0};
    end
endmodule
`default_nettype wire
