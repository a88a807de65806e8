// nearest_core: the nearest code for each vector of 8-bit numbers.
//
// Word 0 of params is the length of a vector, word 1 the number of codes, and bit 0
// of word 2 says that numbers are signed. After a start it takes the codebook, then
// any number of vectors. It answers each with the index of its code (32 bits) and
// the squared distance, as a float32. That is exact, since it is below 2^24.
//
// It compares a number a clock with those of 8 codes, while the next vector loads.
// Matches kernels/quantize/nearest.go bit for bit. Bench: nearest_core_tb.v.
`default_nettype none
module nearest_core (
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
    localparam LANES = 8;

    wire [7:0] number = {s_data[7] ^ params[32], s_data[6:0]};  // distances do not mind the offset
    wire unused = &{1'b0, s_last, params[95:33], params[31:28], params[15:8]};

    reg [7:0]  last_number;
    reg [11:0] last_code;
    always @(posedge clk) begin
        last_number <= params[7:0] - 8'd1;
        last_code   <= params[27:16] - 12'd1;
    end

    // Loading. Code c lies in lane c mod 8, after those of earlier groups.
    reg        open, booking, load_half;
    reg [7:0]  load_number;
    reg [11:0] load_code;
    reg [8:0]  load_group, load_at;
    reg [1:0]  waiting;  // vectors that are loaded and not yet compared

    assign s_ready = open && !waiting[1];
    wire take = s_valid && s_ready, load_ends = load_number == last_number;
    wire loaded = take && load_ends && !booking;

    always @(posedge clk) begin
        if (take) begin
            load_number <= load_ends ? 8'd0 : load_number + 8'd1;
            load_at     <= load_ends && !(&load_code[2:0]) ? load_group : load_at + 9'd1;
            if (load_ends) load_code <= load_code + 12'd1;
            if (load_ends && &load_code[2:0]) load_group <= load_at + 9'd1;
            if (load_ends && load_code == last_code) booking <= 0;
            if (loaded) load_half <= !load_half;
        end
        if (start) {booking, load_half, load_number, load_code, load_group, load_at} <= {1'b1, 39'd0};
        open <= !rst && (open || start);
    end

    // Comparing. The stages are numbers, differences, squares and sums. They move together.
    reg [7:0] at;
    reg [8:0] group, address;
    reg       half;
    reg [2:0] valid, first;
    reg [3:0] last;  // the stage completes a group
    reg [3:0] unjudged;
    wire moves = !last[3] || unjudged == 0;
    wire issue = moves && waiting != 0, group_ends = at == last_number;
    wire compared = issue && group_ends && group == last_code[11:3];

    reg [7:0] vectors[0:511];
    reg [7:0] x;
    always @(posedge clk) begin
        if (take && !booking) vectors[{load_half, load_number}] <= number;
        if (moves) begin
            x     <= vectors[{half, at}];
            valid <= {valid[1:0], issue};
            first <= {first[1:0], at == 0};
            last  <= {last[2:0], issue && group_ends};
        end
        if (issue) begin
            at      <= group_ends ? 8'd0 : at + 8'd1;
            address <= address + 9'd1;
            if (group_ends) group <= group + 9'd1;
        end
        if (compared || start) {group, address, half} <= {18'd0, !half && !start};
        if (start) at <= 0;
        waiting <= waiting + {1'b0, loaded} - {1'b0, compared};
        if (rst) {waiting, valid, last} <= 0;
    end

    // The sums of a group queue up, and are judged one a clock.
    wire        found_ready;
    reg         found;
    wire        judges = unjudged != 0 && !found;
    wire [23:0] queue[0:LANES];
    assign queue[LANES] = 0;
    genvar k;
    generate
        for (k = 0; k < LANES; k = k + 1) begin : lane
            reg [7:0]  book[0:511];
            reg [7:0]  y, difference;
            reg [15:0] square;
            reg [23:0] sum, queued;
            always @(posedge clk) begin
                if (take && booking && load_code[2:0] == k) book[load_at] <= number;
                if (moves) begin
                    y          <= book[address];
                    difference <= x > y ? x - y : y - x;
                    square     <= difference * difference;
                    if (valid[2]) sum <= (first[2] ? 24'd0 : sum) + {8'd0, square};
                end
                if (last[3] && moves) queued <= sum;
                else if (judges) queued <= queue[k+1];
            end
            assign queue[k] = queued;
        end
    endgenerate

    reg [11:0] code, best_code;
    reg [23:0] best;
    always @(posedge clk) begin
        if (found_ready) found <= 0;
        if (judges) begin
            if (code == 0 || queue[0] < best) {best, best_code} <= {queue[0], code};
            {code, unjudged} <= {code + 12'd1, unjudged - 4'd1};
            if (code == last_code) {found, code, unjudged} <= {1'b1, 16'd0};
        end
        if (last[3] && moves) unjudged <= LANES;
        if (rst) {found, code, unjudged} <= 0;
    end

    nearest_result result (
        .clk(clk), .rst(rst), .s_code(best_code), .s_distance(best), .s_valid(found), .s_ready(found_ready),
        .m_data(m_data), .m_valid(m_valid), .m_ready(m_ready)
    );

    assign idle = waiting == 0 && valid == 0 && !last[3] && unjudged == 0;
    assign busy = valid[2] && moves;
endmodule
