// shell: all that lies between a link's byte streams and a core: the protocol
// engine, the board's memory, the DMA engine and the counters. The macro CORE
// names the core's module. docs/fpga.md describes the protocol and the core port.
// The Go tests of drivers/fpga/sim are its bench, with a core that stalls at random.
`default_nettype none
module shell #(
    parameter ADDR_BITS = 13
) (
    input  wire         clk,
    input  wire         rst,
    // Constants that the shell reports. As ports, one simulator serves every image of a core.
    input  wire [223:0] build,
    input  wire [15:0]  credit,
    input  wire [7:0]   memory_bits,

    input  wire [7:0]   rx_data,
    input  wire         rx_valid,
    output wire         rx_ready,
    output wire [7:0]   tx_data,
    output wire         tx_last,
    output wire         tx_valid,
    input  wire         tx_ready,
    output reg          active  // a reply is owed
);
    localparam [7:0] VERSION = 1;

    /* verilator lint_off UNUSEDSIGNAL */
    wire [15:0] link_addr;  // may be wider than the memory needs
    /* verilator lint_on UNUSEDSIGNAL */
    wire [7:0]  memory_data, status_data, feeds_finished, drains_finished;
    wire        link_write, link_read, status_read, status_rewind, clear, bad_frame, engine_active;
    wire        feed_write, feed_commit, drain_write, drain_commit;
    reg         moving;

    protocol_engine engine (
        .clk(clk), .rst(rst), .active(engine_active),
        .rx_data(rx_data), .rx_valid(rx_valid), .rx_ready(rx_ready),
        .tx_data(tx_data), .tx_last(tx_last), .tx_valid(tx_valid), .tx_ready(tx_ready),
        .addr(link_addr), .memory_write(link_write), .memory_read(link_read), .memory_data(memory_data),
        .feed_write(feed_write), .feed_commit(feed_commit), .feeds_finished(feeds_finished),
        .drain_write(drain_write), .drain_commit(drain_commit), .drains_finished(drains_finished),
        .status_read(status_read), .status_rewind(status_rewind), .status_data(status_data),
        .moving(moving), .clear(clear), .bad_frame(bad_frame)
    );

    wire [95:0] params;
    wire [7:0]  s_data, m_data;
    wire        start, idle, busy, s_last, s_valid, s_ready, m_valid, m_ready;

    `CORE core (
        .clk(clk), .rst(clear), .params(params), .start(start), .idle(idle), .busy(busy),
        .s_data(s_data), .s_last(s_last), .s_valid(s_valid), .s_ready(s_ready),
        .m_data(m_data), .m_valid(m_valid), .m_ready(m_ready)
    );

    // From memory to the core.
    wire [ADDR_BITS-1:0] feed_addr;
    wire                 feed_valid, feed_last, feed_room;
    wire                 feed_step = feed_valid && feed_room && !link_read;
    reg  [1:0]           fetching, fetching_last;
    reg  [1:0]           quiet;  // the core has had all its input for one clock, and for two
    wire                 delivered = fetching == 0 && !s_valid;

    dma_walker #(.ADDR_BITS(ADDR_BITS)) feeds (
        .clk(clk), .rst(clear), .finished(feeds_finished),
        .write(feed_write), .write_index(link_addr[4:0]), .write_data(rx_data), .commit(feed_commit),
        .may_start(quiet[1] && idle), .start(start), .params(params),
        .valid(feed_valid), .addr(feed_addr), .last(feed_last), .step(feed_step)
    );

    landing_fifo #(.WIDTH(9), .LATE(2)) to_core (
        .clk(clk), .rst(clear), .room(feed_room), .push(fetching[1]), .s_data({fetching_last[1], memory_data}),
        .m_data({s_last, s_data}), .m_valid(s_valid), .m_ready(s_ready)
    );

    // From the core to memory.
    wire [ADDR_BITS-1:0] drain_addr;
    wire [7:0]           result;
    wire                 drain_valid, result_valid;
    wire                 drain_ready = drain_valid && !link_write;
    wire                 drain_step = drain_ready && result_valid;

    landing_fifo from_core (
        .clk(clk), .rst(clear), .room(m_ready), .push(m_valid && m_ready), .s_data(m_data),
        .m_data(result), .m_valid(result_valid), .m_ready(drain_ready)
    );

    /* verilator lint_off PINCONNECTEMPTY */
    dma_walker #(.ADDR_BITS(ADDR_BITS)) drains (
        .clk(clk), .rst(clear), .finished(drains_finished),
        .write(drain_write), .write_index(link_addr[4:0]), .write_data(rx_data), .commit(drain_commit),
        .may_start(1'b1), .start(), .params(),
        .valid(drain_valid), .addr(drain_addr), .last(), .step(drain_step)
    );
    /* verilator lint_on PINCONNECTEMPTY */

    always @(posedge clk) begin
        fetching      <= clear ? 2'b0 : {fetching[0], feed_step};
        fetching_last <= {fetching_last[0], feed_last};
        quiet         <= delivered ? {quiet[0], 1'b1} : 2'b0;
        moving        <= feed_step || drain_step;
        active        <= engine_active;
    end

    stream_memory #(.ADDR_BITS(ADDR_BITS)) memory (
        .clk(clk), .read_data(memory_data),
        .link_addr(link_addr[ADDR_BITS-1:0]), .link_read(link_read), .link_write(link_write), .link_data(rx_data),
        .feed_addr(feed_addr), .drain_addr(drain_addr), .drain_write(drain_step), .drain_data(result)
    );

    status_block status (
        .clk(clk), .rst(clear), .identity({build, credit, memory_bits, VERSION}),
        .busy(busy), .start(start), .bad_frame(bad_frame),
        .byte_in(rx_valid && rx_ready), .byte_out(tx_valid && tx_ready),
        .rewind(status_rewind), .read(status_read), .data(status_data)
    );
endmodule
`default_nettype wire
