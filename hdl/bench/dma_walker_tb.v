// Queues random walks, some after a spoilt attempt, and follows them with nested counters.
module dma_walker_tb (input wire clk, output wire done);
    reg  [255:0] walks[0:31];
    reg  [7:0]   queued = 0, followed = 0;
    reg  [5:0]   index = 32;
    reg  [31:0]  total = 0;
    reg  [15:0]  position[0:3], want;
    reg  [95:0]  want_params = 0;
    reg          fresh = 1, allowed = 0, commit = 0;
    wire [255:0] next = walks[queued[4:0]], walk = walks[followed[4:0]];
    wire [95:0]  params;
    wire [15:0]  addr;
    wire [7:0]   finished;
    wire         rst, writes, steps, may_start, start, valid, last;
    wire         write = writes && index < 32;

    tb_reset reset (clk, rst);
    tb_chance writer (clk, writes), stepper (clk, steps), starter (clk, may_start);
    dma_walker #(.ADDR_BITS(16)) dut (
        .*, .write_index(index[4:0]), .write_data(next[8*index[4:0]+:8]), .step(valid && steps)
    );

    integer i, d;
    always @(posedge clk) begin
        commit <= 0;
        if (commit) queued <= queued + 1;
        else if (index == 32 && 8'(queued - finished) < 16) begin
            for (i = 0; i < 8; i = i + 1) walks[queued[4:0]][32*i+:32] <= i < 4 ? $urandom : $urandom << 16 | $urandom % 3;
            index <= 0;
        end else if (write) begin
            index  <= index + 1;
            commit <= index == 31 && $urandom % 4 != 0;
        end

        if (may_start) allowed = 1;
        if (start != (valid && fresh && walk[0]) || start && !allowed) $fatal(1, "%m: a start is out of place");
        if (valid) begin
            if (fresh) begin
                for (d = 0; d < 4; d = d + 1) position[d] = 0;
                want = walk[112+:16];
                if (walk[0]) want_params = walk[16+:96];
                fresh = 0;
            end
            d = 0;
            while (d < 4 && position[d] == walk[128+32*d+:16]) d = d + 1;
            if (addr != want || last != (d == 4) || params != want_params || finished != followed)
                $fatal(1, "%m: walk %0d is at %h, not %h", total, addr, want);
            if (steps && last) begin
                {fresh, allowed} = 2'b10;
                followed <= followed + 1;
                total    <= total + 1;
            end else if (steps) begin
                for (i = 0; i < 4; i = i + 1) position[i] = i < d ? 0 : position[i] + (i == d);
                want = want + walk[144+32*d+:16];
            end
        end
    end
    assign done = total > 300;
endmodule
