#include <j9triage/plugin.h>

#include <inttypes.h>

#define URL "https://github.com/eclipse-openj9/openj9/issues/10541"
#define FIXED_IN "0.24.0"
enum { FIX_DATE = 20200930, STATE_CLASS_UNLOADING = 0x20011, STATUS_UNVERIFIED = 3, PROTECTION_FAULT = 0x80 };
enum { MARK_MAP_SHIFT = 9, MAX_NAME_COUNT = 8 };

/* All classes of one name. */
struct copies {
    const char *name;
    size_t incomplete_count, loaders;
    const char *incomplete_loader;
    const struct j9t_class *valid;
};

static bool lacks_class_object(const struct j9t_class *class)
{
    return class->class_object == 0 && class->initialize_status == STATUS_UNVERIFIED;
}

static struct copies find_copies(struct j9t_context *context, const j9t_classes *classes, const char *name)
{
    struct copies copies = {.name = name};
    uint64_t previous_loader = 0;
    J9T_FOR_EACH(class, *classes) {
        if (!j9t_is(context->core->class_name(context, class->address), name))
            continue;
        if (lacks_class_object(class)) {
            copies.incomplete_count++;
            copies.loaders += class->loader != previous_loader;
            previous_loader = class->loader;
            /* The objects of loaders that are being unloaded may be gone. */
            copies.incomplete_loader = copies.incomplete_loader ?: context->core->loader_name(context, class->loader);
        } else if (class->class_object != 0 && class->class_object != UINT64_MAX && !copies.valid) {
            copies.valid = class;
        }
    }
    return copies;
}

static const struct j9t_register *find_register(const struct j9t_failure *failure, uint64_t value)
{
    J9T_FOR_EACH(candidate, failure->registers)
        if (candidate->value == value)
            return candidate;
    return nullptr;
}

static void add_upstream_and_advice(struct j9t_context *context, struct j9t_finding *finding, const char *name)
{
    const enum j9t_answer applies = context->host->is_older_than(context, FIXED_IN, FIX_DATE);
    finding->culprit = name;
    finding->upstream = (struct j9t_upstream){URL, FIXED_IN, applies};
    if (applies == J9T_NO)
        J9T_ADVISE(context, "This release has the fix for the known bug, so report this to OpenJ9 as a new one.");
    else
        J9T_ADVISE(context, "%s to OpenJ9 " FIXED_IN " or later, which discards such a class.",
                   applies == J9T_YES ? "Upgrade" : "If this JVM is older, upgrade");
    J9T_ADVISE(context,
               "Make the class loaders agree on one definition of %s: remove the duplicate, or let "
               "that loader delegate it to its parent.",
               name ?: "the class");
    J9T_ADVISE(context, "To see the hidden LinkageError, run with `'-Xtrace:print={j9vm.302}'` and look for \"loading "
                        "constraint violation\". Until then, `-Xnoclassgc` avoids the crash.");
}

static void describe_copies(struct j9t_context *context, const struct copies *copies)
{
    J9T_EVIDENCE(context, "%zu %s of %s %s no class object and initializeStatus 3, under %zu %s of class %s.",
                 copies->incomplete_count, copies->incomplete_count == 1 ? "copy" : "copies", copies->name,
                 copies->incomplete_count == 1 ? "has" : "have", copies->loaders,
                 copies->loaders == 1 ? "loader" : "loaders", copies->incomplete_loader ?: "(unknown)");
    if (!copies->valid)
        return;
    const char *origin = context->core->class_origin(context, copies->valid->address);
    J9T_EVIDENCE(context, "A valid copy of %s was loaded by %s%s%s.", copies->name,
                 context->core->loader_name(context, copies->valid->loader) ?: "an unknown loader",
                 origin ? " from " : "", origin ?: "");
}

static void describe_other_names(struct j9t_context *context, const j9t_classes *classes, const char *first)
{
    const char *names[MAX_NAME_COUNT] = {first};
    size_t count = 1;
    J9T_FOR_EACH(class, *classes) {
        const char *name = lacks_class_object(class) ? context->core->class_name(context, class->address) : nullptr;
        for (size_t i = 0; i < count; i++)
            name = j9t_is(name, names[i]) ? nullptr : name;
        if (name && count < MAX_NAME_COUNT) {
            names[count++] = name;
            const struct copies copies = find_copies(context, classes, name);
            describe_copies(context, &copies);
        }
    }
}

/* A class that is being created has no object yet either, and its thread holds the class table's lock. */
static bool may_be_loading(struct j9t_context *context)
{
    const struct j9t_core *core = context->core;
    const uint64_t lock = core->read_field(context, core->vm_address(context), "J9JavaVM", "classTableMutex").value;
    return core->read_field(context, lock, "J9ThreadMonitor", "owner").value != 0;
}

static bool is_collector_crash(const struct j9t_failure *failure)
{
    return j9t_is(failure->signal, "SIGSEGV") && j9t_is(failure->vm_state_component, "gc");
}

