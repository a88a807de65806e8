// status_block: the shell's identity and counters, as docs/fpga.md lays them out.
// After rewind, each read gives the next byte two clocks later. A counter is
// copied whole at its first byte. Bench: status_block_tb.v.
`default_nettype none
module status_block (
    input  wire         clk,
    input  wire         rst,
    input  wire [255:0] identity,  // constant
    input  wire         busy,
    input  wire         start,
    input  wire         byte_in,
    input  wire         byte_out,
    input  wire         bad_frame,
    input  wire         rewind,
    input  wire         read,
    output reg  [7:0]   data
);
    reg [4:0]  events;
    reg [47:0] cycles, busy_cycles, starts, bytes_in, bytes_out, bad_frames;

    always @(posedge clk) begin
        events <= {bad_frame, byte_out, byte_in, start, busy};
        cycles <= cycles + 1'b1;
        if (events[0]) busy_cycles <= busy_cycles + 1'b1;
        if (events[1]) starts <= starts + 1'b1;
        if (events[2]) bytes_in <= bytes_in + 1'b1;
        if (events[3]) bytes_out <= bytes_out + 1'b1;
        if (events[4]) bad_frames <= bad_frames + 1'b1;
        if (rst) begin
            events      <= 0;
            cycles      <= 0;
            busy_cycles <= 0;
            starts      <= 0;
            bytes_in    <= 0;
            bytes_out   <= 0;
            bad_frames  <= 0;
        end
    end

    reg [5:0]  index;          // in the identity; 32 after it
    reg [2:0]  counter, part;  // then which counter, and which of its bytes
    reg [47:0] copy;

    always @(posedge clk) begin
        data <= copy[7:0];
        if (rewind) begin
            index   <= 0;
            counter <= 0;
            part    <= 0;
        end else if (read && !index[5]) begin
            copy[7:0] <= identity[8*index[4:0]+:8];
            index     <= index + 1'b1;
        end else if (read) begin
            part <= part == 5 ? 3'd0 : part + 1'b1;
            if (part != 0) copy <= copy >> 8;
            else begin
                counter <= counter + 1'b1;
                case (counter)
                    0:       copy <= cycles;
                    1:       copy <= busy_cycles;
                    2:       copy <= starts;
                    3:       copy <= bytes_in;
                    4:       copy <= bytes_out;
                    default: copy <= bad_frames;
                endcase
            end
        end
    end
endmodule
`default_nettype wire
