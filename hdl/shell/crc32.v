// crc32: the CRC-32 of Ethernet and zlib, a byte a clock.
// sum is the CRC of the bytes added since the last clear. Bench: crc32_tb.v.
`default_nettype none
module crc32 (
    input  wire        clk,
    input  wire        clear,  // wins over add
    input  wire        add,
    input  wire [7:0]  data,
    output wire [31:0] sum
);
    reg [31:0] state;
    assign sum = ~state;

    // The remainder of one byte. It is linear, so each bit is one short XOR.
    function [31:0] remainder(input [7:0] x);
        remainder = {32{x[0]}} & 32'h77073096 ^ {32{x[1]}} & 32'hee0e612c
                  ^ {32{x[2]}} & 32'h076dc419 ^ {32{x[3]}} & 32'h0edb8832
                  ^ {32{x[4]}} & 32'h1db71064 ^ {32{x[5]}} & 32'h3b6e20c8
                  ^ {32{x[6]}} & 32'h76dc4190 ^ {32{x[7]}} & 32'hedb88320;
    endfunction

    always @(posedge clk)
        if (clear) state <= ~32'd0;
        else if (add) state <= state >> 8 ^ remainder(state[7:0] ^ data);
endmodule
`default_nettype wire