/* False if the core shows no such class. */
static bool examine_core(struct j9t_context *context)
{
    const struct j9t_failure *failure = &context->incident->failure;
    const j9t_classes classes = context->core->classes(context);
    const struct j9t_class *suspect = nullptr;
    const struct j9t_register *holder = nullptr;
    J9T_FOR_EACH(class, classes) {
        if (lacks_class_object(class) && !holder && context->core->class_name(context, class->address)) {
            holder = find_register(failure, class->address);
            suspect = holder || !suspect ? class : suspect;
        }
    }
    if (!suspect)
        return false;
    const struct copies copies = find_copies(context, &classes, context->core->class_name(context, suspect->address));
    /* A violated constraint takes two definitions, which rules out the first classes of a JVM's start. */
    const bool is_orphaned = copies.valid && (copies.incomplete_count > 1 || !may_be_loading(context));
    struct j9t_finding *finding;
    if (is_collector_crash(failure) && (holder || (is_orphaned && failure->vm_state.value == STATE_CLASS_UNLOADING))) {
        finding =
            J9T_REPORT(context, J9T_CAUSE, holder ? J9T_CERTAIN : J9T_LIKELY,
                       "The garbage collector crashed on a partially loaded copy of %s, left without a class object "
                       "by a loading constraint violation: two class loaders define a class of that name.",
                       copies.name);
    } else if (is_orphaned) {
        finding = J9T_REPORT(context, J9T_OBSERVATION, J9T_LIKELY,
                             "%s violated a loading constraint and was left without a class object. The GC "
                             "will crash when it unloads that class's loader.",
                             copies.name);
    } else {
        return false;
    }
    if (holder)
        J9T_EVIDENCE(context, "Register %s holds such a class, at 0x%" PRIx64 ".", holder->name, holder->value);
    describe_copies(context, &copies);
    describe_other_names(context, &classes, copies.name);
    add_upstream_and_advice(context, finding, copies.name);
    return true;
}

/* The collector looks an object up at (address - heap base) >> 9, which for null is a very large number. */
static bool is_mark_index_of_null(uint64_t value)
{
    const uint64_t heap_base = -(value << MARK_MAP_SHIFT);
    return value >> (64 - MARK_MAP_SHIFT) == 0 && heap_base != 0 && heap_base >> 48 == 0 && heap_base % 4096 == 0;
}

static void examine_registers(struct j9t_context *context)
{
    const struct j9t_failure *failure = &context->incident->failure;
    const enum j9t_answer is_old = context->host->is_older_than(context, FIXED_IN, FIX_DATE);
    if (!is_collector_crash(failure) || failure->vm_state.value != STATE_CLASS_UNLOADING ||
        !j9t_has(failure->module, "j9gc") || is_old == J9T_NO)
        return;
    J9T_FOR_EACH(candidate, failure->registers) {
        if (!is_mark_index_of_null(candidate->value))
            continue;
        struct j9t_finding *finding =
            J9T_REPORT(context, J9T_CAUSE,
                       is_old == J9T_YES && failure->signal_code.value == PROTECTION_FAULT ? J9T_LIKELY : J9T_POSSIBLE,
                       "The garbage collector crashed on a null object while unloading classes, as it does on a class "
                       "that violated a loading constraint and was left without a class object.");
        J9T_EVIDENCE(context,
                     "Register %s is 0x%" PRIx64 ", the mark-map index of a null object in a heap at 0x%" PRIx64 ".",
                     candidate->name, candidate->value, -(candidate->value << MARK_MAP_SHIFT));
        add_upstream_and_advice(context, finding, nullptr);
        J9T_ADVISE(context, "Run `j9triage CORE` on a complete core to identify the class and its loaders.");
        return;
    }
}

static bool is_partial(const struct j9t_incident *incident)
{
    J9T_FOR_EACH(diagnostic, incident->diagnostics)
        if (diagnostic->is_damage)
            return true;
    return false;
}

static void examine(struct j9t_context *context)
{
    /* A fixed release leaves no such class behind, and reading every class would be most of a verdict's time. */
    if (context->host->is_older_than(context, FIXED_IN, FIX_DATE) == J9T_NO &&
        !is_collector_crash(&context->incident->failure))
        return;
    if (!context->core || (!examine_core(context) && is_partial(context->incident)))
        examine_registers(context);
}

static const struct j9t_signature signatures[] = {{
    .id = "gc-null-class-object",
    .title = "A class that violated a loading constraint has no class object, and crashes the garbage collector",
    .explanation =
        "A class with a null classObject and initializeStatus 3, which a crashed collector holds in a register "
        "or was about to unload. Without a crash it is an observation. In a log: a SIGSEGV during class "
        "unloading, with the mark-map index of a null object in a register. Status 3 alone is normal, and so "
        "is a classObject of -1.",
    .url = URL,
    .specificity = J9T_ONE_BUG,
    .examine = examine,
}};

J9T_PLUGIN(signatures);
