// The chips at the other end of each link, clock by clock. Before a rising edge,
// edge() sees the board's pins as the chip would at that edge, and sets its own
// as they are during that clock. It reports whether the chip has work in hand.
#include <algorithm>
#include <cstdio>
#include <cstdlib>

static void require(bool rule, const char *broken) {
    if (rule) return;
    std::fprintf(stderr, "%s\n", broken);
    std::exit(1);
}

// An FT232H in synchronous FIFO mode. USB fills its buffer a packet at a time.
class Ft232h {
public:
    explicit Ft232h(double bytes_per_clock) : rate(bytes_per_clock) {}

    bool edge(Vmodel &b, Host &host) {
        size_t coming = std::min(host.waiting() - buffered, packet);
        if (coming > 0 && buffered <= packet && (progress += rate) >= coming) {
            progress -= coming;
            buffered += coming;
        }
        b.ft_rxf_n = buffered == 0;
        b.ft_txe_n = full > 0;
        if (full > 0) full--;
        if (!b.ft_oe_n || !b.ft_rd_n) {
            require(!b.ft_drive && b.ft_wr_n, "FT232H: the FPGA drives the bus during a read");
            require(b.ft_rd_n || (enabled && !b.ft_oe_n), "FT232H: RD# fell less than a clock after OE#");
            b.ft_data_in = buffered > 0 ? host.peek() : 0xff;
            if (!b.ft_rd_n && buffered > 0) host.take(), buffered--;
        }
        enabled = !b.ft_oe_n;
        if (!b.ft_wr_n && !b.ft_txe_n) {
            require(b.ft_drive && b.ft_siwu_n, "FT232H: a write without data, or during SIWU#");
            host.put(b.ft_data_out);
            if (++written % packet == 0) full = 3;
        }
        if (!b.ft_siwu_n) {
            pulse++;
        } else if (pulse > 0) {
            require(pulse >= 15, "FT232H: SIWU# was low for less than 250 ns");
            host.mark();
            pulse = 0;
        }
        return !b.ft_wr_n;
    }

private:
    const size_t packet = 512;
    double rate, progress = 0;
    size_t buffered = 0, written = 0;
    int full = 0, pulse = 0;
    bool enabled = false;
};

// A UART: 8 bits, no parity, one stop bit.
class Uart {
public:
    explicit Uart(int clocks_per_bit) : period(clocks_per_bit) {}

    bool edge(Vmodel &b, Host &host) {
        if (sending == 0 && host.waiting() > 0) {
            out = 1 << 9 | host.take() << 1;
            sending = 10 * period;
        }
        if (sending > 0 && sending-- % period == 0) {
            b.uart_rx = out & 1;
            out >>= 1;
        }
        if (receiving == 0) {
            if (!b.uart_tx) receiving = 9 * period + period / 2;
        } else if (--receiving == 0) {
            require(b.uart_tx, "UART: a byte has no stop bit");
            host.put(in);
        } else if (receiving % period == 0) {
            in = in >> 1 | b.uart_tx << 7;
        }
        return sending > 0 || receiving > 0;
    }

private:
    int period, sending = 0, receiving = 0;
    unsigned out = 0;
    uint8_t in = 0;
};

// One channel of XDMA, which always has room for what the board sends.
class Axis {
public:
    bool edge(Vmodel &b, Host &host) {
        if (moved) b.h2c_tvalid = 0;
        if (!b.h2c_tvalid && host.waiting() > 0) {
            int n = std::min<size_t>(host.waiting(), 16);
            for (int i = 0; i < 4; i++) b.h2c_tdata[i] = 0;
            for (int i = 0; i < n; i++) b.h2c_tdata[i / 4] |= uint32_t(host.take()) << i % 4 * 8;
            b.h2c_tkeep = (1 << n) - 1;
            b.h2c_tvalid = 1;
        }
        moved = b.h2c_tready;
        if (b.c2h_tvalid) {
            unsigned keep = b.c2h_tkeep;
            require(b.c2h_tlast ? keep != 0 && (keep & (keep + 1)) == 0 : keep == 0xffff, "AXI-Stream: a wrong tkeep");
            for (int i = 0; keep >> i & 1; i++) host.put(b.c2h_tdata[i / 4] >> i % 4 * 8);
            if (b.c2h_tlast) host.mark();
        }
        return b.h2c_tvalid || b.c2h_tvalid;
    }

private:
    bool moved = false;
};
