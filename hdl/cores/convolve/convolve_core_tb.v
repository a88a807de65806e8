// Rows under kernels of many shapes and signs, against a plain sum.
module convolve_core_tb (input wire clk, output wire done);
    wire rst, plan, start, idle, s_valid, s_ready, m_valid, m_ready;
    wire [31:0] round, fed, got;
    wire [95:0] params;
    wire [7:0] m_data;
    reg [95:0] words = 0;
    reg [7:0] feed[0:8191], want[0:511];
    integer feed_size = 0, want_size = 0;

    tb_core_host #(40) host (
        clk, rst, plan, round, done, words, feed_size, want_size, fed, got, want[got],
        params, start, idle, s_valid, s_ready, m_data, m_valid, m_ready
    );
    convolve_core core (clk, rst, params, start, idle, , feed[fed], 1'b0, s_valid, s_ready, m_data, m_valid, m_ready);

    integer width, height, bytes, signs, results, n, x, y;
    reg signed [63:0] sum;

    function signed [63:0] number(input [7:0] bits, input is_signed);
        number = {{56{is_signed && bits[7]}}, bits};
    endfunction

    always @(posedge clk) if (plan) begin
        width   = round == 0 ? 11 : 1 + $urandom % 11;
        height  = round == 0 ? 256 : 1 + $urandom % (round % 2 ? 2 : 9);
        bytes   = round == 0 ? 8 : 1 << $urandom % 4;
        signs   = round % 4;
        results = round == 0 ? 2 : 1 + $urandom % 30;
        words   = {signs[15:0], bytes[15:0], height[15:0], width[15:0]};
        feed_size = height * (2 * width - 1 + results);
        want_size = bytes * results;
        for (n = 0; n < feed_size; n = n + 1) feed[n] = round == 0 ? 255 : $urandom;  // first the largest sum
        for (n = 0; n < results; n = n + 1) begin
            sum = 0;
            for (x = 0; x < width; x = x + 1)
                for (y = 0; y < height; y = y + 1)
                    sum = sum + number(feed[(height - y) * width - 1 - x], signs[1]) * number(feed[(width + n + x) * height + y], signs[0]);
            for (x = 0; x < bytes; x = x + 1) want[bytes * n + x] = sum >> 8 * x;
        end
    end
endmodule
