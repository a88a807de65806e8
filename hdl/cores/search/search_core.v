// search_core: exhaustive motion search along one row of blocks.
//
// Word 0 of params is the block size (4, 8 or 16) and word 1 the range (0 to 16).
// After a start it takes the first 2 * range columns of the old picture's window.
// Then, for each block, it takes the block's own columns and as many new columns
// of the window. Columns go from top to bottom. It answers each block with dx and
// dy (16 bits each) and the cost (32 bits).
//
// The window stays in a ring of 64 columns, so each byte comes once, and the next
// block loads while one is searched. A pass tries every dy at one dx. It takes 16
// clocks for each pair of columns, and one more.
// Matches kernels/motion/search.go bit for bit. Bench: search_core_tb.v.
`default_nettype none
module search_core (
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
    wire [4:0] block = params[4:0];
    wire [4:0] range = params[20:16];
    wire [5:0] span  = {range, 1'b0};  // the last candidate along either axis
    wire unused = &{1'b0, s_last, params[95:21], params[15:5]};

    reg [5:0] block_end, window_end;  // the last row of each
    always @(posedge clk) begin
        block_end  <= {1'b0, block} - 6'd1;
        window_end <= {1'b0, block} + span - 6'd1;
    end

    // Loading.
    localparam [1:0] OVERLAP = 0, BLOCK = 1, WINDOW = 2;
    reg [1:0] part;
    reg [5:0] load_row, load_column, load_ring;
    reg       load_half;  // of the memory for blocks
    reg [1:0] waiting;    // blocks that are loaded and not yet searched
    reg       open;

    assign s_ready = open && !waiting[1];
    wire take        = s_valid && s_ready;
    wire column_ends = load_row == (part == BLOCK ? block_end : window_end);
    wire part_ends   = column_ends && load_column == (part == OVERLAP ? span - 6'd1 : block_end);
    wire loaded      = take && part_ends && part == WINDOW;

    always @(posedge clk) begin
        if (take) begin
            load_row <= column_ends ? 6'd0 : load_row + 6'd1;
            if (column_ends) load_column <= part_ends ? 6'd0 : load_column + 6'd1;
            if (column_ends && part != BLOCK) load_ring <= load_ring + 6'd1;
            if (part_ends) part <= part == BLOCK ? WINDOW : BLOCK;
            if (loaded) load_half <= !load_half;
        end
        if (start) begin
            part <= range == 0 ? BLOCK : OVERLAP;
            {load_row, load_column, load_ring, load_half} <= 0;
        end
        open <= !rst && (open || start);
    end

    // Searching.
    reg       running;  // a pass is under way
    reg [6:0] at;       // the pair of columns, then the row
    reg [5:0] pass, origin;
    reg       half;
    reg       owed;     // a result is on its way out

    wire last_pass = pass == span;
    // The array cannot stall, so a last pass waits until its result will have room.
    wire begins    = !running && waiting != 0 && !(last_pass && owed);
    wire pair_ends = running && at[3:0] == 4'd15;
    wire pass_ends = pair_ends && at[6:4] == block_end[3:1];
    wire searched  = pass_ends && last_pass;
    wire sent;

    reg [5:0] column;  // of the ring, under the left one of the pair
    always @(posedge clk) begin
        running <= !rst && (begins || running && !pass_ends);
        at      <= running ? at + 7'd1 : 7'd0;
        if (!running) column <= origin + pass;
        else if (pair_ends) column <= column + 6'd2;
        if (pass_ends) pass <= last_pass ? 6'd0 : pass + 6'd1;
        if (searched) begin
            origin <= origin + {1'b0, block};
            half   <= !half;
        end
        if (start) {pass, origin, half} <= 0;
        waiting <= rst ? 2'd0 : waiting + {1'b0, loaded} - {1'b0, searched};
        owed    <= !rst && (searched || owed && !sent);
    end

    assign idle = waiting == 0 && !owed;
    assign busy = running && at[3:0] <= block_end[3:0];

    reg [15:0] blocks[0:255];  // two blocks; a word is a pair of columns
    reg [15:0] pair;
    reg        odd;
    wire [7:0] load_at = {load_half, load_column[3:1], load_row[3:0]};
    always @(posedge clk) begin
        if (take && part == BLOCK && !load_column[0]) blocks[load_at][7:0] <= s_data;
        if (take && part == BLOCK && load_column[0]) blocks[load_at][15:8] <= s_data;
        pair <= blocks[{half, at}];
        odd  <= column[0];
    end

    wire        top = running && at[3:0] == 4'd0;
    wire [47:0] buses;
    wire [15:0] cost;
    wire [5:0]  cost_row;
    wire        cost_valid;

    search_window window (
        .clk(clk), .write(take && part != BLOCK), .write_column(load_ring), .write_row(load_row), .write_data(s_data),
        .column(column), .row(at[3:0]), .top(top), .buses(buses)
    );
    search_array array (
        .clk(clk), .rst(rst), .top(top), .counts(busy), .ends(pass_ends),
        .buses(buses), .pair(odd ? {pair[7:0], pair[15:8]} : pair),
        .cost(cost), .cost_row(cost_row), .cost_valid(cost_valid)
    );
    search_best judge (
        .clk(clk), .rst(rst), .range(range), .cost(cost), .cost_row(cost_row), .cost_valid(cost_valid),
        .m_data(m_data), .m_valid(m_valid), .m_ready(m_ready), .sent(sent)
    );
endmodule
