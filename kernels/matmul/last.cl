// The pattern has picked the last step.
KERNEL(matmul_last) {
    position p = ITEM();
    if (INSIDE(p))
        *OUT(0, p) = *IN(0, p);
}
