// A stand-in for libusb with one FTDI chip behind it, at every address. Its channels
// send back what they receive, but in MPSSE mode they answer each "read pins".
// Tests steer it through the struct called fake.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct transfer {
	void *handle;
	uint8_t flags, endpoint, type;
	unsigned timeout;
	int status, length, actual;
	void (*callback)(struct transfer *);
	void *user;
	uint8_t *buffer;
	int iso;
};

struct {
	int32_t stalled;   // this endpoint, until its halt is cleared
	int32_t unplugged; // 1, or 2 while the kernel has not noticed, and sees errors on the wire
	int32_t pace;      // transfers that finish each way in one wait; 0 is all, -1 none
	int32_t burst;     // the most data in one read; 0 is no limit
	int32_t pins[3];   // the answers to "read pins"
	int32_t eeprom;
	int32_t opened;    // the address of the device that was opened last
	int32_t held;      // contexts, handles, claims and transfers that are not freed
	int32_t overtaken; // cancelled transfers, by a later one that could then leave a gap in the stream
	int32_t requests;  // control transfers, each logged as request, value and index
	int32_t log[64][3];
	int32_t length;    // of what the chip has received and not sent back
	uint8_t data[1 << 21];
} fake;

static struct { struct transfer *t; int cancelled; } queue[256];
static int queued, mpsse, answers, answered;
static intptr_t devices[] = {2, 3, 4, 5, 0};

int libusb_init(void **context) { *context = &fake; fake.held++; return 0; }
void libusb_exit(void *context) { fake.held--; }
long libusb_get_device_list(void *context, void **list) { *list = devices; return 4; }
void libusb_free_device_list(void *list, int unref) {}
uint8_t libusb_get_bus_number(intptr_t device) { return 1; }
uint8_t libusb_get_device_address(intptr_t device) { return device; }
int libusb_open(intptr_t device, void **handle) { *handle = &fake; fake.opened = device; fake.held++; return 0; }
void libusb_close(void *handle) { fake.held--; }
int libusb_set_auto_detach_kernel_driver(void *handle, int on) { return 0; }
int libusb_claim_interface(void *handle, int n) { fake.held++; return 0; }
int libusb_release_interface(void *handle, int n) { fake.held--; return 0; }
void *libusb_alloc_transfer(int iso) { fake.held++; return calloc(1, sizeof(struct transfer)); }
void libusb_free_transfer(void *t) { fake.held--; free(t); }

int libusb_clear_halt(void *handle, uint8_t endpoint) {
	if (fake.stalled == endpoint) fake.stalled = 0;
	return (int[]){0, -4, -99}[fake.unplugged];
}

int libusb_control_transfer(void *handle, uint8_t type, uint8_t request, uint16_t value, uint16_t index, uint8_t *data, uint16_t n, unsigned ms) {
	if (fake.unplugged) return fake.unplugged == 1 ? -4 : -1;
	memcpy(fake.log[fake.requests++ % 64], (int32_t[]){request, value, index}, sizeof fake.log[0]);
	if (request == 0x00 && value == 2) fake.length = answers = answered = 0;
	if (request == 0x0B) mpsse = value >> 8 == 2;
	if (request == 0x90) memcpy(data, &fake.eeprom, n);
	return n;
}

int libusb_submit_transfer(struct transfer *t) {
	if (fake.unplugged == 1) return -4;
	queue[queued].t = t;
	queue[queued++].cancelled = 0;
	return 0;
}

int libusb_cancel_transfer(struct transfer *t) {
	int found = 0;
	for (int i = 0; i < queued; i++) {
		if (queue[i].t == t) found = queue[i].cancelled = 1;
		else if (found && !queue[i].cancelled && queue[i].t->endpoint == t->endpoint) fake.overtaken++;
	}
	return found ? 0 : -5;
}

static void send_back(struct transfer *t) {
	int left = fake.burst && fake.burst < fake.length ? fake.burst : fake.length, from = 0;
	for (int n = 510; n == 510 && t->actual < t->length; from += n, left -= n) {
		n = left < 510 ? left : 510;
		memcpy(t->buffer + t->actual, "\x32\x60", 2);
		memcpy(t->buffer + t->actual + 2, fake.data + from, n);
		t->actual += 2 + n;
	}
	memmove(fake.data, fake.data + from, fake.length -= from);
}

static int finish(struct transfer *t, int cancelled, int *moved) {
	int in = t->endpoint >> 7;
	t->actual = 0;
	if (cancelled) return 3;
	if (fake.unplugged) return fake.unplugged == 1 ? 5 : 1;
	if (fake.stalled == t->endpoint) return 4;
	if (fake.pace && moved[in] >= fake.pace) return -1;
	if (!in) {
		memcpy(fake.data + fake.length, t->buffer, t->actual = t->length);
		fake.length += t->length;
		if (mpsse && fake.length > 1 && !memcmp(fake.data + fake.length - 2, "\x81\x87", 2)) answers++;
	} else if (mpsse) {
		if (answered == answers) return -1;
		memcpy(t->buffer, (uint8_t[]){0x32, 0x60, fake.pins[answered++]}, t->actual = 3);
	} else if (fake.length > 0 || moved[in] == 0) { // an idle chip sends its status once
		send_back(t);
	} else {
		return -1;
	}
	moved[in]++;
	return 0;
}

int libusb_handle_events_timeout(void *context, void *timeval) {
	int kept = 0, moved[2] = {0, 0}, waiting[2] = {0, 0};
	for (int i = 0; i < queued; i++) {
		struct transfer *t = queue[i].t;
		int in = t->endpoint >> 7, status = waiting[in] && !queue[i].cancelled ? -1 : finish(t, queue[i].cancelled, moved);
		if (status < 0) queue[kept++] = queue[i], waiting[in] = 1;
		else t->status = status;
	}
	queued = kept;
	return moved[0] + moved[1] ? 0 : -10; // as if a signal came
}
