// ft232h_link: byte streams over an FT232H in 245 synchronous FIFO mode, whose
// 60 MHz clock is unrelated to the shell's.
// The chip's timing leaves no time for logic, so every pin has a register in its
// pad, outside this module: the inputs here are a clock old, and the outputs
// reach the pins a clock later. All of them are active high.
// It reads a byte a clock. It writes one every other clock, so that it knows
// whether the chip took a byte before it offers the next. Bench: ft232h_link_tb.v.
`default_nettype none
module ft232h_link (
    input  wire       link_clk,
    input  wire       rxf,       // the chip has a byte
    input  wire       txe,       // the chip has room
    input  wire [7:0] data_in,
    output wire [7:0] data_out,
    output wire       drive,     // the FPGA drives the data pins
    output wire       oe,        // the chip does
    output wire       rd,
    output wire       wr,
    output wire       siwu,      // sends a part-filled packet now

    input  wire       clk,
    output wire [15:0] credit,
    output wire [7:0] rx_data,
    output wire       rx_valid,
    input  wire       rx_ready,
    input  wire [7:0] tx_data,
    input  wire       tx_valid,
    output wire       tx_ready
);
    // The chip holds back what does not fit, so this only covers USB's latency.
    assign credit = 16'd32768;

    localparam [1:0] IDLE = 0, TURN = 1, READ = 2, WRITE = 3;

    reg [1:0] state = IDLE;
    reg [1:0] was_rd = 0, was_wr = 0;  // bit 0 is on the pin now; bit 1 goes with the inputs
    reg [7:0] held_data;
    reg       held = 0;                // the chip has yet to take held_data
    reg       unsent = 0;              // it has taken bytes since the last siwu
    reg [5:0] lull = 0;                // clocks without a write; siwu is high from 32 to 47

    wire       room, next_valid;
    wire [7:0] next_data;
    wire       taken = was_wr[1] && txe;
    wire       free = !held || taken;
    wire       wants_write = held && txe && !siwu;

    async_fifo #(.LATE(3)) from_host (
        .s_clk(link_clk), .room(room), .push(was_rd[1] && rxf), .s_data(data_in),
        .m_clk(clk), .m_data(rx_data), .m_valid(rx_valid), .m_ready(rx_ready)
    );

    async_fifo to_host (
        .s_clk(clk), .room(tx_ready), .push(tx_valid && tx_ready), .s_data(tx_data),
        .m_clk(link_clk), .m_data(next_data), .m_valid(next_valid), .m_ready(free)
    );

    assign data_out = free ? next_data : held_data;
    assign drive    = state == WRITE;
    assign oe       = state == TURN || state == READ;
    assign rd       = state == READ;
    assign wr       = drive && !was_wr[0] && txe && (!free || next_valid);
    assign siwu     = lull[5];

    always @(posedge link_clk) begin
        was_rd    <= {was_rd[0], rd};
        was_wr    <= {was_wr[0], wr};
        held_data <= data_out;
        if (free) held <= next_valid;

        // Replies go first: they are short, and bring the host its credit.
        case (state)
            IDLE:    if (wants_write) state <= WRITE;
                     else if (rxf && room) state <= TURN;
            WRITE:   if (!wr && !was_wr[0]) state <= IDLE;
            default: state <= rxf && room && !wants_write ? READ : IDLE;
        endcase

        if (taken) unsent <= 1;
        else if (siwu) unsent <= 0;
        if (siwu) lull <= lull == 47 ? 6'd0 : lull + 1'b1;
        else lull <= unsent && !held ? lull + 1'b1 : 6'd0;
    end
endmodule
`default_nettype wire
