// Clocks the module benches until every one has been done once.
// Arguments: Verilator's, such as +verilator+seed+1.
#include <cstdio>

#include "Vmodel.h"

int main(int argc, char **argv) {
    Verilated::commandArgs(argc, argv);
    Vmodel benches;
    for (long edges = 0; !benches.done; edges++) {
        benches.clk = edges & 1;
        benches.late = edges > 2 * 400000;
        benches.eval();
    }
    std::puts("all benches are done");
}
