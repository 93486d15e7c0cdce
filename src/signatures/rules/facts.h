/* What a rule can test in an incident, and use in its templates. A fact has any number of values; none means unknown.
 */
#pragma once

#include "model/mapping.h"
#include "util/arena.h"

#include <j9triage/incident.h>

enum fact_type : uint8_t {
    FACT_TEXT,
    FACT_RELEASE, /* text with an order */
    FACT_NUMBER,
};

struct fact_value {
    const char *text; /* nullptr for a frame that lacks the value, which still counts for "within" */
    uint64_t number;
};
typedef LIST(struct fact_value) fact_values;

struct fact_query;

struct fact {
    const char *name;
    enum fact_type type;
    bool is_stack;
    void (*collect)(struct fact_query *query);
    size_t offset;                     /* in struct j9t_incident, for the collectors that read one member */
    const struct mapping *enumeration; /* of that member */
    const char *choices;               /* "a|b", if only those values occur and there is no `enumeration` */
};

/* Returns nullptr if there is no such fact. "register.rcx" names one register. */
const struct fact *find_fact(const char *name);
/* Returns "a|b", or nullptr if any value can occur. */
const char *get_fact_choices(const struct fact *fact, struct arena *arena);
/* `name` is one that find_fact accepts. */
fact_values get_fact_values(const char *name, const struct j9t_incident *incident, struct arena *arena);
