// stream_memory: the board's memory, shared by the link and the DMA engine.
// It does one write and one read a clock. The link goes first, and the DMA engine
// may ask only in a clock in which the link does not. Data comes two clocks after
// its read. A read of a byte within two clocks of its write is undefined.
// Bench: stream_memory_tb.v.
`default_nettype none
module stream_memory #(
    parameter ADDR_BITS = 13
) (
    input  wire                 clk,
    input  wire [ADDR_BITS-1:0] link_addr,
    input  wire                 link_read,
    input  wire                 link_write,
    input  wire [7:0]           link_data,
    input  wire [ADDR_BITS-1:0] feed_addr,
    input  wire [ADDR_BITS-1:0] drain_addr,
    input  wire                 drain_write,
    input  wire [7:0]           drain_data,
    output reg  [7:0]           read_data
);
    (* no_rw_check *) reg [7:0] bytes[0:(1<<ADDR_BITS)-1];

    reg                 write;
    reg [ADDR_BITS-1:0] write_addr;
    reg [7:0]           write_data, fetched;

    always @(posedge clk) begin
        write      <= link_write || drain_write;
        write_addr <= link_write ? link_addr : drain_addr;
        write_data <= link_write ? link_data : drain_data;
        if (write) bytes[write_addr] <= write_data;
        fetched   <= bytes[link_read ? link_addr : feed_addr];
        read_data <= fetched;
    end
endmodule
`default_nettype wire
