// ice40_uart_top: a shell on an iCE40, reached over a UART. The build defines the macros.
`default_nettype none
module ice40_uart_top (
    input  wire osc,
    output wire active,  // for an LED
    input  wire uart_rx,
    output wire uart_tx
);
    wire [15:0] credit;
    wire [7:0]  rx_data, tx_data;
    wire        clk, rst, rx_valid, rx_ready, tx_valid, tx_ready, unused_last;

    ice40_clock #(`PLL) clock (.osc(osc), .clk(clk), .rst(rst));

    uart_link link (
        .clk(clk), .rst(rst), .clocks_per_bit(`CLOCKS_PER_BIT), .uart_rx(uart_rx), .uart_tx(uart_tx), .credit(credit),
        .rx_data(rx_data), .rx_valid(rx_valid), .rx_ready(rx_ready),
        .tx_data(tx_data), .tx_valid(tx_valid), .tx_ready(tx_ready)
    );

    shell #(.ADDR_BITS(`ADDR_BITS)) shell (
        .clk(clk), .rst(rst), .build(`BUILD), .credit(credit), .memory_bits(`ADDR_BITS), .active(active),
        .rx_data(rx_data), .rx_valid(rx_valid), .rx_ready(rx_ready),
        .tx_data(tx_data), .tx_last(unused_last), .tx_valid(tx_valid), .tx_ready(tx_ready)
    );
endmodule
`default_nettype wire
