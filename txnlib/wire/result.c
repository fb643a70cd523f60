#include "txnlib/wire/result.h"

#include "txnlib/model/limits.h"
#include "txnlib/model/text.h"
#include "txnlib/wire/row.h"
#include "txnlib/wire/writer.h"

void result_write(struct buffer *out, const struct result *result)
{
    writer_number(out, result->ending);
    writer_time(out, result->started_at);
    writer_time(out, result->duration);
    writer_number(out, (uint64_t)result->exit_status + 1);
    writer_number(out, (uint64_t)result->signal);
    writer_text(out, result->message);
    row_write_records(out, &result->outputs);
    writer_number(out, result->noted);
    writer_bytes(out, result->writes);
    writer_bytes(out, result->follow_ons);
    if (result->ending == ENDING_RETRY)
        writer_time(out, result->retry_after);
}

bool result_read(struct reader *in, struct result *result)
{
    result->ending = (enum ending)reader_bounded(in, ENDING_LAST);
    result->started_at = reader_time(in);
    result->duration = reader_time(in);
    result->exit_status = (int)reader_bounded(in, 256) - 1;
    result->signal = (int)reader_bounded(in, 255);
    result->message = reader_text(in);
    result->outputs = row_read_records(in);
    result->noted = reader_bounded(in, UINT32_MAX);
    result->writes = reader_bytes(in);
    result->follow_ons = reader_bytes(in);
    result->retry_after = result->ending == ENDING_RETRY ? reader_time(in) : 0;
    if (result->ending < ENDING_DONE || result->started_at < 0 || result->duration < 0 ||
        (uint64_t)result->retry_after > LIMIT_DELAY ||
        !text_is_valid(result->message, LIMIT_MESSAGE) || result->outputs.count > 1 ||
        records_check(&result->outputs))
        reader_fail(in);
    return !in->failed;
}

const char *result_ending_name(enum ending ending)
{
    static const char *const names[] = {
        [ENDING_DONE] = "done",           [ENDING_RETRY] = "retry",
        [ENDING_FAILED] = "failed",       [ENDING_CRASHED] = "crashed",
        [ENDING_TIMED_OUT] = "timed_out", [ENDING_INTERRUPTED] = "interrupted",
        [ENDING_CUT_SHORT] = "cut_short", [ENDING_DEADLOCK] = "deadlock",
        [ENDING_REJECTED] = "rejected",   [ENDING_STOPPED] = "stopped",
    };
    return names[ending];
}
