#include "tests/bench/opening.h"

#include <stdio.h>

#include "tests/bench/bench.h"
#include "tests/bench/site.h"

enum {
    OPENINGS = 20 /* in each run */
};

void opening_measure(const char *parent, unsigned runs)
{
    struct site_program program = site_dedicated_python;
    program.settings = "coprocess = [\"python3\", \"post.py\"];";
    struct site *site = site_start_under(&program, parent);
    struct till *till = site_connect(site);
    const struct movement movement = {.item = "BOLT", .quantity = "1", .note = ""};
    double alone = 0;
    double opened = 0;
    for (unsigned run = 0; run < runs; run++) {
        double begun = bench_now();
        for (unsigned i = 0; i < OPENINGS; i++)
            bench_run(site->folder, COMMAND("python3", "-c", "pass"), NULL);
        double between = bench_now();
        for (unsigned i = 0; i < OPENINGS; i++)
            site_submit(till, &movement);
        site_call(till, &movement);
        alone += (between - begun) / OPENINGS;
        opened += (bench_now() - between) / (OPENINGS + 1);
    }
    site_disconnect(till);
    site_remove(site);
    printf("\n### A Python handler that is opened for each transaction\n\n"
           "| `python3 -c pass`, ms | A transaction, ms | Ratio |\n| ---: | ---: | ---: |\n"
           "| %.1f | %.1f | %.2f |\n",
           1000 * alone / runs, 1000 * opened / runs, opened / alone);
}
