// Covers uart_rx and uart_tx too. The host's clock is 2% slow and then 2% fast. It
// spends all its credit before the shell takes a byte.
module uart_link_tb (input wire clk, output wire done);
    localparam [15:0] PERIOD = 5;

    wire [31:0] offered, received;
    wire [15:0] credit;
    wire [7:0]  host_data, rx_data, tx_data;
    wire        rst, host_valid, rx_valid, takes, tx_valid, tx_ready, uart_tx;
    reg  [9:0]  frame = 1;
    reg  [7:0]  heard = 0;
    reg  [31:0] phase = 0, listening = 0, sent = 0;
    reg         open = 0;
    wire        tick = phase >= 100 * PERIOD;
    wire        host_ready = tick && frame == 1 && offered - received < credit;

    tb_reset reset (clk, rst);
    tb_source from_host (clk, !rst, host_data, host_valid, host_ready, offered);
    uart_link dut (.*, .clocks_per_bit(PERIOD), .uart_rx(frame[0]), .rx_ready(takes && open));
    tb_sink to_shell (clk, rx_data, rx_valid && open, takes, received);
    tb_source from_shell (clk, !rst, tx_data, tx_valid, tx_ready, );

    wire [7:0] want = sent * 32'h9e3779b1 >> 24;

    always @(posedge clk) begin
        phase <= (tick ? phase - 100 * PERIOD : phase) + (offered[6] ? 102 : 98);
        if (host_valid && host_ready) frame <= {1'b1, host_data, 1'b0};
        else if (tick && frame != 1) frame <= frame >> 1;
        if (offered == credit && frame == 1 && tick) open <= 1;

        if (listening != 0 || !uart_tx) listening <= listening + 1;
        if (listening == 9 * PERIOD + PERIOD / 2) begin
            if (!uart_tx || heard != want) $fatal(1, "%m: byte %0d to the host is %h, not %h", sent, heard, want);
            {listening, sent} <= {32'd0, sent + 32'd1};
        end else if (listening % PERIOD == PERIOD / 2) heard <= {uart_tx, heard[7:1]};
    end
    assign done = received > 1300 && sent > 500;
endmodule
