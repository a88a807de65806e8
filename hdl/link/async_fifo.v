// async_fifo: a block RAM between two unrelated clocks. Only Gray-coded pointers
// cross, each from a register and through two more.
// A word may be pushed if room was high in this clock or one of the LATE before.
// The other side is valid/ready. It has no reset, since either clock may be
// absent: it is empty when the FPGA is configured.
// Bench: async_fifo_tb.v. The proof is below.
`default_nettype none
module async_fifo #(
    parameter WIDTH     = 8,
    parameter ADDR_BITS = 9,  // it holds at least 2^ADDR_BITS - LATE - 1 words
    parameter LATE      = 0
) (
    input  wire             s_clk,
    output reg              room = 0,
    input  wire             push,
    input  wire [WIDTH-1:0] s_data,

    input  wire             m_clk,
    output reg  [WIDTH-1:0] m_data,
    output reg              m_valid = 0,
    input  wire             m_ready
);
    localparam DEPTH = 1 << ADDR_BITS;
    localparam [ADDR_BITS:0] LIMIT = DEPTH - LATE - 1;

    (* no_rw_check *) reg [WIDTH-1:0] words[0:DEPTH-1];

    // The pointers have one more bit than an address, to tell full from empty.
    reg [ADDR_BITS:0] head = 0, head_gray = 0, tail = 0, tail_gray = 0, head_seen = 0;
    (* ASYNC_REG = "TRUE" *) reg [ADDR_BITS:0] head_sync1 = 0, head_sync2 = 0, tail_sync1 = 0, tail_sync2 = 0;

    function [ADDR_BITS:0] gray(input [ADDR_BITS:0] n);
        gray = n ^ n >> 1;
    endfunction

    function [ADDR_BITS:0] binary(input [ADDR_BITS:0] code);
        integer shift;
        begin
            binary = code;
            for (shift = 1; shift <= ADDR_BITS; shift = 2 * shift) binary = binary ^ binary >> shift;
        end
    endfunction

    always @(posedge s_clk) begin
        head_sync1 <= head_gray;
        head_sync2 <= head_sync1;
        head_seen  <= binary(head_sync2);
        room       <= tail - head_seen < LIMIT;
        if (push) begin
            words[tail[ADDR_BITS-1:0]] <= s_data;
            tail      <= tail + 1'b1;
            tail_gray <= gray(tail + 1'b1);
        end
    end

    wire free  = !m_valid || m_ready;
    wire fetch = free && head_gray != tail_sync2;

    always @(posedge m_clk) begin
        tail_sync1 <= tail_gray;
        tail_sync2 <= tail_sync1;
        if (free) m_valid <= fetch;
        if (fetch) begin
            m_data    <= words[head[ADDR_BITS-1:0]];
            head      <= head + 1'b1;
            head_gray <= gray(head + 1'b1);
        end
    end

`ifdef FORMAL
    // The clocks are free inputs. The logic never looks at a word, so it is
    // enough to push their numbers, with a WIDTH of ADDR_BITS + 1.
    reg  [ADDR_BITS:0] popped = 0, head_before = 0, tail_before = 0;
    reg  [LATE:0]      earlier = 0;
    reg                stalled = 0;
    wire [LATE:0]      had_room = earlier << 1 | room;
    wire [ADDR_BITS:0] head_change = head_gray ^ head_before, tail_change = tail_gray ^ tail_before;

    always @(posedge s_clk) {earlier, tail_before} <= {had_room, tail_gray};
    always @(posedge m_clk) begin
        popped      <= popped + (m_valid && m_ready);
        stalled     <= !free;
        head_before <= head_gray;
    end

    // How far a pointer is ahead of the one that lags most.
    function [ADDR_BITS:0] lead(input [ADDR_BITS:0] pointer);
        lead = pointer - head_seen;
    endfunction

    integer k;
    always @* begin
        assume (s_data == tail && (!push || had_room != 0));
        assert (head_gray == gray(head) && tail_gray == gray(tail));
        assert ((head_change & head_change - 1'b1) == 0 && (tail_change & tail_change - 1'b1) == 0);
        assert (lead(binary(head_sync2)) <= lead(binary(head_sync1)) && lead(binary(head_sync1)) <= lead(head));
        assert (lead(head) <= lead(binary(tail_sync2)) && lead(binary(tail_sync2)) <= lead(binary(tail_sync1)));
        assert (lead(binary(tail_sync1)) <= lead(tail) && lead(tail) + push <= DEPTH);
        for (k = 0; k <= LATE; k = k + 1)
            if (had_room[k]) assert (lead(tail) <= LIMIT + k);
        for (k = 0; k < 2 * DEPTH; k = k + 1)
            if (lead(head) <= lead(k) && lead(k) < lead(tail)) assert (words[k%DEPTH] == k);
        assert (head == popped + m_valid && (m_valid ? m_data == popped : !stalled));
    end
`endif
endmodule
`default_nettype wire
