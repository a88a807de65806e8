// Lets the link and the DMA engine read and write at random, beside a plain array.
module stream_memory_tb (input wire clk, output wire done);
    reg  [5:0]  link_addr = 0, feed_addr = 0, drain_addr = 0;
    reg  [7:0]  link_data = 0, drain_data = 0, model[0:63];
    reg  [1:0]  link_op = 0;
    reg         drain_wants = 0;
    reg  [8:0]  first = 0, second = 0;  // {defined, value} of the reads under way
    reg  [31:0] now = 1, written[0:63], checked = 0;
    wire [7:0]  read_data;
    wire        link_read = link_op == 1, link_write = link_op == 2, drain_write = drain_wants && !link_write;
    wire [5:0]  from = link_read ? link_addr : feed_addr, to = link_write ? link_addr : drain_addr;

    stream_memory #(.ADDR_BITS(6)) dut (.*);

    always @(posedge clk) begin
        {link_addr, feed_addr, drain_addr, link_op, drain_wants} <= $urandom;
        {link_data, drain_data} <= $urandom;
        now <= now + 1;
        if (link_write || drain_write) begin
            model[to]   <= link_write ? link_data : drain_data;
            written[to] <= now;
        end
        {second, first} <= {first, written[from] != 0 && now - written[from] >= 2, model[from]};
        if (second[8]) begin
            if (read_data != second[7:0]) $fatal(1, "%m: read %h, not %h", read_data, second[7:0]);
            checked <= checked + 1;
        end
    end
    assign done = checked > 5000;
endmodule
