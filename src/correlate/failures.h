/* Splits one JVM's records into its independent failures. */
#pragma once

#include "model/record.h"

/* A failure with its repeats and consequences. The JVM's first group also has its requested dumps. */
struct failure_group {
    const struct record *first;
    record_list records; /* in their given order, `first` included */
};
typedef LIST(struct failure_group) failure_group_list;

/* `records` is not empty. Returns at least one group, the earliest failure first. */
failure_group_list split_failures(const record_list *records, struct arena *arena);

/* A failure comes before a requested dump, and that before a dump whose reason is undetermined. */
bool is_earlier_failure(const struct record *a, const struct record *b);

/* Whether `later`, of the same JVM, needs no incident of its own beside `first`. */
bool is_folded_into(const struct record *later, const struct record *first);
