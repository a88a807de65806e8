// The host defines STEPS, which declares a variable for each instruction, and RESULT.

#define LANE(n) IN(n, p)[IN##n##_LANES > 1 ? lane : 0]
#define FLOOR_DIVIDE(a, b) (b == 0 ? 0 : a / b - (a % b != 0 && (a < 0) != (b < 0)))

KERNEL(evaluate) {
    EACH_SAMPLE(p)
        for (int lane = 0; lane < OUT0_LANES; lane++) {
            STEPS
            OUT(0, p)[lane] = RESULT;
        }
}
