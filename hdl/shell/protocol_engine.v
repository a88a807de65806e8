// protocol_engine: reads the commands of docs/fpga.md, obeys them in order, and
// answers each. It does one thing at a time, a byte a clock.
// A payload is stored as it comes, since its header has vouched for the address.
// If its CRC then fails, the command counts as not run, and the host repeats it.
// Bench: protocol_engine_tb.v.
`default_nettype none
module protocol_engine #(
    parameter STALL_BITS = 22  // a wait in which nothing moves ends after 2^STALL_BITS clocks
) (
    input  wire        clk,
    input  wire        rst,
    input  wire [7:0]  rx_data,
    input  wire        rx_valid,
    output wire        rx_ready,
    output wire [7:0]  tx_data,
    output wire        tx_last,       // of a reply's header, or of its payload's CRC
    output wire        tx_valid,
    input  wire        tx_ready,
    output wire        active,        // it has work to do without more input

    output reg  [15:0] addr,          // of the byte being stored or fetched
    output wire        memory_write,  // these three store rx_data
    output wire        feed_write,
    output wire        drain_write,
    output reg         feed_commit,
    output reg         drain_commit,
    output wire        memory_read,   // these two are answered two clocks later
    output wire        status_read,
    output wire        status_rewind,
    input  wire [7:0]  memory_data,
    input  wire [7:0]  status_data,

    input  wire [7:0]  feeds_finished,
    input  wire [7:0]  drains_finished,
    input  wire        moving,        // the DMA engine moves a byte
    output reg         clear,         // resets all else
    output reg         bad_frame
);
    localparam [2:0] WRITE = 0, FEED = 1, DRAIN = 2, SYNC = 3, READ = 4, STATUS = 5, RESET = 6, REFUSAL = 7;
    localparam [4:0] COMMAND_MARK = 5'b10100;
    localparam [3:0] REPLY_MARK = 4'b0101;

    // The states that take input come first.
    localparam [3:0] HUNT = 0, FIELDS = 1, CHECK = 2, PAYLOAD = 3,
                     JUDGE = 4, HOLD = 5, ACCEPT = 6, REFUSE = 7,
                     ANSWER = 8, SUM = 9, FETCH = 10, SETTLE = 11, DONE = 12;

    reg [3:0]  state;
    reg [2:0]  index;       // of a byte among fields, or in a CRC
    reg [2:0]  op;
    reg [7:0]  seq, expected, after_feeds, after_drains;
    reg [15:0] first_addr;
    reg [10:0] length;      // what is left of the payload
    reg        second;      // the CRC is the one after the payload
    reg        damaged;
    reg        lost;        // only sync and reset are obeyed
    reg        released;    // the walks that the command names have finished
    reg [1:0]  fetching;    // the reads under way
    reg [STALL_BITS:0] waited;

    wire stalled = waited[STALL_BITS];
    wire fetches = op == READ || op == STATUS;
    wire stores  = op == WRITE || op == FEED || op == DRAIN;
    wire room;

    assign rx_ready = state <= PAYLOAD;
    assign active   = !rx_ready || rx_valid || tx_valid;

    wire storing = state == PAYLOAD && rx_valid && !lost;
    wire reading = state == FETCH && room;
    assign memory_write  = storing && op == WRITE;
    assign feed_write    = storing && op == FEED;
    assign drain_write   = storing && op == DRAIN;
    assign memory_read   = reading && op == READ;
    assign status_read   = reading && op == STATUS;
    assign status_rewind = state == ANSWER;

    wire [31:0] sum;
    wire [31:0] fields   = {first_addr, expected, REPLY_MARK, stalled, op};
    wire [7:0]  sum_byte = sum[8*index[1:0]+:8];
    wire [7:0]  out_byte = !fetching[1] ? fields[8*index[1:0]+:8] : op == READ ? memory_data : status_data;
    wire        marked   = rx_data[7:3] == COMMAND_MARK;
    wire        answers  = state == ANSWER && room || fetching[1];

    crc32 crc (
        .clk(clk), .sum(sum),
        .clear(state == ACCEPT || state == REFUSE || state == DONE),
        .add(rx_valid && (state == HUNT && marked || state == FIELDS || state == PAYLOAD) || answers),
        .data(rx_ready ? rx_data : out_byte)
    );

    landing_fifo #(.WIDTH(9), .LATE(2)) out (
        .clk(clk), .rst(rst), .room(room),
        .push(answers || state == SUM && room),
        .s_data(state == SUM ? {index == 3, sum_byte} : {1'b0, out_byte}),
        .m_data({tx_last, tx_data}), .m_valid(tx_valid), .m_ready(tx_ready)
    );

    // Whether a count has reached a goal, both modulo 256.
    function reached(input [7:0] count, input [7:0] goal);
        reached = count - goal < 8'd128;
    endfunction

    always @(posedge clk) begin
        {feed_commit, drain_commit, clear, bad_frame} <= 0;
        fetching <= {fetching[0], reading};
        released <= reached(feeds_finished, after_feeds) && reached(drains_finished, after_drains);
        if (!stalled) waited <= state == HOLD && !moving ? waited + 1'b1 : 0;

        case (state)
            HUNT: if (rx_valid) begin
                op      <= rx_data[2:0];
                index   <= 1;
                second  <= 0;
                damaged <= rx_data[2:0] == REFUSAL;
                if (marked) state <= FIELDS;
                else if (rx_data != 0 && !lost) state <= REFUSE;
            end
            FIELDS: if (rx_valid) begin
                case (index)
                    1:       seq <= rx_data;
                    2:       after_feeds <= rx_data;
                    3:       after_drains <= rx_data;
                    4:       first_addr[7:0] <= rx_data;
                    5:       first_addr[15:8] <= rx_data;
                    6:       length[7:0] <= rx_data;
                    default: length[10:8] <= rx_data[2:0];
                endcase
                index <= index + 1'b1;
                if (index == 7) state <= CHECK;
            end
            CHECK: if (rx_valid) begin
                if (rx_data != sum_byte) damaged <= 1;
                index <= index + 1'b1;
                if (index == 3) state <= JUDGE;
            end
            JUDGE: begin
                addr  <= first_addr;
                index <= 0;
                if (damaged) state <= REFUSE;
                else if (op == SYNC || op == RESET) state <= ACCEPT;
                // A payload is skipped, so that nothing in it is taken for a command.
                else if (lost) state <= stores && length != 0 ? PAYLOAD : DONE;
                else if (second) state <= ACCEPT;
                else state <= seq == expected ? HOLD : REFUSE;
            end
            HOLD: if (released || stalled) state <= stores && length != 0 ? PAYLOAD : ACCEPT;
            PAYLOAD: if (rx_valid) begin
                addr   <= addr + 1'b1;
                length <= length - 1'b1;
                second <= 1;
                if (length == 1) state <= CHECK;
            end
            ACCEPT: begin
                feed_commit  <= op == FEED;
                drain_commit <= op == DRAIN;
                lost         <= 0;
                state        <= ANSWER;
                if (op == RESET) {clear, expected, waited} <= {1'b1, 8'd0, {STALL_BITS + 1{1'b0}}};
                else if (op != SYNC) expected <= expected + 1'b1;
            end
            REFUSE: begin
                bad_frame <= !lost;
                lost      <= 1;
                op        <= REFUSAL;
                index     <= 0;
                state     <= lost ? HUNT : ANSWER;
            end
            ANSWER: if (room) begin
                index <= index == 3 ? 3'd0 : index + 1'b1;
                if (index == 3) state <= SUM;
            end
            SUM: if (room) begin
                index <= index == 3 ? 3'd0 : index + 1'b1;
                if (index == 3) state <= fetches && length != 0 ? FETCH : DONE;
            end
            FETCH: if (room) begin
                addr   <= addr + 1'b1;
                length <= length - 1'b1;
                if (length == 1) state <= SETTLE;
            end
            SETTLE: if (!fetching[0]) state <= SUM;
            default: state <= HUNT;
        endcase

        if (rst) begin
            state    <= DONE;
            lost     <= 1;
            expected <= 0;
            fetching <= 0;
            waited   <= 0;
            clear    <= 1;
        end
    end
endmodule
`default_nettype wire
