/* !dumpromclass */
#include "shell/classes.h"
#include "shell/command.h"
#include "shell/rom_method.h"
#include "shell/table.h"
#include "vm/constant_pool.h"
#include "vm/containers.h"

enum { SRP_SIZE = 4, MAX_MEMBER_COUNT = 1 << 17, KINDS_PER_LINE = 4 };

/* Bits of optionalFlags. optionalInfo has a pointer for each that is set. */
enum { OPTIONAL_SOURCE_FILE = 0x1, OPTIONAL_GENERIC_SIGNATURE = 0x2, OPTIONAL_SIMPLE_NAME = 0x80 };

/* Each section goes as far as it can. The first failure is kept for the end. */
struct rom_dump {
    struct shell *shell;
    uint64_t address;
    struct reader reader, first_failure;
};

static uint64_t header(struct rom_dump *dump, const char *field)
{
    return get_named(dump->shell, &dump->reader, dump->address, "J9ROMClass", field);
}

static uint64_t count_in(struct rom_dump *dump, const char *field)
{
    const uint64_t count = header(dump, field);
    return count <= MAX_MEMBER_COUNT ? count : reader_fail(&dump->reader, READ_INVALID, dump->address);
}

static bool section_goes_on(struct rom_dump *dump)
{
    return dump->reader.status == READ_OK && should_continue(dump->shell);
}

static void print_optional(struct rom_dump *dump, const char *label, uint64_t flag)
{
    const uint64_t flags = header(dump, "optionalFlags");
    const uint64_t index = (uint64_t)__builtin_popcountll(flags & (flag - 1));
    if (flags & flag)
        shell_print_line(dump->shell, "%s: %s", label,
                         srp_text(dump->shell, header(dump, "optionalInfo") + index * SRP_SIZE));
}

static void print_names(struct rom_dump *dump)
{
    struct shell *shell = dump->shell;
    const uint64_t size = header(dump, "romSize"), super = header(dump, "superclassName");
    if (!section_goes_on(dump))
        return;
    shell_print_line(shell, "ROM Size: " HEX " (%" PRIu64 ")", size, size);
    shell_print_line(shell, "Class Name: %s", utf8_text(shell, header(dump, "className")));
    shell_print_line(shell, "Superclass Name: %s", super ? utf8_text(shell, super) : "<none>");
    print_optional(dump, "Source File Name", OPTIONAL_SOURCE_FILE);
    print_optional(dump, "Simple Name", OPTIONAL_SIMPLE_NAME);
    print_optional(dump, "Generic Signature", OPTIONAL_GENERIC_SIGNATURE);
}

static const char *extra_words(struct shell *shell, uint64_t flags)
{
    static const struct {
        uint32_t flag;
        const char *word;
    } words[] = {{0x2000000, "(final fields) "}, {0x800000, "(preverified) "},
                 {0x40000000, "(finalize) "},    {0x10000000, "(weak) "},
                 {0x20000000, "(soft) "},        {0x800, "(anonClass) "},
                 {0x400000, "(unmodifiable) "},  {0x8000, "(hidden) "},
                 {0x200, "(sealed) "},           {0x400, "(record) "}};
    const char *text = "";
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (flags & words[i].flag)
            text = TEXT(shell, "%s%s", text, words[i].word);
    return text;
}

static void print_facts(struct rom_dump *dump)
{
    struct shell *shell = dump->shell;
    const uint64_t flags = header(dump, "modifiers"), extra = header(dump, "extraModifiers");
    const uint64_t major = header(dump, "majorVersion"), minor = header(dump, "minorVersion");
    const uint64_t shape = header(dump, "instanceShape"), branches = header(dump, "maxBranchCount");
    const uint64_t data = header(dump, "intermediateClassData"), size = header(dump, "intermediateClassDataLength");
    if (!section_goes_on(dump))
        return;
    shell_print_line(shell, "Basic Access Flags (" HEX "): %s", flags, access_words(shell, (uint32_t)flags, OF_CLASS));
    shell_print_line(shell, "J9 Access Flags (" HEX "): %s", extra, extra_words(shell, extra));
    shell_print_line(shell, "Class file version: %" PRIu64 ".%" PRIu64, major, minor);
    shell_print_line(shell, "Instance Shape: " HEX, shape);
    shell_print_line(shell, "Intermediate Class Data (%" PRIu64 " bytes): %" PRIx64, size, data);
    shell_print_line(shell, "Maximum Branch Count: %" PRIu64, branches);
}

