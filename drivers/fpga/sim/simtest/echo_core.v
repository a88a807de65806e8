// echo_core: adds the low byte of parameter 0 to each byte, and that of parameter 2
// to the last of a feed too. If parameter 1 is odd, it stalls at random.
`default_nettype none
module echo_core (
    input  wire        clk,
    input  wire        rst,
    /* verilator lint_off UNUSEDSIGNAL */
    input  wire [95:0] params,
    input  wire        start,
    /* verilator lint_on UNUSEDSIGNAL */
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
    reg [14:0] noise;

    assign idle    = !m_valid;
    assign busy    = s_valid && s_ready;
    assign s_ready = (!m_valid || m_ready) && !(params[16] && noise[0]);

    always @(posedge clk) begin
        noise <= {noise[13:0], noise[14] ^ noise[13]};
        if (m_ready) m_valid <= 0;
        if (busy) {m_valid, m_data} <= {1'b1, s_data + params[7:0] + (s_last ? params[39:32] : 8'd0)};
        if (rst) {m_valid, noise} <= 16'd1;
    end
endmodule
