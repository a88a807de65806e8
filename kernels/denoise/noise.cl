// variances returns those of a frame's fine and coarse noise.
INLINE float2 variances(global const ushort *noise) {
    float2 level = (float2)(noise[0], noise[1]);
    return level * level + 0x1p-10f;
}
#line 1
