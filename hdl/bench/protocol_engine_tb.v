// Writes and reads a small memory with both streams stalling. Some frames have a
// flipped bit: each must be refused once, what follows it ignored, and a sync obeyed.
module protocol_engine_tb (input wire clk, output wire done);
    reg  [7:0]  frames[0:255], memory[0:255], model[0:255], first, second;
    reg  [8:0]  replies[0:255];
    reg  [7:0]  made = 0, sent = 0, owed = 0, heard = 0, seq = 0;
    reg  [31:0] crc, commands = 0, spoilt = 0, refused = 0;
    reg         rx_valid = 0;
    wire [15:0] addr;
    wire [7:0]  rx_data = frames[sent], tx_data;
    wire        rst, offers, rx_ready, tx_last, tx_valid, tx_ready, memory_write, bad_frame;

    tb_reset reset (clk, rst);
    tb_chance sender (clk, offers), receiver (clk, tx_ready);
    protocol_engine dut (
        .clk(clk), .rst(rst), .rx_data(rx_data), .rx_valid(rx_valid), .rx_ready(rx_ready),
        .tx_data(tx_data), .tx_last(tx_last), .tx_valid(tx_valid), .tx_ready(tx_ready),
        .addr(addr), .memory_write(memory_write), .memory_data(second), .status_data(8'd0),
        .feeds_finished(8'd0), .drains_finished(8'd0), .moving(1'b0), .bad_frame(bad_frame)
    );

    // Adds a byte to the commands or to the expected replies.
    task put(input reply, input [8:0] value, input summed);
        integer i;
        if (reply) replies[owed] = value;
        else frames[made] = value;
        owed = owed + reply;
        made = made + !reply;
        for (i = 0; i < 8 * summed; i = i + 1) crc = crc >> 1 ^ (crc[0] ^ value[i] ? 32'hedb88320 : 0);
    endtask

    task part(input reply, input [63:0] fields, input [7:0] at, input [7:0] length);
        integer i, n;
        crc = ~0;
        for (i = 0; i < (reply ? 4 : 8); i = i + 1) put(reply, fields[8*i+:8], 1);
        for (n = 0; n <= length; n = n + 1) begin
            if (n > 0) put(reply, model[8'(at+n-1)], 1);
            if (n == 0 || n == length) for (i = 0; i < 4; i = i + 1) put(reply, {i == 3, ~crc[8*i+:8]}, 0);
        end
    endtask

    localparam [7:0] WRITE = 0, SYNC = 3, READ = 4, REFUSAL = 7;
    localparam SOUND = 0, SPOILT = 1, IGNORED = 2, SYNCING = 3, REPEATED = 4;
    reg [2:0] phase = SYNCING;
    reg [7:0] op, at, length, from;
    integer   k;

    always @(posedge clk) begin
        if (!rst && sent == made && heard == owed && rx_ready) begin
            if (phase == SOUND && $urandom % 8 == 0) phase = SPOILT;
            if (phase <= SPOILT) begin
                {at, length, op} = {8'($urandom), 8'($urandom % 20), $urandom % 2 == 0 ? WRITE : READ};
                if (op == WRITE) for (k = 0; k < length; k = k + 1) model[8'(at+k)] = $urandom;
            end
            from = made;
            part(0, phase == SYNCING ? 8'ha0 + SYNC | 64'(at) << 32 : {8'd0, length, 8'd0, at, 16'd0, seq, 8'ha0 + op},
                 at, phase != SYNCING && op == WRITE ? length : 0);
            if (phase == SPOILT) begin
                // Beyond the fields, so that the refusal still carries the address.
                from = from + 8 + $urandom % 8'(made - from - 8);
                frames[from] = frames[from] ^ 1 << $urandom % 8;
                spoilt = spoilt + 1;
            end
            if (phase == SOUND || phase == REPEATED) seq = seq + 1;
            if (phase != IGNORED)
                part(1, {8'd0, at, seq, 8'h50 + (phase == SPOILT ? REFUSAL : phase == SYNCING ? SYNC : op)},
                     at, op == READ && (phase == SOUND || phase == REPEATED) ? length : 0);
            // Zeros end any header that the engine believes it has found.
            if (phase == SPOILT) for (k = 0; k < 12; k = k + 1) put(0, 0, 0);
            phase    = phase == SOUND || phase == REPEATED ? SOUND : phase + 1;
            commands = commands + 1;
        end

        if (rx_valid && rx_ready) sent <= sent + 1;
        if (!rx_valid || rx_ready) rx_valid <= offers && 8'(sent + rx_valid) != made;
        if (memory_write) memory[addr[7:0]] <= rx_data;
        {second, first} <= {first, memory[addr[7:0]]};
        if (bad_frame) refused <= refused + 1;
        if (tx_valid && (heard == owed || {tx_last, tx_data} != replies[heard]))
            $fatal(1, "%m: after command %0d came %h, not %h", commands, {tx_last, tx_data}, replies[heard]);
        if (tx_valid && tx_ready) heard <= heard + 1;
    end
    assign done = commands > 400 && spoilt > 10 && refused == spoilt;
endmodule
