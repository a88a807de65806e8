// The simulator's side of the host's pipes. Bytes for the board come on standard
// input. Those from it leave on descriptor 3, in records: a 16-bit word of the
// length and an end mark, then the bytes.
#include <csignal>
#include <cstdint>
#include <poll.h>
#include <unistd.h>

static volatile std::sig_atomic_t stopped;

class Host {
public:
    size_t waiting() const { return in_end - in_at; }
    uint8_t peek() const { return in[in_at]; }
    uint8_t take() { return in[in_at++]; }

    void put(uint8_t byte) {
        out[out_end++] = byte;
        if (out_end >= sizeof out - 2 * header) flush();
    }

    // Closes the record, with a mark that means what the link makes it mean.
    void mark() {
        close_record(0x8000);
        if (out_end >= sizeof out - 2 * header) flush();
    }

    // Sends what has gathered, and looks for input if there is none.
    void exchange(bool block) {
        flush();
        pollfd input = {0, POLLIN, 0};
        if (waiting() > 0 || poll(&input, 1, block ? -1 : 0) <= 0) return;
        ssize_t n = read(0, in, sizeof in);
        in_at = 0;
        in_end = n > 0 ? n : 0;
        if (n <= 0) stopped = 1;
    }

private:
    static const size_t header = 2;

    void close_record(unsigned flag) {
        unsigned word = (out_end - record - header) | flag;
        if (word == 0) return;
        out[record] = word;
        out[record + 1] = word >> 8;
        record = out_end;
        out_end += header;
    }

    void flush() {
        close_record(0);
        for (size_t at = 0; at < record && !stopped;) {
            ssize_t n = write(3, out + at, record - at);
            if (n < 0) stopped = 1;
            at += n;
        }
        record = 0;
        out_end = header;
    }

    uint8_t in[1 << 16], out[1 << 14];
    size_t in_at = 0, in_end = 0, record = 0, out_end = header;
};
