/* The peer for native tasks: each reads one of eight variables and writes another. */
void run(float *v, int count) {
#pragma omp parallel
#pragma omp single
    for (int i = 0; i < count; i++) {
        float *source = v + i % 8 * 16, *target = v + (i + 3) % 8 * 16;
#pragma omp task depend(in : source[0]) depend(out : target[0])
        *target = *source + 1;
        /* libgomp's cost for each task grows with the backlog, so this keeps it at its best. */
        if (i % 128 == 127) {
#pragma omp taskwait
        }
    }
}
