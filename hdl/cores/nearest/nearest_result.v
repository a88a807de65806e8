// nearest_result: sends a code as an int32, then its distance as a float32.
// Normalising takes a clock for each leading zero. Both sides are valid/ready.
`default_nettype none
module nearest_result (
    input  wire        clk,
    input  wire        rst,
    input  wire [11:0] s_code,
    input  wire [23:0] s_distance,
    input  wire        s_valid,
    output wire        s_ready,
    output wire [7:0]  m_data,
    output wire        m_valid,
    input  wire        m_ready
);
    reg        full;
    reg [11:0] code;
    reg [23:0] mantissa;
    reg [7:0]  exponent;
    reg [2:0]  index;

    wire        normal = mantissa[23] || exponent == 0;
    wire [63:0] bytes  = {1'b0, exponent, mantissa[22:0], 20'd0, code};
    assign s_ready = !full;
    assign m_valid = full && normal;
    assign m_data  = bytes[8*index+:8];

    always @(posedge clk) begin
        if (!full) begin
            {full, code, mantissa, index} <= {s_valid, s_code, s_distance, 3'd0};
            exponent <= s_distance == 0 ? 8'd0 : 8'd127 + 8'd23;
        end else if (!normal) begin
            {mantissa, exponent} <= {mantissa << 1, exponent - 8'd1};
        end else if (m_ready) begin
            {full, index} <= {index != 3'd7, index + 3'd1};
        end
        if (rst) full <= 0;
    end
endmodule
