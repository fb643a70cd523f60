/* The loads of `make bench-scale`. Each prints its table. */
#pragma once

struct scale_options {
    char *folder;
    unsigned size;    /* of the larger backlog */
    unsigned count;   /* of the transactions that share records */
    unsigned records; /* of the larger typed file */
    unsigned entries; /* of the larger journal */
    unsigned runs;
};

void backlog_measure(const struct scale_options *options);
void contention_measure_counter(const struct scale_options *options);
void contention_measure_transfers(const struct scale_options *options);
void cache_measure(const struct scale_options *options);
void cobol_measure(const struct scale_options *options);
void journal_measure(const struct scale_options *options);
void priority_measure(const struct scale_options *options);
void records_measure(const struct scale_options *options);
void records_measure_posting(const struct scale_options *options);
