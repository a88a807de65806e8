// The input's pattern has done the moving, so delay only copies.
KERNEL(delay) {
    column c = COLUMN();
    EACH_ROW(y, c)
        STORE_ROW(c, y, LOAD_ROW(0, c, y));
}
