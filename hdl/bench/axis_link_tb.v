// Beats of any length come from the host, and packets of any length go to it.
module axis_link_tb (input wire clk, output wire done);
    wire [127:0] c2h_tdata;
    wire [31:0]  received, offered;
    wire [15:0]  c2h_tkeep;
    wire [7:0]   rx_data, tx_data;
    wire         rst, offers, h2c_tready, c2h_tlast, c2h_tvalid, c2h_tready, rx_valid, rx_ready, tx_valid, tx_ready;
    reg  [127:0] h2c_tdata = 0;
    reg  [15:0]  h2c_tkeep = 0;
    reg          h2c_tvalid = 0;
    reg  [31:0]  packed_up = 0, sent = 0;

    function [7:0] nth(input [31:0] n);
        nth = n * 32'h9e3779b1 >> 24;
    endfunction

    function ends(input [31:0] n);
        ends = nth(n * n) < 12;
    endfunction

    tb_reset reset (clk, rst);
    tb_chance host_out (clk, offers), host_in (clk, c2h_tready);
    axis_link dut (.*, .credit(), .tx_last(ends(offered)));
    tb_sink to_shell (clk, rx_data, rx_valid, rx_ready, received);
    tb_source from_shell (clk, !rst, tx_data, tx_valid, tx_ready, offered);

    integer i, n;
    always @(posedge clk) begin
        if (!h2c_tvalid || h2c_tready) begin
            h2c_tvalid <= offers && !rst;
            if (offers && !rst) begin
                n = $urandom % 2 == 0 ? 16 : $urandom % 17;
                h2c_tdata <= {4{$urandom}};
                for (i = 0; i < n; i = i + 1) h2c_tdata[8*i+:8] <= nth(packed_up + i);
                h2c_tkeep <= (1 << n) - 1;
                packed_up <= packed_up + n;
            end
        end
        if (c2h_tvalid) begin
            n = $countones(c2h_tkeep);
            if (n == 0 || c2h_tkeep != (1 << n) - 1 || n < 16 && !c2h_tlast) $fatal(1, "%m: tkeep is %h", c2h_tkeep);
            for (i = 0; i < n; i = i + 1)
                if (c2h_tdata[8*i+:8] != nth(sent + i) || ends(sent + i) != (c2h_tlast && i == n - 1))
                    $fatal(1, "%m: byte %0d to the host is wrong", sent + i);
            if (c2h_tready) sent <= sent + n;
        end
    end
    assign done = received > 10000 && sent > 10000;
endmodule
