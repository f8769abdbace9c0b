int recurse(int depth) {
    volatile char frame[4096];
    frame[depth] = 1;
    return depth == 0 ? 0 : recurse(depth - 1) + frame[depth];
}
