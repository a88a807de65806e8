// Sends a stream between two wandering clocks, and sees the FIFO both full and empty.
module async_fifo_tb (input wire clk, output wire done);
    wire [31:0] count;
    wire [7:0]  in, out;
    wire        s_clk, m_clk, in_valid, room, out_valid, out_ready;
    reg  [8:0]  late = 0;
    reg  [31:0] fulls = 0, empties = 0;

    tb_clock s_clock (clk, s_clk), m_clock (clk, m_clk);
    tb_source source (s_clk, 1'b1, in, in_valid, room, );
    async_fifo #(.ADDR_BITS(4), .LATE(1)) dut (
        .s_clk(s_clk), .room(room), .push(late[8]), .s_data(late[7:0]),
        .m_clk(m_clk), .m_data(out), .m_valid(out_valid), .m_ready(out_ready)
    );
    tb_sink sink (m_clk, out, out_valid, out_ready, count);

    always @(posedge s_clk) {late, fulls} <= {in_valid && room, in, fulls + (room ? 32'd0 : 32'd1)};
    always @(posedge m_clk) if (!out_valid) empties <= empties + 1;
    assign done = count > 5000 && fulls > 100 && empties > 100;
endmodule
