/* What the panels share: how work stands, and the options and the paging of its lists. */
#pragma once

#include "refdata/layout/layout.h"
#include "tools/menu/panel.h"

/* A new reference to the present entry in `status` of the subject's queue or file; or NULL. */
json_object *work_find_queue(const struct inquiry *inquiry, GError **error);

/* Adds a heading for each thing about such an entry that needs an operator's eye. */
void work_add_warnings(struct sheet *sheet, json_object *queue);

/* As format_time(), but with no date if it is today. */
char *work_time(json_object *object, const char *name);

extern const struct panel_option work_options[];

#define WORK_HELP                                                                                  \
    "1=Retry runs a failed or in-doubt transaction again, before the later ones with its key.\n"   \
    "2=Edit corrects its key or fields. Its state stays, so retry a failed one afterwards.\n"      \
    "3=Hold keeps it from running, until 6=Release.\n"                                             \
    "4=Skip gives it up for good, and lets the rest of its key pass.\n"                            \
    "5=Display shows its records, attempts and repairs.\n"                                         \
    "7=Resolve marks an in-doubt one as done, when you have found that the work did happen.\n"     \
    "8=Finish does a remote program's transaction: you give its outcome and outputs."

/* Reads the inquiry's `from` as a number, which `what` names. Without one, `number` stays. */
bool work_position(const struct inquiry *inquiry, const char *what, uint64_t *number,
                   GError **error);

/* Begins a row that the member `number` of its item identifies. */
void work_row(struct sheet *sheet, json_object *item, const char *number);

/* Adds a cell for each member of a transaction that is named, up to a NULL. */
void work_add_cells(struct sheet *sheet, json_object *transaction, const char *const *members);

/* Passes such a member to sheet_set_next() or the like. */
void work_set_page(struct sheet *sheet, void (*set)(struct sheet *sheet, const char *from),
                   json_object *item, const char *number);

/*
 * Adds a page of what a `list` request finds. `members` fill each row after the id, and then the
 * first record's fields in the layout, which may be NULL.
 */
bool work_list(const struct inquiry *inquiry, json_object *request, struct sheet *sheet,
               const char *const *members, const struct layout *layout, GError **error);
