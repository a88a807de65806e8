// NAME_core: one row of a 3x3 blur. Word 0 of params is what to add.
//
// After a start it takes columns of three samples, each from top to bottom. From the
// third column on, it answers each with one byte.
// A byte moves when valid and ready are both high. Matches NAME.c bit for bit.
`default_nettype none
module NAME_core (
    input  wire        clk,
    input  wire        rst,
    input  wire [95:0] params,
    input  wire        start,
    output wire        idle,
    output wire        busy,
    input  wire [7:0]  s_data,
    input  wire        s_last,
    input  wire        s_valid,
    output wire        s_ready,
    output reg  [7:0]  m_data,
    output reg         m_valid,
    input  wire        m_ready
);
    wire unused = &{1'b0, s_last, params[95:8]};

    reg [1:0] row, columns;         // columns counts up to the first whole window
    reg [9:0] left, middle, right;  // the weighted sums of the last three columns
    reg       complete;

    // Everything waits while a result cannot leave.
    assign s_ready = !m_valid || m_ready;
    assign idle    = !complete;
    assign busy    = s_valid && s_ready;

    wire [11:0] sum    = {2'd0, left} + {1'd0, middle, 1'd0} + {2'd0, right} + 12'd8;
    wire [8:0]  lifted = {1'b0, sum[11:4]} + {1'b0, params[7:0]};
    wire        unused_fraction = &{1'b0, sum[3:0]};

    always @(posedge clk) begin
        if (s_ready) begin
            complete <= s_valid && row == 2 && columns == 2;
            m_valid  <= complete;
            m_data   <= lifted[8] ? 8'd255 : lifted[7:0];
        end
        if (s_valid && s_ready) begin
            row <= row == 2 ? 2'd0 : row + 2'd1;
            if (row == 0) {left, middle, right} <= {middle, right, 2'd0, s_data};
            if (row == 1) right <= right + {1'd0, s_data, 1'd0};
            if (row == 2) right <= right + {2'd0, s_data};
            if (row == 2 && columns != 2) columns <= columns + 2'd1;
        end
        if (start) {row, columns} <= 0;
        if (rst) {complete, m_valid} <= 0;
    end
endmodule
