/* The time, pid and sequence number in the names of the JVM's dump files. */
#pragma once

#include <j9triage/incident.h>

/* Seconds since 1970 on the JVM's wall clock, whose zone is not known. */
typedef struct j9t_number local_seconds;

/* From a name such as core.20200908.140134.111686.0001.dmp. The dumps of one event share the time. */
struct dump_stamp {
    uint64_t time, pid, sequence;
};

/* Searches the base name of `path`. */
bool find_dump_stamp(const char *path, struct dump_stamp *stamp_ret);

/* Parses "2020/09/08 14:01:34", with any separators between the six numbers. */
local_seconds parse_local_time(const char *text);
