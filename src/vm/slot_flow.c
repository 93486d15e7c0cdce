#include "vm/slot_flow.h"

#include "vm/bytecodes.h"
#include "vm/constant_pool.h"

enum { BATCH = 64, MOST_STEPS = 1 << 22, DEEPEST_STACK = UINT16_MAX };

struct flow {
    const struct vm *vm;
    struct reader reader;
    struct arena arena;
    uint64_t rom_class;
    struct method_code code;
    exception_handlers handlers;
    LIST(uint32_t) targets; /* of the bytecode in hand */
    uint64_t steps;
};

static void flow_deinit(struct flow *flow)
{
    arena_deinit(&flow->arena);
}

static bool flow_init(struct flow *flow, const struct vm *vm, const struct java_method *method, uint32_t index)
{
    *flow = (struct flow){.vm = vm, .reader = reader_of(vm->core), .rom_class = method->class->rom};
    flow->code = read_method_code(&flow->reader, &method->rom);
    flow->handlers = read_exception_handlers(vm, &flow->reader, &method->rom, &flow->arena);
    FOR_EACH(handler, flow->handlers)
        if (handler->target >= flow->code.size)
            return false;
    return flow->code.bytes && index < flow->code.size && flow->reader.status == READ_OK;
}

/* Decodes a bytecode, and lists where control goes from it if nothing is thrown. */
static bool step(struct flow *flow, uint32_t index, struct bytecode *bytecode)
{
    if (!decode_bytecode(&flow->code, index, bytecode))
        return false;
    const enum operand_form form = bytecode->opcode->form;
    flow->targets.count = 0;
    if (form == OPERAND_BRANCH || form == OPERAND_WIDE_BRANCH || form == OPERAND_TABLE || form == OPERAND_LOOKUP)
        PUSH(&flow->arena, flow->targets, (uint32_t)bytecode->operand);
    for (uint32_t i = 0; i < bytecode->cases; i++)
        PUSH(&flow->arena, flow->targets, (uint32_t)switch_case_of(&flow->code, bytecode, i).target);
    if (*bytecode->opcode->pushes != '.')
        PUSH(&flow->arena, flow->targets, index + bytecode->size);
    FOR_EACH(target, flow->targets)
        if (*target >= flow->code.size)
            return false;
    flow->steps += 1 + flow->targets.count + flow->handlers.count / BATCH;
    return flow->steps < MOST_STEPS;
}

/* A search for the first use of up to 64 locals on every path. */
struct search {
    uint64_t *followed; /* by bytecode index: the locals that have been followed to there */
    LIST(struct path {
        uint32_t index;
        uint64_t locals;
    }) paths;
};

static void follow(struct flow *flow, struct search *search, uint32_t index, uint64_t locals)
{
    locals &= ~search->followed[index];
    search->followed[index] |= locals;
    if (locals)
        PUSH(&flow->arena, search->paths, (struct path){index, locals});
}

static bool find_live_references(struct flow *flow, struct search *search, uint32_t index, uint32_t first, char *types)
{
    memset(search->followed, 0, flow->code.size * sizeof *search->followed);
    flow->steps += flow->code.size / BATCH;
    follow(flow, search, index, UINT64_MAX);
    while (search->paths.count) {
        struct path path = search->paths.items[--search->paths.count];
        struct bytecode bytecode;
        if (!step(flow, path.index, &bytecode))
            return false;
        FOR_EACH(handler, flow->handlers)
            if (path.index >= handler->start && path.index < handler->end)
                follow(flow, search, handler->target, path.locals);
        const struct local_access access = local_access_of(&flow->code, &bytecode);
        for (uint32_t local = access.first; local < access.first + access.count; local++) {
            const uint64_t bit = local - first < BATCH ? UINT64_C(1) << (local - first) : 0;
            if ((path.locals & bit) && access.reads_reference && types[local])
                types[local] = 'O';
            path.locals &= ~bit;
        }
        FOR_EACH(target, flow->targets)
            follow(flow, search, *target, path.locals);
    }
    return true;
}

const char *local_slot_types(const struct vm *vm, const struct java_method *method, uint32_t index, struct arena *arena)
{
    SCOPED(flow_deinit) struct flow flow;
    if (!flow_init(&flow, vm, method, index))
        return nullptr;
    const uint32_t count = method->argument_slots + method->local_slots;
    char *types = memset(ARENA_NEW(arena, char, count + BATCH), 'I', count);
    struct search search = {.followed = ARENA_NEW(&flow.arena, uint64_t, flow.code.size)};
    for (uint32_t first = 0; first < count; first += BATCH)
        if (!find_live_references(&flow, &search, index, first, types))
            return nullptr;
    return types;
}

/* Steps over one type of a signature. */
static const char *next_slots(const char **cursor)
{
    const char first = **cursor;
    *cursor += strspn(*cursor, "[");
    if (**cursor == 'L')
        *cursor += strcspn(*cursor, ";");
    *cursor += **cursor != '\0';
    return first == 'L' || first == '[' ? "O" : first == 'J' || first == 'D' ? "II" : first == 'V' ? "" : "I";
}

