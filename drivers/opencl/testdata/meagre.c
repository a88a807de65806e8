// PoCL, made to promise no more than OpenCL 1.2 demands. It has no optional
// arithmetic, and what a read brings reaches the host only at clFinish. With
// EMBEDDED set, it has that profile, and no 64-bit integers.
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef int call(void *, size_t, size_t, void *, void *);
typedef int transfer(void *, void *, unsigned, size_t, size_t, void *, unsigned, void *, void *);
enum { DEVICE_INFO = 3, FINISH = 47, READ = 48 }; // in the dispatch table

static void *pocl[READ + 1];
static int (*pocl_platforms)(unsigned, void ****, unsigned *);
static struct { void *to, *from; size_t size; } late; // one read at a time

static int answer(const void *value, size_t size, void *to, size_t *size_to) {
	if (to) memcpy(to, value, size);
	if (size_to) *size_to = size;
	return 0;
}

static int device_info(void *device, unsigned name, size_t size, void *to, void *size_to) {
	static const uint64_t floats = 0x6;
	if (name == 0x101B) return answer(&floats, 8, to, size_to);
	if (name == 0x1030) return answer("cl_khr_icd", 11, to, size_to);
	if (name == 0x102E && getenv("EMBEDDED")) return answer("EMBEDDED_PROFILE", 17, to, size_to);
	return ((call *)pocl[DEVICE_INFO])(device, name, size, to, size_to);
}

static int read_late(void *queue, void *buffer, unsigned blocking, size_t at, size_t size, void *to, unsigned n, void *after, void *event) {
	late.to = to, late.from = malloc(size), late.size = size;
	return ((transfer *)pocl[READ])(queue, buffer, blocking, at, size, late.from, n, after, event);
}

static int finish(void *queue) {
	int status = ((call *)pocl[FINISH])(queue, 0, 0, 0, 0);
	if (late.size) memcpy(late.to, late.from, late.size);
	late.size = 0;
	return status;
}

static int platforms(unsigned n, void ****list, unsigned *count) {
	int status = pocl_platforms(n, list, count);
	if (status == 0 && list && !pocl[READ]) {
		void **table = **list;
		memcpy(pocl, table, sizeof pocl);
		table[DEVICE_INFO] = device_info, table[FINISH] = finish, table[READ] = read_late;
	}
	return status;
}

void *clGetExtensionFunctionAddress(const char *name) {
	void *(*find)(const char *) = dlsym(dlopen("libpocl.so.2", RTLD_LAZY), "clGetExtensionFunctionAddress");
	pocl_platforms = find(name);
	return platforms;
}
