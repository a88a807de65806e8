// convolve_core: one row of a convolution of 8-bit samples with 8-bit weights.
//
// Word 0 of params is the kernel's width and word 1 its height, which is all its
// other axes together. Word 2 is the bytes of a result. Bit 0 of word 3 says that
// samples are signed, and bit 1 that weights are. After a start it takes the weights
// row by row, and then columns of samples. From the column that completes the first
// window on, it answers each with the low bytes of the sum.
//
// It takes a sample a clock, and multiplies it by a whole row of weights. At the end
// of a column, each partial sum moves one place toward the output.
// Matches kernels/convolve/convolve.go bit for bit. Bench: convolve_core_tb.v.
`default_nettype none
module convolve_core (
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
    output wire [7:0]  m_data,
    output wire        m_valid,
    input  wire        m_ready
);
    localparam TAPS = 11;  // the widest kernel
    localparam SUM  = 29;  // holds 256 * TAPS products, with a sign

    wire [3:0] width = params[3:0], result_bytes = params[35:32];
    wire       signed_samples = params[48], signed_weights = params[49];
    wire unused = &{1'b0, s_last, params[95:50], params[47:36], params[31:24], params[15:4]};

    reg [3:0] last_tap;
    reg [7:0] last_row;
    always @(posedge clk) begin
        last_tap <= width - 4'd1;
        last_row <= params[23:16] - 8'd1;
    end

    // Three stages follow the input: operands, products and sums. They move together.
    reg [1:0] valid, first;
    reg [2:0] result;  // the stage completes a result
    reg [3:0] unsent;  // bytes
    wire      moves = !result[2] || unsent == 0;

    reg       open, loading;
    reg [3:0] tap;  // of the weight; afterwards, the columns that the first window lacks
    reg [7:0] row;  // of the kernel. Samples meet its rows last to first
    assign s_ready = open && moves;
    wire take = s_valid && s_ready, sample_taken = take && !loading;

    always @(posedge clk) begin
        if (take && loading) begin
            if (tap != last_tap) tap <= tap + 4'd1;
            else if (row != last_row) {tap, row} <= {4'd0, row + 8'd1};
            else loading <= 0;
        end
        if (sample_taken) begin
            row <= row == 0 ? last_row : row - 8'd1;
            if (row == 0 && tap != 0) tap <= tap - 4'd1;
        end
        if (start) {loading, tap, row} <= {1'b1, 12'd0};
        open <= !rst && (open || start);
        if (moves) begin
            valid  <= {valid[0], sample_taken};
            first  <= {first[0], row == last_row};
            result <= {result[1:0], sample_taken && row == 0 && tap == 0};
        end
        if (rst) {valid, result} <= 0;
    end

    reg [8*TAPS-1:0] kernel[0:255];
    reg [8*TAPS-1:0] weights;
    reg signed [8:0] sample;
    always @(posedge clk) if (moves && !loading) begin
        weights <= kernel[row];
        sample  <= {signed_samples && s_data[7], s_data};
    end

    wire [SUM-1:0] sums[0:TAPS];
    assign sums[TAPS] = 0;
    genvar k;
    generate
        for (k = 0; k < TAPS; k = k + 1) begin : element
            wire signed [8:0] weight = {signed_weights && weights[8*k+7], weights[8*k+:8]};
            reg signed [17:0] product;
            reg [SUM-1:0]     sum;
            reg               oldest;  // its weights meet the first column of a window
            wire [SUM-1:0]    so_far = !first[1] ? sum : oldest ? 0 : sums[k+1];
            always @(posedge clk) begin
                if (take && loading && tap == k) kernel[row][8*k+:8] <= s_data;
                oldest <= last_tap == k;
                if (moves) product <= sample * weight;
                if (moves && valid[1]) sum <= so_far + {{SUM - 18{product[17]}}, product};
            end
            assign sums[k] = sum;
        end
    endgenerate

    reg [SUM-1:0] out;
    always @(posedge clk) begin
        if (m_valid && m_ready) {out, unsent} <= {{8{out[SUM-1]}}, out[SUM-1:8], unsent - 4'd1};
        if (result[2] && moves) {out, unsent} <= {sums[0], result_bytes};
        if (rst) unsent <= 0;
    end

    assign m_data  = out[7:0];
    assign m_valid = unsent != 0;
    assign idle    = valid == 0 && !result[2];
    assign busy    = valid[1] && moves;
endmodule