/* Leaves the cursor at the type of the result. */
static char *parameter_slots(const char **cursor, const char *receiver, struct arena *arena)
{
    char *types = ARENA_NEW(arena, char, 2 * strlen(*cursor) + 2), *end = stpcpy(types, receiver);
    for (*cursor += **cursor == '('; **cursor && **cursor != ')';)
        end = stpcpy(end, next_slots(cursor));
    *cursor += **cursor == ')';
    return types;
}

const char *argument_slot_types(const struct java_method *method, struct arena *arena)
{
    const char *cursor = method->signature;
    return parameter_slots(&cursor, method->rom.modifiers & ACC_STATIC ? "" : "O", arena);
}

struct effect {
    size_t pops;
    const char *pushes;
};

/* The type of the field, method or constant that the bytecode names. */
static const char *named_signature(struct flow *flow, const struct bytecode *bytecode)
{
    const enum operand_form form = bytecode->opcode->form;
    uint32_t index = (uint32_t)bytecode->operand;
    if (form == OPERAND_CALL_SITE)
        return read_call_site(flow->vm, &flow->reader, flow->rom_class, index, &flow->arena).signature;
    if (form == OPERAND_STATIC_SPLIT || form == OPERAND_SPECIAL_SPLIT)
        index = read_split_index(flow->vm, &flow->reader, flow->rom_class, form == OPERAND_STATIC_SPLIT, index);
    if (form == OPERAND_CONSTANT || form == OPERAND_WIDE_CONSTANT) {
        const enum constant_kind kind = read_constant_kind(flow->vm, &flow->reader, flow->rom_class, index);
        if (kind != POOL_DYNAMIC)
            return kind == POOL_INT || kind == POOL_FLOAT ? "I" : "L;";
    }
    return read_constant(flow->vm, &flow->reader, flow->rom_class, index, &flow->arena).signature;
}

static struct effect effect_of(struct flow *flow, const struct bytecode *bytecode)
{
    struct effect effect = {bytecode->opcode->pops, bytecode->opcode->pushes};
    const bool is_store = is_field_store(&flow->code, bytecode);
    if (bytecode->opcode->form == OPERAND_CLASS_AND_DIMENSIONS)
        effect.pops = (size_t)bytecode->second;
    if (*effect.pushes != '?' && !is_store)
        return effect;
    const char *cursor = named_signature(flow, bytecode) ?: "V";
    if (*cursor == '(')
        effect.pops += strlen(parameter_slots(&cursor, "", &flow->arena));
    if (is_store)
        effect.pops += strlen(next_slots(&cursor));
    else
        effect.pushes = next_slots(&cursor);
    return effect;
}

/* Stacks share their lower parts. The empty one has depth 0. */
struct operand {
    const struct operand *below;
    uint32_t depth;
    char type;
};

static const struct operand *pushed(struct flow *flow, const struct operand *stack, char type)
{
    struct operand *top = ARENA_NEW(&flow->arena, struct operand, 1);
    *top = (struct operand){stack, stack->depth + 1, type};
    return top;
}

static const struct operand *after_effect(struct flow *flow, const struct operand *stack, struct effect effect)
{
    char popped[4] = {0};
    if (effect.pops > stack->depth || stack->depth > DEEPEST_STACK || flow->reader.status != READ_OK)
        return nullptr;
    for (size_t i = 0; i < effect.pops; i++, stack = stack->below)
        popped[i % sizeof popped] = stack->type;
    for (const char *type = effect.pushes; *type && *type != '.'; type++)
        stack = pushed(flow, stack, (char)(*type <= '4' ? popped[*type - '1'] : *type));
    return stack;
}

const char *operand_slot_types(const struct vm *vm, const struct java_method *method, uint32_t index,
                               struct arena *arena)
{
    SCOPED(flow_deinit) struct flow flow;
    if (!flow_init(&flow, vm, method, index))
        return nullptr;
    static const struct operand empty = {0}, thrown = {&empty, 1, 'O'};
    const struct operand **stack_at = ARENA_NEW(&flow.arena, const struct operand *, flow.code.size);
    LIST(uint32_t) waiting = {0};
    FOR_EACH(handler, flow.handlers)
        stack_at[*PUSH(&flow.arena, waiting, handler->target)] = &thrown;
    stack_at[*PUSH(&flow.arena, waiting, 0)] = &empty;
    while (!stack_at[index]) {
        struct bytecode bytecode;
        if (!waiting.count)
            return nullptr;
        if (!step(&flow, waiting.items[--waiting.count], &bytecode))
            return nullptr;
        const struct operand *after = after_effect(&flow, stack_at[bytecode.index], effect_of(&flow, &bytecode));
        if (!after)
            return nullptr;
        FOR_EACH(target, flow.targets)
            if (!stack_at[*target])
                stack_at[*PUSH(&flow.arena, waiting, *target)] = after;
    }
    char *types = ARENA_NEW(arena, char, stack_at[index]->depth + 1);
    for (const struct operand *operand = stack_at[index]; operand->depth; operand = operand->below)
        types[operand->depth - 1] = operand->type;
    return types;
}
