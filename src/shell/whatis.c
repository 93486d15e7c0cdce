/* whatis and !whatis. */
#include "dump/address_lookup.h"
#include "shell/command.h"
#include "shell/heap.h"
#include "shell/table.h"
#include "shell/types.h"
#include "vm/jit.h"
#include "vm/objects.h"

enum { DEEPEST_PATH = 6, MOST_FIELDS = 1 << 19 };

/* The command that shows more, or nullptr. */
static const char *next_command(struct shell *shell, enum j9t_target target, uint64_t address)
{
    switch (target) {
    case J9T_TARGET_CLASS:
        return "!j9class";
    case J9T_TARGET_METHOD:
        return "!j9method";
    case J9T_TARGET_OBJECT:
        return "!j9object";
    case J9T_TARGET_THREAD:
        return "!j9vmthread";
    case J9T_TARGET_CODE:
        return jit_metadata_at(shell->vm, address) ? "!jitmetadatafrompc" : "disassemble";
    default:
        return address == shell->vm->address ? "!j9javavm" : nullptr;
    }
}

static void explain(struct shell *shell, uint64_t address)
{
    const struct address_meaning meaning = lookup_address(shell->dump, address);
    const char *command = next_command(shell, meaning.target, address);
    struct reader reader = reader_of(shell->vm->core);
    read_u8(&reader, address);
    if (meaning.description)
        shell_print_line(shell, HEX ": %s%s", address, meaning.description,
                         command ? TEXT(shell, "   %s " WIDE, command, address) : "");
    if (reader.status != READ_OK)
        shell_print_line(shell, "%s", reader_failure(&reader, shell->arena));
}

bool run_whatis(struct shell *shell)
{
    uint64_t address;
    if (!parse_number(shell, word_at(shell, 0), 16, &address))
        return false;
    if (!is_in_heap(shell->vm, address) || !explain_heap_address(shell, address))
        explain(shell, address);
    return true;
}

struct visit {
    const struct layout_type *type;
    uint64_t address;
    const char *path;
    int depth;
};

struct field_search {
    uint64_t wanted, fields;
    LIST(struct visit) queue;
    struct map seen;
};

static bool search_fields(struct shell *shell, struct field_search *search, struct visit visit,
                          const struct layout_type *type)
{
    FOR_EACH(field, type->fields) {
        const struct member_value member = read_member_value(shell, type, field, visit.address);
        search->fields++;
        if (member.reader.status != READ_OK)
            continue;
        if (member.value == search->wanted) {
            shell_print_line(shell, "Found " WIDE " as %s " HEX ": %s->%s", member.value,
                             member.target ? type_command(shell, member.target->name) : "!j9x", member.value,
                             visit.path, member_name(shell, field));
            return true;
        }
        if (member.target && member.value && visit.depth + 1 < DEEPEST_PATH &&
            map_add(&search->seen, member.value ^ (uint64_t)(member.target - shell->vm->layout.types.items) << 48))
            PUSH(shell->arena, search->queue,
                 (struct visit){member.target, member.value,
                                TEXT(shell, "%s->%s", visit.path, member_name(shell, field)), visit.depth + 1});
    }
    return false;
}

/* Breadth first, so the path is a shortest one. */
bool run_field_search(struct shell *shell)
{
    const struct layout *layout = &shell->vm->layout;
    struct field_search search = {0};
    if (!address_word(shell, 0, &search.wanted))
        return false;
    explain(shell, search.wanted);
    PUSH(shell->arena, search.queue,
         (struct visit){layout_type(layout, "J9JavaVM"), shell->vm->address,
                        TEXT(shell, "!j9javavm " HEX, shell->vm->address), 0});
    bool is_found = false;
    int depth = 0;
    for (size_t i = 0; i < search.queue.count && !is_found && search.fields < MOST_FIELDS && should_continue(shell);
         i++) {
        const struct visit visit = search.queue.items[i];
        depth = visit.depth + 1;
        for (const struct layout_type *type = visit.type; type && !is_found; type = layout_super(layout, type))
            is_found = search_fields(shell, &search, visit, type);
    }
    map_deinit(&search.seen);
    shell_print_line(shell, is_found ? "Match found" : "No match found");
    shell_print_line(shell, "Searched %" PRIu64 " fields to a depth of %d", search.fields, depth);
    return true;
}