static void print_name_list(struct rom_dump *dump, const char *label, uint64_t count, const char *field,
                            const char *indent)
{
    const uint64_t names = header(dump, field);
    if (section_goes_on(dump))
        shell_print_line(dump->shell, "%s (%" PRIu64 "):", label, count);
    for (uint64_t i = 0; i < count && section_goes_on(dump); i++)
        shell_print_line(dump->shell, "%s%s", indent, srp_text(dump->shell, names + i * SRP_SIZE));
}

static void print_relatives(struct rom_dump *dump)
{
    struct shell *shell = dump->shell;
    print_name_list(dump, "Interfaces", count_in(dump, "interfaceCount"), "interfaces", "  ");
    const uint64_t outer = header(dump, "outerClassName"), flags = header(dump, "memberAccessFlags");
    if (outer) {
        shell_print_line(shell, "Declaring Class: %s", utf8_text(shell, outer));
        shell_print_line(shell, "Member Access Flags (" HEX "): %s", flags,
                         access_words(shell, (uint32_t)flags, OF_CLASS));
    }
    if (count_in(dump, "innerClassCount"))
        print_name_list(dump, "Declared Classes", count_in(dump, "innerClassCount"), "innerClasses", "   ");
}

static void print_fields(struct rom_dump *dump)
{
    struct shell *shell = dump->shell;
    const struct vm *vm = shell->vm;
    const uint64_t count = count_in(dump, "romFieldCount");
    struct rom_field field = {.next = header(dump, "romFields")};
    if (section_goes_on(dump))
        shell_print_line(shell, "Fields (%" PRIu64 "):", count);
    for (uint64_t i = 0; i < count; i++) {
        field = read_rom_field(vm, &dump->reader, field.next);
        const uint64_t names = AT(vm, field.address, J9ROMFieldShape, nameAndSignature);
        if (!section_goes_on(dump))
            return;
        shell_print_line(shell, "  Name: %s", srp_text(shell, AT(vm, names, J9ROMNameAndSignature, name)));
        shell_print_line(shell, "  Signature: %s", srp_text(shell, AT(vm, names, J9ROMNameAndSignature, signature)));
        shell_print_line(shell, "  Access Flags (%" PRIx32 "): %s%s\n", field.modifiers,
                         field.constant ? "(constant) " : "", access_words(shell, field.modifiers, OF_FIELD));
    }
}

static void print_pool_shape(struct rom_dump *dump)
{
    static const char LETTERS[] = ".CSIFJDi.vxyzTHA.Kxv";
    const uint64_t count = count_in(dump, "romConstantPoolCount");
    shell_printf(dump->shell, "CP Shape Description:");
    for (uint32_t i = 0; i < count; i++) {
        const enum constant_kind kind = read_constant_kind(dump->shell->vm, &dump->reader, dump->address, i);
        if (!section_goes_on(dump))
            break;
        shell_printf(dump->shell, i % KINDS_PER_LINE ? "%c " : "\n  %c ", kind < strlen(LETTERS) ? LETTERS[kind] : '?');
    }
    shell_printf(dump->shell, "\n\n");
}

static void print_methods(struct rom_dump *dump)
{
    const uint64_t count = count_in(dump, "romMethodCount");
    struct rom_method method = {.next = header(dump, "romMethods")};
    if (section_goes_on(dump))
        shell_print_line(dump->shell, "Methods (%" PRIu64 "):", count);
    for (uint64_t i = 0; i < count; i++) {
        method = read_rom_method(dump->shell->vm, &dump->reader, method.next);
        if (method.next - dump->address > header(dump, "romSize"))
            reader_fail(&dump->reader, READ_INVALID, method.address);
        if (!section_goes_on(dump))
            return;
        print_rom_method(dump->shell, dump->address, &method);
    }
}

static void print_call_sites(struct rom_dump *dump)
{
    struct shell *shell = dump->shell;
    const uint64_t count = count_in(dump, "callSiteCount");
    if (count)
        shell_print_line(shell, "  Call Sites (%" PRIu64 "):", count);
    for (uint32_t i = 0; i < count; i++) {
        const struct call_site site = read_call_site(shell->vm, &dump->reader, dump->address, i, shell->arena);
        if (!section_goes_on(dump))
            return;
        shell_print_line(shell, "\n    Name: %s", site.name);
        shell_print_line(shell, "    Signature: %s", site.signature);
        shell_print_line(shell, "    Bootstrap Method Index: %" PRIu32, site.bootstrap_method);
    }
}

