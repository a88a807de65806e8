// Reads the block with random pauses while events go on. Each counter must have
// the value of one moment, although its bytes are read apart.
module status_block_tb (input wire clk, output wire done);
    localparam [255:0] IDENTITY = {8{32'h01234567}} * 256'h9e3779b97f4a7c15;

    reg  [47:0]  counts[0:5];
    reg  [543:0] want = IDENTITY;
    reg  [4:0]   events = 0, before_that = 0;
    reg  [6:0]   index = 68;
    reg  [7:0]   first = 0, second = 0;  // {valid, index} of the reads under way
    reg  [31:0]  rounds = 0;
    wire [7:0]   data;
    wire         rst, reads, rewind = index == 68;

    tb_reset reset (clk, rst);
    tb_chance reader (clk, reads);
    status_block dut (
        .clk(clk), .rst(rst), .identity(IDENTITY), .rewind(rewind), .read(reads && !rewind), .data(data),
        .busy(events[0]), .start(events[1]), .byte_in(events[2]), .byte_out(events[3]), .bad_frame(events[4])
    );

    integer i;
    always @(posedge clk) begin
        {before_that, events} <= {events, 5'($urandom)};
        for (i = 0; i < 6; i = i + 1) begin
            counts[i] <= rst ? 0 : counts[i] + ({before_that, 1'b1} >> i & 1);
            if (reads && index == 32 + 6 * i) want[256+48*i+:48] <= counts[i];
        end
        index  <= rewind ? 0 : index + reads;
        rounds <= rounds + rewind;
        {second, first} <= {first, reads && !rewind, index};
        if (second[7] && data != want[8*second[6:0]+:8]) $fatal(1, "%m: byte %0d is %h", second[6:0], data);
    end
    assign done = rounds > 100;
endmodule
