// uart_link: byte streams over two wires. Nothing can hold the host back, so
// the credit is what the receive buffer holds. Bench: uart_link_tb.v.
`default_nettype none
module uart_link (
    input  wire        clk,
    input  wire        rst,
    input  wire [15:0] clocks_per_bit,
    input  wire        uart_rx,
    output wire        uart_tx,

    output wire [15:0] credit,
    output wire [7:0]  rx_data,
    output wire        rx_valid,
    input  wire        rx_ready,
    input  wire [7:0]  tx_data,
    input  wire        tx_valid,
    output wire        tx_ready
);
    localparam BUFFER_BITS = 10;
    assign credit = (16'd1 << BUFFER_BITS) - 16'd1;

    wire [7:0] data;
    wire       valid, room;

    uart_rx receiver (.clk(clk), .rst(rst), .clocks_per_bit(clocks_per_bit), .line(uart_rx), .data(data), .valid(valid));

    async_fifo #(.ADDR_BITS(BUFFER_BITS)) buffer (
        .s_clk(clk), .room(room), .push(valid && room), .s_data(data),
        .m_clk(clk), .m_data(rx_data), .m_valid(rx_valid), .m_ready(rx_ready)
    );

    uart_tx sender (
        .clk(clk), .rst(rst), .clocks_per_bit(clocks_per_bit),
        .s_data(tx_data), .s_valid(tx_valid), .s_ready(tx_ready), .line(uart_tx)
    );
endmodule
`default_nettype wire
