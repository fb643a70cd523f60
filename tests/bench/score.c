#include "tests/bench/score.h"

#include "tests/bench/sample.h"

struct score score_new(const struct contestant *contestant, unsigned count)
{
    return (struct score){contestant,   count,        sample_new(), sample_new(),
                          sample_new(), sample_new(), sample_new()};
}

void score_clear(struct score *score)
{
    g_array_unref(score->rates);
    g_array_unref(score->cpu_seconds);
    g_array_unref(score->shared_seconds);
    g_array_unref(score->bytes);
    g_array_unref(score->waits);
}

void score_add_run(struct score *score, struct usage used)
{
    sample_add(score->rates, score->count / used.seconds);
    sample_add(score->cpu_seconds, used.cpu_seconds / score->count);
    sample_add(score->shared_seconds, used.shared_seconds / score->count);
    sample_add(score->bytes, used.bytes / score->count);
}

static const struct score *best_peer(const struct score *scores, size_t count)
{
    const struct score *best = NULL;
    for (const struct score *score = scores; score < scores + count; score++)
        if (score->contestant->is_peer &&
            (!best || sample_median(score->rates) > sample_median(best->rates)))
            best = score;
    return best;
}

static bool has_shared_server(const struct score *scores, size_t count)
{
    for (const struct score *score = scores; score < scores + count; score++)
        if (score->contestant->shared_process)
            return true;
    return false;
}

static void print_rates(const struct score *scores, size_t count, GArray *sync_rates)
{
    const struct score *peer = best_peer(scores, count);
    double standard = sample_median((peer ? peer : scores)->rates);
    bool shares = has_shared_server(scores, count);
    bool has_syncs = sync_rates->len > 0;
    printf("| Contestant | Movements | Median/s | Lowest | Highest | Ratio to %s "
           "| 99th percentile, ms | CPU µs each | Bytes written each |%s%s\n"
           "| --- | ---: | ---: | ---: | ---: | ---: | ---: | ---: | ---: |%s%s\n",
           peer ? "the best peer" : "the first", has_syncs ? " Share of the disk's syncs |" : "",
           shares ? " Server's CPU µs each |" : "", has_syncs ? " ---: |" : "",
           shares ? " ---: |" : "");
    for (const struct score *score = scores; score < scores + count; score++) {
        double median = sample_median(score->rates);
        printf("| %s | %u | %.0f | %.0f | %.0f | %.3g | %.2f | %.1f | %.0f |",
               score->contestant->description, score->count, median,
               sample_percentile(score->rates, 0), sample_percentile(score->rates, 100),
               median / standard, sample_percentile(score->waits, 99) * 1e3,
               sample_median(score->cpu_seconds) * 1e6, sample_median(score->bytes));
        if (has_syncs)
            printf(" %.0f%% |", 100 * median / sample_median(sync_rates));
        if (score->contestant->shared_process)
            printf(" %.1f |\n", sample_median(score->shared_seconds) * 1e6);
        else
            puts(shares ? " |" : "");
    }
    if (has_syncs)
        printf("\nIn turns with these runs, the disk did %.0f syncs a second.\n",
               sample_median(sync_rates));
}

static void print_calls(const struct score *scores, size_t count)
{
    printf("| Contestant | Calls | Median, ms | 99th percentile, ms |\n"
           "| --- | ---: | ---: | ---: |\n");
    for (const struct score *score = scores; score < scores + count; score++)
        printf("| %s | %u | %.3f | %.3f |\n", score->contestant->description, score->waits->len,
               sample_median(score->waits) * 1e3, sample_percentile(score->waits, 99) * 1e3);
}

void score_print(const struct load *load, const struct score *scores, size_t count,
                 GArray *sync_rates)
{
    printf("\n### %s\n\n", load->description);
    if (load->way == LOAD_CALLS)
        print_calls(scores, count);
    else
        print_rates(scores, count, sync_rates);
}