static void print_argument(struct rom_dump *dump, uint16_t index)
{
    struct shell *shell = dump->shell;
    const struct pool_constant constant = read_constant(shell->vm, &dump->reader, dump->address, index, shell->arena);
    if (!section_goes_on(dump))
        return;
    if (constant.text)
        shell_print_line(shell, "      %s: %s", constant.kind == POOL_METHOD_TYPE ? "Method Type" : "String",
                         constant.text);
    else if (constant.kind == POOL_CLASS)
        shell_print_line(shell, "      Class: %s", constant.class_name);
    else if (constant.class_name)
        shell_print_line(shell, "      Method Handle: %s.%s%s%s", constant.class_name, constant.name,
                         *constant.signature == '(' ? "" : " ", constant.signature);
    else if (constant.name)
        shell_print_line(shell, "      Dynamic: %s %s", constant.name, constant.signature);
    else if (constant.kind == POOL_INT || constant.kind == POOL_FLOAT)
        shell_print_line(shell, "      %s: 0x%08" PRIX64, constant.kind == POOL_INT ? "Int" : "Float", constant.bits);
    else
        shell_print_line(shell, "      %s: " WIDE, constant.kind == POOL_LONG ? "Long" : "Double", constant.bits);
}

static void print_bootstrap_methods(struct rom_dump *dump)
{
    struct shell *shell = dump->shell;
    const bootstrap_methods methods = read_bootstrap_methods(shell->vm, &dump->reader, dump->address, shell->arena);
    if (methods.count)
        shell_print_line(shell, "\n  Bootstrap Methods (%zu):", methods.count);
    FOR_EACH(method, methods) {
        const struct pool_constant handle =
            read_constant(shell->vm, &dump->reader, dump->address, method->handle, shell->arena);
        if (!handle.class_name || !handle.name)
            reader_fail(&dump->reader, READ_INVALID, dump->address);
        if (!section_goes_on(dump))
            return;
        shell_print_line(shell, "    Name: %s.%s", handle.class_name, handle.name);
        shell_print_line(shell, "    Signature: %s", handle.signature);
        shell_print_line(shell, "    Bootstrap Method Arguments (%zu):", method->arguments.count);
        FOR_EACH(argument, method->arguments)
            print_argument(dump, *argument);
    }
}

static bool print_rom_class(struct shell *shell, uint64_t address)
{
    static void (*const sections[])(struct rom_dump *dump) = {
        print_names,      print_facts,   print_relatives,  print_fields,
        print_pool_shape, print_methods, print_call_sites, print_bootstrap_methods,
    };
    struct rom_dump dump = {shell, address, reader_of(shell->vm->core), reader_of(shell->vm->core)};
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        dump.reader = reader_of(shell->vm->core);
        sections[i](&dump);
        if (dump.reader.status == READ_OK)
            continue;
        shell_print_line(shell, "  %s", fault_text(shell, &dump.reader));
        reader_fail(&dump.first_failure, dump.reader.status, dump.reader.failed_at);
    }
    return dump.first_failure.status == READ_REMOVED || check_read(shell, &dump.first_failure);
}

static bool print_by_name(struct shell *shell, const char *pattern)
{
    const class_matches classes = classes_matching(shell, pattern);
    SCOPED(map_deinit) struct map seen = {0};
    bool has_succeeded = check_class_list(shell);
    size_t count = 0;
    FOR_EACH(class, classes) {
        if ((*class)->is_array || !map_add(&seen, (*class)->rom))
            continue;
        shell_print_line(shell, "ROMClass " WIDE " named %s\n", (*class)->rom, (*class)->name);
        has_succeeded &= print_rom_class(shell, (*class)->rom);
        count++;
    }
    shell_print_line(shell, "Found %zu class(es) with name %s\n", count, pattern);
    return has_succeeded;
}

bool run_dumpromclass(struct shell *shell)
{
    const char *word = word_at(shell, 0);
    if (strncasecmp(word, "name:", strlen("name:")) == 0)
        return print_by_name(shell, word + strlen("name:"));
    uint64_t address;
    if (!parse_number(shell, comma_list(shell, 0).items[0], 10, &address))
        return false;
    const struct java_class *class = class_at(shell->vm, address);
    address = class ? class->rom : address;
    struct reader reader = reader_of(shell->vm->core);
    const char *name = read_utf8(&reader, GET(shell->vm, &reader, address, J9ROMClass, className), shell->arena);
    return name && *name ? print_rom_class(shell, address) : refuse_address(shell, address, "ROM class");
}
