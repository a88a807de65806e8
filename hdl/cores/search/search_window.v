// search_window: a ring of 64 columns of 48 rows, read on three buses.
//
// Bus 0 gives rows 0 to 15 of a column and of the one after it, a clock after it is
// told the row. Buses 1 and 2 give the next 16 and 32 rows of the same columns, 16
// and 32 clocks later. The even column is in the low byte. It never stalls.
`default_nettype none
module search_window (
    input  wire        clk,
    input  wire        write,
    input  wire [5:0]  write_column,
    input  wire [5:0]  write_row,
    input  wire [7:0]  write_data,
    input  wire [5:0]  column,  // holds for 16 clocks from top
    input  wire [3:0]  row,
    input  wire        top,     // row 0 of a new column
    output wire [47:0] buses
);
    reg [30:0] tops;
    reg [5:0]  column1, column2;
    reg [3:0]  row1, row2;
    always @(posedge clk) begin
        tops <= {tops[29:0], top};
        row1 <= tops[14] ? 4'd0 : row1 + 4'd1;
        row2 <= tops[30] ? 4'd0 : row2 + 4'd1;
        if (tops[14]) column1 <= column;
        if (tops[30]) column2 <= column1;
    end

    genvar b;
    generate
        for (b = 0; b < 3; b = b + 1) begin : bank
            wire [5:0] x = b == 0 ? column : b == 1 ? column1 : column2;
            wire [3:0] y = b == 0 ? row : b == 1 ? row1 : row2;
            wire       here = write && write_row[5:4] == b;
            wire [8:0] to   = {write_column[5:1], write_row[3:0]};
            reg  [7:0] evens[0:511], odds[0:511];
            reg  [7:0] even, odd;
            always @(posedge clk) begin
                if (here && !write_column[0]) evens[to] <= write_data;
                if (here && write_column[0]) odds[to] <= write_data;
                even <= evens[{x[5:1] + {4'd0, x[0]}, y}];
                odd  <= odds[{x[5:1], y}];
            end
            assign buses[16*b+:16] = {odd, even};
        end
    endgenerate
endmodule
