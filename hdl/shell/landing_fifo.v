// landing_fifo: a few registers in which the words of a pipeline land, so that
// the pipeline itself never has to stall. It passes a word a clock.
// A word may be pushed if room was high in this clock or one of the LATE before.
// The other side is valid/ready. All outputs come from registers.
// Bench: landing_fifo_tb.v. The proof is below.
`default_nettype none
module landing_fifo #(
    parameter WIDTH = 8,
    parameter LATE  = 0   // the latency of the pipeline
) (
    input  wire             clk,
    input  wire             rst,
    output wire             room,
    input  wire             push,
    input  wire [WIDTH-1:0] s_data,
    output wire [WIDTH-1:0] m_data,
    output wire             m_valid,
    input  wire             m_ready
);
    localparam DEPTH = LATE + 2;

    reg [DEPTH*WIDTH-1:0] words;  // the oldest lowest
    reg [DEPTH-1:0]       full;   // ones from bit 0 up

    assign room    = !full[1];
    assign m_data  = words[WIDTH-1:0];
    assign m_valid = full[0];

    wire                   pop     = m_valid && m_ready;
    wire [DEPTH-1:0]       kept    = full >> 1;
    wire [DEPTH*WIDTH-1:0] shifted = words >> WIDTH;

    // An empty place takes s_data whether it is pushed or not.
    integer i;
    always @(posedge clk) begin
        if (push || pop)
            for (i = 0; i < DEPTH; i = i + 1)
                if (pop || !full[i]) words[i*WIDTH+:WIDTH] <= kept[i] ? shifted[i*WIDTH+:WIDTH] : s_data;
        if (rst) full <= 0;
        else if (push && !pop) full <= {full[DEPTH-2:0], 1'b1};
        else if (pop && !push) full <= kept;
    end

`ifdef FORMAL
    // The logic never looks at a word, so it is enough to push their numbers.
    reg  [WIDTH-1:0] pushed = 0, popped = 0;
    reg  [LATE:0]    earlier = 0;
    reg              was_reset = 0, stalled = 0;
    wire [LATE:0]    had_room = earlier << 1 | room;
    wire [WIDTH-1:0] level = pushed - popped;

    always @(posedge clk) begin
        was_reset <= was_reset || rst;
        earlier   <= rst ? 0 : had_room;
        pushed    <= rst ? 0 : pushed + push;
        popped    <= rst ? 0 : popped + pop;
        stalled   <= !rst && m_valid && !m_ready;
    end

    integer k;
    always @* begin
        assume (s_data == pushed && (!push || had_room != 0));
        if (was_reset) begin
            assert (level <= DEPTH && !(push && full[DEPTH-1]));
            assert (m_valid || !stalled);
            for (k = 0; k < DEPTH; k = k + 1) begin
                assert (full[k] == (k < level));
                if (full[k]) assert (words[k*WIDTH+:WIDTH] == popped + k[WIDTH-1:0]);
            end
            for (k = 0; k <= LATE; k = k + 1)
                if (had_room[k]) assert (level <= k + 1);
        end
    end
`endif
endmodule
`default_nettype wire
