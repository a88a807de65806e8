// Adds "123456789" with random pauses, again and again, and expects the standard's check value.
module crc32_tb (input wire clk, output reg done = 0);
    reg  [7:0]  data = "9" + 1;
    reg  [7:0]  rounds = 0;
    wire [31:0] sum;
    wire        go, whole = data > "9";

    tb_chance chance (clk, go);
    crc32 dut (.clk(clk), .clear(whole), .add(go), .data(data), .sum(sum));

    always @(posedge clk)
        if (whole) begin
            if (rounds > 0 && sum != 32'hcbf43926) $fatal(1, "%m: the sum is %h", sum);
            data   <= "1";
            rounds <= rounds + 1;
            if (rounds == 100) done <= 1;
        end else if (go) data <= data + 1;
endmodule
