// The two ends of a stream under test. Byte n of it is a scramble of n.

// tb_chance is high at random, at a rate that drifts from always to seldom, so
// that a buffer both fills and empties.
module tb_chance (input wire clk, output reg high = 0);
    reg [2:0] rate = 0;
    always @(posedge clk) begin
        if ($urandom % 700 == 0) rate <= $urandom;
        high <= $urandom % (rate[2] ? 1 : 2 << 2 * rate[1]) == 0;
    end
endmodule

module tb_source (input wire clk, input wire enable, output wire [7:0] data, output reg valid = 0, input wire ready, output reg [31:0] count = 0);
    wire offer;
    tb_chance chance (clk, offer);
    assign data = count * 32'h9e3779b1 >> 24;
    always @(posedge clk) begin
        if (valid && ready) count <= count + 1;
        if (!valid || ready) valid <= offer && enable;
    end
endmodule

module tb_sink (input wire clk, input wire [7:0] data, input wire valid, output wire ready, output reg [31:0] count = 0);
    wire [7:0] want = count * 32'h9e3779b1 >> 24;
    reg stalled = 0;
    tb_chance chance (clk, ready);
    always @(posedge clk) begin
        if (stalled && !valid) $fatal(1, "%m: byte %0d was withdrawn", count);
        if (valid && data != want) $fatal(1, "%m: byte %0d is %h, not %h", count, data, want);
        if (valid && ready) count <= count + 1;
        stalled <= valid && !ready;
    end
endmodule

// tb_clock has no fixed relation to any other.
module tb_clock (input wire clk, output reg out = 0);
    reg [1:0] pace = 0;
    always @(posedge clk) begin
        if ($urandom % 3000 == 0) pace <= $urandom % 3;
        if ($urandom % (1 + pace) == 0) out <= !out;
    end
endmodule

module tb_reset (input wire clk, output reg rst = 1);
    always @(posedge clk) rst <= 0;
endmodule

// tb_core_host plays the shell to a core, stalling both sides. In each round the
// bench prepares its data at plan, and then supplies byte fed and the right byte got.
module tb_core_host #(parameter ROUNDS = 1) (
    input wire clk, output wire rst, output reg plan = 0, output reg [31:0] round = 0, output wire done,
    input wire [95:0] wanted_params, input wire [31:0] feed_size, input wire [31:0] want_size,
    output reg [31:0] fed = 0, output reg [31:0] got = 0, input wire [7:0] want,
    output reg [95:0] params = 0, output reg start = 0, input wire idle,
    output reg s_valid = 0, input wire s_ready, input wire [7:0] m_data, input wire m_valid, output wire m_ready
);
    wire offer, accept;
    reg running = 0, planned = 0, stalled = 0;
    reg [9:0] pause = 0;  // long enough to back results up to the input
    tb_reset reset (clk, rst);
    tb_chance in (clk, offer), out (clk, accept);
    assign m_ready = accept && pause == 0;
    assign done = round == ROUNDS;
    always @(posedge clk) if (!rst) begin
        plan  <= !done && !running && !planned && !plan;
        start <= planned && idle && !start;
        pause <= pause != 0 ? pause - 1 : $urandom % 1500 == 0 ? $urandom : 0;
        if (plan) planned <= 1;
        if (planned && idle) params <= wanted_params;
        if (start) {planned, running, fed, got} <= {2'b01, 64'd0};
        if (s_valid && s_ready) fed <= fed + 1;
        if (!s_valid || s_ready) s_valid <= running && offer && fed + s_valid < feed_size;
        if (stalled && !m_valid) $fatal(1, "%m: round %0d: byte %0d was withdrawn", round, got);
        if (m_valid && (got >= want_size || m_data != want)) $fatal(1, "%m: round %0d: byte %0d is %h, not %h", round, got, m_data, want);
        if (m_valid && m_ready) got <= got + 1;
        stalled <= m_valid && !m_ready;
        if (running && fed == feed_size && got == want_size) {running, round} <= {1'b0, round + 32'd1};
    end
endmodule
