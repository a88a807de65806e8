// Stands where a GPU's OpenCL runtime would, and notes what it would be allowed.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

__attribute__((constructor)) static void note(void) {
	const char *visible = getenv("CUDA_VISIBLE_DEVICES");
	FILE *log = fopen("/home/ann/runtime.log", "a");
	if (!log) return;
	fprintf(log, "visible %s, opens %d %d\n", visible ? visible : "all",
		open("/dev/nvidia0", O_RDWR) >= 0, open("/dev/nvidia1", O_RDWR) >= 0);
	fclose(log);
}
