// search_best: keeps the least cost of a block, and sends it with its vector.
//
// Costs come for dx from -range up, and within that for rows 0 to 32, where row 0 is
// dy = -range. Among equals the zero vector wins, then the least dy, then the least
// dx. The costs cannot be stalled: a block's last pass must wait for sent.
`default_nettype none
module search_best (
    input  wire        clk,
    input  wire        rst,
    input  wire [4:0]  range,
    input  wire [15:0] cost,
    input  wire [5:0]  cost_row,
    input  wire        cost_valid,
    output reg  [7:0]  m_data,
    output reg         m_valid,
    input  wire        m_ready,
    output wire        sent  // the last byte of a result moves
);
    wire [5:0] middle = {1'b0, range}, span = {range, 1'b0};

    reg [5:0]  pass, key_pass, best_pass;
    reg [22:0] key, best;  // the cost, 0 for the zero vector, and the row
    reg        key_valid, key_last, complete;
    wire       pass_ends = cost_valid && cost_row == 6'd32;
    always @(posedge clk) begin
        if (rst || pass_ends) pass <= rst || pass == span ? 6'd0 : pass + 6'd1;
        key       <= {cost, pass != middle || cost_row != middle, cost_row};
        key_pass  <= pass;
        key_valid <= !rst && cost_valid && cost_row <= span;
        key_last  <= !rst && pass_ends && pass == span;
        complete  <= !rst && key_last;
        if (key_valid && (key < best || key_pass == 0 && key[5:0] == 0)) {best, best_pass} <= {key, key_pass};
    end

    reg [5:0]  dx, dy;
    reg [15:0] least;
    reg [2:0]  index;
    assign sent = m_valid && m_ready && index == 3'd7;
    always @(posedge clk) begin
        if (complete) {dx, dy, least} <= {best_pass - middle, best[5:0] - middle, best[22:7]};
        m_valid <= !rst && (complete || m_valid && !sent);
        index   <= m_valid ? index + {2'd0, m_ready} : 3'd0;
    end

    always @* case (index)
        3'd0:    m_data = {{2{dx[5]}}, dx};
        3'd1:    m_data = {8{dx[5]}};
        3'd2:    m_data = {{2{dy[5]}}, dy};
        3'd3:    m_data = {8{dy[5]}};
        3'd4:    m_data = least[7:0];
        3'd5:    m_data = least[15:8];
        default: m_data = 8'd0;
    endcase
endmodule
