// Runs sim_board against the chip of one link. The clock stops while the board
// owes no reply, so its cycles do not depend on how quick the host is.
// Arguments: link, build in hex, memory bits, clocks a bit, bytes a clock, [waveform].
#include <string>

#include "Vmodel.h"
#if VM_TRACE
#include "verilated_vcd_c.h"
#endif

#include "host.h"
// The chips use the host.
#include "chips.h"

class Simulation {
public:
    Vmodel board;

    explicit Simulation(const char *waveform) {
#if VM_TRACE
        board.trace(&trace, 99);
        trace.open(waveform);
        require(trace.isOpen(), "the waveform cannot be written");
#else
        (void)waveform;
#endif
    }

    template <class Chip> void run(Chip chip) {
        // It takes less than this for a byte to pass a front end.
        const int settle = 96;
        const int between_exchanges = 4096;
        board.rst = 1;
        for (int i = 0; i < 300; i++) clock();
        board.rst = 0;
        for (int quiet = 0; !stopped && !Verilated::gotFinish();) {
            for (int i = 0; i < between_exchanges && quiet < settle; i++) {
                bool working = chip.edge(board, host);
                clock();
                quiet = working || board.active || host.waiting() > 0 ? 0 : quiet + 1;
            }
            host.exchange(quiet == settle);
            if (host.waiting() > 0) quiet = 0;
        }
        require(!Verilated::gotFinish(), "the core called $finish");
    }

private:
    void clock() {
        half(0);
        half(1);
    }

    void half(int level) {
        board.clk = level;
        board.eval();
#if VM_TRACE
        trace.dump(time++);
#endif
    }

    Host host;
#if VM_TRACE
    VerilatedVcdC trace;
    uint64_t time = 0;
#endif
};

int main(int argc, char **argv) {
    require(argc >= 6, "too few arguments");
    std::signal(SIGTERM, [](int) { stopped = 1; });
    std::signal(SIGPIPE, SIG_IGN);
    Verilated::traceEverOn(VM_TRACE);
    Simulation sim(argv[6]);
    Vmodel &b = sim.board;
    std::string link = argv[1], build = argv[2];
    for (int i = 0; i < 7; i++) b.build[i] = std::stoul(build.substr(48 - 8 * i, 8), nullptr, 16);
    b.memory_bits = std::stoi(argv[3]);
    b.clocks_per_bit = std::stoi(argv[4]);
    b.ft_rxf_n = b.ft_txe_n = b.uart_rx = 1;
    b.link = link == "fifo" ? 0 : link == "uart" ? 1 : 2;
    if (b.link == 0) sim.run(Ft232h(std::stod(argv[5])));
    if (b.link == 1) sim.run(Uart(b.clocks_per_bit));
    if (b.link == 2) sim.run(Axis());
}
