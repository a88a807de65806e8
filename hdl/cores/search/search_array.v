// search_array: 33 elements, one for each dy, that each add up two absolute
// differences a clock.
//
// The block's pixels move down the array, an element a clock, while the window's are
// on buses for all. So element k meets row i of the block when row i + k of the
// window is on a bus. Its sum is complete k clocks after that of element 0, and the
// sums leave one a clock. It never stalls.
`default_nettype none
module search_array (
    input  wire        clk,
    input  wire        rst,
    // These three come a clock before the pixels that they describe.
    input  wire        top,     // row 0 of a pair of columns
    input  wire        counts,  // the row is part of the block
    input  wire        ends,    // the last row of a pass; the next clock must not count
    input  wire [47:0] buses,   // from search_window
    input  wire [15:0] pair,    // the block's pixels, in the order of a bus
    output reg  [15:0] cost,
    output reg  [5:0]  cost_row,
    output reg         cost_valid
);
    localparam ROWS = 33;

    // Bit k is its input, k + 1 clocks ago.
    reg [31:0]     tops;
    reg [ROWS:0]   counted;
    reg [ROWS+2:0] ended;
    // Bit k says that element k is past the last row of its own bus.
    reg [31:0]     lower;
    always @(posedge clk) begin
        tops    <= {tops[30:0], top};
        counted <= rst ? 0 : {counted[ROWS-1:0], counts};
        ended   <= rst ? {{ROWS{1'b1}}, 3'd0} : {ended[ROWS+1:0], ends};  // a reset empties the sums
        lower   <= lower & ~{tops[30:0], top} | {{15{tops[31]}}, 1'b0, {15{tops[15]}}, 1'b0};
    end

    wire [15:0] sums[0:ROWS-1];
    genvar k;
    generate
        for (k = 0; k < ROWS; k = k + 1) begin : element
            wire [15:0] inverse;  // of the block's pixels
            wire [15:0] window;
            if (k == 0) begin : first
                assign inverse = ~pair;
            end else begin : later
                reg [15:0] held;
                always @(posedge clk) held <= element[k-1].inverse;
                assign inverse = held;
            end
            if (k == ROWS - 1) begin : last
                assign window = buses[47:32];
            end else begin : earlier
                assign window = lower[k] ? buses[k/16*16+16+:16] : buses[k/16*16+:16];
            end

            // With d = w + ~n, |w - n| is d + 1 if that carries, and ~d if not.
            reg [8:0]  d0, d1, both;
            reg        carry;
            reg [15:0] sum;
            wire [7:0] a0 = d0[8] ? d0[7:0] : ~d0[7:0], a1 = d1[8] ? d1[7:0] : ~d1[7:0];
            always @(posedge clk) begin
                sum   <= ended[k+3] ? 16'd0 : sum + {7'd0, both} + {15'd0, carry};
                both  <= counted[k+1] ? {1'b0, a0} + {1'b0, a1} + {8'd0, d0[8]} : 9'd0;
                carry <= counted[k+1] && d1[8];
                d0    <= {1'b0, window[7:0]} + {1'b0, inverse[7:0]};
                d1    <= {1'b0, window[15:8]} + {1'b0, inverse[15:8]};
            end
            assign sums[k] = sum;
        end
    endgenerate

    reg [5:0] next;
    reg       leaving;
    always @(posedge clk) begin
        next       <= ended[2] || !leaving ? 6'd0 : next + 6'd1;
        leaving    <= !rst && (ended[2] || leaving && next != ROWS - 1);
        cost       <= sums[next];
        cost_row   <= next;
        cost_valid <= !rst && leaving;
    end
endmodule
