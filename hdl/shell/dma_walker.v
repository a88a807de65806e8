// dma_walker: a queue of 16 walks, and the addresses that they visit, one a clock.
// docs/fpga.md gives the 32 bytes of a walk. They are written to the next free
// place, any number of times, and commit then queues them. Whoever writes
// makes sure, from finished, that a place is free. Bench: dma_walker_tb.v.
`default_nettype none
module dma_walker #(
    parameter ADDR_BITS = 13
) (
    input  wire                 clk,
    input  wire                 rst,
    input  wire                 write,
    input  wire [4:0]           write_index,
    input  wire [7:0]           write_data,
    input  wire                 commit,
    output reg  [7:0]           finished,   // walks, modulo 256

    input  wire                 may_start,  // looked at no sooner than two clocks after a step
    output reg                  start,
    output reg  [95:0]          params,

    output reg                  valid,
    output reg  [ADDR_BITS-1:0] addr,
    output wire                 last,
    input  wire                 step        // takes addr; only while valid
);
    localparam DIMS = 4;
    localparam PARAMS_AT = 2, ADDR_AT = 14, DIMS_AT = 16;
    localparam [2:0] EMPTY = 0, FLAG = 1, LOAD = 2, ENTER = 3, WALK = 4;

    (* no_rw_check *) reg [7:0] queue[0:511];

    reg [2:0] state;
    reg [4:0] queued;
    reg [4:0] index;    // of the byte being read; fetched is the one before
    reg [7:0] fetched;
    reg       starts;

    /* verilator lint_off UNUSEDSIGNAL */
    reg [15:0]        first;  // it and the jumps may be wider than an address
    reg [32*DIMS-1:0] dims;   // {jump, count less one} for each
    /* verilator lint_on UNUSEDSIGNAL */
    reg [16*DIMS-1:0] taken;  // in each dimension, the present position included
    reg [DIMS-1:0]    at_end;

    assign last = &at_end;

    // Dimension d moves, by stepping or by starting over, if all within are at their ends.
    wire [DIMS-1:0] moves = {&at_end[2:0], &at_end[1:0], at_end[0], 1'b1};

    integer i;
    always @(posedge clk) begin
        fetched <= queue[{finished[3:0], index}];
        if (write) queue[{queued[3:0], write_index}] <= write_data;
        if (commit) queued <= queued + 1'b1;
        start <= 0;

        case (state)
            EMPTY: if (queued != finished[4:0]) state <= FLAG;
            FLAG: if (!fetched[0] || may_start) begin
                starts <= fetched[0];
                index  <= 1;
                state  <= LOAD;
            end
            LOAD: begin
                for (i = 0; i < 12; i = i + 1)
                    if (starts && index == after(PARAMS_AT + i)) params[8*i+:8] <= fetched;
                for (i = 0; i < 2; i = i + 1)
                    if (index == after(ADDR_AT + i)) first[8*i+:8] <= fetched;
                for (i = 0; i < 4 * DIMS; i = i + 1)
                    if (index == after(DIMS_AT + i)) dims[8*i+:8] <= fetched;
                if (index == 0) state <= ENTER;
                else index <= index + 1'b1;
            end
            ENTER: begin
                start <= starts;
                valid <= 1;
                state <= WALK;
            end
            default: if (step && last) begin
                finished <= finished + 1'b1;
                valid    <= 0;
                state    <= EMPTY;
            end
        endcase

        if (state == ENTER || step) begin
            addr <= !valid ? first[ADDR_BITS-1:0] : addr + (
                  !at_end[0] ? dims[16+:ADDR_BITS] : !at_end[1] ? dims[48+:ADDR_BITS]
                : !at_end[2] ? dims[80+:ADDR_BITS] : dims[112+:ADDR_BITS]);
            for (i = 0; i < DIMS; i = i + 1)
                if (!valid || moves[i]) begin
                    taken[16*i+:16] <= !valid || at_end[i] ? 16'd1 : taken[16*i+:16] + 1'b1;
                    at_end[i]       <= dims[32*i+:16] == (!valid || at_end[i] ? 16'd0 : taken[16*i+:16]);
                end
        end

        if (rst) begin
            state    <= EMPTY;
            queued   <= 0;
            finished <= 0;
            index    <= 0;
            valid    <= 0;
            start    <= 0;
        end
    end

    // The index while fetched holds byte n.
    /* verilator lint_off UNUSEDSIGNAL */
    function [4:0] after(input integer n);
        after = n[4:0] + 1'b1;
    endfunction
    /* verilator lint_on UNUSEDSIGNAL */
endmodule
`default_nettype wire
