// Rows of blocks of each size, against a plain search. Few levels make ties.
module search_core_tb (input wire clk, output wire done);
    wire rst, plan, start, idle, s_valid, s_ready, m_valid, m_ready;
    wire [31:0] round, fed, got;
    wire [95:0] params;
    wire [7:0] m_data;
    reg [95:0] words = 0;
    reg [7:0] feed[0:8191], want[0:511];
    integer feed_size = 0, want_size = 0;

    tb_core_host #(14) host (
        clk, rst, plan, round, done, words, feed_size, want_size, fed, got, want[got],
        params, start, idle, s_valid, s_ready, m_data, m_valid, m_ready
    );
    search_core core (clk, rst, params, start, idle, , feed[fed], 1'b0, s_valid, s_ready, m_data, m_valid, m_ready);

    integer block, range, blocks, height, levels, n, x, y, dx, dy, a, b, sum, best, best_dx, best_dy;

    // The place in the feed of a pixel of the row's window.
    function integer old_at(input integer column, input integer row);
        old_at = column * height + row + (column < 2 * range ? 0 : ((column - 2 * range) / block + 1) * block * block);
    endfunction

    always @(posedge clk) if (plan) begin
        block  = round == 0 ? 16 : 4 << round % 3;
        range  = round < 2 ? 16 : round % 4 == 2 ? 0 : $urandom % 8;
        blocks = round == 0 ? 3 : 2 + $urandom % 5;
        height = block + 2 * range;
        levels = round % 2 ? 2 : 256;
        words  = {range[15:0], block[15:0]};
        feed_size = 2 * range * height + blocks * block * (block + height);
        want_size = 8 * blocks;
        for (n = 0; n < feed_size; n = n + 1) feed[n] = $urandom % levels * (255 / (levels - 1));
        for (n = 0; n < blocks; n = n + 1) begin
            best = 1 << 20;
            for (dy = -range; dy <= range; dy = dy + 1)
                for (dx = -range; dx <= range; dx = dx + 1) begin
                    sum = 0;
                    for (x = 0; x < block; x = x + 1)
                        for (y = 0; y < block; y = y + 1) begin
                            a = feed[2 * range * height + n * block * (block + height) + x * block + y];
                            b = feed[old_at(n * block + range + dx + x, range + dy + y)];
                            sum = sum + (a > b ? a - b : b - a);
                        end
                    if (sum < best || sum == best && dx == 0 && dy == 0) {best, best_dx, best_dy} = {sum, dx, dy};
                end
            for (x = 0; x < 8; x = x + 1) want[8 * n + x] = {best, best_dy[15:0], best_dx[15:0]} >> 8 * x;
        end
    end
endmodule
