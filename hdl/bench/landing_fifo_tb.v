// Sends a stream through a pipeline of two clocks that cannot stall.
module landing_fifo_tb (input wire clk, output wire done);
    wire [31:0] count;
    wire [7:0]  in, out;
    wire        rst, in_valid, room, out_valid, out_ready;
    reg  [8:0]  first = 0, second = 0;

    tb_reset reset (clk, rst);
    tb_source source (clk, !rst, in, in_valid, room, );
    always @(posedge clk) {second, first} <= {first, in_valid && room, in};
    landing_fifo #(.LATE(2)) dut (
        .clk(clk), .rst(rst), .room(room), .push(second[8]), .s_data(second[7:0]),
        .m_data(out), .m_valid(out_valid), .m_ready(out_ready)
    );
    tb_sink sink (clk, out, out_valid, out_ready, count);
    assign done = count > 10000;
endmodule
