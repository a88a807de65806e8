// An FT232H whose flags may change at any clock, with a clock unrelated to the shell's.
module ft232h_link_tb (input wire clk, output wire done);
    wire [31:0] received, offered, sent;
    wire [7:0]  chip_data, data_out, rx_data, tx_data;
    wire        link_clk, shell_clk, chip_has, chip_room, drive, oe, rd, wr, siwu;
    wire        rx_valid, rx_ready, tx_valid, tx_ready, talks;
    reg  [7:0]  data_in = 0, pin_data = 0;
    reg         rxf = 0, txe = 0, pin_drive = 0, pin_oe = 0, pin_rd = 0, pin_wr = 0, pin_siwu = 0;
    reg         was_oe = 0, was_drive = 0, pause = 0;
    reg  [31:0] pulse = 0, pulses = 0, unsent_for = 0;

    tb_clock link_clock (clk, link_clk), shell_clock (clk, shell_clk);
    tb_source from_host (link_clk, 1'b1, chip_data, chip_has, pin_rd, );
    tb_sink to_host (link_clk, pin_data, pin_wr && chip_room, chip_room, sent);
    ft232h_link dut (.*, .clk(shell_clk), .credit());
    tb_sink to_shell (shell_clk, rx_data, rx_valid, rx_ready, received);
    tb_source from_shell (shell_clk, !pause, tx_data, tx_valid, tx_ready, offered);

    always @(posedge shell_clk) if ($urandom % (pause ? 600 : 200) == 0) pause <= !pause;

    always @(posedge link_clk) begin
        {rxf, txe, data_in} <= {chip_has, chip_room, pin_oe ? chip_data : 8'($urandom)};
        {pin_data, pin_drive, pin_oe, pin_rd, pin_wr, pin_siwu} <= {data_out, drive, oe, rd, wr, siwu};
        {was_oe, was_drive} <= {pin_oe, pin_drive};
        if (pin_drive && (pin_oe || was_oe) || pin_oe && was_drive) $fatal(1, "%m: the bus has no clock to turn round");
        if (pin_rd && !(pin_oe && was_oe)) $fatal(1, "%m: RD# does not follow OE#");
        if (pin_wr && (!pin_drive || pin_siwu)) $fatal(1, "%m: a write has no data, or comes during SIWU#");

        pulse <= pin_siwu ? pulse + 1 : 0;
        if (!pin_siwu && pulse > 0) pulses <= pulses + 1;
        if (!pin_siwu && pulse > 0 && pulse < 15) $fatal(1, "%m: SIWU# is too short");
        unsent_for <= pin_wr ? 1 : pin_siwu || unsent_for == 0 ? 0 : unsent_for + (offered == sent);
        if (unsent_for > 100) $fatal(1, "%m: no SIWU# follows the last write");
    end
    assign done = received > 3000 && sent > 3000 && pulses > 3;
endmodule
