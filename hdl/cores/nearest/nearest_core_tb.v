// Vectors and codebooks of many sizes, against a plain search. Few levels make ties.
module nearest_core_tb (input wire clk, output wire done);
    wire rst, plan, start, idle, s_valid, s_ready, m_valid, m_ready;
    wire [31:0] round, fed, got;
    wire [95:0] params;
    wire [7:0] m_data;
    reg [95:0] words = 0;
    reg [7:0] feed[0:8191], want[0:511];
    integer feed_size = 0, want_size = 0;

    tb_core_host #(30) host (
        clk, rst, plan, round, done, words, feed_size, want_size, fed, got, want[got],
        params, start, idle, s_valid, s_ready, m_data, m_valid, m_ready
    );
    nearest_core core (clk, rst, params, start, idle, , feed[fed], 1'b0, s_valid, s_ready, m_data, m_valid, m_ready);

    integer length, codes, vectors, n, code, i, difference, sum, best, best_code;
    reg [7:0] flip;
    reg [63:0] double;

    always @(posedge clk) if (plan) begin
        length  = round == 0 ? 256 : 1 + $urandom % (round % 2 ? 3 : 20);
        codes   = round == 0 ? 16 : 1 + $urandom % 30;
        vectors = round == 0 ? 2 : 1 + $urandom % 12;
        flip    = round % 3 == 1 ? 128 : 0;
        words   = {15'd0, flip[7], codes[15:0], length[15:0]};
        feed_size = length * (codes + vectors);
        want_size = 8 * vectors;
        for (n = 0; n < feed_size; n = n + 1)  // first the largest distance
            feed[n] = round == 0 ? (n < length * codes ? 0 : 255) : round % 4 == 1 ? $urandom % 3 : $urandom;
        for (n = 0; n < vectors; n = n + 1) begin
            best = 1 << 24;
            for (code = 0; code < codes; code = code + 1) begin
                sum = 0;
                for (i = 0; i < length; i = i + 1) begin
                    difference = (feed[code * length + i] ^ flip) - (feed[(codes + n) * length + i] ^ flip);
                    sum = sum + difference * difference;
                end
                if (sum < best) {best, best_code} = {sum, code};
            end
            double = $realtobits($itor(best));
            for (i = 0; i < 8; i = i + 1) want[8 * n + i] = {double[63:62], double[58:29], best_code} >> 8 * i;
        end
    end
endmodule
